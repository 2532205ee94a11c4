"""Fitting one distribution to documents, by any of the five methods.

    polya                   repeats and pairs: `PresenceDistribution`, by pseudo-likelihood
    capped                  pairs: `CountDistribution`, by pseudo-likelihood
    published               pairs: `CountDistribution`, by the Poisson regressions of the paper
    dirichlet-multinomial   repeats alone
    multinomial             neither

`Fitter.fit` is the entry point. The first two methods share `_PairFitter`, which chooses the
penalty, the cap and the length scale by the likelihood of validation documents, and rejects any
setting that *collapses*: that puts its probability on documents unlike the real ones. What differs
between the two is in `_CountFamily` and `_PresenceFamily`.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map, serial_map
from linktopics.words import count_normaliser, presence_normaliser
from linktopics.words.count_distribution import CountDistribution
from linktopics.words.count_normaliser import (
    PUBLISHED,
    QUICK,
    CountNormaliser,
    LocalEffort,
    fit_local_curve,
)
from linktopics.words.distribution import Distribution
from linktopics.words.field import (
    fit_multinomial,
    greatest_coupling,
    lengths_of,
    make_field,
    non_empty,
    pair_weight,
)
from linktopics.words.poisson_regression import fit_published
from linktopics.words.polya import DirichletMultinomial, fit_urn
from linktopics.words.presence_distribution import (
    PresenceDistribution,
    fit_size_model,
    split_presence,
)
from linktopics.words.presence_normaliser import PresenceNormaliser, affordable_chains
from linktopics.words.pseudolikelihood import (
    MAX_ENTRY,
    Candidates,
    CappedProblem,
    PairIndices,
    Solution,
    find_candidates,
)
from linktopics.words.selection import (
    EXPECTED_TRIALS,
    Hyperparameters,
    PatternSearch,
    hold_out,
    regularised,
)
from linktopics.words.word_graph import pair_evidence

POLYA, DIRICHLET_MULTINOMIAL = "polya", "dirichlet-multinomial"
METHODS = ("capped", "published", "multinomial", POLYA, DIRICHLET_MULTINOMIAL)

_MAX_COLLAPSED_SHARE = 0.01  # that a chosen setting may have
_MAX_REFITS, _BACK_OFF = 12, 0.92  # a fit that collapses is retried with growing cuts in its cap
_MIN_TO_VALIDATE = 10  # documents. A fifth of fewer gives no standard error.
_MAX_TRIAL_CELLS = 400_000  # non-zero counts in a trial fit, which bounds the search's time
# The search starts at the paper's middle length factor, and this cap × the greatest coupling.
_FIRST_LENGTH_FACTOR, _FIRST_STRENGTH = 1.5, 4.0
_MIN_LEAD = 1.0  # standard errors by which pairs must beat the simpler Dirichlet-multinomial
_AMPLE_GAIN = 2.0  # nats a document. Where weak pairs gain this, strong ones are not sought.
_START_DOCUMENTS = 16  # real documents from which the search for modes also starts


class Component(NamedTuple):
    """A fitted distribution, with the settings that it was fitted with."""

    distribution: Distribution
    settings: Hyperparameters
    collapsed_share: float | None = None  # On the documents it was fitted on, if that is known.


class Fitter(NamedTuple):
    """Fits components by one method. `fixed` holds the settings that are not to be chosen."""

    method: str
    fixed: Hyperparameters
    seed: int
    map_: Map  # Threads, for work that shares memory.
    cluster_map: Map  # A cluster if there is one, for chunks that pickle.

    @property
    def has_repeats(self) -> bool:
        return self.method in (POLYA, DIRICHLET_MULTINOMIAL)

    def fit(self, counts: Sparse, previous: Component | None = None) -> Component:
        """Fit `counts`, leaving the normaliser rough until `finish`.

        A `previous` fit of the same component gives the settings and a warm start.
        """
        counts = non_empty(counts)
        if (distribution := self._fit_without_pairs(counts, previous)) is not None:
            return Component(distribution, Hyperparameters())
        if self.method == "published":
            return self._fit_published(counts)
        if previous is None:
            fallback = _fit_dirichlet_multinomial if self.has_repeats else None
            return self._pairs.choose_and_fit(counts, fallback)
        start = Solution(previous.distribution.theta, previous.distribution.phi)
        return self._pairs.fit(counts, previous.settings, start)

    def refit(self, counts: Sparse, other: Component) -> Distribution:
        """Fit `counts` from scratch with the settings of `other`, to validate that fit."""
        counts, fitter = non_empty(counts), self._replace(fixed=other.settings)
        if (distribution := self._fit_without_pairs(counts, other)) is not None:
            return distribution
        if self.method == "published" and other.settings.penalty is not None:
            return fitter._fit_published(counts).distribution
        return fitter._pairs.fit(counts, other.settings, None).distribution

    def finish(self, component: Component, counts: Sparse) -> float:
        """Normalise a fit to `counts` and measure its pairs. Returns its collapsed share.

        A presence distribution is normalised later, when the whole collection is scored.
        Its one run would otherwise start again for the other components' longest documents.
        """
        counts, distribution = non_empty(counts), component.distribution
        if isinstance(distribution, DirichletMultinomial):
            return 0.0
        data = self._pairs.family(counts, self.seed)
        if isinstance(distribution, PresenceDistribution):
            distribution.evidence = pair_evidence(
                distribution.normaliser.field, distribution.length_scale, data.rows
            )
        else:
            if isinstance(distribution, CountDistribution) and distribution.is_local:
                self._normalise_locally(distribution.normaliser, counts, PUBLISHED)
            distribution.log_probabilities(counts, self.map_)
        known = component.collapsed_share
        return data.collapsed_share(distribution, self.map_) if known is None else known

    @property
    def _pairs(self) -> "_PairFitter":
        family = _PresenceFamily if self.has_repeats else _CountFamily
        return _PairFitter(family, self.fixed, self.seed, self.map_, self.cluster_map)

    def _fit_without_pairs(self, counts: Sparse, previous: Component | None) -> Distribution | None:
        """The fit, if the method, the documents or an earlier fit rule out pairs; else None."""
        too_short = lengths_of(counts).max(initial=0) < 2
        fell_back = previous and isinstance(previous.distribution, DirichletMultinomial)
        if not (too_short or fell_back or self.method in ("multinomial", DIRICHLET_MULTINOMIAL)):
            return None
        if self.has_repeats:
            return _fit_dirichlet_multinomial(counts)
        return _CountFamily(counts, self.seed).without_pairs()

    def _fit_published(self, counts: Sparse) -> Component:
        assert self.fixed.penalty is not None
        solution = Solution(*fit_published(counts, self.fixed.penalty, self.cluster_map))
        scale = _length_scale(counts, self.fixed)
        distribution = _CountFamily(counts, self.seed).distribution(solution, scale)
        if not distribution.normaliser.is_multinomial:
            self._normalise_locally(distribution.normaliser, counts, QUICK)
        return Component(distribution, self.fixed)

    def _normalise_locally(
        self, normaliser: CountNormaliser, counts: Sparse, effort: LocalEffort
    ) -> None:
        field, scale, mean = normaliser.field, normaliser.length_scale, lengths_of(counts).mean()
        normaliser.local = fit_local_curve(field, scale, mean, effort, self.seed, self.cluster_map)


def _fit_dirichlet_multinomial(counts: Sparse) -> DirichletMultinomial:
    return DirichletMultinomial(fit_urn(counts))


class _CountFamily:
    """One set of documents, for pairs that act on counts. `rows` is what the pairs see."""

    distinct = False
    tolerances = (2e-3, 2e-3)  # Of the solver: in a trial, and in the fit that is kept.

    def __init__(self, counts: Sparse, seed: int) -> None:
        self.rows, self._seed = counts, seed

    def first_strength(self, pairs: PairIndices) -> float:
        """The first cap to try, times the greatest coupling."""
        return _FIRST_STRENGTH

    def without_pairs(self) -> CountDistribution:
        field = make_field(fit_multinomial(self.rows), sparse.csr_array((self.rows.shape[1],) * 2))
        return CountDistribution(CountNormaliser(field, None))

    def distribution(self, solution: Solution, scale: float) -> CountDistribution:
        order = np.random.default_rng(self._seed).permutation(self.rows.shape[0])
        starts = self.rows[order[:_START_DOCUMENTS]]
        return CountDistribution(CountNormaliser(make_field(*solution), scale, starts, self._seed))

    def collapsed_share(self, distribution: Distribution, map_: Map) -> float:
        assert isinstance(distribution, CountDistribution)
        return count_normaliser.collapsed_share(distribution.normaliser, self.rows, map_)


class _PresenceFamily:
    """The same for pairs that act on presence, where `rows` holds only ones."""

    distinct = True
    tolerances = (1e-2, 3e-3)

    def __init__(self, counts: Sparse, seed: int) -> None:
        (self.rows, self._repeats), self._seed = split_presence(counts), seed
        self._lengths = lengths_of(counts)

    def first_strength(self, pairs: PairIndices) -> float:
        """The fewer of a document's pairs of words are fitted, the stronger each may be."""
        shares = self.rows.sum(axis=0) / self.rows.nnz
        return _FIRST_STRENGTH / np.sqrt(max(2 * shares[pairs.first] @ shares[pairs.second], 0.01))

    def without_pairs(self) -> PresenceDistribution:
        none = PairIndices(*np.zeros((2, 0), np.int32))
        problem = CappedProblem(self.rows, none, None, serial_map, distinct=True)
        return self.distribution(problem.solve(penalty=1, cap=1), None)

    def distribution(self, solution: Solution, scale: float | None) -> PresenceDistribution:
        n_chains = affordable_chains(self.rows.shape[1], int(lengths_of(self.rows).max()))
        normaliser = PresenceNormaliser(make_field(*solution), scale, n_chains, self._seed)
        return PresenceDistribution(normaliser, *self._exact_factors)

    def collapsed_share(self, distribution: Distribution, map_: Map) -> float:
        assert isinstance(distribution, PresenceDistribution)
        return presence_normaliser.collapsed_share(distribution.normaliser, self.rows, map_)

    @cached_property
    def _exact_factors(self) -> tuple[FloatArray, FloatArray]:
        """The size model and the urn, which do not depend on the pairs."""
        size_coefficients = fit_size_model(lengths_of(self.rows), self._lengths, self.rows.shape[1])
        return size_coefficients, fit_urn(self._repeats, self.rows)


_Family: TypeAlias = _CountFamily | _PresenceFamily


class _PairFitter(NamedTuple):
    """Fits capped pairs of either family by pseudo-likelihood."""

    family: type[_Family]
    fixed: Hyperparameters
    seed: int
    map_: Map
    cluster_map: Map

    def fit(self, counts: Sparse, settings: Any, start: Solution | None) -> Component:
        """Fit with given `settings`, and regularise further for as long as the fit collapses.

        Settings that were safe in a trial can collapse on all the documents.
        """
        data = self.family(counts, self.seed)
        if settings.cap is None:
            return Component(data.without_pairs(), Hyperparameters())
        scale, pairs = _length_scale(data.rows, settings), self._candidates(data).pairs
        problem = CappedProblem(data.rows, pairs, scale, self.cluster_map, data.distinct)
        for attempt in range(1, _MAX_REFITS + 1):
            penalty = settings.penalty * counts.shape[0]
            start = problem.solve(penalty, settings.cap, start, tolerance=data.tolerances[1])
            distribution = data.distribution(start, scale)
            safer = regularised(settings, self.fixed, _BACK_OFF**attempt)
            if safer == settings:
                return Component(distribution, settings)
            if (share := data.collapsed_share(distribution, self.map_)) <= _MAX_COLLAPSED_SHARE:
                return Component(distribution, settings, share)
            settings = safer
        return Component(data.without_pairs(), Hyperparameters())

    def choose_and_fit(
        self, counts: Sparse, fallback: Callable[[Sparse], Distribution] | None = None
    ) -> Component:
        """Choose the open settings on validation documents, and then fit all of `counts`.

        Unless a penalty or a cap is fixed, `fallback` is fitted if pairs do not clearly beat it.
        """
        whole = self.family(counts, self.seed)
        may_fall_back = not (self.fixed.cap or self.fixed.penalty)
        if None not in self.fixed or counts.shape[0] < _MIN_TO_VALIDATE:
            if fallback and may_fall_back:
                return Component(fallback(counts), Hyperparameters())
            return self.fit(counts, self._first_settings(whole, self._candidates(whole)), None)
        training, validation = (counts[rows] for rows in _trial_rows(counts, self.seed))
        data = self.family(training, self.seed)
        baseline = data.without_pairs().log_probabilities(validation, self.map_)
        search, start, logs = self._search(whole, data, validation, baseline)
        if fallback and may_fall_back:
            gains = logs if search.best_gain > 0 else baseline
            gains = gains - fallback(training).log_probabilities(validation, self.map_)
            if gains.mean() <= _MIN_LEAD * gains.std(ddof=1) / np.sqrt(len(gains)):
                return Component(fallback(counts), Hyperparameters())
        helps = search.best_gain > 0 or not may_fall_back
        return self.fit(counts, search.best if helps else Hyperparameters(), start)

    def _search(
        self, whole: _Family, data: _Family, validation: Sparse, baseline: FloatArray
    ) -> tuple[PatternSearch, Solution, FloatArray]:
        """Search the settings by fitting `data`, the training part of `whole`.

        `baseline` is the log probabilities of `validation` without pairs. Returns the finished
        search, the best trial's solution, and its log probabilities of `validation`.
        """
        candidates = self._candidates(data)
        solutions: dict[Hyperparameters, Solution] = {}
        gains: dict[Hyperparameters, float] = {}
        logs: dict[Hyperparameters, FloatArray] = {}

        def gain(settings: Any) -> float:
            collapsed = (one for one in gains if gains[one] == -np.inf)
            if data.distinct and any(_as_strong(settings, one) for one in collapsed):
                return -np.inf
            scale = _length_scale(whole.rows, settings)
            problem = CappedProblem(
                data.rows, candidates.pairs, scale, self.cluster_map, data.distinct
            )
            start = solutions[max(gains, key=gains.__getitem__)] if gains else None
            start = start if max(gains.values(), default=0) > 0 else None
            penalty = settings.penalty * whole.rows.shape[0]
            solution = problem.solve(penalty, settings.cap, start, tolerance=data.tolerances[0])
            distribution = data.distribution(solution, scale)
            solutions[settings], gains[settings] = solution, -np.inf
            if data.collapsed_share(distribution, self.map_) <= _MAX_COLLAPSED_SHARE:
                logs[settings] = distribution.log_probabilities(validation, self.map_, rough=True)
                gains[settings] = logs[settings].sum() - baseline.sum()
            advance(1)
            return gains[settings]

        first, fixed = self._first_settings(whole, candidates), self.fixed
        if data.distinct:  # On presence, the cap makes up for any other length factor.
            fixed = fixed._replace(length_factor=first.length_factor)
        with progress.task("Choosing settings", EXPECTED_TRIALS) as advance:
            search = PatternSearch(gain, first, fixed)
            search.run()
            # Only on presence: on counts, strong pairs always collapse.
            if data.distinct and search.best_gain < _AMPLE_GAIN * validation.shape[0]:
                search.try_few_strong_pairs()
        return search, solutions[search.best], logs.get(search.best, baseline)

    def _first_settings(self, data: _Family, candidates: Candidates) -> Hyperparameters:
        """A moderate cap, and a penalty that a typical excess of co-occurrences just passes."""
        first = Hyperparameters(length_factor=self.fixed.length_factor or _FIRST_LENGTH_FACTOR)
        lengths, scale = lengths_of(data.rows), _length_scale(data.rows, first)
        weight = np.average(pair_weight(lengths, scale), weights=lengths**2.0)
        penalty = float(4 * weight * max(candidates.noise, 2.0) / len(lengths))
        strength = data.first_strength(candidates.pairs)
        cap = float(min(strength / greatest_coupling(scale), MAX_ENTRY))
        return first._replace(penalty=self.fixed.penalty or penalty, cap=self.fixed.cap or cap)

    def _candidates(self, data: _Family) -> Candidates:
        """The pairs to fit, with each document weighted by its ω."""
        lengths = lengths_of(data.rows)
        factor = self.fixed.length_factor or _FIRST_LENGTH_FACTOR
        weights = pair_weight(lengths, factor * lengths.mean())
        weights /= np.average(weights, weights=lengths**2.0)
        return find_candidates(data.rows, weights, self.cluster_map)


def _length_scale(rows: Sparse, settings: Hyperparameters) -> float:
    """c·L̄, the scale of ω."""
    return float(settings.length_factor * lengths_of(rows).mean())


def _as_strong(settings: Any, other: Any) -> bool:
    """Whether the two differ in the cap alone, and that of `settings` is hardly lower."""
    return settings._replace(cap=other.cap) == other and settings.cap > 0.95 * other.cap


def _trial_rows(counts: Sparse, seed: int) -> tuple[IntArray, IntArray]:
    """The rows that trials fit, a sample if there are many, and the rows that score them."""
    training, validation = hold_out(counts, seed)
    return training[: max(1000, counts.shape[0] * _MAX_TRIAL_CELLS // counts.nnz)], validation
