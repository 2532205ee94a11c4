"""What sets each topic and community apart: its words, its documents and its links.

Everything here stays sparse, since `lch` has as many communities as there are documents.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.links.blocks.counts import as_modelled
from linktopics.links.fitting.fit import LinkFit

# A document with less than this of a topic, in tokens, owes its share to the prior alone.
_FEWEST_TOKENS = 0.5


class Ranked(NamedTuple):
    """Words, documents or topics, best first."""

    numbers: IntArray
    values: FloatArray | IntArray

    def pairs(self) -> list[tuple[int, float]]:
        return list(zip(self.numbers.tolist(), self.values.tolist(), strict=True))


def best(scores: FloatArray, n: int) -> IntArray:
    """The positions of the `n` highest scores, highest first. The earlier of a tie wins."""
    if not 0 < n < len(scores):
        return np.argsort(-scores, kind="stable")[:n]
    contenders = np.flatnonzero(scores >= np.partition(scores, -n)[-n])
    return contenders[np.argsort(-scores[contenders], kind="stable")[:n]]


def row_of(matrix: Sparse, row: int) -> tuple[IntArray, FloatArray]:
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[span], matrix.data[span].astype(np.float64)


class TopicProfiles:
    def __init__(self, fit: LinkFit) -> None:
        self._fit, self._beta = fit, fit.priors.beta
        self.tokens: FloatArray = fit.topic_word.sum(axis=1, dtype=np.float64)
        self.shares: FloatArray = self.tokens / self.tokens.sum()
        self._totals = self.tokens + self._beta * fit.counts.shape[1]

    @cached_property
    def word_marginal(self) -> FloatArray:
        """p(w) = Σ_k p(k) φ_kw."""
        scale = self.shares / self._totals
        return scale @ self._fit.topic_word + self._beta * scale.sum()

    def words(self, topic: int, n: int, relevance: float = 1.0) -> Ranked:
        """With their φ, by λ log φ + (1 − λ) log(φ / p(w)) (Sievert and Shirley 2014, LDAvis)."""
        words, counts = row_of(self._fit.topic_word, topic)
        phi = (counts + self._beta) / self._totals[topic]
        top = best(np.log(phi) - (1 - relevance) * np.log(self.word_marginal[words]), n)
        return Ranked(words[top], phi[top])

    def documents(self, topic: int, n: int) -> Ranked:
        """With their θ."""
        fit = self._fit
        rows, counts = row_of(self._topic_doc, topic)
        rows, counts = rows[counts >= _FEWEST_TOKENS], counts[counts >= _FEWEST_TOKENS]
        theta = (counts + fit.block_mass[self._labels[rows], topic]) / self._masses[rows]
        top = best(theta, n)
        return Ranked(rows[top], theta[top])

    @cached_property
    def _topic_doc(self) -> Sparse:
        return self._fit.doc_topic.T.tocsr()

    @cached_property
    def _labels(self) -> IntArray:
        return self._fit.labels

    @cached_property
    def _masses(self) -> FloatArray:
        fit = self._fit
        return fit.doc_topic.sum(axis=1) + fit.block_mass.sum(axis=1)[self._labels]


class GroupWords:
    """The words that mark out groups of documents."""

    def __init__(self, counts: Sparse, labels: IntArray, n_groups: int) -> None:
        members = _members(labels, n_groups)
        used = (np.ones(counts.nnz, bool), counts.indices, counts.indptr)
        self._users = (members @ sparse.csr_array(used, counts.shape)).sorted_indices()
        self._tokens = (members @ counts).sorted_indices()
        self._overall = self._users.sum(axis=0) / len(labels)
        self._sizes = np.diff(members.indptr)

    def words(self, group: int, n: int) -> Ranked:
        """With the share of members that use them, by their part in its divergence from the whole.

        Counting documents, not tokens, keeps one long member from speaking for the rest.
        """
        words, users = row_of(self._users, group)
        share = users / self._sizes[group]
        # Less half a document, so that a word that one member uses does not lead a large group.
        divergence = (users - 0.5) / self._sizes[group] * np.log(share / self._overall[words])
        emphasis = np.log1p(row_of(self._tokens, group)[1] / users)
        top = best((divergence + 1e-3 * share) * emphasis, n)
        return Ranked(words[top], share[top])


class CommunityProfiles:
    """A model without blocks has none."""

    def __init__(self, fit: LinkFit) -> None:
        self._fit = fit
        self.sizes: IntArray = fit.partition.size if fit.partition else np.zeros(0, np.int64)

    def words(self, community: int, n: int) -> Ranked:
        return self._words.words(community, n)

    def topics(self, community: int, n: int) -> Ranked:
        """With their shares of the community's tokens."""
        tokens = self._fit.block_topic[community]
        top = best(tokens, min(n, int(np.count_nonzero(tokens))))
        return Ranked(top, tokens[top] / (tokens.sum() or 1.0))

    def documents(self, community: int, n: int) -> Ranked:
        """With their links inside the community. Links outside break ties."""
        rows = row_of(self._members, community)[0]
        inside, links = self._inside_degrees[rows], self.degrees[rows]
        top = best(inside + links / (links.max(initial=0) + 1), n)
        return Ranked(rows[top], inside[top])

    @cached_property
    def pairs(self) -> sparse.coo_array:
        """Each link once: in an undirected fit, a link and the link back are one."""
        directed = self._fit.settings.directed
        links = as_modelled(self._fit.links, directed)
        return sparse.coo_array(links if directed else sparse.triu(links, k=1))

    @cached_property
    def degrees(self) -> IntArray:
        return self._ends(np.ones(self.pairs.nnz, bool))

    @cached_property
    def links(self) -> Sparse:
        """The number of links between communities; symmetric unless the fit is directed."""
        labels, size = self._fit.labels, max(len(self.sizes), 1)
        ends = (labels[self.pairs.row], labels[self.pairs.col])
        table = sparse.csr_array((np.ones(self.pairs.nnz, np.int64), ends), (size, size))
        if self._fit.settings.directed:
            return table
        return sparse.csr_array(table + sparse.triu(table, k=1).T + sparse.tril(table, k=-1).T)

    @cached_property
    def links_inside(self) -> IntArray:
        return self.links.diagonal()

    @cached_property
    def links_outside(self) -> IntArray:
        ends = np.bincount(self._fit.labels, self.degrees, self.links.shape[0])
        return ends.astype(np.int64) - 2 * self.links_inside

    @cached_property
    def _inside_degrees(self) -> IntArray:
        labels = self._fit.labels
        return self._ends(labels[self.pairs.row] == labels[self.pairs.col])

    def _ends(self, chosen: np.ndarray) -> IntArray:
        ends = np.concatenate([self.pairs.row[chosen], self.pairs.col[chosen]])
        return np.bincount(ends, minlength=self._fit.n_documents)

    @cached_property
    def _members(self) -> Sparse:
        return _members(self._fit.labels, len(self.sizes))

    @cached_property
    def _words(self) -> GroupWords:
        return GroupWords(self._fit.counts, self._fit.labels, len(self.sizes))


def _members(labels: IntArray, n_groups: int) -> Sparse:
    places = (labels, np.arange(len(labels), dtype=np.int32))
    return sparse.csr_array((np.ones(len(labels), np.int32), places), (n_groups, len(labels)))
