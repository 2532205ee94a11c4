"""Metropolis-Hastings on the block of one document at a time.

The full conditional costs L² logarithms. Here one block is proposed, by way of the document's
neighbours as in Peixoto (2014), and only two entries of the conditional are computed: O(L).
"""

import math
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import IntArray
from linktopics.base.kernel import Stream, below, kernel, uniform
from linktopics.links.blocks.counts import BlockCounts, BlockPrior, Edges, Graph

# The share of proposals that ignore the links, so that every block can be reached.
_EXPLORE = 0.1


class Ties(NamedTuple):
    """The weight of one document's links with each block."""

    to: IntArray  # S_w(d, l′)
    of: IntArray  # S_w(l′, d); all 0 on undirected links


@kernel
def sweep_blocks(
    graph: Graph,
    labels: IntArray,
    counts: BlockCounts,
    prior: BlockPrior,
    first: int,
    stop: int,
    greedy: bool,
    stream: Stream,
) -> None:
    """Visit the documents from `first` up to `stop`. A greedy sweep takes only moves that gain."""
    n_blocks = len(counts.size)
    ties = Ties(np.zeros(n_blocks, np.int64), np.zeros(n_blocks, np.int64))
    for document in range(first, stop):
        old, theta = labels[document], graph.exposure[document]
        total = gather_ties(graph, labels, document, ties)
        shift_document(counts, ties, graph.directed, theta, old, -1)
        new = _propose(counts, ties, total, graph.directed, stream)
        if new != old:
            gain = log_conditional(counts, ties, prior, graph.directed, theta, new)
            gain -= log_conditional(counts, ties, prior, graph.directed, theta, old)
            back = _proposal_chance(counts, ties, total, graph.directed, old)
            forth = _proposal_chance(counts, ties, total, graph.directed, new)
            if gain > (0.0 if greedy else math.log(uniform(stream) * forth / back)):
                labels[document] = new
        shift_document(counts, ties, graph.directed, theta, labels[document], 1)


@kernel(allocates=False)
def gather_ties(graph: Graph, labels: IntArray, document: int, ties: Ties) -> int:
    """Fill `ties`, and return their total."""
    total = _gather(graph.outgoing, labels, document, ties.to)
    return total + _gather(graph.incoming, labels, document, ties.of)


@kernel(inline=True)
def _gather(edges: Edges, labels: IntArray, document: int, weights: IntArray) -> int:
    for block in range(len(weights)):
        weights[block] = 0
    total = 0
    for edge in range(edges.starts[document], edges.starts[document + 1]):
        weights[labels[edges.other[edge]]] += edges.weight[edge]
        total += edges.weight[edge]
    return total


@kernel(allocates=False)
def shift_document(
    counts: BlockCounts, ties: Ties, directed: bool, theta: float, block: int, step: int
) -> None:
    """Put a document into `block` (step 1) or take it out (step -1), with its links."""
    counts.size[block] += step
    counts.exposure[block] += step * theta
    counts.square[block] += step * theta**2
    for other in range(len(counts.size)):
        to, of = step * ties.to[other], step * ties.of[other]
        if to or of:
            counts.weight[block, other] += to
            if directed or other != block:
                counts.weight[other, block] += of if directed else to
            counts.volume[block] += to + of
            counts.volume[other] += to + of


@kernel(allocates=False)
def log_conditional(
    counts: BlockCounts, ties: Ties, prior: BlockPrior, directed: bool, theta: float, block: int
) -> float:
    """Eq 13 or 22 of Yang et al. 2016, supplement, from counts that leave the document out."""
    own = counts.exposure[block]
    ways = 2 if directed else 1
    total = math.log(counts.size[block] + prior.gamma)
    for other in range(len(counts.size)):
        weight, to, of = counts.weight[block, other] + prior.a, ties.to[other], ties.of[other]
        if other == block:
            pairs = ways * max(own**2 - counts.square[block], 0.0) / 2 + prior.b
            added = ways * theta * own
            total += _linked(weight, to + of, pairs + added)
        else:
            pairs, added = own * counts.exposure[other] + prior.b, theta * counts.exposure[other]
            total += _linked(weight, to, pairs + added)
            if directed:
                returning = counts.weight[other, block] + prior.a
                total += _linked(returning, of, pairs + added)
                weight += returning
        total -= weight * math.log((pairs + added) / pairs)
    return total


@kernel(inline=True)
def _linked(weight: float, tie: int, pairs: float) -> float:
    """The factors of eq 13 that only a block with links to the document has."""
    if tie == 0:
        return 0.0
    if tie == 1:
        return math.log(weight / pairs)
    return math.lgamma(weight + tie) - math.lgamma(weight) - tie * math.log(pairs)


@kernel(inline=True)
def _ends(counts: BlockCounts, directed: bool, block: int, other: int) -> int:
    """The link ends in `block` that lead to `other`. Over all `other` they sum to its volume."""
    both = directed or block == other
    return counts.weight[block, other] + (counts.weight[other, block] if both else 0)


@kernel(inline=True)
def _propose(counts: BlockCounts, ties: Ties, total: int, directed: bool, stream: Stream) -> int:
    """Follow one of the document's links to a block, then one of that block's links."""
    n_blocks = len(counts.size)
    if total == 0 or uniform(stream) < _EXPLORE:
        return below(stream, n_blocks)
    via, left = -1, below(stream, total)
    while left >= 0:
        via += 1
        left -= ties.to[via] + ties.of[via]
    left = below(stream, counts.volume[via] + 1)
    for block in range(n_blocks):
        left -= _ends(counts, directed, via, block)
        if left < 0:
            return block
    return via


@kernel(inline=True)
def _proposal_chance(
    counts: BlockCounts, ties: Ties, total: int, directed: bool, block: int
) -> float:
    n_blocks = len(counts.size)
    if total == 0:
        return 1.0 / n_blocks
    chance = 0.0
    for via in range(n_blocks):
        tie = ties.to[via] + ties.of[via]
        if tie:
            ends = _ends(counts, directed, via, block) + (via == block)
            chance += tie * ends / (counts.volume[via] + 1.0)
    return _EXPLORE / n_blocks + (1.0 - _EXPLORE) * chance / total
