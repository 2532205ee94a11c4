"""Fitting θ and Φ by penalised pseudo-likelihood: the methods "polya" and "capped".

The pseudo-likelihood PL is the product of each token's probability given the rest of its document
(Inouye et al. 2015, appendix, eq 7 to 9), which needs no normaliser. `CappedProblem` minimises

    −log PL + λn·Σ_{s<t} −C·log(1 − |Φ_st| / C)

The penalty is ℓ1 near zero and infinite at the *cap* C. A distribution collapses through a few
strong pairs, which the cap forbids, while the many weak pairs that carry most of the likelihood are
left alone. A hard bound would do that too, but the strongest pairs would then all tie.

Only the pairs from `find_candidates` are fitted, so a token's cost does not grow with the square of
the vocabulary.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import SparseRows
from linktopics.base.threads import Map
from linktopics.words.distribution import (
    PSEUDO_COUNT,
    Field,
    add_row,
    coupling,
    fast_exp,
    fit_multinomial,
    lengths_of,
    pair_weight,
    products,
    to_rows,
)

MAX_ENTRY = 8.0  # of |Φ|, so that 2ωΦ stays within the range of `fast_exp` with 5 squarings
_MEMORY = 4  # a step must improve on the worst of this many, since long steps are not monotone
_CHUNKS, _CELLS_A_CHUNK = 8, 8_000  # each chunk has its own gradient, so there are few
_MAX_PARTNERS = 300  # of a word. This bounds the cost of a token, whatever the vocabulary.
_CELLS = 1 << 23  # pairs screened at one time
_NOISE_SAMPLE = 1000  # partners of each word: enough for a median


class PairIndices(NamedTuple):
    """Pairs of words as two arrays, (n_pairs,), sorted, with `first` < `second`."""

    first: IntArray
    second: IntArray


class Candidates(NamedTuple):
    """The pairs worth fitting."""

    pairs: PairIndices
    noise: float  # The typical size of a pair's excess of co-occurrences.


class Solution(NamedTuple):
    """A fitted θ, (n_words,), and the symmetric Φ."""

    theta: FloatArray
    phi: Sparse


class CappedProblem:
    """One set of documents and one length scale, to be solved for several penalties and caps.

    The variables are b = θ + κΦu followed by Φ's entries, with u the words' shares and κ the mean
    of 2ω(L)(L − 1). Centring θ on the mean field in this way removes the worst conditioning.
    With `distinct`, the documents are sets of words.
    """

    def __init__(
        self,
        counts: Sparse,
        pairs: PairIndices,
        length_scale: float | None,
        map_: Map,
        distinct: bool = False,
    ) -> None:
        self._pairs, self._n_words = pairs, counts.shape[1]
        self._loss = Pseudolikelihood(counts, pairs, length_scale, map_, distinct)
        self._base = fit_multinomial(counts)
        self._shares = np.exp(self._base)
        self._base_loss = -(counts.sum(axis=0) + PSEUDO_COUNT) @ self._base
        lengths = lengths_of(counts)
        self._kappa = 2 * np.average(coupling(lengths, length_scale), weights=lengths)
        self._curvature = self._diagonal_hessian(counts, 2 * pair_weight(lengths, length_scale))
        if distinct:
            self._allow_for_presence(counts)

    def solve(
        self,
        penalty: float,
        cap: float,
        start: Solution | None = None,
        max_steps: int = 60,
        tolerance: float = 2e-3,
    ) -> Solution:
        """Proximal steps of Barzilai-Borwein length (SpaRSA: Wright, Nowak and Figueiredo 2009).

        `penalty` is λn. It stops when `_MEMORY` steps add under `tolerance` of the gain so far.
        """
        cap = min(cap, MAX_ENTRY)
        point = self._point(start, cap)
        loss, gradient = self._smooth(point)
        history, damping = [loss + self._barrier(point, penalty, cap)], 4.0
        for _ in range(max_steps):
            least_gain = tolerance * max(self._base_loss - min(history), 1.0)
            trial = self._step(point, gradient, damping * self._curvature, penalty, cap)
            move = trial - point
            size = move @ (self._curvature * move)
            if size < 1e-4 * least_gain / damping:
                break
            loss, new_gradient = self._smooth(trial)
            objective = loss + self._barrier(trial, penalty, cap)
            bend = float(move @ (new_gradient - gradient) / size)
            if not objective < max(history[-_MEMORY:]):
                damping = max(2 * damping, bend)
                continue
            point, gradient, damping = trial, new_gradient, max(bend, 1e-3)
            history.append(objective)
            if len(history) > _MEMORY and np.ptp(history[-_MEMORY - 1 :]) < least_gain:
                break
        return self._solution(point)

    def _diagonal_hessian(self, counts: Sparse, scales: FloatArray) -> FloatArray:
        """The loss's approximate curvature in each variable at Φ = 0, which scales the steps."""
        lengths = lengths_of(counts)
        squares = counts.astype(np.float64).power(2).T @ (scales**2 * lengths)
        first, second = self._pairs
        by_entry = squares[first] * self._shares[second] + squares[second] * self._shares[first]
        by_theta = counts.sum(axis=0) + PSEUDO_COUNT
        return np.concatenate([by_theta, np.maximum(by_entry, 1e-12)])

    def _allow_for_presence(self, present: Sparse) -> None:
        """Correct the start and the curvature for words that are nearly always present."""
        absent = 1 - (present.sum(axis=0) + PSEUDO_COUNT) / (present.shape[0] + 2 * PSEUDO_COUNT)
        self._base = log_softmax(self._base - np.log(absent))
        first, second = self._pairs
        self._curvature *= np.concatenate([absent, np.sqrt(absent[first] * absent[second])])
        self._base_loss = self._smooth(self._point(None, MAX_ENTRY))[0]

    def _mean_field(self, entries: FloatArray) -> FloatArray:
        """κΦu, (n_words,)."""
        return self._kappa * products(self._loss.phi(entries), self._shares)

    def _smooth(self, point: FloatArray) -> tuple[float, FloatArray]:
        """The loss with θ's pseudo-counts, and its gradient in the variables."""
        centred, entries = np.split(point, [self._n_words])
        loss, by_theta, by_entry = self._loss(centred - self._mean_field(entries), entries)
        first, second = self._pairs
        by_entry -= self._kappa * (
            by_theta[first] * self._shares[second] + by_theta[second] * self._shares[first]
        )
        logs = log_softmax(centred)
        by_theta = by_theta + PSEUDO_COUNT * (self._n_words * np.exp(logs) - 1)
        return loss - PSEUDO_COUNT * logs.sum(), np.concatenate([by_theta, by_entry])

    def _barrier(self, point: FloatArray, penalty: float, cap: float) -> float:
        return -penalty * cap * np.log1p(-np.abs(point[self._n_words :]) / cap).sum()

    def _step(
        self,
        point: FloatArray,
        gradient: FloatArray,
        metric: FloatArray,
        penalty: float,
        cap: float,
    ) -> FloatArray:
        """A proximal gradient step in the diagonal `metric`."""
        trial = point - gradient / metric
        entries = trial[self._n_words :]
        entries[:] = barrier_prox(entries, penalty / metric[self._n_words :], cap)
        return trial

    def _point(self, start: Solution | None, cap: float) -> FloatArray:
        """The variables of `start`, within the cap, or those of the fit without pairs."""
        if start is None or not len(self._pairs.first):
            return np.concatenate([self._base, np.zeros(len(self._pairs.first))])
        entries = np.clip(start.phi[self._pairs], -0.999 * cap, 0.999 * cap)
        centred = start.theta + self._kappa * (start.phi @ self._shares)
        return np.concatenate([centred, entries])

    def _solution(self, point: FloatArray) -> Solution:
        centred, entries = np.split(point, [self._n_words])
        upper = sparse.csr_array((entries, self._pairs), shape=(self._n_words,) * 2)
        return Solution(log_softmax(centred - self._mean_field(entries)), upper + upper.T)


def barrier_prox(values: FloatArray, threshold: FloatArray, cap: float) -> FloatArray:
    """The barrier's proximal map: the smaller root of (|v| − x)(cap − x) = threshold·cap."""
    size = np.abs(values)
    root = np.sqrt((size - cap) ** 2 + 4 * threshold * cap)
    shrunk = 2 * cap * np.maximum(size - threshold, 0.0) / (size + cap + root)
    return np.copysign(np.minimum(shrunk, cap * (1 - 1e-12)), values)


class Pseudolikelihood:
    """−log pseudo-likelihood as a function of θ and of Φ's entries for `pairs`.

    With `distinct`, the documents are sets: a word can be replaced only by one that is absent.
    """

    def __init__(
        self,
        counts: Sparse,
        pairs: PairIndices,
        length_scale: float | None,
        map_: Map,
        distinct: bool = False,
    ) -> None:
        self._map, self._pairs, self._n_words = map_, pairs, counts.shape[1]
        numbers = np.arange(1, len(pairs.first) + 1, dtype=np.int32)
        upper = sparse.csr_array((numbers, pairs), shape=(self._n_words,) * 2)
        both = upper + upper.T
        self._pattern, self._pair_of_entry = to_rows(both), both.data - 1
        weights = pair_weight(lengths_of(counts), length_scale)
        # The chunks depend on the data alone, so sums are the same on any number of threads.
        step = min(_CHUNKS, 1 + counts.nnz // _CELLS_A_CHUNK)
        self._chunks = [
            (to_rows(counts[first::step]), weights[first::step].copy(), distinct)
            for first in range(min(step, len(weights)))
        ]

    def phi(self, entries: FloatArray) -> SparseRows:
        """The symmetric Φ that has these `entries`, (n_pairs,)."""
        return self._pattern._replace(values=entries[self._pair_of_entry])

    def __call__(
        self, theta: FloatArray, entries: FloatArray
    ) -> tuple[float, FloatArray, FloatArray]:
        """The loss, and its gradients in θ and in the entries."""
        parts = self._map(partial(_chunk_loss, Field(theta, self.phi(entries))), self._chunks)
        loss, by_theta, by_entry = (np.sum(terms, axis=0) for terms in zip(*parts, strict=True))
        by_pair = np.bincount(self._pair_of_entry, by_entry, len(entries)).astype(float)
        return loss, by_theta, by_pair


def _chunk_loss(
    field: Field, chunk: tuple[SparseRows, FloatArray, bool]
) -> tuple[float, FloatArray, FloatArray]:
    n_words, n_entries = len(field.theta), len(field.phi.values)
    by_theta, by_entry = np.zeros(n_words), np.zeros(n_entries)
    return _loss(field, *chunk, np.empty((4, n_words)), by_theta, by_entry), by_theta, by_entry


@kernel(allocates=False)
def _loss(
    field: Field,
    documents: SparseRows,
    weights: FloatArray,
    distinct: bool,
    scratch: FloatArray,
    by_theta: FloatArray,
    by_entry: FloatArray,
) -> float:
    """−log PL of `documents`, whose ω is `weights`. Its gradients are added to the last two.

    Taking a token out changes the odds of its neighbours in Φ alone, so one softmax over the
    vocabulary serves a whole document. `scratch` is (4, n_words).
    """
    theta, phi = field
    loss, logits, odds, expected, changes = 0.0, scratch[0], scratch[1], scratch[2], scratch[3]
    for document in range(len(weights)):
        weight = weights[document]
        cells = range(documents.starts[document], documents.starts[document + 1])
        for word in range(len(theta)):
            logits[word], expected[word] = theta[word], 0.0
        for cell in cells:
            add_row(phi, documents.columns[cell], 2 * weight * documents.values[cell], logits)
        top, total, common = -np.inf, 0.0, 0.0
        for word in range(len(theta)):
            top = max(top, logits[word])
        for word in range(len(theta)):
            odds[word] = math.exp(max(logits[word] - top, -600.0))
        if distinct:
            for cell in cells:
                odds[documents.columns[cell]] = 0.0
        for word in range(len(theta)):
            total += odds[word]
        for cell in cells:
            word, count = documents.columns[cell], documents.values[cell]
            rest = total + _take_out(phi, word, 2 * weight, odds, changes)
            if distinct:  # The word that is taken out is absent too.
                own = math.exp(max(logits[word] - top, -600.0))
                rest = max(rest, 0.0) + own
                expected[word] += own / rest
            loss += count * (math.log(rest) + top - logits[word])
            common += count / rest
            _add_gradient(phi, word, 2 * weight, count / rest, odds, changes, expected, by_entry)
        for word in range(len(theta)):
            expected[word] += common * odds[word]
        for cell in cells:
            expected[documents.columns[cell]] -= documents.values[cell]
        for word in range(len(theta)):
            by_theta[word] += expected[word]
        for cell in cells:
            word, times = documents.columns[cell], 2 * weight * documents.values[cell]
            for entry in range(phi.starts[word], phi.starts[word + 1]):
                by_entry[entry] += times * expected[phi.columns[entry]]
    return loss


@kernel(inline=True)
def _take_out(
    phi: SparseRows, word: int, scale: float, odds: FloatArray, changes: FloatArray
) -> float:
    """Fill `changes` with its neighbours' change in odds without one `word`. Returns the sum."""
    first, end = phi.starts[word], phi.starts[word + 1]
    values, columns = phi.values[first:end], phi.columns[first:end]
    for place in range(len(values)):
        changes[place] = fast_exp(-scale * values[place], 5) - 1.0
    total = 0.0
    for place in range(len(values)):
        changes[place] *= odds[columns[place]]
        total += changes[place]
    return total


@kernel(inline=True)
def _add_gradient(
    phi: SparseRows,
    word: int,
    scale: float,
    share: float,
    odds: FloatArray,
    changes: FloatArray,
    expected: FloatArray,
    by_entry: FloatArray,
) -> None:
    """Add `changes` to the expected counts, and remove the token's own term from the gradient."""
    first, end = phi.starts[word], phi.starts[word + 1]
    columns, gradient = phi.columns[first:end], by_entry[first:end]
    for place in range(len(columns)):
        expected[columns[place]] += share * changes[place]
        gradient[place] -= scale * share * (odds[columns[place]] + changes[place])


def find_candidates(counts: Sparse, weights: FloatArray, map_: Map) -> Candidates:
    """The pairs in which each word is among the other's most surprising partners.

    Surprise is the standardised gap between two words' co-occurrences and chance, where one in
    document d counts `weights[d]`. Small vocabularies keep every pair.
    """
    n_words = counts.shape[1]
    size = max(1, _CELLS // n_words)
    chunks = [(first, min(first + size, n_words)) for first in range(0, n_words, size)]
    weighted = sparse.csr_array(counts.T * weights)
    cooccurrences = weighted @ (lengths_of(counts) - 1.0)
    work = partial(_partners, to_rows(counts), to_rows(weighted), cooccurrences)
    partners, noises = zip(*map_(work, chunks), strict=True)
    chosen = sparse.vstack(partners, format="csr")
    mutual = sparse.triu(chosen.multiply(chosen.T), k=1, format="csr").tocoo()
    noise = np.concatenate(noises)[cooccurrences > 0]
    pairs = PairIndices(mutual.row.astype(np.int32), mutual.col.astype(np.int32))
    return Candidates(pairs, float(np.median(noise)) if len(noise) else 0.0)


def _partners(
    documents: SparseRows, postings: SparseRows, cooccurrences: FloatArray, words: tuple[int, int]
) -> tuple[Sparse, FloatArray]:
    eligible, noise = _screen(documents, postings, cooccurrences, *words, _MAX_PARTNERS)
    return sparse.csr_array(eligible), noise


@kernel
def _screen(
    documents: SparseRows,
    postings: SparseRows,
    cooccurrences: FloatArray,
    first: int,
    end: int,
    most: int,
) -> tuple[BoolArray, FloatArray]:
    """Screen the words from `first` to `end`, keeping at most `most` partners for each.

    `postings` is the weighted transpose of `documents`, and `cooccurrences` is each word's total.
    Returns a mask, (end − first, n_words), and each word's median absolute excess.
    """
    eligible, noise = np.zeros((end - first, len(cooccurrences)), np.bool_), np.zeros(end - first)
    present, total = np.flatnonzero(cooccurrences), cooccurrences.sum()
    sample = present[:: 1 + len(present) // _NOISE_SAMPLE]
    excess, surprise = np.empty(len(cooccurrences)), np.empty(len(cooccurrences))
    for word in range(first, end):
        if cooccurrences[word] <= 0:
            continue
        share = cooccurrences[word] / total
        excess[:] = -share * cooccurrences
        for entry in range(postings.starts[word], postings.starts[word + 1]):
            add_row(documents, postings.columns[entry], postings.values[entry], excess)
        noise[word - first] = np.median(np.abs(excess[sample]))
        if len(present) <= most:
            eligible[word - first] = cooccurrences > 0
            continue
        for other in range(len(cooccurrences)):
            size = abs(excess[other])
            surprise[other] = (size > 1.5) * size / np.sqrt(share * cooccurrences[other] + 1)
        surprising = surprise[surprise > 0]
        cut = -np.partition(-surprising, most)[most] if len(surprising) > most else 0.0
        eligible[word - first] = surprise > cut
    return eligible, noise
