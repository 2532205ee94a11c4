"""BibTeX, with references from Web of Science, Scopus or JabRef's `cites` field."""

import logging
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from linktopics.reading.citations.fields import ACCESSION, times_cited, work_from
from linktopics.reading.citations.readers import bibtex_entries
from linktopics.reading.citations.references.lists import add_any_style
from linktopics.reading.citations.work import Work
from linktopics.reading.files.input_file import InputFile

_FIRST_ENTRY = re.compile(r"(?:\s*+%[^\n]*+\n)*+(?:[^\n]{0,200}\n){0,5}?\s*+@\w+[ \t]*[{(]")
_SPACED_ACCENT = re.compile(r"\\([cvuHkr]) (\w)")
_WORD_WITH_COMMAND = re.compile(r"(?<!\S)[^\s\\]*+\\\S*+")
_AND = re.compile(r"\s+and\s+(?![^{]*})", re.I)
_NOT_WORKS = ("set", "xdata")


def recognises(file: InputFile) -> bool:
    return file.suffix == ".bib" or bool(_FIRST_ENTRY.match(file.head))


def works(file: InputFile) -> Iterator[Work]:
    for kind, key, fields in bibtex_entries.read(file):
        if kind not in _NOT_WORKS:
            yield _work(key, fields)


def _work(key: str, fields: dict[str, str]) -> Work:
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
            "cited_by": verbatim("times-cited") or times_cited(verbatim("note")),
        }
    )
    work.key = key.strip()
    add_any_style(work, verbatim("cited-references", "references", "cites"))
    return work


def from_latex(value: str) -> str:
    if "\\" in value:
        value = _SPACED_ACCENT.sub(r"\\\1{\2}", value)
        value = _WORD_WITH_COMMAND.sub(lambda match: _convert(match[0]), value)
    return re.sub("[{}$]", "", value).replace("~", " ")


@lru_cache(maxsize=2**14)
def _convert(word: str) -> str:
    """A word at a time, since the converter takes milliseconds over a whole abstract."""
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
