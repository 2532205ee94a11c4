"""Each formula against a slow transcription that shares no code with it."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from linktopics.base.threads import serial_map
from linktopics.communities import belief_propagation, evidence, inference, joint_model
from linktopics.communities.belief_propagation import Beliefs, update_beliefs
from linktopics.communities.block_model import symmetric_unless_directed
from linktopics.communities.joint_model import ObservedData
from linktopics.communities.merging import merge_tree, split_gains

TREE = [(0, 1), (2, 1), (1, 3), (3, 4), (5, 3)]  # Document 6 has no link.


def likeliest(odds, width):
    beliefs = Beliefs(np.zeros((len(odds), width), np.int32), np.empty((len(odds), width), "f4"))
    prior, scores = np.full(16, -np.inf, np.float32), np.zeros((len(odds), 16), np.float32)
    prior[: odds.shape[1]] = np.arange(odds.shape[1])
    scores[:, : odds.shape[1]] = np.log(odds) - np.arange(odds.shape[1])
    update_beliefs(scores, prior, np.arange(len(odds)), beliefs)
    return beliefs


def dense(beliefs):
    table = np.zeros(beliefs.groups.shape)
    np.add.at(table, (np.arange(len(table))[:, None], beliefs.groups), beliefs.probabilities)
    return table


def ends_of(pairs, n, directed, weight=1):
    links = sparse.csr_array((np.full(len(pairs), weight, np.int32), np.transpose(pairs)), (n, n))
    return belief_propagation.half_edges(symmetric_unless_directed(links, directed), directed)


def random_affinity(rng, n_groups, directed):
    pairs = rng.gamma(1.0, 20.0, (n_groups, n_groups))
    return belief_propagation.estimate_affinity(
        np.array([pairs.T, pairs] if directed else [pairs + pairs.T]), 0.5
    )


@pytest.mark.parametrize("directed", [False, True])
def test_on_a_tree_beliefs_and_link_counts_equal_those_of_the_enumerated_joint(directed):
    rng, n, rows = np.random.default_rng(0), 7, np.arange(7)
    by_text, affinity = rng.gamma(1.0, size=(n, 3)), random_affinity(rng, 3, directed)
    rate = affinity.table[0, :, :3].T  # from the source's community to the target's
    marginals, linked = np.zeros((n, 3)), np.zeros((3, 3))
    for y in itertools.product(range(3), repeat=n):
        joint = by_text[rows, y].prod() * math.prod(rate[y[s], y[t]] for s, t in TREE)
        marginals[rows, y] += joint
        for s, t in TREE:
            linked[y[s], y[t]] += joint
    linked, marginals = linked / marginals[0].sum(), marginals / marginals[0].sum()

    ends, beliefs = ends_of(TREE, n, directed), likeliest(by_text, 3)
    sent = np.zeros((2 * len(TREE), 3), np.float32)
    for _ in range(6):
        incoming = belief_propagation.IncomingMessages(ends, beliefs.groups, sent.copy(), affinity)
        beliefs = likeliest(
            by_text * np.exp(belief_propagation.link_scores(incoming, rows)[:, :3]), 3
        )
        pairs = np.zeros((1 + directed, 3, 3))
        belief_propagation.send_messages(incoming, rows, beliefs, sent, pairs)
    assert dense(beliefs) == pytest.approx(marginals, abs=1e-5)
    expected = [linked.T, linked] if directed else [linked + linked.T]
    assert pairs == pytest.approx(np.array(expected), abs=1e-4)


def test_a_heavy_link_counts_as_several_and_unlisted_chances_say_nothing():
    affinity = random_affinity(np.random.default_rng(1), 6, False)
    beliefs = Beliefs(np.array([[0, 1], [4, 2]], np.int32), np.zeros((2, 2), np.float32))
    sent = np.array([[1, 0], [0.5, 0.2]], np.float32)
    ends = ends_of([(0, 1)], 2, False, weight=11)
    expected = (0.5 * affinity.table[0, 4] + 0.2 * affinity.table[0, 2] + 0.3) ** 11
    found = belief_propagation.link_scores(
        belief_propagation.IncomingMessages(ends, beliefs.groups, sent, affinity), np.arange(1)
    )
    assert found[0] == pytest.approx(np.log(expected), abs=1e-4)


def test_a_message_leaves_out_as_much_of_its_link_as_that_counted():
    affinity = random_affinity(np.random.default_rng(1), 3, False)
    ends, by_text = (
        ends_of([(0, 1)], 2, False, weight=3)._replace(unit=0.4),
        np.array([[1.0, 2, 5]] * 2),
    )
    before = likeliest(by_text, 3)
    incoming = belief_propagation.IncomingMessages(
        ends, before.groups, before.probabilities.copy(), affinity
    )
    after = likeliest(
        by_text * np.exp(belief_propagation.link_scores(incoming, np.arange(2))[:, :3]), 3
    )
    sent, pairs = np.zeros((2, 3), np.float32), np.zeros((1, 3, 3))
    belief_propagation.send_messages(incoming, np.arange(2), after, sent, pairs)
    assert dense(Beliefs(after.groups, sent)) == pytest.approx(by_text / 8, abs=1e-5)
    assert pairs.sum() == pytest.approx(2 * 3 * 0.4, rel=1e-5)


def test_affinity_is_the_links_found_over_those_that_the_degrees_predict():
    pairs = np.array([[6e6, 1e6], [1e6, 2e6]])
    expected = pairs / np.outer([7e6, 3e6], [7e6, 3e6]) * 1e7
    assert belief_propagation.estimate_affinity(pairs[None], 1).table[0, :, :2] == pytest.approx(
        expected, rel=1e-5
    )


def test_few_links_are_drawn_towards_chance_as_by_the_mean_of_a_gamma_posterior():
    # Each of two like communities has 9 ends and one more, so chance gives each cell 5.
    table = belief_propagation.estimate_affinity(np.array([[[8.0, 1], [1, 8]]]), 3).table[0, :, :2]
    assert table[0, 0] / table[0, 1] == pytest.approx((8 + 3) / (1 + 3))
    assert table.mean(axis=0) == pytest.approx(1)


def test_the_likeliest_are_kept_in_order_with_their_share_of_the_whole():
    beliefs = likeliest(np.array([[1.0, 4, 2, 8, 5]]), 3)
    assert beliefs.groups.tolist() == [[3, 4, 1]]
    assert beliefs.probabilities[0] == pytest.approx([0.4, 0.25, 0.2])


@pytest.mark.parametrize("centred", [False, True])
def test_a_similarity_is_with_the_direction_of_the_other_members(centred):
    rng = np.random.default_rng(2)
    counts = rng.poisson(1.0, (12, 9)) * (np.arange(12) != 5)[:, None]
    bag, chances = (
        joint_model.BagOfTerms(sparse.csr_array(counts, dtype=np.int32)),
        rng.dirichlet([1] * 3, 12),
    )
    idf = 0.01 + np.log(13 / (1 + (counts > 0).sum(axis=0)))
    vectors = np.delete((counts > 0) * (1 + np.log(counts.clip(1))) * idf, 5, axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors -= centred * vectors.mean(axis=0)
    expected = np.zeros((11, 3))
    for d, group in itertools.product(range(11), range(3)):
        others = np.delete(np.delete(chances, 5, axis=0)[:, group, None] * vectors, d, axis=0)
        expected[d, group] = vectors[d] @ others.sum(axis=0) / np.linalg.norm(others.sum(axis=0))
    directions = bag.directions(likeliest(chances, 3), 3, centred, serial_map)
    found = bag.similarities(np.arange(12), directions)[:, :3]
    assert found == pytest.approx(np.insert(expected, 5, 0, axis=0), abs=1e-4)


def test_the_concentration_turns_normal_similarities_into_log_odds():
    rng = np.random.default_rng(3)
    labels, moments = rng.integers(4, size=20_000, dtype=np.int32), np.zeros((4, 4, 4), "f4")
    weight = rng.choice(np.float32([0, 0.4, 1.6]), 20_000)
    leads = 0.2 * weight[:, None] * np.eye(4)[labels]
    similarities = (rng.normal(leads, 0.1) + rng.normal(size=(20_000, 1))) * (weight > 0)[:, None]
    joint_model.add_moments(
        similarities.astype(np.float32), Beliefs.from_labels(labels), weight, moments
    )
    found = joint_model.concentration(moments)
    assert found == pytest.approx(0.2 / 0.1**2, rel=0.03)


def small_case(directed, scale=1):
    rng, labels = np.random.default_rng(4), np.arange(24, dtype=np.int32) % 4
    counts = scale * rng.poisson(rng.gamma(0.7, 2.0, (4, 10))[labels])
    weights = rng.poisson(rng.gamma(0.3, 2.0, (4, 4))[labels][:, labels]) * (1 - np.eye(24))
    counts, links = (sparse.csr_array(table.astype(np.int32)) for table in (counts, weights))
    return (
        ObservedData(counts, symmetric_unless_directed(links, directed), directed),
        counts,
        labels,
    )


def as_counted(observed):
    """The weights on the scale where their variance is their mean, as a Poisson count's is."""
    weights = observed.links.toarray()
    of_pairs = weights[~np.eye(len(weights), dtype=bool)]
    assert of_pairs.var() > 1.5 * of_pairs.mean()
    return weights * of_pairs.mean() / of_pairs.var()


@pytest.mark.parametrize("directed", [False, True])
def test_an_em_step_multiplies_the_odds_from_the_sizes_the_words_and_the_links(directed):
    observed, counts, labels = small_case(directed)
    labels[:3], rows = 3, np.arange(24)
    first = inference.initial_state(observed, labels, inference.TextWeighting(1.5, centred=False))
    after = inference.em_step(observed, replace(first, concentrations=[2.0]), serial_map)
    directions = observed.words.directions(first.beliefs, 4, False, serial_map)
    roots = np.sqrt([sum(int(n).bit_length() for n in row) for row in counts.toarray()])
    by_words = observed.words.similarities(rows, directions)[:, :4] * roots[:, None] / roots.mean()
    odds = (np.bincount(labels) + 1) ** (1 / 1.5) * np.exp(1.5 * 2.0 * by_words)
    rate, weights = first.affinity.table[0, :, :4].T, as_counted(observed)
    for s, t in zip(*weights.nonzero(), strict=True):
        odds[s] *= rate[:, labels[t]] ** weights[s, t]
        odds[t] *= rate[labels[s]] ** (weights[s, t] * directed)
    assert dense(after.beliefs) == pytest.approx(odds / odds.sum(axis=1)[:, None], abs=2e-4)


@pytest.mark.parametrize("directed", [False, True])
def test_the_first_affinity_is_that_of_the_links_between_the_labels(directed):
    observed, _, labels = small_case(directed)
    first = inference.initial_state(observed, labels, inference.TextWeighting())
    linked = np.eye(4)[labels].T @ as_counted(observed) @ np.eye(4)[labels]
    expected = belief_propagation.estimate_affinity(
        np.array([linked.T, linked][: 1 + directed]), first.prior_strength
    )
    assert first.affinity.table == pytest.approx(expected.table)


def one_by_one(observed, counts, labels, term_prior, link_prior):
    """The evidence as a product of predictions, each from what came before, over the null's."""
    damp = np.vectorize(lambda count: int(count).bit_length())
    total, seen, counts = 0.0, np.zeros((4, len(term_prior))), damp(counts.toarray())
    for d, word in zip(*counts.nonzero(), strict=True):
        for _ in range(counts[d, word]):
            own = seen[labels[d]] + term_prior
            total += math.log(own[word] / own.sum() / (counts[:, word].sum() / counts.sum()))
            seen[labels[d], word] += 1
    weights, (a, b, _), cells = as_counted(observed), link_prior, {}
    theta = weights.sum(axis=0) + weights.sum(axis=1)
    theta = theta / theta.mean()
    every = itertools.permutations if observed.directed else itertools.combinations
    for s, t in every(range(len(labels)), 2):
        key = (labels[s], labels[t]) if observed.directed else frozenset(labels[[s, t]])
        (shape, rate), w, exposure = cells.get(key, (a, b)), weights[s, t], theta[s] * theta[t]
        total += math.lgamma(shape + w) - math.lgamma(shape) + shape * math.log(rate)
        total -= (shape + w) * math.log(rate + exposure) + w * math.log(a / b) - a / b * exposure
        cells[key] = shape + w, rate + exposure
    groups = list(set(labels))
    for d, label in enumerate(labels):
        total += math.log((list(labels[:d]).count(label) + 1) / (d + len(groups)))
    return total + math.log(math.factorial(len(groups)))


@pytest.mark.parametrize(("directed", "scale"), [(False, 1), (True, 1), (False, 10**7)])
def test_the_evidence_and_every_merge_and_split_equal_predicting_one_by_one(directed, scale):
    """The large counts lie beyond the table of rising factorials."""
    observed, counts, labels = small_case(directed, scale)
    priors = (
        evidence.count_terms(observed.words, labels, 4, serial_map).prior,
        evidence.count_links(observed, labels, 4).prior,
    )
    tree = merge_tree(observed, labels, serial_map)
    cuts = [0 * labels, *(tree.cut(n)[labels] for n in (2, 3, 4))]
    expected = [one_by_one(observed, counts, cut, *priors) for cut in cuts]
    assert evidence.evidence(observed, labels, serial_map).total == pytest.approx(expected[-1])
    assert tree.gains == pytest.approx(np.diff(expected))
    joined = one_by_one(observed, counts, np.where(labels == 3, 1, labels), *priors)
    gains = split_gains(observed, labels, np.array([1]), serial_map)
    assert gains == pytest.approx([expected[-1] - joined])
