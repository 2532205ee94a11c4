"""`inspect`, `check` and `openalex`, which read or fetch a collection and need no model.

`openalex` is the one command that sends what a user gives it over the network.
"""

import posixpath
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli.flag_sets import Source
from linktopics.cli.options import Docs, Threads, check_outputs
from linktopics.cli.terminal import Json, counted, note, print_json, print_table, say

_NOUNS = {
    "broken": "broken link",
    "unverified": "unverified link",
    "orphans": "orphan",
    "duplicates": "near-duplicate",
    "mentions": "unlinked mention",
}
_SHOWN = 10  # Findings of a kind that does not fail, unless --all is given.


def inspect(
    context: typer.Context, docs: Docs, threads: Threads = -1, as_json: Json = False
) -> None:
    """Show what is read from a collection, what is left out, and why."""
    summary = Source.of(context, docs).examine(caches_parse=False)[0].summary()
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary)
    for warning in summary["warnings"]:
        note(f"Warning: {warning}")


def _print_summary(summary: dict[str, Any]) -> None:
    from linktopics.files.findings import shorten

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


def check(
    docs: Annotated[list[Path], typer.Argument(help="A folder of notes, or some of its files.")],
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Known findings, to leave out.")
    ] = None,
    update_baseline: Annotated[
        bool, typer.Option("--update-baseline", help="Write the present findings to that file.")
    ] = False,
    fail_on: Annotated[
        str,
        typer.Option(metavar="KINDS", help="broken, orphans, duplicates, mentions, all or none."),
    ] = "broken",
    everything: Annotated[
        bool, typer.Option("--all", help="List every finding, not only those that fail.")
    ] = False,
    github: Annotated[
        bool, typer.Option("--github", help="Print annotations for GitHub Actions.")
    ] = False,
    dialect: Annotated[str | None, typer.Option(metavar="NAME", help="As for fit.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="As for fit.")] = None,
    include_private: Annotated[bool, typer.Option("--include-private", help="As for fit.")] = False,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="As for fit.")] = None,
    language: Annotated[list[str] | None, typer.Option(metavar="CODE", help="As for fit.")] = None,
    threads: Threads = -1,
    as_json: Json = False,
) -> None:
    """Find broken links, orphans, near-duplicates and unlinked mentions, with no fit.

    Exits with 1 if it finds a broken link, or another kind that --fail-on names. A link that a
    setting, a plugin or a template may make work is listed as unverified, and never fails.
    """
    from linktopics.checking.check import check, kinds_in

    result = check(
        docs,
        baseline=baseline,
        update_baseline=update_baseline,
        fail_on=fail_on,
        dialect=dialect,
        exclude=exclude,
        include_private=include_private,
        encoding=encoding,
        language=language,
    )
    if as_json:
        print_json(result)
    else:
        _print_findings(result, kinds_in(fail_on), everything, github)
    raise typer.Exit(int(result["failed"]))


def _print_findings(
    result: dict[str, Any], failing: set[str], everything: bool, github: bool
) -> None:
    """What fails comes last, where a terminal leaves it in view."""
    kinds = ("mentions", "duplicates", "orphans", "unverified", "broken")
    for kind in sorted(kinds, key=failing.__contains__):
        findings = result[kind]
        shown = findings if everything or kind in failing else findings[:_SHOWN]
        for finding in shown:
            file = posixpath.normpath(posixpath.join(result["root"], finding["path"]))
            line, message = finding.get("line", 1), _message(kind, finding)
            if github:
                level = "error" if kind in failing else "notice"
                place = _escaped(file).replace(":", "%3A").replace(",", "%2C")
                say(f"::{level} file={place},line={line}::{_escaped(message)}")
            else:
                say(f"{file}:{line}: {message}")
        if len(shown) < len(findings):
            say(f"… and {len(findings) - len(shown):,} more, which --all lists.")
        if shown:
            say()
    counts = ", ".join(counted(len(result[kind]), noun) for kind, noun in _NOUNS.items())
    known = f" The baseline holds {result['known']:,} more." if result["known"] else ""
    say(f"Checked {counted(result['documents'], 'document')}: {counts}.{known}", bold=True)


def _message(kind: str, finding: dict[str, Any]) -> str:
    if kind == "broken":
        likely = f' Did you mean "{finding["likely"]}"?' if finding["likely"] else ""
        return f'broken link to "{finding["target"]}".{likely}'
    if kind == "unverified":
        return f'could not verify the link to "{finding["target"]}".'
    if kind == "orphans":
        return "no other page links here."
    if kind == "duplicates":
        return f"{finding['similarity']:.0%} the same as {finding['other_path']}."
    return f'"{finding["text"]}" could link to "{finding["target"]}".'


def _escaped(text: str) -> str:
    """As a workflow command of GitHub Actions requires."""
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def openalex(
    search: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help='Words to find. May have "phrases", AND, OR and NOT.'),
    ] = None,
    dois: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A text file that has DOIs.")
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the works.")
    ] = Path("works.jsonl"),
    most: Annotated[
        int | None,
        typer.Option(
            "--max", min=1, metavar="N", help="The N most relevant. Needed for over 10,000."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Download works with their abstracts and references from OpenAlex, for `fit`.

    Your search or DOIs are sent to that service. Set OPENALEX_API_KEY to a free key from
    openalex.org/settings/api. A download that stops goes on when you run the same command.
    """
    from linktopics.reading.openalex import download_dois, download_search, journal_of

    if (search is None) == (dois is None) or (dois and most):
        raise LinkTopicsError("give either --search TEXT, with any --max, or --dois FILE.")
    check_outputs(filter(None, [dois]), output)
    kept = f"Run the same command to go on from {journal_of(output)}, or delete that to start anew."
    try:
        if dois:
            result = download_dois(dois.expanduser(), output, note)
        else:
            result = download_search(search or "", output, most, note)
    except KeyboardInterrupt:
        note(f"Stopped. {kept}" if journal_of(output).exists() else "Stopped.")
        raise typer.Exit(130) from None
    except LinkTopicsError as error:
        if journal_of(output).exists() and str(error).startswith("OpenAlex"):
            raise LinkTopicsError(f"{error} {kept}") from None
        raise
    if as_json:
        print_json({"output": str(output) if result.works else None, **result._asdict()})
    else:
        for doi in result.not_found:
            say(f"Not found: {doi}")
    if not result.works:
        raise LinkTopicsError("OpenAlex has none of these works, so nothing was written.")
    if not as_json:
        say(f"Wrote {counted(result.works, 'work')} to {output}.")
        note(f"Next: `linktopics fit {shlex.quote(str(output))}`.")
