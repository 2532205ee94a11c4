"""`linktopics inspect`: what was read, what was left out, and why."""

from typing import Any

from linktopics.cli.reading import Source, reads_corpus
from linktopics.cli.terminal import Json, note, print_json, print_table, say


@reads_corpus
def inspect(source: Source, json: Json = False) -> None:
    """Show what is read from a collection, what is left out, and why."""
    summary = source.examine()[0].summary()
    if json:
        print_json(summary)
    else:
        _print(summary)
    for warning in summary["warnings"]:
        note(f"Warning: {warning}")


def _print(summary: dict[str, Any]) -> None:
    from linktopics.reading.findings import shorten

    say(f"Format     {', '.join(summary['formats'])}")
    for line in (
        "Documents  {documents:,} ({empty_documents:,} with no words, "
        "{unlinked_documents:,} with no links)",
        "Words      {words:,} ({tokens:,} tokens)",
        "Links      {links:,} (linked pairs: {linked_pairs:,}, total weight: {link_weight:,})",
    ):
        say(line.format(**summary))
    say(f"Top words  {' '.join(summary['top_words'])}")
    if summary["metadata"]:
        known = (f"{name} ({count:,})" for name, count in summary["metadata"].items())
        say(f"Metadata   {shorten(', '.join(known), 400)}")
    say()
    rows = [
        (shorten(d["id"]), shorten(d["title"]), f"{d['tokens']:,}", d["neighbours"])
        for d in summary["first_documents"]
    ]
    print_table(("Id", "Title", "Tokens", "Neighbours"), rows, "<<>>")
    if summary["notes"]:
        say()
    for line in summary["notes"]:
        say(line)
    for heading, tallies in (("Left out", summary["left_out"]), ("Pruned", summary["pruned"])):
        if tallies:
            say()
            say(heading, bold=True)
        for tally in tallies.values():
            say(f"{tally['count']:>9,} {tally['what']}")
            for example in (
                tally["examples"] if heading == "Left out" else [" ".join(tally["examples"])]
            ):
                say(f"{'':12}{example}")
