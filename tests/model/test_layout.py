"""The map's regions and places."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import Delaunay, KDTree

from linktopics import LinkTopicModel
from linktopics.describing import layout as layout_module
from linktopics.describing import treemap
from linktopics.describing.layout import POOLED, UNPLACED, lay_out
from linktopics.describing.treemap import divide_region
from linktopics.naming.profiles import placed_documents
from tests.saved_models import contents
from tests.small_models import KINDS, small_model

N = 400


def inside(outline, points):
    return Delaunay(outline).find_simplex(points) >= 0


@cache
def on_a_sheet(evidence, seed=0):
    """Documents lie on a hidden sheet, which only their words or only their links reveal."""
    rng = np.random.default_rng(seed)
    hidden = rng.random((N, 2))
    distances = np.linalg.norm(hidden[:, None] - hidden, axis=2)
    rates = np.exp(-((distances / 0.15) ** 2)) if evidence == "words" else np.full((N, N), 0.05)
    links = (distances < 0.12) & (rng.random((N, N)) < 0.5) & (evidence == "links")
    model = LinkTopicModel(4, n_blocks=4, n_sweeps=5, ranker=False, random_state=0)
    model.fit(rng.poisson(rates), links=sparse.csr_array(np.triu(links, 1).astype(int)))
    return contents(model), distances


@pytest.mark.parametrize("evidence", ["words", "links"])
def test_neighbours_are_more_alike_than_at_random_places_in_the_finest_community(evidence):
    fitted, distances = on_a_sheet(evidence)
    places, finest = lay_out(fitted).places, fitted.fit.levels[:, -1]
    shuffled, rng = places.copy(), np.random.default_rng(0)
    for group in np.unique(finest):
        shuffled[finest == group] = rng.permutation(places[finest == group])

    def between_neighbours(points):
        return np.take_along_axis(distances, KDTree(points).query(points, 5)[1][:, 1:], 1).mean()

    assert between_neighbours(places) < 0.8 * between_neighbours(shuffled)


@pytest.mark.parametrize("seed", range(4))
def test_documents_near_each_other_across_a_border_are_more_alike_than_others_across_one(seed):
    fitted, distances = on_a_sheet("words", seed)
    places = lay_out(fitted).places
    on_map = np.linalg.norm(places[:, None] - places, axis=2)
    across = fitted.fit.labels[:, None] != fitted.fit.labels
    near = across & (on_map < np.quantile(on_map[across], 0.02))
    assert distances[near].mean() < 0.7 * distances[across].mean()


@pytest.mark.parametrize("kind", [*KINDS, "nested"])
def test_each_region_holds_its_documents_and_no_others(kind):
    fitted = on_a_sheet("words")[0] if kind == "nested" else contents(small_model(kind))
    layout = lay_out(fitted)
    levels = layout.labels[:, None] if kind == "lda" else fitted.fit.levels
    placed = layout.labels >= 0 if kind == "lda" else placed_documents(fitted.fit)
    levels = np.where(placed[:, None], levels, UNPLACED)
    assert len(layout.regions) == sum(len(np.unique(column)) for column in levels.T)
    for region in layout.regions:
        members = levels[:, region.level] == region.number
        assert np.array_equal(inside(region.outline, layout.places), members)
    assert len(np.unique(layout.places.round(), axis=0)) == len(layout.places)
    assert np.array_equal(layout.places, lay_out(replace(fitted)).places)


def test_a_model_without_communities_is_mapped_by_main_topic():
    model = small_model("lda")
    assert np.array_equal(lay_out(contents(model)).labels, model.doc_topics_.argmax(axis=1))


def test_groups_past_the_limit_share_a_region(monkeypatch):
    monkeypatch.setattr(layout_module, "MAX_REGIONS", 5)
    regions = lay_out(contents(small_model("components"))).regions
    assert [(one.number, len(one.rows)) for one in regions[:2]] == [(POOLED, 16), (0, 100)]


@pytest.mark.parametrize("seed", range(6))
def test_cells_fill_the_region_in_proportion_and_the_smallest_keeps_some_room(seed):
    rng, region = np.random.default_rng(seed), treemap.oval(16, 10)
    sizes = rng.pareto(0.7, rng.integers(2, 20)) + 1
    seeds = rng.normal(size=(len(sizes), 2)) * (seed % 3 > 0)  # At times all in one spot.
    shares = np.array([treemap.area(cell) for cell in divide_region(region, seeds, sizes)])
    shares /= treemap.area(region)
    assert shares.sum() == pytest.approx(1)
    assert np.allclose(shares, sizes / sizes.sum(), rtol=0.3, atol=0.3 / len(sizes))
    assert shares.min() > 0.15 / len(sizes)
