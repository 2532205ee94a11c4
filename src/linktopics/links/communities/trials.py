"""Trying partitions from several starts. The evidence chooses among them."""

from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.links.communities.evidence import Evidence, evidence
from linktopics.links.communities.mixture.observed import Observed
from linktopics.links.communities.mixture.refining import Recipe, refine
from linktopics.links.communities.starts import views
from linktopics.links.communities.starts.consensus import compact, consensus

ROUNDS = 25
FIRST_RECIPE = Recipe(text_weight=1.0, centred=True)
# Evidence varies by about this share between starts, so a smaller lead changes no choice.
TOLERANCE = 0.03
_TEXT_WEIGHTS = 4.0, 16.0


class Candidate(NamedTuple):
    view: FloatArray
    start: IntArray
    recipe: Recipe
    labels: IntArray
    evidence: Evidence


class PartitionTrials:
    """With `keep`, no community may empty: their number was given."""

    def __init__(self, observed: Observed, rng: np.random.Generator, map_: Map, keep: bool) -> None:
        self.observed, self.rng, self.map, self.keep = observed, rng, map_, keep
        self.tolerance = TOLERANCE
        self._text = views.by_text(observed, self._seed(), self.map) if observed.bags else None
        self._linked: list[FloatArray] | None = None

    def best(self, n_groups: int) -> Candidate:
        found = [self.weighted(one) for one in self.each_view(n_groups)]
        if all(one.recipe.text_weight > 1 for one in found):  # The links earn no benefit of doubt.
            return max(found, key=lambda one: one.evidence.merit)
        return self.as_good_as_any(found)[0]

    def each_view(self, n_groups: int, rounds: int = ROUNDS, effort: float = 1) -> list[Candidate]:
        """From the text spread over the links, the text, and the links, in order of preference."""

        def tried(view: FloatArray) -> Candidate:
            return self.afresh(view, n_groups, FIRST_RECIPE, rounds, effort)

        found, has_links = [], self.observed.links.nnz > 0
        if self._text is not None and has_links:
            found.append(tried(views.spread(self.observed, self._text, n_groups, self.map)))
        if self._text is not None:
            found.append(tried(self._text))
        if has_links:
            starts = (evidence(self.observed, one.start, self.map).merit for one in found)
            found += map(tried, self._link_views(n_groups, max(starts, default=-np.inf)))
        return found

    def weighted(self, best: Candidate) -> Candidate:
        """Let the text count for more against the links, for as long as that helps."""
        if best.evidence.beyond_doubt or not self.observed.bags:
            return best
        for weight in _TEXT_WEIGHTS:
            other = self.refined(best.view, best.start, best.recipe._replace(text_weight=weight))
            if not clearly_better(other.evidence, best.evidence, self.tolerance):
                break
            best = other
        return best

    def from_best_origin(self, best: Candidate) -> Candidate:
        """Where one group is much the largest, the mean document lies inside it and splits it."""
        if not self.observed.bags:
            return best
        other = self.refined(best.view, best.start, best.recipe._replace(centred=False))
        margin = self.tolerance - TOLERANCE  # One start gave both, so their difference is no luck.
        return other if clearly_better(other.evidence, best.evidence, margin) else best

    def afresh(
        self, view: FloatArray, n_groups: int, recipe: Recipe, rounds: int, effort: float
    ) -> Candidate:
        start = consensus(view, n_groups, self.rng, self.map, effort)
        return self.refined(view, start, recipe, rounds)

    def refined(
        self, view: FloatArray, start: IntArray, recipe: Recipe = FIRST_RECIPE, rounds: int = ROUNDS
    ) -> Candidate:
        labels = compact(refine(self.observed, start, recipe, rounds, self.map, self.keep).labels)
        return Candidate(view, start, recipe, labels, evidence(self.observed, labels, self.map))

    def as_good_as_any(self, found: list[Candidate]) -> list[Candidate]:
        top = max(found, key=lambda one: one.evidence.merit).evidence
        return [one for one in found if not clearly_better(top, one.evidence, self.tolerance)]

    def _link_views(self, n_groups: int, to_beat: float) -> list[FloatArray]:
        """Those in which a quick start already beats the text. The others are not tried again."""

        def promising(view: FloatArray) -> bool:
            start = consensus(view, n_groups, self.rng, self.map, effort=0)
            return evidence(self.observed, start, self.map).merit > to_beat

        kinds = views.linked_together, views.linked_alike
        made = (kind(self.observed, self._seed(), self.map) for kind in kinds)
        self._linked = list(filter(promising, made if self._linked is None else self._linked))
        return self._linked

    def _seed(self) -> int:
        return int(self.rng.integers(2**32))


def clearly_better(one: Evidence, other: Evidence, tolerance: float = TOLERANCE) -> bool:
    return one.merit - other.merit > tolerance * abs(one.merit)
