from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from linktopics import LinkTopicsError, load
from linktopics.ranking.link_graph import LinkPattern
from linktopics.ranking.network import feature_group
from linktopics.ranking.queries import Queries
from linktopics.ranking.ranker import RANKER_SIGNALS, RANKER_VERSION
from linktopics.ranking.scorer import compute_features
from linktopics.ranking.search_index import Index, NewDocuments, SideInformation
from tests.linked_texts import linked_model, linked_texts
from tests.ranking.plain_features import PlainFeatures, unit
from tests.saved_models import contents

N, NEW = 200, 12


@pytest.fixture(scope="module")
def found_and_plain():
    """For a directed model with titles and embeddings, which has every feature."""
    rng, fitted = np.random.default_rng(0), contents(linked_model(directed=True))
    fit, n_words = fitted.fit, len(fitted.vocabulary)
    counts = np.vstack([fit.counts.toarray(), linked_texts(NEW, seed=1).counts.toarray()])
    counts[-1] = 0
    own = (rng.random((2, NEW, N)) < 0.02) & (np.arange(NEW) % 3 > 0)[:, None]
    among, known = np.eye(NEW, k=2), fit.links.toarray() > 0
    titles = rng.poisson(0.01, counts.shape)
    vectors = unit(rng.standard_normal((N + NEW, 5), np.float32))
    stems = rng.integers(n_words // 2, size=n_words, dtype=np.int32)
    projection = replace(fitted.ranker.projection, stems=stems)

    side_info = SideInformation(sparse.csr_array(titles), vectors)
    index = Index(fit.counts, fit.links, True, projection, side_info.take(np.arange(N)), fit)
    new_counts, out, into, within = (
        sparse.csr_array(part, dtype=np.int32) for part in (counts[N:], *own, among)
    )
    new = NewDocuments(
        index, new_counts, LinkPattern(out, into), within, side_info.take(N + np.arange(NEW))
    )

    def found(rows):
        targets = np.tile(np.arange(N + NEW), (len(rows), 1))
        return compute_features(RANKER_SIGNALS, Queries(index, new, rows), targets)

    plain = PlainFeatures(
        counts, np.vstack([known, own[0]]), np.vstack([known.T, own[1]]), projection
    )
    expected = plain.of_words() | plain.of_similar() | plain.of_neighbours() | plain.of_traits()
    expected |= plain.of_links_back(among) | plain.of_titles(titles) | plain.of_meaning(vectors)
    return found, expected


@pytest.mark.parametrize("rows", [np.arange(0, N, 9), N + np.arange(NEW)], ids=["fitted", "new"])
def test_every_feature_equals_its_plain_definition(found_and_plain, rows):
    found, expected = found_and_plain
    columns = found(rows)
    assert columns.keys() == expected.keys()
    for name, values in columns.items():
        plain = np.broadcast_to(expected[name], (N + NEW, N + NEW))[rows]
        assert np.ptp(expected[name] * 1.0) > 0, name
        assert values.dtype == np.float32 and (values.shape[1] == 1) == (
            feature_group(name) == "query"
        )
        np.testing.assert_allclose(values + 0 * plain, plain, 1e-4, 1e-4, err_msg=name)


def test_a_ranker_of_a_later_version_asks_for_an_upgrade(tmp_path):
    fitted = contents(linked_model())
    replace(fitted, ranker=replace(fitted.ranker, version=RANKER_VERSION + 1)).save(
        tmp_path / "new.ltm"
    )
    with pytest.raises(LinkTopicsError, match=f"version {RANKER_VERSION + 1}.*Upgrade linktopics"):
        load(tmp_path / "new.ltm")
