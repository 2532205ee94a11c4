"""Data frames of texts and lists of links, read for an estimator as `read_corpus` reads them.

A frame whose columns all hold numbers is a table of counts, and passes through unchanged. The
readers are imported late, since most calls are given a `Corpus` or a matrix.
"""

from collections.abc import Iterator, Mapping, Set
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.inputs import GivenDocuments, column_labels, row_labels
from linktopics.corpus.training_data import Lexicon, training_corpus
from linktopics.files.context import Context, Options
from linktopics.files.findings import Findings
from linktopics.model.fitted import FittedModel
from linktopics.model.source_record import Sources
from linktopics.topics.checkpoints import Checkpoint


def corpus_to_fit(
    X: Any, y: Any = None, *, links: Any = None, vocabulary: Any = None
) -> tuple[Corpus, Lexicon]:
    """`training_corpus`, which here also takes a frame of texts and a list of links."""
    from linktopics.reading.read import read_corpus, read_links

    edges, matrix = (links, None) if _is_edge_list(links) else (None, links)
    if _has_text(X):
        X, edges = read_corpus(X, links=edges), None
    corpus, lexicon = training_corpus(X, y, links=matrix, vocabulary=vocabulary)
    if edges is None:
        return corpus, lexicon
    context = Context(Options(known_ids=corpus.ids, links_given=True))
    rows = {id_: row for row, id_ in enumerate(corpus.ids)}
    found = [(rows[one], rows[other], n) for one, other, n in read_links(edges, context)]
    for concern in context.findings.concerns():
        warn(concern)
    sources, targets, weights = np.array(found, np.int64).reshape(-1, 3).T
    matrix = sparse.coo_array((weights, (sources, targets)), corpus.links.shape)
    return training_corpus(corpus, links=matrix)[0], lexicon


def fit_dask_frame(
    docs: Any,
    links: Any,
    parameters: dict[str, Any],
    client: Any,
    checkpoint: Checkpoint | None,
    tables: str | PathLike[str] | None,
) -> FittedModel:
    """Fit on the frame's cluster. The arguments are those of `LinkTopicModel.fit`."""
    from distributed import get_client

    from linktopics.partitioned.partition_reading import Partitions
    from linktopics.partitioned.partitioned_fit import fit_partitions

    def tell(_: object, findings: Findings) -> None:
        for concern in findings.concerns():
            warn(concern)

    try:
        client = client or get_client()
    except ValueError:
        raise LinkTopicsError("a Dask DataFrame needs a cluster. Pass client=Client().") from None
    source = Partitions.of_frames(docs, links)
    return fit_partitions(source, parameters, client, checkpoint, tables, tell)


def as_read(X: Any) -> Any:
    """The `Corpus` of a frame of texts, for a model without links. Anything else passes through."""
    from linktopics.reading.read import read_corpus

    return read_corpus(X) if _has_text(X) else X


def new_texts(X: Any, sources: Sources | None = None) -> Any:
    """For a frame of texts, one text a row, from the columns that the fit was told to read."""
    if not _has_text(X):
        return X
    from linktopics.reading.formats import detect_table
    from linktopics.reading.read import read_corpus
    from linktopics.reading.tables.containers import documents_table
    from linktopics.reading.tables.documents import texts_by_row

    table = documents_table(X)
    told = sources.readings[0].options if sources and sources.readings else {}
    options = {"pretokenised": told.get("pretokenised", False)}
    if set(told.get("text_columns", [None])) <= set(table.columns):
        options["text_columns"] = told["text_columns"]
    if told.get("title_column") in table.columns:
        options["title_column"] = told["title_column"]
    context = Context(Options(**options))
    if detect_table(table, context).format == "counts":  # With a column of ids.
        return read_corpus(X)
    return GivenDocuments(row_labels(X), texts_by_row(table, context))


def _has_text(X: Any) -> bool:
    """Whether this is a frame, of pandas, Polars or Arrow, with a column of text or tokens."""
    if hasattr(X, "npartitions"):
        raise LinkTopicsError("only LinkTopicModel.fit takes a Dask DataFrame. Compute it first.")
    if not hasattr(X, "columns"):
        return False
    if hasattr(X, "iloc"):
        X = X.loc[:, [dtype.kind in "OU" for dtype in X.dtypes]]  # Arrow's strings are "U".
        cells = X.to_numpy().flat
    else:
        rows = X.head(100).to_dicts() if hasattr(X, "to_dicts") else X.slice(0, 100).to_pylist()
        cells = (cell for row in rows for cell in row.values())
    return any(isinstance(cell, str | list | np.ndarray) for cell in cells)


def _is_edge_list(links: Any) -> bool:
    """Whether the links are listed one to a row, and are not a matrix of documents × documents."""
    if isinstance(links, str | PathLike | Set | Mapping | Iterator) or hasattr(links, "edges"):
        return not sparse.issparse(links)  # A DOK matrix is a mapping.
    if isinstance(links, list | tuple):
        rows = (np.asarray(row) for row in links)
        return not links or any(
            r.shape != (len(links),) or r.dtype.kind not in "biuf" for r in rows
        )
    if not (hasattr(links, "columns") or (isinstance(links, np.ndarray) and links.ndim == 2)):
        return False
    columns = column_labels(links) or []
    if _has_text(links) or {"source", "target"} <= set(map(str.lower, columns)):
        return True
    # Ids that are numbers, under other headings. A matrix's headings are ids, as its rows' are.
    is_narrow = links.shape[1] in (2, 3) and links.shape[0] != links.shape[1]
    return is_narrow and set(columns).isdisjoint(row_labels(links) or ())
