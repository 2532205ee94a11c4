"""Each source of candidates finds a target that no other source would."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from linktopics import LinkTopicModel, read_corpus
from linktopics.ranking.link_graph import LinkPattern
from linktopics.ranking.projection import WordToGraphProjection
from linktopics.ranking.queries import Queries
from linktopics.ranking.retrieval import generate_candidates
from linktopics.ranking.search_index import Index, NewDocuments, SideInformation, predicted_context
from linktopics.suggestions.recommender import Recommender
from tests.linked_texts import GROUPS, linked_model
from tests.saved_models import contents
from tests.vaults import NAMES, mentioning_vault, write

N, QUERY, TARGET, MIDDLE = 80, 0, 1, 2
POPULAR = range(40, N)


def matrix(entries, rows=N):
    dense = np.zeros((rows, N), np.int32)
    for row, column in entries:
        dense[row, column] = 1
    return sparse.csr_array(dense)


def index_with(words=(), links=(), directed=False, **side_info):
    """Each document has a word of its own, and the popular ones are linked in a chain."""
    counts = matrix([*((row, row) for row in range(N)), *words])
    graph = matrix([*((a, b) for a in POPULAR for b in POPULAR if 0 < b - a < 3), *links])
    whole = SimpleNamespace(n_documents=N, settings=SimpleNamespace(seed=0))
    projection = WordToGraphProjection.learn(counts, graph, np.ones(N), np.arange(N), whole)
    side_info = SideInformation(**{name: matrix(own) for name, own in side_info.items()})
    return Index(counts, graph, directed, projection, side_info)


def candidates(index, n=8, new=None, row=QUERY, walks=True):
    queries = Queries(index, new, np.array([row]))
    if not walks:
        queries.text_walks = queries.link_walks = []
    targets, valid = generate_candidates(queries, n, "out" if index.directed else "both")
    return targets[valid].tolist()


def test_without_any_evidence_the_best_linked_documents_fill_the_list():
    found = candidates(index_with())
    assert len(found) == 8 and set(found) <= set(POPULAR)


EVIDENCE = {
    "a shared word": {"words": [(TARGET, QUERY)]},
    "a link of a similar text": {"words": [(MIDDLE, QUERY)], "links": [(MIDDLE, TARGET)]},
    "a common neighbour": {"links": [(QUERY, MIDDLE), (MIDDLE, TARGET)]},
    "the target's title": {"titles": [(TARGET, QUERY)]},
    "the query's title": {"titles": [(QUERY, TARGET)]},
    "a shared reference": {"references": [(QUERY, 5), (TARGET, 5)]},
}


@pytest.mark.parametrize("name", EVIDENCE)
def test_one_piece_of_evidence_makes_a_candidate(name):
    assert TARGET in candidates(index_with(**EVIDENCE[name]))


def test_the_link_back_comes_before_similar_texts():
    alike = [(row, QUERY) for row in range(3, 30)]
    assert TARGET in candidates(index_with(alike, [(TARGET, QUERY)], directed=True), 4, walks=False)


def test_of_equally_similar_texts_the_best_linked_is_kept():
    alike, links = [(row, QUERY) for row in range(1, 5)], [(4, row) for row in range(10, 13)]
    index = index_with(alike, links)
    predicted_context(index)[:] = 0
    assert 4 in candidates(index, n=2, walks=False)


def test_of_equally_similar_texts_the_one_where_the_words_point_is_kept():
    index = index_with([(row, QUERY) for row in range(1, 5)])
    index.context[:] = 0
    index.context[4] = predicted_context(index)[QUERY]
    assert 4 in candidates(index, n=2)


@pytest.mark.parametrize("word", [QUERY, TARGET], ids=["by its words", "by its nearest texts"])
def test_a_new_document_is_a_candidate_of_another(word):
    index = index_with(links=[(QUERY, TARGET)] * (word == TARGET))
    no_links = LinkPattern(*[matrix([], 2)] * 2)
    counts, among = matrix([(0, QUERY), (1, word)], 2), sparse.csr_array((2, 2))
    new = NewDocuments(index, counts, no_links, among, SideInformation())
    new.proxies.data[:] *= word == TARGET
    assert N + 1 in candidates(index, n=30, new=new, row=N)


def test_a_mention_makes_a_candidate_at_both_ends(tmp_path):
    model = LinkTopicModel(2, model="lda", n_sweeps=1, random_state=0)
    fitted = contents(model.fit(read_corpus(write(tmp_path, mentioning_vault()))))
    fitted.index.side_info = fitted.index.side_info._replace(titles=None)
    for n in range(8):
        one, other = fitted.rows[NAMES[n]], fitted.rows[NAMES[n + 40]]
        assert other in candidates(fitted.index, 4, row=one)
        assert one in candidates(fitted.index, 4, row=other)


def test_the_models_own_score_gets_candidates_from_the_block_of_a_query():
    queries = Recommender(contents(linked_model()), scorer="model").queries(np.arange(GROUPS, 40))
    queries.nearest.cosines[:] = 0
    queries.link_walks = []
    targets, valid = generate_candidates(queries, 8, "both")
    assert np.mean((targets % GROUPS == queries.rows[:, None] % GROUPS)[valid]) > 0.9
