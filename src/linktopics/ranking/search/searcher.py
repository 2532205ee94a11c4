"""Scoring the targets of given documents, and finding the best of them."""

from collections.abc import Iterator

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.ranking.features.evidence import ExplainedPairs, Phrase, evidence
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.index.index import Index
from linktopics.ranking.index.inputs import Newcomers
from linktopics.ranking.index.new_profiles import NewProfiles
from linktopics.ranking.search.candidates import candidates
from linktopics.ranking.search.found import Found
from linktopics.ranking.search.restriction import UNRESTRICTED, Restriction
from linktopics.ranking.search.scorers import PairScorer

# Beyond this many documents, only the candidates are scored.
EXHAUSTIVE = 3_000
CANDIDATES = 400
# Gathering candidates has a cost, and pays once there are this many documents to each.
_LEAST_SAVING = 2.5
_PAIRS_PER_BATCH = 100_000


class Searcher:
    """Rows count the fitted documents first, and then the new ones. A batch is of one kind."""

    def __init__(self, index: Index, scorer: PairScorer, new: Newcomers | None = None) -> None:
        self.index, self.scorer, self.direction = index, scorer, scorer.direction
        self.new = None if new is None else NewProfiles(index, new)
        self.size = len(index) + (len(self.new) if self.new else 0)

    def width(self, n: int, restriction: Restriction = UNRESTRICTED) -> int:
        """How many targets are scored to find the best `n`."""
        if restriction.offered is not None and (few := int(restriction.offered.sum())) <= min(
            EXHAUSTIVE, self.size // 2
        ):
            return few
        wanted = max(CANDIDATES, 4 * n)
        if self.scorer.trusts_candidates and self.size > _LEAST_SAVING * wanted:
            wanted = max(min(CANDIDATES, self.scorer.effort.candidates), 4 * n)
            wanted = min(wanted, restriction.n_candidates or wanted)
        elif self.size <= EXHAUSTIVE:
            return self.size
        return wanted if wanted <= EXHAUSTIVE else self.size

    def batch_size(self, width: int) -> int:
        return max(_PAIRS_PER_BATCH // max(width, 100), 1)

    def scores(self, rows: IntArray, targets: IntArray | None = None) -> FloatArray:
        """Of each query's row of `targets`, or of every document, linked with it or not."""
        queries, scorer = self.queries(rows), self.scorer
        pieces = _pieces(_for_each(queries, np.arange(self.size)) if targets is None else targets)
        return np.hstack([scorer.scores(scorer.inputs(queries, piece)) for piece in pieces])

    def candidates(self, rows: IntArray, n: int) -> tuple[IntArray, BoolArray]:
        return candidates(self.queries(rows), self.width(n), self.direction)

    def best(self, queries: Queries, n: int, explained: bool, restriction: Restriction) -> Found:
        """Up to `n` unlinked targets for each of the sorted, distinct `queries`, the best first."""
        width = self.width(n, restriction)
        if width >= len(restriction.targets(self.size)):
            return self._best_of_all(queries, n, explained, restriction)
        targets, real = candidates(queries, width, self.direction, restriction)
        # A hub may be linked with nearly all its candidates already.
        short = real.sum(axis=1) < min(n, width // 4)
        parts = [self._best_among(queries, targets, real & ~short[:, None], n, explained)]
        for alone in map(self.queries, queries.rows[short, None]):
            parts.append(self._best_of_all(alone, n, explained, restriction))
        return Found.joined(parts).best(n)

    def evidence(self, found: Found, queries: Queries | None = None) -> list[list[Phrase]]:
        """What raised the score of each pair, which must have been found as `explained`.

        The `queries` that found them already know their nearest documents.
        """
        queries = queries or self.queries(np.unique(found.query))
        places = np.searchsorted(queries.rows, found.query)
        pairs = ExplainedPairs(queries, places, found.other, self.direction)
        return evidence(pairs, self.scorer.gains(found.inputs.T))

    def queries(self, rows: IntArray) -> Queries:
        return Queries(self.index, self.new, rows, self.scorer.effort)

    def _best_of_all(
        self, queries: Queries, n: int, explained: bool, restriction: Restriction
    ) -> Found:
        parts = []
        for targets in _pieces(_for_each(queries, restriction.targets(self.size))):
            allowed = restriction.allows(queries, targets, self.direction)
            if (useful := allowed.any(axis=0)).any():
                targets, allowed = targets[:, useful].copy(), allowed[:, useful].copy()
                parts.append(self._best_among(queries, targets, allowed, n, explained))
        return Found.joined(parts).best(n)

    def _best_among(
        self, queries: Queries, targets: IntArray, allowed: BoolArray, n: int, explained: bool
    ) -> Found:
        inputs = self.scorer.inputs(queries, targets)
        scores = np.where(allowed, self.scorer.scores(inputs), -np.inf)
        nth = -min(n, scores.shape[1])
        least = np.partition(scores, nth, axis=1)[:, nth, None]
        query, place = np.nonzero((scores >= least) & np.isfinite(scores))
        features = inputs[: len(inputs) if explained else 0, query, place].T
        return Found(queries.rows[query], targets[query, place], scores[query, place], features)


def _for_each(queries: Queries, targets: IntArray) -> IntArray:
    return np.broadcast_to(targets, (len(queries.rows), len(targets)))


def _pieces(targets: IntArray) -> Iterator[IntArray]:
    for first in range(0, targets.shape[1], _PAIRS_PER_BATCH):
        yield targets[:, first : first + _PAIRS_PER_BATCH].copy()
