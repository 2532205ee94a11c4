"""Every work that a collection cites, whether or not it is one of the documents.

Citations between documents become links. Citations of outside works still show which documents are
related (bibliographic coupling), and an update may turn them into links.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.fields import Array, Converted, Matrix, require

_BATCH = 4000  # Works are decoded this many at a time, for speed.


class CitedWork(NamedTuple):
    """What is known of a work. An unknown text is empty."""

    ids: tuple[str, ...] = ()
    """Its DOIs and database ids, in lower case."""
    author: str = ""
    """The first author, as `Richter, HJ`."""
    year: int | None = None
    title: str = ""
    source: str = ""
    volume: str = ""
    page: str = ""

    @property
    def doi(self) -> str:
        return next((id_ for id_ in self.ids if id_.startswith("10.")), "")

    def as_cited(self) -> "CitedWork":
        """Without the title and the database ids, which may be known from its own record alone."""
        return self._replace(ids=(self.doi,) if self.doi else (), title="")

    def to_line(self) -> str:
        """The fields between tabs, as `CitedWorks` holds them."""
        ids, author, year, title, source, volume, page = self
        parts = " ".join(ids), author, str(year) if year else "", title, source, volume, page
        line = "\t".join(parts)
        if "\n" in line or line.count("\t") >= len(parts):
            return "\t".join(" ".join(part.split()) for part in parts)
        return line

    @classmethod
    def from_line(cls, line: str) -> Self:
        ids, author, year, title, source, volume, page = line.split("\t")
        number = int(year[:4]) if year.isdecimal() else None
        return tuple.__new__(cls, (tuple(ids.split()), author, number, title, source, volume, page))


class CitedWorks:
    """A sequence of works as lines of UTF-8: a million objects would take a gigabyte."""

    def __init__(self, text: np.ndarray) -> None:
        self.text = text

    @classmethod
    def of(cls, works: Iterable[CitedWork]) -> Self:
        return cls.of_lines(map(CitedWork.to_line, works))

    @classmethod
    def of_lines(cls, lines: Iterable[str]) -> Self:
        text, lines = bytearray(), iter(lines)
        while batch := list(itertools.islice(lines, _BATCH)):
            text += "\n".join([*batch, ""]).encode("utf-8", "replace")
        return cls(np.frombuffer(text, np.uint8))

    @cached_property
    def _starts(self) -> IntArray:
        return np.concatenate([[0], np.flatnonzero(self.text == ord("\n")) + 1])

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, number: int) -> CitedWork:
        starts = self._starts.data
        number = range(len(starts) - 1)[number]
        line = self.text.data[starts[number] : starts[number + 1] - 1]
        return CitedWork.from_line(str(line, "utf-8", "replace"))

    def __iter__(self) -> Iterator[CitedWork]:
        for batch in self.batches():
            yield from map(CitedWork.from_line, batch._decoded().split("\n")[:-1])

    def batches(self) -> list["CitedWorks"]:
        bounds = [*self._starts[::_BATCH], len(self.text)]
        return [CitedWorks(self.text[start:end]) for start, end in itertools.pairwise(bounds)]

    def columns(self) -> list[list[str]]:
        """The texts of each field, which are far quicker to make than the works."""
        cells, n = self._decoded().replace("\n", "\t").split("\t"), len(CitedWork._fields)
        return [cells[field:-1:n] for field in range(n)]

    def field(self, name: str) -> Iterator[str]:
        """One field of every work, as text."""
        number = CitedWork._fields.index(name)
        return itertools.chain.from_iterable(batch.columns()[number] for batch in self.batches())

    def _decoded(self) -> str:
        return str(self.text.data, "utf-8", "replace")

    def where(self, kept: np.ndarray) -> "CitedWorks":
        """The works that the mask `kept` selects."""
        return CitedWorks(self.text[np.repeat(kept, np.diff(self._starts))])

    def __add__(self, other: "CitedWorks") -> "CitedWorks":
        return CitedWorks(np.concatenate([self.text, other.text]))

    def is_sound(self) -> bool:
        """Whether every line is complete and has all the fields."""
        tabs_before = np.searchsorted(np.flatnonzero(self.text == ord("\t")), self._starts)
        is_whole = (np.diff(tabs_before) == len(CitedWork._fields) - 1).all()
        return bool(is_whole and self._starts[-1] == len(self.text))


@dataclass(frozen=True, eq=False)
class References:
    """Which works each document cites.

    Every record of an export is among the works, cited or not, so that a later export can cite it.

    >>> works = CitedWorks.of([CitedWork(author="Li, X"), CitedWork(author="Wu, Y", year=1999)])
    >>> references = References(sparse.csr_array([[0, 1], [1, 1]]), works, np.array([0, -1]))
    >>> references.cited_by.tolist(), references.links().toarray().tolist()
    ([1, 2], [[0, 0], [1, 0]])
    """

    cites: Annotated[Sparse, Matrix(np.int32, "D works", 1, 1)]
    """Documents × works, 1 where the document cites the work."""
    works: Annotated[
        CitedWorks, Converted(Array(np.uint8, "bytes"), attrgetter("text"), CitedWorks)
    ]
    documents: Annotated[IntArray, Array(np.int32, "works", -1, below="D")]
    """The row of each work that is a document, and -1 for the others."""
    editions: Annotated[IntArray | None, Array(np.int32, "editions 3", -1, below="works")] = None
    """Which works are editions of one, where that has been worked out: see `with_editions`."""

    @property
    def cited_by(self) -> IntArray:
        """How many documents cite each work."""
        return np.bincount(self.cites.indices, minlength=len(self.documents))

    @property
    def outside(self) -> Sparse:
        """`cites` with the columns of documents left empty, so that it gives no link away."""
        outside = np.where(self.documents < 0, np.arange(len(self.documents)), -1)
        return regrouped(self.cites, outside, len(outside))

    def links(self) -> Sparse:
        """Documents × documents: the references that stay inside the collection."""
        return regrouped(self.cites, self.documents, self.cites.shape[0])

    def take(self, rows: IntArray) -> "References":
        """The references of these documents. Other documents become outside works."""
        places = np.full(self.cites.shape[0], -1)
        places[rows] = np.arange(len(rows))
        return References(self.cites[rows], self.works, _looked_up(places, self.documents))

    def moved(self, places: IntArray, n_documents: int) -> "References":
        """With each document at a new row, or gone where its place is -1.

        One that has gone may still be cited. It then keeps only what a bare citation would give.
        """
        cites = sparse.csr_array(regrouped(self.cites.T, places, n_documents).T)
        documents, works = _looked_up(places, self.documents), self.works
        if gone := set(np.flatnonzero((documents < 0) & (self.documents >= 0)).tolist()):
            works = CitedWorks.of(w.as_cited() if n in gone else w for n, w in enumerate(works))
        return References(cites, works, documents)

    def beside(self, other: "References") -> "References":
        """Append the works of `other`, which has the same documents."""
        return References(
            sparse.hstack([self.cites, other.cites], format="csr"),
            self.works + other.works,
            np.concatenate([self.documents, other.documents]),
        )

    def pruned(self) -> "References":
        """Without the outside works that nothing cites any more."""
        kept = (self.documents >= 0) | (self.cited_by > 0)
        cites = regrouped(self.cites, np.cumsum(kept) - 1, int(kept.sum()))
        return References(cites, self.works.where(kept), self.documents[kept])

    def check_stored(self) -> None:
        require(self.works.is_sound(), "each work has every part")
        require(len(self.works) == len(self.documents), "each work has a column")


def regrouped(matrix: Sparse, columns: IntArray, width: int) -> Sparse:
    """Ones where `matrix` has entries, each column moved to its place in `columns`; -1 drops it."""
    entries = matrix.tocoo()
    places = columns[entries.col].astype(np.int32)
    kept = places >= 0
    ends = entries.row[kept].astype(np.int32), places[kept]
    marks = sparse.csr_array((np.ones(len(ends[0]), bool), ends), (matrix.shape[0], width))
    return marks.astype(np.int32)


def _looked_up(places: IntArray, rows: IntArray) -> IntArray:
    return np.where(rows < 0, -1, places[rows]).astype(np.int32)
