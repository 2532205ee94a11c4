"""What a caller asks about, as rows and matrices: ids, new documents and their links."""

import difflib
from collections.abc import Iterable
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse, selection_matrix
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.inputs import aligned_links, column_labels, given_documents, row_labels
from linktopics.corpus.table import as_text
from linktopics.corpus.tokeniser import fold
from linktopics.model.fitted import FittedModel
from linktopics.ranking.link_graph import LinkPattern
from linktopics.ranking.search_index import NewDocuments, SideInformation

_CLOSE_MATCHES = 5  # As many as an error's one line can name.
_COMPARED_NAMES = 50_000  # difflib is slow, and this is only for an error's hint.


def rows_of(fitted: FittedModel, ids: Any) -> IntArray:
    """The rows of one id or many. A whole number stands for the id that is spelled like it.

    Where no id is a number, it is a position. A title, name or path that one document has will do.
    """
    names = [ids] if _is_id(ids) or not isinstance(ids, Iterable) else ids
    return np.array([_row(fitted, name) for name in names], np.int64)


def new_documents(
    fitted: FittedModel, documents: Any, links: Any
) -> tuple[list[str], NewDocuments]:
    """The ids and the data of documents that the fit did not see.

    `documents` and `links` are `text` and `links` of `LinkTopicModel.suggest`. A document of a
    `Corpus` with a known id is a new version of that one, and inherits its links.
    """
    # Imported here, since they load the readers, which a question about an id does not need.
    from linktopics.model.mention_search import counter_of
    from linktopics.model.update.changes import earlier_rows, lasting_links

    given = given_documents(documents)
    counts = fitted.lexicon.count(given)
    m, n = counts.shape[0], len(fitted.ids)
    out = into = sparse.csr_array((m, n), dtype=np.int32)
    among = sparse.csr_array((m, m), dtype=np.int32)
    ids = ["(new)"] if m == 1 else [f"(new {row})" for row in range(m)]
    titles, earlier = None, np.full(m, -1)
    if isinstance(documents, Corpus):
        among, titles = documents.links, fitted.count_titles(documents.titles)
        out, into = _outside_links(fitted, documents)
        rows = earlier_rows(fitted, documents)
        # A position says nothing about which document this is.
        if not documents.numbered or (rows < 0).all():
            ids, earlier = documents.ids, rows
        if (earlier >= 0).any():
            more_out, more_into = _links_of_versions(
                documents, earlier, lasting_links(fitted, documents)
            )
            out, into = out + more_out, into + more_into
    if links is not None:
        out = sparse.csr_array(out + _own_links(fitted, links, ids, given.ids))
    mentions = None
    if given.texts and (known := fitted.ranker and fitted.ranker.mentions):
        mentions = known.of_new_documents(counter_of(known).count(given.texts))
    side_info = SideInformation(titles, mentions=mentions)
    return ids, NewDocuments(
        fitted.index, counts, LinkPattern(out, into), among, side_info, earlier
    )


def _is_id(value: Any) -> bool:
    return isinstance(value, str | Integral)


def _row(fitted: FittedModel, name: Any) -> int:
    row = fitted.rows.get(str(name))
    if row is not None:
        return row
    if isinstance(name, Integral) and 0 <= int(name) < len(fitted.ids) and _all_named(fitted):
        return int(name)
    named = _rows_named(fitted, str(name))
    if len(named) == 1:
        return named[0]
    if named:
        choices = ", ".join(f'"{fitted.ids[row]}"' for row in named[:_CLOSE_MATCHES])
        raise LinkTopicsError(
            f'{len(named):,} documents are called "{name}". Give an id: {choices}.'
        )
    close = ", ".join(_described(fitted, row) for row in _close_matches(fitted, str(name)))
    examples = ", ".join(f'"{id_}"' for id_ in fitted.ids[:3])
    remedy = f"Close matches: {close}." if close else f"Its ids look like {examples}."
    raise LinkTopicsError(f'the model has no document with the id "{name}". {remedy}')


def _rows_named(fitted: FittedModel, name: str) -> list[int]:
    """The rows that `name` matches as a path, or else as a title, a file's name or an alias."""
    wanted = fold(name.strip())
    path = "/" + wanted.replace("\\", "/")
    paths = [as_text(own) for own in fitted.documents.metadata.get("path", ())]
    aliases = [as_text(own).split("; ") for own in fitted.documents.metadata.get("aliases", ())]
    # A path may be given from anywhere above the collection, and the longest ending is meant.
    endings = [row for row, own in enumerate(paths) if own and path.endswith("/" + fold(own))]
    ways = (
        sorted(endings, key=lambda row: -len(paths[row]))[:1],
        (row for row, title in enumerate(fitted.titles) if fold(title) == wanted),
        (
            row
            for row, own in enumerate(paths)
            if _ends_with(own, path) or _ends_with(fitted.ids[row], path)
        ),
        (row for row, own in enumerate(aliases) if wanted in map(fold, own)),
    )
    return next(filter(None, map(list, ways)), []) if wanted else []


def _ends_with(own: str, path: str) -> bool:
    return ("/" + fold(own)).endswith(path)


def _all_named(fitted: FittedModel) -> bool:
    """Whether no id is a number, so that a number can only mean a position."""
    return not any(map(str.isdecimal, fitted.ids))


def _close_matches(fitted: FittedModel, name: str) -> list[int]:
    """Rows whose id, or else title, holds the name; failing that, whose id is spelled like it."""
    wanted = name.strip().casefold()[:200]
    for names in (fitted.ids, fitted.titles) if wanted else ():
        holding = [row for row, own in enumerate(names) if wanted in own.casefold()]
        if holding:
            return sorted(holding, key=lambda row: len(names[row]))[:_CLOSE_MATCHES]
    rows = {id_.casefold(): row for row, id_ in enumerate(islice(fitted.ids, _COMPARED_NAMES))}
    return [rows[id_] for id_ in difflib.get_close_matches(wanted, rows, _CLOSE_MATCHES)]


def _described(fitted: FittedModel, row: int) -> str:
    id_, title = fitted.ids[row], fitted.titles[row]
    return f'"{id_}"' if title == id_ else f'"{id_}" ({title[:60]})'


def _own_links(fitted: FittedModel, links: Any, ids: list[str], labels: list[str] | None) -> Sparse:
    """(new, fitted) From a matrix, the ids that one document links to, or a list for each."""
    m, n = len(ids), len(fitted.ids)
    if sparse.issparse(links) or getattr(links, "ndim", None) == 2:
        rows = row_labels(links) if labels else None
        return aligned_links(links, rows, labels or ids, column_labels(links), fitted.ids)
    lists = list(links) if isinstance(links, Iterable) and not _is_id(links) else [links]
    if all(map(_is_id, lists)) and (m == 1 or not lists):
        lists = [lists] * m
    if len(lists) != m or any(map(_is_id, lists)):
        raise LinkTopicsError(
            f"the links do not match the {m:,} new documents. Give a list of ids for each one."
        )
    return _matrix([(row, t) for row, ids in enumerate(lists) for t in rows_of(fitted, ids)], m, n)


def _outside_links(fitted: FittedModel, corpus: Corpus) -> tuple[Sparse, Sparse]:
    """(new, fitted) The corpus's links out to the model's documents, and those in from them."""
    own, known = {id_: row for row, id_ in enumerate(corpus.ids)}, fitted.rows
    ends = [link[:2] for link in corpus.outside_links]
    out = [(own[s], known[t]) for s, t in ends if s in own and t in known]
    into = [(own[t], known[s]) for s, t in ends if t in own and s in known]
    return _matrix(out, len(own), len(known)), _matrix(into, len(own), len(known))


def _links_of_versions(corpus: Corpus, earlier: IntArray, known: Sparse) -> tuple[Sparse, Sparse]:
    """(new, fitted) The links out and in that a new version inherits from the `known` ones."""
    versions = selection_matrix(earlier, known.shape[0])
    out = versions @ known + corpus.links @ versions
    return sparse.csr_array(out), sparse.csr_array(versions @ known.T + corpus.links.T @ versions)


def _matrix(pairs: list[tuple[int, int]], m: int, n: int) -> Sparse:
    rows, columns = np.array(sorted(set(pairs)), np.int32).reshape(-1, 2).T
    return sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), (m, n))
