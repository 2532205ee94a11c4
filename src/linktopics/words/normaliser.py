"""The log partition function A_L for every length: its bounds and its estimates."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import eigsh

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map, serial_map
from linktopics.words.annealing import Annealer, Estimate, combine
from linktopics.words.field import (
    Field,
    all_documents,
    coupling,
    greatest_coupling,
    is_enumerable,
    lengths_of,
    log_weights,
    map_with_progress,
    pair_weight,
    to_square,
)
from linktopics.words.modes import MARGIN, Modes, climb, find_modes

# Upper bounds on A_L less the multinomial's (Inouye et al. 2015, appendix B).


def largest_eigenvalue(phi: Sparse) -> float:
    if not phi.nnz:
        return 0.0
    if phi.shape[0] <= 200:
        return float(np.linalg.eigvalsh(phi.toarray())[-1])
    start = np.random.default_rng(0).random(phi.shape[0])
    return float(eigsh(phi, k=1, which="LA", v0=start, return_eigenvectors=False)[0])


def eigenvalue_bound(phi: Sparse, lengths: Any, length_scale: float | None) -> FloatArray:
    """Eq 13: ω L² λ_max(Φ)."""
    return pair_weight(lengths, length_scale) * lengths * lengths * largest_eigenvalue(phi)


def entry_bound(entries: FloatArray, lengths: Any, length_scale: float | None) -> FloatArray:
    """ω L(L − 1)·max Φ. It is never above eq 13, since λ_max(Φ) ≥ max Φ for a zero diagonal."""
    return pair_weight(lengths, length_scale) * lengths * (lengths - 1) * entries.max(initial=0.0)


# The published normaliser: annealing from the multinomial alone, and a curve above it.
#
# It describes the neighbourhood of ordinary documents. Modes that the chains never reach are
# missing from it, so it can lie far below the true A_L.


class LocalCurve(NamedTuple):
    """A_L less the multinomial's ≈ a·ω(L)·L² (Inouye et al. 2015, Figure 5)."""

    coefficient: float  # a
    lengths: IntArray
    values: FloatArray
    errors: FloatArray

    def at(self, lengths: Any, length_scale: float | None) -> FloatArray:
        return self.coefficient * pair_weight(lengths, length_scale) * lengths * lengths


class LocalEffort(NamedTuple):
    lengths: int
    chains: int
    temperatures: int


PUBLISHED = LocalEffort(50, 100, 100)
QUICK = LocalEffort(8, 20, 50)


def fit_local_curve(
    field: Field,
    length_scale: float | None,
    mean_length: float,
    effort: LocalEffort,
    seed: int,
    run: Map,
) -> LocalCurve:
    """The smallest a whose curve lies above every estimate plus two standard errors."""
    lengths = np.unique(np.round(np.linspace(0.5, 3, effort.lengths) * mean_length).clip(2))
    lengths = lengths.astype(np.int64)
    values, errors = local_estimates(field, length_scale, lengths, effort, seed, run)
    ratios = (values + 2 * errors) / (pair_weight(lengths, length_scale) * lengths * lengths)
    return LocalCurve(float(ratios.max()), lengths, values, errors)


def local_estimates(
    field: Field,
    length_scale: float | None,
    lengths: IntArray,
    effort: LocalEffort,
    seed: int,
    run: Map,
) -> FloatArray:
    """A row of values and a row of standard errors."""
    work = partial(_anneal, field, length_scale, effort, seed)
    return np.transpose(map_with_progress(work, lengths.tolist(), run, "Normalising locally"))


def _anneal(
    field: Field, length_scale: float | None, effort: LocalEffort, seed: int, length: int
) -> Estimate:
    multinomial = Modes(field.theta[np.newaxis], np.zeros(1))
    random = np.random.default_rng([seed, length])
    annealer = Annealer(field, multinomial, length, pair_weight(length, length_scale), random)
    return combine([annealer.anneal(0, effort.chains, effort.temperatures)])


# A_L for every length. Values here are *excesses*: A_L less the multinomial's.

ENUMERATED = 100_000  # Documents, at most.
_EVERY_LENGTH = 256  # Up to here each length is annealed; past it, eight in each doubling.
_RUNGS_PER_DOUBLING = 2
_SURVEYED = 12  # Modes, at most.


class Survey(NamedTuple):
    """A quick look at one length."""

    excess: float
    modes: Modes
    masses: FloatArray  # The share of the probability around each mode.


class Normaliser:
    """An LPMRF's parameters, and what is known so far of its normaliser.

    Each result depends on the seed and the length alone, not on what else was asked, or when.
    """

    def __init__(
        self,
        field: Field,
        length_scale: float | None,
        hints: Sparse | None = None,
        seed: int = 0,
        enumerated: int = ENUMERATED,
    ) -> None:
        self.field, self.length_scale, self.hints, self.seed = field, length_scale, hints, seed
        self.enumerated = enumerated
        self.local: LocalCurve | None = None  # If set, it stands in for the true values.
        self.estimates: dict[int, Estimate] = {}
        self._surveys: dict[int, Survey] = {}
        self._rungs: dict[int, Modes] = {}
        self._lower_bounds: dict[int, float] = {}

    @property
    def is_multinomial(self) -> bool:
        return not len(self.field.phi.values)

    def log_probabilities(
        self, counts: Sparse, run: Map = serial_map, rough: bool = False
    ) -> FloatArray:
        """`rough` is within about 0.01 a token, for the inner loops of a fit."""
        lengths, logs = lengths_of(counts), log_weights(self.field, counts, self.length_scale)
        if rough:
            return logs - np.interp(lengths, *self.rough_table(lengths.min(), lengths.max(), run))
        return logs - self.excess(lengths, run)[0]

    def excess(self, lengths: IntArray, run: Map = serial_map) -> tuple[FloatArray, FloatArray]:
        """Values and standard errors. A local estimate has no known error."""
        if self.local is not None:
            return self.local.at(lengths, self.length_scale), np.full(len(lengths), np.nan)
        return self.true_excess(lengths, run)

    def true_excess(self, lengths: IntArray, run: Map) -> tuple[FloatArray, FloatArray]:
        if self.is_multinomial or not len(lengths):
            return np.zeros(len(lengths)), np.zeros(len(lengths))
        wanted = set(lengths.tolist()) - self.estimates.keys()
        knots = {knot for length in wanted for knot in self._knots(length)} - self.estimates.keys()
        annealed = [length for length in wanted | knots if not self.is_exact(length)]
        self._search_around(annealed, run, "Searching for modes")
        _fill(self.estimates, self._estimate, knots, run, "Normalising")
        _fill(self.estimates, self._interpolate, wanted, run, "Normalising")
        values, errors = np.transpose([self.estimates[length] for length in lengths.tolist()])
        return values, errors

    def bounds(self, length: int) -> tuple[float, float]:
        if length not in self._lower_bounds:
            height = 0.0 if self.is_multinomial else self.modes(length).heights[0]
            self._lower_bounds[length] = float(length * height)
        return self._lower_bounds[length], float(
            entry_bound(self.field.phi.values, length, self.length_scale)
        )

    def modes(self, length: int) -> Modes:
        """The modes that matter at this length, followed from the searches on either side."""
        rungs = self._rungs_around(length)
        _fill(self._rungs, self._rung, rungs, serial_map)
        starts = np.vstack([self.field.theta, *(self._rungs[rung].log_shares for rung in rungs)])
        slack = min(1e-5, 1e-3 / max(length, 1))
        modes = _leading(climb(self.field, self._strength(length), starts, slack), length)
        choices = max((self._rungs[rung].open_choices for rung in rungs), default=0)
        return modes._replace(open_choices=choices)

    def annealer(self, length: int, random: np.random.Generator) -> Annealer:
        weight = pair_weight(length, self.length_scale)
        return Annealer(self.field, self.modes(length), length, weight, random)

    def is_exact(self, length: int) -> bool:
        return length < 2 or is_enumerable(len(self.field.theta), length, self.enumerated)

    def rough_table(self, shortest: int, longest: int, run: Map) -> tuple[IntArray, FloatArray]:
        """Lengths that span the range, and their excesses, to be joined by straight lines."""
        if self.local is not None:
            knots = np.unique(np.geomspace(1, 2**31, 31 * 16 + 1).round().astype(np.int64))
            knots = np.append(0, knots)
            return knots, self.local.at(knots, self.length_scale)
        surveys = {} if self.is_multinomial else self.surveys(shortest, longest, run)
        values = [0.0, 0.0, *(survey.excess for survey in surveys.values())]
        return np.array([0, 1, *surveys]), np.array(values)

    def surveys(self, shortest: float, longest: float, run: Map) -> dict[int, Survey]:
        """Surveys of the lengths 4, 8, 11, 16, 23, ... that span the range."""
        knots = np.append(4, np.round(2 ** np.arange(3, 34, 0.5))).astype(np.int64)
        first = max(int(np.searchsorted(knots, shortest, "right")) - 1, 0)
        span = knots[first : np.searchsorted(knots, longest) + 1].tolist()
        self._search_around(span, run)
        _fill(self._surveys, self._survey, span, run)
        return {length: self._surveys[length] for length in span}

    def _strength(self, length: int) -> float:
        return float(coupling(length, self.length_scale))

    def _rungs_around(self, length: int) -> list[int]:
        """Modes are searched for on a ladder of couplings, which all lengths share."""
        if not (strength := self._strength(length)):
            return []
        below = int(np.floor(_RUNGS_PER_DOUBLING * np.log2(strength / self._top_rung)))
        return [below, below + 1]

    @property
    def _top_rung(self) -> float:
        """Just over the greatest coupling. Past it lie modes that no length has."""
        return 1.0 if self.length_scale is None else 1.001 * greatest_coupling(self.length_scale)

    def _rung(self, rung: int) -> Modes:
        strength = self._top_rung * 2 ** (rung / _RUNGS_PER_DOUBLING)
        return find_modes(self.field, strength, self.hints)

    def _search_around(self, lengths: Iterable[int], run: Map, task: str | None = None) -> None:
        rungs = {rung for length in lengths for rung in self._rungs_around(length)}
        _fill(self._rungs, self._rung, rungs, run, task)

    def _knots(self, length: int) -> tuple[int, ...]:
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
        upper = entry_bound(self.field.phi.values, length, self.length_scale)
        return Estimate(float(min(max(value, annealer.lower_bound), upper)), error)

    def _interpolate(self, length: int) -> Estimate:
        """The lower bound holds all that grows with the length; only the gap is interpolated."""
        knots = self._knots(length)
        gaps = [self.estimates[knot].value - self.bounds(knot)[0] for knot in knots]
        error = np.hypot(max(self.estimates[knot].error for knot in knots), np.ptp(gaps) / 3)
        lower, upper = self.bounds(length)
        return Estimate(float(min(lower + np.interp(length, knots, gaps), upper)), float(error))

    def _survey(self, length: int) -> Survey:
        modes = self.modes(length).select(slice(_SURVEYED))._replace(open_choices=0)
        random = np.random.default_rng([self.seed, length, 1])
        weight = pair_weight(length, self.length_scale)
        strata = Annealer(self.field, modes, length, weight, random).run(effort=0.4)
        masses = np.array([np.logaddexp.reduce(chains.log_terms()) for chains in strata])
        total = np.logaddexp.reduce(masses)
        return Survey(float(max(total, length * modes.heights[0])), modes, np.exp(masses - total))


def _leading(modes: Modes, length: int) -> Modes:
    return modes.select(length * (modes.heights[0] - modes.heights) <= MARGIN)


def _fill(
    known: dict[int, Any],
    compute: Callable[[int], Any],
    keys: Iterable[int],
    run: Map,
    description: str | None = None,
) -> None:
    missing = sorted(set(keys) - known.keys(), reverse=True)
    if description is None or not missing:
        known.update(zip(missing, run(compute, missing), strict=True))
    else:
        results = map_with_progress(compute, missing, run, description)
        known.update(zip(missing, results, strict=True))


# The normaliser over a range of lengths, by every method (Inouye et al. 2015, Figure 5).

_EFFORT = LocalEffort(lengths=12, chains=50, temperatures=100)


class NormaliserTable(NamedTuple):
    """Each value is A_L less what it would be without pairs."""

    length: IntArray
    lower_bound: FloatArray
    estimate: FloatArray
    standard_error: FloatArray
    upper_bound: FloatArray
    eigenvalue_bound: FloatArray
    local_estimate: FloatArray
    local_curve: FloatArray


def table_lengths(mean_length: float) -> IntArray:
    return np.unique(np.round(np.linspace(0.2, 4, 20) * mean_length).clip(2)).astype(np.int64)


def tabulate(normaliser: Normaliser, mean_length: float, run: Map) -> NormaliserTable:
    field, scale, seed = normaliser.field, normaliser.length_scale, normaliser.seed
    lengths = table_lengths(mean_length)
    values, errors = normaliser.true_excess(lengths, run)
    lower, upper = np.transpose(run(normaliser.bounds, lengths.tolist()))
    curve = normaliser.local or fit_local_curve(field, scale, mean_length, _EFFORT, seed, run)
    local, _ = local_estimates(field, scale, lengths, _EFFORT, seed, run)
    loosest = eigenvalue_bound(to_square(field.phi), lengths, scale)
    return NormaliserTable(
        lengths, lower, values, errors, upper, loosest, local, curve.at(lengths, scale)
    )
