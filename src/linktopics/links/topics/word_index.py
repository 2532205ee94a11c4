"""The few topics that each word occurs in, so that a draw need not look at all K."""

from typing import NamedTuple

import numpy as np

from linktopics.base import lanes
from linktopics.base.arrays import IntArray, Scalar
from linktopics.base.kernel import kernel
from linktopics.base.lanes import WIDTH

# Up to this many topics the vectorised dense draw is the faster one for every word.
DENSE_UP_TO = 192
# A listed topic costs about as much as this many dense ones.
_LIST_COST = 8
UNLISTED = -1


class WordIndex(NamedTuple):
    """The non-zero part of N_kv. It mirrors the dense table, so a word can drop out at any time."""

    start: IntArray  # word v may use the slots start[v] to start[v + 1]
    size: IntArray  # slots in use, or UNLISTED
    topic: IntArray
    tokens: IntArray


def index_words(word_topic: IntArray, longest: int | None = None) -> WordIndex:
    """List the words that occur in at most `longest` topics; by default, those worth listing."""
    n_words, width = word_topic.shape
    if longest is None:
        longest = width // _LIST_COST if width > DENSE_UP_TO else 0
    slots = n_words * (2 * longest + 2) if longest else 0
    index = WordIndex(
        np.zeros(n_words + 1, np.int64),
        np.full(n_words, UNLISTED, np.int32),
        np.empty(slots, np.uint16),
        np.empty(slots, np.int32),
    )
    if longest:
        _fill(word_topic, longest, index)
    return index


@kernel(allocates=False)
def _fill(word_topic: IntArray, longest: int, index: WordIndex) -> None:
    width = word_topic.shape[1]
    for word in range(len(word_topic)):
        start, size = index.start[word], 0
        for first in range(0, width, WIDTH):
            used = lanes.positive(lanes.load(word_topic, word * width + first))
            while used and size <= longest:
                topic = first + lanes.lowest(used)
                index.topic[start + size] = topic
                index.tokens[start + size] = word_topic[word, topic]
                size += 1
                used &= used - 1
        listed = size <= longest
        index.size[word] = size if listed else UNLISTED
        index.start[word + 1] = start + (2 * size + 2 if listed else 0)


@kernel(inline=True)
def move_listed(index: WordIndex, word: Scalar, old: Scalar, new: Scalar) -> None:
    """Move one token of a listed word from topic `old` to `new`."""
    start = int(index.start[word])
    stop = start + int(index.size[word])
    source, target = start, stop
    for slot in range(start, stop):
        source = slot if index.topic[slot] == old else source
        target = slot if index.topic[slot] == new else target
    if target == stop:
        if stop == index.start[word + 1]:
            index.size[word] = UNLISTED
            return
        index.topic[target], index.tokens[target] = new, 0
        stop += 1
    index.tokens[target] += 1
    index.tokens[source] -= 1
    if index.tokens[source] == 0:
        stop -= 1
        index.topic[source], index.tokens[source] = index.topic[stop], index.tokens[stop]
    index.size[word] = stop - start
