"""Two ways of taking linked documents together: the client's sample, and the workers' shards.

A uniform sample of a large collection would have next to no links, so `sample_numbers` adds whole
neighbourhoods. It also takes the best linked documents: every shard sees the sample, and so keeps
its links to them. `as_shards` then keeps most other links inside a shard.
"""

import numpy as np
import pyarrow as pa
from distributed import Future

from linktopics.base.arrays import IntArray
from linktopics.partitioned.partition_reading import ReadPartitions
from linktopics.partitioned.partition_tables import (
    column,
    matrix,
    neighbours,
    positions,
    shuffle,
    with_matrix,
)
from linktopics.topics.dask_workers import Workers

# The most documents and tokens of the sample. They bound the client's memory.
SAMPLE_DOCUMENTS, _SAMPLE_TOKENS = 50_000, 6_000_000
# Hubs and uniform seeds each take this share of the sample, and the seeds' neighbours the rest.
_HUB_SHARE, _SEED_SHARE = 0.1, 0.1
# Dense neighbourhoods are clumps, which the search takes for communities. So none is added where a
# uniform sample would have this mean degree.
_ENOUGH_DEGREE = 10
_MOST_NEIGHBOURS = 20  # of one document, so that no hub's neighbourhood fills the sample
_MOST_STEPS = 3  # from the seeds. Uniform documents fill any room that is left.
# A shard's work must pay for its copy of N_kv, and its search index must fit in a worker.
_SHARD_TOKENS, _FEWEST_SHARDS = (400_000, 4_000_000), 4


def sample_numbers(read: ReadPartitions, workers: Workers, rng: np.random.Generator) -> IntArray:
    """The sorted numbers of at most half of the documents."""
    n, seed = int(read.starts[-1]), int(rng.integers(2**32))
    size = max(min(SAMPLE_DOCUMENTS, n * _SAMPLE_TOKENS // int(read.word_tokens.sum()), n // 2), 1)
    uniform, n_hubs = rng.choice(n, size, replace=False), int(_HUB_SHARE * size)
    hubs = workers.each(_best_linked, read.tables, n_hubs)
    hubs = workers.fetch(workers.reduce(_best_of_hubs, hubs))[:, 1]
    front, uniform_degree = uniform[: int(_SEED_SHARE * size) + 1], 2 * read.n_links * size / n**2
    taken = np.union1d(hubs[hubs >= 0], front)
    for _ in range(_MOST_STEPS if uniform_degree < _ENOUGH_DEGREE else 0):
        if len(taken) < size and len(front):
            found = workers.each(_neighbourhoods, read.tables, workers.send(front), seed)
            ends = np.concatenate(workers.gather(found))
            # In a random order of the neighbourhoods, so that only the last one is cut short.
            ends = ends[np.argsort(positions(ends[:, 0], front), kind="stable"), 1]
            front = rng.permutation(_first_new(ends, taken, size))
            taken = np.union1d(taken, front)
    return np.union1d(taken, _first_new(uniform, taken, size))


def gather_sample(tables: list[Future], numbers: IntArray, workers: Workers) -> pa.Table:
    """The documents with these sorted `numbers`, and only the links among them."""
    return pa.concat_tables(workers.gather(workers.each(_rows_of, tables, workers.send(numbers))))


def as_shards(
    tables: list[Future], tokens: IntArray, areas: IntArray, workers: Workers
) -> list[Future]:
    """Regroup the documents into shards of whole communities, which may be empty.

    `tokens` and `areas` are those of each community. One that is larger than a shard is cut by the
    least hash in each document's neighbourhood, which documents with a common neighbour tend to
    share (shingle ordering; Chierichetti, Kumar, Lattanzi, Mitzenmacher and others 2009).
    """
    wanted = np.clip(tokens.sum() / _FEWEST_SHARDS, *_SHARD_TOKENS)
    n_shards, order = max(round(tokens.sum() / wanted), 1), np.argsort(areas, kind="stable")
    widths, starts = tokens / tokens.sum() * n_shards, np.empty(len(tokens))
    starts[order] = np.cumsum(widths[order]) - widths[order]
    addressed = workers.each(_addressed, tables, starts, widths, n_shards)
    return shuffle(workers, addressed, n_shards, "number")


def _best_linked(table: pa.Table, n: int) -> IntArray:
    """Rows of a negated degree and a number, for `n` documents or with -1 for a missing one."""
    hubs = np.column_stack([-np.diff(neighbours(table).indptr), column(table, "number")])
    return _best_of_hubs(np.full((n, 2), [0, -1]), hubs[hubs[:, 0] < 0])


def _best_of_hubs(*parts: IntArray) -> IntArray:
    hubs = np.concatenate(parts)
    return hubs[np.lexsort(hubs.T[::-1])[: len(parts[0])]]


def _neighbourhoods(table: pa.Table, front: IntArray, seed: int) -> IntArray:
    """Rows of a document in `front` and one of its neighbours."""
    table = table.filter(positions(column(table, "number"), front) >= 0)
    linked = neighbours(table)
    rows, degrees = linked.tocoo().row, np.diff(linked.indptr)
    kept = np.random.default_rng(seed).random(linked.nnz) * degrees[rows] < _MOST_NEIGHBOURS
    return np.column_stack([column(table, "number")[rows[kept]], linked.indices[kept]])


def _first_new(candidates: IntArray, taken: IntArray, size: int) -> IntArray:
    """The first distinct `candidates` that are not `taken`, until there are `size` in all."""
    new = candidates[~np.isin(candidates, taken)]
    return new[np.sort(np.unique(new, return_index=True)[1])][: max(size - len(taken), 0)]


def _rows_of(table: pa.Table, numbers: IntArray) -> pa.Table:
    table = table.filter(positions(column(table, "number"), numbers) >= 0)
    for name in ("cites", "cited_by"):
        links = matrix(table, name)
        links.data[positions(links.indices, numbers) < 0] = 0
        links.eliminate_zeros()
        table = with_matrix(table, name, links)
    return table


def _addressed(table: pa.Table, starts: np.ndarray, widths: np.ndarray, n_shards: int) -> pa.Table:
    """With each document's shard. A community spans `widths` shards from `starts`."""
    labels, linked = column(table, "community"), neighbours(table)
    shingles = _hashed(column(table, "number"))
    np.minimum.at(shingles, linked.tocoo().row, _hashed(linked.indices))
    places = np.where(widths[labels] > 1, _hashed(shingles) / 2**32, 0.5)
    shards = (starts[labels] + places * widths[labels]).astype(np.int64).clip(max=n_shards - 1)
    return table.drop_columns("text").append_column("to", pa.array(shards))


def _hashed(numbers: IntArray) -> IntArray:
    """32 bits, by Fibonacci hashing."""
    return numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
