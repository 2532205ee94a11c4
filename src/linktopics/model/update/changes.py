"""Applying additions, changes and removals to the collection that a model holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.gate import as_counts, as_links, whole_matrix
from linktopics.corpus.table import DocumentTable
from linktopics.model.fitted import FittedModel


class Changes(NamedTuple):
    corpus: Corpus | None = None
    remove: Sequence[str] = ()
    add_links: Sequence[tuple[Any, ...]] = ()
    remove_links: Sequence[tuple[Any, ...]] = ()
    sync: bool = False  # the corpus is the whole collection


class Changed(NamedTuple):
    """The collection afterwards. Kept documents stay in order, and new ones follow."""

    documents: DocumentTable
    vocabulary: list[str]
    counts: Sparse
    links: Sparse
    links_kept: int
    old_rows: IntArray  # each document's earlier row, or -1 if its words are new
    texts: dict[int, str]  # of the documents whose words are new, by row


def apply_changes(fitted: FittedModel, changes: Changes) -> Changed:
    corpus = changes.corpus
    if not isinstance(corpus, Corpus | None):
        raise LinkTopicsError("an update needs documents with ids. Read them with read_corpus.")
    given = {id_: row for row, id_ in enumerate(corpus.ids)} if corpus else {}
    if corpus and corpus.numbered and not changes.sync and given.keys() & fitted.rows.keys():
        raise LinkTopicsError(
            "these documents have no ids and are numbered from 0, so they would replace the "
            f"model's first ones. Read them with --first-id {len(fitted.ids)} (first_id= in "
            "Python) to add them, or with --first-id 0 to replace those."
        )
    removed = _removed(fitted, changes, given)
    ids = [id_ for id_ in fitted.ids if id_ not in removed]
    ids += [id_ for id_ in given if id_ not in fitted.rows]
    n_old = len(fitted.ids)
    earlier = np.array([fitted.rows.get(id_, -1) for id_ in ids], np.int64)
    # Rows in the old documents followed by the given ones.
    source = np.array(
        [n_old + given[id_] if id_ in given else fitted.rows[id_] for id_ in ids], int
    )

    vocabulary, counts, edited = fitted.vocabulary, fitted.fit.counts, np.zeros(n_old, bool)
    documents, texts = fitted.documents, None
    if corpus:
        vocabulary, more, differs = _count_given(fitted, corpus)
        counts = sparse.vstack([_widened(counts, len(vocabulary)), more], format="csr")
        edited, texts = np.concatenate([edited, differs]), corpus.texts
        documents = documents.followed_by(corpus._table)
    counts = as_counts(counts[source])
    if not counts.nnz:
        raise LinkTopicsError("no document with words would be left. Remove fewer.")
    fresh = np.flatnonzero(edited[source]).tolist()
    return Changed(
        documents.take(source.tolist()),
        vocabulary,
        counts,
        *_changed_links(fitted, changes, ids, earlier),
        np.where(edited[source], -1, earlier),
        {row: texts[source[row] - n_old] for row in fresh} if texts else {},
    )


def _removed(fitted: FittedModel, changes: Changes, given: dict[str, int]) -> set[str]:
    removed = set(map(str, changes.remove))
    for id_ in removed:
        if id_ not in fitted.rows or id_ in given:
            cause = "is also among the documents to add" if id_ in given else "is not in the model"
            raise LinkTopicsError(f"{id_!r} cannot be removed: it {cause}. Check the id.")
    if changes.sync and not given:
        raise LinkTopicsError("to sync needs the whole collection. Give its documents.")
    return removed | (fitted.rows.keys() - given) if changes.sync else removed


def _count_given(fitted: FittedModel, corpus: Corpus) -> tuple[list[str], Sparse, np.ndarray]:
    """The grown vocabulary, the given documents' counts, and which of them are new or edited."""
    vocabulary = fitted.vocabulary + _new_words(fitted, corpus)
    counts = replace(fitted, vocabulary=vocabulary).count(corpus)
    rows = np.array([fitted.rows.get(id_, -1) for id_ in corpus.ids])
    before = _widened(fitted.fit.counts[rows], len(vocabulary))
    return vocabulary, counts, (rows < 0) | (np.diff((counts != before).indptr) > 0)


def _new_words(fitted: FittedModel, corpus: Corpus) -> list[str]:
    """The unknown words that the given documents alone carry past the fit's own pruning."""
    tokeniser = fitted.tokeniser
    if tokeniser is None:
        return []
    if corpus.texts is None:
        tokeniser = replace(tokeniser, pretokenised=True)
        spread = Counter(corpus.vocabulary[column] for column in corpus.counts.indices)
    else:
        spread = Counter(word for text in corpus.texts for word in set(tokeniser.split(text)))
    wanted = sorted(
        (-documents, word)
        for word, documents in spread.items()
        if documents >= tokeniser.min_documents
        and word not in fitted.columns
        and tokeniser.keeps(word)
    )
    room = tokeniser.max_words and max(tokeniser.max_words - len(fitted.vocabulary), 0)
    return [word for _, word in wanted[:room]]


def _widened(counts: Sparse, n_words: int) -> Sparse:
    return sparse.csr_array(
        (counts.data, counts.indices, counts.indptr), (counts.shape[0], n_words)
    )


def _changed_links(
    fitted: FittedModel, changes: Changes, ids: list[str], earlier: IntArray
) -> tuple[Sparse, int]:
    """The links afterwards, and how many of them the model had before."""
    n, rows, corpus = len(ids), {id_: row for row, id_ in enumerate(ids)}, changes.corpus
    kept = np.flatnonzero(earlier >= 0)
    moved = _placement(kept, earlier[kept], (n, len(fitted.ids)))
    links, added = moved @ fitted.fit.links @ moved.T, _link_matrix(changes.add_links, rows)
    before = links
    if corpus:
        own = np.array([rows[id_] for id_ in corpus.ids])
        placed = _placement(own, np.arange(len(own)), (n, len(own)))
        outside = [link for link in corpus.outside_links if link[0] in rows and link[1] in rows]
        given = placed @ corpus.links @ placed.T + _link_matrix(outside, rows)
        added = added.maximum(given)
        # An edge list or a citation export may hold only some of a document's links.
        if corpus.own_links or (changes.sync and given.nnz):
            others = np.setdiff1d(np.arange(n), own)
            links = _placement(others, others, (n, n)) @ links
    links = links - links.multiply(added.astype(bool)) + added
    unwanted = _link_matrix(changes.remove_links, rows).astype(bool)
    present = links if fitted.fit.settings.directed else links + links.T
    if absent := unwanted.nnz - present.multiply(unwanted).count_nonzero():
        warn(f"Links to remove that the model does not have: {absent:,}.")
    if not fitted.fit.settings.directed:
        unwanted = unwanted + unwanted.T
    links = as_links(links - links.multiply(unwanted), n)
    return links, links.multiply(before.astype(bool)).count_nonzero()


def _placement(rows: IntArray, columns: IntArray, shape: tuple[int, int]) -> Sparse:
    return sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape)


def _link_matrix(links: Sequence[tuple[Any, ...]], rows: dict[str, int]) -> Sparse:
    ends: list[tuple[int, int]] = []
    for link in links:
        shaped = not isinstance(link, str) and hasattr(link, "__len__") and len(link) in (2, 3)
        if not shaped or not all(isinstance(weight, Real) for weight in link[2:]):
            raise LinkTopicsError(f"{link!r} is not a link. Use (source id, target id[, weight]).")
        for id_ in map(str, link[:2]):
            if id_ not in rows:
                raise LinkTopicsError(
                    f"the link from {link[0]!r} to {link[1]!r} names no document {id_!r}. Check "
                    "the id; the links of a removed document go with it."
                )
        ends.append((rows[str(link[0])], rows[str(link[1])]))
    weights = np.array([link[2] if len(link) == 3 else 1 for link in links], float)
    places = np.array(ends, int).reshape(-1, 2).T
    matrix = sparse.csr_array((weights, tuple(places)), (len(rows), len(rows)))
    return whole_matrix(matrix, "link weight", "Round the weights, or leave them out.")
