"""How well held-out links are ranked, by a model and by the baselines, on the same folds."""

import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.errors import LinkTopicsWarning, warn
from linktopics.corpus.corpus import Corpus
from linktopics.estimators.link_topic_model import LinkTopicModel
from linktopics.evaluation.links.measuring import (
    RankedLinks,
    candidate_recall,
    choose_queries,
    ranked_by_baseline,
    ranked_by_suggester,
)
from linktopics.evaluation.links.protocols import Trial, make_trials
from linktopics.evaluation.links.ranks import summary
from linktopics.evaluation.links.reference_lists import recall_of_lists
from linktopics.model.fitted import FittedModel
from linktopics.model.fitting import embedder
from linktopics.model.suggest.suggester import Suggester


class FoldResult(NamedTuple):
    """For the links of one fold in one direction."""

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
    docs/evaluation.md describes the protocols and the result.
    """
    trials, n_trials = make_trials(corpus, protocol, folds, seed)
    points = None  # Embedded once, and given to each fold as a caller's own vectors are.
    if embed := embedder(corpus, estimator.get_params()):
        points = embed().vectors
    pattern = corpus.links.astype(bool)
    directions = ("out", "in") if (pattern != pattern.T).nnz and protocol != "time" else ()
    results: dict[str, list[FoldResult]] = {direction: [] for direction in ("both", *directions)}
    recalls, text_folds, of_time = [], 0, {}
    with progress.task(
        f"Holding out {protocol.replace('time', 'the newest')}", n_trials
    ) as advance:
        for trial in trials:
            if trial.hidden.nnz:
                fold = FittedFold.of(trial, estimator, points, seed)
                for direction, result in fold.results(corpus, directions, baselines):
                    results[direction].append(result)
                recalls.append(candidate_recall(trial, fold.queries, fold.suggester("ranker")))
                text_folds += fold.fitted.ranker is not None and fold.fitted.ranker.network is None
            if trial.years is not None:
                of_time = _of_time(corpus, trial, trial.years, seed)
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


def _of_time(corpus: Corpus, trial: Trial, years: FloatArray, seed: int) -> dict[str, Any]:
    held = years[len(trial.training) :]
    return {
        "first_year": int(held.min()),
        "held_out": len(held),
        "undated": len(corpus) - len(years),
        "reference_lists": recall_of_lists(corpus, trial, seed),
    }


class FittedFold(NamedTuple):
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

    def suggester(self, scorer: str, direction: str = "both") -> Suggester:
        held_out = self.trial.order[len(self.trial.training) :]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LinkTopicsWarning)  # Empty documents count as well.
            return Suggester(
                self.fitted,
                new=self.trial.new,
                embeddings=None if self.points is None else self.points[held_out],
                direction=direction,
                scorer=scorer,
                n_jobs=self.n_jobs,
            )

    def results(
        self, corpus: Corpus, directions: Iterable[str], baselines: bool
    ) -> Iterator[tuple[str, FoldResult]]:
        """For all the hidden links, and then for those of each direction that has any."""
        trial, queries = self.trial, self.queries

        @cache
        def ranked(direction: str) -> dict[str, RankedLinks]:
            ours = ("ranker", "model") if self.fitted.ranker else ("model",)
            others = trial.baselines(corpus.counts, self.points, direction) if baselines else {}
            return {
                **{
                    s: ranked_by_suggester(trial, queries, self.suggester(s, direction))
                    for s in ours
                },
                **{name: ranked_by_baseline(trial, queries, s) for name, s in others.items()},
            }

        masks = {"both": np.ones(trial.hidden[queries].nnz, bool)}
        masks |= {way: trial.run(way, queries, corpus.links) for way in directions}
        for direction, chosen in masks.items():
            if chosen.any():
                # An undirected model has one list for a document, and so have its baselines.
                asked = direction if self.fitted.fit.settings.directed else "both"
                lists = ranked(asked if trial.years is None else "out")
                methods = {name: own.measures(chosen) for name, own in lists.items()}
                yield direction, FoldResult(int(chosen.sum()), methods)


def _summary(folds: list[FoldResult]) -> dict[str, Any]:
    return {
        "folds": len(folds),
        "ranked_links": sum(fold.n_links for fold in folds),
        "methods": summary([fold.methods for fold in folds]),
    }
