"""Belief propagation over degree-corrected blocks (Decelle, Krzakala, Moore and Zdeborová 2011).

A message is what a document would believe without one of its links. It is stored for the few
communities that the document's own belief lists; the rest of it tells the neighbour nothing.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.links.communities.mixture.beliefs import Beliefs

_RESCALE_EVERY = 8


class LinkEnds(NamedTuple):
    """Every link at both its ends, in the order of the documents."""

    starts: IntArray
    other: IntArray  # the document at the far end
    twin: IntArray  # the same link's end there
    way: IntArray  # 0, or 1 at the end where a directed link arrives
    weight: IntArray


class Affinity(NamedTuple):
    """How much likelier than by their degrees alone two documents are to be linked."""

    table: FloatArray  # way × the far end's community × the near end's
    unknown: FloatArray  # way × the near end's community: the mean over the far end's


def list_ends(links: Sparse, directed: bool) -> LinkEnds:
    """From weights that have been through `as_modelled`."""
    pairs = sparse.coo_array(links if directed else sparse.triu(links, k=1))
    near = np.concatenate([pairs.row, pairs.col])
    order = np.argsort(near, kind="stable")
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    starts = np.zeros(links.shape[0] + 1, np.int64)
    np.cumsum(np.bincount(near, minlength=links.shape[0]), out=starts[1:])
    return LinkEnds(
        starts,
        np.concatenate([pairs.col, pairs.row]).astype(np.int32)[order],
        np.roll(places, pairs.nnz)[order],
        ((order >= pairs.nnz) & directed).astype(np.int8),
        np.tile(pairs.data.astype(np.int8), 2)[order],
    )


def affinity(pairs: FloatArray) -> Affinity:
    """The estimate of Karrer and Newman (2011) from `count_pairs`, with one more link end for each
    community, spread at random.

    Every community then expects the same weight of links for each unit of degree, so the pairs
    that are not linked say nothing.
    """
    volume = pairs.sum(axis=(0, 1)) + 1.0
    share = volume / volume.sum()
    chance = np.outer(share, share) / len(pairs)
    pairs = pairs + len(share) * chance
    share = pairs.sum(axis=(0, 1)) / pairs.sum()
    table = pairs / pairs.sum() * len(pairs) / np.outer(share, share)
    return Affinity(table, share @ table)


@kernel(allocates=False)
def count_pairs(
    ends: LinkEnds, beliefs: Beliefs, messages: FloatArray, table: FloatArray, pairs: FloatArray
) -> None:
    """Add the expected weight of the link ends in each cell of `table` (Decelle et al., eq 35)."""
    groups, width = beliefs.groups, beliefs.groups.shape[1]
    for document in range(len(groups)):
        for end in range(ends.starts[document], ends.starts[document + 1]):
            other, twin, way, total = ends.other[end], ends.twin[end], ends.way[end], 1e-30
            for far in range(width):
                row = table[way, groups[other, far]]
                for near in range(width):
                    total += messages[twin, far] * messages[end, near] * row[groups[document, near]]
            for far in range(width):
                scale = ends.weight[end] * messages[twin, far] / total
                row, sums = table[way, groups[other, far]], pairs[way, groups[other, far]]
                for near in range(width):
                    group = groups[document, near]
                    sums[group] += scale * messages[end, near] * row[group]


@kernel
def link_factors(
    ends: LinkEnds, rows: IntArray, beliefs: Beliefs, messages: FloatArray, affinity: Affinity
) -> FloatArray:
    """The product over a document's links in eq 28 of Decelle et al., with 1 for its largest."""
    n_groups = affinity.table.shape[1]
    products, factor = np.ones((len(rows), n_groups)), np.empty(n_groups)
    for row, document in enumerate(rows):
        product, steps = products[row], 0
        for end in range(ends.starts[document], ends.starts[document + 1]):
            way, message, rest = ends.way[end], messages[ends.twin[end]], 1.0
            for chance in message:
                rest -= chance
            for group in range(n_groups):
                factor[group] = max(rest, 0.0) * affinity.unknown[way, group]
            for far in range(len(message)):
                rates = affinity.table[way, beliefs.groups[ends.other[end], far]]
                for group in range(n_groups):
                    factor[group] += message[far] * rates[group]
            for _ in range(ends.weight[end]):
                for group in range(n_groups):
                    product[group] *= factor[group]
                steps += 1
                if steps % _RESCALE_EVERY == 0:
                    _rescale(product)
        _rescale(product)
    return products


@kernel(inline=True)
def _rescale(product: FloatArray) -> None:
    largest = 0.0
    for value in product:
        largest = max(largest, value)
    for group in range(len(product)):
        product[group] = max(product[group] / largest, 1e-200)


@kernel(allocates=False)
def send_messages(
    ends: LinkEnds,
    rows: IntArray,
    heard: Beliefs,
    messages: FloatArray,
    affinity: Affinity,
    beliefs: Beliefs,
    sent: FloatArray,
) -> None:
    """Fill `sent` with the new `beliefs`, each without what one link said (Decelle et al., eq 26).

    `heard` and `messages` are what `link_factors` was given.
    """
    width = beliefs.groups.shape[1]
    for document in rows:
        groups, chances, unlisted = beliefs.groups[document], beliefs.chances[document], 1.0
        for chance in chances:
            unlisted -= chance
        for end in range(ends.starts[document], ends.starts[document + 1]):
            way, message, total = ends.way[end], messages[ends.twin[end]], max(unlisted, 0.0)
            for near in range(width):
                unknown = affinity.unknown[way, groups[near]]
                factor = unknown
                for far in range(len(message)):
                    rate = affinity.table[way, heard.groups[ends.other[end], far], groups[near]]
                    factor += message[far] * (rate - unknown)
                odds = chances[near] / max(factor, 1e-9) ** ends.weight[end]
                sent[end, near] = odds = min(odds, 1e30)
                total += odds
            for near in range(width):
                sent[end, near] /= max(total, 1e-30)
