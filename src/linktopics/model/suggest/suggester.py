"""One round of questions to a fitted model: a scorer, a direction, and any new documents."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.checks import check_choice
from linktopics.base.errors import warn
from linktopics.corpus.conditions import matching
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.gate.forms import given_documents
from linktopics.corpus.gate.labels import as_embeddings
from linktopics.corpus.table import DocumentTable, Value, numbers
from linktopics.model.editing.dismissals import dismissed
from linktopics.model.fitted import FittedModel
from linktopics.model.literature.labels import document_label
from linktopics.model.suggest import eligibility
from linktopics.model.suggest.batches import in_batches
from linktopics.model.suggest.queries import new_documents
from linktopics.model.suggest.shortlist import Shortlist, Unasked
from linktopics.model.suggest.suggestion import Suggestion
from linktopics.model.suggest.wording import Reason, Wording
from linktopics.ranking.features.model_score import DIRECTIONS
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.ranker import check_takes_own_embeddings, scorer_in_use
from linktopics.ranking.search.found import Found
from linktopics.ranking.search.given_pairs import rectangles
from linktopics.ranking.search.restriction import Restriction
from linktopics.ranking.search.scorers import SCORERS, pair_scorer
from linktopics.ranking.search.searcher import CANDIDATES, Searcher
from linktopics.topics.settings import check_count
from linktopics.topics.shards import check_memory

MOST_SUGGESTIONS = 10_000_000
# A collection's best pairs are all but always among the first few candidates of their query.
_CANDIDATES_FOR_PAIRS = 32
_REASONS_PER_BATCH = 2_000


class Suggester:
    """Rows count the fitted documents first, and then the new ones."""

    def __init__(
        self,
        fitted: FittedModel,
        *,
        new: Any = None,
        links: Any = None,
        embeddings: Any = None,
        direction: str | None = None,
        scorer: str = "ranker",
        where: str | Iterable[str] | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        check_choice("scorer", scorer, SCORERS)
        direction = "out" if direction is None else direction
        check_choice("direction", direction, DIRECTIONS)
        self.fitted, self._batches = fitted, partial(in_batches, n_jobs=n_jobs)
        self.direction = direction if fitted.fit.settings.directed else "both"
        self.new_ids, newcomers = ([], None) if new is None else new_documents(fitted, new, links)
        self.new_table = new._table if isinstance(new, Corpus) else None
        ranker, self.scorer = fitted.ranker, scorer_in_use(fitted.fit, fitted.ranker, scorer)
        if embeddings is not None:
            check_takes_own_embeddings(ranker)
        if newcomers and ranker and ranker.embedded and self.scorer == "ranker":
            given = given_documents(new)
            labels = given.ids or numbers(len(self.new_ids))
            own = None if embeddings is None else as_embeddings(embeddings, labels)
            vectors = ranker.embedded.more(given.texts, own, n_jobs)
            newcomers = newcomers._replace(optional=newcomers.optional._replace(embeddings=vectors))
        scoring = pair_scorer(scorer, fitted.fit, ranker, self.direction)
        self.searcher = Searcher(fitted.index, scoring, newcomers)
        documents = fitted.documents
        if newcomers:
            documents = documents.followed_by(
                self.new_table or DocumentTable(self.new_ids, self.new_ids)
            )
        are_papers = eligibility.links_are_citations(fitted)
        self.years = eligibility.years_of(documents) if are_papers else None
        self.offered = None if where is None else matching(documents, where)
        if self.offered is not None and not self.offered.any():
            warn("No document meets the conditions, so there is nothing to suggest.")

    @property
    def new_rows(self) -> IntArray:
        return len(self.fitted.ids) + np.arange(len(self.new_ids))

    def id_of(self, row: int) -> str:
        known = self.fitted.ids
        return known[row] if row < len(known) else self.new_ids[row - len(known)]

    def id_and_title(self, row: int) -> tuple[str, str]:
        """A document without a title has its id for one."""
        id_, new = self.id_of(row), row - len(self.fitted.ids)
        if new < 0:
            return id_, self.fitted.titles[row]
        table = self.new_table
        return id_, table.titles[new] if table and table.titles[new] != table.ids[new] else id_

    def _id_and_label(self, row: int) -> tuple[str, str]:
        if row >= len(self.fitted.ids):
            return self.id_and_title(row)
        return self.id_of(row), document_label(self.fitted.documents, row)

    def metadata_of(self, row: int) -> dict[str, Value]:
        new = row - len(self.fitted.ids)
        if new < 0:
            return self.fitted.documents.metadata_at(row)
        return self.new_table.metadata_at(new) if self.new_table else {}

    def scores(self, rows: IntArray) -> FloatArray:
        """The score of every document for each of `rows`."""
        shape = (len(rows), self.searcher.size)
        check_memory(
            4 * shape[0] * shape[1],
            f"a table of {shape[0]:,} × {shape[1]:,} scores",
            "Score fewer documents at a time, or use suggest.",
        )
        scores = np.empty(shape, np.float32)

        def fill(places: IntArray) -> None:
            scores[places] = self.searcher.scores(rows[places])

        size = self.searcher.batch_size(self.searcher.size)
        list(self._batches("Scoring links", fill, np.arange(len(rows)), size))
        return scores

    def pair_scores(self, sources: IntArray, targets: IntArray) -> FloatArray:
        """The score of a link from each of the fitted `sources` to the target beside it."""
        queries, others = (targets, sources) if self.direction == "in" else (sources, targets)
        batches = rectangles(queries, self.searcher.batch_size)
        scores = np.empty(len(queries), np.float32)

        def fill(number: IntArray) -> None:
            places = batches[number[0]]
            scores[places] = self.searcher.scores(queries[places[:, 0]], others[places])

        list(self._batches("Scoring pairs", fill, np.arange(len(batches)), 1))
        return scores

    def found(self, rows: IntArray, n: int, as_for: int | None = None) -> Found:
        """Up to `n` pairs for each of the sorted, distinct `rows`, whatever their metadata.

        With `as_for`, they come from the candidates that a list of that length would have.
        """
        restriction = Restriction(n_candidates=as_for and self.searcher.width(as_for))
        return Found.joined(list(self._found(rows, n, False, restriction)))

    def best(
        self, rows: IntArray, n: int, reasons: bool = True, unasked: bool = False
    ) -> list[list[Suggestion]]:
        """Up to `n` suggestions for each of `rows`, the best first.

        With `unasked`, only those that the rules of `best_of_all` admit.
        """
        _check_number(n)
        restriction, searched = self._restriction(self.direction), np.unique(rows)
        if rules := Unasked(self.fitted, self.searcher) if unasked else None:
            restriction, searched = (
                rules.narrowed(restriction),
                searched[rules.takes_part[searched]],
            )

        wording = self._wording() if reasons else None

        def suggest(batch: IntArray) -> Iterator[tuple[int, Suggestion]]:
            queries = self.searcher.queries(batch)
            found = self._worth_showing(self.searcher.best(queries, n, reasons, restriction))
            found = rules.admitted(found) if rules else found
            return zip(found.query.tolist(), self._records(found, wording, queries), strict=True)

        lists: dict[int, list[Suggestion]] = {row: [] for row in rows.tolist()}
        size = self._batch_size(n, restriction)
        for batch in self._batches("Ranking links", suggest, searched, size):
            for row, record in batch:
                lists[row].append(record)
        return [list(lists[row]) for row in rows.tolist()]

    def best_of_all(self, n: int, each: int | None, reasons: bool = True) -> list[Suggestion]:
        """The `n` best pairs of the collection, with at most `each` found for one document."""
        _check_number(n)
        each, (shortlist, restriction) = min(n, each or n), self._shortlist(n)
        rows = restriction.targets(self.searcher.size)
        if self.searcher.width(1, restriction) < len(rows):
            each = min(each, CANDIDATES // 4)  # More would mean scoring every pair.
            few = _CANDIDATES_FOR_PAIRS * (len(rows) + n) // len(rows)
            restriction = restriction._replace(n_candidates=few)
        best = shortlist.best(
            map(self._worth_showing, self._found(rows, each, reasons, restriction))
        )

        wording = self._wording() if reasons else None

        def records(places: IntArray) -> list[Suggestion]:
            return self._records(best.take(places), wording)

        places = np.arange(len(best.score))
        batches = self._batches("Finding reasons", records, places, _REASONS_PER_BATCH)
        return [record for batch in batches for record in batch]

    def pooled(self, lists: Iterable[list[Suggestion]]) -> list[Suggestion]:
        """Those of the fitted documents' own that `best_of_all` would list, the best first."""
        rows, way = self.fitted.rows, -1 if self.direction == "in" else 1
        known = {(rows[s.source], rows[s.target])[::way]: s for own in lists for s in own}
        if not known:
            return []
        scores = np.array([one.score for one in known.values()])
        queries, others = np.array(list(known)).T
        found = Found(queries, others, scores, np.zeros((len(known), 0)))
        shortlist, restriction = self._shortlist(len(known))
        best = shortlist.best([found.take(np.flatnonzero(_keep_to(restriction, found)))])
        return [known[pair] for pair in zip(best.query.tolist(), best.other.tolist(), strict=True)]

    def _shortlist(self, n: int) -> tuple[Shortlist, Restriction]:
        """A pair of papers is asked about from its later end, and so reads that way."""
        shortlist = Shortlist(self.fitted, self.searcher, n)
        restriction = self._restriction("in" if self.direction == "in" else "out")
        return shortlist, shortlist.narrowed(restriction)

    def _worth_showing(self, found: Found) -> Found:
        """Texts with no word in common would only pad the list, in no order."""
        return found.take(np.flatnonzero(found.score > 0)) if self.scorer == "text" else found

    def _restriction(self, direction: str) -> Restriction:
        """No paper cites a later one. Asked both ways, a later one is offered, and marked."""
        pairs = dismissed(self.fitted, self.new_ids, self.direction)
        if self.years is None or direction == "both":
            return Restriction(self.offered, pairs=pairs)
        return Restriction(self.offered, self.years if direction == "out" else -self.years, pairs)

    def _found(
        self, rows: IntArray, n: int, explained: bool, restriction: Restriction
    ) -> Iterator[Found]:
        def find(batch: IntArray) -> Found:
            return self.searcher.best(self.searcher.queries(batch), n, explained, restriction)

        return self._batches("Ranking links", find, rows, self._batch_size(n, restriction))

    def _batch_size(self, n: int, restriction: Restriction) -> int:
        return self.searcher.batch_size(self.searcher.width(n, restriction))

    def _wording(self) -> Wording:
        return Wording(self.fitted, self._id_and_label)

    def _records(
        self, found: Found, wording: Wording | None, queries: Queries | None = None
    ) -> list[Suggestion]:
        whys: list[list[str]] = [[] for _ in found.score]
        if wording and whys:
            phrases = self.searcher.evidence(found, queries)
            whys = [list(map(wording.reason, own)) for own in phrases]
            if self.direction == "both" and self.years is not None:
                for place in np.flatnonzero(self.years[found.other] > self.years[found.query]):
                    whys[place].insert(0, Reason.of(["a later work, which could cite this one"]))
        sources, targets = (map(self.id_of, end.tolist()) for end in found.ends(self.direction))
        records = list(map(Suggestion, sources, targets, found.score.tolist(), whys))
        if (network := self.searcher.scorer.network) and network.hidden_scores:
            is_new = found.query >= len(self.fitted.ids)
            strengths = network.hidden_scores.strengths(found.score, is_new)
            for record, strength in zip(records, strengths.round(3).tolist(), strict=True):
                record.strength = strength
        return records


def _keep_to(restriction: Restriction, found: Found) -> BoolArray:
    """Whether each pair reads the way that a search under `restriction` would have found it."""
    order, pairs, keep = restriction.order, restriction.pairs, np.ones(len(found.score), bool)
    if order is not None:
        keep &= ~(order[found.other] > order[found.query])
    return keep if pairs is None else keep & (pairs[found.query, found.other] == 0)


def _check_number(n: int) -> None:
    check_count("the number of suggestions", n, MOST_SUGGESTIONS)
