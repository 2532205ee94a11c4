"""The search for communities, from scratch or from an earlier fit.

`choose_link_encoding` first decides whether the links' directions and weights are used.
`find_communities` then sets the stubs aside, and takes these steps:

1. Unless the number is given, cut the collection into too many pieces and merge them. The gains of
   the merges give the number (`levels.estimate_number`).
2. Find the best partition with that number (`candidates`).
3. Measure its stability, its confidence, and the levels above and below it.
4. Put each stub in its nearest community.

`update_communities` carries a result through a change in the collection.
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import rel_entr

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.communities.belief_propagation import Beliefs
from linktopics.communities.block_model import renumber_by_size, symmetric_unless_directed
from linktopics.communities.candidates import (
    Candidate,
    CandidateSearch,
    best_of,
    consensus,
    link_layouts,
)
from linktopics.communities.evidence import count_links, evidence
from linktopics.communities.inference import TextWeighting, diagnose, row_chunks, run_em
from linktopics.communities.joint_model import ObservedData
from linktopics.communities.levels import (
    Communities,
    coarser_level,
    estimate_number,
    finer_level,
    parent_groups,
    round_number,
)
from linktopics.communities.merging import merge_tree

# Pieces for each √document: well over the √(documents / 2) communities that may be wanted, so
# that the merge tree shows where the gains end. Merging more than the limit takes too long.
_PIECES_PER_ROOT, _MAX_PIECES = 1.25, 150
# The pieces and the tests of stability need not be the best partitions, so they get less work.
_QUICK_ITERATIONS, _QUICK_EFFORT = 6, 0.3
_STABILITY_STARTS = 2
_MIN_LINK_SHARE = 0.88  # of their evidence. Subdividing the links' blocks costs a little of it.

_MAX_ENCODING_PIECES, _ENCODING_EFFORT = 48, 0.1  # Encodings are compared on rough partitions.
# Directions double the rates to be estimated, and gain a little by chance. So they must lead by
# this factor and by so many nats a document.
_DIRECTION_FACTOR, _DIRECTION_NATS = 1.1, 0.25

_UPDATE_ITERATIONS = 2  # one to place the new documents, and one for their links to each other
_MIN_CONFIDENCE_RATIO = 0.02  # An old document moves only once its confidence falls by this factor.
_STALE_SHARE = 0.25  # When so much has changed, other communities may fit better.


def find_communities(
    observed: ObservedData, n_groups: int | None, rng: np.random.Generator, map_: Map
) -> Communities:
    """Search for communities.

    Parameters
    ----------
    observed : the text and the links.
    n_groups : their number; there are fewer only if too few documents differ. With None there are
        as many as the evidence supports, and for noise there is one.
    rng : decides the result.
    map_ : shares the work among threads, which changes no result.
    """
    is_stub = observed.stubs.is_stub
    found = _search(observed.without_stubs(), n_groups, rng, map_)
    if not is_stub.any():
        return found
    rows = np.where(is_stub, -1, np.cumsum(~is_stub) - 1)
    settled = replace(found, confidence=np.zeros_like(found.confidence))  # so that none moves
    found = _place_documents(settled, rows, observed, map_)
    # Placed stubs have changed the sizes, by which every level is numbered.
    sizes = (np.bincount(level, found.placed) for level in found.levels.T)
    orders = [np.argsort(-size, kind="stable") for size in sizes]
    levels = [order.argsort()[level] for order, level in zip(orders, found.levels.T, strict=True)]
    stability = found.stability[orders[found.level]]
    return replace(found, levels=np.column_stack(levels).astype(np.int32), stability=stability)


def _search(
    observed: ObservedData, n_groups: int | None, rng: np.random.Generator, map_: Map
) -> Communities:
    """`find_communities` for a collection without stubs."""
    n = observed.n_documents
    if n_groups == 1 or n < 2 or not (observed.views or observed.links.nnz):
        return _single_community(observed, map_)
    with progress.task("Finding communities", 10) as advance:
        search = CandidateSearch(observed, rng, map_, keep_number=n_groups is not None)
        advance(1)
        if n_groups:
            best: Candidate | None = search.finish(best_of(search.starts(min(n_groups, n))))
        else:
            best = _best_of_any_number(search)
        advance(7)
        if best is None or (best.evidence.total <= 0 and not n_groups):
            return _single_community(observed, map_)
        return _with_levels_and_diagnostics(search, best)


def choose_link_encoding(observed: ObservedData, map_: Map) -> ObservedData:
    """The data with the links' directions and weights, each only if it shows groups more clearly.

    Directions or weights that have nothing to do with the groups only blur them.
    """
    judge = cache(lambda encoded: _encoding_evidence(encoded, map_))
    if observed.directed and observed.links.nnz:
        undirected = observed.with_links(symmetric_unless_directed(observed.links, False), False)
        to_beat = _DIRECTION_FACTOR * max(judge(undirected), 0)
        to_beat += _DIRECTION_NATS * observed.n_documents
        observed = observed if judge(observed) > to_beat else undirected
    if observed.links.data.max(initial=0) > 1:
        unweighted = observed.with_links(observed.links.sign(), observed.directed)
        observed = max(observed, unweighted, key=judge)
    return observed


def update_communities(
    earlier: Communities,
    old_rows: IntArray,
    observed: ObservedData,
    n_groups: int | None,
    rng: np.random.Generator,
    map_: Map,
) -> Communities:
    """The `earlier` communities, under the same numbers, for a collection that has changed.

    `old_rows` (n_documents,) gives each document's row in `earlier`, or -1 if its words are new.
    New documents are placed, and old ones seldom move. After many changes there is a fresh search,
    whose result is taken if its evidence is clearly better.
    """
    known = old_rows >= 0
    if not known.any():
        return find_communities(observed, n_groups, rng, map_)
    changes = earlier.changes + max(len(known), len(earlier.levels)) - int(known.sum())
    kept = replace(_place_documents(earlier, old_rows, observed, map_), changes=changes)
    if changes <= _STALE_SHARE * len(known) and len(kept.stability) > 1:
        return kept
    fresh = find_communities(observed, n_groups, rng, map_)
    shaping, rows = observed.without_stubs(), ~observed.stubs.is_stub
    new, old = (evidence(shaping, one.labels[rows], map_) for one in (fresh, kept))
    if new.clearly_beats(old):
        return _match_numbers(fresh, np.where(known, earlier.labels[old_rows], -1))
    return replace(kept, changes=0)


def _best_of_any_number(search: CandidateSearch) -> Candidate | None:
    """Cut too finely, and merge. Returns None if one community is best.

    Blocks that the links prove alone compete with the result, since subjects may run across them.
    """
    observed, n = search.observed, search.observed.n_documents
    n_pieces = min(round(_PIECES_PER_ROOT * math.sqrt(n)) + 2, n // 2, _MAX_PIECES)
    cuts = search.starts(n_pieces, _QUICK_EFFORT)
    pieces = search.improve(best_of(cuts), _QUICK_ITERATIONS)
    blocks = _proven_link_blocks(search, max([*cuts, pieces], key=lambda one: one.evidence.links))

    tree = merge_tree(observed, pieces.labels, search.map)
    number, is_sharp = estimate_number(tree.gains)
    if number == 1:
        return blocks
    if is_sharp:
        start = search.candidate(pieces.points, tree.cut(round(number))[pieces.labels])
    else:
        start = best_of(search.starts(round_number(number, n)))
    best = search.finish(start)
    return best if blocks is None or _subdivides(best, blocks) else best_of([blocks, best])


def _proven_link_blocks(search: CandidateSearch, pieces: Candidate) -> Candidate | None:
    """The pieces as the links alone would merge them, if the links prove the result."""
    observed = search.observed
    if not (observed.links.nnz and pieces.labels.any()):
        return None
    tree = merge_tree(observed, pieces.labels, search.map, links_only=True)
    labels = tree.cut(int(np.cumsum(tree.gains).argmax()) + 2)[pieces.labels]
    blocks = search.candidate(pieces.points, labels)
    if blocks.evidence.link_evidence_margin:
        blocks = search.refine(blocks)
    # Blocks that the text has dissolved would otherwise win merely by being more.
    return blocks if blocks.evidence.link_evidence_margin else None


def _subdivides(fine: Candidate, coarse: Candidate) -> bool:
    """Whether `fine` has at least as many communities, and explains the links about as well."""
    explains_links = fine.evidence.links >= _MIN_LINK_SHARE * coarse.evidence.links
    return bool(explains_links and fine.labels.max() >= coarse.labels.max())


def _with_levels_and_diagnostics(search: CandidateSearch, best: Candidate) -> Communities:
    observed, labels = search.observed, renumber_by_size(best.labels)
    quickly = best, _QUICK_ITERATIONS, _QUICK_EFFORT
    restarts = [search.from_subsample(*quickly).labels for _ in range(_STABILITY_STARTS)]
    matches = [_jaccard_indices(labels, other).max(axis=1) for other in restarts]
    above = coarser_level(observed, labels, search.map)
    below = finer_level(observed, labels, best.points, search.map)
    return Communities(
        levels=np.column_stack([level for level in (above, labels, below) if level is not None]),
        level=int(above is not None),
        stability=np.mean(matches, axis=0).astype(np.float32),
        restarts=np.column_stack(restarts),
        evidence=best.evidence.total,
        **diagnose(observed, labels, best.weighting, search.map)._asdict(),
        **best.weighting._asdict(),
    )


def _single_community(observed: ObservedData, map_: Map) -> Communities:
    labels = np.zeros(observed.n_documents, np.int32)
    return Communities(
        levels=labels[:, None],
        level=0,
        stability=np.ones(1, np.float32),
        restarts=labels[:, None],
        evidence=0.0,
        **diagnose(observed, labels, TextWeighting(), map_)._asdict(),
        **TextWeighting()._asdict(),
    )


def _jaccard_indices(labels: IntArray, other: IntArray) -> FloatArray:
    """The overlap of each group of `labels` (rows) with each group of `other` (columns)."""
    both = np.zeros((labels.max() + 1, other.max() + 1))
    np.add.at(both, (labels, other), 1)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    return both / np.maximum(either, 1)


def _encoding_evidence(observed: ObservedData, map_: Map) -> float:
    """The links' evidence for a rough partition of their own, which is the same for every seed."""
    n_pieces = min(math.isqrt(observed.n_documents // 2) + 1, _MAX_ENCODING_PIECES)
    cuts = (
        consensus(points, n_pieces, np.random.default_rng(0), map_, _ENCODING_EFFORT)
        for points in link_layouts(observed, lambda: 0, map_)
    )
    return max(_comparable_link_evidence(observed, cut) for cut in cuts)


def _comparable_link_evidence(observed: ObservedData, labels: IntArray) -> float:
    """The links' evidence, less two gains of directed links that say nothing of subjects.

    One is that some groups cite and others are cited. The other is that a link and the link back
    are counted as two events.
    """
    counts, _, nats = count_links(observed, labels, int(labels.max()) + 1)
    if not observed.directed:
        return nats
    links, in_and_out = observed.links, np.array([counts.weight.sum(axis=axis) for axis in (0, 1)])
    from_roles = observed.edges.unit * rel_entr(in_and_out, in_and_out.mean(axis=0)).sum()
    reciprocity = links.minimum(links.T).sum() / links.sum()
    return float((nats - from_roles) / (1 + reciprocity))


def _place_documents(
    earlier: Communities, old_rows: IntArray, observed: ObservedData, map_: Map
) -> Communities:
    """Put the new documents into the `earlier` communities, at every level."""
    known = old_rows >= 0
    old_levels = np.where(known[:, None], earlier.levels[old_rows], -1)
    old = old_levels[:, earlier.level]
    numbers = np.unique(old[known])  # EM needs them without gaps.
    start = np.where(known, np.searchsorted(numbers, old), -1).astype(np.int32)

    weighting = TextWeighting(earlier.text_weight, earlier.embedding_weight, earlier.centred)
    state = run_em(observed, start, weighting, _UPDATE_ITERATIONS, map_, keep_number=False)
    confidence = state.beliefs.probability_of(start)
    was_placed = known & earlier.placed[old_rows]
    stays = was_placed & (confidence >= _MIN_CONFIDENCE_RATIO * earlier.confidence[old_rows])
    compact = np.where(stays, start, state.labels)
    labels = numbers[compact]

    columns = [
        parent_groups(old[known], above[known])[labels] for above in old_levels.T[: earlier.level]
    ]
    columns.append(labels)
    for below in old_levels.T[earlier.level + 1 :]:
        above = parent_groups(below[known], old_levels[known, len(columns) - 1])
        columns.append(_place_in_finer_level(observed, below, above, columns[-1], map_))
    return replace(
        earlier,
        levels=np.column_stack(columns),
        stability=earlier.stability[: labels.max() + 1],
        restarts=np.where(known[:, None], earlier.restarts[old_rows], -1),
        **diagnose(observed, compact, weighting, map_)._asdict(),
    )


def _place_in_finer_level(
    observed: ObservedData, fine: IntArray, above: IntArray, coarse: IntArray, map_: Map
) -> IntArray:
    """Each document's fine group: its old one if that lies in its `coarse` group, or the nearest.

    `fine` and `coarse` are by document, and `above` gives the coarse group of each fine group.
    """
    directions = observed.words.directions(Beliefs.from_labels(fine), len(above), False, map_)

    def choose(rows: IntArray) -> IntArray:
        scores = observed.words.similarities(rows, directions)[:, : len(above)]
        scores[fine[rows, None] == np.arange(len(above))] = np.inf
        return np.where(above == coarse[rows, None], scores, -np.inf).argmax(axis=1)

    return np.concatenate(map_(choose, row_chunks(observed.n_documents))).astype(np.int32)


def _match_numbers(fresh: Communities, old: IntArray) -> Communities:
    """Give each community the number of the `old` one that it overlaps most, or the lowest free."""
    from scipy.optimize import linear_sum_assignment  # Late: a first fit would wait 0.15 s for it.

    n_groups, jaccard = (
        len(fresh.stability),
        _jaccard_indices(fresh.labels[old >= 0], old[old >= 0]),
    )
    overlap = np.zeros((n_groups, max(n_groups, jaccard.shape[1])))
    overlap[: len(jaccard), : jaccard.shape[1]] = jaccard
    numbers = linear_sum_assignment(overlap - 1e-9 * np.arange(overlap.shape[1]), maximize=True)[1]
    levels, stability = fresh.levels.copy(), np.zeros(numbers.max() + 1, np.float32)
    levels[:, fresh.level], stability[numbers] = numbers[fresh.labels], fresh.stability
    return replace(fresh, levels=levels, stability=stability)
