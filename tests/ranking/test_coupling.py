"""The ranker's signal of shared references."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from linktopics.corpus.references import CitedWork, CitedWorks, References
from linktopics.ranking.queries import Queries
from linktopics.ranking.ranker import side_information
from linktopics.ranking.scorer import compute_features
from linktopics.ranking.search_index import Index
from linktopics.ranking.signals.link_signals import COUPLING
from tests.linked_texts import estimator, linked_texts


def with_references(corpus, outside):
    n, width = outside.shape
    cites = sparse.csr_array(np.hstack([corpus.links.toarray(), outside]).astype(np.int32))
    works = CitedWorks.of([CitedWork(title=f"Work {number}") for number in range(n + width)])
    rows = np.append(np.arange(n), [-1] * width).astype(np.int32)
    return replace(corpus, references=References(cites, works, rows))


def test_features_equal_their_plain_definitions_and_ignore_references_to_documents():
    outside = np.random.default_rng(0).random((200, 90)) < np.linspace(0.02, 0.2, 90)
    corpus = with_references(linked_texts(), outside)
    side_info = side_information(None, None, corpus.references)
    queries = Queries(
        Index(corpus.counts, corpus.links, True, None, side_info), None, np.arange(200)
    )
    found = compute_features([COUPLING], queries, np.tile(np.arange(200), (200, 1)))

    weighted = outside * np.log(201 / outside.sum(axis=0))
    weighted /= np.linalg.norm(weighted, axis=1, keepdims=True)
    cosines, links = weighted @ weighted.T, corpus.links.toarray()
    others = np.square(cosines - np.eye(200))
    expected = {
        "coupling.shared": outside.astype(int) @ outside.T,
        "coupling.cosine": cosines / 0.02,
        "coupling.out": others @ links / 0.002,
        "coupling.in": others @ links.T / 0.002,
        "target.references": np.tile(outside.sum(axis=1), (200, 1)),
        "query.references": outside.sum(axis=1, keepdims=True),
    }
    assert found.keys() == expected.keys()
    for name, plain in expected.items():
        np.testing.assert_allclose(found[name], np.log1p(plain), 1e-4, 1e-4, err_msg=name)


def test_links_that_only_shared_references_show_are_suggested_for_that_reason():
    """Each document is linked with a partner in another group, with which it shares three works."""
    partner = np.arange(200) ^ 1
    links = np.zeros((200, 200), np.int32)
    links[np.arange(20, 200, 2), partner[20::2]] = 1
    corpus = replace(linked_texts(), links=sparse.csr_array(links))
    corpus = with_references(corpus, np.kron(np.eye(100), np.ones((2, 3))))
    model = estimator(model="lda", n_blocks=None, n_sweeps=2).fit(corpus)
    for row in range(20):
        (best,) = model.suggest(f"doc{row}", n=1)
        assert (best.target, best.reasons[0]) == (f"doc{partner[row]}", "cite 3 of the same works")
