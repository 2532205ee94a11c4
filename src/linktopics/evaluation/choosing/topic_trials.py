"""Measuring a number of topics, on documents that the fits never see."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.communities.block_model import as_modelled
from linktopics.communities.levels import Communities
from linktopics.evaluation.choosing.search import TrialScores
from linktopics.evaluation.coherence import MEASURES, mean_coherence, top_word_lists
from linktopics.model.likelihood import halves, word_log_likelihood
from linktopics.ranking.features.model_score import model_scores
from linktopics.topics.fit import LinkFit
from linktopics.topics.settings import Settings
from linktopics.topics.training import fit_links

_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 2_000
_CELLS_PER_PIECE = 4_000_000


class ComparisonPlan(NamedTuple):
    """What all the fits of a comparison share."""

    settings: Settings
    n_seeds: int
    coherence: str
    n_jobs: int | None

    def seeds(self) -> list[int]:
        return [(self.settings.seed + step) % 2**32 for step in range(self.n_seeds)]


class TopicTrials:
    """Every fit leaves out the same documents, with all their links."""

    def __init__(self, counts: Sparse, links: Sparse, plan: ComparisonPlan) -> None:
        rng, n = np.random.default_rng(plan.settings.seed), counts.shape[0]
        n_held = min(round(_HELD_OUT_SHARE * n), _MOST_HELD_OUT)
        held, kept = map(np.sort, np.split(rng.permutation(n), [n_held]))
        self._plan, self._all_counts = plan, counts
        self._communities: dict[int, Communities | None] = {}  # by seed; no topics move them
        self._counts, self._links = counts[kept], links[kept][:, kept].sorted_indices()
        self._held, self._held_links = counts[held], as_modelled(links, False)[held][:, kept]
        tokens = self._counts.sum(axis=0)
        # A word that the fits never saw would measure their smoothing, not their topics.
        known = sparse.csr_array(self._held.multiply(tokens > 0))
        self._read, self._hidden = halves(known, rng)
        if not self._hidden.nnz:
            raise LinkTopicsError(
                "the held-out documents share too few words with the others to compare fits. "
                "Give more text, or set the numbers yourself."
            )
        one_topic = (tokens / tokens.sum())[:, None]
        self._baseline = word_log_likelihood(np.ones((n_held, 1)), one_topic, self._hidden)

    def __call__(self, n_topics: int) -> TrialScores:
        plan, rows, topics = self._plan, [], []
        for seed in plan.seeds():
            settings = replace(plan.settings, n_topics=n_topics, seed=seed)
            data, known = (self._counts, self._links, settings), self._communities.get(seed)
            fit = fit_links(*data, n_jobs=plan.n_jobs, communities=known)
            self._communities[seed] = fit.communities
            theta = fit.infer(self._read).proportions
            gain = word_log_likelihood(theta, fit.word_probability, self._hidden) - self._baseline
            lists = top_word_lists(fit, MEASURES[plan.coherence].n_words)
            coherence = mean_coherence(lists, self._all_counts, plan.coherence)
            rows.append((gain, coherence, self._mean_rank(fit)))
            topics.append(fit.topic_word)
        likelihood, coherence, link_rank = np.array(rows).T
        return TrialScores(
            likelihood, coherence, link_rank, agreement_by_seed(topics, topic_agreement)
        )

    def _mean_rank(self, fit: LinkFit) -> float:
        """Where the model's score puts a held-out document's links among the fitted documents."""
        linked = np.flatnonzero(np.diff(self._held_links.indptr))
        if not len(linked):
            return np.nan
        queries, ranks = fit.infer(self._held).documents, []
        for rows in np.array_split(linked, -(-len(linked) * fit.n_documents // _CELLS_PER_PIECE)):
            scores = model_scores(fit, queries.take(rows), fit.documents, "both")
            ranks.append(rankdata(-scores, axis=1)[self._held_links[rows].nonzero()])
        return float(np.concatenate(ranks).mean())


def topic_agreement(one: Sparse, other: Sparse) -> float:
    """The mean Bhattacharyya coefficient of two fits' topics, paired off as well as can be."""

    def roots(counts: Sparse) -> Sparse:
        return (sparse.diags_array(1 / np.maximum(counts.sum(axis=1), 1e-9)) @ counts).sqrt()

    overlap = (roots(one) @ roots(other).T).toarray()
    return float(overlap[linear_sum_assignment(overlap, maximize=True)].mean())


def agreement_by_seed(results: Sequence[Any], agree: Callable[[Any, Any], float]) -> FloatArray:
    """Each result's mean agreement with the others."""
    sums = np.zeros(len(results))
    for one, other in combinations(range(len(results)), 2):
        sums[[one, other]] += agree(results[one], results[other])
    return sums / (len(results) - 1)
