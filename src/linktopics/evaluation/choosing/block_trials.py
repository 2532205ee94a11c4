"""Measuring a number of blocks. They are found before the topics, so no topics are fitted."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.metrics import adjusted_rand_score

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.threads import single_threaded_blas, thread_map
from linktopics.communities.block_model import Partition, as_modelled
from linktopics.evaluation.choosing.search import TrialScores
from linktopics.evaluation.choosing.topic_trials import ComparisonPlan, agreement_by_seed
from linktopics.evaluation.coherence import MEASURES, mean_coherence
from linktopics.evaluation.likelihood import link_log_likelihood, target_weights
from linktopics.model.describe.profiles import GroupWords
from linktopics.topics.link_steps import LinkSteps
from linktopics.topics.training import fit_communities

_HIDDEN_SHARE = 0.1


class BlockTrials:
    """Each seed hides its own tenth of the links."""

    def __init__(
        self, counts: Sparse, links: Sparse, references: Sparse | None, plan: ComparisonPlan
    ) -> None:
        self._counts, self._links, self._references, self._plan = counts, links, references, plan
        directed = plan.settings.directed
        self._splits = [(seed, *hide_links(links, directed, seed)) for seed in plan.seeds()]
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
            labelings.append(partition.labels)
        likelihood, coherence, link_rank = np.array(rows).T
        stability = agreement_by_seed(labelings, adjusted_rand_score)
        return TrialScores(likelihood - self._baselines, coherence, link_rank, stability)

    def supported(self) -> int:
        """The number that a fit to all the links finds by itself."""
        return self._fit(self._links, None, self._plan.settings.seed).n_blocks

    def _fit(self, links: Sparse, n_blocks: int | None, seed: int) -> Partition:
        settings = replace(self._plan.settings, n_blocks=n_blocks, seed=seed)
        with single_threaded_blas(), thread_map(self._plan.n_jobs) as map_:
            found = fit_communities(self._counts, links, self._references, settings, map_)
            steps = LinkSteps(self._counts, links, settings, map_, found)
        partition = steps.partition(found.labels)
        assert partition is not None
        return partition

    def _coherence(self, partition: Partition) -> float:
        groups = GroupWords(self._counts, partition.labels, partition.n_blocks)
        length = MEASURES[self._plan.coherence].n_words
        lists = [groups.words(block, length).numbers for block in range(partition.n_blocks)]
        return mean_coherence(lists, self._counts, self._plan.coherence)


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
