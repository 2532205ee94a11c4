"""Belief propagation over degree-corrected blocks (Decelle, Krzakala, Moore and Zdeborová 2011)."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray, Scalar, Sparse
from linktopics.base.kernel import kernel

# Beliefs about each document's community, in a space that does not grow with their number.

WIDTH = 4
_RULED_OUT = 10.0  # nats behind the best. Kernels skip a chance of exactly 0.


class Beliefs(NamedTuple):
    """Each document's likeliest few communities, best first (truncated EM, Lücke 2019)."""

    groups: IntArray  # documents × WIDTH, or fewer where there are fewer communities
    chances: FloatArray  # what a row lacks of 1 belongs to the communities that it does not list

    @classmethod
    def certain(cls, labels: IntArray) -> Self:
        """A label of -1 stands for a document of which nothing is known yet."""
        groups, known = np.maximum(labels, 0).astype(np.int32), (labels >= 0).astype(np.float32)
        return cls(groups.reshape(-1, 1), known.reshape(-1, 1))

    @property
    def labels(self) -> IntArray:
        return np.ascontiguousarray(self.groups[:, 0])

    def chance_of(self, labels: IntArray) -> FloatArray:
        return (self.chances * (self.groups == labels[:, None])).sum(axis=1)

    def sizes(self, n_groups: int) -> np.ndarray:
        return np.bincount(self.groups.ravel(), self.chances.ravel(), n_groups)


@kernel(allocates=False)
def keep_likeliest(
    scores: FloatArray, log_size: FloatArray, rows: IntArray, beliefs: Beliefs
) -> None:
    """Fill some `rows` of `beliefs` from their log likelihoods and the log prior, both padded."""
    width = beliefs.groups.shape[1]
    for row in range(len(rows)):
        groups, chances, own = beliefs.groups[rows[row]], beliefs.chances[rows[row]], scores[row]
        best, total = np.float32(-np.inf), np.float32(0)
        for group in range(len(own)):
            value = own[group] + log_size[group]
            best = value if value > best else best
        for place in range(width):
            chances[place] = 0
        for first in range(0, len(own), lanes.WIDTH):
            odds = lanes.load(own, first) + lanes.load(log_size, first) - lanes.spread(best)
            possible = lanes.positive(odds + lanes.spread(_RULED_OUT))
            while possible:
                group, place = first + lanes.lowest(possible), width - 1
                possible &= possible - 1
                value = math.exp(own[group] + log_size[group] - best)
                total += value
                if value > chances[place]:
                    while place and value > chances[place - 1]:
                        groups[place], chances[place] = groups[place - 1], chances[place - 1]
                        place -= 1
                    groups[place], chances[place] = group, value
        for place in range(width):
            chances[place] /= total


# Belief propagation over degree-corrected blocks (Decelle, Krzakala, Moore and Zdeborová 2011).
#
# A message is what a document would believe without one of its links. It is stored for the few
# communities that the document's own belief lists; the rest of it tells the neighbour nothing.

_LIMIT, _FACTORS_PER_LOG = 1e9, 4  # So many factors within the limit fit in a float32.
_NEGLIGIBLE = 1e-6  # A message of exactly 0 costs nothing to hear.
_BITS_OF_ROOT_HALF = int(np.float32(0.5**0.5).view(np.int32))
_LOOK_AHEAD = 12  # link ends


class LinkEnds(NamedTuple):
    """Every link at both its ends, in the order of the documents."""

    starts: IntArray
    other: IntArray  # the document at the far end
    twin: IntArray  # the same link's end there
    way: IntArray  # 0, or 1 at the end where a directed link arrives
    weight: IntArray
    unit: float  # how many links a unit of weight counts as


class Affinity(NamedTuple):
    """How much likelier than by their degrees alone two documents are to be linked."""

    table: FloatArray  # way × the far end's community × the near end's, padded with 1
    unknown: FloatArray  # way × the near end's community: the mean over the far end's


def list_ends(links: Sparse, directed: bool, unit: float = 1.0) -> LinkEnds:
    """From weights that have been through `as_modelled`."""
    pairs = sparse.coo_array(links if directed else sparse.triu(links, k=1))
    near = np.concatenate([pairs.row, pairs.col])
    order = np.argsort(near, kind="stable")
    places = np.empty(len(order), np.uint32)
    places[order] = np.arange(len(order))
    starts = np.zeros(links.shape[0] + 1, np.int64)
    np.cumsum(np.bincount(near, minlength=links.shape[0]), out=starts[1:])
    return LinkEnds(
        starts,
        np.concatenate([pairs.col, pairs.row]).astype(np.uint32)[order],
        np.roll(places, pairs.nnz)[order],
        ((order >= pairs.nnz) & directed).astype(np.uint8),
        np.tile(pairs.data.astype(np.int8), 2)[order],
        unit,
    )


def affinity(pairs: FloatArray, strength: float) -> Affinity:
    """The estimate of Karrer and Newman (2011) from the weight of the link ends in each cell, drawn
    towards chance by a Gamma prior whose shape is `strength`.

    Every community then expects the same weight of links for each unit of degree, so the pairs
    that are not linked say nothing.
    """
    volume = pairs.sum(axis=(0, 1)) + 1.0
    by_chance = np.outer(volume, volume) / volume.sum() / len(pairs)
    pairs = by_chance * (pairs + strength) / (by_chance + strength)
    share = pairs.sum(axis=(0, 1)) / pairs.sum()
    table = pairs / pairs.sum() * len(pairs) / np.outer(share, share)
    padded = np.ones((*table.shape[:2], lanes.padded(len(share))), np.float32)
    padded[:, :, : len(share)] = table.clip(1 / _LIMIT, _LIMIT)
    return Affinity(padded, share.astype(np.float32) @ padded)


class Heard(NamedTuple):
    """What the documents hear along their links in one round."""

    ends: LinkEnds
    groups: IntArray  # those that each document's messages are about
    messages: FloatArray  # link ends × the width of `groups`
    affinity: Affinity


def link_scores(heard: Heard, rows: IntArray) -> FloatArray:
    """The log of the product over a document's links in eq 28 of Decelle et al."""
    scores = np.zeros((len(rows), heard.affinity.table.shape[2]), np.float32)
    _add_factors(heard, rows, np.ones(scores.shape[1], np.float32), scores)
    return scores


@kernel(allocates=False)
def _add_factors(heard: Heard, rows: IntArray, product: FloatArray, scores: FloatArray) -> None:
    (ends, groups, messages, (table, unknown)), width = heard, len(product)
    for row in range(len(rows)):
        start, stop = ends.starts[rows[row]], ends.starts[rows[row] + 1]
        for end in range(start, stop):
            soon = min(end + _LOOK_AHEAD, len(ends.twin) - 1)
            lanes.prefetch(messages, ends.twin[soon] * groups.shape[1])
            lanes.prefetch(groups, ends.other[soon] * groups.shape[1])
            way, message, theirs = ends.way[end], messages[ends.twin[end]], groups[ends.other[end]]
            rest = 1.0
            for far in range(len(message)):
                rest -= message[far]
            for first in range(0, width, lanes.WIDTH):
                factor = lanes.spread(max(rest, 0.0)) * lanes.load(unknown, way * width + first)
                for far in range(len(message)):
                    if message[far] > 0:
                        at = (way * table.shape[1] + theirs[far]) * width + first
                        factor = factor + lanes.spread(message[far]) * lanes.load(table, at)
                lanes.store(product, first, lanes.load(product, first) * factor)
            # A few links of one weight share a logarithm.
            is_last = end == stop - 1 or ends.weight[end + 1] != ends.weight[end]
            if is_last or (end + 1 - start) % _FACTORS_PER_LOG == 0:
                weight = np.float32(ends.unit * ends.weight[end])
                for group in range(width):
                    scores[row, group] += weight * _log(product[group])
                    product[group] = 1.0


@kernel(inline=True)
def _log(value: Scalar) -> Scalar:
    """To six places, in arithmetic that vectorises: the exponent, and a series for the rest."""
    bits, one = np.float32(value).view(np.int32), np.float32(1)
    exponent = np.int32(np.int32(bits - _BITS_OF_ROOT_HALF) >> 23)
    rest = np.int32(bits - (exponent << 23)).view(np.float32)
    ratio = (rest - one) / (rest + one)
    series = np.float32(2) + ratio * ratio * (np.float32(2 / 3) + ratio * ratio * np.float32(2 / 5))
    return np.float32(exponent) * np.float32(math.log(2)) + ratio * series


@kernel(allocates=False)
def send_messages(
    heard: Heard, rows: IntArray, beliefs: Beliefs, sent: FloatArray, pairs: FloatArray
) -> None:
    """Fill `sent` with the new `beliefs`, each without what one link said (Decelle et al., eq 26).

    Add the expected weight of the link ends in each cell of the affinity to `pairs` (eq 35).
    """
    ends, groups, messages, (table, unknown) = heard
    for document in rows:
        own, chances, unlisted, listed = beliefs.groups[document], beliefs.chances[document], 1.0, 0
        for near in range(len(own)):
            unlisted, listed = unlisted - chances[near], listed + (chances[near] > 0)
        for end in range(np.uint64(ends.starts[document]), np.uint64(ends.starts[document + 1])):
            message, theirs = messages[ends.twin[end]], groups[ends.other[end]]
            way, weight, total = ends.way[end], ends.unit * ends.weight[end], max(unlisted, 1e-30)
            for near in range(listed):
                group, odds = np.uint32(own[near]), np.float64(chances[near])
                factor = usual = unknown[way, group]
                for far in range(len(message)):
                    if message[far] > 0:
                        factor += message[far] * (table[way, np.uint32(theirs[far]), group] - usual)
                inverse = 1 / max(factor, 1 / _LIMIT)
                for far in range(len(message)):
                    if message[far] * odds > _NEGLIGIBLE:
                        cell = way, np.uint32(theirs[far]), group
                        pairs[cell] += weight * odds * message[far] * table[cell] * inverse
                odds *= inverse if weight == 1 else inverse**weight
                sent[end, near] = odds = min(odds, np.float64(1e30))
                total += odds
            for near in range(len(own)):
                chance = sent[end, near] / total if near < listed else 0.0
                sent[end, near] = chance if chance > _NEGLIGIBLE else 0.0
