"""How well held-out links are ranked, by a model and by the baselines, on the same folds."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import clone

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.checks import check_choice
from linktopics.base.errors import LinkTopicsError, LinkTopicsWarning, warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.splits import random_folds
from linktopics.estimators.link_topic_model import LinkTopicModel
from linktopics.evaluation.links import protocols
from linktopics.evaluation.links.baselines import Scorer
from linktopics.evaluation.links.protocols import Trial
from linktopics.evaluation.links.ranks import TOP, mean_ranks, measures, summary
from linktopics.links.fitting.settings import check_count
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.suggester import Suggester
from linktopics.ranking.index.embeddings import encoder
from linktopics.ranking.index.products import entries_at
from linktopics.ranking.training.train import check_embeddings

PROTOCOLS = ("documents", "links")
# Every query is scored against every document, so a large fold is sampled.
_MOST_PAIRS = 20_000_000
_FEWEST_QUERIES = 200
_PAIRS_PER_BATCH = 2_000_000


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
    points = None
    if estimator.embeddings:
        check_embeddings(corpus.texts)
        points = encoder().encode(corpus.texts or [], estimator.n_jobs)
    results, n_links, recalls, text_folds = [], 0, [], 0
    with progress.task(f"Holding out {protocol}", n_trials) as advance:
        for trial in trials:
            if trial.hidden.nnz:
                queries = choose_queries(trial, seed)
                fitted = clone(estimator).fit(trial.training)._fitted
                text_folds += fitted.ranker is not None and fitted.ranker.network is None
                result, recall = _measure_model(trial, queries, fitted, estimator.n_jobs)
                scorers = trial.baselines(corpus.counts, points) if baselines else {}
                for name, scorer in scorers.items():
                    result[name] = measures(true_ranks(trial, queries, scorer))
                results.append(result)
                recalls.append(recall)
                n_links += trial.hidden[queries].nnz
            advance(1)
    if len(results) < n_trials:
        warn(f"Left out folds that have no links to find: {n_trials - len(results)}.")
    return {
        "protocol": protocol,
        "folds": len(results),
        "ranked_links": n_links,
        "candidate_recall": float(np.mean(recalls)),
        "text_folds": text_folds,
        "methods": summary(list(results)),
    }


def make_trials(
    corpus: Corpus, protocol: str, folds: IntArray | int, seed: int
) -> tuple[Iterable[Trial], int]:
    check_choice("protocol", protocol, PROTOCOLS)
    if not corpus.links.nnz:
        raise LinkTopicsError("the collection has no links to hold out. Give some with --links.")
    if protocol == "links":
        check_count("the number of trials", folds, protocols.LINK_FOLDS)
        return protocols.held_out_links(corpus, int(folds), seed), int(folds)
    if np.ndim(folds) == 0:
        check_count("the number of folds", folds, 1_000)
        folds = random_folds(len(corpus), int(folds), seed)
    folds = np.asarray(folds)
    if folds.shape != (len(corpus),) or len(np.unique(folds)) < 2:
        raise LinkTopicsError("use at least two folds, and give each document one of them.")
    return protocols.held_out_documents(corpus, folds), len(np.unique(folds))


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
            true, linked = _columns(trial.hidden, row), _columns(known, row)
            ranks.append(mean_ranks(scores, true, np.append(linked, row), apart=trial.new is None))
    return np.concatenate(ranks)


def measure_suggester(trial: Trial, queries: IntArray, suggester: Suggester) -> dict[str, float]:
    """PLR and MRR from the scores of all documents, and hits@10 from the suggestions."""
    ranks = true_ranks(trial, queries, suggester.scores)
    return measures(ranks, suggested(trial, queries, suggester))


def suggested(trial: Trial, queries: IntArray, suggester: Suggester) -> BoolArray:
    """Which hidden links of the sorted queries are among their top ten suggestions.

    Ties get their mean rank, as the baselines' do, so the list is read to twice that length.
    """
    extra = 0 if trial.new else int(np.diff(trial.hidden.indptr).max())
    found, hits = suggester.found(queries, 2 * TOP + extra), []
    lists = np.split(np.arange(len(found.query)), np.searchsorted(found.query, queries[1:]))
    for row, own in zip(queries, map(found.take, lists), strict=True):
        true = _columns(trial.hidden, row)
        hits.append(_in_top(true, own.other, own.score, apart=trial.new is None))
    return np.concatenate(hits)


def candidate_recall(trial: Trial, queries: IntArray, suggester: Suggester) -> float:
    """The share of the hidden links that are scored at all when ten suggestions are asked for."""
    searcher, kept = suggester.searcher, 0
    if searcher.width(TOP) == searcher.size:
        return 1.0
    for batch in np.array_split(queries, -(-len(queries) // _FEWEST_QUERIES)):
        targets, real = searcher.candidates(batch, TOP)
        kept += int((real & (entries_at(trial.hidden[batch], targets) > 0)).sum())
    return kept / trial.hidden[queries].nnz


def _measure_model(
    trial: Trial, queries: IntArray, fitted: FittedModel, n_jobs: int | None
) -> tuple[dict[str, dict[str, float]], float]:
    result = {}
    for scorer in ("ranker", "model") if fitted.ranker else ("model",):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LinkTopicsWarning)  # Empty documents count as well.
            suggester = Suggester(
                fitted, new=trial.new, direction="both", scorer=scorer, n_jobs=n_jobs
            )
        result[scorer] = measure_suggester(trial, queries, suggester)
    return result, candidate_recall(trial, queries, suggester)


def _in_top(true: IntArray, listed: IntArray, scores: FloatArray, apart: bool) -> BoolArray:
    """Which true links are in the top ten. With `apart`, they do not push each other down."""
    places = np.flatnonzero(np.isin(listed, true))
    return np.isin(true, listed[places][mean_ranks(scores, places, places[:0], apart) <= TOP])


def _columns(matrix: Any, row: int) -> IntArray:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
