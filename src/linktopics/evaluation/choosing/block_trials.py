"""Measuring a number of blocks. The block step never reads the text, so no topics are fitted."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.metrics import adjusted_rand_score

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.threads import single_threaded_blas, thread_map
from linktopics.evaluation.choosing.search import TrialScores
from linktopics.evaluation.choosing.topic_trials import ComparisonPlan, agreement_by_seed
from linktopics.evaluation.coherence import MEASURES, mean_coherence
from linktopics.evaluation.likelihood import link_log_likelihood, target_weights
from linktopics.links.blocks.counts import as_modelled
from linktopics.links.blocks.partition import Partition
from linktopics.links.fitting.link_steps import LinkSteps
from linktopics.model.describe.profiles import GroupWords

_HIDDEN_SHARE = 0.1
_SWEEPS = 60  # As many as a fit with the default settings makes.
# These fits are cheap and a tenth of the links is few, so a small graph gets more seeds.
_SMALL_GRAPH = 100_000


class BlockTrials:
    """Each seed hides its own tenth of the links."""

    def __init__(self, counts: Sparse, links: Sparse, plan: ComparisonPlan) -> None:
        self._counts, self._plan = counts, plan
        seeds = plan.seeds(2 if links.nnz < _SMALL_GRAPH else 1)
        splits = ((seed, *hide_links(links, plan.settings.directed, seed)) for seed in seeds)
        self._splits = [(seed, seen, _predictable(hidden, seen)) for seed, seen, hidden in splits]
        self._baselines = [
            link_log_likelihood(self._fit(seen, 1, seed), hidden)
            for seed, seen, hidden in self._splits
        ]

    def __call__(self, n_blocks: int) -> TrialScores:
        rows, labelings = [], []
        for seed, seen, hidden in self._splits:
            partition = self._fit(seen, n_blocks, seed)
            likelihood = link_log_likelihood(partition, hidden)
            rows.append((likelihood, self._coherence(partition), mean_rank(partition, hidden)))
            labelings.append(np.where(partition.exposure > 0, partition.labels, -1))
        likelihood, coherence, link_rank = np.array(rows).T
        stability = agreement_by_seed(labelings, _block_agreement)
        return TrialScores(likelihood - self._baselines, coherence, link_rank, stability)

    def _fit(self, links: Sparse, n_blocks: int, seed: int) -> Partition:
        """The block steps of a whole fit, with its priors."""
        settings = replace(self._plan.settings, n_blocks=n_blocks, seed=seed)
        with single_threaded_blas(), thread_map(self._plan.n_jobs) as map_:
            steps = LinkSteps(self._counts, links, settings, map_)
            assert steps.chain is not None
            labels = steps.first_labels()
            for sweep in range(_SWEEPS):
                labels = steps.chain.sweep(labels, sweep)
            partition = steps.partition(steps.chain.settle(labels))
        assert partition is not None
        return partition

    def _coherence(self, partition: Partition) -> float:
        groups = GroupWords(self._counts, partition.labels, partition.n_blocks)
        length = MEASURES[self._plan.coherence].n_words
        lists = [groups.words(block, length).numbers for block in range(partition.n_blocks)]
        return mean_coherence(lists, self._counts, self._plan.coherence)


def _predictable(hidden: Sparse, seen: Sparse) -> Sparse:
    """The links whose ends both keep a seen link, without which a block would be drawn blind."""
    placed = sparse.diags_array(seen.sum(axis=0) + seen.sum(axis=1) > 0, dtype=np.int32)
    kept = sparse.csr_array(placed @ hidden @ placed)
    return kept if kept.nnz else hidden


def _block_agreement(one: IntArray, other: IntArray) -> float:
    """The adjusted Rand index, over the documents that had links to be placed by."""
    placed = (one >= 0) & (other >= 0)
    return float(adjusted_rand_score(one[placed], other[placed]))


def hide_links(links: Sparse, directed: bool, seed: int) -> tuple[Sparse, Sparse]:
    """The links that are seen, and those that are hidden. An undirected pair goes as one."""
    modelled = as_modelled(links, directed)
    pairs = sparse.coo_array(modelled if directed else sparse.triu(modelled, k=1))
    order = np.random.default_rng(seed).permutation(pairs.nnz)

    def part(chosen: IntArray) -> Sparse:
        entries = (pairs.data[chosen], (pairs.row[chosen], pairs.col[chosen]))
        return as_modelled(sparse.csr_array(entries, links.shape), directed)

    hidden, seen = np.split(order, [max(round(_HIDDEN_SHARE * pairs.nnz), 1)])
    return part(seen), part(hidden)


def mean_rank(partition: Partition, hidden: Sparse) -> float:
    """The mean rank, by its rate, of a hidden link's target among all the documents."""
    labels, entries, fame = partition.labels, hidden.tocoo(), target_weights(partition)
    omega, sources = partition.omega(), partition.labels[entries.row]
    ranks = [
        rankdata(-omega[block, labels] * fame)[entries.col[sources == block]]
        for block in np.unique(sources)
    ]
    return float(np.concatenate(ranks).mean())
