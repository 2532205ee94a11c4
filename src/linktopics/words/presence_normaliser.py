"""The normaliser of the default distribution: A_n = log Σ exp(θᵀb + ω(n)·bᵀΦb) over sets of n.

One run serves every n. A population of sets grows a word at a time from the empty set, and is
reweighted, resampled and moved at each size: a sequential Monte Carlo sampler (Del Moral, Doucet
and Jasra 2006) in which the size is the temperature. Independent populations give the error.

Words that attract each other strongly make a mode behind a barrier. If growth never finds it, A_n
is too low. So `collapsed_share` also starts chains inside the likeliest such modes and shrinks them
to the empty set, which is reverse annealing (Burda, Grosse and Salakhutdinov 2015).
"""

import itertools
from collections.abc import Iterator
from functools import partial
from math import comb

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import new_stream
from linktopics.base.threads import Map, map_with_progress
from linktopics.words.distribution import HEAVY_TAIL_FACTOR, MAX_ENUMERATED, resample
from linktopics.words.field import (
    Field,
    lengths_of,
    pair_weight,
    quadratic_forms,
    to_rows,
    to_square,
)
from linktopics.words.presence_chains import (
    Sets,
    empty_sets,
    equilibrate,
    fill,
    grow,
    shrink,
    step_from,
)

_POPULATIONS, _ROUGH_POPULATIONS = 16, 2
_CHAINS = (12, 192)  # the range of a population's size
# The budget of one population, in words weighed, and the cost of one size's moves in that unit.
_WORK, _MOVES_COST = 1e8, 8000
_MOVES = 4  # Gibbs steps at each size
_MIN_EFFECTIVE_SHARE = 0.7  # resample when the effective sample size falls below this share
_STARTS = 12  # reverse chains of each kind, at each size
_COLD = 3.0  # the factor on Φ that drives a growing set into a mode
_SWEEPS, _REVERSE_MOVES = 6, 20  # so that a reverse chain leaves a mode that does not hold it
_UNLIKE = 0.25  # a set is collapsed if pairs give it this many nats a word more than any document


class PresenceNormaliser:
    """The parameters of the distribution over sets, and a cache of what is known of A_n.

    Each value depends on the seed alone, not on what was asked before. `n_chains` is the size of
    each population.
    """

    def __init__(self, field: Field, length_scale: float | None, n_chains: int, seed: int) -> None:
        self.field, self.length_scale = field, length_scale
        self.n_chains, self.seed = n_chains, seed
        self.enumerated = MAX_ENUMERATED
        self.estimates = np.zeros((1, 2))  # A value and its standard error, for each size from 0.
        self._rough: FloatArray = np.zeros(1)

    def up_to(self, size: int, map_: Map) -> FloatArray:
        """A_n and its standard error, in a row for each n from 0 to at least `size`."""
        if (known := len(self.estimates)) <= size:
            top = self._next_top(size, known)
            self.estimates = np.vstack([self.estimates, self._estimate(known, top, map_)])
        return self.estimates

    def values(self, size: int, map_: Map, rough: bool = False) -> FloatArray:
        """A_n from 0 to at least `size`. `rough` values come from fewer populations."""
        if not rough or not self.has_pairs:
            return self.up_to(size, map_)[:, 0]
        if len(self._rough) <= size:
            top = self._next_top(size, len(self._rough))
            self._rough = _pooled(self._runs(_ROUGH_POPULATIONS, top, map_))[:, 0]
        return self._rough

    @property
    def has_pairs(self) -> bool:
        return bool(len(self.field.phi.values))

    def is_enumerable(self, size: int) -> bool:
        """Whether the sets of this size are few enough to sum over."""
        fewer = min(size, len(self.field.theta) - size)
        cells = comb(len(self.field.theta), fewer) * size if fewer < 20 else np.inf
        return cells <= 10 * self.enumerated

    def log_weights(self, present: Sparse) -> FloatArray:
        """θᵀb + ω(n)·bᵀΦb of each row."""
        weights = pair_weight(np.diff(present.indptr), self.length_scale)
        pairs = quadratic_forms(self.field.phi, to_rows(present))
        return present @ self.field.theta + weights * pairs

    def grow_population(
        self, n_chains: int, top: int, rng: np.random.Generator
    ) -> Iterator[tuple[Sets, FloatArray]]:
        """One population at each size from 1 to `top`, with log weights that average e^(A_n)."""
        sets = empty_sets(self.field, n_chains, top)
        logs: FloatArray = np.zeros(n_chains)
        weights = pair_weight(np.arange(top + 1), self.length_scale)
        stream = new_stream(int(rng.integers(2**63)))
        gain = 0.0
        for size in range(top):
            sets, logs = _resampled(sets, logs, rng)
            gains = grow(self.field, sets, step_from(size, weights, gain), _MOVES, stream)
            logs, gain = logs + gains, gains.mean()
            yield sets, logs

    def _next_top(self, size: int, known: int) -> int:
        """How far to run. Each run starts from the empty set, so it goes well past the last."""
        return min(max(size, 3 * known // 2), len(self.field.theta))

    def _estimate(self, first: int, top: int, map_: Map) -> FloatArray:
        """The rows of `estimates` for the sizes from `first` to `top`."""
        if not self.has_pairs:
            return np.outer(log_symmetric_sums(self.field.theta, top), [1, 0])[first:]
        exact = [size for size in range(first, top + 1) if self.is_enumerable(size)]
        estimates: FloatArray = np.zeros((top + 1, 2))
        if len(exact) <= top - first:
            estimates = _pooled(self._runs(_POPULATIONS, top, map_))
        for size in exact:
            estimates[size] = logsumexp(self.log_weights(all_sets(len(self.field.theta), size))), 0
        return estimates[first:]

    def _runs(self, count: int, top: int, map_: Map) -> FloatArray:
        """The estimates of A_n by `count` populations, (count, top + 1)."""
        work = partial(self._run, top)
        if count < _POPULATIONS:
            return np.array(map_(work, range(count)))
        return np.array(map_with_progress(work, range(count), map_, "Estimating the normaliser"))

    def _run(self, top: int, number: int) -> FloatArray:
        steps = self.grow_population(self.n_chains, top, np.random.default_rng([self.seed, number]))
        means = [np.logaddexp.reduce(logs) - np.log(self.n_chains) for _, logs in steps]
        return np.array([0.0, *means])


def affordable_chains(n_words: int, largest: int) -> int:
    """The size of a population, such that a run to sets of `largest` words takes a few seconds."""
    return int(np.clip(_WORK / (largest * (n_words + _MOVES_COST)), *_CHAINS))


def _resampled(sets: Sets, logs: FloatArray, rng: np.random.Generator) -> tuple[Sets, FloatArray]:
    """The population and its log weights, resampled if the effective sample size is low."""
    weights, n_chains = np.exp(logs - logs.max()), len(logs)
    if weights.sum() ** 2 >= _MIN_EFFECTIVE_SHARE * n_chains * (weights @ weights):
        return sets, logs
    mean = logs.max() + np.log(weights.mean())
    return sets.take(resample(weights, n_chains, rng)), np.full(n_chains, mean)


def _pooled(runs: FloatArray) -> FloatArray:
    """The value and its standard error, (n_sizes, 2), from `runs`, (n_populations, n_sizes)."""
    runs = np.ascontiguousarray(runs.T)
    values, variances = logsumexp(runs, axis=1) - np.log(runs.shape[1]), runs.var(axis=1, ddof=1)
    # Were the runs normal, the value would be their mean plus half their variance. A gap shows
    # that heavy runs are missing, or that one stands alone.
    gaps = runs.mean(axis=1) + variances / 2 - values
    errors = np.hypot(np.sqrt(variances * (1 + variances / 2) / runs.shape[1]), gaps)
    return np.column_stack([values, HEAVY_TAIL_FACTOR * errors])


def log_symmetric_sums(theta: FloatArray, top: int) -> FloatArray:
    """A_n without pairs, for n from 0 to `top`: the elementary symmetric polynomials of e^θ."""
    sums, prefixes = np.zeros(top + 1), np.zeros(len(theta))
    for size in range(1, top + 1):
        prefixes = np.logaddexp.accumulate(theta[size - 1 :] + prefixes[: len(theta) - size + 1])
        sums[size] = prefixes[-1]
    return sums


def all_sets(n_words: int, size: int) -> Sparse:
    """Every set of `size` words, as rows of ones."""
    words = np.fromiter(
        itertools.chain.from_iterable(itertools.combinations(range(n_words), size)), np.int64
    )
    return as_present(words.reshape(-1, size), n_words)


def as_present(words: IntArray, n_words: int) -> Sparse:
    """Rows of ones, (n_sets, n_words), from rows of distinct words, (n_sets, size)."""
    count, size = words.shape
    cells = (np.ones(words.size, np.int64), np.sort(words).ravel(), np.arange(count + 1) * size)
    return sparse.csr_array(cells, shape=(count, n_words))


def collapsed_share(normaliser: PresenceNormaliser, present: Sparse, map_: Map) -> float:
    """The share of chains that stay on sets unlike any row of `present`, at the worst size.

    It is 1 if a reverse chain shows that A_n misses a mode. The sizes checked are halved from the
    largest common one, or from where the coupling peaks.
    """
    if not normaliser.has_pairs:
        return 0.0
    sizes = lengths_of(present)
    top = int(min(max(np.quantile(sizes, 0.9), normaliser.length_scale or 0), sizes.max()))
    sums = normaliser.values(top, map_, rough=True)
    pairs = quadratic_forms(normaliser.field.phi, to_rows(present))
    pair_gains = pair_weight(sizes, normaliser.length_scale) * pairs / sizes

    def worst(size: int) -> float:
        sets = _mode_starts(normaliser, present, pair_gains, size)
        weights = pair_weight(np.arange(size + 1), normaliser.length_scale)
        stream = new_stream(normaliser.seed, size, 1)
        equilibrate(normaliser.field, sets, size, weights[size], _SWEEPS * size, stream)
        unlike = np.mean(weights[size] * sets.pairs / size > pair_gains.max() + _UNLIKE)
        unlike *= size >= np.quantile(sizes, 0.1)  # Rarer sizes have no documents to be like.
        if normaliser.is_enumerable(size):
            return float(unlike)
        reverse = np.zeros(len(sets.pairs))
        for smaller in reversed(range(size)):
            step = step_from(smaller, weights, sums[smaller + 1] - sums[smaller])
            reverse += shrink(normaliser.field, sets, step, _REVERSE_MOVES, stream)
        # The noise of one chain grows as √n, and this is about five times it.
        return 1.0 if reverse.max() - sums[size] > 1 + 0.8 * np.sqrt(size) else float(unlike)

    checked = [top >> halvings for halvings in range(top.bit_length() - 1)]
    return max(map_(worst, checked), default=0)


def _mode_starts(
    normaliser: PresenceNormaliser, present: Sparse, pair_gains: FloatArray, size: int
) -> Sets:
    """Sets inside likely modes: the cores of documents, and sets grown with Φ exaggerated.

    The documents are those with the largest `pair_gains`, ω·bᵀΦb / n.
    """
    field, sizes = normaliser.field, lengths_of(present)
    order = np.lexsort((-pair_gains, sizes >= 2 * size))
    rows, phi = order[sizes[order] >= size][:_STARTS], to_square(field.phi)

    def core(words: IntArray) -> IntArray:
        return words[np.argsort(-phi[words].sum(axis=0)[words], kind="stable")[:size]]

    real, cold = empty_sets(field, len(rows), size), empty_sets(field, _STARTS, size)
    fill(field, real, np.array([core(present[[row]].indices) for row in rows], np.int64))
    weights = _COLD * pair_weight(np.arange(size + 1), normaliser.length_scale)
    stream = new_stream(normaliser.seed, size)
    for smaller in range(size):
        grow(field, cold, step_from(smaller, weights, 0.0), 2, stream)
    return Sets._make(map(np.concatenate, zip(real, cold, strict=True)))
