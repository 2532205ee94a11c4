"""How well held-out links and references are ranked, by a model and by the baselines.

The model is fitted again for each fold, and every method is asked about the same hidden links, so
their differences have paired standard errors.
"""

import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsWarning, warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.references import regrouped
from linktopics.corpus.training_data import Lexicon
from linktopics.describing.cited_works import Citations, years_of
from linktopics.estimators.link_topic_model import LinkTopicModel
from linktopics.evaluation.protocols import (
    RankedLinks,
    Trial,
    candidate_recall,
    choose_queries,
    make_trials,
    paired_summary,
    ranked_by_baseline,
    ranked_by_recommender,
    summary,
)
from linktopics.model.fitted import FittedModel
from linktopics.model.fitting import embedder
from linktopics.ranking.scorer import PairScorer
from linktopics.ranking.search_index import centre_of, centred
from linktopics.suggestions.draft_signals import CitationIndex, Draft
from linktopics.suggestions.drafts import draft_scorer, rank_works
from linktopics.suggestions.recommender import Recommender

TOP = 20  # works in a predicted reference list
_NEAREST = 10  # similar papers whose references a baseline pools
_MOST_PAPERS = 500  # More held-out papers are sampled, since each ranks every work.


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
    """Fit a copy of `estimator` for each fold, and rank the links that it did not see.

    `folds` is a fold for each document, or a number of random folds. With `protocol="links"` it is
    the number of trials. An estimator with `ranker=False` gives only the model's own score.
    protocols.py describes the protocols, and docs/files.md the result.
    """
    trials, n_trials = make_trials(corpus, protocol, folds, seed)
    points = None  # Embedded once, and given to each fold as a caller's own vectors are.
    if embed := embedder(corpus, estimator.get_params()):
        points = embed().vectors
    pattern = corpus.links.astype(bool)
    directions = ("out", "in") if (pattern != pattern.T).nnz and protocol != "time" else ()
    results: dict[str, list[_FoldResult]] = {direction: [] for direction in ("both", *directions)}
    recalls, text_folds, of_time = [], 0, {}
    with progress.task(
        f"Holding out {protocol.replace('time', 'the newest')}", n_trials
    ) as advance:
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
        fitted = clone(estimator).set_params(embeddings=own).fit(trial.training)._fitted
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
        def ranked(direction: str) -> dict[str, RankedLinks]:
            ours = ("ranker", "model") if self.fitted.ranker else ("model",)
            others = trial.baselines(corpus.counts, self.points, direction) if baselines else {}
            return {
                **{
                    s: ranked_by_recommender(trial, queries, self.recommender(s, direction))
                    for s in ours
                },
                **{name: ranked_by_baseline(trial, queries, s) for name, s in others.items()},
            }

        masks = {"both": np.ones(trial.hidden[queries].nnz, bool)}
        masks |= {way: trial.in_direction(way, queries, corpus.links) for way in directions}
        for direction, chosen in masks.items():
            if chosen.any():
                # An undirected model has one list for a document, and so have its baselines.
                asked = direction if self.fitted.fit.settings.directed else "both"
                lists = ranked(asked if trial.years is None else "out")
                methods = {name: own.measures(chosen) for name, own in lists.items()}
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
    yield "draft", rank_works(draft, scorer)[0][:TOP]

    index = draft.index
    citations, cosines = index.citations, index.words @ draft.words
    known = np.union1d(np.arange(len(cosines)), np.flatnonzero(citations.cited_by))
    known = known[~(citations.years[known] > draft.year)]

    def best(values: FloatArray | IntArray) -> IntArray:
        own = values[known] + 1e-7 * citations.cited_by[known] / (1 + citations.cited_by.max())
        return known[np.argpartition(-own, min(TOP, len(own) - 1))[:TOP]]

    nearest = np.argsort(-cosines, kind="stable")[:_NEAREST]
    yield "most_cited", best(citations.cited_by)
    yield "tfidf", best(np.append(cosines, (index.titles @ draft.words)[len(cosines) :]))
    yield "nearest_texts", best(index.cites[nearest].sum(axis=0))
    yield "nearest_texts_weighted", best(cosines[nearest] ** 2 @ index.cites[nearest])
