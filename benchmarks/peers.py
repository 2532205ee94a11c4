"""Other programs' topic models on one thread. Each returns its fitting time and its topics."""

import time

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.harness import token_lists


def tomotopy_lda(counts, links, n_topics: int, sweeps: int):
    import tomotopy

    model = tomotopy.LDAModel(k=n_topics, seed=0)
    for words in filter(None, token_lists(counts)):
        model.add_doc(words)
    model.train(0, workers=1)
    start = time.perf_counter()
    model.train(sweeps, workers=1)
    seconds = time.perf_counter() - start
    topics = [model.get_topic_word_dist(topic) for topic in range(n_topics)]
    return seconds, _in_our_columns(topics, model.used_vocabs, counts.shape[1])


def gensim_lda(counts, links, n_topics: int, passes: int):
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    documents = list(Sparse2Corpus(sparse.csr_matrix(counts), documents_columns=False))
    words = {column: str(column) for column in range(counts.shape[1])}
    start = time.perf_counter()
    with threadpool_limits(1):
        model = LdaModel(documents, n_topics, words, passes=passes, eval_every=None, random_state=0)
    return time.perf_counter() - start, model.get_topics()


def topica_rtm(counts, links, n_topics: int, iterations: int):
    """Set RAYON_NUM_THREADS=1 before the first import."""
    import topica

    pairs = np.transpose(sparse.triu(links + links.T).nonzero()).tolist()
    model, documents = topica.RTM(n_topics, inference="gibbs", seed=0), token_lists(counts)
    start = time.perf_counter()
    model.fit(documents, [tuple(pair) for pair in pairs], iters=iterations, progress=False)
    seconds = time.perf_counter() - start
    return seconds, _in_our_columns(model.topic_word, model.vocabulary, counts.shape[1])


def _in_our_columns(topics, words, n_words: int) -> np.ndarray:
    phi = np.zeros((len(topics), n_words))
    phi[:, [int(word) for word in words]] = topics
    return phi
