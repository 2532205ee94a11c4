"""Each step of Algorithms 1 and 2 against its own joint."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import integrate, sparse, stats
from scipy.special import softmax

from linktopics.base.kernel import new_stream
from linktopics.base.threads import serial_map
from linktopics.communities.block_sampler import Ties, gather_ties
from linktopics.topics import literal
from linktopics.topics.literal import LiteralSampler, visit_documents
from linktopics.topics.settings import MODELS, Settings
from linktopics.topics.shards import LocalRunner
from tests import link_oracles as oracles

K, L, V = 3, 3, 5
ALPHA, ALPHA_PRIME, BETA, NU, C, A, B, GAMMA = 0.7, 0.3, 0.2, 3.0, 1.7, 0.6, 2.5, 1.9
COUNTS = np.array(
    [[2, 1, 0, 0, 1], [1, 0, 2, 0, 0], [0, 3, 1, 1, 0], [0, 0, 1, 1, 0], [1, 1, 0, 0, 4], [0] * 5]
)
LINKS = np.zeros((6, 6), int)
LINKS[[0, 1, 1, 2, 3, 4, 5], [1, 0, 2, 0, 4, 3, 4]] = 3, 1, 1, 2, 1, 4, 1
EVERY_KIND = pytest.mark.parametrize(
    ("model", "directed"), [*((name, False) for name in MODELS), ("lbh", True), ("lch", True)]
)


def chain(model="lbh", directed=False, counts=COUNTS, links=LINKS, n_blocks=L, sweeps=2):
    """A sampler a few sweeps in, so that it has kept its own counts. No prior is a default."""
    priors = {"alpha": ALPHA, "alpha_prime": ALPHA_PRIME, "beta": BETA, "nu": NU, "c": C}
    settings = Settings(K, n_blocks, model, "literal", directed, a=A, b=B, gamma=GAMMA, **priors)
    matrices = (sparse.csr_array(table.astype(np.int32)) for table in (counts, links))
    sampler = LiteralSampler(*matrices, settings, LocalRunner(serial_map, 1), serial_map)
    sampler.attach(sampler.first_state())
    for _ in range(sweeps):
        sampler.step()
    return sampler


def modelled(links, directed):
    return links if directed else np.maximum(links, links.T)


def swept_weights(sampler):
    return sampler.sweep_weights(sampler.links.partition(sampler.state.labels))


def documents(sampler):
    starts, words, _ = sampler.state.tokens
    return [part.tolist() for part in np.split(words, starts[1:-1])]


def doc_topic(sampler):
    starts, _, drawn = sampler.state.tokens
    return np.array([np.bincount(part, minlength=K) for part in np.split(drawn, starts[1:-1])])


def scores(sampler, eta, tau, rho):
    """Eq 52 for every pair, from the tokens and the labels alone."""
    labels, directed = sampler.state.labels, sampler.settings.directed
    observed, possible = oracles.block_sums(modelled(LINKS, directed), labels, directed)
    omega = np.zeros(rho.shape)
    for key in np.ndindex(*rho.shape) if sampler.settings.variant.blocks else ():
        own = key if directed else tuple(sorted(key))
        omega[key] = (observed[own] + A) / (possible[own] + B)
    # An empty document has no shares. A column that has no weight stands in for them.
    z, w = (np.column_stack([t, t.sum(axis=1) == 0]) for t in (doc_topic(sampler), COUNTS))
    tau = tau * sampler.settings.variant.lexical
    eta, tau = np.append(eta, 0), np.append(tau, 0)
    pairs = zip(*sampler.links.pairs[:2], strict=True)
    return np.array([oracles.link_score(*p, z, w, labels, omega, eta, tau, rho) for p in pairs])


@pytest.mark.parametrize("directed", [False, True])
def test_block_conditional_equals_ratio_of_joints(directed):
    sampler = chain(directed=directed)
    given, latent, weights = sampler.given, sampler.latent, modelled(LINKS, directed)
    conditional = literal.log_directed if directed else literal.log_undirected
    ties = Ties(*np.zeros((2, L), np.int64))
    for _, d in itertools.product(range(3), range(len(COUNTS))):
        gather_ties(given.graph, latent.labels, d, ties)
        literal.count_document(given, latent, d, ties, -1)
        logs = [conditional(latent.blocks, ties, given.block_prior, block) for block in range(L)]
        literal.count_document(given, latent, d, ties, 1)
        moved = (np.where(np.arange(6) == d, block, latent.labels) for block in range(L))
        joints = [oracles.block_log_joint(weights, y, L, A, B, GAMMA, directed) for y in moved]
        assert softmax(logs) == pytest.approx(softmax(joints), rel=1e-9)
        sampler.step()


@pytest.mark.parametrize("directed", [False, True])
def test_sweeps_visit_partitions_as_often_as_the_joint_says(directed):
    sampler = chain("bs", directed, COUNTS[:4], LINKS[:4, :4], n_blocks=2)
    weights, stream, visits = swept_weights(sampler), new_stream(0), Counter()
    for _ in range(6000):
        visit_documents(sampler.given, sampler.latent, weights, 0, 4, stream)
        visits[tuple(sampler.state.labels.tolist())] += 1
    links = modelled(LINKS[:4, :4], directed)
    exact = oracles.enumerated(
        lambda y: oracles.block_log_joint(links, y, 2, A, B, GAMMA, directed), 2, 4
    )
    assert oracles.total_variation(visits, exact) < 0.04


@EVERY_KIND
def test_topic_conditional_equals_ratio_of_joints(model, directed):
    sampler = chain(model, directed)
    state, (source, target, sign) = sampler.state, sampler.links.pairs
    while MODELS[model].blocks == "wsbm" and len(set(state.labels[:5])) < L:
        sampler.step()  # Until links run between all the blocks.
    eta = state.weights.eta + np.array([3, -2, 1])
    tau, rho = state.weights.tau, np.random.default_rng(0).normal(size=state.weights.rho.shape)
    rho = rho if directed else rho + rho.T
    state.weights = state.weights._replace(eta=eta, rho=sparse.csr_array(rho))
    rest = scores(sampler, 0 * eta, tau, rho)
    links = list(zip(source, target, sign, rest, strict=True))
    lambdas = dict(zip(zip(source, target, strict=True), state.lambdas, strict=False))
    weights, loss, drawn = swept_weights(sampler), MODELS[model].loss, state.tokens.topics
    for token, d in enumerate(np.repeat(range(len(COUNTS)), COUNTS.sum(axis=1))):
        pi = np.full(K, 1 / K)
        if MODELS[model].blocks:  # Eq 32
            others = doc_topic(sampler)[state.labels == state.labels[d]].sum(axis=0)
            others[drawn[token]] -= 1
            pi = (others + ALPHA_PRIME) / (others.sum() + K * ALPHA_PRIME)
        prior = np.tile(ALPHA * K * pi, (len(COUNTS), 1))
        joint = oracles.TopicJoint(documents(sampler), V, prior, BETA, links, eta, loss, C, lambdas)
        joints = [joint(np.where(np.arange(len(drawn)) == token, k, drawn)) for k in range(K)]
        logs, word = np.empty(K), state.tokens.words[token]
        literal.count_token(sampler.latent, d, token, -1)
        literal.topic_conditional(sampler.given, sampler.latent, weights, d, word, logs)
        literal.count_token(sampler.latent, d, token, 1)
        assert softmax(logs) == pytest.approx(softmax(joints), rel=1e-4)


@pytest.mark.parametrize("model", ["rtm", "lbh"])
def test_sweeps_visit_topics_as_often_as_the_joint_says(model):
    """Under the hinge loss that joint is eq 40, so the stored λ must integrate out."""
    counts, links = np.array([[1, 1], [1, 0]]), np.array([[0, 1], [0, 0]])
    sampler = chain(model, counts=counts, links=links, n_blocks=1)
    eta, loss = np.array([2.5, -1.0, 0.5]), MODELS[model].loss
    given = sampler.given._replace(has_blocks=False, draws_blocks=False)  # This holds π fixed.
    weights = swept_weights(sampler)._replace(eta=eta, fixed=np.float32([0.25]))
    stream, visits = new_stream(0), Counter()
    for _ in range(12_000):
        visit_documents(given, sampler.latent, weights, 0, 2, stream)
        visits[tuple(sampler.state.tokens.topics.tolist())] += 1
    prior, pair = np.full((2, K), ALPHA), [(0, 1, 1, 0.25)]
    joint = oracles.TopicJoint(documents(sampler), 2, prior, BETA, pair, eta, loss, C)
    assert oracles.total_variation(visits, oracles.enumerated(joint, K, 3)) < 0.04


def test_lambdas_of_positive_and_negative_links_follow_the_integrand_of_eq_42():
    sampler = chain("lch")
    state, sign, last = sampler.state, sampler.links.pairs.sign, len(COUNTS) - 1
    weights, stream, drawn = swept_weights(sampler), new_stream(0), []
    for _ in range(2000):  # The last document has no token, so only its λ move.
        visit_documents(sampler.given, sampler.latent, weights, last, last + 1, stream)
        drawn.append(state.lambdas.copy())
    own = sampler.ends.pair[sampler.ends.starts[last] :]
    assert set(sign[own]) == {-1, 1}
    assert np.flatnonzero(np.ptp(drawn, axis=0)).tolist() == sorted(own)
    zeta = 1 - sign * scores(sampler, *state.weights[:2], state.weights.rho.toarray())
    grid = np.linspace(1e-3, 7, 5000) ** 2
    for pair in own:
        density = np.exp(-((C * zeta[pair] + grid) ** 2) / (2 * grid)) / np.sqrt(grid)
        below = integrate.cumulative_trapezoid(density, grid, initial=0)
        uniform = np.interp(np.array(drawn)[:, pair], grid, below / below[-1])
        assert stats.kstest(uniform, "uniform").pvalue > 1e-3


@EVERY_KIND
def test_line_3_reaches_the_maximum_of_eq_58_or_66(model, directed):
    sampler, before = chain(model, directed, sweeps=3), chain(model, directed, sweeps=2)
    eta, tau, rho, shared = sampler.state.weights
    lambdas = before.state.lambdas if MODELS[model].loss == "hinge" else None
    cells = (
        tuple(np.indices(rho.shape).reshape(2, -1)) if directed else np.triu_indices(rho.shape[0])
    )

    def objective(vector):
        own = np.zeros(rho.shape)
        own[cells] = vector[K + V :]
        own = own if directed else own + np.triu(own, k=1).T
        values = scores(before, vector[:K], vector[K : K + V], own)
        return oracles.weight_objective(values, before.links.pairs.sign, vector, NU, lambdas, C)

    best = np.concatenate([eta, tau, rho.toarray()[cells]])
    slopes = [objective(best + step) - objective(best - step) for step in 1e-4 * np.eye(len(best))]
    assert abs(np.array(slopes) / 2e-4).max() < 0.01
    assert eta.any() == (model != "lda") and not shared.any()


def test_the_chain_starts_uniformly_with_every_lambda_at_1():
    counts, links = np.full((600, 1), 2), np.kron(np.eye(3), np.eye(200, k=1))
    state = chain(counts=counts, links=links, sweeps=0).state
    assert state.lambdas.tolist() == [1] * 2 * 597
    assert stats.chisquare(np.bincount(state.tokens.topics)).pvalue > 0.01
    by_component = [np.bincount(part) for part in np.split(state.labels, 3)]
    assert stats.chisquare(np.ravel(by_component)).pvalue > 0.01
