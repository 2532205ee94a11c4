"""The default fit: penalised pseudo-likelihood over candidate pairs."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map
from linktopics.words.field import (
    PSEUDO_COUNT,
    Field,
    Rows,
    add_row,
    coupling,
    fit_multinomial,
    lengths_of,
    pair_weight,
    products,
    to_rows,
)

# The pairs of words worth fitting: those that meet more or less often than chance.

# A word's partners, at most. This bounds the cost of a token, whatever the vocabulary.
MOST_PARTNERS = 300
_CELLS = 1 << 23
_NOISE_SAMPLE = 1000  # Partners of each word.


class WordPairs(NamedTuple):
    """Pairs with `first` < `second`, in order."""

    first: IntArray
    second: IntArray


class Candidates(NamedTuple):
    pairs: WordPairs
    noise: float  # The typical size of a pair's excess of meetings.


class _Block(NamedTuple):
    partners: Sparse
    noise: FloatArray


def find_candidates(counts: Sparse, weights: FloatArray, run: Map) -> Candidates:
    """Pairs in which each word is among the other's most surprising partners.

    A meeting in document d counts `weights[d]`. Small vocabularies keep every pair.
    """
    n_words = counts.shape[1]
    size = max(1, _CELLS // n_words)
    chunks = [(first, min(first + size, n_words)) for first in range(0, n_words, size)]
    weighted = sparse.csr_array(counts.T * weights)
    meetings = weighted @ (lengths_of(counts) - 1.0)
    blocks = run(partial(_partners, to_rows(counts), to_rows(weighted), meetings), chunks)
    chosen = sparse.vstack([block.partners for block in blocks], format="csr")
    mutual = sparse.triu(chosen.multiply(chosen.T), k=1, format="csr").tocoo()
    noise = np.concatenate([block.noise for block in blocks])[meetings > 0]
    pairs = WordPairs(mutual.row.astype(np.int32), mutual.col.astype(np.int32))
    return Candidates(pairs, float(np.median(noise)) if len(noise) else 0.0)


def _partners(
    documents: Rows, postings: Rows, meetings: FloatArray, words: tuple[int, int]
) -> _Block:
    eligible, noise = _screen(documents, postings, meetings, *words, MOST_PARTNERS)
    return _Block(sparse.csr_array(eligible), noise)


@kernel
def _screen(
    documents: Rows, postings: Rows, meetings: FloatArray, first: int, end: int, most: int
) -> tuple[BoolArray, FloatArray]:
    """For each word from `first` to `end`, its partners and its median excess of meetings."""
    eligible, noise = np.zeros((end - first, len(meetings)), np.bool_), np.zeros(end - first)
    present, total = np.flatnonzero(meetings), meetings.sum()
    sample = present[:: 1 + len(present) // _NOISE_SAMPLE]
    excess, surprise = np.empty(len(meetings)), np.empty(len(meetings))
    for word in range(first, end):
        if meetings[word] <= 0:
            continue
        share = meetings[word] / total
        excess[:] = -share * meetings
        for entry in range(postings.starts[word], postings.starts[word + 1]):
            add_row(documents, postings.columns[entry], postings.values[entry], excess)
        noise[word - first] = np.median(np.abs(excess[sample]))
        if len(present) <= most:
            eligible[word - first] = meetings > 0
            continue
        for other in range(len(meetings)):
            size = abs(excess[other])
            surprise[other] = (size > 1.5) * size / np.sqrt(share * meetings[other] + 1)
        rivals = surprise[surprise > 0]
        cut = -np.partition(-rivals, most)[most] if len(rivals) > most else 0.0
        eligible[word - first] = surprise > cut
    return eligible, noise


# The pseudo-likelihood of eq 9: each token's probability given the rest of its document.

LARGEST_ENTRY = 8.0  # Of |Φ|, for `_exp`.
_CHUNKS, _CELLS_A_CHUNK = 8, 8_000


class Pseudolikelihood:
    """−log pseudo-likelihood as a function of θ and of Φ's entries for `pairs`.

    With `distinct`, the documents are sets: a word can be replaced only by one that is absent.
    """

    def __init__(
        self,
        counts: Sparse,
        pairs: WordPairs,
        length_scale: float | None,
        run: Map,
        distinct: bool = False,
    ) -> None:
        self._run, self._pairs, self._n_words = run, pairs, counts.shape[1]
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

    def phi(self, entries: FloatArray) -> Rows:
        return self._pattern._replace(values=entries[self._pair_of_entry])

    def __call__(
        self, theta: FloatArray, entries: FloatArray
    ) -> tuple[float, FloatArray, FloatArray]:
        """The loss, and its gradients in θ and in the entries."""
        parts = self._run(partial(_chunk_loss, Field(theta, self.phi(entries))), self._chunks)
        loss, by_theta, by_entry = (np.sum(terms, axis=0) for terms in zip(*parts, strict=True))
        return (
            loss,
            by_theta,
            np.bincount(self._pair_of_entry, by_entry, len(entries)).astype(float),
        )


def _chunk_loss(
    field: Field, chunk: tuple[Rows, FloatArray, bool]
) -> tuple[float, FloatArray, FloatArray]:
    n_words, n_entries = len(field.theta), len(field.phi.values)
    by_theta, by_entry = np.zeros(n_words), np.zeros(n_entries)
    return _loss(field, *chunk, np.empty((4, n_words)), by_theta, by_entry), by_theta, by_entry


@kernel(inline=True)
def _exp(power: float) -> float:
    """e^power for |power| ≤ 16, in arithmetic that vectorises."""
    x = power / 32
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    for _ in range(5):
        y *= y
    return y


@kernel(allocates=False)
def _loss(
    field: Field,
    documents: Rows,
    weights: FloatArray,
    distinct: bool,
    room: FloatArray,
    by_theta: FloatArray,
    by_entry: FloatArray,
) -> float:
    """Taking a token out changes only its neighbours' odds, so one softmax serves a document."""
    theta, phi = field
    loss, logits, odds, expected, changes = 0.0, room[0], room[1], room[2], room[3]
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
            _credit(phi, word, 2 * weight, count / rest, odds, changes, expected, by_entry)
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
def _take_out(phi: Rows, word: int, scale: float, odds: FloatArray, changes: FloatArray) -> float:
    """How its neighbours' odds change without one token of `word`, and the sum of that."""
    first, end = phi.starts[word], phi.starts[word + 1]
    values, columns = phi.values[first:end], phi.columns[first:end]
    for place in range(len(values)):
        changes[place] = _exp(-scale * values[place]) - 1.0
    total = 0.0
    for place in range(len(values)):
        changes[place] *= odds[columns[place]]
        total += changes[place]
    return total


@kernel(inline=True)
def _credit(
    phi: Rows,
    word: int,
    scale: float,
    share: float,
    odds: FloatArray,
    changes: FloatArray,
    expected: FloatArray,
    by_entry: FloatArray,
) -> None:
    """Add the changes to the expected counts, and take the token's own pull off the gradient."""
    first, end = phi.starts[word], phi.starts[word + 1]
    columns, gradient = phi.columns[first:end], by_entry[first:end]
    for place in range(len(columns)):
        expected[columns[place]] += share * changes[place]
        gradient[place] -= scale * share * (odds[columns[place]] + changes[place])


# The default fit: pseudo-likelihood under a penalty that is ℓ1 near zero and infinite at a cap.
#
#     minimise  −log PL + λn·Σ_{s<t} −C·log(1 − |Φ_st| / C)
#
# Collapse needs a few strong pairs, and the cap C forbids those, while the many weak pairs that
# carry most of the likelihood are left alone. A hard cap would do that too, but the strongest
# pairs would then all tie.

_MEMORY = 4  # A step must improve on the worst of this many, not on the last.


class Solution(NamedTuple):
    theta: FloatArray
    phi: Sparse


class CappedProblem:
    """One set of documents and one length scale, to be solved for several penalties and caps.

    The variables are Φ's entries and b = θ + κΦu, with u the words' shares and κ the mean of
    2ω(L)(L − 1). That takes the average pull out of θ, and with it the worst conditioning.
    With `distinct`, the documents are sets of words.
    """

    def __init__(
        self,
        counts: Sparse,
        pairs: WordPairs,
        length_scale: float | None,
        run: Map,
        distinct: bool = False,
    ) -> None:
        self._pairs, self._n_words = pairs, counts.shape[1]
        self._loss = Pseudolikelihood(counts, pairs, length_scale, run, distinct)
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
        cap = min(cap, LARGEST_ENTRY)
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
        lengths = lengths_of(counts)
        squares = counts.astype(np.float64).power(2).T @ (scales**2 * lengths)
        first, second = self._pairs
        by_entry = squares[first] * self._shares[second] + squares[second] * self._shares[first]
        by_theta = counts.sum(axis=0) + PSEUDO_COUNT
        return np.concatenate([by_theta, np.maximum(by_entry, 1e-12)])

    def _allow_for_presence(self, present: Sparse) -> None:
        """A word that is nearly always present has high odds, and says little about the others."""
        absent = 1 - (present.sum(axis=0) + PSEUDO_COUNT) / (present.shape[0] + 2 * PSEUDO_COUNT)
        self._base = log_softmax(self._base - np.log(absent))
        first, second = self._pairs
        self._curvature *= np.concatenate([absent, np.sqrt(absent[first] * absent[second])])
        self._base_loss = self._smooth(self._point(None, LARGEST_ENTRY))[0]

    def _average_pull(self, entries: FloatArray) -> FloatArray:
        return self._kappa * products(self._loss.phi(entries), self._shares)

    def _smooth(self, point: FloatArray) -> tuple[float, FloatArray]:
        centred, entries = np.split(point, [self._n_words])
        loss, by_theta, by_entry = self._loss(centred - self._average_pull(entries), entries)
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
        trial = point - gradient / metric
        entries = trial[self._n_words :]
        entries[:] = shrink(entries, penalty / metric[self._n_words :], cap)
        return trial

    def _point(self, start: Solution | None, cap: float) -> FloatArray:
        if start is None or not len(self._pairs.first):
            return np.concatenate([self._base, np.zeros(len(self._pairs.first))])
        entries = np.clip(start.phi[self._pairs], -0.999 * cap, 0.999 * cap)
        centred = start.theta + self._kappa * (start.phi @ self._shares)
        return np.concatenate([centred, entries])

    def _solution(self, point: FloatArray) -> Solution:
        centred, entries = np.split(point, [self._n_words])
        upper = sparse.csr_array((entries, self._pairs), shape=(self._n_words,) * 2)
        return Solution(log_softmax(centred - self._average_pull(entries)), upper + upper.T)


def shrink(values: FloatArray, threshold: FloatArray, cap: float) -> FloatArray:
    """The barrier's proximal map: the smaller root of (|v| − x)(cap − x) = threshold·cap."""
    size = np.abs(values)
    root = np.sqrt((size - cap) ** 2 + 4 * threshold * cap)
    shrunk = 2 * cap * np.maximum(size - threshold, 0.0) / (size + cap + root)
    return np.copysign(np.minimum(shrunk, cap * (1 - 1e-12)), values)
