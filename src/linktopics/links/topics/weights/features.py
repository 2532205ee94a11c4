"""The products z̄∘z̄′ and w̄∘w̄′ of eq 52 (Yang et al. 2016, supplement), for given pairs."""

import numpy as np
from scipy import sparse

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.lanes import WIDTH
from linktopics.links.topics.weights.pairs import Pairs


def topic_products(doc_topic: np.ndarray, lengths: IntArray, pairs: Pairs, n_topics: int) -> Sparse:
    """Pairs × topics. Two documents have few topics in common, so this is sparse."""
    room = np.minimum(np.minimum(lengths[pairs.source], lengths[pairs.target]), n_topics).sum()
    starts = np.zeros(len(pairs.sign) + 1, np.int32)
    topics, values = np.empty(room, np.int32), np.empty(room)
    _topic_products(doc_topic, lengths, pairs, starts, topics, values)
    used = starts[-1]
    return sparse.csr_array((values[:used], topics[:used], starts), (len(pairs.sign), n_topics))


@kernel(allocates=False)
def _topic_products(
    doc_topic: np.ndarray,
    lengths: IntArray,
    pairs: Pairs,
    starts: IntArray,
    topics: IntArray,
    values: FloatArray,
) -> None:
    width, filled = doc_topic.shape[1], 0
    for pair in range(len(pairs.sign)):
        one, other = pairs.source[pair], pairs.target[pair]
        scale = 1.0 / max(lengths[one] * lengths[other], 1)
        for k in range(0, width, WIDTH):
            both = lanes.load(doc_topic, one * width + k) * lanes.load(doc_topic, other * width + k)
            shared = lanes.positive(both)
            while shared:
                topic = k + lanes.lowest(shared)
                topics[filled] = topic
                values[filled] = scale * doc_topic[one, topic] * doc_topic[other, topic]
                filled += 1
                shared &= shared - 1
        starts[pair + 1] = filled


def word_products(words: Sparse, pairs: Pairs) -> Sparse:
    """Pairs × words, built in pieces because the rows are far longer than their products."""
    sizes = np.diff(words.indptr)
    work = np.cumsum(sizes[pairs.source] + sizes[pairs.target], dtype=np.int64)
    cuts = np.flatnonzero(np.diff(work // 4_000_000)) + 1
    pieces = zip(np.split(pairs.source, cuts), np.split(pairs.target, cuts), strict=True)
    products = [words[source].multiply(words[target]) for source, target in pieces]
    return sparse.vstack(products, format="csr", dtype=np.float64)


def lexical_terms(words: Sparse, tau: FloatArray, pairs: Pairs) -> FloatArray:
    """τᵀ(w̄∘w̄′) for pairs sorted by source, without holding their products."""
    terms = np.empty(len(pairs.sign), np.float32)
    weighted = np.zeros(len(tau), np.float32)
    _lexical_terms(words.indptr, words.indices, words.data, tau, pairs, weighted, terms)
    return terms


@kernel(allocates=False)
def _lexical_terms(
    starts: IntArray,
    words: IntArray,
    values: FloatArray,
    tau: FloatArray,
    pairs: Pairs,
    weighted: FloatArray,
    terms: FloatArray,
) -> None:
    n_pairs = len(terms)
    for pair in range(n_pairs):
        source, target = pairs.source[pair], pairs.target[pair]
        if pair == 0 or pairs.source[pair - 1] != source:
            for entry in range(starts[source], starts[source + 1]):
                weighted[words[entry]] = tau[words[entry]] * values[entry]
        ahead = pairs.target[min(pair + 2, n_pairs - 1)]
        for entry in range(starts[ahead], starts[ahead + 1], WIDTH):
            lanes.prefetch(words, entry)
            lanes.prefetch(values, entry)
        total = np.float32(0.0)
        for entry in range(np.uint64(starts[target]), np.uint64(starts[target + 1])):
            total += weighted[np.uint32(words[entry])] * values[entry]
        terms[pair] = total
        if pair == n_pairs - 1 or pairs.source[pair + 1] != source:
            for entry in range(starts[source], starts[source + 1]):
                weighted[words[entry]] = 0.0
