"""Scoring the targets of given documents, and finding the best of them."""

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.ranking.features.evidence import Evidence, evidence
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signals import features, kind_of
from linktopics.ranking.index.profiles import Index, Newcomers, NewProfiles
from linktopics.ranking.network import Network
from linktopics.ranking.search.candidates import candidates

SCORERS = ("ranker", "model", "text")
# Up to this many documents, every one is scored. Beyond it, only the candidates are.
EXHAUSTIVE = 3_000
CANDIDATES = 400
_PAIRS_PER_BATCH = 100_000


class Searcher:
    """Rows count the fitted documents first, and then the new ones. A batch is of one kind."""

    def __init__(
        self,
        index: Index,
        network: Network | None,
        scorer: str,
        direction: str,
        new: Newcomers | None = None,
    ) -> None:
        self.index, self.scorer, self.direction = index, scorer, direction
        self.network = network if scorer == "ranker" else None
        self.new = None if new is None else NewProfiles(index, new)
        self.size = len(index) + (len(self.new) if self.new else 0)

    def width(self, n: int) -> int:
        """How many targets are scored to find the best `n`."""
        wanted = max(CANDIDATES, 4 * n)
        return wanted if wanted <= EXHAUSTIVE < self.size else self.size

    def batch_size(self, width: int) -> int:
        return max(_PAIRS_PER_BATCH // max(width, 200), 1)

    def scores(self, rows: IntArray) -> FloatArray:
        """The score of every document, the query itself and its linked ones included."""
        return self._scores_of_all(Queries(self.index, self.new, rows))

    def candidates(self, rows: IntArray, n: int) -> tuple[IntArray, BoolArray]:
        return candidates(Queries(self.index, self.new, rows), self.width(n), self.direction)

    def best(self, rows: IntArray, n: int) -> tuple[IntArray, FloatArray]:
        """Each query's best unlinked targets and their scores; -inf where there are no more."""
        queries = Queries(self.index, self.new, rows)
        if self.width(n) == self.size:
            return self._best_of_all(queries, n)
        targets, real = candidates(queries, self.width(n), self.direction)
        spare = ((0, 0), (0, max(n - targets.shape[1], 0)))
        targets, real = np.pad(targets, spare), np.pad(real, spare)
        targets, scores = _top(targets, np.where(real, self._score(queries, targets), -np.inf), n)
        # A hub may be linked with nearly all its candidates already.
        for place in np.flatnonzero(real.sum(axis=1) < n):
            hub = Queries(self.index, self.new, rows[[place]])
            targets[[place]], scores[[place]] = self._best_of_all(hub, n)
        return targets, scores

    def evidence(self, rows: IntArray, targets: IntArray) -> list[list[Evidence]]:
        """What raised the score of the first row and first target, the second and second, ..."""
        distinct, query = np.unique(rows, return_inverse=True)
        queries = Queries(self.index, self.new, distinct)
        # Each query's targets are laid side by side, so that its walks are taken once.
        order = np.argsort(query, kind="stable")
        place = np.empty_like(query)
        place[order] = np.arange(len(rows)) - np.searchsorted(query[order], query[order])
        grid = np.zeros((len(distinct), place.max() + 1), np.int64)
        grid[query, place] = targets
        gains = {kind: gain[query, place] for kind, gain in self._gains(queries, grid).items()}
        return evidence(queries, query, targets, gains, self.direction)

    def _gains(self, queries: Queries, targets: IntArray) -> dict[str, FloatArray]:
        """What each kind of signal adds to the scores."""
        if self.network:
            parts = self.network.contributions(features(queries, targets), self.direction)
            kinds = np.array([kind_of(name) for name in self.network.names])
            sums = {kind: parts[kinds == kind].sum(axis=0) for kind in sorted(set(kinds))}
            return {kind: gain.reshape(targets.shape) for kind, gain in sums.items()}
        if self.scorer == "model":
            terms = queries.model_terms(targets, self.direction)
            return {"topics": terms.topics, "lexical": terms.words, "blocks": terms.blocks}
        return {"words": self._score(queries, targets)}

    def _best_of_all(self, queries: Queries, n: int) -> tuple[IntArray, FloatArray]:
        scores = self._scores_of_all(queries)
        targets = np.tile(np.arange(self.size), (len(scores), 1))
        scores[queries.is_ruled_out(targets, self.direction)] = -np.inf
        return _top(targets, scores, n)

    def _scores_of_all(self, queries: Queries) -> FloatArray:
        starts = range(0, self.size, _PAIRS_PER_BATCH)
        pieces = (np.arange(first, min(first + _PAIRS_PER_BATCH, self.size)) for first in starts)
        n = len(queries.rows)
        return np.hstack([self._score(queries, np.tile(piece, (n, 1))) for piece in pieces])

    def _score(self, queries: Queries, targets: IntArray) -> FloatArray:
        if self.network:
            return self.network.scores(features(queries, targets), self.direction)
        if self.scorer == "model":
            terms = queries.model_terms(targets, self.direction)
            return terms.topics + terms.words + terms.blocks + self.index.fit.weights.intercept
        return queries.alike(lambda side: side.words, targets)


def _top(targets: IntArray, scores: FloatArray, n: int) -> tuple[IntArray, FloatArray]:
    """Each row's `n` best, in order. Of equal scores, the lower target comes first."""
    n = min(n, scores.shape[1])
    least = np.partition(scores, -n, axis=1)[:, -n, None]
    rows, places = np.nonzero(scores >= least)
    ranked = places[np.lexsort((targets[rows, places], -scores[rows, places], rows))]
    order = ranked[np.searchsorted(rows, np.arange(len(scores)))[:, None] + np.arange(n)]
    return np.take_along_axis(targets, order, 1), np.take_along_axis(scores, order, 1)
