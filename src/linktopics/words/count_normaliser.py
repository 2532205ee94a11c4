"""The log partition function A_L of the paper's LPMRF, for every length L.

Values here are *excesses*: A_L less the multinomial's, which is known (Lemma 1). `CountNormaliser`
sums over all documents where they are few, and otherwise anneals from every mode (`annealing`).
The estimate is kept between Jensen's lower bound (`modes`) and an upper bound (Inouye et al. 2015,
appendix, eq 10 to 13).

The paper's own estimate, `fit_local_curve`, anneals from the multinomial alone (Figure 5). It
misses the modes that its chains never reach, so it can lie far below the true A_L.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, combinations, combinations_with_replacement
from math import comb
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map, map_with_progress, serial_map
from linktopics.words.annealing import Annealer, Estimate, combine
from linktopics.words.distribution import (
    MAX_ENUMERATED,
    NormaliserTable,
    largest_eigenvalue,
    table_lengths,
)
from linktopics.words.field import (
    Field,
    coupling,
    fit_multinomial,
    greatest_coupling,
    lengths_of,
    log_weights,
    pair_weight,
    to_square,
)
from linktopics.words.modes import MODE_MARGIN, Modes, find_modes, mirror_ascent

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
    lengths: IntArray
    values: FloatArray
    errors: FloatArray

    def at(self, lengths: Any, length_scale: float | None) -> FloatArray:
        """The curve's value at each length."""
        return self.coefficient * pair_weight(lengths, length_scale) * lengths * lengths


class RoughEstimate(NamedTuple):
    """A quick estimate at one length, from a few chains."""

    excess: float
    modes: Modes
    masses: FloatArray  # The share of the probability around each mode.


class CountNormaliser:
    """An LPMRF's parameters, and a cache of what is known of its normaliser.

    Each result depends on the seed and the length alone, not on what else was asked, or when.

    Parameters
    ----------
    field, length_scale : θ and Φ, and the scale of ω(L).
    start_documents : (n, n_words), real documents from which the search for modes also starts.
    enumerated : the sum is exact at lengths that have at most this many documents.
    """

    def __init__(
        self,
        field: Field,
        length_scale: float | None,
        start_documents: Sparse | None = None,
        seed: int = 0,
        enumerated: int = MAX_ENUMERATED,
    ) -> None:
        self.field, self.length_scale, self.seed = field, length_scale, seed
        self.start_documents, self.enumerated = start_documents, enumerated
        self.local: LocalCurve | None = None  # If set, it stands in for the true values.
        self.estimates: dict[int, Estimate] = {}
        self._rough_estimates: dict[int, RoughEstimate] = {}
        self._grid_modes: dict[int, Modes] = {}
        self._lower_bounds: dict[int, float] = {}

    @property
    def is_multinomial(self) -> bool:
        return not len(self.field.phi.values)

    def log_probabilities(
        self, counts: Sparse, map_: Map = serial_map, rough: bool = False
    ) -> FloatArray:
        """log P(x | L). `rough` is within about 0.01 a token, for the inner loops of a fit."""
        lengths, logs = lengths_of(counts), log_weights(self.field, counts, self.length_scale)
        if rough:
            return logs - np.interp(lengths, *self.rough_table(lengths.min(), lengths.max(), map_))
        return logs - self.excess(lengths, map_)[0]

    def excess(self, lengths: IntArray, map_: Map = serial_map) -> tuple[FloatArray, FloatArray]:
        """The excess in use and its standard error. A local estimate's error is NaN."""
        if self.local is not None:
            return self.local.at(lengths, self.length_scale), np.full(len(lengths), np.nan)
        return self.true_excess(lengths, map_)

    def true_excess(self, lengths: IntArray, map_: Map) -> tuple[FloatArray, FloatArray]:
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

    def bounds(self, length: int) -> tuple[float, float]:
        """Jensen's lower bound on the excess, and the upper bound from Φ's largest entry."""
        if length not in self._lower_bounds:
            elbo = 0.0 if self.is_multinomial else self.modes(length).elbos[0]
            self._lower_bounds[length] = float(length * elbo)
        upper = _entry_bound(self.field.phi.values, length, self.length_scale)
        return self._lower_bounds[length], float(upper)

    def modes(self, length: int) -> Modes:
        """The modes that matter at this length, followed from the grid points on either side."""
        points = self._grid_around(length)
        _compute_missing(self._grid_modes, self._search_grid_point, points, serial_map)
        nearby = [self._grid_modes[point] for point in points]
        starts = np.vstack([self.field.theta, *(one.log_shares for one in nearby)])
        tolerance = min(1e-5, 1e-3 / max(length, 1))
        modes = mirror_ascent(self.field, self._strength(length), starts, tolerance)
        choices = max((one.unlisted_choices for one in nearby), default=0)
        return _leading(modes, length)._replace(unlisted_choices=choices)

    def annealer(self, length: int, rng: np.random.Generator) -> Annealer:
        weight = pair_weight(length, self.length_scale)
        return Annealer(self.field, self.modes(length), length, weight, rng)

    def is_exact(self, length: int) -> bool:
        """Whether the documents of this length are few enough to sum over."""
        return length < 2 or _is_enumerable(len(self.field.theta), length, self.enumerated)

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
        upper = _entry_bound(self.field.phi.values, length, self.length_scale)
        return Estimate(float(min(max(value, annealer.lower_bound), upper)), error)

    def _interpolate(self, length: int) -> Estimate:
        """Compute the lower bound, which holds the growth with L, and interpolate the gap."""
        knots = self._knots(length)
        gaps = [self.estimates[knot].value - self.bounds(knot)[0] for knot in knots]
        error = np.hypot(max(self.estimates[knot].error for knot in knots), np.ptp(gaps) / 3)
        lower, upper = self.bounds(length)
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


def _leading(modes: Modes, length: int) -> Modes:
    """The modes within `MODE_MARGIN` nats of the highest."""
    return modes.select(length * (modes.elbos[0] - modes.elbos) <= MODE_MARGIN)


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


def _is_enumerable(n_words: int, length: int, limit: int) -> bool:
    """Whether at most `limit` documents have this length."""
    smaller = min(int(length), n_words - 1)
    return smaller <= 20 and comb(int(length) + n_words - 1, smaller) <= limit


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


def eigenvalue_bound(phi: Sparse, lengths: Any, length_scale: float | None) -> FloatArray:
    """Eq 13: the excess is at most ω L² λ_max(Φ)."""
    return pair_weight(lengths, length_scale) * lengths * lengths * largest_eigenvalue(phi)


def _entry_bound(entries: FloatArray, lengths: Any, length_scale: float | None) -> FloatArray:
    """ω L(L − 1)·max Φ. It is never above eq 13, since λ_max(Φ) ≥ max Φ for a zero diagonal."""
    return pair_weight(lengths, length_scale) * lengths * (lengths - 1) * entries.max(initial=0.0)


def collapsed_share(normaliser: CountNormaliser, counts: Sparse, map_: Map) -> float:
    """The share of the probability that lies on documents unlike `counts`, at the worst length.

    A mode counts for as much as its probability exceeds twice the share of documents near it.
    The coupling peaks at the length scale, so the lengths around that are checked whether or not
    any document has them.
    """
    if normaliser.is_multinomial:
        return 0.0
    unigram, mean = fit_multinomial(counts), lengths_of(counts).mean()
    counts = counts[:: -(-counts.shape[0] // _COLLAPSE_SAMPLE)]
    thresholds = counts @ unigram - _NEAR * lengths_of(counts)
    ends = (mean, normaliser.length_scale or mean)
    worst = 0.0
    for estimate in normaliser.rough_estimates(min(ends), min(2 * max(ends), 2**31), map_).values():
        near = (counts @ estimate.modes.log_shares.T >= thresholds[:, np.newaxis]).mean(axis=0)
        worst = max(worst, np.maximum(estimate.masses - 2 * near, 0.0).sum())
    return float(worst)


def fit_local_curve(
    field: Field,
    length_scale: float | None,
    mean_length: float,
    effort: LocalEffort,
    seed: int,
    map_: Map,
) -> LocalCurve:
    """The paper's normaliser: the smallest a whose curve lies two errors above every estimate.

    The estimates are at lengths from half the mean to three times it.
    """
    lengths = np.unique(np.round(np.linspace(0.5, 3, effort.lengths) * mean_length).clip(2))
    lengths = lengths.astype(np.int64)
    values, errors = local_estimates(field, length_scale, lengths, effort, seed, map_)
    ratios = (values + 2 * errors) / (pair_weight(lengths, length_scale) * lengths * lengths)
    return LocalCurve(float(ratios.max()), lengths, values, errors)


def local_estimates(
    field: Field,
    length_scale: float | None,
    lengths: IntArray,
    effort: LocalEffort,
    seed: int,
    map_: Map,
) -> FloatArray:
    """Anneal from the multinomial alone. Returns values and standard errors, (2, n_lengths)."""
    work = partial(_anneal_locally, field, length_scale, effort, seed)
    estimates = map_with_progress(work, lengths.tolist(), map_, "Estimating the local normaliser")
    return np.transpose(estimates)


def _anneal_locally(
    field: Field, length_scale: float | None, effort: LocalEffort, seed: int, length: int
) -> Estimate:
    multinomial = Modes(field.theta[np.newaxis], np.zeros(1))
    rng = np.random.default_rng([seed, length])
    annealer = Annealer(field, multinomial, length, pair_weight(length, length_scale), rng)
    return combine([annealer.anneal(0, effort.chains, effort.temperatures)])


def tabulate(normaliser: CountNormaliser, mean_length: float, map_: Map) -> NormaliserTable:
    """The excess by every method, over a range of lengths."""
    field, scale, seed = normaliser.field, normaliser.length_scale, normaliser.seed
    lengths = table_lengths(mean_length)
    values, errors = normaliser.true_excess(lengths, map_)
    lower, upper = np.transpose(map_(normaliser.bounds, lengths.tolist()))
    curve = normaliser.local or fit_local_curve(
        field, scale, mean_length, _TABLE_EFFORT, seed, map_
    )
    local, _ = local_estimates(field, scale, lengths, _TABLE_EFFORT, seed, map_)
    loosest = eigenvalue_bound(to_square(field.phi), lengths, scale)
    return NormaliserTable(
        lengths, lower, values, errors, upper, loosest, local, curve.at(lengths, scale)
    )
