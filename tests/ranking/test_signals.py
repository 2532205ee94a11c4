from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from linktopics import LinkTopicsError, load
from linktopics.ranking import queries
from linktopics.ranking.embeddings import StoredEmbeddings
from linktopics.ranking.link_graph import LinkPattern
from linktopics.ranking.network import feature_group
from linktopics.ranking.queries import Queries
from linktopics.ranking.ranker import RANKER_SIGNALS, RANKER_VERSION
from linktopics.ranking.scorer import compute_features
from linktopics.ranking.search_index import ROW_VIEWS, Index, NewDocuments, SideInformation
from linktopics.ranking.signals.untrained import relatedness
from linktopics.suggestions.recommender import Recommender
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


@pytest.mark.parametrize("is_new", [False, True], ids=["fitted", "new"])
def test_one_question_builds_few_rows_and_gets_the_answer_of_the_whole_index(monkeypatch, is_new):
    fitted = contents(linked_model(directed=True))
    vectors = np.random.default_rng(0).standard_normal((N + 1, 5), np.float32)
    ranker = replace(fitted.ranker, titles=fitted.fit.counts.sign())
    fitted = replace(fitted, ranker=ranker, embedded=StoredEmbeddings.own(vectors[:N]))

    def features(rows_per_query):
        monkeypatch.setattr(queries, "_ROWS_PER_QUERY", rows_per_query)
        new = {"new": fitted.fit.counts[[3]], "embeddings": vectors[N:]} if is_new else {}
        recommender = Recommender(replace(fitted), **new)
        asked = recommender.queries(np.array([N if is_new else 7]))
        targets = np.array([[40, 0, recommender.n_documents - 1, 40, 9]])
        found = compute_features([*RANKER_SIGNALS, *relatedness(1).signals], asked, targets)
        return found, len(asked.index.cache)

    (few, n_built), (whole, n_views) = features(1), features(N)
    assert n_built == n_views - len(ROW_VIEWS)
    np.testing.assert_equal(few, whole)


def test_a_ranker_of_a_later_version_asks_for_an_upgrade(tmp_path):
    fitted = contents(linked_model())
    replace(fitted, ranker=replace(fitted.ranker, version=RANKER_VERSION + 1)).save(
        tmp_path / "new.ltm"
    )
    with pytest.raises(LinkTopicsError, match=f"version {RANKER_VERSION + 1}.*Upgrade linktopics"):
        load(tmp_path / "new.ltm")
