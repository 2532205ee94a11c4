"""Finding the communities. The evidence makes every choice that differs between collections."""

import math
from typing import NamedTuple

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.links.blocks.partition import by_size
from linktopics.links.communities import levels, views
from linktopics.links.communities.communities import Communities
from linktopics.links.communities.consensus import compact, consensus
from linktopics.links.communities.evidence import Evidence, evidence
from linktopics.links.communities.hierarchy import merge_tree
from linktopics.links.communities.judging import overlaps, placements
from linktopics.links.communities.observed import Observed
from linktopics.links.communities.refining import Mixture, Recipe, first_mixture, refine

_MOST_PIECES = 150
_ROUNDS, _TRIAL_ROUNDS, _TRIAL_EFFORT = 25, 6, 0.5
_OTHER_STARTS, _THEIR_EFFORT = 2, 0.25
_TEXT_WEIGHTS = 4.0, 16.0
# Evidence varies by about this share between starts, so a smaller lead changes no choice.
_TOLERANCE = 0.03
# Where no number stands out, many partitions are about as good, and it matters more to find the same.
_WIDE_TOLERANCE = 0.12
_FIRST_RECIPE = Recipe(text_weight=1.0, centred=True)


class Candidate(NamedTuple):
    view: FloatArray
    start: IntArray
    mixture: Mixture
    evidence: Evidence


def find_communities(
    observed: Observed, n_groups: int | None, rng: np.random.Generator, map_: Map
) -> Communities:
    """With no `n_groups`, as many as the evidence supports."""
    if n_groups == 1 or observed.n_documents < 2 or not (observed.bags or observed.links.nnz):
        return _single(observed, map_)
    with progress.task("Finding communities", 4) as advance:
        search = CommunitySearch(observed, rng, map_, keep=n_groups is not None)
        advance(1)
        best = (
            search.best_view(min(n_groups, observed.n_documents))
            if n_groups
            else search.best_number()
        )
        advance(1)
        best = best and search.best_recipe(best)
        advance(1)
        if best is None or (best.evidence.total <= 0 and not n_groups):
            return _single(observed, map_)
        return search.described(best)


class CommunitySearch:
    """With `keep`, no community may empty: their number was given."""

    def __init__(self, observed: Observed, rng: np.random.Generator, map_: Map, keep: bool) -> None:
        self.observed, self.rng, self.map, self.keep = observed, rng, map_, keep
        self.text = views.by_text(observed, self._seed()) if observed.bags else None
        self.tolerance = _TOLERANCE
        self.linked: list[FloatArray] | None = None

    def best_number(self) -> Candidate | None:
        """Cut too finely, and merge. None if one community is best."""
        observed, n = self.observed, self.observed.n_documents
        n_pieces = min(round(1.25 * math.sqrt(n)) + 2, n // 2, _MOST_PIECES)
        cuts = self._each_view(n_pieces, _TRIAL_ROUNDS, _TRIAL_EFFORT)
        fine, found = self._first_of_the_best(cuts), []
        pieces = compact(fine.mixture.labels)
        tree = merge_tree(observed, pieces, self.map)
        number, sharp = levels.supported_number(tree.gains)
        if not sharp:
            self.tolerance = _WIDE_TOLERANCE
            others = [
                compact(one.mixture.labels) for one in self._the_best(cuts) if one is not fine
            ]
            trees = (merge_tree(observed, other, self.map) for other in others)
            more = [levels.supported_number(other.gains)[0] for other in trees]
            found.append(self.best_view(min(levels.round_number([number, *more]), n_pieces)))
        elif number > 1:
            found.append(self._tried(fine.view, tree.cut(round(number))[pieces]))
        if (blocks := levels.clear_blocks(observed, pieces, self.map)) is not None:
            found.append(self._tried(fine.view, blocks))
        return self._first_of_the_best(found) if found else None

    def best_view(self, n_groups: int) -> Candidate:
        return self._first_of_the_best(self._each_view(n_groups, _ROUNDS, 1.0))

    def best_recipe(self, best: Candidate) -> Candidate:
        """Let the text count for more while that helps, then try directions from zero."""
        if not self.observed.bags:
            return best
        for weight in _TEXT_WEIGHTS:
            other = self._tried(best.view, best.start, Recipe(weight, True))
            if not clearly_better(other.evidence, best.evidence, self.tolerance):
                break
            best = other
        recipe = best.mixture.recipe._replace(centred=False)
        other = self._tried(best.view, best.start, recipe)
        # Where one group is much the largest, the mean document lies inside it and splits it.
        margin = self.tolerance - _TOLERANCE
        return other if clearly_better(other.evidence, best.evidence, margin) else best

    def described(self, best: Candidate) -> Communities:
        observed, mixture = self.observed, best.mixture
        labels = by_size(mixture.labels)
        matches = []
        for _ in range(_OTHER_STARTS):
            start = consensus(best.view, int(labels.max()) + 1, self.rng, self.map, _THEIR_EFFORT)
            other = refine(observed, start, mixture.recipe, _TRIAL_ROUNDS, self.map, self.keep)
            matches.append(overlaps(labels, other.labels).max(axis=1))
        above = levels.areas(observed, labels, self.map)
        below = levels.finer(observed, labels, best.view, self.map)
        return Communities(
            np.column_stack([level for level in (above, labels, below) if level is not None]),
            int(above is not None),
            *placements(observed, mixture, mixture.labels, self.map),
            np.mean(matches, axis=0).astype(np.float32),
            best.evidence.total,
            *mixture.recipe,
        )

    def _each_view(self, n_groups: int, rounds: int, effort: float) -> list[Candidate]:
        """Start from the text spread over the links, from the text, and from the links."""

        def tried(view: FloatArray) -> Candidate:
            start = consensus(view, n_groups, self.rng, self.map, effort)
            return self._tried(view, start, rounds=rounds)

        found, has_links = [], self.observed.links.nnz > 0
        if self.text is not None and has_links:
            found.append(tried(views.spread(self.observed, self.text, n_groups)))
        if self.text is not None:
            found.append(tried(self.text))
        if has_links:
            starts = (evidence(self.observed, one.start).merit for one in found)
            found += map(tried, self._link_views(n_groups, max(starts, default=-np.inf)))
        return found

    def _link_views(self, n_groups: int, to_beat: float) -> list[FloatArray]:
        """Those in which a quick start already beats the text. The others are not tried again."""

        def promising(view: FloatArray) -> bool:
            start = consensus(view, n_groups, self.rng, self.map, effort=0)
            return evidence(self.observed, start).merit > to_beat

        kinds = views.linked_together, views.linked_alike
        made = (kind(self.observed, self._seed()) for kind in kinds)
        self.linked = list(filter(promising, made if self.linked is None else self.linked))
        return self.linked

    def _tried(
        self,
        view: FloatArray,
        start: IntArray,
        recipe: Recipe = _FIRST_RECIPE,
        rounds: int = _ROUNDS,
    ) -> Candidate:
        mixture = refine(self.observed, start, recipe, rounds, self.map, self.keep)
        return Candidate(view, start, mixture, evidence(self.observed, mixture.labels))

    def _the_best(self, candidates: list[Candidate]) -> list[Candidate]:
        top = max((one.evidence for one in candidates), key=lambda found: found.merit)
        return [one for one in candidates if not clearly_better(top, one.evidence, self.tolerance)]

    def _first_of_the_best(self, candidates: list[Candidate]) -> Candidate:
        return self._the_best(candidates)[0]

    def _seed(self) -> int:
        return int(self.rng.integers(2**32))


def clearly_better(one: Evidence, other: Evidence, tolerance: float = _TOLERANCE) -> bool:
    return one.merit - other.merit > tolerance * abs(one.merit)


def _single(observed: Observed, map_: Map) -> Communities:
    labels = np.zeros(observed.n_documents, np.int32)
    found = placements(observed, first_mixture(observed, labels, _FIRST_RECIPE, map_), labels, map_)
    return Communities(labels[:, None], 0, *found, np.ones(1, np.float32), 0.0, *_FIRST_RECIPE)
