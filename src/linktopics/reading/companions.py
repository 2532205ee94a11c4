"""Files that go with a collection: its classes, its folds, and a draft with its bibliography.

Classes and folds serve `evaluate`. A draft is reduced to its prose, from PDF, Word, LaTeX or any
markup of pages. What it cites already is in its own reference list, or in citation exports.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import IntArray
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.references import CitedWork
from linktopics.files.cells import as_id
from linktopics.files.context import Context
from linktopics.files.findings import Findings, quoted
from linktopics.files.input_file import InputFile
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.page import Page
from linktopics.notes.page_files import FORMAT_OF_SUFFIX, PARSERS
from linktopics.reading import formats
from linktopics.reading.citations import bibtex
from linktopics.reading.citations.matching import parse
from linktopics.reading.citations.records import described
from linktopics.reading.citations.work import Style
from linktopics.reading.papers import works as papers
from linktopics.reading.tables.containers import open_tables

_FOLD = re.compile(r"""["']?(-?\d{1,9})(?:\.0*)?["']?[,;]*""")

_IS_LATEX = re.compile(r"\\(?:documentclass|begin|section|cite[a-z]*)\*?[\[{]")
_COMMENT = re.compile(r"(?<!\\)%.*")
_INPUT = re.compile(r"\\(?:input|include|subfile)\{([^{}\n]{1,200})\}")
_TITLE = re.compile(r"\\(?:title|abstract|keywords)(?:\[[^\[\]]*\])?\{((?:[^{}]|\{[^{}]*\})*+)\}")
_NOT_PROSE = re.compile(
    r"\\(?:[a-z]*(?:cite|ref|url)[a-z]*|label|begin|end|includegraphics|bib[a-z]+|usepackage)"
    r"\*?(?:\[[^\[\]]*\]){0,2}\{[^{}]*\}|(?<!\\)\$[^$\n]*[\\=][^$\n]*\$",
    re.IGNORECASE,
)
_CITE = re.compile(r"\\[a-z]*cite[a-z]*\*?(?:\[[^\[\]]*\]){0,2}\{([^{}]*)\}", re.IGNORECASE)
_BIB_FILES = re.compile(r"\\(?:bibliography|addbibresource)(?:\[[^\[\]]*\])?\{([^{}\n]{1,200})\}")
_BIB_LIST = re.compile(r"\\begin\{thebibliography\}(.*?)\\end\{thebibliography\}", re.DOTALL)
_BIB_ITEM = re.compile(r"\\bibitem\s*(?:\[[^\[\]]*\])?\s*\{[^{}]*\}")
_NOT_TEXT = (".doc", ".odt", ".rtf", ".pages")


class Manuscript(NamedTuple):
    """A draft's prose, which starts with a line of its title, and the works that it cites."""

    text: str
    cites: Sequence[CitedWork] = ()


def read_classes(path: str | PathLike[str], ids: Sequence[str]) -> list[str]:
    """The class of each of `ids`, or "" where it is unknown.

    The file is a .txt file with one class a line, or a table of ids and classes.
    """
    file = InputFile(Path(path).expanduser(), context := Context())
    if Path(path).suffix.lower() == ".txt":
        classes = [line.strip() for line in file.lines()]
        while len(classes) > len(ids) and not classes[-1]:
            classes.pop()
        if len(classes) != len(ids):
            raise file.error(
                f"this has {len(classes):,} lines for {len(ids):,} documents. "
                "Give one class a line, in the order of the documents."
            )
        return classes
    table = open_tables(file, context)[0]
    if len(table.columns) != 2:
        raise table.error(
            "this is not a table of two columns, the ids and their classes. "
            "If it has one class a line, give it a name that ends in .txt."
        )
    known, found = set(ids), dict[str, str]()
    first = [table.header] if table.header and as_id(table.header[1][0]) in known else []
    for row, cells in [*first, *table.rows()]:
        id_, label = map(as_id, cells)
        if id_ not in known:
            raise table.error(f"no document has the id {quoted(id_)}. Correct or remove it.", row)
        if found.setdefault(id_, label) != label:
            raise table.error(f"{quoted(id_)} already has another class. Keep one of them.", row)
    return [found.get(id_, "") for id_ in ids]


def read_folds(path: str | PathLike[str], n_documents: int) -> IntArray:
    """One fold number a line, in the order of the documents, under an optional heading."""
    file = InputFile(Path(path).expanduser(), Context())
    cells = [(row, line.strip()) for row, line in enumerate(file.lines(), 1) if line.strip()]
    if len(cells) == n_documents + 1 and not _FOLD.fullmatch(cells[0][1]):
        del cells[0]
    folds = []
    for row, cell in cells:
        if not (number := _FOLD.fullmatch(cell)):
            raise file.error(f'"{cell[:40]}" is not a fold. Give one whole number a line.', row)
        folds.append(int(number[1]))
    if len(folds) != n_documents:
        raise file.error(
            f"this has {len(folds):,} fold numbers for {n_documents:,} documents. "
            "Give one a line, in the order of the documents."
        )
    if len(set(folds)) < 2:
        raise file.error("every document is in one fold. Use at least two.")
    return np.array(folds)


def read_draft(draft: Any) -> Manuscript:
    """A draft. A string is the text itself, and a path names a file."""
    if isinstance(draft, PathLike):
        context = Context()
        manuscript = _from_file(InputFile(Path(draft).expanduser(), context))
        for concern in context.findings.concerns():
            warn(concern)
        return manuscript
    if not isinstance(draft, str):
        raise LinkTopicsError("the draft is neither a text nor a Path. Give one of them.")
    if re.fullmatch(r"\S{1,200}\.(?:tex|md|txt|pdf|docx)", draft):
        raise LinkTopicsError(f'the text "{draft}" is only the name of a file. Give it as a path.')
    return _from_latex(_COMMENT.sub("", draft)) if _IS_LATEX.search(draft) else Manuscript(draft)


def read_bibliography(paths: Any) -> list[CitedWork]:
    """The works in one file or several, in any format of citation export."""
    is_one = isinstance(paths, str | PathLike) or not isinstance(paths, Iterable | None)
    context, works = Context(), []
    for path in [paths] if is_one else paths or ():
        if not isinstance(path, str | PathLike):
            raise LinkTopicsError("the bibliography is not a path. Name a BibTeX or RIS file.")
        file = InputFile(Path(path).expanduser(), context)
        found = formats.detect(file, context, alone=False)[0]
        if found.format not in formats.EXPORTS - {papers.FORMAT}:
            raise file.error("this is not a bibliography. Give the references as BibTeX or RIS.")
        for work in formats.row_of(found).read(found.content):
            work.key = ""  # Another file's `smith2001` may well be another work.
            works.append(described(work))
    for concern in context.findings.concerns():
        warn(concern)
    return works


def _from_file(file: InputFile) -> Manuscript:
    if papers.recognises(file):
        paper = papers.read_one(file)
        text = f"{paper.title}\n{paper.text.removeprefix(paper.title)}"
        return Manuscript(text, _printed(paper.references))
    if file.suffix in _NOT_TEXT or file.is_binary:
        raise file.error(
            "this is not a text file. Save the draft as PDF, .docx, LaTeX, Markdown or plain text."
        )
    source, format_ = file.read_document(), FORMAT_OF_SUFFIX.get(file.suffix, "text")
    if format_ == "text" and (file.suffix == ".tex" or _IS_LATEX.search(source)):
        latex = _with_inputs(source, file.path.parent, {file.path.resolve()})
        text, listed = _from_latex(latex)
        return Manuscript(text, [*listed, *_cited_entries(latex, file.path.parent)])
    page = Page("draft", format=format_)
    PARSERS[format_](source, page, Dialect(None, Findings()))
    abstract = page.fields.get("abstract")
    parts = [page.title, abstract if isinstance(abstract, str) else "", page.text]
    return Manuscript("\n".join(parts))


def _printed(references: Iterable[str]) -> list[CitedWork]:
    works = (parse(Style.PRINTED, reference) for reference in references)
    return [work for work in works if any(work)]


def _cited_entries(latex: str, folder: Path) -> list[CitedWork]:
    """The entries that LaTeX cites, from those of its `.bib` files that are there."""
    keys = {key.strip() for cited in _CITE.findall(latex) for key in cited.split(",")}
    names = (name.strip() for named in _BIB_FILES.findall(latex) for name in named.split(","))
    paths = dict.fromkeys(folder / f"{name.removesuffix('.bib')}.bib" for name in names)
    files = (InputFile(path, Context()) for path in paths if keys and path.is_file())
    entries = (work for file in files for work in bibtex.works(file))
    return [described(replace(work, key="")) for work in entries if keys & {work.key, "*"}]


def _with_inputs(source: str, folder: Path, seen: set[Path]) -> str:
    """LaTeX without its comments, and with each file that it includes inserted once."""

    def included(match: re.Match[str]) -> str:
        names = (folder / f"{match[1].strip()}{ending}" for ending in (".tex", ""))
        path = next((name.resolve() for name in names if name.is_file()), None)
        if path is None:
            warn(f'The draft includes "{match[1]}", which is not beside it and is left out.')
        if path is None or path in seen:
            return " "
        seen.add(path)
        return _with_inputs(InputFile(path, Context()).read_document(), folder, seen)

    return _INPUT.sub(included, _COMMENT.sub("", source))


def _from_latex(latex: str) -> Manuscript:
    """The title and the body, without keys, labels and formulas, and any `thebibliography`."""
    items = (item for listed in _BIB_LIST.findall(latex) for item in _BIB_ITEM.split(listed)[1:])
    cites = _printed(" ".join(bibtex.from_latex(item).split()) for item in items)
    preamble, _, body = _BIB_LIST.sub(" ", latex).rpartition(r"\begin{document}")
    parts = [*_TITLE.findall(preamble), body.partition(r"\end{document}")[0]]
    prose = (bibtex.from_latex(_NOT_PROSE.sub(" ", _TITLE.sub(r"\1", part))) for part in parts)
    return Manuscript("\n".join(prose), cites)
