"""One sweep of the collapsed Gibbs sampler over the tokens' topics.

The conditional of a token's topic (Yang et al. 2016, supplement, eq 31) is

    P(z = k) ∝ (N_dk + απ_lk) · (N_kv + β) / (N_k + Vβ) · Π_d′ Ψ(B_dd′ | z = k),

where the counts leave the token out. The last factor, over the document's links, is eq 39 for the
sigmoid loss and eq 43 and 51 for the hinge loss. It would cost O(K · degree) for all topics. So a
topic is proposed from the other factors, as in LDA, and accepted with the ratio of link factors.
That is exact Metropolis-Hastings, and reads the links only when the topic would change.

The proposal weighs the token's current topic apart and tests it first, since most tokens stay and
then nothing has to be written. It runs over all K topics in vector lanes. With many topics it runs
over the few that the word occurs in (`WordIndex`).

`sweep_topics` is the entry point. `literal.topic_conditional` is the same conditional without any
of these short cuts.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray, Scalar
from linktopics.base.kernel import Stream, could_be_cached, kernel, uniform
from linktopics.base.lanes import WIDTH
from linktopics.topics.link_score import draw_lambda, log_sigmoid
from linktopics.topics.priors import DocumentPrior
from linktopics.topics.state import Tokens

# Up to this many topics the vectorised dense draw is the faster one for every word.
_DENSE_UP_TO = 192
# A topic in a word's list costs about as much as this many dense ones.
_LIST_COST = 8
# Beyond this many topics, a neighbour's counts are read only for the topics that come up.
_WHOLE_ROWS_UP_TO = 1_008
# How many tokens and links ahead their counts are prefetched, to hide the wait for memory.
_TOKEN_LOOKAHEAD = 3
_LINK_LOOKAHEAD = 12

UNLISTED = -1  # in `WordIndex.size`: the word takes the dense draw


class WordTopicCounts(NamedTuple):
    """The counts behind the factor (N_kv + β) / (N_k + Vβ)."""

    by_word: IntArray  # N_kv, shape (V, padded K)
    total: IntArray  # N_k
    beta: float


class Neighbours(NamedTuple):
    """The positive and negative links of a shard's documents, each listed at both its ends."""

    starts: IntArray  # document d has the entries starts[d] to starts[d + 1]
    other: IntArray  # d′
    weight: FloatArray  # B / N_d′
    offset: FloatArray  # the terms of R that do not depend on the topics
    first: int  # `other` numbers the shard's own documents from here on
    frozen: IntArray  # N_d′k of all other documents, as they were when the sweep began


class LinkFactor(NamedTuple):
    """The parameters of the link factor Ψ."""

    eta: FloatArray  # η, shape (padded K,)
    hinge: bool  # else sigmoid
    c: float


class WordIndex(NamedTuple):
    """For each word, a list of the topics with N_kv > 0.

    It only mirrors the dense table, so a word whose list overflows simply becomes `UNLISTED`.
    """

    start: IntArray  # word v may use the slots start[v] to start[v + 1]
    size: IntArray  # slots in use, or UNLISTED
    topic: IntArray  # each slot's k
    tokens: IntArray  # each slot's N_kv


class Proposal(NamedTuple):
    """Working arrays of the proposal, in which topic k has the weight (N_kv + β) · factor_k."""

    inverse: FloatArray  # 1 / (N_k + Vβ)
    factor: FloatArray  # (N_dk + απ_lk) / (N_k + Vβ), two of which change with each move
    sums: FloatArray  # the running sums of the current draw


class DocumentLinks(NamedTuple):
    """Working arrays for one document's links. They are rebuilt on each visit."""

    gain: FloatArray  # links × topics: what one token in topic k adds to the margin B·R
    margin: FloatArray  # B·R
    curvature: FloatArray  # hinge: c² / λ
    peak: FloatArray  # hinge: the margin 1 + λ / c, where the factor of eq 43 is largest
    lazy: bool  # `gain` has only the document's own topics, until `load_topic` adds another


def sweep_topics(
    tokens: Tokens,
    doc_topic: IntArray,
    words: WordTopicCounts,
    prior: DocumentPrior,
    neighbours: Neighbours,
    factor: LinkFactor,
    stream: Stream,
    index: WordIndex | None = None,
) -> None:
    """Redraw every token's topic, changing `tokens`, `doc_topic`, `words` and `prior` in place.

    Parameters
    ----------
    tokens : those of one shard's documents.
    doc_topic : their N_dk, shape (documents, padded K).
    prior : with the labels of these documents only.
    index : by default, a list for each word that is worth listing.
    """
    width = doc_topic.shape[1]
    if not factor.eta.any():  # Then no link factor depends on the topics.
        neighbours = neighbours._replace(starts=np.zeros_like(neighbours.starts))
    index = index or index_words(words.by_word)
    proposal, links = allocate_proposal(width), allocate_links(neighbours, width)
    _sweep(tokens, doc_topic, words, prior, neighbours, factor, index, proposal, links, stream)


def awaits_compiling() -> bool:
    """Whether the sweep has yet to be compiled and cached, as on a first run."""
    return could_be_cached(_sweep)


@kernel(allocates=False)
def _sweep(
    tokens: Tokens,
    doc_topic: IntArray,
    words: WordTopicCounts,
    prior: DocumentPrior,
    neighbours: Neighbours,
    factor: LinkFactor,
    index: WordIndex,
    proposal: Proposal,
    links: DocumentLinks,
    stream: Stream,
) -> None:
    """Eq 31 and 32 for each token in turn.

    Indices are unsigned, which spares Numba's test for negative ones in the token loop.
    """
    beta, all_beta = np.float32(words.beta), np.float32(words.beta * len(words.by_word))
    one = np.float32(1.0)
    for k in range(len(words.total)):
        proposal.inverse[k] = one / (np.float32(words.total[k]) + all_beta)
    for document in range(len(doc_topic)):
        start, stop = tokens.starts[document], tokens.starts[document + 1]
        if start == stop:
            continue
        block = prior.labels[document]
        counts, mass, share = doc_topic[document], prior.mass[block], np.float32(prior.share[block])
        factor_sum = _load_document(counts, mass, proposal)
        length = stop - start
        degree = load_links(document, length, doc_topic, neighbours, factor, links, stream)
        for token in range(np.uint64(start), np.uint64(stop)):
            _prefetch_word(tokens, np.int64(token) + _TOKEN_LOOKAHEAD, words, index)
            word, old = np.uint32(tokens.words[token]), np.uint32(tokens.topics[token])
            # The current topic's terms, without this token.
            old_mass = max(mass[old] - share, np.float32(0.0))
            old_inverse = one / (np.float32(words.total[old] - 1) + all_beta)
            old_factor = (np.float32(counts[old] - 1) + old_mass) * old_inverse
            stay = (np.float32(words.by_word[word, old] - 1) + beta) * old_factor

            variate, listed = np.float32(uniform(stream)), index.size[word] != UNLISTED
            if listed:
                drawn = _propose_listed(index, word, old, stay, beta, factor_sum, proposal, variate)
            else:
                drawn = _propose_dense(words, word, old, stay, proposal, variate)
            new = np.uint32(drawn)
            if new == old:
                continue
            if links.lazy and not counts[new]:
                load_topic(np.int64(new), document, length, doc_topic, neighbours, factor, links)
            if degree and not _accept_move(links, degree, factor.hinge, old, new, stream):
                continue

            tokens.topics[token] = new
            counts[old] -= 1
            counts[new] += 1
            mass[old] = old_mass
            mass[new] += share
            words.total[old] -= 1
            words.total[new] += 1
            words.by_word[word, old] -= 1
            words.by_word[word, new] += 1
            if listed:
                _move_listed(index, word, old, new)
            new_inverse = one / (np.float32(words.total[new]) + all_beta)
            new_factor = (np.float32(counts[new]) + mass[new]) * new_inverse
            factor_sum += np.float64(old_factor - proposal.factor[old])
            factor_sum += np.float64(new_factor - proposal.factor[new])
            proposal.inverse[old], proposal.factor[old] = old_inverse, old_factor
            proposal.inverse[new], proposal.factor[new] = new_inverse, new_factor


@kernel(inline=True)
def _load_document(counts: IntArray, mass: np.ndarray, proposal: Proposal) -> float:
    """Set `proposal.factor` from a document's N_dk and απ_l, and return its sum."""
    sums = lanes.broadcast(0.0)
    for k in range(0, len(counts), WIDTH):
        factors = (lanes.load(counts, k) + lanes.load(mass, k)) * lanes.load(proposal.inverse, k)
        lanes.store(proposal.factor, k, factors)
        sums = sums + factors
    return np.float64(lanes.last(lanes.running_sum(sums)))


@kernel(inline=True)
def _prefetch_word(tokens: Tokens, token: Scalar, words: WordTopicCounts, index: WordIndex) -> None:
    """Start loading the counts that a later token will need."""
    ahead = np.uint64(min(token, len(tokens.words) - 1))
    word, width = np.uint32(tokens.words[ahead]), words.by_word.shape[1]
    if index.size[word] == UNLISTED:
        for k in range(0, width, WIDTH):
            lanes.prefetch(words.by_word, word * width + k)
    else:
        lanes.prefetch(words.by_word, word * width + tokens.topics[ahead])
        lanes.prefetch(index.topic, index.start[word])
        lanes.prefetch(index.tokens, index.start[word])


@kernel(inline=True)
def _propose_dense(
    words: WordTopicCounts,
    word: Scalar,
    old: Scalar,
    stay: Scalar,
    proposal: Proposal,
    variate: Scalar,
) -> Scalar:
    """Propose a topic from among all K.

    `stay` is the weight of the current topic `old`, and `variate` is uniform on (0, 1).
    """
    width, beta, sums = len(proposal.factor), lanes.broadcast(words.beta), lanes.broadcast(0.0)
    for k in range(0, width, WIDTH):
        counts = lanes.load(words.by_word, word * width + k)
        sums = sums + lanes.without((counts + beta) * lanes.load(proposal.factor, k), old - k)
        lanes.store(proposal.sums, k, sums)
    target = variate * (lanes.last(lanes.running_sum(sums)) + stay) - stay
    return old if target <= 0 else _locate(proposal, sums, target, old)


@kernel(inline=True)
def _propose_listed(
    index: WordIndex,
    word: Scalar,
    old: Scalar,
    stay: Scalar,
    beta: Scalar,
    factor_sum: float,
    proposal: Proposal,
    variate: Scalar,
) -> Scalar:
    """The same proposal, split into the word's own topics and the rarely needed β part.

    The split is that of Yao, Mimno and McCallum (2009). `factor_sum` is Σ_k factor_k.
    """
    start, size = np.uint64(index.start[word]), np.uint64(index.size[word])
    listed = np.float32(0.0)
    for slot in range(size):
        topic = index.topic[start + np.uint64(slot)]
        count = index.tokens[start + np.uint64(slot)] * np.int32(topic != old)
        listed += np.float32(count) * proposal.factor[topic]
        proposal.sums[np.uint64(slot)] = listed
    smoothing = beta * np.float32(factor_sum - proposal.factor[old])
    target = variate * (stay + listed + smoothing) - stay
    if target <= 0:
        return old
    if target <= listed:
        found = np.uint64(0)
        while proposal.sums[found] < target:
            found += np.uint64(1)
        return np.int64(index.topic[start + found])
    sums = lanes.broadcast(0.0)
    for k in range(0, len(proposal.factor), WIDTH):
        sums = sums + lanes.without(lanes.load(proposal.factor, k), old - k)
        lanes.store(proposal.sums, k, sums)
    return _locate(proposal, sums, (target - listed) / beta, old)


@kernel(inline=True)
def _locate(proposal: Proposal, lane_totals: Any, target: Scalar, old: Scalar) -> Scalar:
    """The topic at which the running weights pass `target`.

    The search has no branch: it finds first the vector lane, then the row within that lane.
    """
    width, running = len(proposal.factor), lanes.running_sum(lane_totals)
    lane = min(lanes.count_below(running, target), WIDTH - 1)
    lanes.store(proposal.sums, width, running - lane_totals)
    target -= proposal.sums[np.uint64(width + lane)]
    topic = lane
    for k in range(0, width - WIDTH, WIDTH):
        topic += WIDTH * (proposal.sums[np.uint64(k + lane)] < target)
    # Rounding can carry the search past the end, into the padding.
    return topic if proposal.factor[np.uint64(topic)] > 0 else old


@kernel(inline=True)
def load_links(
    document: int,
    length: int,
    doc_topic: IntArray,
    neighbours: Neighbours,
    factor: LinkFactor,
    links: DocumentLinks,
    stream: Stream,
) -> int:
    """Compute B·R (eq 52) for a document's links, draw their λ (eq 77), and return their number.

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
                load_topic(topic, document, length, doc_topic, neighbours, factor, links)
                for link in range(degree):
                    links.margin[link] += links.gain[link, topic] * doc_topic[document, topic]
                used &= used - 1
    else:
        for link in range(degree):
            ahead = min(start + link + _LINK_LOOKAHEAD, len(neighbours.other) - 1)
            own, row = _find(neighbours, ahead, doc_topic)
            counts = doc_topic if own else neighbours.frozen
            for k in range(0, width, WIDTH):
                lanes.prefetch(counts, row * width + k)
            own, row = _find(neighbours, start + link, doc_topic)
            counts = doc_topic if own else neighbours.frozen
            scale = lanes.broadcast(neighbours.weight[start + link] / length)
            topical = lanes.broadcast(0.0)
            for k in range(0, width, WIDTH):
                gain = lanes.load(counts, row * width + k) * lanes.load(factor.eta, k) * scale
                lanes.store(links.gain, link * width + k, gain)
                topical = topical + gain * lanes.load(doc_topic, document * width + k)
            links.margin[link] += lanes.last(lanes.running_sum(topical))
    if factor.hinge:
        for link in range(degree):
            drawn = draw_lambda(links.margin[link], factor.c, stream)
            links.curvature[link] = factor.c * factor.c / drawn
            links.peak[link] = 1.0 + drawn / factor.c
    return degree


@kernel(inline=True)
def load_topic(
    topic: Scalar,
    document: int,
    length: int,
    doc_topic: IntArray,
    neighbours: Neighbours,
    factor: LinkFactor,
    links: DocumentLinks,
) -> None:
    """Fill one topic's column of `links.gain`: B · η_k · N_d′k / (N_d · N_d′) for each link."""
    start, scale = neighbours.starts[document], factor.eta[topic] / length
    for end in range(start, neighbours.starts[document + 1]):
        own, row = _find(neighbours, end, doc_topic)
        count = doc_topic[row, topic] if own else neighbours.frozen[row, topic]
        links.gain[end - start, topic] = count * neighbours.weight[end] * scale


@kernel(inline=True)
def _find(neighbours: Neighbours, end: int, doc_topic: IntArray) -> tuple[bool, int]:
    """Whether a link leads to one of the shard's own documents, and the row of its counts."""
    other = neighbours.other[end]
    own = 0 <= other - neighbours.first < len(doc_topic)
    return own, other - neighbours.first if own else other


@kernel(inline=True)
def log_link_ratio(
    links: DocumentLinks, degree: int, hinge: bool, old: Scalar, new: Scalar
) -> float:
    """The log of the link factor with a token in topic `new`, over that with it in `old`.

    This is eq 39 for the sigmoid loss, and eq 43 and 51 for the hinge loss.
    """
    ratio = 0.0
    for link in range(degree):
        change = links.gain[link, new] - links.gain[link, old]
        margin = links.margin[link]
        if hinge:
            ratio += links.curvature[link] * change * (links.peak[link] - margin - 0.5 * change)
        elif change != 0.0:
            ratio += log_sigmoid(margin + change) - log_sigmoid(margin)
    return ratio


@kernel(inline=True)
def _accept_move(
    links: DocumentLinks, degree: int, hinge: bool, old: Scalar, new: Scalar, stream: Stream
) -> bool:
    """The Metropolis-Hastings test of a proposed move. If it passes, update the margins."""
    ratio, variate = log_link_ratio(links, degree, hinge, old, new), uniform(stream)
    # 1 + x is below exp(x), and decides most moves without the exponential.
    if variate > 1.0 + ratio and variate > math.exp(ratio):
        return False
    for link in range(degree):
        links.margin[link] += links.gain[link, new] - links.gain[link, old]
    return True


def index_words(word_topic: IntArray, longest: int | None = None) -> WordIndex:
    """List the words that occur in at most `longest` topics; by default, those worth listing."""
    n_words, width = word_topic.shape
    if longest is None:
        longest = width // _LIST_COST if width > _DENSE_UP_TO else 0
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
    """Fill `index` from N_kv, giving each list room to double."""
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
def _move_listed(index: WordIndex, word: Scalar, old: Scalar, new: Scalar) -> None:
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


def allocate_proposal(width: int) -> Proposal:
    """Working arrays for `width` padded topics."""
    sizes = (width, width, width + WIDTH)
    return Proposal(*(lanes.aligned_zeros((size,), np.float32) for size in sizes))


def allocate_links(neighbours: Neighbours, width: int) -> DocumentLinks:
    """Working arrays for the document with the most links."""
    most = np.diff(neighbours.starts).max(initial=0)
    gain = lanes.aligned_zeros((most, width), np.float32)
    margin, curvature, peak = np.empty((3, most))
    return DocumentLinks(gain, margin, curvature, peak, width > _WHOLE_ROWS_UP_TO)
