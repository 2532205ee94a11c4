"""A small collection whose topics and blocks are known."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.corpus.corpus import Corpus
from linktopics.corpus.tokeniser import Tokeniser


class Planted(NamedTuple):
    corpus: Corpus
    blocks: np.ndarray
    topics: np.ndarray


def plant(n=120, groups=4, seed=0, length=40):
    """Each block favours one topic, and each topic has ten words of its own."""
    rng = np.random.default_rng(seed)
    vocabulary = [f"{chr(97 + k)}word{chr(97 + v)}" for k in range(groups) for v in range(10)]
    topics = np.kron(np.eye(groups), np.ones(10)) * rng.uniform(0.5, 1.5, 10 * groups)
    topics /= topics.sum(axis=1, keepdims=True)
    blocks = np.arange(n) % groups
    theta = [rng.dirichlet(0.2 + 4 * np.eye(groups)[block]) for block in blocks]
    counts = np.array([rng.multinomial(length, shares @ topics) for shares in theta])
    links = rng.poisson(np.where(blocks[:, None] == blocks, 20 / n, 0.4 / n)) * (1 - np.eye(n))
    ids = [f"doc{row}" for row in range(n)]
    texts = [" ".join(np.repeat(vocabulary, row)) for row in counts]
    matrices = (sparse.csr_array(table.astype(np.int32)) for table in (counts, links))
    titles = [f"Title {row}" for row in range(n)]
    return Planted(Corpus(ids, titles, vocabulary, *matrices, Tokeniser(), texts), blocks, topics)


def same_tree(one, other):
    """Whether two stored trees are equal, bit for bit."""
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same_tree(one[key], other[key]) for key in one)
    if sparse.issparse(one):
        return one.shape == other.shape and (one != other).nnz == 0
    return np.array_equal(one, other)
