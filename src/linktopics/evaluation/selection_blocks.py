"""Measuring a number of blocks. The block step never reads the text, so no topics are fitted."""

import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from linktopics.arrays import IntArray, Sparse
from linktopics.blocks.counts import as_modelled, matched_prior
from linktopics.blocks.partition import Partition
from linktopics.estimators.block_model import BlockModel
from linktopics.estimators.profiles import GroupWords
from linktopics.evaluation.coherence import MEASURES, mean_coherence
from linktopics.evaluation.likelihood import link_log_likelihood
from linktopics.evaluation.selection_search import Scores
from linktopics.evaluation.selection_topics import Plan, agreement_by_seed

_HIDDEN_SHARE = 0.1
_SWEEPS = 60  # As many as a fit with the default settings makes.
# These fits are cheap and a tenth of the links is few, so a small graph gets more seeds.
_SMALL_GRAPH = 100_000


class BlockTrials:
    """Each seed hides its own tenth of the links."""

    def __init__(self, counts: Sparse, links: Sparse, plan: Plan) -> None:
        self._counts, self._plan, self._directed = counts, plan, plan.settings.directed
        self._seeds = plan.seeds(2 if links.nnz < _SMALL_GRAPH else 1)
        self._splits = [hide_links(links, self._directed, seed) for seed in self._seeds]
        together = np.zeros(counts.shape[0], np.int32)
        self._baselines = [
            link_log_likelihood(
                Partition.of(seen, together, 1, matched_prior(seen), self._directed), seen, hidden
            )
            for seen, hidden in self._splits
        ]

    def __call__(self, n_blocks: int) -> Scores:
        rows, labelings = [], []
        for seed, (seen, hidden) in zip(self._seeds, self._splits, strict=True):
            model = BlockModel(n_blocks, directed=self._directed, n_sweeps=_SWEEPS)
            partition = (
                model.set_params(random_state=seed, n_jobs=self._plan.n_jobs).fit(seen)._partition
            )
            likelihood = link_log_likelihood(partition, seen, hidden)
            rows.append((likelihood, self._coherence(partition), mean_rank(partition, hidden)))
            labelings.append(partition.labels)
        likelihood, coherence, link_rank = np.array(rows).T
        stability = agreement_by_seed(labelings, adjusted_rand_score)
        return Scores(likelihood - self._baselines, coherence, link_rank, stability)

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
    """The mean rank by Ω of the hidden links' targets among all documents. Ties share a rank."""
    omega, ranks = partition.omega(), np.empty((partition.n_blocks,) * 2)
    for block, rates in enumerate(omega):
        others = partition.size - (np.arange(len(rates)) == block)
        ahead, level = (rates > rates[:, None]) @ others, (rates == rates[:, None]) @ others
        ranks[block] = ahead + (level + 1) / 2
    entries = hidden.tocoo()
    return float(ranks[partition.labels[entries.row], partition.labels[entries.col]].mean())
