import networkx as nx
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from linktopics.evaluation import baselines
from tests.linked_texts import linked_texts

CLUB = nx.karate_club_graph()
GRAPH = nx.to_scipy_sparse_array(CLUB, weight=None).astype(bool)


def test_adamic_adar_equals_that_of_networkx():
    expected = [score for *_, score in nx.adamic_adar_index(CLUB, [(0, t) for t in range(1, 34)])]
    np.testing.assert_allclose(baselines.adamic_adar(GRAPH)(np.array([0]))[0, 1:], expected)


def test_personalised_pagerank_equals_that_of_networkx():
    expected = nx.pagerank(CLUB, personalization={5: 1}, weight=None, tol=1e-10, max_iter=500)
    found = baselines.pagerank(GRAPH)(np.array([2, 5]))[1]
    np.testing.assert_allclose(found, list(expected.values()), atol=1e-3)


def test_spread_tfidf_equals_its_plain_definition():
    vectors, linked = baselines.tfidf_vectors(linked_texts(34).counts, 34), GRAPH.toarray()
    plain, degrees = vectors.toarray(), linked.sum(axis=1)
    spread = plain + [plain[neighbours].mean(axis=0) for neighbours in linked]
    spread /= np.linalg.norm(spread, axis=1, keepdims=True)
    found = baselines.spread_tfidf(vectors, GRAPH, degrees)(np.array([3, 20]))
    np.testing.assert_allclose(found, spread[[3, 20]] @ spread.T * (1 + degrees) ** 0.25, atol=1e-6)


def test_tfidf_takes_its_idf_from_the_training_documents():
    corpus = linked_texts()
    peer = TfidfVectorizer(sublinear_tf=True, vocabulary=corpus.vocabulary).fit(corpus.texts[:50])
    vectors = peer.transform(corpus.texts)
    found = baselines.tfidf(baselines.tfidf_vectors(corpus.counts, 50))(np.array([70]))
    np.testing.assert_allclose(found, (vectors[70] @ vectors.T).toarray(), atol=1e-6)
