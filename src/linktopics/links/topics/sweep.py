"""One sweep over the topics of a run of documents."""

import numpy as np

from linktopics.base import lanes
from linktopics.base.arrays import IntArray, Scalar
from linktopics.base.kernel import Stream, kernel, uniform
from linktopics.base.lanes import WIDTH
from linktopics.base.numba_internals import could_be_cached
from linktopics.links.topics.link_factor import (
    OpenLinks,
    links_accept,
    open_links,
    open_topic,
    room_for_links,
)
from linktopics.links.topics.proposal import (
    Proposal,
    propose_dense,
    propose_listed,
    room_for_proposals,
)
from linktopics.links.topics.state import (
    DocumentPrior,
    LinkFactor,
    Neighbours,
    Tokens,
    WordTopicCounts,
)
from linktopics.links.topics.word_index import UNLISTED, WordIndex, index_words, move_listed

# How many tokens ahead a word's counts are asked for, to hide the wait for memory.
_LOOKAHEAD = 3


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
    """Redraw every token's topic, changing `tokens`, `doc_topic`, `words` and `prior` in place."""
    width = doc_topic.shape[1]
    if not factor.eta.any():  # Then no link factor depends on the topics.
        neighbours = neighbours._replace(starts=np.zeros_like(neighbours.starts))
    index = index or index_words(words.by_word)
    proposal, links = room_for_proposals(width), room_for_links(neighbours, width)
    _sweep(tokens, doc_topic, words, prior, neighbours, factor, index, proposal, links, stream)


def awaits_compiling() -> bool:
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
    links: OpenLinks,
    stream: Stream,
) -> None:
    """Yang et al. 2016, supplement, eq 31 and 32.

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
        factor_sum = _open_document(counts, mass, proposal)
        length = stop - start
        degree = open_links(document, length, doc_topic, neighbours, factor, links, stream)
        for token in range(np.uint64(start), np.uint64(stop)):
            _prefetch_word(tokens, np.int64(token) + _LOOKAHEAD, words, index)
            word, old = np.uint32(tokens.words[token]), np.uint32(tokens.topics[token])
            # The current topic's terms, without this token.
            old_mass = max(mass[old] - share, np.float32(0.0))
            old_inverse = one / (np.float32(words.total[old] - 1) + all_beta)
            old_factor = (np.float32(counts[old] - 1) + old_mass) * old_inverse
            stay = (np.float32(words.by_word[word, old] - 1) + beta) * old_factor

            chance, listed = np.float32(uniform(stream)), index.size[word] != UNLISTED
            if listed:
                drawn = propose_listed(index, word, old, stay, beta, factor_sum, proposal, chance)
            else:
                drawn = propose_dense(words, word, old, stay, proposal, chance)
            new = np.uint32(drawn)
            if new == old:
                continue
            if links.lazy and not counts[new]:
                open_topic(np.int64(new), document, length, doc_topic, neighbours, factor, links)
            if degree and not links_accept(links, degree, factor.hinge, old, new, stream):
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
                move_listed(index, word, old, new)
            new_inverse = one / (np.float32(words.total[new]) + all_beta)
            new_factor = (np.float32(counts[new]) + mass[new]) * new_inverse
            factor_sum += np.float64(old_factor - proposal.factor[old])
            factor_sum += np.float64(new_factor - proposal.factor[new])
            proposal.inverse[old], proposal.factor[old] = old_inverse, old_factor
            proposal.inverse[new], proposal.factor[new] = new_inverse, new_factor


@kernel(inline=True)
def _open_document(counts: IntArray, mass: np.ndarray, proposal: Proposal) -> float:
    """Set the factors for a document, and return their sum."""
    sums = lanes.spread(0.0)
    for k in range(0, len(counts), WIDTH):
        factors = (lanes.load(counts, k) + lanes.load(mass, k)) * lanes.load(proposal.inverse, k)
        lanes.store(proposal.factor, k, factors)
        sums = sums + factors
    return np.float64(lanes.last(lanes.running_sum(sums)))


@kernel(inline=True)
def _prefetch_word(tokens: Tokens, token: Scalar, words: WordTopicCounts, index: WordIndex) -> None:
    ahead = np.uint64(min(token, len(tokens.words) - 1))
    word, width = np.uint32(tokens.words[ahead]), words.by_word.shape[1]
    if index.size[word] == UNLISTED:
        for k in range(0, width, WIDTH):
            lanes.prefetch(words.by_word, word * width + k)
    else:
        lanes.prefetch(words.by_word, word * width + tokens.topics[ahead])
        lanes.prefetch(index.topic, index.start[word])
        lanes.prefetch(index.tokens, index.start[word])
