"""A finished fit: the estimates, and the data that they were made from.

`LinkFit` stores the averaged counts N_dk and N_kv, and derives θ, φ and π from them on first use.
`LinkFit.infer` gives the same quantities for new documents.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.fields import SMALL, Array, Matrix, require, require_same_totals
from linktopics.base.sparse_rows import inverse_document_frequency, word_vectors
from linktopics.communities.block_model import Partition
from linktopics.communities.levels import Communities
from linktopics.topics.fold_in import block_prior, fold_in, marginal_block_posterior
from linktopics.topics.link_score import LinkWeights, block_terms
from linktopics.topics.priors import Priors, block_mass
from linktopics.topics.settings import MAX_BLOCKS, Settings

# `infer` considers only this many of the largest blocks, since each costs K terms or more per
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


class Census(NamedTuple):
    """The counts of a whole collection, for a fit that holds only a sample of its documents."""

    n_documents: int
    n_links: int
    sizes: Annotated[IntArray, Array(np.int64, "L", 0)]
    """The placed documents of each community, at the level of `LinkFit.labels`."""
    links: Annotated[IntArray, Array(np.int64, "L L", 0)]
    """Between the communities' placed documents; symmetric unless the fit is directed."""


@dataclass(frozen=True, eq=False)
class LinkFit:
    """A fitted relational topic model.

    Attributes
    ----------
    counts : the documents' word counts.
    links : from row to column as they were given, even in an undirected fit.
    doc_topic : N_dk, averaged over the last sweeps.
    topic_word : N_kv, likewise.
    partition : the blocks and their link counts; None in `lda` and `rtm`.
    trace : at each point a sweep's number, and log P(w | z) per token.
    communities : the blocks' levels and confidence, where the community search found them.
    census : where the documents are a sample. The topics' words are then those of all documents.
    """

    settings: Settings
    counts: Annotated[Sparse, Matrix(np.int32, "D V", 1)]
    links: Annotated[Sparse, Matrix(np.int32, "D D", 1)]
    doc_topic: Annotated[Sparse, Matrix(np.float32, "D K", SMALL)]
    topic_word: Annotated[Sparse, Matrix(np.float32, "K V", SMALL)]
    priors: Priors
    partition: Partition | None
    weights: LinkWeights
    trace: Annotated[FloatArray, Array(np.float64, "points 2")]
    communities: Communities | None = None
    census: Census | None = None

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
        phi, tuned = self.word_probability, self.settings.hyper.tuned
        topics, blocks, proportions = [], [], []
        for first in range(0, max(counts.shape[0], 1), _ROWS_PER_BATCH):
            batch = counts[first : first + _ROWS_PER_BATCH]
            own_links = None if links is None else links[first : first + _ROWS_PER_BATCH]
            probability = block_prior(self.partition, (batch.shape[0], len(mass)), own_links)
            if not tuned:
                probability = marginal_block_posterior(batch, phi, mass, probability)
            expected, prior = fold_in(batch, phi, mass, probability, update_blocks=tuned)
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

    def check_stored(self) -> None:
        settings, n = self.settings, self.n_documents
        n_blocks = self.partition.n_blocks if self.partition else 1
        require(all(self.counts.shape) and len(self.trace), "nothing is empty")
        require(self.doc_topic.shape[1] == settings.n_topics, "the topics are as many as was set")
        require(self.trace[:, 0].min() >= 0, "sweeps count from 0")
        require(not self.links.diagonal().any(), "no document links to itself")
        require_same_totals(self.doc_topic, self.counts)
        if not self.census:
            require_same_totals(self.topic_word.T, self.counts.T)
        require(bool(self.partition) == bool(settings.variant.blocks), "the model has its blocks")
        require(self.weights.rho.shape[0] == n_blocks, "ρ has a row for each block")
        require(self.communities or settings.n_blocks, "the blocks have a number")
        if self.communities:
            require(settings.finds_communities, "only this form has communities")
            require(np.array_equal(self.communities.labels, self.labels), "they are the blocks")
        if self.partition:
            most = n if settings.variant.blocks == "components" else settings.n_blocks or MAX_BLOCKS
            agrees = self.partition.directed == settings.directed
            require(agrees and n_blocks <= most, "the blocks belong to the fit")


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
