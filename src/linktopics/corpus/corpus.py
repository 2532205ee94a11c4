"""A collection as the models see it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from linktopics.base.arrays import Sparse
from linktopics.corpus.frame_index import FrameIndex
from linktopics.corpus.link_labels import LinkLabel
from linktopics.corpus.origin import Origin
from linktopics.corpus.references import References
from linktopics.corpus.sources import Reading
from linktopics.corpus.summary import summary_of
from linktopics.corpus.table import DocumentTable, Metadata
from linktopics.corpus.text.tokeniser import Tokeniser
from linktopics.corpus.text.word_counts import WordCounts


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents in a fixed order, with their word counts and links.

    `read_corpus` makes one. `corpus[rows]` gives some of its documents, with the links among them,
    so scikit-learn's cross-validation can split it.

    Attributes
    ----------
    ids, titles : one of each a document. A document without a title has its id there.
    vocabulary : the words.
    counts : documents × words, int32.
    links : documents × documents, whole-number weights from row to column, with no self-links.
    tokeniser : splits new text as these documents' text was split.
    texts : the text that was counted, title included, where the files had text.
    urls : a web address for each document, or "", where the files had any.
    outside_links : source id, target id and weight of the links with an end in `known_ids`.
    own_links : each document listed its outgoing links itself, as notes and pages do.
    numbered : the ids are only positions: the files had none, and no `first_id` was chosen.
    metadata : name → one value a document, None where it is unknown.

    The rest pass from the reader to a model, and are not for callers to read or set.

    frame_index : the index of the pandas frame that the documents came from.
    spare : the counts of words that were too rare, too common or unknown, for `update`.
    references : every work that the records of a citation export cite, among them or not.
    link_labels : the words of each link in notes. One counts only while its link is there.
    unchecked_links : source id and name of the links that may mean one of `known_ids` whose file
        was not found. `update` looks for each name among the model's titles and aliases.
    origin : where the files are, if the documents are notes or pages.
    unchanged : the ids of notes that were read for a model, and are as that model read them. Their
        text is read only if it is asked for.
    reading : the files and options that were read, for a model to remember.
    is_as_read : it is what they gave, and no part or altered copy of that.
    account : what reading found, assumed and left out, for `summary`.

    Examples
    --------
    >>> from linktopics import read_corpus
    >>> rows = [
    ...     {"id": "bees", "text": "Bees visit clover", "year": 2020, "links": "clover"},
    ...     {"id": "clover", "text": "Clover feeds soil", "year": 2021},
    ... ]
    >>> corpus = read_corpus(rows)
    >>> corpus
    <Corpus: 2 documents, 5 words, 1 links>
    >>> corpus[[1]].metadata
    {'year': [2021]}
    """

    ids: list[str]
    titles: list[str]
    vocabulary: list[str]
    counts: Sparse
    links: Sparse
    tokeniser: Tokeniser
    texts: list[str] | None = None
    urls: list[str] | None = None
    outside_links: list[tuple[str, str, int]] = field(default_factory=list)
    own_links: bool = False
    numbered: bool = False
    metadata: Metadata = field(default_factory=dict)

    frame_index: FrameIndex | None = field(default=None, kw_only=True)
    spare: WordCounts | None = field(default=None, kw_only=True)
    references: References | None = field(default=None, kw_only=True)
    link_labels: list[LinkLabel] = field(default_factory=list, kw_only=True)
    unchecked_links: list[tuple[str, str]] = field(default_factory=list, kw_only=True)
    origin: Origin | None = field(default=None, kw_only=True)
    unchanged: frozenset[str] = field(default=frozenset(), kw_only=True)
    reading: Reading | None = field(default=None, kw_only=True)
    is_as_read: bool = field(default=False, init=False)
    account: dict[str, Any] = field(default_factory=dict, kw_only=True)

    def summary(self) -> dict[str, Any]:
        """The figures that `linktopics inspect --json` prints, and what was left out, and why."""
        return summary_of(self)

    @property
    def shape(self) -> tuple[int, int]:
        """Documents × words."""
        return len(self.ids), len(self.vocabulary)

    def __getitem__(self, chosen: Any) -> "Corpus":
        """The documents that positions, a slice or a mask choose, with the same vocabulary."""
        rows = np.atleast_1d(np.arange(len(self))[chosen])
        table = self._table.take(rows.tolist())
        ids = set(table.ids)
        return replace(
            self,
            **vars(table),
            counts=self.counts[rows],
            links=self.links[rows][:, rows].sorted_indices(),
            texts=self.texts and [self.texts[row] for row in rows],
            outside_links=[],
            link_labels=[label for label in self.link_labels if label.source in ids],
            unchecked_links=[],
            spare=self.spare and self.spare.rows(rows),
            references=self.references and self.references.take(rows),
            account={},
        )

    def _marked_as_read(self) -> Self:
        """`dataclasses.replace` leaves this mark out of its copy."""
        object.__setattr__(self, "is_as_read", True)
        return self

    @property
    def _table(self) -> DocumentTable:
        return DocumentTable(self.ids, self.titles, self.urls, self.metadata, self.frame_index)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return (
            f"<Corpus: {len(self):,} documents, {len(self.vocabulary):,} words, "
            f"{self.links.nnz:,} links>"
        )
