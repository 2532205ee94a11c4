"""`Corpus`: a collection as the models see it.

A corpus also carries a record of how it was read (`Origin`, `SourceFiles` and `Reading`), which its
model keeps for later updates. The functions at the end hold documents or links out for validation.
"""

from collections.abc import Callable, Container, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.fields import Rule, Scope, from_tree
from linktopics.corpus.references import References
from linktopics.corpus.table import DocumentTable, FrameIndex, Metadata
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.word_counts import WordCounts

_BY_ID = ("digests", "records", "languages")  # the fields of `Origin` that are keyed by id

# How much `Corpus.summary` lists, and what it says of a corpus that no reader made.
_FIRST_DOCUMENTS = 5
_TOP_WORDS = 15
_NOT_READ: dict[str, Any] = {
    "formats": [],
    "references": 0,
    "matched_references": 0,
    "matched_by": {},
    "left_out": {},
    "pruned": {},
    "notes": [],
    "warnings": [],
}


class LinkLabel(NamedTuple):
    """The anchor text of one link, with the ids of its two ends."""

    source: str
    target: str
    words: str
    counted: bool
    """The words are in the source's text. Those of a bare `[[name]]` are not."""


class _ByRow(Rule):
    """A text for each id, stored as a list in the order of the model's `ids`, with "" for none."""

    def write(self, value: dict[str, str], scope: Scope) -> list[str]:
        return [value.get(id_, "") for id_ in scope["ids"]]

    def read(self, stored: Any, scope: Scope) -> dict[str, str]:
        pairs = zip(scope["ids"], from_tree(list[str], stored), strict=True)
        return {id_: text for id_, text in pairs if text}


@dataclass(frozen=True)
class Origin:
    """Where a collection of notes lies. A model holds no text, so this is how it finds them."""

    root: Path
    """The folder that the documents' paths start from."""
    digests: Annotated[dict[str, str], _ByRow()]
    """Of each document's text as it was read, by id."""
    format: str | None = None
    dialect: str | None = None
    encoding: str | None = None
    """How to parse one of the pages alone, as the whole collection settled it."""
    records: Annotated[dict[str, str], _ByRow()] = field(default_factory=dict)
    """What each note's file was parsed into, by id. While it is valid, so are the counts."""
    languages: Annotated[dict[str, str], _ByRow()] = field(default_factory=dict)
    """The language of each note that helped to choose the stop words; "-" if it had none."""

    def without(self, ids: Container[str]) -> Self:
        """Forget these documents, as when they were removed or replaced from elsewhere."""
        by_id: dict[str, Any] = {
            name: {id_: text for id_, text in vars(self)[name].items() if id_ not in ids}
            for name in _BY_ID
        }
        return replace(self, **by_id)

    def followed_by(self, later: "Origin") -> "Origin":
        """Merge in a later reading of some documents.

        If that was of another folder, its documents are forgotten, unless this folder has gone.
        """
        by_id: dict[str, Any] = {name: vars(self)[name] | vars(later)[name] for name in _BY_ID}
        if later.root.resolve() == self.root.resolve():
            return replace(self, **by_id)
        if not self.root.is_dir():
            return replace(self, root=later.root, **by_id)
        return self.without(later.digests)


@dataclass(frozen=True)
class SourceFiles:
    """All that is needed to repeat one reading. What came from memory or a pipe has no path."""

    docs: tuple[Path, ...] = ()
    links: tuple[Path, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    """The reading options that the user gave, by their names in `Options`."""

    @property
    def paths(self) -> list[Path]:
        """Every path, including those among the options, such as a file of stop words."""
        named = (value for value in self.options.values() if isinstance(value, Path))
        return [*self.docs, *self.links, *named]

    def with_paths(self, change: Callable[[Path], Path]) -> "SourceFiles":
        """A copy with `change` applied to every path."""
        options = {n: change(v) if isinstance(v, Path) else v for n, v in self.options.items()}
        return SourceFiles(tuple(map(change, self.docs)), tuple(map(change, self.links)), options)


NO_FILES = SourceFiles()


class Reading(NamedTuple):
    """What the files gave. A caller's later changes to the corpus show as differences from it."""

    source: SourceFiles
    ids: list[str]
    """The documents, followed by the known ids that links may name."""
    links: Sparse
    """Among the documents."""
    listed: Sparse | None
    """Among all of `ids`: the links from edge lists, where they must be told from the others."""
    listed_in_memory: bool
    """No file holds the `listed` links."""
    for_model: bool
    """The words are a model's, and were not pruned."""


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
        return _summary(self)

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
            links=links_among(self.links, rows),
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


def random_folds(n_items: int, n_folds: int, seed: int) -> IntArray:
    """A fold for each item, with sizes that differ by at most one."""
    return np.random.default_rng(seed).permutation(n_items) % n_folds


def links_among(links: Sparse, rows: IntArray) -> Sparse:
    """The submatrix of the links that have both ends among `rows`."""
    return links[rows][:, rows].sorted_indices()


def undirected(links: Sparse) -> Sparse:
    """True for each pair that is linked either way."""
    linked = links.astype(bool)
    return sparse.csr_array(linked + linked.T)


def pair_folds(links: Sparse, n_folds: int, seed: int) -> Sparse:
    """A fold, counted from 1, for each linked pair. Both directions of a pair share it."""
    pairs = sparse.triu(undirected(links), format="csr").astype(np.int32)
    pairs.data[:] = 1 + random_folds(pairs.nnz, n_folds, seed)
    return sparse.csr_array(pairs + pairs.T)


def split_links(links: Sparse, hidden: Sparse) -> tuple[Sparse, Sparse]:
    """The links that are left, and those that the boolean matrix `hidden` marks."""
    taken = sparse.csr_array(links.multiply(hidden))
    return sparse.csr_array(links - taken).sorted_indices(), taken


def _summary(corpus: Corpus) -> dict[str, Any]:
    lengths = corpus.counts.sum(axis=1, dtype=np.int64)
    commonest = np.argsort(-corpus.counts.sum(axis=0, dtype=np.int64), kind="stable")
    pairs = undirected(corpus.links)
    degrees = np.diff(pairs.indptr)
    return {
        "documents": len(corpus),
        "empty_documents": int((lengths == 0).sum()),
        "unlinked_documents": int((degrees == 0).sum()),
        "words": len(corpus.vocabulary),
        "tokens": int(lengths.sum()),
        "links": corpus.links.nnz,
        "linked_pairs": pairs.nnz // 2,
        "link_weight": int(corpus.links.data.sum(dtype=np.int64)),
        "top_words": [corpus.vocabulary[word] for word in commonest[:_TOP_WORDS]],
        "metadata": {name: len(own) - own.count(None) for name, own in corpus.metadata.items()},
        "first_documents": [
            {**corpus._table.record(d), "tokens": int(lengths[d]), "neighbours": int(degrees[d])}
            for d in range(min(len(corpus), _FIRST_DOCUMENTS))
        ],
        **deepcopy(corpus.account or _NOT_READ),
    }
