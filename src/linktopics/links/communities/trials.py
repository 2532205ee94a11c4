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
TOLERANCE, WIDE_TOLERANCE = 0.03, 0.12
_LEAST_LEAD = 1.5  # nats a document
_GLANCE, _LATER_GAIN = 3, 0.05  # rounds, and the share that the evidence may rise by after them
_BLURRED = 1 / 6  # A start loses more than this where the links blur the subjects that they join.
_MORE_TEXT, _MOST_TEXT = 4.0, 16.0
_RESAMPLED = 0.8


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
        self.tolerance, self._least_lead = TOLERANCE, 0.0
        self._text = views.by_text(observed, self._seed(), self.map) if observed.bags else None
        self._linked: list[FloatArray] | None = None
        self.most_linked: Candidate | None = None
        """What explains the links best so far. Often a start, before the text has moved it."""

    def tolerate_more(self) -> None:
        """Where no number stands out, many partitions are about as good, and two seeds should find
        the same one. Weak evidence is as noisy as strong, so a lead is also judged by its size."""
        self.tolerance, self._least_lead = WIDE_TOLERANCE, _LEAST_LEAD * self.observed.n_documents

    def best(self, n_groups: int) -> Candidate:
        found = [self.weighted(one) for one in self.each_view(n_groups)]
        if self.keep:  # In one view fewer documents may differ than in another.
            most = max(one.labels.max() for one in found)
            found = [one for one in found if one.labels.max() == most]
        if all(one.recipe.text_weight > 1 for one in found):  # The links earn no benefit of doubt.
            return max(found, key=lambda one: one.evidence.merit)
        return self.as_good_as_any(found)[0]

    def each_view(self, n_groups: int, rounds: int = ROUNDS, effort: float = 1) -> list[Candidate]:
        """From the text spread over the links, the text, and the links, in order of preference."""
        observed, has_links = self.observed, self.observed.links.nnz > 0
        seen = [] if self._text is None else [self._text]
        if seen and has_links:
            seen.insert(0, views.spread(observed, seen[0], n_groups, self.map))
        starts = [consensus(view, n_groups, self.rng, self.map, effort) for view in seen]
        if has_links:
            known = [self._weighed(*pair).evidence for pair in zip(seen, starts, strict=True)]
            if known and clearly_better(known[1], known[0], _BLURRED):
                del seen[0], starts[0]
            to_beat = max((one.merit for one in known), default=-np.inf)
            for view in self._link_views(n_groups, to_beat):
                seen.append(view)
                starts.append(consensus(view, n_groups, self.rng, self.map, effort))
        return [
            self.refined(*pair, FIRST_RECIPE, rounds) for pair in zip(seen, starts, strict=True)
        ]

    def weighted(self, best: Candidate) -> Candidate:
        """Let the text count for more against the links, if that clearly helps.

        The links have then misled, and a near tie goes to the weight that trusts them least.
        """
        if best.evidence.beyond_doubt or not (self.observed.bags and self.observed.links.nnz):
            return best
        more = self._varied(best, best.recipe._replace(text_weight=_MORE_TEXT), self.tolerance)
        if more is best:
            return best
        most = self.refined(best.view, best.start, best.recipe._replace(text_weight=_MOST_TEXT))
        return self.as_good_as_any([most, more])[0]

    def from_best_origin(self, best: Candidate) -> Candidate:
        """Where one group is much the largest, the mean document lies inside it and splits it."""
        if not self.observed.bags:
            return best
        margin = self.tolerance - TOLERANCE  # One start gave both, so their difference is no luck.
        return self._varied(best, best.recipe._replace(centred=False), margin)

    def afresh(
        self, view: FloatArray, n_groups: int, recipe: Recipe, rounds: int, effort: float
    ) -> Candidate:
        """From part of the documents (Hennig 2007). From all, even noise is cut alike twice."""
        start = consensus(view, n_groups, self.rng, self.map, effort, _RESAMPLED)
        return self.refined(view, start, recipe, rounds)

    def refined(
        self, view: FloatArray, start: IntArray, recipe: Recipe = FIRST_RECIPE, rounds: int = ROUNDS
    ) -> Candidate:
        labels = compact(refine(self.observed, start, recipe, rounds, self.map, self.keep).labels)
        return self._weighed(view, labels)._replace(start=start, recipe=recipe)

    def as_good_as_any(self, found: list[Candidate]) -> list[Candidate]:
        top = max(found, key=lambda one: one.evidence.merit).evidence

        def near(own: Evidence) -> bool:
            close = own.total > 0 and top.merit - own.merit < self._least_lead
            return close or not clearly_better(top, own, self.tolerance)

        return [one for one in found if near(one.evidence)]

    def _weighed(self, view: FloatArray, labels: IntArray) -> Candidate:
        one = Candidate(
            view, labels, FIRST_RECIPE, labels, evidence(self.observed, labels, self.map)
        )
        self.most_linked = max(self.most_linked or one, one, key=lambda own: own.evidence.links)
        return one

    def _varied(self, best: Candidate, recipe: Recipe, margin: float) -> Candidate:
        """Its start under another recipe, if better by `margin`. A few rounds often tell."""
        glance = self.refined(best.view, best.start, recipe, _GLANCE)
        if not clearly_better(glance.evidence, best.evidence, margin - _LATER_GAIN):
            return best
        other = self.refined(best.view, glance.labels, recipe)._replace(start=best.start)
        return other if clearly_better(other.evidence, best.evidence, margin) else best

    def _link_views(self, n_groups: int, to_beat: float) -> list[FloatArray]:
        """Those in which a quick start already beats the text. The others are not tried again."""

        def promising(view: FloatArray) -> bool:
            start = consensus(view, n_groups, self.rng, self.map, effort=0)
            return self._weighed(view, start).evidence.merit > to_beat

        kinds = views.linked_together, views.linked_alike
        made = (kind(self.observed, self._seed(), self.map) for kind in kinds)
        self._linked = list(filter(promising, made if self._linked is None else self._linked))
        return self._linked

    def _seed(self) -> int:
        return int(self.rng.integers(2**32))


def clearly_better(one: Evidence, other: Evidence, tolerance: float = TOLERANCE) -> bool:
    return one.merit - other.merit > tolerance * abs(one.merit)
