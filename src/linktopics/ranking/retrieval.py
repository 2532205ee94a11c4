"""Finding each query's best targets, in two stages where the collection is large.

Candidate generation adds up cheap votes from the inverted indexes and from walks. Only those
candidates are then scored, so the cost of a query does not grow with the collection.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.sparse_rows import divide_rows, row_sums, with_values
from linktopics.ranking.queries import Queries
from linktopics.ranking.scorer import PairScorer, log_scale
from linktopics.ranking.search_index import NEAREST, predicted_context
from linktopics.ranking.signals.link_signals import (
    COUPLING,
    WEAK_COUPLING,
    WEAK_LINK_WALK,
    degree,
    most_coupled,
)
from linktopics.ranking.signals.mention_signals import MENTIONS, mention_matches
from linktopics.ranking.signals.text_signals import TITLES, WEAK_TEXT_WALK, title_matches
from linktopics.ranking.sparse_products import (
    entries_at,
    padded,
    top_per_row,
    top_product,
    unpadded,
)

EXHAUSTIVE = 3_000  # Scoring every pair of more documents than this takes too long.
CANDIDATES = 400
# The votes are tuned for the ranker: with this many, its top ten is all but that of every pair.
_RANKER_CANDIDATES = 100
_OVERSAMPLING = 4  # Each stage passes on this many times what the next is to keep.
# Generating candidates has a cost, and pays once there are this many documents to each.
_LEAST_SAVING = 2.5
PAIRS_PER_BATCH = 100_000  # Their features take about 30 MB.

# The weights of the votes. They decide only what is scored, and never a score. A near text counts
# about 2, and each other source is scaled so that its best matches can compete with that.
_TEXT_VOTE, _TITLE_VOTE, _LEADER_VOTE, _CONTEXT_VOTE, _DEGREE_VOTE = 2.0, 8.0, 0.3, 1.5, 0.3
_TEXT_WALK_VOTES, _LINK_WALK_VOTES = (0.4, 0.2, 0.2), (0.5, 0.4, 0.2)  # by step
_PROXY_VOTE = 0.5  # A new document's place in the graph is only a guess.
_WEAK_MENTION = 0.02
_LINKED_VOTE, _FILLER_VOTE = 10.0, 1e-6  # Above all the others, and below them.


class TargetFilter(NamedTuple):
    """Which targets a search may offer. Each array has a row for every document, new ones too."""

    offered: BoolArray | None = None
    order: FloatArray | None = None
    """No target comes later than its query in this. NaN is before and after nothing."""
    excluded: Sparse | None = None
    """(query, target) The pairs not to offer."""
    linked: bool = False
    """Offer those that the query is linked with as well."""
    n_candidates: int | None = None
    """The most targets of a query that the ranker scores, where it generates candidates."""
    candidates: Sparse | None = None
    """(query, target) The only pairs to score, in place of generated candidates."""

    def allows(self, queries: Queries, targets: IntArray, direction: str) -> BoolArray:
        """For targets of shape (queries, targets)."""
        if self.linked:
            allowed = ~queries.is_itself(targets)
        else:
            allowed = ~queries.is_ruled_out(targets, direction)
        if self.offered is not None:
            allowed &= self.offered[targets]
        if self.order is not None:
            allowed &= ~(self.order[targets] > self.order[queries.rows, None])
        if self.excluded is not None:
            allowed &= entries_at(self.excluded[queries.rows], targets) == 0
        return allowed

    def offered_rows(self, n_documents: int) -> IntArray:
        return np.arange(n_documents) if self.offered is None else np.flatnonzero(self.offered)


NO_FILTER = TargetFilter()


class ScoredPairs(NamedTuple):
    """Pairs of a query and a document that was found for it, each by its row."""

    query: IntArray  # (pairs,)
    other: IntArray  # (pairs,)
    score: FloatArray  # (pairs,)
    features: FloatArray  # (pairs, features), or (pairs, 0) if no reasons will be asked for

    def take(self, chosen: IntArray | BoolArray | slice) -> "ScoredPairs":
        return ScoredPairs._make(part[chosen] for part in self)

    def ends(self, direction: str) -> tuple[IntArray, IntArray]:
        """The sources and the targets of the links."""
        return (self.other, self.query) if direction == "in" else (self.query, self.other)

    def top(self, n: int) -> "ScoredPairs":
        """Each query's `n` best, in order. Of equal scores, the lower row comes first."""
        order = np.lexsort((self.other, -self.score, self.query))
        places = np.arange(len(order)) - np.searchsorted(self.query[order], self.query[order])
        return self.take(order[places < n])

    @classmethod
    def concatenate(cls, parts: "list[ScoredPairs]") -> "ScoredPairs":
        if not (parts := [part for part in parts if len(part.score)]):
            rows = np.zeros(0, np.int64)
            return cls(rows, rows, np.zeros(0, np.float32), np.zeros((0, 0), np.float32))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def top_targets(
    queries: Queries, scorer: PairScorer[Queries], n: int, allowed: TargetFilter, explained: bool
) -> ScoredPairs:
    """Up to `n` targets for each of the sorted, distinct queries, the best first.

    With `explained`, each pair keeps its features, from which its reasons are computed.
    """

    def top_among(queries: Queries, targets: IntArray, valid: BoolArray) -> ScoredPairs:
        features = scorer.features(queries, targets)
        scores = np.where(valid, scorer.scores(features), -np.inf)
        nth = -min(n, scores.shape[1])
        least = np.partition(scores, nth, axis=1)[:, nth, None]
        query, place = np.nonzero((scores >= least) & np.isfinite(scores))
        kept = features[: len(features) if explained else 0, query, place].T
        return ScoredPairs(queries.rows[query], targets[query, place], scores[query, place], kept)

    def top_of_all(queries: Queries) -> Iterator[ScoredPairs]:
        for targets in column_pieces(np.broadcast_to(offered, (len(queries.rows), len(offered)))):
            valid = allowed.allows(queries, targets, scorer.direction)
            if (useful := valid.any(axis=0)).any():
                yield top_among(queries, targets[:, useful].copy(), valid[:, useful].copy())

    if allowed.candidates is not None:
        targets, votes = padded(allowed.candidates[queries.rows])
        valid = (votes > 0) & allowed.allows(queries, targets, scorer.direction)
        return top_among(queries, targets, valid).top(n)
    offered = allowed.offered_rows(queries.n_documents)
    width = n_scored(queries.n_documents, scorer, n, allowed)
    if width >= len(offered):
        return ScoredPairs.concatenate(list(top_of_all(queries))).top(n)
    targets, valid = generate_candidates(queries, width, scorer.direction, allowed)
    # A hub may be linked with nearly all its candidates already. It is then scored against all.
    is_short = valid.sum(axis=1) < min(n, width // _OVERSAMPLING)
    parts = [top_among(queries, targets, valid & ~is_short[:, None])]
    for row in queries.rows[is_short, None]:
        parts += top_of_all(Queries(queries.index, queries.new, row, queries.limits))
    return ScoredPairs.concatenate(parts).top(n)


def n_scored(n_documents: int, scorer: PairScorer[Queries], n: int, allowed: TargetFilter) -> int:
    """How many targets of a query are scored to find its best `n`."""
    if allowed.candidates is not None:
        return int(np.diff(allowed.candidates.indptr).max())
    if (few := len(allowed.offered_rows(n_documents))) <= min(EXHAUSTIVE, n_documents // 2):
        return few
    wanted = max(CANDIDATES, _OVERSAMPLING * n)
    if scorer.network is not None and n_documents > _LEAST_SAVING * wanted:
        wanted = max(min(CANDIDATES, _RANKER_CANDIDATES), _OVERSAMPLING * n)
        wanted = min(wanted, allowed.n_candidates or wanted)
    elif n_documents <= EXHAUSTIVE:
        return n_documents
    return wanted if wanted <= EXHAUSTIVE else n_documents


def column_pieces(targets: IntArray) -> Iterator[IntArray]:
    """Contiguous copies of a few columns at a time, for a query with very many targets."""
    for first in range(0, targets.shape[1], PAIRS_PER_BATCH):
        yield targets[:, first : first + PAIRS_PER_BATCH].copy()


def generate_candidates(
    queries: Queries, n: int, direction: str, allowed: TargetFilter = NO_FILTER
) -> tuple[IntArray, BoolArray]:
    """Up to `n` targets for each query, as (queries, n), and which of those places hold one."""
    targets, votes = padded(_summed_votes(queries, n, allowed))
    if queries.limits.has_projection:
        # The ranker favours well linked targets, and those that lie where the query's words point.
        predicted = queries.select(predicted_context)
        bonus = _CONTEXT_VOTE * queries.dot(predicted, lambda docs: docs.context, targets).clip(0)
        bonus += _DEGREE_VOTE * log_scale(queries.value_at(degree, targets))
        votes += bonus * (votes > 0)
    votes[~allowed.allows(queries, targets, direction)] = 0
    targets, votes = padded(top_per_row(unpadded(targets, votes, queries.n_documents), n))
    return targets, votes > 0


def _summed_votes(queries: Queries, n: int, allowed: TargetFilter) -> Sparse:
    """(queries, all documents) The highest sums of votes."""
    sources = list(_votes(queries, n, allowed))
    identity = sparse.eye_array(len(queries.rows), dtype=np.float32, format="csr")
    adding = sparse.hstack([identity] * len(sources), format="csr")
    stacked = sparse.vstack(sources, format="csr")
    if allowed.offered is not None:
        stacked.data *= allowed.offered[stacked.indices]
        stacked.eliminate_zeros()
    votes = top_product(adding, stacked, _OVERSAMPLING * n, np.inf)
    if queries.new is None:
        return votes
    cosines = top_product(queries.select(lambda docs: docs.words), queries.new.by_word, NEAREST)
    by_proxy = top_product(votes, queries.new.proxies.T.tocsr(), NEAREST)
    for_new = divide_rows(cosines, queries.nearest.scale(_TEXT_VOTE)) + by_proxy * _PROXY_VOTE
    return sparse.hstack([votes, for_new], format="csr")


def _votes(queries: Queries, n: int, allowed: TargetFilter) -> Iterator[Sparse]:
    """(queries, fitted) The weighted votes of each source of candidates."""
    index = queries.index

    def logged(votes: Sparse, unit: float, weight: float = 1.0) -> Sparse:
        return with_values(votes, weight * log_scale(votes.data, unit))

    yield divide_rows(unpadded(*queries.nearest, len(index)), queries.nearest.scale(_TEXT_VOTE))
    for walk, weight in zip(queries.text_walks, _TEXT_WALK_VOTES, strict=False):
        yield logged(walk, WEAK_TEXT_WALK, weight)
    for walk, weight in zip(queries.link_walks, _LINK_WALK_VOTES, strict=False):
        yield logged(walk, WEAK_LINK_WALK, weight)
    if not queries.limits.has_projection:
        # The model's own score favours the members of the query's block and topics.
        groups = (queries.documents.blocks, queries.documents.topics)
        for group, leaders in zip(groups, index.leaders, strict=True):
            members = top_product(group, leaders, NEAREST)
            yield divide_rows(members, row_sums(members) / (NEAREST * _LEADER_VOTE))
    elif TITLES.applies(queries):
        yield from (cosines * np.float32(_TITLE_VOTE) for cosines in title_matches(queries, n))
    if queries.reads_meaning and (trust := index.meaning_trust):
        nearest = queries.nearest_in_meaning
        yield divide_rows(unpadded(*nearest, len(index)), nearest.scale(_TEXT_VOTE * trust))
        yield logged(queries.meaning_walk, WEAK_TEXT_WALK, _TEXT_WALK_VOTES[0] * trust)
    if COUPLING.applies(queries):
        yield logged(most_coupled(queries), WEAK_COUPLING)
    if MENTIONS.applies(queries):
        yield logged(mention_matches(queries), _WEAK_MENTION)
    if index.directed or allowed.linked:
        neighbours = queries.select(lambda docs: docs.links.both)
        yield top_per_row(neighbours, n // _OVERSAMPLING) * _LINKED_VOTE
    # The best linked documents fill up the list, so that even an empty query gets a full one.
    popular, offered = index.by_degree, allowed.offered
    popular = popular if offered is None else popular[offered[popular]]
    filler = np.tile(popular[:n], (len(queries.rows), 1))
    yield unpadded(filler, np.full(filler.shape, _FILLER_VOTE, np.float32), len(index))
