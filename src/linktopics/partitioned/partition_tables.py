"""The Arrow tables that hold documents on the workers, and moving their rows by Dask's shuffle.

A table has a row for each document, sorted by `number`, its place in the whole collection. Besides
`id`, `title`, `url` and perhaps `text`, it holds the rows of three sparse matrices, each as two
columns of lists: `words` over the vocabulary, and `cites` and `cited_by` over the numbers. Later
stages add `community` and `placed`.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from dask import delayed
from distributed import Future
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse, canonical
from linktopics.base.atomic import atomic_write
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.training_data import Lexicon
from linktopics.topics.dask_workers import Parcel, Workers, call

MAX_DOCUMENTS = 2**31 - 1  # Numbers have 32 bits.
_PACKETS = pa.schema({"to": pa.int64(), "rows": pa.large_binary()})


def strings(texts: Iterable[str]) -> pa.Array:
    """Arrow holds UTF-8, so a lone surrogate becomes "?"."""
    return pa.array([text.encode("utf-8", "replace") for text in texts], pa.large_string())


def column(table: pa.Table, name: str) -> np.ndarray:
    """A copy, since Numba would compile again for Arrow's read-only arrays."""
    return np.array(table[name].to_numpy())


def with_column(table: pa.Table, name: str, values: Any) -> pa.Table:
    """With the column replaced, or else appended."""
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | {name: values})


def with_matrix(table: pa.Table, name: str, matrix: Sparse) -> pa.Table:
    starts = matrix.indptr.astype(np.int32)
    for heading, entries in ((name, matrix.indices), (f"{name}_weights", matrix.data)):
        lists = pa.ListArray.from_arrays(starts, entries.astype(np.int32, copy=False))
        table = with_column(table, heading, lists)
    return table


def matrix(table: pa.Table, name: str, width: int = MAX_DOCUMENTS) -> Sparse:
    """One of a table's matrices. Its indices are checked, since it may come from a checkpoint."""
    columns, values = (table[heading].combine_chunks() for heading in (name, f"{name}_weights"))
    parts = (np.array(part) for part in (values.flatten(), columns.flatten(), columns.offsets))
    data, indices, starts = parts
    rows = sparse.csr_array((data, indices, starts - starts[0]), (len(table), width))
    rows.check_format()
    return rows


def neighbours(table: pa.Table) -> Sparse:
    """Each document's linked ones, with 1 for a link to it, 2 for one from it, and 3 for both."""
    return matrix(table, "cites").sign() + 2 * matrix(table, "cited_by").sign()


def positions(numbers: IntArray, among: IntArray) -> IntArray:
    """The position of each of `numbers` in `among`, which has no repeats; -1 if it is absent."""
    return pd.Index(among).get_indexer(numbers)


def links_among(table: pa.Table, numbers: IntArray) -> Sparse:
    """The table's links, either way, that join two of the documents `numbers`, in their order."""
    own, found = positions(column(table, "number"), numbers), []
    for name, way in (("cites", 1), ("cited_by", -1)):
        ends = matrix(table, name).tocoo()
        other = positions(ends.col, numbers)
        pairs = (own[ends.row[other >= 0]], other[other >= 0])[::way]
        found.append(sparse.csr_array((ends.data[other >= 0], pairs), (len(numbers),) * 2))
    return canonical(found[0].maximum(found[1]), np.int32)


def as_corpus(table: pa.Table, lexicon: Lexicon) -> Corpus:
    """A table's documents, with the links among them."""
    assert lexicon.tokeniser is not None
    ids, titles, urls = (table[name].to_pylist() for name in ("id", "title", "url"))
    return Corpus(
        ids,
        titles,
        lexicon.words,
        matrix(table, "words", len(lexicon.words)),
        links_among(table, column(table, "number")),
        lexicon.tokeniser,
        table["text"].to_pylist() if "text" in table.column_names else None,
        urls if any(urls) else None,
    )


def write_table(table: pa.Table, path: Path) -> None:
    """Write Parquet in a folder of our own, over whatever an earlier try of this task left."""
    path.unlink(missing_ok=True)
    with atomic_write(path) as file:
        pq.write_table(table, file)


def as_frame(tables: list[Future], schema: pa.Schema) -> dd.DataFrame:
    """The tables as one Dask DataFrame, which copies none of their columns."""
    parts = [delayed(_to_pandas)(table, schema.names) for table in tables]
    meta = _to_pandas(Parcel(schema.empty_table()), schema.names)
    return dd.from_delayed(parts, meta=meta, verify_meta=False)


def as_tables(workers: Workers, frame: dd.DataFrame, function: Any, *shared: Any) -> list[Future]:
    """`function` of each of a frame's partitions, its number, and the `shared` arguments."""
    parts = enumerate(frame.to_delayed())
    tasks = [delayed(call)(Parcel(function), part, n, *map(Parcel, shared)) for n, part in parts]
    return list(workers.client.compute(tasks))


def shuffle(workers: Workers, tables: list[Future], n: int, order: str) -> list[Future]:
    """Move each row to the one of `n` tables that its column `to` names, sorted by `order`.

    A table's rows for one place travel as one cell, since Dask cannot shuffle columns of lists.
    """
    packets = [
        workers.submit(_packed, table, range(n * (not at))) for at, table in enumerate(tables)
    ]
    frame = as_frame(packets, _PACKETS).set_index("to", divisions=[*range(n), n - 1])
    return as_tables(workers, frame, _unpacked, order)


def _to_pandas(table: Parcel, columns: list[str]) -> pd.DataFrame:
    return table.value.select(columns).to_pandas(types_mapper=pd.ArrowDtype)


def _packed(table: pa.Table, at_least: range) -> pa.Table:
    """The places in `at_least` get a packet even without rows, so that they learn the columns."""
    to = column(table, "to")
    order, packets = np.argsort(to, kind="stable"), []
    places = np.union1d(np.flatnonzero(np.bincount(to)), at_least).astype(np.int64)
    for rows in np.split(order, np.searchsorted(to[order], places[1:]))[: len(places)]:
        own, packet = table.drop_columns("to").take(rows), pa.BufferOutputStream()
        with pa.ipc.new_stream(packet, own.schema) as stream:
            stream.write_table(own)
        packets.append(packet.getvalue().to_pybytes())
    return pa.table([places, packets], _PACKETS.names).cast(_PACKETS)


def _unpacked(packets: pd.DataFrame, _: int, order: str) -> pa.Table:
    table = pa.concat_tables(pa.ipc.open_stream(one).read_all() for one in packets["rows"])
    return table.take(np.argsort(table[order].to_numpy(), kind="stable"))
