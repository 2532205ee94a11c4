"""A draw from the LDA part of the topic conditional (Yang et al. 2016, supplement, eq 31).

The weight of topic k is (N_kv + β) · factor_k. The token's current topic is weighed apart, without
the token, and tested first: most tokens stay, and then nothing has to be written.
"""

from typing import Any, NamedTuple

import numpy as np

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, Scalar
from linktopics.base.kernel import kernel
from linktopics.base.lanes import WIDTH
from linktopics.links.topics.state import WordTopicCounts
from linktopics.links.topics.word_index import WordIndex


class Proposal(NamedTuple):
    inverse: FloatArray  # 1 / (N_k + Vβ)
    factor: FloatArray  # (N_dk + απ_lk) / (N_k + Vβ), patched in two places for each move
    sums: FloatArray  # the running sums of the draw in hand


def room_for_proposals(width: int) -> Proposal:
    sizes = (width, width, width + WIDTH)
    return Proposal(*(lanes.aligned_zeros((size,), np.float32) for size in sizes))


@kernel(inline=True)
def propose_dense(
    words: WordTopicCounts,
    word: Scalar,
    old: Scalar,
    stay: Scalar,
    proposal: Proposal,
    chance: Scalar,
) -> Scalar:
    """Draw among all topics. `stay` is the weight of the current one, and `chance` is uniform."""
    width, beta, sums = len(proposal.factor), lanes.spread(words.beta), lanes.spread(0.0)
    for k in range(0, width, WIDTH):
        counts = lanes.load(words.by_word, word * width + k)
        sums = sums + lanes.without((counts + beta) * lanes.load(proposal.factor, k), old - k)
        lanes.store(proposal.sums, k, sums)
    target = chance * (lanes.last(lanes.running_sum(sums)) + stay) - stay
    return old if target <= 0 else _locate(proposal, sums, target, old)


@kernel(inline=True)
def propose_listed(
    index: WordIndex,
    word: Scalar,
    old: Scalar,
    stay: Scalar,
    beta: Scalar,
    factor_sum: float,
    proposal: Proposal,
    chance: Scalar,
) -> Scalar:
    """The same draw, split into the word's own topics and the rarely needed β part.

    The split is that of Yao, Mimno and McCallum (2009).
    """
    start, size = np.uint64(index.start[word]), np.uint64(index.size[word])
    listed = np.float32(0.0)
    for slot in range(size):
        topic = index.topic[start + np.uint64(slot)]
        count = index.tokens[start + np.uint64(slot)] * np.int32(topic != old)
        listed += np.float32(count) * proposal.factor[topic]
        proposal.sums[np.uint64(slot)] = listed
    smoothing = beta * np.float32(factor_sum - proposal.factor[old])
    target = chance * (stay + listed + smoothing) - stay
    if target <= 0:
        return old
    if target <= listed:
        found = np.uint64(0)
        while proposal.sums[found] < target:
            found += np.uint64(1)
        return np.int64(index.topic[start + found])
    sums = lanes.spread(0.0)
    for k in range(0, len(proposal.factor), WIDTH):
        sums = sums + lanes.without(lanes.load(proposal.factor, k), old - k)
        lanes.store(proposal.sums, k, sums)
    return _locate(proposal, sums, (target - listed) / beta, old)


@kernel(inline=True)
def _locate(proposal: Proposal, lane_totals: Any, target: Scalar, old: Scalar) -> Scalar:
    """Find `target` without a branch: first its lane, then its row within that lane's sums."""
    width, running = len(proposal.factor), lanes.running_sum(lane_totals)
    lane = min(lanes.count_below(running, target), WIDTH - 1)
    lanes.store(proposal.sums, width, running - lane_totals)
    target -= proposal.sums[np.uint64(width + lane)]
    topic = lane
    for k in range(0, width - WIDTH, WIDTH):
        topic += WIDTH * (proposal.sums[np.uint64(k + lane)] < target)
    # Rounding can carry the search past the end, into the padding.
    return topic if proposal.factor[np.uint64(topic)] > 0 else old
