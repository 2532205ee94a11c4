"""Fitting one law to documents, by any of the methods."""

from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.count_law import CountLaw
from linktopics.words.distribution.field import lengths_of
from linktopics.words.distribution.law import Law
from linktopics.words.fitting.capped import Solution
from linktopics.words.fitting.families import CountFamily, PresenceFamily
from linktopics.words.fitting.pairs import Component, PairFitter, length_scale
from linktopics.words.fitting.regressions import fit_published
from linktopics.words.fitting.selection import Hyperparameters
from linktopics.words.normaliser.local import PUBLISHED, QUICK, LocalEffort, fit_local_curve
from linktopics.words.polya.evidence import weigh_pairs
from linktopics.words.polya.presence_law import PresenceLaw
from linktopics.words.polya.urn import fit_urn
from linktopics.words.polya.urn_law import UrnLaw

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
