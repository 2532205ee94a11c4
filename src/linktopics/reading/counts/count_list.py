"""A long table of counts: document, word, count, as tidytext keeps them, or baskets of items."""

from array import array
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from linktopics.reading.counts.count_table import read_count
from linktopics.reading.documents import Documents
from linktopics.reading.files import limits
from linktopics.reading.options import Context
from linktopics.reading.tables import names
from linktopics.reading.tables.cells import as_id
from linktopics.reading.tables.table import Table


def recognises(table: Table) -> bool:
    return len(table.columns) <= 4 and _is_complete(table)


def read(tables: Sequence[Table], context: Context) -> Documents:
    ids: dict[str, int] = {}
    words: dict[str, int] = {}
    rows, columns, counts = array("i"), array("i"), array("q")
    for table in tables:
        id_column, word_column, count_column = _columns(table)
        if id_column is None or word_column is None or not _is_complete(table):
            raise table.error("it lacks one of the columns document, word and count. Rename them.")
        for row, cells in table.rows():
            id_, word = as_id(cells[id_column]), as_id(cells[word_column])
            if not (id_ and word):
                raise table.error("it has no document or no word. Fill it in, or remove it.", row)
            rows.append(ids.setdefault(id_, len(ids)))
            columns.append(words.setdefault(word, len(words)))
            counts.append(
                1 if count_column is None else read_count(cells[count_column], table.name, row)
            )
    matrix = sparse.csr_array((counts, (rows, columns)), (len(ids), len(words)), np.int64)
    if matrix.data.max(initial=0) > limits.COUNT:
        raise tables[0].error(f"a word's counts add up to over {limits.COUNT:,}. Scale them down.")
    matrix.eliminate_zeros()
    return Documents(list(ids), [""] * len(ids), counts=matrix.astype(np.int32), words=list(words))


def _columns(table: Table) -> tuple[int | None, int | None, int | None]:
    return (
        table.find(names.BASKET + names.ID),
        table.find(names.WORD + names.ITEM),
        table.find(names.COUNT + names.QUANTITY),
    )


def _is_complete(table: Table) -> bool:
    """Where a basket and an item are all there is, each row counts once."""
    id_column, word_column, count_column = _columns(table)
    if id_column is None or word_column in (None, id_column):
        return False
    return count_column is not None or (
        len(table.columns) == 2 and table.find(names.BASKET) is not None
    )
