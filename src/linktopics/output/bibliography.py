"""Works as RIS or BibTeX, for a reference manager.

A work is a record from `draft` or `cited`. Unknown fields are omitted.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

from linktopics.base.atomic import write_text
from linktopics.base.errors import file_error
from linktopics.corpus.word_forms import unaccented

Work = Mapping[str, Any]

_MARK = "Listed by linktopics"  # It shows that a file is ours, and so may be replaced.
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_"}
    # BibTeX counts a brace even after a backslash.
    | {"{": r"\textbraceleft{}", "}": r"\textbraceright{}", "\\": r"\textbackslash{}"}
    | {"^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
)


def export_bibliography(works: Iterable[Work], path: str | PathLike[str]) -> None:
    """Write works for Zotero, EndNote or LaTeX, with any reasons as each one's note.

    Parameters
    ----------
    works : the `works` of `LinkTopicModel.draft` or `LinkTopicModel.cited`.
    path : a name that ends in .ris, or in .bib for BibTeX.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     export_bibliography([{"author": "Li, X", "year": 2001}], path := Path(folder, "a.bib"))
    ...     path.read_text().splitlines()[2]
    '@misc{li2001,'
    """
    check_name(path)
    write_text(path, "".join(_WRITERS[Path(path).suffix.lower()](works)))


def check_name(path: str | PathLike[str]) -> None:
    """Refuse a path whose suffix names no format. Commands call this before their slow work."""
    if Path(path).suffix.lower() not in _WRITERS:
        raise file_error(
            path, "the name does not say which format to write. End it in .ris or .bib."
        )


def _ris(works: Iterable[Work]) -> Iterator[str]:
    tags = {"title": "TI", "year": "PY", "source": "T2", "volume": "VL", "page": "SP", "doi": "DO"}
    for work in works:
        fields = [("TY", "JOUR" if _is_article(work) else "GEN"), ("N1", _note(work))]
        fields += [("AU", name) for name in _authors(work)]
        fields += [(tag, work[name]) for name, tag in tags.items() if work.get(name)]
        yield "".join(f"{tag}  - {_line(value)}\r\n" for tag, value in fields) + "ER  - \r\n\r\n"


def _bibtex(works: Iterable[Work]) -> Iterator[str]:
    yield f"% {_MARK}\n"
    uses = Counter[str]()
    for work in works:
        surname = unaccented((work.get("author") or "").partition(",")[0])
        key = f"{re.sub('[^a-z]', '', surname) or 'work'}{work.get('year') or ''}"
        uses[key] += 1
        key += f"-{uses[key]}" if uses[key] > 1 else ""
        names = [_bibtex_name(name) for name in _authors(work)]
        fields = {
            "author": " and ".join(names),
            # Braced again, so that a style keeps the capitals of FePt or DNA.
            "title": work.get("title") and f"{{{_latex(work['title'])}}}",
            "journal" if _is_article(work) else "howpublished": _latex(work.get("source")),
            "year": work.get("year"),
            "volume": _latex(work.get("volume")),
            "pages": _latex(work.get("page")),
            "doi": quote(work.get("doi") or "", "/():;<>[]+"),
            "annote": _latex(_note(work)),
        }
        body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        yield f"\n@{'article' if _is_article(work) else 'misc'}{{{key},\n{body}}}\n"


_WRITERS = {".ris": _ris, ".bib": _bibtex}


def _is_article(work: Work) -> bool:
    return bool(work.get("source") and work.get("volume"))


def _authors(work: Work) -> list[str]:
    """The known authors, with initials spaced: `HJ` would be read as one given name.

    Of a work outside the collection, only the first author is known.
    """

    def spaced(initials: re.Match[str]) -> str:
        return " ".join(f"{letter}." for letter in initials[0])

    names = work.get("authors") or filter(None, [work.get("author")])
    return [re.sub(r"(?<=, )[A-Z]{1,6}$", spaced, name) for name in names]


def _bibtex_name(name: str) -> str:
    """A group's name is braced, or BibTeX would split it."""
    is_person = name.count(",") == 1 and " and " not in name.lower()
    return _latex(name) if is_person else f"{{{_latex(name)}}}"


def _note(work: Work) -> str:
    """Our mark and the reasons, with the label if the work has nothing else to find it by."""
    described = any(map(work.get, ("title", "source", "doi")))
    parts = [None if described else work.get("label"), *work.get("reasons", ())]
    return "; ".join([_MARK, *filter(None, parts)])


def _line(value: Any) -> str:
    return " ".join(str(value or "").split())


def _latex(value: Any) -> str:
    return _line(value).translate(_LATEX)
