from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from linktopics import LinkTopicsError, load
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import features, kind_of
from linktopics.ranking.index.index import Index
from linktopics.ranking.index.inputs import Newcomers, OptionalInputs
from linktopics.ranking.index.new_profiles import NewProfiles
from linktopics.ranking.signals.versions import EFFORT, NEWEST, SIGNALS
from tests.linked_texts import linked_model, linked_texts
from tests.ranking.plain_features import PlainFeatures, unit

N, NEW = 200, 12


@pytest.fixture(scope="module")
def found_and_plain():
    """For a directed model with titles and embeddings, which has every feature."""
    rng, fitted = np.random.default_rng(0), linked_model(directed=True)._fitted
    fit, n_words = fitted.fit, len(fitted.vocabulary)
    counts = np.vstack([fit.counts.toarray(), linked_texts(NEW, seed=1).counts.toarray()])
    counts[-1] = 0
    own = (rng.random((2, NEW, N)) < 0.02) & (np.arange(NEW) % 3 > 0)[:, None]
    among, known = np.eye(NEW, k=2), fit.links.toarray() > 0
    titles = rng.poisson(0.01, counts.shape)
    vectors = unit(rng.standard_normal((N + NEW, 5), np.float32))
    stems = rng.integers(n_words // 2, size=n_words, dtype=np.int32)
    projection = replace(fitted.ranker.projection, stems=stems)

    optional = OptionalInputs(sparse.csr_array(titles), vectors)
    index = Index(fit.counts, fit.links, True, projection, optional.take(np.arange(N)), fit)
    matrices = (sparse.csr_array(part, dtype=np.int32) for part in (counts[N:], *own, among))
    new = NewProfiles(index, Newcomers(*matrices, optional.take(N + np.arange(NEW))))

    def found(version, rows):
        targets = np.tile(np.arange(N + NEW), (len(rows), 1))
        return features(SIGNALS[version], Queries(index, new, rows, EFFORT[version]), targets)

    plain = PlainFeatures(
        counts, np.vstack([known, own[0]]), np.vstack([known.T, own[1]]), projection
    )
    documents = zip(index.documents, new.documents, strict=True)
    topics, _, blocks = (sparse.vstack(parts).toarray() for parts in documents)
    expected = plain.of_words() | plain.of_similar() | plain.of_neighbours() | plain.of_traits()
    expected |= plain.of_links_back(among) | plain.of_titles(titles) | plain.of_meaning(vectors)
    return found, expected | plain.of_topic_model(fit, topics, blocks)


@pytest.mark.parametrize("version", SIGNALS)
@pytest.mark.parametrize("rows", [np.arange(0, N, 9), N + np.arange(NEW)], ids=["fitted", "new"])
def test_every_feature_equals_its_plain_definition(found_and_plain, rows, version):
    found, expected = found_and_plain
    for name, values in found(version, rows).items():
        plain = np.broadcast_to(expected[name], (N + NEW, N + NEW))[rows]
        assert np.ptp(expected[name] * 1.0) > 0, name
        assert values.dtype == np.float32 and (values.shape[1] == 1) == (kind_of(name) == "query")
        np.testing.assert_allclose(values + 0 * plain, plain, 1e-4, 1e-4, err_msg=name)


def test_the_first_version_keeps_all_its_features(found_and_plain):
    found, _ = found_and_plain
    assert len(found(1, np.arange(1))) == 58 + 4 + 7 + 2  # With directions, titles, embeddings.


def test_a_ranker_of_a_later_version_asks_for_an_upgrade(tmp_path):
    fitted = linked_model()._fitted
    replace(fitted, ranker=replace(fitted.ranker, version=NEWEST + 1)).save(tmp_path / "new.ltm")
    with pytest.raises(LinkTopicsError, match=f"version {NEWEST + 1}.*Upgrade linktopics"):
        load(tmp_path / "new.ltm")
