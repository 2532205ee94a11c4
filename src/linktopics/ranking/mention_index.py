"""The phrases by which documents are known, and the documents whose text has them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base import fields
from linktopics.base.arrays import BoolArray, IntArray, Sparse

STEM_BUCKETS = 2**18  # Stems are hashed. A collision only makes an update search one more text.
PASSAGES = 64  # A long text has most words somewhere, so its passages are kept apart.


class Labels(NamedTuple):
    """The anchor texts of the links: an entry for each time that a link is written."""

    source: IntArray
    target: IntArray  # -1 if it is not among the documents
    phrase: IntArray
    counted: IntArray  # 1 if the phrase is in the source's text; a bare [[name]] is not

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

    checksums: IntArray  # 0 where a search is owed
    stems: Sparse  # documents × (passages × buckets): those that its words' stems fall in

    @classmethod
    def from_tree(cls, tree: dict[str, Any], n_documents: int) -> "SearchedTexts":
        return cls(
            fields.array(tree["checksums"], np.uint32, (n_documents,)),
            fields.matrix(tree["stems"], np.int8, (n_documents, PASSAGES * STEM_BUCKETS), 1, 1),
        )


@dataclass(frozen=True, eq=False)
class Mentions:
    """Where the documents' names and anchor texts occur.

    Training hides some links, whose anchor texts must then count as plain words. So the methods
    take the links that are visible.
    """

    phrases: list[str]
    languages: list[str]
    words: Sparse  # phrases × vocabulary
    within: Sparse  # phrases × phrases: those that are found in each, were it plain text
    names: Sparse  # documents × phrases: titles, aliases and the names of files
    found: Sparse  # documents × phrases: how often the text has each, in a link or not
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

    def to_tree(self) -> dict[str, Any]:
        return {**vars(self), "labels": self.labels._asdict(), "searched": self.searched._asdict()}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], n_documents: int, n_words: int) -> Self:
        n, labels = len(phrases := fields.texts(tree["phrases"])), tree["labels"]
        limits = Labels(n_documents - 1, n_documents - 1, n - 1, 1)._asdict()  # type: ignore[arg-type]
        length = (len(labels["source"]),)
        return cls(
            phrases,
            fields.texts(tree["languages"]),
            fields.matrix(tree["words"], np.int32, (n, n_words), 1),
            fields.matrix(tree["within"], np.int32, (n, n), 1),
            fields.matrix(tree["names"], np.int32, (n_documents, n), 1),
            fields.matrix(tree["found"], np.int32, (n_documents, n), 1),
            Labels(*(fields.array(labels[k], np.int32, length, 0, v) for k, v in limits.items())),
            SearchedTexts.from_tree(tree["searched"], n_documents),
        )
