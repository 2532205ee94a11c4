"""A_n = log Σ exp(θᵀb + ω(n)·bᵀΦb) over sets of n words, for every n in one run.

A population of sets grows a word at a time from the empty set, and is reweighted, resampled and
moved on at each size: a sequential Monte Carlo sampler (Del Moral, Doucet and Jasra 2006) in which
the size is the temperature. Independent populations give the standard error.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain, combinations
from math import comb

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import new_stream
from linktopics.base.threads import Map
from linktopics.words.batches import map_with_progress
from linktopics.words.distribution.field import Field, pair_sums, pair_weight, to_rows
from linktopics.words.normaliser.annealing import HEAVY_TAILS
from linktopics.words.normaliser.normaliser import ENUMERATED
from linktopics.words.polya.sets import Sets, empty_sets, grow, step_from

POPULATIONS, _ROUGH_POPULATIONS = 16, 2
_MOVES = 4  # At each size.
_CHAINS = (12, 192)
_WORK, _MOVES_COST = 1e8, 8000  # In words weighed.


class Ladder:
    """What is known so far of A_n. Each value depends on the seed alone, not on what was asked."""

    def __init__(self, field: Field, length_scale: float | None, n_chains: int, seed: int) -> None:
        self.field, self.length_scale, self.n_chains, self.seed = (
            field,
            length_scale,
            n_chains,
            seed,
        )
        self.enumerated = ENUMERATED
        self.estimates = np.zeros((1, 2))  # A value and its standard error, for each size from 0.
        self._rough: FloatArray = np.zeros(1)

    def up_to(self, size: int, run: Map) -> FloatArray:
        """`estimates`, with rows up to `size` at least."""
        if (known := len(self.estimates)) <= size:
            top = self._ahead(size, known)
            self.estimates = np.vstack([self.estimates, self._estimate(known, top, run)])
        return self.estimates

    def values(self, size: int, run: Map, rough: bool = False) -> FloatArray:
        """A_n up to `size` at least. A `rough` one has fewer populations."""
        if not rough or not self.has_pairs:
            return self.up_to(size, run)[:, 0]
        if len(self._rough) <= size:
            top = self._ahead(size, len(self._rough))
            self._rough = _pooled(self._runs(_ROUGH_POPULATIONS, top, run))[:, 0]
        return self._rough

    @property
    def has_pairs(self) -> bool:
        return bool(len(self.field.phi.values))

    def is_enumerable(self, size: int) -> bool:
        fewer = min(size, len(self.field.theta) - size)
        cells = comb(len(self.field.theta), fewer) * size if fewer < 20 else np.inf
        return cells <= 10 * self.enumerated

    def log_weights(self, present: Sparse) -> FloatArray:
        """θᵀb + ω(n)·bᵀΦb of each row."""
        weights = pair_weight(np.diff(present.indptr), self.length_scale)
        return present @ self.field.theta + weights * pair_sums(self.field.phi, to_rows(present))

    def climb(
        self, n_chains: int, top: int, random: np.random.Generator
    ) -> Iterator[tuple[Sets, FloatArray]]:
        """One population at each size from 1 to `top`, with log weights that average e^(A_n)."""
        sets, logs = empty_sets(self.field, n_chains, top), np.zeros(n_chains)
        weights = pair_weight(np.arange(top + 1), self.length_scale)
        stream = new_stream(int(random.integers(2**63)))
        gain = 0.0
        for size in range(top):
            chances = np.exp(logs - logs.max())
            if chances.sum() ** 2 < 0.7 * n_chains * (chances @ chances):
                sets = sets.take(resample(chances, n_chains, random))
                logs = np.full(n_chains, logs.max() + np.log(chances.mean()))
            gains = grow(self.field, sets, step_from(size, weights, gain), _MOVES, stream)
            logs, gain = logs + gains, gains.mean()
            yield sets, logs

    def _ahead(self, size: int, known: int) -> int:
        """Each extension starts from the empty set, so it goes well past the last."""
        return min(max(size, 3 * known // 2), len(self.field.theta))

    def _estimate(self, first: int, top: int, run: Map) -> FloatArray:
        if not self.has_pairs:
            return np.outer(log_symmetric_sums(self.field.theta, top), [1, 0])[first:]
        exact = [size for size in range(first, top + 1) if self.is_enumerable(size)]
        estimates: FloatArray = np.zeros((top + 1, 2))
        if len(exact) <= top - first:
            estimates = _pooled(self._runs(POPULATIONS, top, run))
        for size in exact:
            estimates[size] = logsumexp(self.log_weights(all_sets(len(self.field.theta), size))), 0
        return estimates[first:]

    def _runs(self, count: int, top: int, run: Map) -> FloatArray:
        """Populations × sizes."""
        work = partial(self._run, top)
        if count < POPULATIONS:
            return np.array(run(work, range(count)))
        return np.array(map_with_progress(work, range(count), run, "Normalising"))

    def _run(self, top: int, number: int) -> FloatArray:
        steps = self.climb(self.n_chains, top, np.random.default_rng([self.seed, number]))
        means = [np.logaddexp.reduce(logs) - np.log(self.n_chains) for _, logs in steps]
        return np.array([0.0, *means])


def affordable_chains(n_words: int, largest: int) -> int:
    """In each population, for a run up to sets of `largest` words that takes a few seconds."""
    return int(np.clip(_WORK / (largest * (n_words + _MOVES_COST)), *_CHAINS))


def _pooled(runs: FloatArray) -> FloatArray:
    runs = np.ascontiguousarray(runs.T)
    values, variances = logsumexp(runs, axis=1) - np.log(runs.shape[1]), runs.var(axis=1, ddof=1)
    # Were the runs normal, the value would be their mean plus half their variance. A gap shows
    # that heavy runs are missing, or that one stands alone.
    gaps = runs.mean(axis=1) + variances / 2 - values
    errors = np.hypot(np.sqrt(variances * (1 + variances / 2) / runs.shape[1]), gaps)
    return np.column_stack([values, HEAVY_TAILS * errors])


def log_symmetric_sums(theta: FloatArray, top: int) -> FloatArray:
    """A_n without pairs, for n from 0 to `top`: the elementary symmetric polynomials of e^θ."""
    sums, prefixes = np.zeros(top + 1), np.zeros(len(theta))
    for size in range(1, top + 1):
        prefixes = np.logaddexp.accumulate(theta[size - 1 :] + prefixes[: len(theta) - size + 1])
        sums[size] = prefixes[-1]
    return sums


def all_sets(n_words: int, size: int) -> Sparse:
    words = np.fromiter(chain.from_iterable(combinations(range(n_words), size)), np.int64)
    return as_present(words.reshape(-1, size), n_words)


def as_present(words: IntArray, n_words: int) -> Sparse:
    """From a row of distinct words for each document to a row of ones."""
    count, size = words.shape
    cells = (np.ones(words.size, np.int64), np.sort(words).ravel(), np.arange(count + 1) * size)
    return sparse.csr_array(cells, shape=(count, n_words))


def resample(chances: FloatArray, count: int, random: np.random.Generator) -> IntArray:
    """Systematic resampling, which copies each chain as few times as its weight allows."""
    points = (random.random() + np.arange(count)) / count
    return np.searchsorted(np.cumsum(chances / chances.sum())[:-1], points)
