"""Sentence embeddings as evidence for the communities."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import multivariate_normal, norm
from sklearn.metrics import adjusted_rand_score as ari

from linktopics.base.threads import serial_map
from linktopics.communities.evidence import sum_embeddings
from linktopics.communities.joint_model import ObservedData
from linktopics.communities.merging import merge_tree
from tests.communities.test_search import find, none_like
from tests.planted_communities import nested


def embedded(groups, strength, dimensions=96):
    """Unit vectors that share a large mean, as an encoder's do."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(groups.max() + 1, dimensions))
    points = 3 + strength * centres[groups] + rng.normal(size=(len(groups), dimensions))
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)


def test_groups_and_their_number_are_found_from_embeddings_alone():
    counts, links, groups, _ = nested(300, 5, 1, text=0, links=0, degree=3)
    found = find(counts, links, embeddings=embedded(groups, 0.7))
    assert len(found.stability) == 5 and ari(found.labels, groups) > 0.95


def test_weak_words_and_weak_embeddings_do_better_together():
    counts, links, groups, _ = nested(600, 4, 1, text=0.3, length=40)
    vectors, no_links = embedded(groups, 0.27), none_like(links)
    views = (counts, None), (none_like(counts), vectors), (counts, vectors)
    words, meaning, both = (
        ari(find(terms, no_links, 4, embeddings=own).labels, groups) for terms, own in views
    )
    assert both > max(words, meaning) + 0.1


def test_embeddings_that_are_noise_make_no_communities_and_hide_none():
    for carried, number in ((0, 1), (0.5, 4)):
        counts, links, groups, _ = nested(300, 4, 1, text=carried, links=carried)
        found = find(counts, links, embeddings=embedded(groups, 0))
        assert len(found.stability) == number
    assert ari(found.labels, groups) > 0.95


@pytest.mark.parametrize("given", ["to most", "to one", "to none", "all alike"])
def test_missing_or_identical_embeddings_leave_the_words_to_decide(given):
    counts, links, groups, _ = nested(120, 3, 1)
    vectors = embedded(0 * groups, 0)[[0] * 120] if given == "all alike" else embedded(groups, 1)
    vectors[: {"to most": 30, "to one": 119, "to none": 120, "all alike": 0}[given]] = 0
    assert ari(find(counts, links, embeddings=vectors).labels, groups) == 1


def test_the_evidence_and_a_merge_equal_the_marginal_normal_density():
    labels = np.arange(18, dtype=np.int32) % 3
    empty = sparse.csr_array((18, 18), dtype=np.int32)
    observed = ObservedData(empty, empty, False, embeddings=embedded(labels, 1, dimensions=4))
    found = sum_embeddings(observed.embeddings, labels, 3, serial_map)
    offsets = observed.embeddings.points - observed.embeddings.points.mean(axis=0)
    points = offsets / np.sqrt(np.mean(offsets**2))

    def against_one_group(groups):
        covariance = np.eye(18) + (groups[:, None] == groups) / found.prior
        return (
            multivariate_normal(cov=covariance).logpdf(points.T).sum() - norm.logpdf(points).sum()
        )

    assert found.evidence == pytest.approx(against_one_group(labels), rel=1e-4)
    tree, by_labels = (merge_tree(observed, labels, serial_map, only) for only in (False, True))
    expected = found.evidence - against_one_group(tree.cut(2)[labels])
    assert tree.gains[-1] - by_labels.gains[-1] == pytest.approx(expected, rel=1e-4)
