"""For each tuned step of the search, planted data on which the result is wrong without it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score as ari

from linktopics.base.threads import serial_map
from linktopics.communities.joint_model import ObservedData
from linktopics.communities.levels import estimate_number, round_number
from linktopics.communities.search import update_communities
from tests.communities.test_search import find
from tests.planted_communities import nested


def as_counts(table):
    return sparse.csr_array(table.astype(np.int32))


def sites_with_a_main_subject(seed):
    """Cliques of four pages, a quarter of which are on another subject. Words come in bursts."""
    planted, rng = nested(300, 3, 1, text=0.25, seed=seed), np.random.default_rng(seed)
    home = np.where(rng.random(300) < 0.65, planted.communities, rng.integers(3, size=300))
    site = np.argsort(np.argsort(home, kind="stable")) // 4
    counts = sparse.hstack([planted.counts] * 6, format="csr")
    return counts, as_counts(np.triu(site[:, None] == site, 1)), planted.communities


@pytest.mark.parametrize("seed", range(2))
def test_the_text_outweighs_links_that_mislead_and_the_confidence_stays_calibrated(seed):
    counts, links, subjects = sites_with_a_main_subject(seed)
    found = find(counts, links, 3)
    assert ari(found.labels, subjects) > 0.55
    assert found.text_weight >= 16
    meant = [np.bincount(subjects[found.labels == group]).argmax() for group in range(3)]
    right = np.take(meant, found.labels) == subjects
    assert found.confidence.mean() == pytest.approx(right.mean(), abs=0.05)
    assert found.confidence[right].min() > 0.2  # The links cast no doubt on what they got wrong.


@pytest.mark.parametrize(("degree", "length"), [(20, 150), (80, 90)])
def test_many_links_that_are_not_independent_do_not_swamp_the_subjects(degree, length):
    """As in a wiki: each page links to those of its region, which varies smoothly."""
    counts, _, subjects, _ = nested(400, 4, 1, text=0.5, length=length)
    rng = np.random.default_rng(0)
    places = rng.random((400, 2))
    near = np.exp(-((cdist(places, places) / np.sqrt(degree / 400)) ** 2))
    links = np.triu(rng.random((400, 400)) < degree * near / near.sum(axis=1).mean(), 1)
    assert ari(find(counts, as_counts(links), 4).labels, subjects) > 0.95


def test_a_group_that_holds_most_documents_is_not_split():
    planted = nested(1_500, 4, 1, text=0.8)
    sizes = enumerate([330, 30, 30, 30])
    rows = np.concatenate([np.flatnonzero(planted.communities == k)[:size] for k, size in sizes])
    found = find(planted.counts[rows], as_counts(np.zeros((len(rows), len(rows)))), 4)
    assert ari(found.labels, planted.communities[rows]) > 0.9


def test_a_few_very_long_documents_do_not_hide_the_groups_of_the_others():
    planted, appendix = nested(200, 3, 1, text=0.5, links=0), np.zeros((200, 3_000))
    appendix[:3] = np.random.default_rng(0).poisson(3, (3, 3_000))
    found = find(as_counts(np.hstack([planted.counts.toarray(), appendix])), planted.links)
    assert ari(found.labels, planted.communities) > 0.9


def test_weights_that_are_noise_are_set_aside():
    counts, links, communities, _ = nested(300, 4, 1, text=0, links=0.6, degree=8)
    links.data = np.random.default_rng(0).zipf(1.5, links.nnz).clip(max=1_000).astype(np.int32)
    assert ari(find(counts, links, 4).labels, communities) > 0.7


def test_a_few_very_heavy_links_do_not_hide_what_the_other_weights_show():
    rng, groups = np.random.default_rng(0), np.arange(150) % 5
    weights = rng.poisson(np.where(groups[:, None] == groups, 10, 2))
    weights *= rng.random((150, 150)) < 0.3
    weights[rng.random((150, 150)) < 0.01] = 10_000
    found = find(nested(150, text=0).counts, as_counts(np.triu(weights, 1)), 5)
    assert ari(found.labels, groups) > 0.9


def test_links_at_random_do_not_blur_the_subjects():
    counts, _, subjects, _ = nested(200, 4, 1, text=0.6)
    links = nested(200, links=0, degree=3, seed=1).links
    assert ari(find(counts, links, 4).labels, subjects) > 0.9


def test_rough_estimates_that_differ_a_little_give_the_same_number():
    assert len({round_number(estimate, 5_000) for estimate in (26.5, 28, 31)}) == 1
    assert round_number(40, 200) == 10


def test_the_estimated_number_varies_little_with_noise_in_smooth_gains():
    rng, gains = np.random.default_rng(0), 9_000 / np.arange(3, 63) - 100
    found = [estimate_number(gains + rng.normal(0, 30, 60)) for _ in range(50)]
    numbers, sharp = zip(*found, strict=True)
    assert not any(sharp) and np.std(numbers) < 1.4  # The peak alone varies by 2.


def test_an_update_leaves_a_borderline_document_where_it_was():
    counts, links, _, _ = nested(300, 2, 1, text=0.3, links=0.5, degree=3)
    before = find(counts, links, 2)
    levels, borderline = before.labels[:, None].copy(), before.confidence.argsort()[:10]
    levels[borderline] = 1 - levels[borderline]
    doubtful = np.where(np.isin(np.arange(300), borderline), 0.1, before.confidence)
    before = replace(before, levels=levels, level=0, confidence=doubtful)
    observed = ObservedData(counts, links.maximum(links.T), False)
    after = update_communities(
        before, np.arange(300), observed, 2, np.random.default_rng(0), serial_map
    )
    assert np.array_equal(after.labels, before.labels)


def test_a_cliff_in_the_gains_gives_the_number_although_finer_cuts_still_gain():
    gains = np.array([9_000.0, 3_000, 2_000, 1_500, 50, 40, 30, 20, 10, 5])
    assert estimate_number(gains) == (5, True)


def test_links_that_prove_groups_outvote_words_that_come_in_bursts():
    counts = sparse.hstack([nested(300, 3, 1, text=0.5).counts] * 3, format="csr")
    _, links, blocks, _ = nested(300, 3, 1, seed=1)
    assert ari(find(counts, links, 3).labels, blocks) > 0.9


def test_subjects_within_the_blocks_of_the_links_become_the_communities():
    counts, _, communities, areas = nested(270)
    linked = (areas[:, None] == areas) & (np.random.default_rng(0).random((270, 270)) < 0.15)
    found = find(counts, as_counts(np.triu(linked, 1)))
    assert ari(found.labels, communities) > 0.8
