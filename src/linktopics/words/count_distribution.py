"""The paper's LPMRF, whose pairs act on counts: its normaliser and samplers (Inouye et al. 2015).

The log partition function A_L is held as an *excess*: A_L less the multinomial's, which is known
(Lemma 1). It is summed over all documents where they are few, and otherwise annealed from every
mode (`annealing`). The estimate is kept between Jensen's lower bound (`modes`) and an upper bound
(appendix, eq 10 to 13).

The paper's own estimate, `fit_local_curve`, anneals from the multinomial alone (Figure 5). It
misses the modes that its chains never reach, so it can lie far below the true A_L.

The Gibbs sampler of eq 9 rarely leaves the mode in which it starts. So independent draws come from
the annealed chains, which visit each mode in proportion to its probability.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, combinations, combinations_with_replacement
from math import comb
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.fields import Array
from linktopics.base.kernel import Stream, kernel, new_stream, uniform
from linktopics.base.threads import Map, map_with_progress, serial_map
from linktopics.words.annealing import Annealer, Estimate, combine, shuffle
from linktopics.words.distribution import (
    MAX_ENUMERATED,
    Field,
    NormaliserTable,
    add_row,
    coupling,
    fit_multinomial,
    greatest_coupling,
    largest_eigenvalue,
    lengths_of,
    log_weights,
    multinomial_log_partition,
    pair_weight,
    resample,
    table_lengths,
    to_square,
)
from linktopics.words.modes import MODE_MARGIN, Modes, find_modes, mirror_ascent

_CHAINS_PER_DRAW = 2  # so that resampling seldom has to copy a chain
_SWEEPS = 15  # after resampling, to make such copies independent

# Up to here every length is annealed. Past it A_L is smooth enough to interpolate between eight
# lengths in each doubling.
_EVERY_LENGTH = 32
_GRID_PER_DOUBLING = 2  # couplings at which modes are searched for; other lengths start from them
_ROUGH_MODES = 12  # a rough estimate anneals only the highest modes
# A document is near a mode that explains it within this many nats a token of the multinomial.
_NEAR = 0.5
_COLLAPSE_SAMPLE = 2000  # documents: enough to measure shares of 1%


class LocalEffort(NamedTuple):
    """How much annealing goes into the paper's local estimate."""

    lengths: int
    chains: int
    temperatures: int


PUBLISHED = LocalEffort(lengths=50, chains=100, temperatures=100)  # the paper's settings
QUICK = LocalEffort(lengths=8, chains=20, temperatures=50)  # for the rounds of a fit
_TABLE_EFFORT = LocalEffort(lengths=12, chains=50, temperatures=100)


class LocalCurve(NamedTuple):
    """The paper's fit to its estimates: excess ≈ a·ω(L)·L² (Figure 5)."""

    coefficient: float  # a
    lengths: Annotated[IntArray, Array(np.int64, "knots", 0)]
    values: Annotated[FloatArray, Array(np.float64, "knots")]
    errors: Annotated[FloatArray, Array(np.float64, "knots")]

    def at(self, lengths: Any, length_scale: float | None) -> FloatArray:
        """The curve's value at each length."""
        return self.coefficient * pair_weight(lengths, length_scale) * lengths * lengths


class RoughEstimate(NamedTuple):
    """A quick estimate at one length, from a few chains."""

    excess: float
    modes: Modes
    masses: FloatArray  # The share of the probability around each mode.


class CountDistribution:
    """log P(x | L) = θᵀx + ω(L)·xᵀΦx − Σ log x_s! − A_L, with a cache of what is known of A_L.

    `Distribution` describes the methods. Each estimate depends on the seed and the length alone,
    not on what else was asked, or when. The search for modes also starts from `start_documents`,
    (n, n_words), which are real ones.
    """

    urn, evidence = None, None

    def __init__(
        self,
        field: Field,
        length_scale: float | None,
        start_documents: Sparse | None = None,
        seed: int = 0,
    ) -> None:
        self.field, self.length_scale, self.seed = field, length_scale, seed
        self.start_documents = start_documents
        self.theta = field.theta  # `LPMRF` puts its caller's own here, which is not shifted.
        self.enumerated = MAX_ENUMERATED  # A_L is exact at lengths with so few documents.
        self.local: LocalCurve | None = None  # If set, it stands in for the true values.
        self.estimates: dict[int, Estimate] = {}
        self._rough_estimates: dict[int, RoughEstimate] = {}
        self._grid_modes: dict[int, Modes] = {}
        self._lower_bounds: dict[int, float] = {}

    @property
    def phi(self) -> Sparse:
        return to_square(self.field.phi)

    @property
    def is_local(self) -> bool:
        return self.local is not None

    @property
    def is_multinomial(self) -> bool:
        return not len(self.field.phi.values)

    def log_probabilities(self, counts: Sparse, map_: Map, rough: bool = False) -> FloatArray:
        lengths, logs = lengths_of(counts), log_weights(self.field, counts, self.length_scale)
        if rough:
            return logs - np.interp(lengths, *self.rough_table(lengths.min(), lengths.max(), map_))
        return logs - self._excess(lengths, map_)[0]

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        excess, errors = self._excess(lengths, serial_map)
        return multinomial_log_partition(self.theta, lengths) + excess, errors

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        low = np.array([self._lower_bound(length) for length in lengths.tolist()])
        high = self._entry_bound(lengths) if upper == "entry" else self._eigenvalue_bound(lengths)
        base = multinomial_log_partition(self.theta, lengths)
        return base + low, base + high

    def table(self, mean_length: float, map_: Map) -> NormaliserTable:
        lengths = table_lengths(mean_length)
        values, errors = self._true_excess(lengths, map_)
        lower = np.array(map_(self._lower_bound, lengths.tolist()))
        uppers = self._entry_bound(lengths), self._eigenvalue_bound(lengths)
        curve = self.local or self.fit_local_curve(mean_length, _TABLE_EFFORT, map_)
        local, _ = self.local_estimates(lengths, _TABLE_EFFORT, map_)
        return NormaliserTable(
            lengths, lower, values, errors, *uppers, local, curve.at(lengths, self.length_scale)
        )

    def draw(self, lengths: IntArray, rng: np.random.Generator) -> Sparse:
        drawn = []
        with progress.task("Sampling", len(lengths)) as advance:
            for length, count in np.transpose(np.unique(lengths, return_counts=True)).tolist():
                drawn.append(self._draw_documents(count, length, rng))
                advance(count)
        return sparse.vstack(drawn, format="csr")[np.argsort(np.argsort(lengths, kind="stable"))]

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse:
        words = np.repeat(counts.indices.astype(np.int64), counts.data)
        starts = np.concatenate([[0], np.cumsum(counts.data)])[counts.indptr]
        weights, stream = pair_weight(np.diff(starts), self.length_scale), new_stream(seed)
        for _ in range(n_sweeps):
            _sweep(self.field, weights, starts, words, stream)
        moved = sparse.csr_array((np.ones_like(words), words, starts), shape=counts.shape)
        moved.sum_duplicates()
        return moved

    def collapsed_share(self, counts: Sparse, map_: Map) -> float:
        """The share of the probability that lies on documents unlike `counts`, at the worst length.

        A mode counts for as much as its probability exceeds twice the share of documents near it.
        The coupling peaks at the length scale, so the lengths around that are checked whether or
        not any document has them.
        """
        if self.is_multinomial:
            return 0.0
        unigram, mean = fit_multinomial(counts), lengths_of(counts).mean()
        counts = counts[:: -(-counts.shape[0] // _COLLAPSE_SAMPLE)]
        thresholds = counts @ unigram - _NEAR * lengths_of(counts)
        ends = (mean, self.length_scale or mean)
        worst = 0.0
        for estimate in self.rough_estimates(min(ends), min(2 * max(ends), 2**31), map_).values():
            near = (counts @ estimate.modes.log_shares.T >= thresholds[:, np.newaxis]).mean(axis=0)
            worst = max(worst, np.maximum(estimate.masses - 2 * near, 0.0).sum())
        return float(worst)

    def fit_local_curve(self, mean_length: float, effort: LocalEffort, map_: Map) -> LocalCurve:
        """The paper's normaliser: the smallest a whose curve lies two errors above every estimate.

        The estimates are at lengths from half the mean to three times it.
        """
        lengths = np.unique(np.round(np.linspace(0.5, 3, effort.lengths) * mean_length).clip(2))
        lengths = lengths.astype(np.int64)
        values, errors = self.local_estimates(lengths, effort, map_)
        shape = pair_weight(lengths, self.length_scale) * lengths * lengths
        return LocalCurve(float(np.max((values + 2 * errors) / shape)), lengths, values, errors)

    def local_estimates(self, lengths: IntArray, effort: LocalEffort, map_: Map) -> FloatArray:
        """Anneal from the multinomial alone. Returns values and standard errors, (2, n_lengths)."""
        work = partial(_anneal_locally, self.field, self.length_scale, effort, self.seed)
        task = "Estimating the local normaliser"
        return np.transpose(map_with_progress(work, lengths.tolist(), map_, task))

    def _draw_documents(self, count: int, length: int, rng: np.random.Generator) -> Sparse:
        """`count` documents of one length, (count, n_words).

        The draws are exact where all documents can be listed. Otherwise they are annealed chains,
        resampled by weight and then moved on.
        """
        if not length:
            return sparse.csr_array((count, len(self.theta)), dtype=np.int64)
        if self.is_exact(length):
            documents = all_documents(len(self.theta), length)
            probabilities = softmax(log_weights(self.field, documents, self.length_scale))
            return documents[rng.choice(len(probabilities), count, p=probabilities)]
        annealer = self.annealer(length, rng)
        if self.is_multinomial:
            return annealer.anneal(0, count, steps=0).documents
        strata = annealer.run(fewest=_CHAINS_PER_DRAW * count)
        picks = resample(softmax(np.concatenate([one.log_terms() for one in strata])), count, rng)
        drawn, first = [], 0
        for chains in strata:
            end = first + len(chains.log_weights)
            if len(own := picks[(first <= picks) & (picks < end)] - first):
                drawn.append(annealer.equilibrate(chains.mode, chains.documents[own], _SWEEPS))
            first = end
        return sparse.vstack(drawn, format="csr")[rng.permutation(count)]

    def _excess(self, lengths: IntArray, map_: Map) -> tuple[FloatArray, FloatArray]:
        """The excess in use and its standard error. A local estimate's error is NaN."""
        if self.local is not None:
            return self.local.at(lengths, self.length_scale), np.full(len(lengths), np.nan)
        return self._true_excess(lengths, map_)

    def _true_excess(self, lengths: IntArray, map_: Map) -> tuple[FloatArray, FloatArray]:
        """The excess and its standard error at each length, even if a local curve is in use."""
        if self.is_multinomial or not len(lengths):
            return np.zeros(len(lengths)), np.zeros(len(lengths))
        wanted = set(lengths.tolist()) - self.estimates.keys()
        knots = {knot for length in wanted for knot in self._knots(length)} - self.estimates.keys()
        annealed = [length for length in wanted | knots if not self.is_exact(length)]
        self._search_around(annealed, map_, "Searching for modes")
        task = "Estimating the normaliser"
        _compute_missing(self.estimates, self._estimate, knots, map_, task)
        _compute_missing(self.estimates, self._interpolate, wanted, map_, task)
        values, errors = np.transpose([self.estimates[length] for length in lengths.tolist()])
        return values, errors

    def _lower_bound(self, length: int) -> float:
        """Jensen's lower bound on the excess."""
        if length not in self._lower_bounds:
            elbo = 0.0 if self.is_multinomial else self.modes(length).elbos[0]
            self._lower_bounds[length] = float(length * elbo)
        return self._lower_bounds[length]

    def _entry_bound(self, lengths: Any) -> Any:
        """ω L(L − 1)·max Φ. It is never above eq 13, since λ_max(Φ) ≥ max Φ for a zero diagonal."""
        largest = self.field.phi.values.max(initial=0.0)
        return pair_weight(lengths, self.length_scale) * lengths * (lengths - 1) * largest

    def _eigenvalue_bound(self, lengths: IntArray) -> FloatArray:
        """Eq 13: the excess is at most ω L² λ_max(Φ)."""
        largest = largest_eigenvalue(self.phi)
        return pair_weight(lengths, self.length_scale) * lengths * lengths * largest

    def modes(self, length: int) -> Modes:
        """The modes that matter at this length, followed from the grid points on either side."""
        points = self._grid_around(length)
        _compute_missing(self._grid_modes, self._search_grid_point, points, serial_map)
        nearby = [self._grid_modes[point] for point in points]
        starts = np.vstack([self.field.theta, *(one.log_shares for one in nearby)])
        tolerance = min(1e-5, 1e-3 / max(length, 1))
        modes = mirror_ascent(self.field, self._strength(length), starts, tolerance)
        choices = max((one.unlisted_choices for one in nearby), default=0)
        leading = length * (modes.elbos[0] - modes.elbos) <= MODE_MARGIN
        return modes.select(leading)._replace(unlisted_choices=choices)

    def annealer(self, length: int, rng: np.random.Generator) -> Annealer:
        weight = pair_weight(length, self.length_scale)
        return Annealer(self.field, self.modes(length), length, weight, rng)

    def is_exact(self, length: int) -> bool:
        """Whether the documents of this length are few enough to sum over."""
        bars = len(self.theta) - 1
        smaller = min(length, bars)
        return length < 2 or (smaller <= 20 and comb(length + bars, smaller) <= self.enumerated)

    def rough_table(self, shortest: int, longest: int, map_: Map) -> tuple[IntArray, FloatArray]:
        """Lengths that span the range, and their rough excesses, for linear interpolation."""
        if self.local is not None:
            knots = np.unique(np.geomspace(1, 2**31, 31 * 16 + 1).round().astype(np.int64))
            knots = np.append(0, knots)
            return knots, self.local.at(knots, self.length_scale)
        rough = {} if self.is_multinomial else self.rough_estimates(shortest, longest, map_)
        values = [0.0, 0.0, *(estimate.excess for estimate in rough.values())]
        return np.array([0, 1, *rough]), np.array(values)

    def rough_estimates(
        self, shortest: float, longest: float, map_: Map
    ) -> dict[int, RoughEstimate]:
        """Rough estimates at those of the lengths 4, 8, 11, 16, 23, ... that span the range."""
        knots = np.append(4, np.round(2 ** np.arange(3, 34, 0.5))).astype(np.int64)
        first = max(int(np.searchsorted(knots, shortest, "right")) - 1, 0)
        span = knots[first : np.searchsorted(knots, longest) + 1].tolist()
        self._search_around(span, map_)
        _compute_missing(self._rough_estimates, self._rough_estimate, span, map_)
        return {length: self._rough_estimates[length] for length in span}

    def _strength(self, length: int) -> float:
        return float(coupling(length, self.length_scale))

    def _grid_around(self, length: int) -> list[int]:
        """The two points around this length's coupling, on a grid that all lengths share."""
        if not (strength := self._strength(length)):
            return []
        below = int(np.floor(_GRID_PER_DOUBLING * np.log2(strength / self._top_coupling)))
        return [below, below + 1]

    @property
    def _top_coupling(self) -> float:
        """Just over the greatest coupling, so that the grid has no modes that no length has."""
        return 1.0 if self.length_scale is None else 1.001 * greatest_coupling(self.length_scale)

    def _search_grid_point(self, point: int) -> Modes:
        strength = self._top_coupling * 2 ** (point / _GRID_PER_DOUBLING)
        return find_modes(self.field, strength, self.start_documents)

    def _search_around(self, lengths: Iterable[int], map_: Map, task: str | None = None) -> None:
        points = {point for length in lengths for point in self._grid_around(length)}
        _compute_missing(self._grid_modes, self._search_grid_point, points, map_, task)

    def _knots(self, length: int) -> tuple[int, ...]:
        """The lengths to estimate: this one, or the two between which it is interpolated."""
        if length <= _EVERY_LENGTH or self.is_exact(length):
            return (length,)
        place = np.floor(8 * np.log2(length))
        low, high = int(np.floor(2 ** (place / 8))), int(np.floor(2 ** ((place + 1) / 8)))
        return (length,) if length in (low, high) else (low, high)

    def _estimate(self, length: int) -> Estimate:
        if length < 2:
            return Estimate(0.0, 0.0)
        if self.is_exact(length):
            documents = all_documents(len(self.field.theta), length)
            terms = log_weights(self.field, documents, self.length_scale)
            return Estimate(float(np.logaddexp.reduce(terms)), 0.0)
        annealer = self.annealer(length, np.random.default_rng([self.seed, length]))
        value, error = annealer.estimate()
        upper = self._entry_bound(length)
        return Estimate(float(min(max(value, annealer.lower_bound), upper)), error)

    def _interpolate(self, length: int) -> Estimate:
        """Compute the lower bound, which holds the growth with L, and interpolate the gap."""
        knots = self._knots(length)
        gaps = [self.estimates[knot].value - self._lower_bound(knot) for knot in knots]
        error = np.hypot(max(self.estimates[knot].error for knot in knots), np.ptp(gaps) / 3)
        lower, upper = self._lower_bound(length), self._entry_bound(length)
        return Estimate(float(min(lower + np.interp(length, knots, gaps), upper)), float(error))

    def _rough_estimate(self, length: int) -> RoughEstimate:
        modes = self.modes(length).select(slice(_ROUGH_MODES))._replace(unlisted_choices=0)
        rng = np.random.default_rng([self.seed, length, 1])
        weight = pair_weight(length, self.length_scale)
        strata = Annealer(self.field, modes, length, weight, rng).run(effort=0.4)
        masses = np.array([np.logaddexp.reduce(chains.log_terms()) for chains in strata])
        total = np.logaddexp.reduce(masses)
        excess = float(max(total, length * modes.elbos[0]))
        return RoughEstimate(excess, modes, np.exp(masses - total))


def _compute_missing(
    known: dict[int, Any],
    compute: Callable[[int], Any],
    keys: Iterable[int],
    map_: Map,
    description: str | None = None,
) -> None:
    """Add `compute(key)` to `known` for each missing key, the largest and slowest first."""
    missing = sorted(set(keys) - known.keys(), reverse=True)
    if description is None or not missing:
        known.update(zip(missing, map_(compute, missing), strict=True))
    else:
        results = map_with_progress(compute, missing, map_, description)
        known.update(zip(missing, results, strict=True))


def all_documents(n_words: int, length: int) -> Sparse:
    """Every vector of counts that adds up to `length`, one in each row."""
    if n_words == 1:
        return sparse.csr_array([[length]])
    count = comb(length + n_words - 1, n_words - 1)
    if length < n_words:
        bags = combinations_with_replacement(range(n_words), length)
        words = np.fromiter(chain.from_iterable(bags), np.int64)
        parts = (np.ones_like(words), words, np.arange(count + 1) * length)
        documents = sparse.csr_array(parts, shape=(count, n_words))
        documents.sum_duplicates()
        return documents
    places = length + n_words - 1  # Stars and bars.
    bars = np.fromiter(chain.from_iterable(combinations(range(places), n_words - 1)), np.int64)
    return sparse.csr_array(np.diff(bars.reshape(count, -1), prepend=-1, append=places) - 1)


def _anneal_locally(
    field: Field, length_scale: float | None, effort: LocalEffort, seed: int, length: int
) -> Estimate:
    multinomial = Modes(field.theta[np.newaxis], np.zeros(1))
    rng = np.random.default_rng([seed, length])
    annealer = Annealer(field, multinomial, length, pair_weight(length, length_scale), rng)
    return combine([annealer.anneal(0, effort.chains, effort.temperatures)])


@kernel
def _sweep(
    field: Field, weights: FloatArray, starts: IntArray, words: IntArray, stream: Stream
) -> None:
    """Eq 9: P(word = s | the rest) ∝ exp(θ_s + 2ω Φ_s x_{−ℓ}).

    Document d has the tokens `words[starts[d]:starts[d + 1]]` and ω = `weights[d]`.
    """
    logits, cumulative = np.empty((2, len(field.theta)))
    for document, weight in enumerate(weights):
        tokens = words[starts[document] : starts[document + 1]]
        shuffle(tokens, stream)
        logits[:] = field.theta
        for word in tokens:
            add_row(field.phi, word, 2 * weight, logits)
        for place in range(len(tokens)):
            add_row(field.phi, tokens[place], -2 * weight, logits)
            top, total = logits.max(), 0.0
            for word, logit in enumerate(logits):
                total += math.exp(logit - top)
                cumulative[word] = total
            tokens[place] = np.searchsorted(cumulative[:-1], uniform(stream) * total)
            add_row(field.phi, tokens[place], 2 * weight, logits)
