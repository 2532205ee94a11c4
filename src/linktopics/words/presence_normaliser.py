"""The normaliser of the default distribution: A_n = log Σ exp(θᵀb + ω(n)·bᵀΦb) over sets of n.

One run serves every n. A population of sets grows a word at a time from the empty set, and is
reweighted, resampled and moved at each size: a sequential Monte Carlo sampler (Del Moral, Doucet
and Jasra 2006) in which the size is the temperature. Independent populations give the error.

Words that attract each other make a mode behind a barrier. If growth seldom enters it, A_n is too
low, and so is its error. Reverse annealing (Burda, Grosse and Salakhutdinov 2015) starts inside
such modes and shrinks to the empty set, and so errs high. Growth is slowed until the two agree, and
what gap remains is stated as the error. `collapsed_share` uses reverse chains too, to reject a fit
with a mode that growth never reaches.

The kernels change their `Sets` in place. `equilibrate` keeps n fixed: it redraws words from their
full conditionals, as in eq 9 of Inouye et al. 2015, but among the words that are absent. `_grow`
and `_shrink` add and remove one word, and return the importance weights.
"""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from math import comb
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, below, kernel, new_stream, uniform
from linktopics.base.sparse_rows import SparseRows
from linktopics.base.threads import Map, map_with_progress
from linktopics.words.distribution import (
    HEAVY_TAIL_FACTOR,
    MAX_ENUMERATED,
    Field,
    add_row,
    fast_exp,
    lengths_of,
    pair_weight,
    quadratic_forms,
    resample,
    to_rows,
    to_square,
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

# A redrawn word is replaced from a window of this many, so a move costs the same in any vocabulary.
_WINDOW = 1024
_STRIDE = 32  # odds summed at a time, in vector registers, when searching for a draw


class Sets(NamedTuple):
    """One set of words for each chain, with what its moves need."""

    words: IntArray  # (n_chains, room): the first n of a row are present
    rates: FloatArray  # (n_chains, n_words): e^θ where the word is absent, and otherwise 0
    phi_x: FloatArray  # (n_chains, n_words): Φb
    pairs: FloatArray  # (n_chains,): bᵀΦb

    def take(self, chains: IntArray) -> "Sets":
        """A copy of the chosen chains."""
        return Sets._make(part[chains] for part in self)


class Step(NamedTuple):
    """The move between sets of n words and of n + 1.

    A word of odds w is added with probability ∝ λw / (1 + λw), and removed with probability
    ∝ 1 / (1 + λw). The estimate is unbiased for any fugacity λ. With λ near e^(A_n − A_{n+1}),
    these are about the word's chances of being present and absent, so no one word can dominate a
    chain's weight.
    """

    size: int  # n
    before: float  # ω(n)
    after: float  # ω(n + 1)
    fugacity: float  # λ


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
            gains = _grow(self.field, sets, _step_from(size, weights, gain), moves, stream)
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
        steps = [_step_from(n, weights, forward[n + 1] - forward[n]) for n in range(size)]
        for number, factor in enumerate(_REVERSE_FACTORS):
            rng = np.random.default_rng([self.seed, number, size, moves])
            stream = new_stream(int(rng.integers(2**63)))
            sets = empty_sets(self.field, _REVERSE_CHAINS, size)
            for step in steps:
                cold = step._replace(before=factor * step.before, after=factor * step.after)
                _grow(self.field, sets, cold, 2, stream)
            equilibrate(self.field, sets, size, weights[size], moves // 2 * size, stream)
            logs: FloatArray = np.zeros(_REVERSE_CHAINS)
            for step in reversed(steps):
                sets, logs = _resampled(sets, logs, rng)
                logs = logs - _shrink(self.field, sets, step, moves // 2, stream)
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
            step = _step_from(smaller, weights, sums[smaller + 1] - sums[smaller])
            reverse += _shrink(normaliser.field, sets, step, _REVERSE_MOVES, stream)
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
        _grow(field, cold, _step_from(smaller, weights, 0.0), 2, stream)
    return Sets._make(map(np.concatenate, zip(real, cold, strict=True)))


def _step_from(size: int, weights: FloatArray, gain: float) -> Step:
    """The step up from `size`. `weights` is ω at each size, and `gain` guesses A_{n+1} − A_n."""
    return Step(size, float(weights[size]), float(weights[size + 1]), math.exp(min(-gain, 400)))


def empty_sets(field: Field, n_chains: int, room: int) -> Sets:
    """`n_chains` empty sets, each with room for `room` words."""
    rates = np.tile(np.exp(field.theta), (n_chains, 1))
    words = np.zeros((n_chains, room), np.int64)
    return Sets(words, rates, np.zeros_like(rates), np.zeros(n_chains))


@kernel
def fill(field: Field, sets: Sets, words: IntArray) -> None:
    """Put one row of `words`, (n_chains, n), into each of the empty `sets`."""
    for chain in range(len(words)):
        for place, word in enumerate(words[chain]):
            _add_word(field.phi, sets, chain, place, word)


@kernel
def _grow(field: Field, sets: Sets, step: Step, moves: int, stream: Stream) -> FloatArray:
    """Add a word to each set, and then redraw `moves` of its words.

    Returns each chain's log importance weight, whose exponential estimates e^(A_{n+1} − A_n).
    """
    odds, gains = np.empty(len(field.theta)), np.empty(len(sets.pairs))
    for chain in range(len(gains)):
        births = _birth_rates(sets, chain, step, odds)
        gains[chain] = (step.after - step.before) * sets.pairs[chain]
        _add_word(field.phi, sets, chain, step.size, _pick(odds, births * uniform(stream)))
        gains[chain] += math.log(births) - math.log(_death_rates(field, sets, chain, step, odds))
        _redraw(field, sets, chain, step.size + 1, step.after, moves, odds, stream)
    return gains


@kernel
def _shrink(field: Field, sets: Sets, step: Step, moves: int, stream: Stream) -> FloatArray:
    """The reverse of `_grow`. Returns the log weight that `_grow` would give the reversed path."""
    odds, gains = np.empty(len(field.theta)), np.empty(len(sets.pairs))
    for chain in range(len(gains)):
        _redraw(field, sets, chain, step.size + 1, step.after, moves, odds, stream)
        deaths = _death_rates(field, sets, chain, step, odds)
        place = _pick(odds[: step.size + 1], deaths * uniform(stream))
        _remove_word(field, sets, chain, place)
        sets.words[chain, place] = sets.words[chain, step.size]
        gains[chain] = math.log(_birth_rates(sets, chain, step, odds)) - math.log(deaths)
        gains[chain] += (step.after - step.before) * sets.pairs[chain]
    return gains


@kernel
def equilibrate(
    field: Field, sets: Sets, size: int, weight: float, moves: int, stream: Stream
) -> None:
    """Redraw `moves` words of each set, which has `size` words and ω = `weight`."""
    odds = np.empty(len(field.theta))
    for chain in range(len(sets.pairs)):
        _redraw(field, sets, chain, size, weight, moves, odds, stream)


@kernel
def birth_death_moves(
    field: Field,
    sets: Sets,
    size: int,
    weights: FloatArray,
    logs: FloatArray,
    moves: int,
    stream: Stream,
) -> int:
    """Move the first set by Metropolis-Hastings steps that may change its size.

    `weights` is ω(n) and `logs` is log P(n) − A_n, at each size n. Returns the last size.
    """
    odds, word = np.empty(len(field.theta)), 0
    for _ in range(moves):
        _redraw(field, sets, 0, size, weights[size], 1, odds, stream)
        adds = uniform(stream) < 0.5
        small = size if adds else size - 1
        if small < 1 or small + 1 >= len(logs):
            continue
        if not adds:
            place = below(stream, size)
            word = _remove_word(field, sets, 0, place)
            sets.words[0, place] = sets.words[0, small]
        total = _absent_odds(sets, 0, 2 * weights[small + 1], 0, len(odds), odds)
        gain = math.log(total / (small + 1)) + (weights[small + 1] - weights[small]) * sets.pairs[0]
        gain += logs[small + 1] - logs[small]
        accepts = math.log(uniform(stream)) < (gain if adds else -gain)
        size = small + (adds == accepts)
        if size > small:
            _add_word(
                field.phi, sets, 0, small, _pick(odds, total * uniform(stream)) if adds else word
            )
    return size


@kernel(inline=True)
def _birth_rates(sets: Sets, chain: int, step: Step, odds: FloatArray) -> float:
    """Fill `odds` with each absent word's w / (1 + λw), and return their sum."""
    rates, phi_x, total = sets.rates[chain], sets.phi_x[chain], 0.0
    for word in range(len(odds)):
        plain = rates[word] * _exp(2 * step.after * phi_x[word])
        odds[word] = plain / (1 + step.fugacity * plain)
        total += odds[word]
    return total


@kernel(inline=True)
def _death_rates(field: Field, sets: Sets, chain: int, step: Step, odds: FloatArray) -> float:
    """Fill `odds` with each present word's 1 / (1 + λw), and return their sum."""
    for place, word in enumerate(sets.words[chain, : step.size + 1]):
        odds[place] = field.theta[word] + 2 * step.after * sets.phi_x[chain, word]
    total = 0.0
    for place in range(step.size + 1):  # Apart from the look-ups, so that it vectorises.
        odds[place] = 1 / (1 + step.fugacity * _exp(odds[place]))
        total += odds[place]
    return total


@kernel(allocates=False)
def _redraw(
    field: Field,
    sets: Sets,
    chain: int,
    size: int,
    weight: float,
    moves: int,
    odds: FloatArray,
    stream: Stream,
) -> None:
    """Gibbs steps on one set: remove a random word, and draw an absent one in its place."""
    for _ in range(moves):
        place, first, end = below(stream, size), 0, len(odds)
        word = _remove_word(field, sets, chain, place)
        if end > _WINDOW:  # Any word of the window would have chosen it with the same chance.
            first = word - below(stream, _WINDOW)
            first, end = max(first, 0), min(first + _WINDOW, end)
        total = _absent_odds(sets, chain, 2 * weight, first, end, odds)
        word = first + _pick(odds[: end - first], total * uniform(stream))
        _add_word(field.phi, sets, chain, place, word)


@kernel(inline=True)
def _add_word(phi: SparseRows, sets: Sets, chain: int, place: int, word: int) -> None:
    sets.words[chain, place], sets.rates[chain, word] = word, 0.0
    sets.pairs[chain] += 2 * sets.phi_x[chain, word]
    add_row(phi, word, 1.0, sets.phi_x[chain])


@kernel(inline=True)
def _remove_word(field: Field, sets: Sets, chain: int, place: int) -> int:
    word = sets.words[chain, place]
    sets.rates[chain, word] = math.exp(field.theta[word])
    sets.pairs[chain] -= 2 * sets.phi_x[chain, word]
    add_row(field.phi, word, -1.0, sets.phi_x[chain])
    return word


@kernel(inline=True)
def _absent_odds(
    sets: Sets, chain: int, scale: float, first: int, end: int, odds: FloatArray
) -> float:
    """Fill the start of `odds` with those of the words from `first` to `end`. Returns the sum."""
    rates, phi_x, total = sets.rates[chain, first:end], sets.phi_x[chain, first:end], 0.0
    for word in range(len(rates)):
        odds[word] = rates[word] * _exp(scale * phi_x[word])
        total += odds[word]
    return total


@kernel(inline=True)
def _exp(power: float) -> float:
    """e^power, bounded. It is within 10⁻⁴ for powers up to 100 in size."""
    return fast_exp(min(max(power, -250.0), 250.0), 8)


@kernel(inline=True)
def _pick(odds: FloatArray, point: float) -> int:
    """The word at which the running sum passes `point`. Rounding never picks one of odds 0."""
    first = 0
    while first + _STRIDE < len(odds):
        stride, mass = odds[first : first + _STRIDE], 0.0
        for place in range(_STRIDE):
            mass += stride[place]
        if point < mass:
            break
        first, point = first + _STRIDE, point - mass
    for word in range(first, len(odds)):
        if point < odds[word]:
            return word
        point -= odds[word]
    return int(np.argmax(odds))
