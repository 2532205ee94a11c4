"""The phrases by which documents are known, and the documents whose text has them."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, IntArray, Sparse
from linktopics.base.fields import Array, Length, Matrix

STEM_BUCKETS = 2**18  # Stems are hashed. A collision only makes an update search one more text.
PASSAGES = 64  # A long text has most words somewhere, so its passages are kept apart.


class Labels(NamedTuple):
    """The anchor texts of the links: an entry for each time that a link is written."""

    source: Annotated[IntArray, Array(np.int32, "labels", 0, below="D")]
    target: Annotated[IntArray, Array(np.int32, "labels", 0, below="D")]
    """-1 in a subset without it."""
    phrase: Annotated[IntArray, Array(np.int32, "labels", 0, below="phrases")]
    counted: Annotated[IntArray, Array(np.int32, "labels", 0, 1)]
    """1 if the phrase is in the source's text; a bare [[name]] is not."""

    @classmethod
    def of(cls, entries: Any) -> "Labels":
        return cls(*np.array(entries, np.int32).reshape(-1, 4).T.copy())

    def take(self, chosen: BoolArray) -> "Labels":
        return Labels._make(column[chosen] for column in self)

    def are_among(self, links: Sparse) -> BoolArray:
        """Whether each entry's link is in this matrix."""
        known = links.tocoo()
        pairs = self.source.astype(np.int64) * links.shape[1] + self.target
        linked = known.row.astype(np.int64) * links.shape[1] + known.col
        return np.isin(pairs, linked) & (self.target >= 0)


class SearchedTexts(NamedTuple):
    """Enough of each text for an update to tell whether it must be searched again."""

    checksums: Annotated[IntArray, Array(np.uint32, "D")]  # 0 where a search is owed
    stems: Annotated[Sparse, Matrix(np.int8, f"D {PASSAGES * STEM_BUCKETS}", 1, 1)]
    """For each passage of a text, the buckets that its words' stems fall in."""


@dataclass(frozen=True, eq=False)
class Mentions:
    """Where the documents' names and anchor texts occur.

    Training hides some links, whose anchor texts must then count as plain words. So the methods
    take the links that are visible.
    """

    phrases: Annotated[list[str], Length("phrases")]
    languages: list[str]
    words: Annotated[Sparse, Matrix(np.int32, "phrases V", 1)]
    within: Annotated[Sparse, Matrix(np.int32, "phrases phrases", 1)]
    """The phrases that are found in each, were it plain text."""
    names: Annotated[Sparse, Matrix(np.int32, "D phrases", 1)]
    """Titles, aliases and the names of files."""
    found: Annotated[Sparse, Matrix(np.int32, "D phrases", 1)]
    """How often the text has each, in a link or not."""
    labels: Labels
    searched: SearchedTexts

    def __getitem__(self, rows: IntArray) -> "Mentions":
        places = np.full(self.found.shape[0] + 1, -1, np.int32)  # The last is the place of -1.
        places[rows] = np.arange(len(rows))
        labels = self.labels
        labels = labels._replace(source=places[labels.source], target=places[labels.target])
        labels = labels.take(labels.source >= 0)
        return replace(self, names=self.names[rows], found=self.found[rows], labels=labels)

    def of_new_documents(self, found: Sparse) -> "Mentions":
        names = sparse.csr_array(found.shape, dtype=np.int32)
        return replace(self, names=names, found=found, labels=Labels.of([]))

    def plain(self, links: Sparse) -> Sparse:
        """(documents, phrases) How often each phrase occurs outside the visible `links`."""
        labels = self.labels
        linked = labels.take(labels.are_among(links) & (labels.counted > 0))
        outside = (self.found - self.tally(linked.source, linked.phrase)).maximum(0)
        return sparse.csr_array((outside + self._uncounted(links)) @ self.within)

    def missing_words(self, links: Sparse) -> Sparse:
        """(documents, words) What the counts would gain, were the hidden links plain words."""
        return sparse.csr_array(self._uncounted(links) @ self.words)

    def tally(self, rows: IntArray, phrases: IntArray) -> Sparse:
        """(documents, phrases) How often each pair of a row and a phrase is given."""
        return sparse.csr_array((np.ones(len(rows), np.int32), (rows, phrases)), self.found.shape)

    def _uncounted(self, links: Sparse) -> Sparse:
        labels = self.labels.take(~self.labels.are_among(links) & (self.labels.counted == 0))
        return self.tally(labels.source, labels.phrase)
