import numpy as np
import pytest

from linktopics.topics import priors
from linktopics.topics.fold_in import block_posterior
from tests.link_oracles import log_delta


def dirichlet_counts(masses, length, rng):
    counts = np.array([rng.multinomial(length, rng.dirichlet(mass)) for mass in masses])
    return np.pad(counts, ((0, 0), (0, -counts.shape[1] % 16))).astype(np.uint16)


def learned(doc_topic, n_topics, labels, block_topic):
    alpha, lengths = np.ones(n_topics), doc_topic.sum(axis=1, dtype=np.int64)
    for _ in range(60):
        alpha = priors.learn_alpha(alpha, doc_topic, lengths, labels, block_topic)
    return alpha


def test_a_planted_alpha_is_learned():
    alpha = np.array([0.1, 0.3, 1.0, 0.5])
    doc_topic = dirichlet_counts([alpha] * 3000, 50, np.random.default_rng(0))
    assert learned(doc_topic, 4, np.zeros(3000, np.int32), None) == pytest.approx(alpha, rel=0.08)


def test_a_planted_concentration_around_the_blocks_is_learned():
    labels = np.arange(3000, dtype=np.int32) % 2
    pi = np.array([[0.7, 0.1, 0.1, 0.1], [0.1, 0.1, 0.4, 0.4]])
    doc_topic = dirichlet_counts(6 * pi[labels], 50, np.random.default_rng(0))
    block_topic = np.array([doc_topic[labels == block].sum(axis=0) for block in (0, 1)])
    assert learned(doc_topic, 4, labels, block_topic).sum() == pytest.approx(6, rel=0.06)


def test_a_planted_beta_is_learned_and_the_likelihood_is_that_of_eq_27():
    topic_word = dirichlet_counts([np.full(320, 0.07)] * 40, 500, np.random.default_rng(0))
    histogram = priors.word_histogram(topic_word.T.astype(np.int32), np.full(40, 500))
    beta = 1.0
    for _ in range(40):
        beta = priors.learn_beta(beta, histogram)
    assert beta == pytest.approx(0.07, rel=0.08)
    exact = sum(log_delta(row + beta) - log_delta([beta] * 320) for row in topic_word)
    assert priors.word_log_likelihood(histogram, beta) == pytest.approx(exact / (40 * 500))


def test_a_new_documents_blocks_follow_the_dirichlet_multinomial():
    masses = priors.block_mass(np.full(3, 1.5), np.array([[30, 2, 1], [4, 9, 20], [0, 0, 0]]))
    assert masses[0] == pytest.approx(4.5 * np.array([31, 3, 2]) / 36)
    topics, chances = np.array([2.0, 0.0, 1.5], np.float32), np.array([0.5, 0.3, 0.2])
    exact = chances * np.exp([log_delta(topics + mass) - log_delta(mass) for mass in masses])
    block_posterior(topics, masses, chances)
    assert chances == pytest.approx(exact / exact.sum())
