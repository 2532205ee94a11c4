"""BibTeX, with references from Web of Science, Scopus or JabRef's `cites` field."""

import logging
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from linktopics.reading.citations.reference_lists import add_any_style
from linktopics.reading.citations.work import Work, first_doi, first_page, first_surname, first_year
from linktopics.reading.files.input_file import InputFile

_ENTRY = re.compile(r"^[ \t\ufeff]*@\w+[ \t]*[{(]", re.MULTILINE)
_FIRST_ENTRY = re.compile(r"(?:\s*+%[^\n]*+\n)*+(?:[^\n]{0,200}\n){0,5}?\s*+@\w+[ \t]*[{(]")
_ACCESSION = re.compile(r"WOS:\w+|2-s2\.0-\d+")
_SPACED_ACCENT = re.compile(r"\\([cvuHkr]) (\w)")
_WORD_WITH_COMMAND = re.compile(r"(?<!\S)[^\s\\]*+\\\S*+")
_BATCH_CHARACTERS = 2**20
_SILENCE = logging.NullHandler()


def recognises(file: InputFile) -> bool:
    return file.suffix == ".bib" or bool(_FIRST_ENTRY.match(file.head))


def works(file: InputFile) -> Iterator[Work]:
    for entry in _entries(file):
        yield _work(entry.key, {field.key.lower(): str(field.value) for field in entry.fields})


def _work(key: str, fields: dict[str, str]) -> Work:
    def text(*names: str) -> str:
        return _from_latex(next(filter(None, map(fields.get, names)), ""))

    def verbatim(*names: str) -> str:
        value = next(filter(None, map(fields.get, names)), "")
        return value.replace("\\", "").replace("{", "").replace("}", "")

    accession = _ACCESSION.search(
        f"{verbatim('unique-id')} {verbatim('url')}".replace("ISI:", "WOS:")
    )
    work = Work(
        title=text("title"),
        abstract=text("abstract"),
        keywords=text("author_keywords", "keywords"),
        accession=accession[0] if accession else "",
        key=key.strip(),
        doi=first_doi(verbatim("doi")),
        url=verbatim("url"),
        author=first_surname(" ".join(text("author").split())),
        year=first_year(verbatim("year", "date")),
        volume=verbatim("volume"),
        page=first_page(verbatim("pages", "article-number", "art_number")),
    )
    add_any_style(work, verbatim("cited-references", "references", "cites"))
    return work


def _entries(file: InputFile) -> Iterator[Any]:
    import bibtexparser
    from bibtexparser.middlewares import default_parse_stack
    from bibtexparser.model import Entry, ParsingFailedBlock

    # It would print what is reported below.
    logging.getLogger("bibtexparser").addHandler(_SILENCE)
    abbreviations = ""
    for first_row, batch in _batches(file):
        library = bibtexparser.parse_string(abbreviations + batch)
        for block in library.blocks:
            if isinstance(block, ParsingFailedBlock):
                if block.ignore_error_block is None:
                    row = first_row + (block.start_line or 0) - abbreviations.count("\n")
                    raise file.error(
                        "this entry is not valid BibTeX. Check its braces and commas; if the "
                        "file was cut short, export it again.",
                        row,
                    )
                # A repeated key or field. Scopus gives many works the same key.
                repeat = bibtexparser.Library([block.ignore_error_block])
                for step in default_parse_stack():
                    repeat = step.transform(repeat)
                yield from repeat.entries
            elif isinstance(block, Entry):
                yield block
        abbreviations = "".join(f"{string.raw}\n" for string in library.strings)


def _batches(file: InputFile) -> Iterator[tuple[int, str]]:
    """Runs of whole entries, since the parser holds several copies of all that it is given."""
    lines: list[str] = []
    first_row, size = 1, 0
    for row, line in enumerate(file.lines(), 1):
        if size > _BATCH_CHARACTERS and _ENTRY.match(line):
            yield first_row, "".join(lines)
            lines, first_row, size = [], row, 0
        lines.append("\n" if line.startswith("%") else line)  # An entry may be commented out.
        size += len(line)
    yield first_row, "".join(lines)


def _from_latex(value: str) -> str:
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

    logging.getLogger("pylatexenc").addHandler(_SILENCE)
    return LatexNodes2Text()
