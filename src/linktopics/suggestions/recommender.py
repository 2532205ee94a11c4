"""The recommender: a fitted model's missing links, related documents, search, and pairs' scores.

Every list for a document comes from `Recommender._search`. It takes the documents that are asked
about in batches, and for each batch `retrieval.top_targets` picks candidates, scores them with a
`PairScorer` and keeps the best. The same scorer then says which signals raised each score.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.errors import check_choice, check_count, warn
from linktopics.base.resources import check_memory
from linktopics.base.threads import single_threaded_blas, thread_count, thread_map
from linktopics.corpus.conditions import matching
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.inputs import as_embeddings, given_documents
from linktopics.corpus.table import DocumentTable, Value, numbers
from linktopics.describing.cited_works import document_label, years_of
from linktopics.model.fitted import FittedModel
from linktopics.naming.profiles import standing
from linktopics.ranking import retrieval
from linktopics.ranking.embeddings import check_takes_own_embeddings
from linktopics.ranking.queries import NARROW, WIDE, Queries
from linktopics.ranking.ranker import (
    SCORERS,
    make_scorer,
    scorer_in_use,
)
from linktopics.ranking.retrieval import NO_FILTER, ScoredPairs, TargetFilter
from linktopics.ranking.scorer import PairScorer
from linktopics.ranking.search_index import FEWEST_LINKS, NEAREST, NewDocuments
from linktopics.ranking.signals.mention_signals import name_mentions
from linktopics.ranking.signals.untrained import DIRECTIONS, relatedness
from linktopics.ranking.sparse_products import top_per_row
from linktopics.suggestions.dismissals import dismissed
from linktopics.suggestions.questions import new_documents
from linktopics.suggestions.shortlist import Shortlist, links_are_citations, stubs
from linktopics.suggestions.suggestion import Reason, ReasonWriter, Suggestion
from linktopics.suggestions.text_search import Hit, Search, check_query

Result = TypeVar("Result")

MOST_SUGGESTIONS = 10_000_000  # Their records would take gigabytes, so more is a mistake.
# A collection's best pairs are all but always among the first few candidates of their query.
_CANDIDATES_FOR_PAIRS = 32
_MOST_PAIRS_PER_QUERY = 100  # Asking for more would mean scoring every pair.
_REASONS_PER_BATCH = 2_000  # Bounds the memory of explaining a long list.
# Comparing more than this many documents' embeddings with as many others' would take most of the
# time, and grows with the square.
_MANY = 15_000
_LEAST_QUERY_COST = 100  # A query's walks take about as much memory as this many pairs.


class Related(NamedTuple):
    """A document, `target`, that a reader of `source` may want as well."""

    source: str
    target: str
    score: float
    """From 0 for nothing in common to 1 for the same words, links and meaning."""
    reasons: list[str]
    linked: bool
    """One links to the other already."""


class Recommender:
    """Ranks a model's documents for one another, and for any new ones.

    Its methods take rows, which number the fitted documents first and then the new ones. The rows
    of one call are all of one kind.

    Parameters
    ----------
    fitted : the model.
    new, links, embeddings : new documents, and the links and vectors that they come with. For
        `search`, `embeddings` is the query's.
    direction, scorer, where : as in `LinkTopicModel.suggest`.
    n_jobs : threads. The results do not depend on it.

    Attributes
    ----------
    offered : (all documents,) those that meet `where`, or None for all. A caller may narrow it.
    years : (all documents,) where the links are citations, and else None.
    """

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
        fitted.check_whole("Suggesting, relating or searching")
        check_choice("scorer", scorer, SCORERS)
        direction = "out" if direction is None else direction
        check_choice("direction", direction, DIRECTIONS)
        self.fitted, self._n_jobs = fitted, n_jobs
        self.direction = direction if fitted.fit.settings.directed else "both"
        self._trust = fitted.index.meaning_trust if fitted.embedded else 0.0
        self.scorer = make_scorer(fitted.fit, fitted.ranker, scorer, self.direction, self._trust)
        self._new: NewDocuments | None
        self.new_ids, self._new = ([], None) if new is None else new_documents(fitted, new, links)
        self._new_table = new._table if isinstance(new, Corpus) else None
        self.n_documents = len(fitted.ids) + len(self.new_ids)
        if embeddings is not None:
            check_takes_own_embeddings(fitted.embedded)
        self._own_embeddings = embeddings
        if scorer == "ranker":  # The other two read no meaning.
            self._embed_new(new, embeddings)
        self._blank = self.new_rows if self._new is None else self.new_rows[self._new.is_blank]
        if len(self._blank):
            warn(
                f"new documents with no link and no word that the model knows: "
                f"{len(self._blank):,}, such as {self.id_of(self._blank[0])}. Nothing is suggested "
                "for them."
            )

        documents = fitted.documents
        if new is not None:
            documents = documents.followed_by(
                self._new_table or DocumentTable(self.new_ids, self.new_ids)
            )
        self.years = years_of(documents) if links_are_citations(fitted) else None
        self.offered = None if where is None else matching(documents, where, standing(fitted.fit))
        if self.offered is not None and not self.offered.any():
            warn("No document meets the conditions, so there is nothing to list.")

    def _embed_new(self, new: Any, own: Any) -> None:
        """Embed any new documents, or take the caller's `own` vectors."""
        if self._new is not None and (embedded := self.fitted.embedded):
            given = given_documents(new)
            labels = given.ids or numbers(len(self.new_ids))
            own = None if own is None else as_embeddings(own, labels)
            vectors = embedded.more(given.texts, own, self._n_jobs)
            self._new.side_info = self._new.side_info._replace(embeddings=vectors)

    def withhold(self, rows: list[int]) -> None:
        """Offer none of these documents."""
        self.offered = np.ones(self.n_documents, bool) if self.offered is None else self.offered
        self.offered[rows] = False

    # Lists, with reasons.

    def suggest(
        self,
        rows: IntArray | None,
        n: int,
        *,
        reasons: bool = True,
        unasked: bool = False,
        citing: str | None = None,
    ) -> list[list[Suggestion]]:
        """For each of `rows`, a list of up to `n` missing links, the best first.

        Without `rows`, the one list of `best_of_all`. `unasked` is for lists that nobody asked for
        by name, as in an export, and keeps only the links that a `Shortlist` admits. Among papers
        with undirected links, `citing` "out" offers no later one, and "in" no earlier one.
        """
        if rows is None:
            return [self.best_of_all(n, reasons=reasons)]
        _check_number(n)
        allowed, searched = self._filter(citing or self.direction), np.setdiff1d(rows, self._blank)
        if shortlist := Shortlist(self.fitted, self.scorer) if unasked else None:
            allowed, searched = shortlist.narrow(allowed), searched[shortlist.takes_part[searched]]

        def records(queries: Queries, pairs: ScoredPairs) -> Iterable[tuple[int, Suggestion]]:
            pairs = shortlist.admit(pairs) if shortlist else pairs
            suggestions = self._suggestions(pairs, reasons, queries)
            return zip(pairs.query.tolist(), suggestions, strict=True)

        return _by_row(rows, self._search(self.scorer, searched, n, allowed, reasons, records))

    def related(
        self, rows: IntArray | None, n: int, *, linked: bool = True
    ) -> dict[str, list[Related]]:
        """For the id of each of `rows`, or of all, up to `n` fitted documents, the nearest first.

        Without `linked`, those that it is linked with already are left out.
        """
        _check_number(n)
        ids, scorer = self.fitted.ids, relatedness(self._trust)
        rows = np.arange(len(ids)) if rows is None else rows
        offered = np.pad(~stubs(self.fitted), (0, len(self.new_ids)))
        offered &= True if self.offered is None else self.offered

        def records(queries: Queries, pairs: ScoredPairs) -> Iterable[tuple[int, Related]]:
            whys = [list(map(str, why)) for why in self._reasons(scorer, pairs, queries)]
            places = np.searchsorted(queries.rows, pairs.query)
            is_linked = queries.existing_links("both")[places, pairs.other] > 0 if whys else []
            columns = pairs.query.tolist(), pairs.other.tolist(), pairs.score.clip(max=1).tolist()
            return [
                (row, Related(self.id_of(row), ids[other], score, why, bool(has_link)))
                for row, other, score, why, has_link in zip(*columns, whys, is_linked, strict=True)
            ]

        allowed, searched = TargetFilter(offered, linked=linked), np.setdiff1d(rows, self._blank)
        lists = _by_row(rows, self._search(scorer, searched, n, allowed, True, records))
        return {self.id_of(row): own for row, own in zip(rows.tolist(), lists, strict=True)}

    def search(self, query: str, n: int, *, passages: bool = False) -> list[Hit]:
        """Up to `n` documents for a typed query, the best first.

        A model with a caller's own embeddings reads meaning only if the query's was given.
        """
        _check_number(n)
        check_query(self.fitted, query)
        embedded, own, vector = self.fitted.embedded, self._own_embeddings, None
        if embedded and (embedded.encoder or own is not None):
            own = None if own is None else as_embeddings(own, numbers(1))
            (vector,) = embedded.more([query], own, 1)
        return Search(self.fitted, query, vector).hits(n, self.offered, passages)

    def best_of_all(
        self, n: int, each: int | None = None, reasons: bool = True
    ) -> list[Suggestion]:
        """The `n` best pairs of the collection, with at most `each` found for one document."""
        _check_number(n)
        each, (shortlist, allowed) = min(n, each or n), self._shortlist()
        rows = allowed.offered_rows(self.n_documents)
        if self.n_scored(1, allowed) < len(rows):
            each = min(each, _MOST_PAIRS_PER_QUERY)
            few = _CANDIDATES_FOR_PAIRS * (len(rows) + n) // len(rows)
            allowed = allowed._replace(n_candidates=few)
        batches = self._search(self.scorer, rows, each, allowed, reasons, lambda _, pairs: pairs)
        return self._in_order(shortlist.select(batches, n), reasons)

    def best_mentions(self, n: int) -> list[Suggestion]:
        """Like `best_of_all`, among the pairs whose source has one of the target's names."""
        _check_number(n)
        if self.fitted.index.side_info.mentions is None:
            return []
        shortlist = Shortlist(self.fitted, self.scorer)
        allowed = shortlist.narrow(self._filter("in" if self.direction == "in" else "out"))
        named = name_mentions(self.fitted.index, allowed.offered)
        if self.direction == "in":
            named = top_per_row(named.T.tocsr(), NEAREST)
        rows, allowed = allowed.offered_rows(self.n_documents), allowed._replace(candidates=named)
        rows = rows[np.diff(named.indptr)[rows] > 0]
        # A name that many documents share gives very many pairs, so a first pass keeps only scores.
        batches = self._search(self.scorer, rows, n, allowed, False, lambda _, pairs: pairs)
        best = shortlist.select(batches, n)
        chosen = sparse.csr_array((np.ones(len(best.score)), (best.query, best.other)), named.shape)
        rows, allowed = np.unique(best.query), allowed._replace(candidates=chosen)
        batches = self._search(self.scorer, rows, n, allowed, True, lambda _, pairs: pairs)
        return self._in_order(shortlist.select(batches, n), reasons=True)

    def pooled(self, lists: Iterable[list[Suggestion]]) -> list[Suggestion]:
        """Merge fitted documents' lists into one by the rules of `best_of_all`, with no search."""
        rows, way = self.fitted.rows, -1 if self.direction == "in" else 1
        known = {(rows[s.source], rows[s.target])[::way]: s for own in lists for s in own}
        if not known:
            return []
        queries, others = np.array(list(known)).T
        scores = np.array([one.score for one in known.values()])
        pairs = ScoredPairs(queries, others, scores, np.zeros((len(known), 0)))
        shortlist, allowed = self._shortlist()
        if allowed.order is not None:
            pairs = pairs.take(~(allowed.order[others] > allowed.order[queries]))
        if allowed.excluded is not None and len(pairs.score):
            pairs = pairs.take(allowed.excluded[pairs.query, pairs.other] == 0)
        best = shortlist.select([pairs], len(known))
        return [known[pair] for pair in zip(best.query.tolist(), best.other.tolist(), strict=True)]

    # Bare scores.

    def scores(self, rows: IntArray) -> FloatArray:
        """(rows, all documents) The score of every document, linked or not."""
        shape = (len(rows), self.n_documents)
        check_memory(
            4 * shape[0] * shape[1],
            f"a table of {shape[0]:,} × {shape[1]:,} scores",
            "Score fewer documents at a time, or use suggest.",
        )
        scores = np.empty(shape, np.float32)

        def fill(places: IntArray) -> None:
            everyone = np.broadcast_to(np.arange(shape[1]), (len(places), shape[1]))
            scores[places] = self._scores(rows[places], everyone)

        list(self._in_batches("Scoring links", fill, np.arange(len(rows)), _batch_size(shape[1])))
        return scores

    def pair_scores(self, sources: IntArray, targets: IntArray) -> FloatArray:
        """(pairs,) The score of a link from each of the fitted `sources` to its target."""
        queries, others = (targets, sources) if self.direction == "in" else (sources, targets)
        batches, scores = _padded_batches(queries), np.empty(len(queries), np.float32)

        def fill(number: IntArray) -> None:
            places = batches[number[0]]
            scores[places] = self._scores(queries[places[:, 0]], others[places])

        list(self._in_batches("Scoring pairs", fill, np.arange(len(batches)), 1))
        return scores

    def top_pairs(self, rows: IntArray, n: int, as_for: int) -> ScoredPairs:
        """For evaluation: up to `n` pairs for each of the sorted, distinct `rows`, unfiltered.

        They come from the candidates that a list of `as_for` suggestions would have.
        """
        allowed = TargetFilter(n_candidates=self.n_scored(as_for))
        scorer = self.scorer._replace(is_similarity=False)
        batches = self._search(scorer, rows, n, allowed, False, lambda _, pairs: pairs)
        return ScoredPairs.concatenate(list(batches))

    def queries(
        self, rows: IntArray, scorer: PairScorer[Queries] | None = None, by_cells: bool = False
    ) -> Queries:
        """The documents at `rows` as a batch of queries, which is what a scorer's signals read."""
        limits = NARROW if (scorer or self.scorer).network else WIDE
        return Queries(self.fitted.index, self._new, rows, limits._replace(by_cells=by_cells))

    def n_scored(self, n: int, allowed: TargetFilter = NO_FILTER) -> int:
        """How many targets of a query are scored to find its best `n`."""
        return retrieval.n_scored(self.n_documents, self.scorer, n, allowed)

    # The documents at given rows.

    @property
    def new_rows(self) -> IntArray:
        return np.arange(len(self.fitted.ids), self.n_documents)

    def id_of(self, row: int) -> str:
        known = self.fitted.ids
        return known[row] if row < len(known) else self.new_ids[row - len(known)]

    def id_and_title(self, row: int) -> tuple[str, str]:
        """A document without a title has its id for one."""
        id_, new = self.id_of(row), row - len(self.fitted.ids)
        if new < 0:
            return id_, self.fitted.titles[row]
        table = self._new_table
        return id_, table.titles[new] if table and table.titles[new] != table.ids[new] else id_

    def metadata_of(self, row: int) -> dict[str, Value]:
        new = row - len(self.fitted.ids)
        if new < 0:
            return self.fitted.documents.metadata_at(row)
        return self._new_table.metadata_at(new) if self._new_table else {}

    def _id_and_label(self, row: int) -> tuple[str, str]:
        if row >= len(self.fitted.ids):
            return self.id_and_title(row)
        return self.id_of(row), document_label(self.fitted.documents, row)

    # The steps that the questions share.

    def _filter(self, direction: str) -> TargetFilter:
        """The targets that may be offered: those that meet `where` and were not dismissed.

        A paper is offered no later one to cite, unless the direction is "both".
        """
        excluded, order = dismissed(self.fitted, self.new_ids, self.direction), None
        if self.years is not None and direction != "both":
            order = self.years if direction == "out" else -self.years
        return TargetFilter(self.offered, order, excluded)

    def _shortlist(self) -> tuple[Shortlist, TargetFilter]:
        """The rules and the filter for a whole collection, where the later paper is the source."""
        shortlist = Shortlist(self.fitted, self.scorer)
        allowed = self._filter("in" if self.direction == "in" else "out")
        return shortlist, shortlist.narrow(shortlist.orient(allowed))

    def _search(
        self,
        scorer: PairScorer[Queries],
        rows: IntArray,
        n: int,
        allowed: TargetFilter,
        explained: bool,
        finish: Callable[[Queries, ScoredPairs], Result],
    ) -> Iterator[Result]:
        """Find the `n` best targets of the sorted, distinct `rows`, and `finish` each batch.

        With `explained`, the pairs keep their features, which the reasons need.
        """

        def search(batch: IntArray) -> Result:
            queries = self.queries(batch, scorer, min(len(rows), len(self.fitted.ids)) > _MANY)
            pairs = retrieval.top_targets(queries, scorer, n, allowed, explained)
            # Documents with nothing in common would only pad the list, in no order.
            return finish(queries, pairs.take(pairs.score > 0) if scorer.is_similarity else pairs)

        width = retrieval.n_scored(self.n_documents, scorer, n, allowed)
        return self._in_batches("Ranking links", search, rows, _batch_size(width))

    def _scores(self, rows: IntArray, targets: IntArray) -> FloatArray:
        """(rows, k) The scores of `targets`, which has the same shape."""
        queries, scorer, pieces = self.queries(rows), self.scorer, retrieval.column_pieces(targets)
        return np.hstack([scorer.scores(scorer.features(queries, piece)) for piece in pieces])

    @cached_property
    def _writer(self) -> ReasonWriter:
        return ReasonWriter(self.fitted, self._id_and_label)

    def _reasons(
        self, scorer: PairScorer[Queries], pairs: ScoredPairs, queries: Queries | None
    ) -> list[list[str]]:
        """Each pair's reasons. Passing the `queries` that found them saves a second search."""
        if not len(pairs.score):
            return []
        queries = queries or self.queries(np.unique(pairs.query), scorer)
        places = np.searchsorted(queries.rows, pairs.query)
        phrases = scorer.reasons(queries, places, pairs.other, pairs.features.T)
        return [list(map(self._writer.reason, own)) for own in phrases]

    def _suggestions(
        self, pairs: ScoredPairs, reasons: bool, queries: Queries | None = None
    ) -> list[Suggestion]:
        whys = self._reasons(self.scorer, pairs, queries) if reasons else [[] for _ in pairs.score]
        if reasons and self.direction == "both" and self.years is not None:
            for place in np.flatnonzero(self.years[pairs.other] > self.years[pairs.query]):
                whys[place].insert(0, Reason.of(["a later work, which could cite this one"]))
        sources, targets = (map(self.id_of, end.tolist()) for end in pairs.ends(self.direction))
        suggestions = list(map(Suggestion, sources, targets, pairs.score.tolist(), whys))
        if percentiles := self.scorer.network and self.scorer.network.hidden_scores:
            strengths = percentiles.strengths(pairs.score, pairs.query >= len(self.fitted.ids))
            for suggestion, strength in zip(suggestions, strengths.round(3).tolist(), strict=True):
                suggestion.strength = strength
        return suggestions

    def _in_order(self, pairs: ScoredPairs, reasons: bool) -> list[Suggestion]:
        """The suggestions for any number of pairs, whatever their queries."""

        def suggest(places: IntArray) -> list[Suggestion]:
            return self._suggestions(pairs.take(places), reasons)

        places = np.arange(len(pairs.score))
        lists = self._in_batches("Finding reasons", suggest, places, _REASONS_PER_BATCH)
        return [suggestion for own in lists for suggestion in own]

    def _in_batches(
        self, task: str, work: Callable[[IntArray], Result], items: IntArray, size: int
    ) -> Iterator[Result]:
        """The results for `size` items at a time, in order. Only a few are ever held."""
        batches = (items[first : first + size] for first in range(0, len(items), size))
        if len(items) <= size:
            yield from map(work, batches)
            return
        with (
            progress.task(task, len(items)) as advance,
            thread_map(self._n_jobs) as map_,
            single_threaded_blas(),
        ):
            group = [next(batches)]  # Alone, since it builds the views that the others share.
            while group:
                yield from map_(work, group)
                advance(sum(map(len, group)))
                group = list(islice(batches, 4 * thread_count(self._n_jobs)))


def fallback(fitted: FittedModel, scorer: str = "ranker") -> str | None:
    """If the ranker is asked for and the model has none, a sentence on what ranks instead."""
    in_use, n_links = scorer_in_use(fitted.fit, fitted.ranker, scorer), fitted.fit.links.nnz
    if in_use == scorer:
        return None
    if in_use == "model":
        return "this model was fitted without the ranker, so its own score ranks the suggestions."
    cause = f"the links ({n_links:,}) did not teach the ranker anything that the text does not say"
    if n_links < FEWEST_LINKS:
        cause = f"the collection has too few links to learn from ({n_links})"
    others = ["meaning"] if fitted.embedded else []
    others += ["mentions"] if fitted.ranker and fitted.ranker.mentions else []
    if others:
        listed = " and ".join(["text similarity (TF-IDF cosine)", *others])
        return f"{cause}, so {listed} rank the suggestions."
    return f"{cause}, so text similarity alone (TF-IDF cosine) ranks the suggestions."


def _check_number(n: int) -> None:
    check_count("the number of suggestions", n, MOST_SUGGESTIONS)


def _batch_size(n_targets: int) -> int:
    return max(retrieval.PAIRS_PER_BATCH // max(n_targets, _LEAST_QUERY_COST), 1)


def _by_row(rows: IntArray, batches: Iterable[Iterable[tuple[int, Result]]]) -> list[list[Result]]:
    """A list for each of `rows`, which may repeat, of the records that go with that row."""
    lists: dict[int, list[Result]] = {row: [] for row in rows.tolist()}
    for batch in batches:
        for row, record in batch:
            lists[row].append(record)
    return [list(lists[row]) for row in rows.tolist()]


def _padded_batches(queries: IntArray) -> list[IntArray]:
    """Positions in `queries`, in arrays with a row for each distinct query.

    Each query's walks over the links are then computed once. A short row repeats its last
    position. Rows are grouped by the octave of their length, so padding at most doubles the work.
    """
    order = np.argsort(queries, kind="stable")
    _, starts, lengths = np.unique(queries[order], return_index=True, return_counts=True)
    octaves = np.frexp(lengths)[1]
    batches: list[IntArray] = []
    for octave in np.unique(octaves):
        rows = np.flatnonzero(octaves == octave)
        width = int(lengths[rows].max())
        places = order[starts[rows, None] + np.minimum(np.arange(width), lengths[rows, None] - 1)]
        batches += np.split(places, range(_batch_size(width), len(rows), _batch_size(width)))
    return batches
