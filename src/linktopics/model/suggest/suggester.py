"""One round of questions to a fitted model: a scorer, a direction, and any new documents."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.checks import check_choice
from linktopics.base.threads import single_threaded_blas, thread_count, thread_map
from linktopics.corpus.gate.forms import given_documents
from linktopics.links.fitting.memory import check_memory
from linktopics.links.fitting.settings import check_count
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.queries import new_documents
from linktopics.model.suggest.wording import reason
from linktopics.ranking.features.model_score import DIRECTIONS
from linktopics.ranking.ranker import scorer_in_use
from linktopics.ranking.search.searcher import CANDIDATES, SCORERS, Searcher

Result = TypeVar("Result")

MOST_SUGGESTIONS = 10_000_000
# Explaining a pair takes about as much memory as scoring this many.
_REASON_COST = 200


class Suggestion(NamedTuple):
    """A link from `source` to `target` that the collection lacks."""

    source: str
    target: str
    score: float
    """Higher is likelier. Scores of one model and scorer can be compared with each other."""
    reasons: list[str]
    """What raised the score, the strongest first."""


class Found(NamedTuple):
    """Pairs of a query and a document that was found for it."""

    query: IntArray
    other: IntArray
    score: FloatArray

    def take(self, chosen: IntArray | slice) -> "Found":
        return Found(self.query[chosen], self.other[chosen], self.score[chosen])

    @classmethod
    def joined(cls, parts: "list[Found]") -> "Found":
        nothing = cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))


class Suggester:
    """Rows count the fitted documents first, and then the new ones."""

    def __init__(
        self,
        fitted: FittedModel,
        *,
        new: Any = None,
        links: Any = None,
        direction: str | None = None,
        scorer: str = "ranker",
        n_jobs: int | None = 1,
    ) -> None:
        check_choice("scorer", scorer, SCORERS)
        direction = "out" if direction is None else direction
        check_choice("direction", direction, DIRECTIONS)
        self.fitted, self.n_jobs = fitted, n_jobs
        self.direction = direction if fitted.fit.settings.directed else "both"
        self.new_ids, newcomers = ([], None) if new is None else new_documents(fitted, new, links)
        ranker, scorer = fitted.ranker, scorer_in_use(fitted.fit, fitted.ranker, scorer)
        if newcomers and ranker and ranker.embedded and scorer == "ranker":
            vectors = ranker.embedded.more(given_documents(new).texts, n_jobs)
            newcomers = newcomers._replace(extras=newcomers.extras._replace(embeddings=vectors))
        network = ranker.network if ranker else None
        self.search = Searcher(fitted.index, network, scorer, self.direction, newcomers)

    @property
    def new_rows(self) -> IntArray:
        return len(self.fitted.ids) + np.arange(len(self.new_ids))

    def id_of(self, row: int) -> str:
        known = self.fitted.ids
        return known[row] if row < len(known) else self.new_ids[row - len(known)]

    def scores(self, rows: IntArray) -> FloatArray:
        """The score of every document for each of `rows`."""
        shape = (len(rows), self.search.size)
        check_memory(
            4 * shape[0] * shape[1],
            f"a table of {shape[0]:,} × {shape[1]:,} scores",
            "Score fewer documents at a time, or use suggest.",
        )
        scores = np.empty(shape, np.float32)

        def fill(places: IntArray) -> None:
            scores[places] = self.search.scores(rows[places])

        list(self._batches("Scoring links", fill, np.arange(len(rows)), self.search.size))
        return scores

    def found(self, rows: IntArray, n: int) -> Found:
        """What `best` is made from: up to `n` pairs for each of `rows`, in that order."""
        return Found.joined(list(self._found(rows, n)))

    def best(self, rows: IntArray, n: int, reasons: bool = True) -> list[list[Suggestion]]:
        """Up to `n` suggestions for each of `rows`, the best first."""
        _check_number(n)
        found = self._worth_showing(self.found(np.unique(rows), n))
        records = self._records(found, reasons)
        starts, stops = (np.searchsorted(found.query, rows, side) for side in ("left", "right"))
        return [records[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def best_of_all(self, n: int, each: int | None, reasons: bool = True) -> list[Suggestion]:
        """The `n` best pairs of the collection, with at most `each` found for one document."""
        _check_number(n)
        each = min(n, each or n)
        if self.search.width(1) < self.search.size:
            each = min(each, CANDIDATES // 4)  # More would mean scoring every pair.
        kept = Found.joined([])
        waiting: list[Found] = []
        for found in self._found(np.arange(self.search.size), each):
            waiting.append(found)
            if sum(len(part.score) for part in waiting) > 2 * n:
                kept, waiting = self._best_pairs([kept, *waiting], n), []
        return self._records(self._worth_showing(self._best_pairs([kept, *waiting], n)), reasons)

    def _worth_showing(self, found: Found) -> Found:
        """Texts with no word in common would only pad the list, in no order."""
        return (
            found.take(np.flatnonzero(found.score > 0)) if self.search.scorer == "text" else found
        )

    def _best_pairs(self, parts: list[Found], n: int) -> Found:
        """Without a direction a pair may be found from both ends, and keeps its higher score."""
        found = Found.joined(parts)
        found = found.take(np.argsort(-found.score, kind="stable"))
        if self.direction == "both":
            low, high = np.sort([found.query, found.other], axis=0)
            firsts = np.unique(low * self.search.size + high, return_index=True)[1]
            found = found.take(np.sort(firsts))
        return found.take(slice(n))

    def _found(self, rows: IntArray, n: int) -> Iterator[Found]:
        def find(batch: IntArray) -> Found:
            others, scores = self.search.best(batch, n)
            real = np.isfinite(scores)
            return Found(np.repeat(batch, real.sum(axis=1)), others[real], scores[real])

        return self._batches("Ranking links", find, rows, self.search.width(n))

    def _records(self, found: Found, reasons: bool) -> list[Suggestion]:
        def explain(places: IntArray) -> list[list[str]]:
            pairs = self.search.evidence(found.query[places], found.other[places])
            named = zip(pairs, map(self.id_of, found.other[places].tolist()), strict=True)
            return [[reason(part, self.fitted, other) for part in pair] for pair, other in named]

        places = np.arange(len(found.score))
        whys: list[list[str]] = [[] for _ in places]
        if reasons:
            batches = self._batches("Finding reasons", explain, places, _REASON_COST)
            whys = [why for batch in batches for why in batch]
        ends = (found.other, found.query) if self.direction == "in" else (found.query, found.other)
        sources, targets = (map(self.id_of, end.tolist()) for end in ends)
        return list(map(Suggestion, sources, targets, found.score.tolist(), whys))

    def _batches(
        self, task: str, work: Callable[[IntArray], Result], items: IntArray, width: int
    ) -> Iterator[Result]:
        """The results in order. Only a few batches are under way, or held, at a time.

        `width` is the number of pairs that are scored for one item.
        """
        size = self.search.batch_size(width)
        batches = (items[first : first + size] for first in range(0, len(items), size))
        if len(items) <= size:
            yield from map(work, batches)
            return
        with (
            progress.task(task, len(items)) as advance,
            thread_map(self.n_jobs) as map_,
            single_threaded_blas(),
        ):
            group = [next(batches)]  # Alone, since it builds the indexes that the others share.
            while group:
                yield from map_(work, group)
                advance(sum(map(len, group)))
                group = list(islice(batches, 4 * thread_count(self.n_jobs)))


def _check_number(n: int) -> None:
    check_count("the number of suggestions", n, MOST_SUGGESTIONS)
