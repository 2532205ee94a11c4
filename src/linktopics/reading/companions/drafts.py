"""A manuscript's prose, and the works in its bibliography."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.references import CitedWork
from linktopics.reading import detection
from linktopics.reading.citations import exports
from linktopics.reading.citations.readers.bibtex import from_latex
from linktopics.reading.citations.references.resolving import described
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.findings import Findings
from linktopics.reading.options import Context
from linktopics.reading.pages.dialects.dialect import Dialect
from linktopics.reading.pages.files import FORMAT_OF_SUFFIX, PARSERS
from linktopics.reading.pages.page import Page

_IS_LATEX = re.compile(r"\\(?:documentclass|begin|section|cite[a-z]*)\*?[\[{]")
_COMMENT = re.compile(r"(?<!\\)%.*")
_INPUT = re.compile(r"\\(?:input|include|subfile)\{([^{}\n]{1,200})\}")
_TITLE = re.compile(r"\\(?:title|abstract|keywords)(?:\[[^\[\]]*\])?\{((?:[^{}]|\{[^{}]*\})*+)\}")
_NOT_PROSE = re.compile(
    r"\\(?:[a-z]*(?:cite|ref|url)[a-z]*|label|begin|end|includegraphics|bib[a-z]+|usepackage)"
    r"\*?(?:\[[^\[\]]*\]){0,2}\{[^{}]*\}|(?<!\\)\$[^$\n]*[\\=][^$\n]*\$",
    re.IGNORECASE,
)
_NOT_TEXT = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages")


def read_draft(draft: Any) -> str:
    """A string is the text itself, and a path names a file."""
    if isinstance(draft, PathLike):
        context = Context()
        text = _file_text(InputFile(Path(draft).expanduser(), context))
        for concern in context.findings.concerns():
            warn(concern)
        return text
    if not isinstance(draft, str):
        raise LinkTopicsError("the draft is neither a text nor a Path. Give one of them.")
    if re.fullmatch(r"\S{1,200}\.(?:tex|md|txt)", draft):
        raise LinkTopicsError(f'the text "{draft}" is only the name of a file. Give it as a path.')
    return _prose(_COMMENT.sub("", draft)) if _IS_LATEX.search(draft) else draft


def read_bibliography(paths: Any) -> list[CitedWork]:
    """From one file or several, in any format of citation export."""
    is_one = isinstance(paths, str | PathLike) or not isinstance(paths, Iterable | None)
    context, works = Context(), []
    for path in [paths] if is_one else paths or ():
        if not isinstance(path, str | PathLike):
            raise LinkTopicsError("the bibliography is not a path. Name a BibTeX or RIS file.")
        file = InputFile(Path(path).expanduser(), context)
        found = detection.detect(file, context, alone=False)[0]
        if found.format not in exports.FORMATS:
            raise file.error("this is not a bibliography. Give the references as BibTeX or RIS.")
        reader = exports.reader_of(found.format, found.content)
        for work in reader.works(found.content):
            work.key = ""  # Another file's `smith2001` may well be another work.
            works.append(described(work))
    for concern in context.findings.concerns():
        warn(concern)
    return works


def _file_text(file: InputFile) -> str:
    if file.suffix in _NOT_TEXT or file.is_binary:
        raise file.error(
            "this is not a text file. Save the draft as LaTeX, Markdown or plain text."
        )
    source, format_ = file.read_document(), FORMAT_OF_SUFFIX.get(file.suffix, "text")
    if format_ == "text" and (file.suffix == ".tex" or _IS_LATEX.search(source)):
        return _prose(_with_inputs(source, file.path.parent, {file.path.resolve()}))
    page = Page("draft", format=format_)
    PARSERS[format_](source, page, Dialect(None, Findings()))
    abstract = page.fields.get("abstract")
    return "\n".join([page.title, abstract if isinstance(abstract, str) else "", page.text])


def _with_inputs(source: str, folder: Path, seen: set[Path]) -> str:
    """Without its comments, and with each file that it includes, once."""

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


def _prose(latex: str) -> str:
    """The title and the body, without keys, labels and formulas."""
    preamble, _, body = latex.rpartition(r"\begin{document}")
    text = "\n".join([*_TITLE.findall(preamble), body.partition(r"\end{document}")[0]])
    return from_latex(_NOT_PROSE.sub(" ", _TITLE.sub(r"\1", text)))
