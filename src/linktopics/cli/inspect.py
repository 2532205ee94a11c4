"""`linktopics inspect`: what was read, what was left out, and why."""

from typing import TYPE_CHECKING, Any

from linktopics.cli.reading import Source, reads_corpus
from linktopics.cli.terminal import Json, note, print_json, print_table, say

if TYPE_CHECKING:
    from linktopics.corpus.corpus import Corpus
    from linktopics.reading.findings import Findings

_FIRST_DOCUMENTS = 5
_TOP_WORDS = 15


@reads_corpus
def inspect(source: Source, json: Json = False) -> None:
    """Show what is read from a collection, what is left out, and why."""
    corpus, findings = source.examine()
    summary = _summarise(corpus, findings)
    if json:
        print_json(summary)
    else:
        _print(summary)
    for warning in summary["warnings"]:
        note(f"Warning: {warning}")


def _summarise(corpus: "Corpus", findings: "Findings") -> dict[str, Any]:
    import numpy as np

    lengths = corpus.counts.sum(axis=1, dtype=np.int64)
    totals = corpus.counts.sum(axis=0, dtype=np.int64)
    linked = corpus.links.astype(bool)
    pairs = linked + linked.T
    degrees = np.diff(pairs.tocsr().indptr)
    matched = findings.matched_references
    return {
        "formats": findings.formats,
        "documents": len(corpus),
        "empty_documents": int((lengths == 0).sum()),
        "unlinked_documents": int((degrees == 0).sum()),
        "words": len(corpus.vocabulary),
        "tokens": int(lengths.sum()),
        "links": corpus.links.nnz,
        "linked_pairs": pairs.nnz // 2,
        "link_weight": int(corpus.links.data.sum(dtype=np.int64)),
        "references": findings.references,
        "matched_references": sum(matched.values()),
        "matched_by": matched,
        "top_words": [
            corpus.vocabulary[w] for w in np.argsort(-totals, kind="stable")[:_TOP_WORDS]
        ],
        "first_documents": [
            {
                "id": id_,
                "title": corpus.titles[d],
                "tokens": int(lengths[d]),
                "neighbours": int(degrees[d]),
            }
            for d, id_ in enumerate(corpus.ids[:_FIRST_DOCUMENTS])
        ],
        "left_out": {kind: vars(tally) for kind, tally in findings.left_out.items()},
        "pruned": {kind: vars(tally) for kind, tally in findings.pruned.items()},
        "notes": findings.notes,
        "warnings": findings.doubts(),
    }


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
