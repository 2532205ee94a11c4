"""The link factor of the topic conditional, for the document that a sweep is visiting.

It is never evaluated for all K topics. A topic is proposed from the LDA conditional and accepted
with the ratio of link factors, which is exact Metropolis-Hastings and costs O(degree).
"""

import math
from typing import NamedTuple

import numpy as np

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray, Scalar
from linktopics.base.kernel import Stream, kernel, uniform
from linktopics.base.lanes import WIDTH
from linktopics.links.topics.state import LinkFactor, Neighbours
from linktopics.links.topics.weights.losses import draw_lambda, log_sigmoid

# How many links ahead a neighbour's counts are asked for, to hide the wait for memory.
_LOOKAHEAD = 12
# Beyond this many topics, a neighbour's counts are read only for the topics that come up.
_WHOLE_ROWS_UP_TO = 1_008


class OpenLinks(NamedTuple):
    """One document's links, rebuilt on each visit so that threads share nothing."""

    pull: FloatArray  # links × topics: what one token in topic k adds to the margin B·R
    margin: FloatArray  # B·R
    curvature: FloatArray  # hinge: c² / λ
    peak: FloatArray  # hinge: the margin 1 + λ / c, where the factor of eq 43 is largest
    lazy: bool  # `pull` has only the document's own topics, until `open_topic` adds another


def room_for_links(neighbours: Neighbours, width: int) -> OpenLinks:
    most = np.diff(neighbours.starts).max(initial=0)
    pull = lanes.aligned_zeros((most, width), np.float32)
    margin, curvature, peak = np.empty((3, most))
    return OpenLinks(pull, margin, curvature, peak, width > _WHOLE_ROWS_UP_TO)


@kernel(inline=True)
def open_links(
    document: int,
    length: int,
    doc_topic: IntArray,
    neighbours: Neighbours,
    factor: LinkFactor,
    links: OpenLinks,
    stream: Stream,
) -> int:
    """Compute R (eq 52) for a document's links, draw their λ (eq 77), and return their number.

    λ is drawn just before it is used, so it is never stored or sent between shards.
    """
    width = doc_topic.shape[1]
    start = neighbours.starts[document]
    degree = neighbours.starts[document + 1] - start
    for link in range(degree):
        offset = neighbours.offset[start + link]
        links.margin[link] = offset if neighbours.weight[start + link] > 0 else -offset
    if links.lazy:
        for k in range(0, width, WIDTH):
            used = lanes.positive(lanes.load(doc_topic, document * width + k))
            while used:
                topic = k + lanes.lowest(used)
                open_topic(topic, document, length, doc_topic, neighbours, factor, links)
                for link in range(degree):
                    links.margin[link] += links.pull[link, topic] * doc_topic[document, topic]
                used &= used - 1
    else:
        for link in range(degree):
            ahead = min(start + link + _LOOKAHEAD, len(neighbours.other) - 1)
            own, row = _find(neighbours, ahead, doc_topic)
            counts = doc_topic if own else neighbours.frozen
            for k in range(0, width, WIDTH):
                lanes.prefetch(counts, row * width + k)
            own, row = _find(neighbours, start + link, doc_topic)
            counts = doc_topic if own else neighbours.frozen
            scale = lanes.spread(neighbours.weight[start + link] / length)
            topical = lanes.spread(0.0)
            for k in range(0, width, WIDTH):
                pull = lanes.load(counts, row * width + k) * lanes.load(factor.eta, k) * scale
                lanes.store(links.pull, link * width + k, pull)
                topical = topical + pull * lanes.load(doc_topic, document * width + k)
            links.margin[link] += lanes.last(lanes.running_sum(topical))
    if factor.hinge:
        for link in range(degree):
            drawn = draw_lambda(links.margin[link], factor.c, stream)
            links.curvature[link] = factor.c * factor.c / drawn
            links.peak[link] = 1.0 + drawn / factor.c
    return degree


@kernel(inline=True)
def open_topic(
    topic: Scalar,
    document: int,
    length: int,
    doc_topic: IntArray,
    neighbours: Neighbours,
    factor: LinkFactor,
    links: OpenLinks,
) -> None:
    """Fill one topic's column of `pull`."""
    start, scale = neighbours.starts[document], factor.eta[topic] / length
    for end in range(start, neighbours.starts[document + 1]):
        own, row = _find(neighbours, end, doc_topic)
        count = doc_topic[row, topic] if own else neighbours.frozen[row, topic]
        links.pull[end - start, topic] = count * neighbours.weight[end] * scale


@kernel(inline=True)
def _find(neighbours: Neighbours, end: int, doc_topic: IntArray) -> tuple[bool, int]:
    """Whether a link leads to one of the shard's own documents, and the row of its counts."""
    other = neighbours.other[end]
    own = 0 <= other - neighbours.first < len(doc_topic)
    return own, other - neighbours.first if own else other


@kernel(inline=True)
def log_link_ratio(links: OpenLinks, degree: int, hinge: bool, old: Scalar, new: Scalar) -> float:
    """The log of the link factor with a token in topic `new`, over that with it in `old`.

    Yang et al. 2016, supplement: eq 39 for the sigmoid loss, eq 43 and 51 for the hinge loss.
    """
    ratio = 0.0
    for link in range(degree):
        change = links.pull[link, new] - links.pull[link, old]
        margin = links.margin[link]
        if hinge:
            ratio += links.curvature[link] * change * (links.peak[link] - margin - 0.5 * change)
        elif change != 0.0:
            ratio += log_sigmoid(margin + change) - log_sigmoid(margin)
    return ratio


@kernel(inline=True)
def links_accept(
    links: OpenLinks, degree: int, hinge: bool, old: Scalar, new: Scalar, stream: Stream
) -> bool:
    """Decide on a proposed move, and bring the margins up to date if it is accepted."""
    ratio, chance = log_link_ratio(links, degree, hinge, old, new), uniform(stream)
    # 1 + x is below exp(x), and settles most moves without the exponential.
    if chance > 1.0 + ratio and chance > math.exp(ratio):
        return False
    for link in range(degree):
        links.margin[link] += links.pull[link, new] - links.pull[link, old]
    return True
