from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
from scipy import sparse

from linktopics.base.kernel import new_stream
from linktopics.base.lanes import padded
from linktopics.topics import sweep
from linktopics.topics.link_score import Pairs, adjacency_lists
from linktopics.topics.priors import DocumentPrior, document_prior
from linktopics.topics.state import Tokens, count_tokens, expand_tokens
from linktopics.topics.sweep import (
    UNLISTED,
    LinkFactor,
    Neighbours,
    WordTopicCounts,
    _propose_dense,
    _propose_listed,
    allocate_links,
    allocate_proposal,
    index_words,
    load_links,
    load_topic,
    log_link_ratio,
)
from tests import link_oracles as oracle


class Arrays(NamedTuple):
    """The arguments of a sweep, in order."""

    tokens: Tokens
    doc_topic: np.ndarray
    words: WordTopicCounts
    prior: DocumentPrior
    neighbours: Neighbours
    factor: LinkFactor


def pad(values):
    values = np.asarray(values, np.float32)
    widths = [(0, 0)] * (values.ndim - 1) + [(0, padded(values.shape[-1]) - values.shape[-1])]
    return np.pad(values, widths)


def arrays_of(joint, topics):
    """Each document is a block of its own, with π held fixed."""
    n = len(joint.documents)
    dense = [np.bincount(words, minlength=joint.n_words) for words in joint.documents]
    tokens = expand_tokens(sparse.csr_array(np.array(dense, np.int32)))
    tokens.topics[:] = topics
    doc_topic, word_topic, totals = count_tokens(tokens, joint.n_words, len(joint.eta))
    source, target, sign, rest = np.array(joint.links, float).reshape(-1, 4).T
    pairs = Pairs(source.astype(np.int32), target.astype(np.int32), sign.astype("i1"))
    ends = adjacency_lists(pairs, np.diff(tokens.starts))
    return Arrays(
        tokens,
        doc_topic,
        WordTopicCounts(word_topic, totals, joint.beta),
        DocumentPrior(np.arange(n, dtype=np.int32), pad(joint.prior), np.zeros(n)),
        Neighbours(*ends[:3], rest.astype(np.float32)[ends.pair], 0, doc_topic),
        LinkFactor(pad(joint.eta), joint.loss == "hinge", joint.c),
    )


def tiny_joint(loss):
    links = [] if loss == "none" else [(0, 1, 1, -0.5), (0, 2, -1, 0.3), (1, 2, 1, -1.0)]
    prior = np.array([[0.3, 0.8, 0.5], [1.0, 0.2, 0.4], [0.5, 0.5, 0.1]])
    eta = np.array([3.0, -2.0, 1.5])
    return oracle.TopicJoint([[0, 1], [1], [0]], 2, prior, 0.4, links, eta, loss, c=0.8)


def random_joint(loss, n_topics=37):
    """More topics than one vector holds, and not a multiple of its width."""
    rng = np.random.default_rng(1)
    documents = [sorted(rng.integers(4, size=size)) for size in (6, 9, 30, 0, 12)]
    links = [(0, 1, 1, 0.2), (0, 2, -1, -0.4), (0, 3, 1, 0.1), (0, 4, 1, -1.0), (1, 2, 1, 0.0)]
    prior, eta = rng.uniform(0.05, 0.5, (5, n_topics)), rng.normal(0, 20, n_topics)
    joint = oracle.TopicJoint(documents, 4, prior, 0.3, links if loss else [], eta, loss, c=0.8)
    return joint, rng.choice([0, 5, 17, 20, 33, 36], 57)


def joints_of_first_token(joint, topics):
    return np.array([joint([topic, *topics[1:]]) for topic in range(len(joint.eta))])


@pytest.mark.parametrize(
    ("loss", "listed", "lazy"),
    [
        ("none", 0, 0),
        ("sigmoid", 0, 0),
        ("hinge", 0, 0),
        ("none", 3, 0),
        ("hinge", 3, 0),
        ("hinge", 3, 1),
    ],
)
def test_topic_chain_matches_enumeration(loss, listed, lazy):
    """With the hinge loss the chain includes λ, so its topics must follow eq 27 with eq 40."""
    joint = tiny_joint(loss)
    arrays, stream, visits = arrays_of(joint, 0), new_stream(0), Counter()
    room = allocate_proposal(16), allocate_links(arrays.neighbours, 16)._replace(lazy=bool(lazy))
    index = index_words(arrays.words.by_word, listed)
    for _ in range(100_000):
        sweep._sweep(*arrays, index, *room, stream)
        visits[tuple(arrays.tokens.topics.tolist())] += 1
    assert (index.size != UNLISTED).all() == bool(listed)
    assert oracle.total_variation(visits, oracle.enumerated(joint, 3, 4)) < 0.02


@pytest.mark.parametrize("listed", [False, True])
def test_proposal_equals_ratio_of_joints_without_links(listed):
    joint, topics = random_joint(None)
    arrays = arrays_of(joint, topics)
    word, old, words = arrays.tokens.words[0], topics[0], arrays.words
    without = np.eye(48)[old]
    factor = arrays.doc_topic[0] - without + arrays.prior.mass[0]
    factor /= words.total - without + 4 * joint.beta
    proposal, index = allocate_proposal(48), index_words(words.by_word, 48)
    proposal.factor[:] = factor
    stay = (words.by_word[word, old] - 1 + joint.beta) * factor[old]

    def draw(chance):
        if listed:
            return _propose_listed(
                index, word, old, stay, joint.beta, factor.sum(), proposal, chance
            )
        return _propose_dense(words, word, old, stay, proposal, chance)

    drawn = np.bincount([draw(chance) for chance in np.linspace(0, 1, 20_001)], minlength=37)
    exact = np.exp(joints_of_first_token(joint, topics) - joint(topics))
    assert drawn / drawn.sum() == pytest.approx(exact / exact.sum(), abs=2e-4)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("loss", ["sigmoid", "hinge"])
def test_link_factor_equals_ratio_of_joints(loss, lazy):
    joint, topics = random_joint(loss)
    arrays = arrays_of(joint, topics)
    links = allocate_links(arrays.neighbours, 48)._replace(lazy=lazy)
    degree = load_links(0, 6, arrays.doc_topic, *arrays[4:], links, new_stream(0))
    for topic in np.flatnonzero(arrays.doc_topic[0] == 0) if lazy else ():
        load_topic(topic, 0, 6, arrays.doc_topic, *arrays[4:], links)
    if loss == "hinge":
        drawn = joint.c**2 / links.curvature[:degree]
        joint.lambdas = {(1, 2): 1.0} | {(0, 1 + link): drawn[link] for link in range(degree)}
    exact = joints_of_first_token(joint, topics) - joints_of_first_token(
        random_joint(None)[0], topics
    )
    ours = [log_link_ratio(links, degree, loss == "hinge", topics[0], new) for new in range(37)]
    assert np.ptp(ours) > 0.5
    assert ours == pytest.approx(exact - exact[topics[0]], rel=1e-4, abs=1e-4)


def test_block_prior_leaves_the_current_token_out():
    """Eq 31 with eq 32, for a one-token document that is swept alone in a block of two."""
    joint = oracle.TopicJoint([[0], [0, 1, 1]], 2, np.zeros((2, 3)), 0.5, [], np.zeros(3), "none")
    arrays, alpha = arrays_of(joint, [0, 0, 1, 1]), np.full(3, 2.0)
    prior = document_prior(alpha, np.zeros(2, np.int32), arrays.doc_topic.sum(axis=0)[None])
    alone = arrays._replace(
        tokens=arrays.tokens.of(0, 1), doc_topic=arrays.doc_topic[:1], prior=prior
    )
    stream, visits = new_stream(0), np.zeros(3)
    for _ in range(20_000):
        sweep.sweep_topics(*alone, stream)
        visits[arrays.tokens.topics[0]] += 1
    pi = (np.array([1, 2, 0]) + 1) / (3 + 3)
    exact = pi * (np.array([1, 0, 0]) + 0.5) / (np.array([1, 2, 0]) + 2 * 0.5)
    assert visits / visits.sum() == pytest.approx(exact / exact.sum(), abs=0.012)


@pytest.mark.parametrize("lazy", [False, True])
def test_neighbours_in_other_shards_are_read_from_the_frozen_counts(lazy):
    joint, topics = random_joint("sigmoid")
    whole = arrays_of(joint, topics)
    starts, frozen = whole.neighbours.starts, whole.doc_topic.copy()
    frozen[1:3] = 0
    shard = whole.neighbours._replace(starts=starts[1:4], first=1, frozen=frozen)
    one, other = (allocate_links(shard, 48)._replace(lazy=lazy) for _ in range(2))
    load_links(1, 9, whole.doc_topic, whole.neighbours, whole.factor, one, new_stream(0))
    load_links(0, 9, whole.doc_topic[1:3], shard, whole.factor, other, new_stream(0))
    assert one.gain.any() and np.array_equal(one.gain, other.gain)


@pytest.mark.parametrize("longest", [0, 4, 48])
def test_sweeps_keep_counts_and_word_lists_in_step(longest):
    joint, _ = random_joint("hinge")
    arrays, stream = arrays_of(joint, 0), new_stream(0)
    for _ in range(30):
        index = index_words(arrays.words.by_word, longest)
        sweep.sweep_topics(*arrays, stream, index)
        for word in np.flatnonzero(index.size != UNLISTED):
            slots = slice(index.start[word], index.start[word] + index.size[word])
            mirrored = np.bincount(index.topic[slots], index.tokens[slots], 48)
            assert np.array_equal(mirrored, arrays.words.by_word[word])
    assert 0 < arrays.tokens.topics.max() < 37
    kept = arrays.doc_topic, arrays.words.by_word, arrays.words.total
    assert all(map(np.array_equal, kept, count_tokens(arrays.tokens, 4, 37)))
