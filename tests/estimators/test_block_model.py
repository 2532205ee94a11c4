import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from linktopics import BlockModel, LinkTopicsError, LinkTopicsWarning, load
from linktopics.communities import block_sampler

STRUCTURES = {
    "communities": (0.003 + 0.1 * np.eye(4), False),
    "no links within a block": (0.003 + 0.1 * np.eye(4)[::-1], False),
    "a directed cycle": (0.003 + 0.1 * np.roll(np.eye(4), 1, axis=1), True),
    "told apart by weights alone": (4.0 + 1.5 * np.eye(4), False),
}


def planted(rates, directed, n=400):
    rng = np.random.default_rng(0)
    blocks = rng.integers(4, size=n)
    weights = rng.poisson(rates[blocks][:, blocks]) * (1 - np.eye(n, dtype=int))
    return sparse.csr_array(weights if directed else np.triu(weights)), blocks


@pytest.mark.parametrize("structure", STRUCTURES)
def test_planted_blocks_and_rates_are_recovered(structure):
    rates, directed = STRUCTURES[structure]
    links, blocks = planted(rates, directed)
    model = BlockModel(4, directed=directed, n_sweeps=20, random_state=0).fit(links)
    assert adjusted_rand_score(blocks, model.labels_) > 0.95
    ours = [np.bincount(model.labels_[blocks == block]).argmax() for block in range(4)]
    assert model.omega_[np.ix_(ours, ours)] == pytest.approx(rates, rel=0.15, abs=0.003)


def test_a_sharded_graph_gives_the_same_blocks_on_any_threads(monkeypatch):
    monkeypatch.setattr(block_sampler, "_DOCUMENTS_PER_SHARD", 50)
    links, blocks = planted(*STRUCTURES["communities"])
    one, three = (BlockModel(4, random_state=0, n_jobs=jobs).fit_predict(links) for jobs in (1, 3))
    assert np.array_equal(one, three)
    assert adjusted_rand_score(blocks, one) > 0.95


def test_undirected_links_may_be_given_one_way_or_both():
    links, _ = planted(*STRUCTURES["communities"])
    one, both = (BlockModel(4, random_state=0).fit(given) for given in (links, links + links.T))
    assert np.array_equal(one.omega_, both.omega_)


def test_a_block_model_survives_files_pickles_and_clones(tmp_path):
    links, _ = planted(*STRUCTURES["a directed cycle"])
    model = BlockModel(4, directed=True, n_sweeps=5, random_state=0).fit(links)
    model.save(tmp_path / "blocks.ltm")
    copies = (
        load(tmp_path / "blocks.ltm"),
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(links),
    )
    for copy in copies:
        assert np.array_equal(copy.labels_, model.labels_)
        assert np.array_equal(copy.omega_, model.omega_)


@pytest.mark.parametrize("links", [np.zeros((1, 1)), np.zeros((5, 5)), [[0, 1], [0, 0]]])
def test_tiny_and_empty_graphs_get_labels(links):
    assert BlockModel(6, random_state=0).fit(links).labels_.shape == (len(links),)


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ([[0, 0.5], [0, 0]], "row 0, column 1: the link weight 0.5"),
        ([[0, 0], [-1, 0]], "row 1, column 0: the link weight -1"),
        ([[0, np.nan], [0, 0]], "nan is not a whole number"),
        (np.ones((2, 3)), "2 × 3, but must be 2 × 2"),
        ("links.csv", "use read_corpus"),
    ],
)
def test_bad_links_are_named(links, message):
    with pytest.raises(LinkTopicsError, match=message):
        BlockModel().fit(links)


def test_self_links_are_reported_and_do_not_count():
    with pytest.warns(LinkTopicsWarning, match="itself: 3"):
        model = BlockModel(1, b=1.0).fit(9 * np.eye(3))
    assert model.omega_[0, 0] == 1 / 4


def test_degree_correction_keeps_hubs_in_their_communities():
    rng = np.random.default_rng(0)
    blocks, fame = np.arange(400) % 2, np.where(np.arange(400) < 40, 12.0, 1.0)
    rates = np.outer(fame, fame) * np.where(blocks[:, None] == blocks, 0.02, 0.004)
    links = np.triu(rng.poisson(rates), 1)
    plain, corrected = (
        BlockModel(2, degree_corrected=choice, random_state=0).fit_predict(links)
        for choice in (False, True)
    )
    assert adjusted_rand_score(blocks, corrected) > 0.85 > adjusted_rand_score(blocks, plain)
