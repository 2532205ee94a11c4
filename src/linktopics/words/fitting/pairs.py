"""Fitting capped pairs, with the settings that validation documents choose."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.field import greatest_coupling, lengths_of, pair_weight
from linktopics.words.distribution.law import Law
from linktopics.words.fitting.candidates import Candidates, find_candidates
from linktopics.words.fitting.capped import CappedProblem, Solution
from linktopics.words.fitting.families import Family
from linktopics.words.fitting.hold_out import hold_out
from linktopics.words.fitting.pseudolikelihood import LARGEST_ENTRY
from linktopics.words.fitting.selection import (
    EXPECTED_TRIALS,
    Hyperparameters,
    PatternSearch,
    gentler,
)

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
