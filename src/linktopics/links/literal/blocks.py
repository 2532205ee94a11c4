"""Line 5: a document's block (Yang et al. 2016, supplement, section 1)."""

import math

from linktopics.base.arrays import FloatArray
from linktopics.base.kernel import Stream, kernel
from linktopics.links.blocks.counts import BlockCounts, BlockPrior
from linktopics.links.blocks.sampler import Ties, gather_ties, shift_document
from linktopics.links.literal.multinomial import draw_from_logs
from linktopics.links.literal.symbols import Given, Latent


@kernel(allocates=False)
def draw_block(
    given: Given, latent: Latent, d: int, ties: Ties, logs: FloatArray, stream: Stream
) -> None:
    """Redraw y_d from eq 13 or 22. `ties` and `logs` are room to work in."""
    gather_ties(given.graph, latent.labels, d, ties)
    count_document(given, latent, d, ties, -1)
    for block in range(len(logs)):
        if given.graph.directed:
            logs[block] = log_directed(latent.blocks, ties, given.block_prior, block)
        else:
            logs[block] = log_undirected(latent.blocks, ties, given.block_prior, block)
    latent.labels[d] = draw_from_logs(logs, stream)
    count_document(given, latent, d, ties, 1)


@kernel(inline=True)
def log_undirected(counts: BlockCounts, ties: Ties, prior: BlockPrior, block: int) -> float:
    """Eq 13, from counts that leave the document out. S_e(d, l′) is N_l′."""
    total = math.log(counts.size[block] + prior.gamma)
    for other in range(len(counts.size)):
        s_w, s_e = counts.weight[block, other], possible_pairs(counts, False, block, other)
        total += _log_factor(s_w, s_e, ties.to[other], counts.size[other], prior)
    return total


@kernel(inline=True)
def log_directed(counts: BlockCounts, ties: Ties, prior: BlockPrior, block: int) -> float:
    """Eq 22, likewise: the links to each other block, those from it, and those within l."""
    total = math.log(counts.size[block] + prior.gamma)
    for other in range(len(counts.size)):
        s_e, size = possible_pairs(counts, True, block, other), counts.size[other]
        if other != block:
            total += _log_factor(counts.weight[block, other], s_e, ties.to[other], size, prior)
            total += _log_factor(counts.weight[other, block], s_e, ties.of[other], size, prior)
        else:
            both_ways = ties.to[block] + ties.of[block]
            total += _log_factor(counts.weight[block, block], s_e, both_ways, 2 * size, prior)
    return total


@kernel(inline=True)
def _log_factor(s_w: int, s_e: int, own_s_w: int, own_s_e: int, prior: BlockPrior) -> float:
    """One pair of blocks in eq 13 and 22: its S_w and S_e, and what the document adds to each."""
    shape, rate = s_w + prior.a, s_e + prior.b
    fraction = shape * math.log(rate) - (shape + own_s_w) * math.log(rate + own_s_e)
    # The product over i is a ratio of gamma functions, whose cost does not grow with the weight.
    product = math.lgamma(shape + own_s_w) - math.lgamma(shape) if own_s_w else 0.0
    return fraction + product


@kernel(inline=True)
def possible_pairs(counts: BlockCounts, directed: bool, block: int, other: int) -> int:
    """S_e (eq 7 and 17)."""
    size = counts.size[block]
    if block != other:
        return size * counts.size[other]
    return size * (size - 1) if directed else size * (size - 1) // 2


@kernel(inline=True)
def count_document(given: Given, latent: Latent, d: int, ties: Ties, step: int) -> None:
    """Add a document's links and tokens to its block's counts (step 1), or take them away (-1)."""
    block = latent.labels[d]
    shift_document(latent.blocks, ties, given.graph.directed, 1.0, block, step)
    latent.block_total[block] += step * given.length[d]
    for k in range(given.n_topics):
        latent.block_topic[block, k] += step * latent.doc_topic[d, k]
