from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score as ari

from benchmarks.synthetic import plant
from linktopics.base.fields import from_tree, to_tree
from linktopics.base.threads import serial_map, single_threaded_blas, thread_map
from linktopics.communities import candidates, inference
from linktopics.communities.joint_model import ObservedData
from linktopics.communities.levels import Communities, estimate_number
from linktopics.communities.search import update_communities
from linktopics.topics.settings import Settings
from linktopics.topics.training import fit_communities
from tests.planted_communities import nested
from tests.planted_links import same_tree


def find(counts, links, number=None, references=None, map_=serial_map, embeddings=None, **settings):
    with single_threaded_blas():
        return fit_communities(
            counts, links, references, Settings(2, number, **settings), map_, None, embeddings
        )


def none_like(matrix):
    return sparse.csr_array(matrix.shape, dtype=np.int32)


@pytest.mark.parametrize("carrier", ["both", "text", "links", "no links", "no text", "references"])
def test_nested_groups_and_their_number_are_found_whatever_carries_them(carrier):
    counts, links, communities, areas = nested(text=carrier != "links", links=carrier != "text")
    references = None
    if carrier == "references":
        references, (counts, links, _, _) = counts, nested(text=0, links=0, seed=1)
    counts = none_like(counts) if carrier == "no text" else counts
    found = find(counts, none_like(links) if carrier == "no links" else links, None, references)
    assert len(found.stability) == pytest.approx(9, rel=0.2)
    assert ari(found.labels, communities) > 0.85
    assert found.level == 1 and ari(found.levels[:, 0], areas) > 0.95
    assert found.by_text.all() == (carrier == "no links")
    assert found.stability.mean() > 0.8


def test_a_given_number_is_kept_with_the_finer_groups_below_it():
    planted = nested()
    found = find(planted.counts, planted.links, 3)
    assert ari(found.labels, planted.areas) == 1
    assert ari(found.levels[:, -1], planted.communities) > 0.9
    from_tree(Communities, to_tree(found), D=540)  # It refuses levels that do not nest.


def test_a_start_fills_its_empty_groups_unless_too_few_points_differ():
    points = np.float32([[0, 0], [0, 1], [9, 0], [9, 0], [0, 0]])
    assert candidates._fill_empty_groups(points, np.int32([2] * 5), 2).tolist() == [0, 0, 1, 1, 0]
    assert candidates._fill_empty_groups(points, np.int32([2] * 5), 4).tolist() == [0, 2, 1, 1, 0]


def test_groups_that_link_only_across_are_found():
    rng, groups = np.random.default_rng(0), np.arange(300) % 3
    linked = rng.random((300, 300)) < 0.06 * ((groups[:, None] + 1) % 3 == groups)
    counts, links = nested(300, text=0).counts, sparse.csr_array(linked.astype(np.int32))
    for directed in (False, True):
        assert ari(find(counts, links, directed=directed).labels, groups) > 0.95


def test_groups_that_only_the_direction_of_the_links_tells_apart_are_found():
    rng, groups = np.random.default_rng(0), np.arange(300) % 4
    linked = rng.random((300, 300)) < 0.08 * ((groups[:, None] + 1) % 4 == groups)
    counts, links = nested(300, text=0).counts, sparse.csr_array(linked.astype(np.int32))
    assert ari(find(counts, links, directed=True).labels, groups) > 0.95


def test_neither_links_back_nor_being_cited_more_than_citing_make_communities():
    counts, links, _, _ = nested(300, text=0, links=0)
    rng = np.random.default_rng(0)
    fame = 1 + rng.pareto(1.3, 300)
    cites = (rng.random((300, 300)) < 5 * fame / fame.sum()) * (1 - np.eye(300))
    for noise in (links.maximum(links.T), sparse.csr_array(cites.astype(np.int32))):
        assert not find(counts, noise, directed=True).levels.any()


def test_words_that_recur_by_chance_give_a_warning():
    rng, common = np.random.default_rng(0), 1 / np.arange(3, 1_003)
    counts = rng.multinomial(150, rng.dirichlet(100 * common / common.sum(), 300))
    found = find(sparse.csr_array(counts.astype(np.int32)), none_like(np.eye(300)))
    with pytest.warns(UserWarning, match="do not survive another start"):
        found.warn_if_arbitrary()


def test_a_given_number_is_kept_where_the_links_tell_fewer_documents_apart():
    star = sparse.csr_array(np.outer(np.arange(40) == 0, np.arange(40) > 0).astype(np.int32))
    assert len(find(nested(40).counts, star, 40).stability) == 40


def test_seeds_agree_where_no_number_of_communities_stands_out():
    agreements = []
    for rng in map(np.random.default_rng, range(5)):
        places, words = rng.random((200, 2)) ** 2, rng.random((400, 2))
        near = [np.exp(-((cdist(places, other) / 0.15) ** 2)) for other in (words, places)]
        tables = rng.poisson(near[0]), np.triu(rng.random((200, 200)) < 0.1 * near[1], 1)
        data = [sparse.csr_array(table.astype(np.int32)) for table in tables]
        runs = [find(*data, seed=seed).labels for seed in (1, 2, 3)]
        assert runs[0].max() >= 4
        agreements += [ari(*pair) for pair in combinations(runs, 2)]
    assert np.mean(agreements) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_clear_blocks_are_found_where_fewer_subjects_run_across_them(seed):
    corpus, blocks, _ = plant(600, n_topics=6, n_blocks=10, n_words=500, seed=seed)
    found = find(corpus.counts, corpus.links)
    assert len(found.stability) == 10 and ari(found.labels, blocks) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_clear_subjects_of_very_unequal_sizes_are_all_found(seed):
    rng, subjects = (
        np.random.default_rng(seed),
        np.repeat(range(12), np.geomspace(8, 90, 12).astype(int)),
    )
    words = np.kron(np.eye(12), np.full(20, 1.5)) + 0.1
    counts = sparse.csr_array(rng.poisson(words[subjects]).astype(np.int32))
    assert (
        ari(find(counts, sparse.csr_array((len(subjects),) * 2, dtype=np.int32)).labels, subjects)
        == 1
    )


@pytest.mark.parametrize("scale", [1, 1_000])
def test_uneven_weights_make_no_communities_and_hide_none(scale):
    for carried, number in ((0, 1), (1, 9)):
        counts, links, communities, _ = nested(360, text=0, links=carried)
        links.data = scale * np.random.default_rng(0).zipf(1.7, links.nnz).clip(max=10_000).astype(
            np.int32
        )
        found = find(counts, links)
        assert len(found.stability) == number
    assert ari(found.labels, communities) > 0.85


@pytest.mark.parametrize(("inside", "outside", "density"), [(10, 2, 0.3), (6, 3, 1), (100, 50, 1)])
def test_groups_that_only_the_weights_show_are_found(inside, outside, density):
    rng, groups = np.random.default_rng(0), np.arange(150) % 5
    weights = rng.poisson(np.where(groups[:, None] == groups, inside, outside))
    weights *= rng.random((150, 150)) < density
    links = sparse.csr_array(np.triu(weights, 1).astype(np.int32))
    assert ari(find(nested(150, text=0).counts, links).labels, groups) > 0.9


def test_a_small_gap_above_a_few_losses_is_chance_and_above_many_is_a_true_number():
    gains, losses = 9000 / np.arange(1, 31) - 240, -10.0 - 5 * np.arange(20)
    number, sharp = estimate_number(np.concatenate([gains, losses[:3]]))
    assert number < 15 and not sharp
    assert estimate_number(np.concatenate([gains, losses])) == (31, True)


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_one_community_or_a_warning(seed):
    counts, links, _, _ = nested(300, text=0, links=0, seed=seed)
    assert not find(counts, links).levels.any()
    forced = find(counts, links, 6)
    assert len(set(forced.labels)) == 6 and forced.stability.mean() < 0.5
    with pytest.warns(UserWarning, match="may be arbitrary"):
        forced.warn_if_arbitrary()


@pytest.mark.parametrize(("text", "links"), [(0.25, 0.6), (0.33, 0)])
def test_of_the_documents_with_a_confidence_near_nine_tenths_about_nine_in_ten_are_right(
    text, links
):
    planted = nested(3_000, 5, 1, text=text, links=links, degree=3, length=30)
    found = find(planted.counts, planted.links, 5)
    meant = [np.bincount(planted.communities[found.labels == k]).argmax() for k in range(5)]
    right = np.take(meant, found.labels) == planted.communities
    near = abs(found.confidence - 0.9) < 0.05
    assert near.sum() > 200
    assert right[near].mean() == pytest.approx(0.9, abs=0.05)


def test_documents_on_no_shared_subject_are_strays_and_unlinked_ones_are_marked():
    counts, links, _, _ = nested(300, 3, 1)
    odd = sparse.csr_array(np.array([[1, 1, 0], [1, 1, 0], [0, 0, 0]], np.int32))
    counts = sparse.block_diag([counts, odd], format="csr")
    links.resize(303, 303)
    found = find(counts, links, 3)
    assert np.flatnonzero(found.strays).tolist() == [300, 301, 302]
    assert np.array_equal(found.by_text, (links + links.T).sum(axis=1) == 0)


def test_the_threads_decide_nothing(monkeypatch):
    monkeypatch.setattr(inference, "_ROWS_PER_CHUNK", 64)
    monkeypatch.setattr(candidates, "_SAMPLE_RANGE", (150, 150))
    counts, links, communities, _ = nested(300, 2, 2)
    with thread_map(3) as map_:
        threaded = find(counts, links, map_=map_)
    assert same_tree(to_tree(threaded), to_tree(find(counts, links)))
    assert ari(threaded.labels, communities) > 0.95


@pytest.mark.parametrize("number", [None, 1, 2, 50])
@pytest.mark.parametrize("counts", [[[1]], [[1], [1]], [[1, 0], [0, 1]], [[2, 1]] * 9 + [[0, 0]]])
def test_the_smallest_collections_get_communities(counts, number):
    n = len(counts)
    for links in (np.zeros((n, n)), np.eye(n, k=1)):
        found = find(*(sparse.csr_array(m, dtype=np.int32) for m in (counts, links)), number)
        assert from_tree(Communities, to_tree(found), D=n).labels.max() < (number or n)


@pytest.mark.parametrize("newcomers", ["of the same subjects", "of a new subject"])
def test_communities_keep_their_numbers_as_a_collection_grows(newcomers):
    counts, links, communities, _ = nested(360, 3, 2)
    is_new = np.arange(360) % 10 == 0 if "same" in newcomers else communities < 2
    old = np.flatnonzero(~is_new)
    before = find(counts[old], links[old][:, old], 3 if "same" in newcomers else None)
    old_rows = np.where(is_new, -1, np.cumsum(~is_new) - 1)
    observed = ObservedData(counts, links.maximum(links.T), False)
    after = update_communities(
        before, old_rows, observed, None, np.random.default_rng(0), serial_map
    )
    assert np.mean(after.labels[old] == before.labels) > 0.98
    assert ari(after.levels[:, -1], communities) > 0.9
    from_tree(Communities, to_tree(after), D=360)


@pytest.mark.parametrize("seed", range(3))
def test_clear_subjects_whose_pages_link_in_chains_are_stable(seed):
    rng, rows = np.random.default_rng(seed), np.arange(90)
    counts = rng.poisson(np.kron(np.eye(3), np.full(10, 4))[rows % 3]).astype(np.int32)
    links = np.roll(np.eye(90, dtype=np.int32), 3, axis=1)
    found = find(sparse.csr_array(counts), sparse.csr_array(links))
    assert ari(found.labels, rows % 3) == 1
    assert found.stability.min() > 0.9
