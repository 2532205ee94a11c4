"""Fitting one LPMRF to documents, by any of the three methods."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.count_law import CountLaw
from linktopics.words.distribution.field import (
    greatest_coupling,
    lengths_of,
    make_field,
    pair_weight,
)
from linktopics.words.distribution.multinomial import fit_multinomial
from linktopics.words.fitting.candidates import Candidates, find_candidates
from linktopics.words.fitting.capped import CappedProblem, Solution
from linktopics.words.fitting.collapse import collapsed_share
from linktopics.words.fitting.pseudolikelihood import LARGEST_ENTRY
from linktopics.words.fitting.regressions import fit_published
from linktopics.words.fitting.selection import (
    EXPECTED_TRIALS,
    Hyperparameters,
    PatternSearch,
    gentler,
)
from linktopics.words.normaliser.local import PUBLISHED, QUICK, Effort, fit_local_curve
from linktopics.words.normaliser.normaliser import Normaliser

METHODS = ("capped", "published", "multinomial")
SOUND = 0.01  # The collapsed share that a chosen setting may have.
_HINTS = 16
_FEWEST_TO_VALIDATE, _MOST_VALIDATION = 10, 2000
_MOST_TRIAL_CELLS = 400_000
_FIRST_LENGTH_FACTOR, _FIRST_PULL = 1.5, 4.0


class Component(NamedTuple):
    law: CountLaw
    settings: Hyperparameters


class Fitter(NamedTuple):
    method: str
    fixed: Hyperparameters
    seed: int
    run: Map  # Threads, for work that shares memory.
    spread: Map  # A cluster if there is one, for chunks that pickle.

    def fit(self, counts: Sparse, previous: Component | None = None) -> Component:
        """A fit whose normaliser is still rough. `previous` lends its settings and a start."""
        counts = non_empty(counts)
        if self.method == "multinomial" or lengths_of(counts).max(initial=0) < 2:
            return _multinomial(counts)
        if self.method == "published":
            return self._fit_published(counts)
        if previous is None:
            return self._fit_capped(counts, *self._choose(counts))
        start = Solution(previous.law.theta, previous.law.phi)
        return self._fit_capped(counts, previous.settings, start)

    def fit_alike(self, counts: Sparse, other: Component) -> CountLaw:
        """A fit with the settings of `other`, and no memory of its documents."""
        settings = other.settings
        method = "multinomial" if settings.penalty is None else self.method
        return self._replace(method=method, fixed=settings).fit(counts).law

    def finish(self, component: Component, counts: Sparse) -> float:
        """Normalise in full at the lengths of `counts`. Returns the collapsed share."""
        counts, normaliser = non_empty(counts), component.law.normaliser
        if normaliser.local is not None:
            self._normalise_locally(normaliser, counts, PUBLISHED)
        normaliser.excess(lengths_of(counts), self.run)
        return collapsed_share(normaliser, counts, self.run)

    def _fit_published(self, counts: Sparse) -> Component:
        assert self.fixed.penalty is not None
        theta, phi = fit_published(counts, self.fixed.penalty, self.spread)
        normaliser = self._normaliser(theta, phi, counts, _length_scale(counts, self.fixed))
        if not normaliser.is_multinomial:
            self._normalise_locally(normaliser, counts, QUICK)
        return Component(CountLaw(normaliser), self.fixed)

    def _normalise_locally(self, normaliser: Normaliser, counts: Sparse, effort: Effort) -> None:
        mean = lengths_of(counts).mean()
        normaliser.local = fit_local_curve(
            normaliser.field, normaliser.length_scale, mean, effort, self.seed, self.spread
        )

    def _fit_capped(self, counts: Sparse, settings: Any, start: Solution | None) -> Component:
        """More documents than were tried can tip a model over, so the fit backs off until sound."""
        if settings.cap is None:
            return _multinomial(counts)
        scale = _length_scale(counts, settings)
        problem = CappedProblem(counts, self._candidates(counts).pairs, scale, self.spread)
        for attempt in range(1, 13):
            start = problem.solve(settings.penalty * counts.shape[0], settings.cap, start)
            normaliser = self._normaliser(*start, counts, scale)
            retreat = gentler(settings, self.fixed, 0.92**attempt)
            if retreat == settings or collapsed_share(normaliser, counts, self.run) <= SOUND:
                return Component(CountLaw(normaliser), settings)
            settings = retreat
        return _multinomial(counts)

    def _choose(self, counts: Sparse) -> tuple[Hyperparameters, Solution | None]:
        if None not in self.fixed or counts.shape[0] < _FEWEST_TO_VALIDATE:
            return self._first_settings(counts, self._candidates(counts).noise), None
        training, validation = (counts[rows] for rows in _trial_rows(counts, self.seed))
        candidates = self._candidates(training)
        baseline = _multinomial(training).law.log_probabilities(validation, self.run).sum()
        solutions: dict[Hyperparameters, Solution] = {}
        gains: dict[Hyperparameters, float] = {}

        def gain(settings: Any) -> float:
            scale = _length_scale(counts, settings)
            problem = CappedProblem(training, candidates.pairs, scale, self.spread)
            start = solutions[max(gains, key=gains.__getitem__)] if gains else None
            start = start if max(gains.values(), default=0) > 0 else None
            solution = problem.solve(settings.penalty * counts.shape[0], settings.cap, start)
            normaliser = self._normaliser(*solution, training, scale)
            solutions[settings], gains[settings] = solution, -np.inf
            if collapsed_share(normaliser, training, self.run) <= SOUND:
                logs = normaliser.log_probabilities(validation, self.run, rough=True)
                gains[settings] = logs.sum() - baseline
            advance(1)
            return gains[settings]

        with progress.task("Choosing settings", EXPECTED_TRIALS) as advance:
            search = PatternSearch(gain, self._first_settings(counts, candidates.noise), self.fixed)
            search.run()
        if search.best_gain <= 0 and self.fixed.cap is None and self.fixed.penalty is None:
            return Hyperparameters(), None
        return search.best, solutions[search.best]

    def _first_settings(self, counts: Sparse, noise: float) -> Hyperparameters:
        """A penalty that a pair passes with a typical excess of meetings, and a moderate cap."""
        first = Hyperparameters(length_factor=self.fixed.length_factor or _FIRST_LENGTH_FACTOR)
        lengths, scale = lengths_of(counts), _length_scale(counts, first)
        weight = np.average(pair_weight(lengths, scale), weights=lengths**2.0)
        return first._replace(
            penalty=self.fixed.penalty or float(4 * weight * max(noise, 2.0) / len(lengths)),
            cap=self.fixed.cap or float(min(_FIRST_PULL / greatest_coupling(scale), LARGEST_ENTRY)),
        )

    def _candidates(self, counts: Sparse) -> Candidates:
        lengths = lengths_of(counts)
        factor = self.fixed.length_factor or _FIRST_LENGTH_FACTOR
        weights = pair_weight(lengths, factor * lengths.mean())
        return find_candidates(
            counts, weights / np.average(weights, weights=lengths**2.0), self.spread
        )

    def _normaliser(
        self, theta: FloatArray, phi: Sparse, counts: Sparse, scale: float
    ) -> Normaliser:
        rows = np.random.default_rng(self.seed).permutation(counts.shape[0])[:_HINTS]
        return Normaliser(make_field(theta, phi), scale, counts[rows], self.seed)


def non_empty(counts: Sparse) -> Sparse:
    return counts[np.diff(counts.indptr) > 0]


def _multinomial(counts: Sparse) -> Component:
    field = make_field(fit_multinomial(counts), sparse.csr_array((counts.shape[1],) * 2))
    return Component(CountLaw(Normaliser(field, None)), Hyperparameters())


def _length_scale(counts: Sparse, settings: Hyperparameters) -> float:
    return float(settings.length_factor * lengths_of(counts).mean())


def hold_out(n_documents: int, seed: int) -> list[IntArray]:
    """Rows for training, and a fifth for validation, in a random order."""
    order = np.random.default_rng([seed, 1]).permutation(n_documents)
    return np.split(order, [n_documents - min(n_documents // 5, _MOST_VALIDATION)])


def _trial_rows(counts: Sparse, seed: int) -> tuple[IntArray, IntArray]:
    """Of a large collection, trials fit only a sample."""
    training, validation = hold_out(counts.shape[0], seed)
    return training[: max(1000, counts.shape[0] * _MOST_TRIAL_CELLS // counts.nnz)], validation
