"""A finished fit: the estimates, and the data that they were made from.

`LinkFit` stores the averaged counts N_dk and N_kv, and derives θ, φ and π from them on first use.
`LinkFit.infer` gives the same quantities for new documents.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base import fields
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.sparse_rows import inverse_document_frequency, word_vectors
from linktopics.communities.block_model import Partition
from linktopics.communities.levels import Communities
from linktopics.topics.fold_in import block_prior, fold_in
from linktopics.topics.link_score import LinkWeights, block_terms
from linktopics.topics.priors import Priors, block_mass
from linktopics.topics.settings import MAX_BLOCKS, Settings

# `infer` considers only this many of the largest blocks, since each costs K log-gamma terms per
# document. Only `lch` has more by default.
_CANDIDATE_BLOCKS = 500
_ROWS_PER_BATCH = 2_000  # This bounds the dense arrays of `infer`.
# Smaller values change no link score noticeably, and would make the rows dense.
_MIN_TOKENS, _MIN_PROBABILITY = 1e-3, 1e-4


class DocumentFeatures(NamedTuple):
    """The features of documents that the link score R reads, whether they are fitted or new."""

    topics: Sparse  # z̄, shape (n, K); all 0 for an empty document
    words: Sparse  # w̄, shape (n, V)
    blocks: Sparse  # each block's probability, shape (n, L); a single 1 for a fitted document

    def take(self, rows: IntArray | slice) -> "DocumentFeatures":
        return DocumentFeatures(self.topics[rows], self.words[rows], self.blocks[rows])


class Inferred(NamedTuple):
    """What `LinkFit.infer` finds for new documents."""

    documents: DocumentFeatures
    proportions: FloatArray  # θ, shape (n, K): z̄ smoothed by the prior, so every row sums to 1


@dataclass(frozen=True, eq=False)
class LinkFit:
    """A fitted relational topic model.

    Attributes
    ----------
    counts : shape (D, V), the documents' word counts.
    links : shape (D, D), from row to column as they were given, even in an undirected fit.
    doc_topic : N_dk, shape (D, K), averaged over the last sweeps.
    topic_word : N_kv, shape (K, V), likewise.
    partition : the blocks and their link counts; None in `lda` and `rtm`.
    trace : shape (points, 2): a sweep's number, and log P(w | z) per token.
    communities : the blocks' levels and confidence, where the community search found them.
    """

    settings: Settings
    counts: Sparse
    links: Sparse
    doc_topic: Sparse
    topic_word: Sparse
    priors: Priors
    partition: Partition | None
    weights: LinkWeights
    trace: FloatArray
    communities: Communities | None = None

    @property
    def n_documents(self) -> int:
        return int(self.counts.shape[0])

    @property
    def labels(self) -> IntArray:
        """Each document's block; all 0 in a model without blocks."""
        return self.partition.labels if self.partition else np.zeros(self.n_documents, np.int32)

    @property
    def levels(self) -> IntArray:
        """Nested communities, shape (D, levels), the coarsest first. One column is `labels`."""
        return self.communities.levels if self.communities else self.labels[:, None]

    @cached_property
    def word_probability(self) -> FloatArray:
        """φ, shape (V, K): column k is topic k's distribution over the words."""
        smoothed = self.topic_word.T.toarray(order="C") + np.float32(self.priors.beta)
        smoothed /= smoothed.sum(axis=0, dtype=np.float64).astype(np.float32)
        return smoothed

    def extended_word_probability(self, n_words: int) -> FloatArray:
        """φ for a vocabulary that has grown to `n_words`. A new word favours no topic."""
        new = n_words - self.counts.shape[1]
        return np.pad(self.word_probability, ((0, new), (0, 0)), constant_values=1)

    @cached_property
    def block_topic(self) -> FloatArray:
        """The tokens of each block in each topic, shape (L, K)."""
        return (self._members.T.tocsr() @ self.doc_topic).toarray().astype(np.float64)

    @cached_property
    def block_mass(self) -> FloatArray:
        """απ_l (eq 32), shape (L, K). A model without blocks has one row, which is α."""
        alpha, prime = self.priors.alpha, self.settings.hyper.alpha_prime
        return block_mass(alpha, self.block_topic, prime) if self.partition else alpha[None, :]

    @cached_property
    def block_terms(self) -> Sparse:
        """The term ρΩ of R, shape (L, L)."""
        if self.partition is None:
            return sparse.csr_array((1, 1))
        return block_terms(self.weights, self.partition, self.settings.hyper.tuned)

    @cached_property
    def idf(self) -> FloatArray:
        """Each word's inverse document frequency, shape (V,)."""
        return inverse_document_frequency(self.counts)

    @cached_property
    def documents(self) -> DocumentFeatures:
        """The fitted documents' features."""
        return DocumentFeatures(_shares(self.doc_topic), self._words(self.counts), self._members)

    def proportions(self, rows: IntArray | slice = slice(None)) -> FloatArray:
        """θ of fitted documents, shape (rows, K)."""
        return _normalised(self.doc_topic[rows].toarray() + self.block_mass[self.labels[rows]])

    def infer(self, counts: Sparse, links: Sparse | None = None) -> Inferred:
        """The topics and blocks of new documents, with the model held fixed.

        Parameters
        ----------
        counts : shape (n, V).
        links : shape (n, D), any links that they have with the fitted documents.
        """
        mass = np.ascontiguousarray(self.block_mass[:_CANDIDATE_BLOCKS])
        topics, blocks, proportions = [], [], []
        for first in range(0, max(counts.shape[0], 1), _ROWS_PER_BATCH):
            batch = counts[first : first + _ROWS_PER_BATCH]
            own_links = None if links is None else links[first : first + _ROWS_PER_BATCH]
            probability = block_prior(self.partition, (batch.shape[0], len(mass)), own_links)
            expected, prior = fold_in(batch, self.word_probability, mass, probability)
            proportions.append(_normalised(expected + prior))
            topics.append(_shares(_sparse_above(expected, _MIN_TOKENS)))
            blocks.append(_sparse_above(probability, _MIN_PROBABILITY))
        placed = sparse.vstack(blocks, format="csr")
        placed.resize(counts.shape[0], len(self.block_mass))
        documents = DocumentFeatures(
            sparse.vstack(topics, format="csr"), self._words(counts), placed
        )
        return Inferred(documents, np.vstack(proportions))

    def _words(self, counts: Sparse) -> Sparse:
        """w̄: word frequencies in the paper's forms, and TF-IDF of unit length in the tuned one."""
        return word_vectors(counts, self.idf if self.settings.hyper.tuned else None)

    @cached_property
    def _members(self) -> Sparse:
        """Each document's block as a one-hot row, shape (D, L)."""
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
        """Read a stored fit, checking that its parts belong together."""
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
            Priors.from_tree(tree["priors"], n_topics),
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
        fields.require(fit.communities or settings.n_blocks, "the blocks have a number")
        if found := fit.communities:
            fields.require(settings.finds_communities, "only this form has communities")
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
    """Scale each dense row to sum to 1, in place."""
    rows /= rows.sum(axis=1, keepdims=True)
    return rows


def _shares(counts: Sparse) -> Sparse:
    """Each sparse row scaled to sum to 1. Empty rows stay empty."""
    totals = counts @ np.ones(counts.shape[1], np.float32)
    values = counts.data / np.repeat(totals, np.diff(counts.indptr))
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


def _sparse_above(values: FloatArray, least: float) -> Sparse:
    return sparse.csr_array(np.where(values > least, values, 0), dtype=np.float32)
