"""Where a method ranks the hidden links of one trial."""

from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.evaluation.links.baselines import Scorer
from linktopics.evaluation.links.protocols import Trial
from linktopics.evaluation.links.ranks import TOP, mean_ranks, measures
from linktopics.model.suggest.suggester import Suggester
from linktopics.ranking import retrieval
from linktopics.ranking.index.products import entries_at

# Every query is scored against every document, so a large fold is sampled.
_MOST_PAIRS = 20_000_000
_FEWEST_QUERIES = 200
_PAIRS_PER_BATCH = 2_000_000
# A list makes room for this many hidden links or later papers, and still has the usual candidates.
_MOST_EXTRA = 80


class RankedLinks(NamedTuple):
    """For each hidden link of the queries, in the order of `Trial.hidden`."""

    ranks: FloatArray
    hits: BoolArray  # whether it is in the top ten

    def measures(self, chosen: BoolArray | slice = slice(None)) -> dict[str, float]:
        return measures(self.ranks[chosen], self.hits[chosen])


def ranked_by_baseline(trial: Trial, queries: IntArray, scorer: Scorer) -> RankedLinks:
    ranks = true_ranks(trial, queries, scorer)
    return RankedLinks(ranks, ranks <= TOP)


def ranked_by_suggester(trial: Trial, queries: IntArray, suggester: Suggester) -> RankedLinks:
    """The ranks from the scores of all documents, and the hits from the suggestions."""
    return RankedLinks(
        true_ranks(trial, queries, suggester.scores), suggested(trial, queries, suggester)
    )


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
            no_rivals = np.concatenate([linked, [row], trial.later(row)])
            ranks.append(mean_ranks(scores, true, no_rivals, apart=trial.new is None))
    return np.concatenate(ranks)


def suggested(trial: Trial, queries: IntArray, suggester: Suggester) -> BoolArray:
    """Which hidden links of the sorted queries are among their top ten suggestions.

    Ties get their mean rank, as the baselines' do, so the list is read to twice that length.
    """
    extra = 0 if trial.new else int(np.diff(trial.hidden.indptr).max())
    extra += max(len(trial.later(row)) for row in queries)
    found, hits = suggester.top_pairs(queries, 2 * TOP + min(extra, _MOST_EXTRA), TOP), []
    lists = np.split(np.arange(len(found.query)), np.searchsorted(found.query, queries[1:]))
    for row, own in zip(queries, map(found.take, lists), strict=True):
        true, timely = _columns(trial.hidden, row), ~np.isin(own.other, trial.later(row))
        hits.append(_in_top(true, own.other[timely], own.score[timely], apart=trial.new is None))
    return np.concatenate(hits)


def candidate_recall(trial: Trial, queries: IntArray, suggester: Suggester) -> float:
    """The share of the hidden links that are scored at all when ten suggestions are asked for."""
    width, kept = suggester.n_scored(TOP), 0
    if width == suggester.n_documents:
        return 1.0
    for batch in np.array_split(queries, -(-len(queries) // _FEWEST_QUERIES)):
        targets, real = retrieval.generate_candidates(
            suggester.queries(batch), width, suggester.direction
        )
        kept += int((real & (entries_at(trial.hidden[batch], targets) > 0)).sum())
    return kept / trial.hidden[queries].nnz


def _in_top(true: IntArray, listed: IntArray, scores: FloatArray, apart: bool) -> BoolArray:
    """Which true links are in the top ten. With `apart`, they do not push each other down."""
    places = np.flatnonzero(np.isin(listed, true))
    return np.isin(true, listed[places][mean_ranks(scores, places, places[:0], apart) <= TOP])


def _columns(matrix: Any, row: int) -> IntArray:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
