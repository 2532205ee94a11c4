"""Generated collections with planted topics and blocks, Zipf words and heavy-tailed degrees."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.corpus.corpus import Corpus
from linktopics.corpus.tokeniser import Tokeniser

_DOCUMENTS_PER_BATCH = 20_000
_TOPICS_PER_DOCUMENT = 4


class Planted(NamedTuple):
    corpus: Corpus
    blocks: np.ndarray
    topics: np.ndarray  # topics × words


def generate(n_documents: int, **options) -> Corpus:
    return plant(n_documents, **options).corpus


def plant(
    n_documents: int,
    *,
    n_topics: int = 100,
    n_blocks: int = 100,
    n_words: int = 30_000,
    length: int = 50,
    links_per_document: float = 5.0,
    inside: float = 0.7,
    hub: int = 0,
    seed: int = 0,
) -> Planted:
    """`inside` is the share of links within a block. `hub` adds that many links to document 0."""
    rng = np.random.default_rng(seed)
    zipf = 1.0 / (np.arange(n_words) + 10.0)
    topics = zipf * rng.gamma(0.05, size=(n_topics, n_words))
    topics /= topics.sum(axis=1, keepdims=True)
    block_topics = rng.dirichlet(np.full(n_topics, 3.0 / n_topics), n_blocks)
    blocks = rng.choice(n_blocks, n_documents, p=rng.dirichlet(np.full(n_blocks, 10.0)))
    batches = np.array_split(blocks, -(-n_documents // _DOCUMENTS_PER_BATCH))
    word_tables, topic_tables = topics.cumsum(axis=1), block_topics.cumsum(axis=1)
    counts = sparse.vstack(
        [_counts(batch, topic_tables, word_tables, length, rng) for batch in batches], format="csr"
    )
    links = _links(blocks, round(links_per_document * n_documents), inside, hub, rng)
    ids = [f"d{row}" for row in range(n_documents)]
    vocabulary = [f"w{word}" for word in range(n_words)]
    return Planted(Corpus(ids, ids, vocabulary, counts, links, Tokeniser()), blocks, topics)


def _draw(tables: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each entry of `rows`, a draw from that row of the cumulative `tables`."""
    drawn = np.empty(len(rows), np.int32)
    order = np.argsort(rows.astype(np.int16), kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(rows))[:-1])
    for table, group in zip(tables, groups, strict=False):
        drawn[group] = np.searchsorted(table, rng.random(len(group)) * table[-1])
    return drawn


def _counts(blocks, topic_tables, word_tables, length, rng) -> sparse.csr_array:
    n = len(blocks)
    own = _draw(topic_tables, np.repeat(blocks, _TOPICS_PER_DOCUMENT), rng).reshape(n, -1)
    lengths = 1 + rng.poisson(rng.gamma(4.0, (length - 1) / 4.0, n))
    documents = np.repeat(np.arange(n, dtype=np.int32), lengths)
    slots = (rng.random(len(documents)) ** 2 * _TOPICS_PER_DOCUMENT).astype(int)
    words = _draw(word_tables, own[documents, slots], rng)
    ones = np.ones(len(words), np.int32)
    return sparse.csr_array((ones, (documents, words)), (n, word_tables.shape[1]))


def _links(blocks, n_links, inside, hub, rng) -> sparse.csr_array:
    n = len(blocks)
    order = np.argsort(blocks, kind="stable")
    fame = np.concatenate([[0.0], np.cumsum(1.0 + rng.pareto(1.6, n))])
    edges = fame[np.concatenate([[0], np.cumsum(np.bincount(blocks))])]
    source = rng.integers(n, size=n_links)
    near = rng.random(n_links) < inside
    low = np.where(near, edges[blocks[source]], 0.0)
    high = np.where(near, edges[blocks[source] + 1], fame[-1])
    target = order[np.searchsorted(fame, rng.uniform(low, high), "right").clip(1, n) - 1]
    source = np.concatenate([source, rng.choice(n, hub, replace=False)]).astype(np.int32)
    target = np.concatenate([target, np.zeros(hub, int)]).astype(np.int32)
    kept = source != target
    return sparse.csr_array((np.ones(kept.sum(), np.int32), (source[kept], target[kept])), (n, n))
