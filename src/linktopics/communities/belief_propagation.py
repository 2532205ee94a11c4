"""Belief propagation in the degree-corrected stochastic block model.

This follows Decelle, Krzakala, Moore and Zdeborová 2011, "Asymptotic analysis of the stochastic
block model for modular networks and its algorithmic applications". With c the affinity between
communities, document i has the belief (eq 28)

    ψⁱ_a ∝ prior_a · text_a · Π_k Σ_b c_ba ψ^{k→i}_b

over its neighbours k, and its message ψ^{i→j} is the same without j's factor (eq 26). The paper's
field from the pairs that are not linked is left out: `estimate_affinity` makes it the same for
every community.

Beliefs and messages are truncated to a document's likeliest few communities, so memory does not
grow with their number L. "Padded" arrays have L rounded up to a multiple of `lanes.WIDTH`.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray, Scalar, Sparse
from linktopics.base.kernel import kernel

MAX_BELIEFS = 4  # communities for each document; the others hold next to no probability
# Kernels skip a probability of exactly 0, so small ones are set to it: a community this many nats
# behind the best, and a message below this value.
_MAX_LOG_ODDS, _MIN_MESSAGE = 10.0, 1e-6
# Affinities stay within this factor of 1, so that a product of so many fits in a float32.
_MAX_AFFINITY, _FACTORS_PER_LOG = 1e9, 4
_PREFETCH_DISTANCE = 12  # half-edges; their twins lie scattered in memory
_BITS_OF_ROOT_HALF = int(np.float32(0.5**0.5).view(np.int32))


class Beliefs(NamedTuple):
    """ψⁱ for each document's likeliest communities, best first (truncated EM, Lücke 2019).

    Both arrays are (n_documents, at most MAX_BELIEFS). What a row of probabilities lacks of 1
    belongs to the communities that it does not list.
    """

    groups: IntArray
    probabilities: FloatArray

    @classmethod
    def from_labels(cls, labels: IntArray) -> Self:
        """Certainty of each label. A label of -1 gives no belief at all."""
        groups, known = np.maximum(labels, 0).astype(np.int32), (labels >= 0).astype(np.float32)
        return cls(groups.reshape(-1, 1), known.reshape(-1, 1))

    @property
    def labels(self) -> IntArray:
        return np.ascontiguousarray(self.groups[:, 0])

    def probability_of(self, labels: IntArray) -> FloatArray:
        return (self.probabilities * (self.groups == labels[:, None])).sum(axis=1)

    def expected_sizes(self, n_groups: int) -> np.ndarray:
        return np.bincount(self.groups.ravel(), self.probabilities.ravel(), n_groups)


class HalfEdges(NamedTuple):
    """Every link at both its ends, sorted by document."""

    starts: IntArray  # document d has the half-edges starts[d] to starts[d + 1]
    other: IntArray  # the document at the far end
    twin: IntArray  # the same link's half-edge there
    direction: IntArray  # 0, or 1 at the end where a directed link arrives
    weight: IntArray
    unit: float  # how many links a unit of weight counts as


class Affinity(NamedTuple):
    """c: how much likelier two documents are to be linked than their degrees alone predict."""

    table: FloatArray  # (directions, the far end's community, the near end's), padded with 1
    marginal: FloatArray  # (directions, the near end's community): the mean over the far end's


class IncomingMessages(NamedTuple):
    """The messages of the last iteration, with all that is needed to read them."""

    edges: HalfEdges
    groups: IntArray  # (n_documents, width): the communities that each one's messages are about
    messages: FloatArray  # (n_half_edges, width): ψ^{i→j}, stored at i's end
    affinity: Affinity


def half_edges(links: Sparse, directed: bool, unit: float = 1.0) -> HalfEdges:
    """List `links`, whose weights are below 128 and symmetric unless they are `directed`."""
    pairs = sparse.coo_array(links if directed else sparse.triu(links, k=1))
    near = np.concatenate([pairs.row, pairs.col])
    order = np.argsort(near, kind="stable")
    places = np.empty(len(order), np.uint32)
    places[order] = np.arange(len(order))
    starts = np.zeros(links.shape[0] + 1, np.int64)
    np.cumsum(np.bincount(near, minlength=links.shape[0]), out=starts[1:])
    return HalfEdges(
        starts,
        other=np.concatenate([pairs.col, pairs.row]).astype(np.uint32)[order],
        twin=np.roll(places, pairs.nnz)[order],
        direction=((order >= pairs.nnz) & directed).astype(np.uint8),
        weight=np.tile(pairs.data.astype(np.int8), 2)[order],
        unit=unit,
    )


def estimate_affinity(weights: FloatArray, strength: float) -> Affinity:
    """The estimate of Karrer and Newman (2011), shrunk towards 1 by a Gamma prior.

    `weights` (directions, L, L) sums the half-edges between each two communities, and `strength` is
    the prior's shape. The result is scaled so that every community expects the same weight of links
    for each unit of degree.
    """
    volume = weights.sum(axis=(0, 1)) + 1.0
    by_chance = np.outer(volume, volume) / volume.sum() / len(weights)
    weights = by_chance * (weights + strength) / (by_chance + strength)
    share = weights.sum(axis=(0, 1)) / weights.sum()
    table = weights / weights.sum() * len(weights) / np.outer(share, share)
    padded = np.ones((*table.shape[:2], lanes.padded(len(share))), np.float32)
    padded[:, :, : len(share)] = table.clip(1 / _MAX_AFFINITY, _MAX_AFFINITY)
    return Affinity(padded, share.astype(np.float32) @ padded)


def link_scores(incoming: IncomingMessages, rows: IntArray) -> FloatArray:
    """The log of the product over each document's links in eq 28, (len(rows), padded L)."""
    scores = np.zeros((len(rows), incoming.affinity.table.shape[2]), np.float32)
    _add_log_factors(incoming, rows, np.ones(scores.shape[1], np.float32), scores)
    return scores


@kernel(allocates=False)
def update_beliefs(
    scores: FloatArray, log_prior: FloatArray, rows: IntArray, beliefs: Beliefs
) -> None:
    """Set `rows` of `beliefs` to the largest entries of softmax(scores + log_prior).

    `scores` is (len(rows), padded L), and `log_prior` is padded with -inf.
    """
    width = beliefs.groups.shape[1]
    for row in range(len(rows)):
        groups, kept, own = beliefs.groups[rows[row]], beliefs.probabilities[rows[row]], scores[row]
        best, total = np.float32(-np.inf), np.float32(0)
        for group in range(len(own)):
            value = own[group] + log_prior[group]
            best = value if value > best else best
        for place in range(width):
            kept[place] = 0
        for first in range(0, len(own), lanes.WIDTH):
            odds = lanes.load(own, first) + lanes.load(log_prior, first) - lanes.broadcast(best)
            possible = lanes.positive(odds + lanes.broadcast(_MAX_LOG_ODDS))
            while possible:
                group, place = first + lanes.lowest(possible), width - 1
                possible &= possible - 1
                value = math.exp(own[group] + log_prior[group] - best)
                total += value
                if value > kept[place]:  # An insertion sort.
                    while place and value > kept[place - 1]:
                        groups[place], kept[place] = groups[place - 1], kept[place - 1]
                        place -= 1
                    groups[place], kept[place] = group, value
        for place in range(width):
            kept[place] /= total


@kernel(allocates=False)
def send_messages(
    incoming: IncomingMessages,
    rows: IntArray,
    beliefs: Beliefs,
    sent: FloatArray,
    weights: FloatArray,
) -> None:
    """Write the messages from `rows` to `sent`: each new belief over one link's factor (eq 26).

    Also add the expected weight of their half-edges between each two communities to `weights`,
    (directions, L, L), for the next estimate of the affinity (eq 35).
    """
    edges, groups, messages, (table, marginal) = incoming
    for document in rows:
        own, belief = beliefs.groups[document], beliefs.probabilities[document]
        unlisted, listed = 1.0, 0
        for near in range(len(own)):
            unlisted, listed = unlisted - belief[near], listed + (belief[near] > 0)
        for edge in range(np.uint64(edges.starts[document]), np.uint64(edges.starts[document + 1])):
            message, theirs = messages[edges.twin[edge]], groups[edges.other[edge]]
            direction, weight = edges.direction[edge], edges.unit * edges.weight[edge]
            total = max(unlisted, 1e-30)
            for near in range(listed):
                group, odds = np.uint32(own[near]), np.float64(belief[near])
                factor = mean = marginal[direction, group]
                for far in range(len(message)):
                    if message[far] > 0:
                        cell = direction, np.uint32(theirs[far]), group
                        factor += message[far] * (table[cell] - mean)
                inverse = 1 / max(factor, 1 / _MAX_AFFINITY)
                for far in range(len(message)):
                    if message[far] * odds > _MIN_MESSAGE:
                        cell = direction, np.uint32(theirs[far]), group
                        weights[cell] += weight * odds * message[far] * table[cell] * inverse
                odds *= inverse if weight == 1 else inverse**weight
                sent[edge, near] = odds = min(odds, np.float64(1e30))
                total += odds
            for near in range(len(own)):
                probability = sent[edge, near] / total if near < listed else 0.0
                sent[edge, near] = probability if probability > _MIN_MESSAGE else 0.0


@kernel(allocates=False)
def _add_log_factors(
    incoming: IncomingMessages, rows: IntArray, product: FloatArray, scores: FloatArray
) -> None:
    """Add weight × log Σ_b c_ba ψ^{k→i}_b for each link. `product` is scratch space, all ones.

    The probability that a message does not list meets the mean affinity.
    """
    (edges, groups, messages, (table, marginal)), width = incoming, len(product)
    for row in range(len(rows)):
        start, stop = edges.starts[rows[row]], edges.starts[rows[row] + 1]
        for edge in range(start, stop):
            ahead = min(edge + _PREFETCH_DISTANCE, len(edges.twin) - 1)
            lanes.prefetch(messages, edges.twin[ahead] * groups.shape[1])
            lanes.prefetch(groups, edges.other[ahead] * groups.shape[1])
            message, theirs = messages[edges.twin[edge]], groups[edges.other[edge]]
            direction, unlisted = edges.direction[edge], 1.0
            for far in range(len(message)):
                unlisted -= message[far]
            for first in range(0, width, lanes.WIDTH):
                mean = lanes.load(marginal, direction * width + first)
                factor = lanes.broadcast(max(unlisted, 0.0)) * mean
                for far in range(len(message)):
                    if message[far] > 0:
                        at = (direction * table.shape[1] + theirs[far]) * width + first
                        factor = factor + lanes.broadcast(message[far]) * lanes.load(table, at)
                lanes.store(product, first, lanes.load(product, first) * factor)
            # Consecutive links of one weight share a logarithm.
            is_last = edge == stop - 1 or edges.weight[edge + 1] != edges.weight[edge]
            if is_last or (edge + 1 - start) % _FACTORS_PER_LOG == 0:
                weight = np.float32(edges.unit * edges.weight[edge])
                for group in range(width):
                    scores[row, group] += weight * _fast_log(product[group])
                    product[group] = 1.0


@kernel(inline=True)
def _fast_log(value: Scalar) -> Scalar:
    """A logarithm to six places that vectorises: the exponent, and a series for the mantissa."""
    bits, one = np.float32(value).view(np.int32), np.float32(1)
    exponent = np.int32(np.int32(bits - _BITS_OF_ROOT_HALF) >> 23)
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    ratio = (mantissa - one) / (mantissa + one)
    series = np.float32(2) + ratio * ratio * (np.float32(2 / 3) + ratio * ratio * np.float32(2 / 5))
    return np.float32(exponent) * np.float32(math.log(2)) + ratio * series
