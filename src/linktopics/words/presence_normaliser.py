"""The normaliser of the default distribution: A_n = log Σ exp(θᵀb + ω(n)·bᵀΦb) over sets of n.

One run serves every n. A population of sets grows a word at a time from the empty set, and is
reweighted, resampled and moved at each size: a sequential Monte Carlo sampler (Del Moral, Doucet
and Jasra 2006) in which the size is the temperature. Independent populations give the error.

Words that attract each other make a mode behind a barrier. If growth seldom enters it, A_n is too
low, and so is its error. Reverse annealing (Burda, Grosse and Salakhutdinov 2015) starts inside
such modes and shrinks to the empty set, and so errs high. Growth is slowed until the two agree, and
what gap remains is stated as the error. `collapsed_share` uses reverse chains too, to reject a fit
with a mode that growth never reaches.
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
# Modes form where the coupling nears its peak. Forward and reverse runs are compared at these
# multiples of that size, and near it, growth takes each number of steps until they agree.
_CHECKED_SIZES, _SLOW_MOVES = 2.0 ** np.array([-1.5, -1, -0.5, 0]), (8, 32)
_REVERSE_CHAINS = 16  # in each population: enough to find gaps of some tenths of a nat
_CLEAR_GAP = 0.5  # nats: about three times the noise of one reverse population
_MAX_BRACKET = 0.3  # nats. A smaller gap is stated as the error, and is not worth a slower run.
# Each reverse population starts from sets grown with Φ times one of these. Broad modes need
# about 2, and a group of rare words needs more.
_REVERSE_FACTORS = (2.0, 3.0, 5.0, 8.0)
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
        self._reverse: dict[int, FloatArray] = {}  # By the number of moves.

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
            self._rough = _pooled(self._runs(_ROUGH_POPULATIONS, top, _MOVES, map_))[:, 0]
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
        self, n_chains: int, top: int, rng: np.random.Generator, slow_moves: int = _MOVES
    ) -> Iterator[tuple[Sets, FloatArray]]:
        """One population at each size from 1 to `top`, with log weights that average e^(A_n).

        It takes `slow_moves` Gibbs steps at each of the sizes where modes form.
        """
        sets = empty_sets(self.field, n_chains, top)
        logs: FloatArray = np.zeros(n_chains)
        weights = pair_weight(np.arange(top + 1), self.length_scale)
        stream = new_stream(int(rng.integers(2**63)))
        gain, slow_until = 0.0, 1.5 * self._peak_size
        for size in range(top):
            sets, logs = _resampled(sets, logs, rng)
            moves = slow_moves if size < slow_until else _MOVES
            gains = grow(self.field, sets, step_from(size, weights, gain), moves, stream)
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
            estimates = self._bracketed(top, map_)[: top + 1]
        for size in exact:
            estimates[size] = logsumexp(self.log_weights(all_sets(len(self.field.theta), size))), 0
        return estimates[first:]

    @property
    def _peak_size(self) -> float:
        """Where the coupling peaks, or as near as is affordable. It is 0 if ω stays at 1."""
        n_words = len(self.field.theta)
        affordable = 2 * _WORK / (self.n_chains * (n_words + _MOVES_COST))
        return min(self.length_scale or 0, n_words, affordable)

    def _bracketed(self, top: int, map_: Map) -> FloatArray:
        """A_n and its error up to at least `top`, from the first run that reverse runs confirm."""
        sizes = np.unique((self._peak_size * _CHECKED_SIZES).astype(np.int64))
        checked = [size for size in sizes.tolist() if size and not self.is_enumerable(size)]
        if not checked:
            return _pooled(self._runs(_POPULATIONS, top, _MOVES, map_))
        # A run that was too fast for an earlier, shorter request would be too fast again.
        for moves in _SLOW_MOVES[max(len(self._reverse) - 1, 0) :]:
            estimates = _pooled(self._runs(_POPULATIONS, max(top, checked[-1]), moves, map_))
            values, errors = estimates.T
            if moves not in self._reverse:
                work = partial(self._reverse_estimates, values, moves)
                self._reverse[moves] = np.transpose(map_(work, checked))
            gaps = self._reverse[moves] - values[checked]
            noise = 2 * np.hypot(errors[checked], gaps.std(axis=0, ddof=1) / np.sqrt(len(gaps)))
            if np.all(gaps.mean(axis=0) <= np.maximum(noise, _MAX_BRACKET)):
                break
        # Only one reverse population may have found a mode, so a high one is not averaged away.
        highest = gaps.max(axis=0)
        widths = np.where(highest > _CLEAR_GAP, highest, gaps.mean(axis=0))
        brackets = np.interp(np.arange(len(values)), [0, *checked], [0, *widths])
        return np.column_stack([values, np.maximum(errors, brackets / 2)])

    def _reverse_estimates(self, forward: FloatArray, moves: int, size: int) -> FloatArray:
        """A_n at `size` by each reverse population, which starts in modes and shrinks.

        `forward` is A_n by growth, which only tunes the steps.
        """
        weights, runs = pair_weight(np.arange(size + 1), self.length_scale), []
        steps = [step_from(n, weights, forward[n + 1] - forward[n]) for n in range(size)]
        for number, factor in enumerate(_REVERSE_FACTORS):
            rng = np.random.default_rng([self.seed, number, size, moves])
            stream = new_stream(int(rng.integers(2**63)))
            sets = empty_sets(self.field, _REVERSE_CHAINS, size)
            for step in steps:
                cold = step._replace(before=factor * step.before, after=factor * step.after)
                grow(self.field, sets, cold, 2, stream)
            equilibrate(self.field, sets, size, weights[size], moves // 2 * size, stream)
            logs: FloatArray = np.zeros(_REVERSE_CHAINS)
            for step in reversed(steps):
                sets, logs = _resampled(sets, logs, rng)
                logs = logs - shrink(self.field, sets, step, moves // 2, stream)
            runs.append(np.log(_REVERSE_CHAINS) - logsumexp(logs))
        return np.array(runs)

    def _runs(self, count: int, top: int, slow_moves: int, map_: Map) -> FloatArray:
        """The estimates of A_n by `count` populations, (count, top + 1)."""
        work = partial(self._run, top, slow_moves)
        if count < _POPULATIONS:
            return np.array(map_(work, range(count)))
        return np.array(map_with_progress(work, range(count), map_, "Estimating the normaliser"))

    def _run(self, top: int, slow_moves: int, number: int) -> FloatArray:
        rng = np.random.default_rng([self.seed, number])
        steps = self.grow_population(self.n_chains, top, rng, slow_moves)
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
