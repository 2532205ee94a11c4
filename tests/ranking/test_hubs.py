"""A hub must not make memory quadratic. The peaks are tracemalloc's, so they do not vary."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
from scipy import sparse

from linktopics import Corpus, LinkTopicModel
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.evaluation.baselines import spread_tfidf
from linktopics.ranking.link_graph import WalkGraph
from linktopics.ranking.projection import word_lift

N = 2_000
DENSE = 4 * N * N  # The bytes of the values alone in a matrix of documents × documents.


@cache
def corpus(hub):
    """Each note mentions and links to the next. The hub, note 0, does so for every note."""
    names = [f"name{row}" for row in range(N)]
    links = sparse.lil_array(sparse.eye_array(N, k=1, dtype=np.int32))
    if hub:
        links[0, 1:] = 1
    links = sparse.csr_array(links)
    counts = sparse.csr_array(links + sparse.eye_array(N, dtype=np.int32))
    texts = [", ".join(names[word] for word in row) for row in counts.tolil().rows]
    ids = [f"doc{row}" for row in range(N)]
    return Corpus(ids, names, names, counts, links, Tokeniser(), texts)


@cache
def model(hub):
    return LinkTopicModel(2, model="lda", n_sweeps=1, random_state=0, n_jobs=1).fit(corpus(hub))


def graph(hub):
    return WalkGraph(corpus(hub).links)


def peak(step, hub):
    model(hub)
    tracemalloc.start()
    try:
        step(hub)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


STEPS = {
    "suggest": lambda hub: model(hub).suggest("doc7"),
    "reasons": lambda hub: model(hub).related("doc0", n=N),
    "word lift": lambda hub: word_lift(corpus(hub).counts, graph(hub)),
    "baseline": lambda hub: spread_tfidf(corpus(hub).counts, graph(hub).both, graph(hub).degree),
}


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
@pytest.mark.parametrize("name", STEPS)
def test_a_hub_adds_far_less_memory_than_a_dense_matrix(name):
    without = peak(STEPS[name], hub=False)
    assert peak(STEPS[name], hub=True) - without < DENSE / 2
