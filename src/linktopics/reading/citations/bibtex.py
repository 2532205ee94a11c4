"""BibTeX, with references from Web of Science, Scopus or JabRef's `cites` field.

bibtexparser splits the entries, a batch at a time. String abbreviations are expanded here, and
LaTeX commands become Unicode.
"""

import logging
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from linktopics.files.input_file import InputFile
from linktopics.reading.citations.work import (
    ACCESSION,
    Work,
    add_any_style,
    clean_title,
    times_cited,
    work_from,
)

_ENTRY = re.compile(r"[ \t\ufeff]*@\w+[ \t]*([{(])")
_ENTRY_WITH_KEY = re.compile(r"[ \t\ufeff]*@\w+[ \t]*[{(]\s*[^\s,(){}]+,\s*(?:$|[\w-]+\s*=)")
_MARK = re.compile(r'(?<!\\)[{}"#]')
_BATCH_CHARACTERS = 2**20
# Abbreviations made of one another could otherwise double at each line.
_LONGEST_STRING = 10_000
_SILENCE = logging.NullHandler()

_FIRST_ENTRY = re.compile(r"(?:\s*+%[^\n]*+\n)*+(?:[^\n]{0,200}\n){0,5}?\s*+@\w+[ \t]*[{(]")
_SPACED_ACCENT = re.compile(r"\\([cvuHkr]) (\w)")
_WORD_WITH_COMMAND = re.compile(r"(?<!\S)[^\s\\]*+\\\S*+")
_AND = re.compile(r"\s+and\s+(?![^{]*})", re.I)
_NOT_WORKS = ("set", "xdata")


def recognises(file: InputFile) -> bool:
    return file.suffix == ".bib" or bool(_FIRST_ENTRY.match(file.head))


def works(file: InputFile) -> Iterator[Work]:
    """A `Work` for each entry, completed from the entry that its `crossref` names."""
    entries = [
        (_work(kind, key, fields), fields.get("crossref", "").strip().lower())
        for kind, key, fields in _entries(file)
        if kind not in _NOT_WORKS
    ]
    by_key = {work.key.lower(): work for work, _ in entries if work.key}
    for work, crossref in entries:
        if parent := by_key.get(crossref):
            work.year, work.volume = work.year or parent.year, work.volume or parent.volume
            if source := parent.metadata.get("source") or clean_title(parent.title):
                work.metadata.setdefault("source", source)
        yield work


def from_latex(value: str) -> str:
    """Plain text, with accents and symbols as Unicode and no braces."""
    if "\\" in value:
        value = _SPACED_ACCENT.sub(r"\\\1{\2}", value)
        value = _WORD_WITH_COMMAND.sub(lambda match: _convert(match[0]), value)
    return value.replace("{", "").replace("}", "").replace("$", "").replace("~", " ")


def _work(kind: str, key: str, fields: dict[str, str]) -> Work:
    def text(*names: str) -> str:
        return from_latex(next(filter(None, map(fields.get, names)), ""))

    def verbatim(*names: str) -> str:
        value = next(filter(None, map(fields.get, names)), "")
        return value.replace("\\", "").replace("{", "").replace("}", "")

    accession = ACCESSION.search(
        f"{verbatim('unique-id')} {verbatim('url')}".replace("ISI:", "WOS:")
    )
    work = work_from(
        {
            "title": ": ".join(filter(None, (text("title"), text("subtitle")))),
            "abstract": text("abstract"),
            "keywords": " ".join(text("author_keywords", "keywords").split()),
            "accession": accession and accession[0],
            "doi": verbatim("doi"),
            "pmid": verbatim("pmid", "pubmed_id"),
            "url": verbatim("url"),
            "authors": [from_latex(name) for name in _AND.split(fields.get("author", ""))],
            "year": verbatim("year", "date"),
            "source": text("journal", "journaltitle", "booktitle"),
            "volume": verbatim("volume"),
            "page": verbatim("pages", "article-number", "art_number"),
            "type": text("document_type", "type") or kind,
            "cited_by": verbatim("times-cited") or times_cited(verbatim("note")),
        }
    )
    work.key = key.strip()
    add_any_style(work, verbatim("cited-references", "references", "cites"))
    return work


def _entries(file: InputFile) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Each entry's type, key and fields."""
    import bibtexparser
    from bibtexparser.model import Entry, ParsingFailedBlock, String

    # It would print what is reported below.
    logging.getLogger("bibtexparser").addHandler(_SILENCE)
    strings: dict[str, str] = {}
    for first_row, batch in _batches(file):
        for block in bibtexparser.parse_string(batch, parse_stack=[]).blocks:
            if isinstance(block, ParsingFailedBlock):
                if block.ignore_error_block is None:
                    raise file.error(
                        "this entry is not valid BibTeX. Check its braces and commas; if the "
                        "file was cut short, export it again.",
                        first_row + (block.start_line or 0),
                    )
                # A repeated key or field. Scopus gives many works the same key.
                block = block.ignore_error_block
            if isinstance(block, String):
                strings[block.key.lower()] = _value(block.value, strings)[:_LONGEST_STRING]
            elif isinstance(block, Entry):
                fields = {f.key.lower(): _value(f.value, strings) for f in block.fields}
                yield block.entry_type.lower(), block.key, fields


def _value(written: str, strings: dict[str, str]) -> str:
    """Expand a value such as `bees # " in winter"`, which the parser leaves as it is."""
    parts = [part.strip() for part in (_parts(written) if "#" in written else [written])]
    return "".join(p[1:-1] if p[:1] in ('"', "{") else strings.get(p.lower(), p) for p in parts)


def _parts(written: str) -> Iterator[str]:
    depth, is_quoted, start = 0, False, 0
    for mark in _MARK.finditer(written):
        depth += (mark[0] == "{") - (mark[0] == "}")
        is_quoted ^= mark[0] == '"' and not depth
        if mark[0] == "#" and not (depth or is_quoted):
            yield written[start : mark.start()]
            start = mark.end()
    yield written[start:]


def _batches(file: InputFile) -> Iterator[tuple[int, str]]:
    """Runs of whole entries, since the parser holds several copies of all that it is given.

    At the start of a line, % is a comment and @ an entry, but inside a value both are text.
    """
    lines: list[str] = []
    first_row, size, depth = 1, 0, 0
    for row, line in enumerate(file.lines(), 1):
        if entry := _ENTRY.match(line):
            if depth > 1 and not _ENTRY_WITH_KEY.match(line):
                line = line.replace("@", "{@}", 1)
            else:
                depth = int(entry[1] == "(")
                if size > _BATCH_CHARACTERS:
                    yield first_row, "".join(lines)
                    lines, first_row, size = [], row, 0
        elif line.startswith("%") and depth <= 1:
            line = "\n"
        if (entry or depth > 0) and ("{" in line or "}" in line):
            depth += line.count("{") - line.count("}") - line.count("\\{") + line.count("\\}")
        lines.append(line)
        size += len(line)
    yield first_row, "".join(lines)


@lru_cache(maxsize=2**14)
def _convert(word: str) -> str:
    """One word, cached, since the converter takes milliseconds over a whole abstract."""
    balanced = word + "}" * (word.count("{") - word.count("}"))
    try:
        return _converter().latex_to_text(re.sub(r"(?<!\\)%", r"\\%", balanced[:500]))
    except Exception:  # A command whose argument is in the next word.
        return re.sub(r"\\[a-zA-Z]*", " ", word)


@cache
def _converter() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    logging.getLogger("pylatexenc").addHandler(logging.NullHandler())
    return LatexNodes2Text()
