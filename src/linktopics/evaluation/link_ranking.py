"""Holding links out, and measuring where a model and the baselines rank them.

There are three protocols. "documents" holds out documents with all their links, "links" hides a
tenth of the linked pairs, and "time" holds out the newest documents. Each gives `Trial`s.

`evaluate_links` fits the model again for each trial, and asks every method about the same hidden
links, so their differences have paired standard errors. The metrics are the predictive link rank
(`plr`, the mean rank of a hidden link), the share of hidden links in the top ten, and the mean
reciprocal rank.
"""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.errors import (
    LinkTopicsError,
    LinkTopicsWarning,
    check_choice,
    check_count,
    warn,
)
from linktopics.corpus import corpus as splits
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.references import regrouped
from linktopics.corpus.training_data import Lexicon, training_corpus
from linktopics.describing.cited_works import Citations, years_of
from linktopics.estimators.link_topic_model import LinkTopicModel
from linktopics.evaluation import baselines
from linktopics.evaluation.baselines import Scorer
from linktopics.model.fitted import FittedModel
from linktopics.model.fitting import embedder, fit_model
from linktopics.naming.profiles import row_of
from linktopics.ranking import retrieval
from linktopics.ranking.scorer import PairScorer
from linktopics.ranking.search_index import centre_of, centred
from linktopics.ranking.sparse_products import entries_at
from linktopics.suggestions.draft_signals import CitationIndex, Draft
from linktopics.suggestions.drafts import draft_scorer, rank_works
from linktopics.suggestions.recommender import Recommender

LIST_LENGTH = 20  # works in a predicted reference list
_NEAREST = 10  # similar papers whose references a baseline pools
_MOST_PAPERS = 500  # More held-out papers are sampled, since each ranks every work.

BOTH = ("documents", "links")
PROTOCOLS = (*BOTH, "time")
LINK_FOLDS = 10
_NEWEST_SHARE = 0.2  # as large as one of five folds

TOP = 10
METRICS = ("plr", "hits_at_10", "mrr")

# Every query is scored against every document, so a large fold is sampled.
_MOST_PAIRS = 20_000_000
_FEWEST_QUERIES = 200
_PAIRS_PER_BATCH = 2_000_000
# A list makes room for this many hidden links or later papers, and still has the usual candidates.
_MOST_EXTRA = 80


@dataclass(frozen=True)
class Trial:
    """One fold. Rows count the training documents first, and then the held-out ones."""

    training: Corpus
    new: Corpus | None  # the held-out documents, without any of their links
    order: IntArray  # each row's place in the whole collection
    hidden: Sparse  # the links to find, in the row of each document that is asked about
    years: FloatArray | None = None  # by row, where only links out to no later year are asked for

    def later(self, row: int) -> IntArray:
        """The rows that this one could not have cited."""
        if self.years is None:
            return np.zeros(0, int)
        return np.flatnonzero(self.years > self.years[row])

    @cached_property
    def known(self) -> Sparse:
        """The pairs that are linked in training."""
        graph = splits.undirected(self.training.links)
        graph.resize(self.hidden.shape)
        return graph

    def in_direction(self, direction: str, queries: IntArray, links: Sparse) -> BoolArray:
        """Which of the queries' hidden links run "out" of them, or "in", according to `links`."""
        hidden = self.hidden[queries]
        own, other = self.order[queries].repeat(np.diff(hidden.indptr)), self.order[hidden.indices]
        return (links[own, other] if direction == "out" else links[other, own]) != 0

    def baselines(
        self, counts: Sparse, points: FloatArray | None, direction: str = "both"
    ) -> dict[str, Scorer]:
        """`counts`, and `points` of embeddings, are those of the whole collection.

        In one direction, a target's degree counts only its links of the kind that is asked for.
        """
        links = self.training.links
        ends = {"out": links.T, "in": links, "both": self.known}[direction].tocsr()
        degrees = np.pad(np.diff(ends.indptr), (0, len(self.order) - ends.shape[0]))
        n_training = len(self.training)
        vectors = baselines.tfidf_vectors(counts[self.order], n_training)
        scorers = {"tfidf": baselines.tfidf(vectors)}
        if self.new is None:
            scorers["adamic_adar"] = baselines.adamic_adar(self.known)
            scorers["pagerank"] = baselines.pagerank(self.known)
        scorers["lsa"] = baselines.lsa(vectors, n_training)
        scorers["degree"] = baselines.degree(degrees)
        scorers["spread_tfidf"] = baselines.spread_tfidf(vectors, self.known, degrees)
        if points is not None:
            scorers["embeddings"] = baselines.cosine(points[self.order])
        return scorers


def make_trials(
    corpus: Corpus, protocol: str, folds: IntArray | int, seed: int
) -> tuple[Iterable[Trial], int]:
    """A protocol's trials, made lazily, and their number. Bad arguments are refused at once."""
    check_choice("protocol", protocol, PROTOCOLS)
    if not corpus.links.nnz:
        raise LinkTopicsError("the collection has no links to hold out. Give some with --links.")
    if protocol == "time":
        return [held_out_years(corpus)], 1
    if protocol == "links":
        check_count("the number of trials", folds, LINK_FOLDS)
        return held_out_links(corpus, int(folds), seed), int(folds)
    if np.ndim(folds) == 0:
        check_count("the number of folds", folds, 1_000)
        folds = splits.random_folds(len(corpus), int(folds), seed)
    folds = np.asarray(folds)
    if folds.shape != (len(corpus),) or len(np.unique(folds)) < 2:
        raise LinkTopicsError("use at least two folds, and give each document one of them.")
    return held_out_documents(corpus, folds), len(np.unique(folds))


def held_out_documents(corpus: Corpus, folds: IntArray) -> Iterator[Trial]:
    """Each fold's documents keep their text and lose all their links (Yang et al. 2016)."""
    corpus, graph = _without_inside_references(corpus), splits.undirected(corpus.links)
    for fold in np.unique(folds):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        yield _hold_out(corpus, kept, held, graph)


def held_out_years(corpus: Corpus) -> Trial:
    """Hold out the newest whole years, about a fifth of the documents. Undated ones are dropped."""
    years = years_of(corpus._table)
    distinct, sizes = np.unique(years[~np.isnan(years)], return_counts=True)
    if len(distinct) < 2:
        raise LinkTopicsError(
            "the time protocol needs documents of at least two years. Give them a year or a date, "
            "or use another protocol."
        )
    newer = 1 - np.cumsum(sizes)[:-1] / sizes.sum()
    first = distinct[1 + np.abs(newer - _NEWEST_SHARE).argmin()]
    links = corpus.links.astype(bool).tocoo()
    links.data &= years[links.row] >= years[links.col]
    links.eliminate_zeros()
    kept, held = np.flatnonzero(years < first), np.flatnonzero(years >= first)
    trial = _hold_out(_without_inside_references(corpus), kept, held, links.tocsr())
    if not trial.hidden.nnz:
        raise LinkTopicsError(
            f"the documents from {first:.0f} on link to no earlier one, so there is nothing to "
            "find. Check the direction of the links, or use another protocol."
        )
    return replace(trial, years=years[trial.order])


def _hold_out(corpus: Corpus, kept: IntArray, held: IntArray, to_find: Sparse) -> Trial:
    """The trial that trains on `kept`, and asks for the `held` documents' links in `to_find`."""
    order, new = np.concatenate([kept, held]), corpus[held]
    no_rows = sparse.csr_array((len(kept), len(order)), dtype=bool)
    hidden = sparse.vstack([no_rows, to_find[held][:, order]], format="csr")
    no_links = sparse.csr_array(new.links.shape, dtype=np.int32)
    return Trial(corpus[kept], replace(new, links=no_links, references=None), order, hidden)


def held_out_links(corpus: Corpus, n_trials: int, seed: int) -> Iterator[Trial]:
    """Each trial hides another tenth of the linked pairs, and asks at both their ends."""
    corpus = _without_inside_references(corpus)
    folds = splits.pair_folds(corpus.links, LINK_FOLDS, seed)
    for fold in range(1, n_trials + 1):
        hidden = sparse.csr_array(folds == fold)
        left = splits.split_links(corpus.links, hidden)[0]
        yield Trial(replace(corpus, links=left), None, np.arange(len(corpus)), hidden)


def _without_inside_references(corpus: Corpus) -> Corpus:
    """Drop references to other documents, which would give a hidden link away."""
    references = corpus.references
    return replace(corpus, references=references and replace(references, cites=references.outside))


def mean_ranks(
    scores: FloatArray, true: IntArray, left_out: Any = (), apart: bool = False
) -> FloatArray:
    """The rank of each `true` column, from 1, with ties at their mean rank.

    The `left_out` columns do not compete. With `apart`, nor do the other true ones, which gives
    the "filtered" rank of the literature on link prediction.
    """
    rivals = np.sort(np.delete(scores, np.concatenate([left_out, true]) if apart else left_out))
    below, not_above = (np.searchsorted(rivals, scores[true], side) for side in ("left", "right"))
    others_tied = not_above - below - (not apart)
    return 1 + len(rivals) - not_above + others_tied / 2


def measures(ranks: FloatArray, hits: BoolArray) -> dict[str, float]:
    """The three metrics. `hits` marks the links in a method's top ten."""
    means = ranks.mean(), hits.mean(), (1 / ranks).mean()
    return dict(zip(METRICS, map(float, means), strict=True))


def summary(folds: list[Mapping[str, Mapping[str, float]]]) -> list[dict[str, Any]]:
    """For each method and metric, the mean over folds and its difference from the first method."""
    methods = list(folds[0])
    rows = []
    for method in methods:
        row: dict[str, Any] = {"method": method}
        for metric in METRICS:
            own, first = (np.array([f[m][metric] for f in folds]) for m in (method, methods[0]))
            row[metric] = {**paired_summary(own, first), "folds": own.tolist()}
        rows.append(row)
    return rows


def paired_summary(own: FloatArray, reference: FloatArray) -> dict[str, float | None]:
    """The mean of `own`, and its mean difference from `reference`, with their standard errors."""
    return {
        "mean": float(own.mean()),
        "standard_error": _standard_error(own),
        "difference": float((own - reference).mean()),
        "paired_standard_error": _standard_error(own - reference),
    }


def _standard_error(values: FloatArray) -> float | None:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None


def choose_queries(trial: Trial, seed: int) -> IntArray:
    """The rows that have hidden links; in a large collection, a sample of them."""
    rows = np.flatnonzero(np.diff(trial.hidden.indptr))
    most = max(_MOST_PAIRS // len(trial.order), _FEWEST_QUERIES)
    return np.sort(np.random.default_rng(seed).permutation(rows)[:most])


def true_ranks(trial: Trial, queries: IntArray, scorer: Scorer) -> FloatArray:
    """The rank of each hidden link of the queries, in the order of `trial.hidden`."""
    known, size, ranks = trial.known, max(_PAIRS_PER_BATCH // len(trial.order), 1), []
    for first in range(0, len(queries), size):
        batch = queries[first : first + size]
        for row, scores in zip(batch, scorer(batch), strict=True):
            true, linked = row_of(trial.hidden, row)[0], row_of(known, row)[0]
            no_rivals = np.concatenate([linked, [row], trial.later(row)])
            ranks.append(mean_ranks(scores, true, no_rivals, apart=trial.new is None))
    return np.concatenate(ranks)


def suggested(trial: Trial, queries: IntArray, recommender: Recommender) -> BoolArray:
    """Which hidden links of the sorted queries are among their top ten suggestions.

    Ties get their mean rank, as the baselines' do, so the list is read to twice that length.
    """
    extra = 0 if trial.new else int(np.diff(trial.hidden.indptr).max())
    extra += max(len(trial.later(row)) for row in queries)
    found, hits = recommender.top_pairs(queries, 2 * TOP + min(extra, _MOST_EXTRA), TOP), []
    lists = np.split(np.arange(len(found.query)), np.searchsorted(found.query, queries[1:]))
    for row, own in zip(queries, map(found.take, lists), strict=True):
        true, timely = row_of(trial.hidden, row)[0], ~np.isin(own.other, trial.later(row))
        hits.append(_in_top(true, own.other[timely], own.score[timely], apart=trial.new is None))
    return np.concatenate(hits)


def candidate_recall(trial: Trial, queries: IntArray, recommender: Recommender) -> float:
    """The share of the hidden links that are scored at all when ten suggestions are asked for."""
    width, kept = recommender.n_scored(TOP), 0
    if width == recommender.n_documents:
        return 1.0
    for batch in np.array_split(queries, -(-len(queries) // _FEWEST_QUERIES)):
        targets, real = retrieval.generate_candidates(
            recommender.queries(batch), width, recommender.direction
        )
        kept += int((real & (entries_at(trial.hidden[batch], targets) > 0)).sum())
    return kept / trial.hidden[queries].nnz


def _in_top(true: IntArray, listed: IntArray, scores: FloatArray, apart: bool) -> BoolArray:
    """Which true links are in the top ten. With `apart`, they do not push each other down."""
    places = np.flatnonzero(np.isin(listed, true))
    return np.isin(true, listed[places][mean_ranks(scores, places, places[:0], apart) <= TOP])


class _FoldResult(NamedTuple):
    """Each method's metrics, for the links of one fold in one direction."""

    n_links: int
    methods: dict[str, dict[str, float]]


def evaluate_links(
    corpus: Corpus,
    estimator: LinkTopicModel,
    *,
    protocol: str = "documents",
    folds: IntArray | int = 5,
    baselines: bool = True,
    seed: int = 0,
) -> dict[str, Any]:
    """Fit each fold with the parameters of `estimator`, and rank the links that it lacks.

    `folds` is a fold for each document, or a number of random folds. With `protocol="links"` it is
    the number of trials. An estimator with `ranker=False` gives only the model's own score.
    docs/files.md describes the result.
    """
    trials, n_trials = make_trials(corpus, protocol, folds, seed)
    points = None  # Embedded once, and given to each fold as a caller's own vectors are.
    if embed := embedder(corpus, estimator.get_params()):
        points = embed().vectors
    pattern = corpus.links.astype(bool)
    directions = ("out", "in") if (pattern != pattern.T).nnz and protocol != "time" else ()
    results: dict[str, list[_FoldResult]] = {direction: [] for direction in ("both", *directions)}
    recalls, text_folds, of_time = [], 0, {}
    held_out = protocol.replace("time", "the newest")
    with progress.task(f"Holding out {held_out}", n_trials) as advance:
        for trial in trials:
            if trial.hidden.nnz:
                fold = _FittedFold.of(trial, estimator, points, seed)
                for direction, result in fold.results(corpus, directions, baselines):
                    results[direction].append(result)
                recalls.append(candidate_recall(trial, fold.queries, fold.recommender("ranker")))
                text_folds += fold.fitted.ranker is not None and fold.fitted.ranker.network is None
            if trial.years is not None:
                of_time = _time_results(corpus, trial, trial.years, seed, points)
            advance(1)
    if len(recalls) < n_trials:
        warn(f"Left out folds that have no links to find: {n_trials - len(recalls)}.")
    return {
        "protocol": protocol,
        **_summary(results["both"]),
        "candidate_recall": float(np.mean(recalls)),
        "text_folds": text_folds,
        "directions": [
            {"direction": way, **_summary(results[way])} for way in directions if results[way]
        ],
        **of_time,
    }


def _time_results(
    corpus: Corpus, trial: Trial, years: FloatArray, seed: int, points: FloatArray | None
) -> dict[str, Any]:
    """What only the time protocol reports."""
    held = years[len(trial.training) :]
    return {
        "first_year": int(held.min()),
        "held_out": len(held),
        "undated": len(corpus) - len(years),
        "reference_lists": recall_of_lists(corpus, trial, seed, points),
    }


class _FittedFold(NamedTuple):
    """A trial with the model fitted on it, and the rows whose hidden links are asked for."""

    trial: Trial
    queries: IntArray
    fitted: FittedModel
    points: FloatArray | None  # the embeddings of the whole collection
    n_jobs: int | None

    @classmethod
    def of(
        cls, trial: Trial, estimator: LinkTopicModel, points: FloatArray | None, seed: int
    ) -> Self:
        own = False if points is None else points[trial.order[: len(trial.training)]]
        parameters = estimator.get_params() | {"embeddings": own}
        fitted = fit_model(*training_corpus(trial.training), parameters, named=False)
        return cls(trial, choose_queries(trial, seed), fitted, points, estimator.n_jobs)

    def recommender(self, scorer: str, direction: str = "both") -> Recommender:
        held_out = self.trial.order[len(self.trial.training) :]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LinkTopicsWarning)  # Empty documents count as well.
            return Recommender(
                self.fitted,
                new=self.trial.new,
                embeddings=None if self.points is None else self.points[held_out],
                direction=direction,
                scorer=scorer,
                n_jobs=self.n_jobs,
            )

    def results(
        self, corpus: Corpus, directions: Iterable[str], baselines: bool
    ) -> Iterator[tuple[str, _FoldResult]]:
        """For all the hidden links, and then for those of each direction that has any."""
        trial, queries = self.trial, self.queries

        @cache
        def ranked(direction: str) -> dict[str, tuple[FloatArray, BoolArray]]:
            """Each method's rank of each hidden link, and whether that is in its top ten."""
            found = {}
            for name in ("ranker", "model") if self.fitted.ranker else ("model",):
                own = self.recommender(name, direction)
                found[name] = true_ranks(trial, queries, own.scores), suggested(trial, queries, own)
            others = trial.baselines(corpus.counts, self.points, direction) if baselines else {}
            for name, scorer in others.items():
                ranks = true_ranks(trial, queries, scorer)
                found[name] = ranks, ranks <= TOP
            return found

        masks = {"both": np.ones(trial.hidden[queries].nnz, bool)}
        masks |= {way: trial.in_direction(way, queries, corpus.links) for way in directions}
        for direction, chosen in masks.items():
            if chosen.any():
                # An undirected model has one list for a document, and so have its baselines.
                asked = direction if self.fitted.fit.settings.directed else "both"
                lists = ranked(asked if trial.years is None else "out")
                methods = {name: measures(r[chosen], h[chosen]) for name, (r, h) in lists.items()}
                yield direction, _FoldResult(int(chosen.sum()), methods)


def _summary(folds: list[_FoldResult]) -> dict[str, Any]:
    return {
        "folds": len(folds),
        "ranked_links": sum(fold.n_links for fold in folds),
        "methods": summary([fold.methods for fold in folds]),
    }


def recall_of_lists(
    corpus: Corpus, trial: Trial, seed: int, points: FloatArray | None = None
) -> dict[str, Any] | None:
    """The recall at 20 of held-out papers' whole reference lists, from their text alone.

    Every reference counts, even to a work that no earlier paper cites and no method can know. The
    result is None if there are no reference lists. `points` are the whole collection's embeddings.
    """
    if corpus.references is None:
        return None
    training, n = trial.training, len(trial.training)
    held, years = trial.order[n:], years_of(corpus._table)
    true, lengths = true_lists(corpus, trial)
    papers = np.random.default_rng(seed).permutation(np.flatnonzero(lengths))[:_MOST_PAPERS]
    if not len(papers):
        return None

    citations = Citations(training._table, training.links, training.references)
    works = regrouped(true, citations.leaders, true.shape[1])  # Any edition stands for its work.
    true, lengths = works, (lengths - np.diff(true.indptr) + np.diff(works.indptr)).clip(1)
    lexicon, meaning = Lexicon(corpus.vocabulary, corpus.tokeniser), None
    if points is not None:
        meaning = centred(points[trial.order], centre_of(points[trial.order[:n]]))
    index = CitationIndex(
        citations, training.counts, lexicon, None if meaning is None else meaning[:n]
    )
    scorer = draft_scorer(index, with_bibliography=False)
    recalls: dict[str, list[float]] = {}
    with progress.task("Predicting reference lists", len(papers)) as advance:
        for paper in papers:
            words = index.tfidf(corpus.counts[[held[paper]]])
            year, own = float(years[held[paper]]), None if meaning is None else meaning[n + paper]
            draft = Draft(index, words, np.zeros(0, int), np.ones(n, bool), year, own)
            for method, top in _top_works(draft, scorer):
                found = np.isin(top, true[[paper]].indices).sum()
                recalls.setdefault(method, []).append(found / lengths[paper])
            advance(1)
    ours = np.array(recalls["draft"])
    return {
        "papers": len(papers),
        "references": int(lengths[papers].sum()),
        "methods": [
            {"method": method, "recall_at_20": paired_summary(np.array(own), ours)}
            for method, own in recalls.items()
        ],
    }


def true_lists(corpus: Corpus, trial: Trial) -> tuple[Sparse, IntArray]:
    """Held-out papers × the works known in training, and the lengths of their whole lists."""
    assert corpus.references
    kept, held = np.split(trial.order, [len(trial.training)])
    links, outside = corpus.links[held], corpus.references.outside[held]
    lengths = np.diff(links.indptr) + np.diff(outside.indptr)
    return sparse.hstack([links[:, kept], outside], format="csr"), lengths


def _top_works(draft: Draft, scorer: PairScorer[Draft]) -> Iterator[tuple[str, IntArray]]:
    """Each method's best works. In a baseline, the more cited of two that tie comes first."""
    yield "draft", rank_works(draft, scorer)[0][:LIST_LENGTH]

    index = draft.index
    citations, cosines = index.citations, index.words @ draft.words
    known = np.union1d(np.arange(len(cosines)), np.flatnonzero(citations.cited_by))
    known = known[~(citations.years[known] > draft.year)]

    def best(values: FloatArray | IntArray) -> IntArray:
        own = values[known] + 1e-7 * citations.cited_by[known] / (1 + citations.cited_by.max())
        return known[np.argpartition(-own, min(LIST_LENGTH, len(own) - 1))[:LIST_LENGTH]]

    nearest = np.argsort(-cosines, kind="stable")[:_NEAREST]
    yield "most_cited", best(citations.cited_by)
    yield "tfidf", best(np.append(cosines, (index.titles @ draft.words)[len(cosines) :]))
    yield "nearest_texts", best(index.cites[nearest].sum(axis=0))
    yield "nearest_texts_weighted", best(cosines[nearest] ** 2 @ index.cites[nearest])
