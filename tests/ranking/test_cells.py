from dataclasses import replace

import numpy as np

from linktopics.base.sparse_rows import unit_rows
from linktopics.ranking import search_index
from linktopics.ranking.embeddings import StoredEmbeddings
from linktopics.ranking.search_index import Cells
from linktopics.suggestions import recommender
from tests.linked_texts import linked_model
from tests.saved_models import contents


def test_a_few_cells_hold_nearly_all_the_nearest_points(monkeypatch):
    monkeypatch.setattr(search_index, "_PROBES", 4)
    rng = np.random.default_rng(0)
    points = rng.standard_normal((40, 32))[rng.integers(40, size=8_000)]
    points = unit_rows((points + 0.5 * rng.standard_normal(points.shape)).astype(np.float32))
    points[-1_000:] = 0  # Documents without text all fall into one cluster.
    cells = Cells.of(points)
    assert np.array_equal(np.sort(cells.rows[cells.rows >= 0]), np.arange(len(points)))
    exact = np.argsort(-points[:100] @ points.T, axis=1)[:, :20]
    assert np.mean(list(map(np.isin, exact, cells.nearest(points[:100], 20)))) > 0.95


def test_a_long_list_searches_cells_and_is_exact_if_it_reads_them_all(monkeypatch):
    fitted = contents(linked_model())
    vectors = fitted.index.lsa.copy()
    vectors[:100] = 0
    fitted = replace(fitted, embedded=StoredEmbeddings.own(vectors))
    asked, found = recommender.Recommender(fitted), []
    for by_cells in (False, True):
        nearest = asked.queries(np.arange(200), by_cells=by_cells).nearest_in_meaning
        found.append((nearest.cosines, nearest.rows * (nearest.cosines > 0)))
    np.testing.assert_equal(*found)

    monkeypatch.setattr(recommender, "_MANY", 100)
    monkeypatch.setattr("linktopics.ranking.retrieval.n_scored", lambda *_: 20)
    for rows, searches_cells in ((np.arange(100), False), (None, True)):
        recommender.Recommender(fresh := replace(fitted)).related(rows, 3)
        assert ("cells" in vars(fresh.index)) == searches_cells
