"""Applying additions, changes and removals to the collection that a model holds."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse, placement
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.gate.labels import as_embeddings
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.corpus.gate.matrices import as_counts, as_links, whole_matrix
from linktopics.corpus.gate.training import checked_corpus
from linktopics.corpus.origin import Origin
from linktopics.corpus.references import References
from linktopics.corpus.table import DocumentTable
from linktopics.corpus.text.word_counts import WordCounts
from linktopics.model.fitted import FittedModel
from linktopics.model.update.references import changed_references
from linktopics.model.update.unchecked import found_links
from linktopics.model.update.vocabulary import recount
from linktopics.model.versions import lasting_links
from linktopics.ranking.ranker import check_takes_own_embeddings


class Changes(NamedTuple):
    corpus: Corpus | None = None
    remove: Sequence[str] = ()
    add_links: Sequence[tuple[Any, ...]] = ()
    remove_links: Sequence[tuple[Any, ...]] = ()
    sync: bool = False  # the corpus is the whole collection
    embeddings: Any = None  # a caller's own, of the corpus's documents


class Changed(NamedTuple):
    """The collection afterwards. Kept documents stay in order, and new ones follow."""

    documents: DocumentTable
    lexicon: Lexicon
    spare: WordCounts
    counts: Sparse
    links: Sparse
    links_kept: int
    rows: IntArray  # each document's earlier row, or -1 if it is new
    old_rows: IntArray  # the same, but -1 if its words are new
    texts: dict[int, str]  # of the documents whose words are new, by row
    embeddings: dict[int, FloatArray]  # those that were given, by row
    references: References | None
    origin: Origin | None
    given: Corpus | None  # the new and the changed documents


def apply_changes(fitted: FittedModel, changes: Changes) -> Changed:
    corpus = changes.corpus
    if not isinstance(corpus, Corpus | None):
        raise LinkTopicsError("an update needs documents with ids. Read them with read_corpus.")
    corpus = checked_corpus(corpus) if corpus else None
    changes = changes._replace(corpus=corpus)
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

    unchanged = np.array([id_ in corpus.unchanged for id_ in ids]) if corpus else False
    kept, spare, edited = recount(fitted, corpus, np.where(unchanged, earlier, source), earlier)
    if not kept.counts.nnz:
        raise LinkTopicsError("no document with words would be left. Remove fewer.")
    documents = fitted.documents.followed_by(corpus._table) if corpus else fitted.documents
    texts = corpus and corpus.texts
    references, cited = changed_references(fitted, corpus, ids, sync=changes.sync)
    return Changed(
        documents.take(source.tolist()),
        replace(fitted.lexicon, words=kept.words),
        spare,
        as_counts(kept.counts),
        *_changed_links(fitted, changes, ids, earlier, cited),
        earlier,
        np.where(edited, -1, earlier),
        {r: texts[source[r] - n_old] for r in np.flatnonzero(edited).tolist()} if texts else {},
        _own_embeddings(fitted, changes, ids),
        references,
        _origin(fitted.origin, corpus, changes.sync),
        corpus,
    )


def _origin(earlier: Origin | None, corpus: Corpus | None, sync: bool) -> Origin | None:
    if not corpus:
        return earlier
    if sync:
        return corpus.origin
    earlier, given = earlier and earlier.forgetting(set(corpus.ids)), corpus.origin
    if earlier and given:
        return earlier.followed_by(given)
    return earlier or (given and replace(given, whole=False))


def _own_embeddings(fitted: FittedModel, changes: Changes, ids: list[str]) -> dict[int, FloatArray]:
    if changes.embeddings is None:
        return {}
    check_takes_own_embeddings(fitted.ranker)
    given = changes.corpus.ids if changes.corpus else []
    vectors = dict(zip(given, as_embeddings(changes.embeddings, given), strict=True))
    return {row: vectors[id_] for row, id_ in enumerate(ids) if id_ in vectors}


def _removed(fitted: FittedModel, changes: Changes, given: dict[str, int]) -> set[str]:
    removed = set(map(str, changes.remove))
    for id_ in removed:
        if id_ not in fitted.rows or id_ in given:
            cause = "is also among the documents to add" if id_ in given else "is not in the model"
            raise LinkTopicsError(f"{id_!r} cannot be removed: it {cause}. Check the id.")
    if changes.sync and not given:
        raise LinkTopicsError("to sync needs the whole collection. Give its documents.")
    return removed | (fitted.rows.keys() - given) if changes.sync else removed


def _changed_links(
    fitted: FittedModel, changes: Changes, ids: list[str], earlier: IntArray, cited: Sparse
) -> tuple[Sparse, int]:
    """The links afterwards, and how many of them the model had before.

    `cited` are those that the references of stored and given documents make between them.
    """
    n, rows, corpus = len(ids), {id_: row for row, id_ in enumerate(ids)}, changes.corpus
    moved, lasting = placement(earlier, len(fitted.ids)), fitted.fit.links
    before, added = moved @ lasting @ moved.T, _link_matrix(changes.add_links, rows)
    if corpus:
        placed = placement(np.array([rows[id_] for id_ in corpus.ids]), n)
        outside = [link for link in corpus.outside_links if link[0] in rows and link[1] in rows]
        given = placed.T @ corpus.links @ placed + _link_matrix(outside, rows)
        given = given.maximum(_link_matrix(found_links(corpus, fitted.documents, rows), rows))
        added = added.maximum(given)
        lasting = lasting_links(fitted, corpus, whole=changes.sync and given.nnz > 0)
    links = moved @ lasting @ moved.T
    links = (links - links.multiply(added.astype(bool)) + added).maximum(cited)
    unwanted = _link_matrix(changes.remove_links, rows).astype(bool)
    present = links if fitted.fit.settings.directed else links + links.T
    if absent := unwanted.nnz - present.multiply(unwanted).count_nonzero():
        warn(f"Links to remove that the model does not have: {absent:,}.")
    if not fitted.fit.settings.directed:
        unwanted = unwanted + unwanted.T
    links = as_links(links - links.multiply(unwanted), n)
    return links, links.multiply(before.astype(bool)).count_nonzero()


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
