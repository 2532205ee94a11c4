"""The search for communities, from scratch or from an earlier fit."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.sparse_rows import SparseRows, unit_rows
from linktopics.base.subspace import (
    SpectralSettings,
    adjacency_embedding,
    lsa_embedding,
    shared_neighbour_embedding,
)
from linktopics.base.threads import Map
from linktopics.communities import levels
from linktopics.communities.belief_propagation import Beliefs
from linktopics.communities.block_model import as_modelled, by_size
from linktopics.communities.clustering import compact_labels, consensus
from linktopics.communities.evidence import Evidence, count_links, evidence
from linktopics.communities.inference import Recipe, overlaps, pieces, placements, refine
from linktopics.communities.joint_model import Observed
from linktopics.communities.levels import Communities, merge_tree, parents

# Ways of seeing documents as points, each suited to one kind of collection.
#
# The columns of a view are in order of importance.

_DIMENSIONS = 48
_TEXT_ROUNDS, _LINK_ROUNDS = 9, 4
_SAMPLED_DOCUMENTS = 50_000
_MOST_STEPS = 8


def by_text(observed: Observed, seed: int, map_: Map) -> FloatArray:
    """Latent semantic analysis of the words and the references together."""
    step = -(-observed.n_documents // _SAMPLED_DOCUMENTS)
    return lsa_embedding([bag.vectors for bag in observed.bags], 48, 9, seed, map_, step)


def spread(observed: Observed, points: FloatArray, n_groups: int, map_: Map) -> FloatArray:
    """Each document averaged with its neighbours (Wu et al. 2019), over as many steps as it takes
    to reach a community's worth of documents."""
    around = observed.links + observed.links.T + sparse.eye_array(len(points), dtype=np.int32)
    sizes = np.diff(around.indptr)
    means = SparseRows.of(around)._replace(values=np.repeat(1 / sizes.astype(np.float32), sizes))
    growth = math.log(max(sizes.mean() - 1, 1.01))
    steps = math.ceil(math.log(max(len(points) / n_groups, 2)) / growth)
    for _ in range(min(steps, _MOST_STEPS)):
        points = means.times(points, map_)
    return unit_rows(points)


def linked_together(observed: Observed, seed: int, map_: Map) -> FloatArray:
    return adjacency_embedding(observed.links, SpectralSettings(48, 4, 4), seed, map_)


def linked_alike(observed: Observed, seed: int, map_: Map) -> FloatArray:
    return shared_neighbour_embedding(
        observed.links, observed.directed, SpectralSettings(48, 4, 4), seed, map_
    )


# Trying partitions from several starts. The evidence chooses among them.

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
        self._text = by_text(observed, self._seed(), self.map) if observed.bags else None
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
            seen.insert(0, spread(observed, seen[0], n_groups, self.map))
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
        labels = compact_labels(
            refine(self.observed, start, recipe, rounds, self.map, self.keep).labels
        )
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

        kinds = linked_together, linked_alike
        made = (kind(self.observed, self._seed(), self.map) for kind in kinds)
        self._linked = list(filter(promising, made if self._linked is None else self._linked))
        return self._linked

    def _seed(self) -> int:
        return int(self.rng.integers(2**32))


def clearly_better(one: Evidence, other: Evidence, tolerance: float = TOLERANCE) -> bool:
    return one.merit - other.merit > tolerance * abs(one.merit)


# Whether the links' directions and weights say more of the communities than the bare links do.

_MOST_ENCODING_PIECES = 48
_EFFORT = 0.1
_DIRECTION_LEADS = 1.1, 0.25  # as a factor, and in nats a document


def clearest_reading(observed: Observed, map_: Map) -> Observed:
    """What has nothing to do with the groups only blurs them, and is set aside."""
    if observed.directed and observed.links.nnz:
        plain = observed.with_links(as_modelled(observed.links, False), False)
        factor, nats = _DIRECTION_LEADS
        to_beat = factor * max(_clarity(plain, map_), 0) + nats * observed.n_documents
        observed = observed if _clarity(observed, map_) > to_beat else plain
    if observed.links.data.max(initial=0) > 1:
        bare = observed.with_links(observed.links.sign(), observed.directed)
        observed = max(observed, bare, key=lambda reading: _clarity(reading, map_))
    return observed


def _clarity(observed: Observed, map_: Map) -> float:
    """The links' evidence for quick cuts of their own, which are the same for every seed."""
    n_pieces = min(math.isqrt(observed.n_documents // 2) + 1, _MOST_ENCODING_PIECES)
    seen = (kind(observed, 0, map_) for kind in (linked_together, linked_alike))
    cuts = (consensus(view, n_pieces, np.random.default_rng(0), map_, _EFFORT) for view in seen)
    return max(_evidence(observed, cut) for cut in cuts)


def _evidence(observed: Observed, labels: IntArray) -> float:
    """A link and the link back are one event. That some groups cite and others are cited is a
    matter of their roles, and not of their subjects."""
    counts, _, evidence = count_links(observed, labels, int(labels.max()) + 1)
    if not observed.directed:
        return evidence
    links, ends = observed.links, np.array([counts.weight.sum(axis=way) for way in (0, 1)])
    of_roles = observed.ends.unit * rel_entr(ends, ends.mean(axis=0)).sum()
    return float((evidence - of_roles) / (1 + links.minimum(links.T).sum() / links.sum()))


# Finding the communities, their number and their levels.

_MOST_PIECES = 150
_QUICK_ROUNDS, _QUICK_EFFORT = 6, 0.3
_OTHER_STARTS = 2


def find_communities(
    observed: Observed, n_groups: int | None, rng: np.random.Generator, map_: Map
) -> Communities:
    """With no `n_groups`, as many as the evidence supports."""
    n = observed.n_documents
    if n_groups == 1 or n < 2 or not (observed.bags or observed.links.nnz):
        return _single(observed, map_)
    with progress.task("Finding communities", 10) as advance:
        trials = PartitionTrials(observed, rng, map_, keep=n_groups is not None)
        advance(1)
        best = trials.best(min(n_groups, n)) if n_groups else _of_any_number(trials)
        advance(6)
        best = best and trials.from_best_origin(best)
        advance(1)
        if best is None or (best.evidence.total <= 0 and not n_groups):
            return _single(observed, map_)
        return _described(trials, best)


def _of_any_number(trials: PartitionTrials) -> Candidate | None:
    """Cut too finely, and merge. None if one community is best."""
    observed, n = trials.observed, trials.observed.n_documents
    n_pieces = min(round(1.25 * math.sqrt(n)) + 2, n // 2, _MOST_PIECES)
    cuts = trials.each_view(n_pieces, _QUICK_ROUNDS, _QUICK_EFFORT)
    pieces = trials.as_good_as_any(cuts)[0]
    linked = trials.most_linked or pieces
    merged = levels.clear_blocks(observed, linked.labels, trials.map)
    blocks = None if merged is None else trials.refined(linked.view, merged)
    tree = merge_tree(observed, pieces.labels, trials.map)
    number, sharp = levels.supported_number(tree.gains)
    if not sharp:
        trials.tolerate_more()
    if number == 1 or (blocks and _outdoes(blocks, pieces, number, trials.tolerance)):
        return blocks
    if sharp:
        found = trials.weighted(trials.refined(pieces.view, tree.cut(round(number))[pieces.labels]))
    else:
        others = (other for other in trials.as_good_as_any(cuts) if other is not pieces)
        trees = (merge_tree(observed, other.labels, trials.map) for other in others)
        numbers = [number, *(levels.supported_number(other.gains)[0] for other in trees)]
        found = trials.best(levels.round_number(numbers, n))
    if blocks is None or _divides(found, blocks):
        return found
    return trials.as_good_as_any([blocks, found])[0]


def _outdoes(blocks: Candidate, pieces: Candidate, number: float, tolerance: float) -> bool:
    """Whether `number` groups are too few to divide the blocks, and the pieces are no better."""
    fewer = number < blocks.labels.max()
    return bool(fewer and not clearly_better(pieces.evidence, blocks.evidence, tolerance))


def _divides(fine: Candidate, coarse: Candidate) -> bool:
    """Whether `fine` has as many communities, and loses next to nothing of the links."""
    keeps_links = fine.evidence.links >= (1 - WIDE_TOLERANCE) * coarse.evidence.links
    return bool(keeps_links and fine.labels.max() >= coarse.labels.max())


def _described(trials: PartitionTrials, best: Candidate) -> Communities:
    observed, labels, matches = trials.observed, by_size(best.labels), []
    for _ in range(_OTHER_STARTS):
        how = int(labels.max()) + 1, best.recipe, _QUICK_ROUNDS, _QUICK_EFFORT
        matches.append(overlaps(labels, trials.afresh(best.view, *how).labels).max(axis=1))
    above = levels.areas(observed, labels, trials.map)
    below = levels.finer(observed, labels, best.view, trials.map)
    return Communities(
        np.column_stack([level for level in (above, labels, below) if level is not None]),
        int(above is not None),
        *placements(observed, labels, best.recipe, trials.map),
        np.mean(matches, axis=0).astype(np.float32),
        best.evidence.total,
        *best.recipe,
    )


def _single(observed: Observed, map_: Map) -> Communities:
    labels = np.zeros(observed.n_documents, np.int32)
    found = placements(observed, labels, FIRST_RECIPE, map_)
    return Communities(labels[:, None], 0, *found, np.ones(1, np.float32), 0.0, *FIRST_RECIPE)


# Carrying communities through a change in the collection, under the same numbers.

_ROUNDS = 2
_LEAST_TO_STAY = 0.02  # A document moves only once its confidence falls below this share of itself.
_STALE_SHARE = 0.25  # When so much has changed, other communities may fit better.


def continued(
    earlier: Communities,
    old_rows: IntArray,
    observed: Observed,
    n_groups: int | None,
    rng: np.random.Generator,
    map_: Map,
) -> Communities:
    """`old_rows` gives each document's row in `earlier`, or -1 if its words are new."""
    known = old_rows >= 0
    if not known.any():
        return find_communities(observed, n_groups, rng, map_)
    changes = max(len(known), len(earlier.levels)) - int(known.sum())
    kept = replace(_moved(earlier, old_rows, observed, map_), changes=earlier.changes + changes)
    if kept.changes <= _STALE_SHARE * len(known) and len(kept.stability) > 1:
        return kept
    fresh = find_communities(observed, n_groups, rng, map_)
    new, old = (evidence(observed, one.labels, map_) for one in (fresh, kept))
    if clearly_better(new, old):
        return _renumbered(fresh, np.where(known, earlier.labels[old_rows], -1))
    return replace(kept, changes=0)


def _moved(earlier: Communities, old_rows: IntArray, observed: Observed, map_: Map) -> Communities:
    known = old_rows >= 0
    before = np.where(known[:, None], earlier.levels[old_rows], -1)
    old = before[:, earlier.level]
    numbers = np.unique(old[known])
    start = np.where(known, np.searchsorted(numbers, old), -1).astype(np.int32)
    recipe = Recipe(earlier.text_weight, earlier.centred)
    mixture = refine(observed, start, recipe, _ROUNDS, map_, keep=False)
    stays = mixture.beliefs.chance_of(start) >= _LEAST_TO_STAY * earlier.confidence[old_rows]
    found = np.where(known & stays, start, mixture.labels)
    labels = numbers[found]
    columns = [parents(old[known], above[known])[labels] for above in before.T[: earlier.level]]
    columns.append(labels)
    for below in before.T[earlier.level + 1 :]:
        above = parents(below[known], before[known, len(columns) - 1])
        columns.append(_within(observed, below, above, columns[-1], map_))
    return replace(
        earlier,
        levels=np.column_stack(columns),
        stability=earlier.stability[: labels.max() + 1],
        **placements(observed, found, recipe, map_)._asdict(),
    )


def _within(
    observed: Observed, fine: IntArray, above: IntArray, coarse: IntArray, map_: Map
) -> IntArray:
    """A document keeps its `fine` group if that is in its `coarse` one, or its words choose."""
    words, beliefs = observed.words, Beliefs.certain(fine)
    directions = words.directions(beliefs, len(above), False, map_)

    def choose(rows: IntArray) -> IntArray:
        scores = words.similarities(rows, directions)[:, : len(above)]
        scores[fine[rows, None] == np.arange(len(above))] = np.inf
        return np.where(above == coarse[rows, None], scores, -np.inf).argmax(axis=1)

    return np.concatenate(map_(choose, pieces(observed))).astype(np.int32)


def _renumbered(fresh: Communities, old: IntArray) -> Communities:
    """Each community takes the number of the old one that it overlaps most, or the lowest free."""
    from scipy.optimize import linear_sum_assignment  # Late: a first fit would wait 0.15 s for it.

    n_groups, found = len(fresh.stability), overlaps(fresh.labels[old >= 0], old[old >= 0])
    shared = np.zeros((n_groups, max(n_groups, found.shape[1])))
    shared[: len(found), : found.shape[1]] = found
    numbers = linear_sum_assignment(shared - 1e-9 * np.arange(shared.shape[1]), maximize=True)[1]
    levels, stability = fresh.levels.copy(), np.zeros(numbers.max() + 1, np.float32)
    levels[:, fresh.level], stability[numbers] = numbers[fresh.labels], fresh.stability
    return replace(fresh, levels=levels, stability=stability)
