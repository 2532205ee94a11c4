"""Fitting one distribution to documents, by any of the methods."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map, serial_map
from linktopics.words import presence_normaliser
from linktopics.words.count_distribution import CountLaw, Law
from linktopics.words.field import (
    fit_multinomial,
    greatest_coupling,
    lengths_of,
    make_field,
    pair_weight,
)
from linktopics.words.normaliser import PUBLISHED, QUICK, LocalEffort, Normaliser, fit_local_curve
from linktopics.words.poisson_regression import fit_published
from linktopics.words.polya import UrnLaw, fit_urn, fit_variety
from linktopics.words.presence_distribution import PresenceLaw, first_uses, weigh_pairs
from linktopics.words.presence_normaliser import Ladder, affordable_chains
from linktopics.words.pseudolikelihood import (
    LARGEST_ENTRY,
    Candidates,
    CappedProblem,
    Solution,
    WordPairs,
    find_candidates,
)
from linktopics.words.selection import (
    EXPECTED_TRIALS,
    Hyperparameters,
    PatternSearch,
    collapsed_share,
    gentler,
    hold_out,
)

# What differs between pairs that act on counts and pairs that act on presence.
#
# A family holds one set of documents. The choice of settings and the solver are shared.

_HINTS = 16
_FIRST_PULL = 4.0


class CountFamily:
    distinct = False
    tolerances = (2e-3, 2e-3)  # Of the solver: in a trial, and in the fit that is kept.

    def __init__(self, counts: Sparse, seed: int) -> None:
        self.rows, self._seed = counts, seed

    def first_pull(self, pairs: WordPairs) -> float:
        """The first cap to try, times the greatest coupling."""
        return _FIRST_PULL

    def without_pairs(self) -> CountLaw:
        field = make_field(fit_multinomial(self.rows), sparse.csr_array((self.rows.shape[1],) * 2))
        return CountLaw(Normaliser(field, None))

    def law(self, solution: Solution, scale: float) -> CountLaw:
        hints = np.random.default_rng(self._seed).permutation(self.rows.shape[0])[:_HINTS]
        return CountLaw(Normaliser(make_field(*solution), scale, self.rows[hints], self._seed))

    def collapsed_share(self, law: Law, run: Map) -> float:
        assert isinstance(law, CountLaw)
        return collapsed_share(law.normaliser, self.rows, run)


class PresenceFamily:
    distinct = True
    tolerances = (1e-2, 3e-3)

    def __init__(self, counts: Sparse, seed: int) -> None:
        (self.rows, self._repeats), self._seed = first_uses(counts), seed
        self._lengths = lengths_of(counts)

    def first_pull(self, pairs: WordPairs) -> float:
        """The fewer of a document's pairs of words are fitted, the stronger each may be."""
        shares = self.rows.sum(axis=0) / self.rows.nnz
        return _FIRST_PULL / np.sqrt(max(2 * shares[pairs.first] @ shares[pairs.second], 0.01))

    def without_pairs(self) -> PresenceLaw:
        none = WordPairs(*np.zeros((2, 0), np.int32))
        return self.law(CappedProblem(self.rows, none, None, serial_map, True).solve(1, 1), None)

    def law(self, solution: Solution, scale: float | None) -> PresenceLaw:
        n_chains = affordable_chains(self.rows.shape[1], int(lengths_of(self.rows).max()))
        return PresenceLaw(Ladder(make_field(*solution), scale, n_chains, self._seed), *self._base)

    def collapsed_share(self, law: Law, run: Map) -> float:
        assert isinstance(law, PresenceLaw)
        return presence_normaliser.collapsed_share(law.ladder, self.rows, run)

    @cached_property
    def _base(self) -> tuple[FloatArray, FloatArray]:
        """The variety and the urn, which do not depend on the pairs."""
        variety = fit_variety(lengths_of(self.rows), self._lengths, self.rows.shape[1])
        return variety, fit_urn(self._repeats, self.rows)


Family: TypeAlias = CountFamily | PresenceFamily


# Fitting capped pairs, with the settings that validation documents choose.

SOUND = 0.01  # The collapsed share that a chosen setting may have.
_FEWEST_TO_VALIDATE = 10
_MOST_TRIAL_CELLS = 400_000
_FIRST_LENGTH_FACTOR = 1.5
_LEAD = 1.0  # Standard errors by which a rival must be beaten.
_AMPLE_GAIN = 2.0  # Nats a document. Where weak pairs gain this, no time goes on another start.


class Component(NamedTuple):
    law: Law
    settings: Hyperparameters
    collapsed_share: float | None = None  # On the documents it was fitted on, if that is known.


class PairFitter(NamedTuple):
    family: type[Family]
    fixed: Hyperparameters
    seed: int
    run: Map
    spread: Map

    def fit(self, counts: Sparse, settings: Any, start: Solution | None) -> Component:
        """More documents than were tried can tip a model over, so the fit backs off until sound."""
        data = self.family(counts, self.seed)
        if settings.cap is None:
            return Component(data.without_pairs(), Hyperparameters())
        scale, pairs = length_scale(data.rows, settings), self._candidates(data).pairs
        problem = CappedProblem(data.rows, pairs, scale, self.spread, data.distinct)
        for attempt in range(1, 13):
            penalty = settings.penalty * counts.shape[0]
            start = problem.solve(penalty, settings.cap, start, tolerance=data.tolerances[1])
            law, retreat = data.law(start, scale), gentler(settings, self.fixed, 0.92**attempt)
            if retreat == settings:
                return Component(law, settings)
            if (share := data.collapsed_share(law, self.run)) <= SOUND:
                return Component(law, settings, share)
            settings = retreat
        return Component(data.without_pairs(), Hyperparameters())

    def choose_and_fit(
        self, counts: Sparse, rival: Callable[[Sparse], Law] | None = None
    ) -> Component:
        """Unless a penalty or a cap is fixed, the `rival` is fitted instead if it holds its own."""
        whole, is_open = self.family(counts, self.seed), not (self.fixed.cap or self.fixed.penalty)
        if None not in self.fixed or counts.shape[0] < _FEWEST_TO_VALIDATE:
            if rival and is_open:
                return Component(rival(counts), Hyperparameters())
            return self.fit(counts, self._first_settings(whole, self._candidates(whole)), None)
        training, validation = (counts[rows] for rows in _trial_rows(counts, self.seed))
        data = self.family(training, self.seed)
        baseline = data.without_pairs().log_probabilities(validation, self.run)
        search, start, logs = self._search(whole, data, validation, baseline)
        if rival and is_open:
            leads = logs if search.best_gain > 0 else baseline
            leads = leads - rival(training).log_probabilities(validation, self.run)
            if leads.mean() <= _LEAD * leads.std(ddof=1) / np.sqrt(len(leads)):
                return Component(rival(counts), Hyperparameters())
        helps = search.best_gain > 0 or not is_open
        return self.fit(counts, search.best if helps else Hyperparameters(), start)

    def _search(
        self, whole: Family, data: Family, validation: Sparse, baseline: FloatArray
    ) -> tuple[PatternSearch, Solution, FloatArray]:
        """With the best trial's solution, and its log probabilities of `validation`."""
        candidates = self._candidates(data)
        solutions: dict[Hyperparameters, Solution] = {}
        gains: dict[Hyperparameters, float] = {}
        logs: dict[Hyperparameters, FloatArray] = {}

        def gain(settings: Any) -> float:
            collapsed = (one for one in gains if gains[one] == -np.inf)
            if data.distinct and any(_as_bold(settings, one) for one in collapsed):
                return -np.inf
            scale = length_scale(whole.rows, settings)
            problem = CappedProblem(data.rows, candidates.pairs, scale, self.spread, data.distinct)
            start = solutions[max(gains, key=gains.__getitem__)] if gains else None
            start = start if max(gains.values(), default=0) > 0 else None
            penalty = settings.penalty * whole.rows.shape[0]
            solution = problem.solve(penalty, settings.cap, start, tolerance=data.tolerances[0])
            law = data.law(solution, scale)
            solutions[settings], gains[settings] = solution, -np.inf
            if data.collapsed_share(law, self.run) <= SOUND:
                logs[settings] = law.log_probabilities(validation, self.run, rough=True)
                gains[settings] = logs[settings].sum() - baseline.sum()
            advance(1)
            return gains[settings]

        first, fixed = self._first_settings(whole, candidates), self.fixed
        if data.distinct:  # On presence, the cap makes up for any other length factor.
            fixed = fixed._replace(length_factor=first.length_factor)
        with progress.task("Choosing settings", EXPECTED_TRIALS) as advance:
            search = PatternSearch(gain, first, fixed)
            search.run()
            # On counts, strong pairs collapse.
            if data.distinct and search.best_gain < _AMPLE_GAIN * validation.shape[0]:
                search.try_few_strong_pairs()
        return search, solutions[search.best], logs.get(search.best, baseline)

    def _first_settings(self, data: Family, candidates: Candidates) -> Hyperparameters:
        """A penalty that a pair passes with a typical excess of meetings, and a moderate cap."""
        first = Hyperparameters(length_factor=self.fixed.length_factor or _FIRST_LENGTH_FACTOR)
        lengths, scale = lengths_of(data.rows), length_scale(data.rows, first)
        weight = np.average(pair_weight(lengths, scale), weights=lengths**2.0)
        penalty = float(4 * weight * max(candidates.noise, 2.0) / len(lengths))
        pull = data.first_pull(candidates.pairs)
        cap = float(min(pull / greatest_coupling(scale), LARGEST_ENTRY))
        return first._replace(penalty=self.fixed.penalty or penalty, cap=self.fixed.cap or cap)

    def _candidates(self, data: Family) -> Candidates:
        lengths = lengths_of(data.rows)
        factor = self.fixed.length_factor or _FIRST_LENGTH_FACTOR
        weights = pair_weight(lengths, factor * lengths.mean())
        weights /= np.average(weights, weights=lengths**2.0)
        return find_candidates(data.rows, weights, self.spread)


def length_scale(rows: Sparse, settings: Hyperparameters) -> float:
    return float(settings.length_factor * lengths_of(rows).mean())


def _as_bold(settings: Any, other: Any) -> bool:
    """Whether the two differ in the cap alone, and that of `settings` is hardly lower."""
    return settings._replace(cap=other.cap) == other and settings.cap > 0.95 * other.cap


def _trial_rows(counts: Sparse, seed: int) -> tuple[IntArray, IntArray]:
    """Of a large collection, trials fit only a sample."""
    training, validation = hold_out(counts, seed)
    return training[: max(1000, counts.shape[0] * _MOST_TRIAL_CELLS // counts.nnz)], validation


# Fitting one law to documents, by any of the methods.

POLYA, URN = "polya", "dirichlet-multinomial"
METHODS = ("capped", "published", "multinomial", POLYA, URN)


class Fitter(NamedTuple):
    method: str
    fixed: Hyperparameters
    seed: int
    run: Map  # Threads, for work that shares memory.
    spread: Map  # A cluster if there is one, for chunks that pickle.

    @property
    def has_repeats(self) -> bool:
        return self.method in (POLYA, URN)

    def fit(self, counts: Sparse, previous: Component | None = None) -> Component:
        """A fit whose normaliser is still rough. `previous` lends its settings and a start."""
        counts = non_empty(counts)
        if (law := self._without_choices(counts, previous)) is not None:
            return Component(law, Hyperparameters())
        if self.method == "published":
            return self._fit_published(counts)
        if previous is None:
            return self._pairs.choose_and_fit(counts, _urn_law if self.has_repeats else None)
        start = Solution(previous.law.theta, previous.law.phi)
        return self._pairs.fit(counts, previous.settings, start)

    def fit_alike(self, counts: Sparse, other: Component) -> Law:
        """A fit with the settings of `other`, and no memory of its documents."""
        counts, alike = non_empty(counts), self._replace(fixed=other.settings)
        if (law := self._without_choices(counts, other)) is not None:
            return law
        if self.method == "published" and other.settings.penalty is not None:
            return alike._fit_published(counts).law
        return alike._pairs.fit(counts, other.settings, None).law

    def finish(self, component: Component, counts: Sparse) -> float:
        """Complete a fit to `counts`. Returns the collapsed share.

        A presence law is normalised when the whole collection is scored, since its one run would
        otherwise start again for the longest documents of the other components.
        """
        counts, law = non_empty(counts), component.law
        if isinstance(law, UrnLaw):
            return 0.0
        data = self._pairs.family(counts, self.seed)
        if isinstance(law, PresenceLaw):
            law.evidence = weigh_pairs(law.ladder.field, law.length_scale, data.rows)
        else:
            if isinstance(law, CountLaw) and law.is_local:
                self._normalise_locally(law, counts, PUBLISHED)
            law.log_probabilities(counts, self.run)
        known = component.collapsed_share
        return data.collapsed_share(law, self.run) if known is None else known

    @property
    def _pairs(self) -> PairFitter:
        family = PresenceFamily if self.has_repeats else CountFamily
        return PairFitter(family, self.fixed, self.seed, self.run, self.spread)

    def _without_choices(self, counts: Sparse, previous: Component | None) -> Law | None:
        """The law, where the method, the documents or an earlier fit leave no pairs to look for."""
        too_short = lengths_of(counts).max(initial=0) < 2
        if self.has_repeats:
            fell_back = previous is not None and isinstance(previous.law, UrnLaw)
            return _urn_law(counts) if self.method == URN or too_short or fell_back else None
        if self.method == "multinomial" or too_short:
            return CountFamily(counts, self.seed).without_pairs()
        return None

    def _fit_published(self, counts: Sparse) -> Component:
        assert self.fixed.penalty is not None
        solution = Solution(*fit_published(counts, self.fixed.penalty, self.spread))
        law = CountFamily(counts, self.seed).law(solution, length_scale(counts, self.fixed))
        if not law.normaliser.is_multinomial:
            self._normalise_locally(law, counts, QUICK)
        return Component(law, self.fixed)

    def _normalise_locally(self, law: CountLaw, counts: Sparse, effort: LocalEffort) -> None:
        mean = lengths_of(counts).mean()
        law.normaliser.local = fit_local_curve(
            law.normaliser.field, law.length_scale, mean, effort, self.seed, self.spread
        )


def non_empty(counts: Sparse) -> Sparse:
    return counts[np.diff(counts.indptr) > 0]


def _urn_law(counts: Sparse) -> UrnLaw:
    return UrnLaw(fit_urn(counts))
