"""Telling a file of one text a line from one in a format that we do not read."""

import itertools
import re
from collections import Counter

from linktopics.reading.files.input_file import InputFile
from linktopics.reading.findings import quoted

_AS_EXPORT = "Export it as RIS, BibTeX or a table with a title and an abstract column"
_AS_TABLE = "Convert it to a table with a text column, or to a folder of text files"
_WHOLE_FILES = {
    r"<\?xml|<!DOCTYPE|<[\w:.-]+(?:\s[^<>]*)?>\s*<": ("XML", _AS_TABLE),
    r"\{\\rtf": ("rich text (RTF)", "Save it as plain text"),
    r"(?:%[^\n]*\n\s*)*\\documentclass": ("LaTeX", "Convert it to Markdown or plain text"),
    r"From \S+ [^\n]*\n[\w-]+: ": ("a mailbox", _AS_TABLE),
    r"@(?:prefix|base) ": ("RDF", _AS_TABLE),
}
_TAG = re.compile(r"(%\S|[A-Z][A-Z0-9]{1,3} *-(?= |$)|[A-Z][A-Z0-9](?= )|[^\s:][^:]{0,29}:(?= |$))")
_SAMPLED_LINES = 300
_FEWEST_TAGS = 3
_FORCE = "If each line really is a document, give --format lines."


def refuse_markup(file: InputFile) -> None:
    start = file.head.lstrip()
    for sign, (kind, remedy) in _WHOLE_FILES.items():
        # Lines that each start with markup, as scraped posts do, are texts all the same.
        if re.match(sign, start) and not _are_fragments(start):
            raise file.error(f"this looks like {kind}, which is not read. {remedy}. {_FORCE}")


def _are_fragments(start: str) -> bool:
    return bool(re.match(r"<(?:p|b|i|a|div|span|br|s)\b", start))


def check_lines(file: InputFile) -> None:
    """Refuses records of tagged lines and wrapped prose, whose lines are no documents."""
    lines = [line for line in file.head.split("\n")[:_SAMPLED_LINES] if line.strip()]
    tags = [tag[1] for line in lines if (tag := _TAG.match(line))]
    unindented = sum(not line[0].isspace() for line in lines)
    if len(tags) > unindented / 2 and _come_in_order(tags):
        examples = ", ".join(map(quoted, list(dict.fromkeys(tags))[:3]))
        message = f"this looks like records of tagged lines ({examples}), of an unknown kind."
        raise file.error(f"{message} {_AS_EXPORT}. {_FORCE}")
    if _is_wrapped(lines):
        raise file.error(
            "its sentences run on from line to line. Put each text on one line or in a file of its "
            f"own; from PubMed, save in the PubMed format. {_FORCE}"
        )


def _come_in_order(tags: list[str]) -> bool:
    """The fields of records follow one another in a set order. Labels and speakers do not."""
    changes = [(tag, after) for tag, after in itertools.pairwise(tags) if tag != after]
    usual = {tag: count for (tag, _), count in reversed(Counter(changes).most_common())}
    recurring = sum(count > 1 for count in usual.values())
    if all(tag.startswith("%") or tag.endswith("-") for tag in tags):
        recurring = len(set(tags))  # No prose starts so, and one record is enough.
    return recurring >= _FEWEST_TAGS and sum(usual.values()) >= 0.7 * len(changes)


def _is_wrapped(lines: list[str]) -> bool:
    """Most lines stop just short of one width, in mid-sentence."""
    if len(lines) < 10:
        return False
    width = sorted(map(len, lines))[len(lines) * 9 // 10]
    run_on = sum(
        len(line) >= width - 12 and after.lstrip()[0].islower()
        for line, after in itertools.pairwise(lines)
    )
    has_sentences = sum(". " in line for line in lines) > len(lines) / 10
    return 50 <= width <= 120 and run_on > len(lines) / 4 and has_sentences
