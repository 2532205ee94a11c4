"""A finished fit: the estimates, and the data that they were made from."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.tfidf import inverse_document_frequency, word_vectors
from linktopics.communities.block_model import Partition
from linktopics.communities.levels import Communities
from linktopics.storage import fields
from linktopics.topics.fold_in import fold_in
from linktopics.topics.link_score import LinkWeights, block_terms
from linktopics.topics.settings import MAX_BLOCKS, Settings
from linktopics.topics.state import Priors, block_mass, priors_from_tree

# A new document is placed among this many of the largest blocks. Only `lch` has more by default.
_PLACED_AMONG = 500
_ROWS_PER_BATCH = 2_000


class ScoredDocuments(NamedTuple):
    """Documents as the link score sees them, whether fitted or new."""

    topics: Sparse  # z̄: each topic's share of the tokens; all 0 for an empty document
    words: Sparse  # w̄
    blocks: Sparse  # the probability of each block; a single 1 for a fitted document

    def take(self, rows: IntArray | slice) -> "ScoredDocuments":
        return ScoredDocuments(self.topics[rows], self.words[rows], self.blocks[rows])


class Inferred(NamedTuple):
    documents: ScoredDocuments
    proportions: FloatArray  # θ, which includes the prior and sums to 1


@dataclass(frozen=True, eq=False)
class LinkFit:
    settings: Settings
    counts: Sparse
    links: Sparse  # as they were given, row to column, even in an undirected fit
    doc_topic: Sparse  # N_dk, averaged over the last sweeps
    topic_word: Sparse  # N_kv, likewise
    priors: Priors
    partition: Partition | None  # None in `lda` and `rtm`
    weights: LinkWeights
    trace: FloatArray  # rows of a sweep's number and log P(w | z) a token
    communities: Communities | None = None  # where `settings.finds_communities`

    @property
    def n_documents(self) -> int:
        return int(self.counts.shape[0])

    @property
    def labels(self) -> IntArray:
        """Each document's block; all 0 in a model without blocks."""
        return self.partition.labels if self.partition else np.zeros(self.n_documents, np.int32)

    @property
    def levels(self) -> IntArray:
        """Documents × nested levels of communities, the coarsest first. One column is `labels`."""
        return self.communities.levels if self.communities else self.labels[:, None]

    @cached_property
    def word_probability(self) -> FloatArray:
        """φ, word-major: column k is topic k's distribution over the words."""
        smoothed = self.topic_word.T.toarray(order="C") + np.float32(self.priors.beta)
        smoothed /= smoothed.sum(axis=0, dtype=np.float64).astype(np.float32)
        return smoothed

    @cached_property
    def block_topic(self) -> FloatArray:
        """The tokens of each block in each topic."""
        return (self._members.T.tocsr() @ self.doc_topic).toarray().astype(np.float64)

    @cached_property
    def block_mass(self) -> FloatArray:
        """The Dirichlet parameter of each block's documents."""
        alpha, prime = self.priors.alpha, self.settings.hyper.alpha_prime
        return block_mass(alpha, self.block_topic, prime) if self.partition else alpha[None, :]

    @cached_property
    def block_terms(self) -> Sparse:
        """ρΩ, blocks × blocks."""
        if self.partition is None:
            return sparse.csr_array((1, 1))
        return block_terms(self.weights, self.partition, self.settings.hyper.tuned)

    @cached_property
    def idf(self) -> FloatArray:
        return inverse_document_frequency(self.counts)

    @cached_property
    def documents(self) -> ScoredDocuments:
        return ScoredDocuments(_shares(self.doc_topic), self._words(self.counts), self._members)

    def proportions(self, rows: IntArray | slice = slice(None)) -> FloatArray:
        """θ of fitted documents."""
        return _normalised(self.doc_topic[rows].toarray() + self.block_mass[self.labels[rows]])

    def infer(self, counts: Sparse, links: Sparse | None = None) -> Inferred:
        """Place new documents, by their words and any links (new × fitted) that they have."""
        mass = np.ascontiguousarray(self.block_mass[:_PLACED_AMONG])
        topics, blocks, proportions = [], [], []
        for first in range(0, max(counts.shape[0], 1), _ROWS_PER_BATCH):
            batch = counts[first : first + _ROWS_PER_BATCH]
            own_links = None if links is None else links[first : first + _ROWS_PER_BATCH]
            chances = self._block_chances(batch.shape[0], len(mass), own_links)
            expected, prior = fold_in(batch, self.word_probability, mass, chances)
            proportions.append(_normalised(expected + prior))
            topics.append(_shares(_thinned(expected, 1e-3)))
            blocks.append(_thinned(chances, 1e-4))
        placed = sparse.vstack(blocks, format="csr")
        placed.resize(counts.shape[0], len(self.block_mass))
        documents = ScoredDocuments(
            sparse.vstack(topics, format="csr"), self._words(counts), placed
        )
        return Inferred(documents, np.vstack(proportions))

    def _block_chances(self, n_new: int, n_blocks: int, links: Sparse | None) -> FloatArray:
        """p(l) before the text is read: N_l + γ, times Ω for each link that the document has."""
        if self.partition is None:
            return np.ones((n_new, 1))
        logs = np.tile(
            np.log(self.partition.size[:n_blocks] + self.partition.prior.gamma), (n_new, 1)
        )
        if links is not None and links.nnz:
            ties = sparse.csr_array(links.astype(bool) @ self._members)
            linked, own = np.unique(ties.indices), np.arange(n_blocks)
            rates = self.partition.rates(np.tile(own, len(linked)), np.repeat(linked, n_blocks))
            logs += ties[:, linked] @ np.log(rates).reshape(len(linked), n_blocks)
        return _normalised(np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -600)))

    def _words(self, counts: Sparse) -> Sparse:
        return word_vectors(counts, self.idf if self.settings.hyper.tuned else None)

    @cached_property
    def _members(self) -> Sparse:
        n, n_blocks = self.n_documents, self.partition.n_blocks if self.partition else 1
        starts = np.arange(n + 1, dtype=np.int32)
        return sparse.csr_array((np.ones(n, np.float32), self.labels, starts), (n, n_blocks))

    def to_tree(self) -> dict[str, Any]:
        return {
            "settings": asdict(self.settings),
            "counts": self.counts,
            "links": self.links,
            "doc_topic": self.doc_topic,
            "topic_word": self.topic_word,
            "priors": self.priors._asdict(),
            "partition": self.partition and self.partition.to_tree(),
            "weights": self.weights._asdict(),
            "trace": self.trace,
            "communities": self.communities and self.communities.to_tree(),
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        settings = Settings.from_tree(tree["settings"])
        counts = fields.matrix(tree["counts"], np.int32, (None, None), 1)
        (n, n_words), n_topics = counts.shape, settings.n_topics
        partition = Partition.from_tree(tree["partition"]) if settings.variant.blocks else None
        n_blocks = partition.n_blocks if partition else 1
        fit = cls(
            settings,
            counts,
            fields.matrix(tree["links"], np.int32, (n, n), 1),
            fields.matrix(tree["doc_topic"], np.float32, (n, n_topics), fields.SMALL),
            fields.matrix(tree["topic_word"], np.float32, (n_topics, n_words), fields.SMALL),
            priors_from_tree(tree["priors"], n_topics),
            partition,
            LinkWeights.from_tree(tree["weights"], n_topics, n_words, n_blocks),
            fields.array(tree["trace"], np.float64, (None, 2)),
            fields.optional(Communities.from_tree, tree["communities"], n),
        )
        fields.require(n and n_words and len(fit.trace), "nothing is empty")
        fields.require(fit.trace[:, 0].min() >= 0, "sweeps count from 0")
        fields.require(not fit.links.diagonal().any(), "no document links to itself")
        fields.same_totals(fit.doc_topic, counts)
        fields.same_totals(fit.topic_word.T, counts.T)
        fields.require(
            bool(fit.communities) == settings.finds_communities, "the parts are all there"
        )
        if found := fit.communities:
            same = np.array_equal(found.labels, fit.labels) and len(found.stability) == n_blocks
            fields.require(same, "the communities are the blocks")
        if partition:
            most = n if settings.variant.blocks == "components" else settings.n_blocks or MAX_BLOCKS
            agrees = (len(partition.labels), partition.directed) == (n, settings.directed)
            fields.require(agrees and n_blocks <= most, "the blocks belong to the fit")
        else:
            fields.require(tree["partition"] is None, "this model has no blocks")
        return fit


def _normalised(rows: FloatArray) -> FloatArray:
    rows /= rows.sum(axis=1, keepdims=True)
    return rows


def _shares(counts: Sparse) -> Sparse:
    totals = counts @ np.ones(counts.shape[1], np.float32)
    values = counts.data / np.repeat(totals, np.diff(counts.indptr))
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


def _thinned(values: FloatArray, least: float) -> Sparse:
    return sparse.csr_array(np.where(values > least, values, 0), dtype=np.float32)
