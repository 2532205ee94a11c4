"""Holding links out, and measuring where a method ranks them.

There are three protocols. "documents" holds out documents with all their links, "links" hides a
tenth of the linked pairs, and "time" holds out the newest documents. Each gives `Trial`s.

The metrics are the predictive link rank (`plr`, the mean rank of a hidden link), the share of
hidden links in the top ten, and the mean reciprocal rank.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError, check_choice, check_count
from linktopics.corpus import corpus as splits
from linktopics.corpus.corpus import Corpus
from linktopics.describing.cited_works import years_of
from linktopics.evaluation import baselines
from linktopics.evaluation.baselines import Scorer
from linktopics.ranking import retrieval
from linktopics.ranking.sparse_products import entries_at
from linktopics.suggestions.recommender import Recommender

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
        return (
            np.zeros(0, int) if self.years is None else np.flatnonzero(self.years > self.years[row])
        )

    @property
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
    ) -> dict[str, baselines.Scorer]:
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


def mean_ranks(scores: FloatArray, true: IntArray, left_out: IntArray, apart: bool) -> FloatArray:
    """The rank of each `true` column, from 1, with ties at their mean rank.

    The `left_out` columns do not compete. With `apart`, nor do the other true ones, which gives
    the "filtered" rank of the literature on link prediction.
    """
    rivals = np.sort(np.delete(scores, np.concatenate([left_out, true]) if apart else left_out))
    below, not_above = (np.searchsorted(rivals, scores[true], side) for side in ("left", "right"))
    others_tied = not_above - below - (not apart)
    return 1 + len(rivals) - not_above + others_tied / 2


def measures(ranks: FloatArray, hits: BoolArray | None = None) -> dict[str, float]:
    """The three metrics. `hits` marks the links in a method's own top ten, if it lists one."""
    found = ranks <= TOP if hits is None else hits
    means = ranks.mean(), found.mean(), (1 / ranks).mean()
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


class RankedLinks(NamedTuple):
    """The result for each hidden link of the queries, in the order of `Trial.hidden`."""

    ranks: FloatArray
    hits: BoolArray  # whether it is in the top ten

    def measures(self, chosen: BoolArray | slice = slice(None)) -> dict[str, float]:
        return measures(self.ranks[chosen], self.hits[chosen])


def ranked_by_baseline(trial: Trial, queries: IntArray, scorer: Scorer) -> RankedLinks:
    ranks = true_ranks(trial, queries, scorer)
    return RankedLinks(ranks, ranks <= TOP)


def ranked_by_recommender(trial: Trial, queries: IntArray, recommender: Recommender) -> RankedLinks:
    """The ranks from the scores of all documents, and the hits from the suggestions."""
    return RankedLinks(
        true_ranks(trial, queries, recommender.scores), suggested(trial, queries, recommender)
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


def suggested(trial: Trial, queries: IntArray, recommender: Recommender) -> BoolArray:
    """Which hidden links of the sorted queries are among their top ten suggestions.

    Ties get their mean rank, as the baselines' do, so the list is read to twice that length.
    """
    extra = 0 if trial.new else int(np.diff(trial.hidden.indptr).max())
    extra += max(len(trial.later(row)) for row in queries)
    found, hits = recommender.top_pairs(queries, 2 * TOP + min(extra, _MOST_EXTRA), TOP), []
    lists = np.split(np.arange(len(found.query)), np.searchsorted(found.query, queries[1:]))
    for row, own in zip(queries, map(found.take, lists), strict=True):
        true, timely = _columns(trial.hidden, row), ~np.isin(own.other, trial.later(row))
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


def _columns(matrix: Any, row: int) -> IntArray:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
