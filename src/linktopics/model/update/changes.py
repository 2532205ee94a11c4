"""Applying additions, changes and removals to the documents and links that a model holds.

`apply_changes` turns the request, `Changes`, into the collection afterwards, `Changed`. It fits
nothing and leaves the model as it was, so a refusal here loses nothing. A given document whose id
the model knows is a new version of that document.
"""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse, selection_matrix
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.corpus import Corpus, Origin, SourceFiles
from linktopics.corpus.inputs import as_counts, as_embeddings, as_links, whole_matrix
from linktopics.corpus.references import References
from linktopics.corpus.table import DocumentTable
from linktopics.corpus.training_data import Lexicon, checked_corpus
from linktopics.corpus.word_counts import HashedCounts
from linktopics.files.findings import Tally
from linktopics.model.fitted import FittedModel
from linktopics.model.source_record import (
    OtherLinks,
    Sources,
    filed_ids,
    id_digests,
    links_at,
    no_links,
    overlaid,
    without_links,
)
from linktopics.model.update.recounting import recount
from linktopics.ranking.embeddings import check_takes_own_embeddings
from linktopics.reading.citations.editions import with_editions
from linktopics.reading.citations.pooling import pooled


class Changes(NamedTuple):
    """What an update is asked to do. A link is (source id, target id[, weight])."""

    corpus: Corpus | None = None
    remove: Sequence[str] = ()
    add_links: Sequence[tuple[Any, ...]] = ()
    remove_links: Sequence[tuple[Any, ...]] = ()
    sync: bool = False  # the corpus is the whole collection
    embeddings: Any = None  # a caller's own, of the corpus's documents
    # The rest come from reading files by the model's record.
    readings: tuple[SourceFiles, ...] | None = None  # the record afterwards
    listed_links: Sequence[tuple[str, str, int]] = ()  # of edge lists that came alone
    left_out: Sequence[str] = ()  # in the files, but removed by hand, private or excluded
    is_fresh: bool = False  # the corpus is what a new fit would read, and has the vocabulary


class Changed(NamedTuple):
    """The collection afterwards. Kept documents and words stay in order, and new ones follow."""

    documents: DocumentTable
    lexicon: Lexicon
    spare: HashedCounts
    counts: Sparse
    links: Sparse
    rows: IntArray  # each document's earlier row, or -1 if it is new
    old_rows: IntArray  # the same, but -1 if its words are new
    old_columns: IntArray  # each word's earlier column, or -1 if it is new
    texts: dict[int, str]  # of the documents whose words are new, by row
    embeddings: dict[int, FloatArray]  # those that were given, by row
    references: References | None
    origin: Origin | None
    sources: Sources
    given: Corpus | None  # the new and the changed documents


def apply_changes(fitted: FittedModel, changes: Changes) -> Changed:
    """Check the changes, and work out the collection that they lead to."""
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
    source = np.array([n_old + given[i] if i in given else fitted.rows[i] for i in ids], int)

    # A reading for the model's vocabulary leaves the rare words of unchanged notes with the model.
    unchanged = corpus.unchanged if corpus and not changes.is_fresh else frozenset()
    counted = np.where([id_ in unchanged for id_ in ids], earlier, source)
    words = recount(fitted, corpus, counted, earlier, changes.is_fresh)
    if not words.counts.nnz:
        raise LinkTopicsError("no document with words would be left. Remove fewer.")
    if corpus and changes.sync:
        documents = corpus._table.take((source - n_old).tolist())
    else:
        both = fitted.documents.followed_by(corpus._table) if corpus else fitted.documents
        documents = both.take(source.tolist())
    texts, edited = corpus and corpus.texts, np.flatnonzero(words.edited).tolist()
    references, cited = _changed_references(fitted, corpus, ids, sync=changes.sync)
    links, others = _changed_links(
        fitted, changes, documents, selection_matrix(earlier, n_old), cited
    )
    return Changed(
        documents,
        words.lexicon,
        words.spare,
        as_counts(words.counts),
        links,
        earlier,
        np.where(words.edited, -1, earlier),
        words.old_columns,
        {row: texts[source[row] - n_old] for row in edited} if texts else {},
        _own_embeddings(fitted, changes, ids),
        references,
        _origin(fitted.origin, corpus, removed, changes.sync),
        _sources(fitted, changes, documents, earlier, others),
        corpus,
    )


def summary_of(fitted: FittedModel, changed: Changed) -> dict[str, int]:
    """What was added, changed and removed, and the sizes afterwards."""
    given, now, moved = (
        changed.given,
        changed.documents,
        selection_matrix(changed.rows, len(fitted.ids)),
    )
    kept_links = changed.links.multiply(moved @ fitted.fit.links @ moved.T != 0).count_nonzero()
    added, reworded = changed.rows < 0, (changed.old_rows < 0) & (changed.rows >= 0)
    read = (now.rows[id_] for id_ in given.ids if id_ not in given.unchanged) if given else ()
    described_anew = sum(
        now.record(row) != fitted.documents.record(before)
        for row in read
        if (before := changed.old_rows[row]) >= 0
    )
    return {
        "added": int(added.sum()),
        "changed": int(reworded.sum()) + described_anew,
        "removed": len(fitted.ids) + int(added.sum()) - len(now),
        "links_added": changed.links.nnz - int(kept_links),
        "links_removed": fitted.fit.links.nnz - int(kept_links),
        "documents": len(now),
        "words": len(changed.lexicon.words),
        "links": changed.links.nnz,
    }


def _origin(
    earlier: Origin | None, corpus: Corpus | None, removed: set[str], sync: bool
) -> Origin | None:
    """Where the notes' files are after the update."""
    if corpus and sync:
        return corpus.origin
    replaced = set(corpus.ids) - corpus.unchanged if corpus else set()
    earlier, given = earlier and earlier.without(removed | replaced), corpus and corpus.origin
    if earlier and given:
        return earlier.followed_by(given)
    return earlier or given or None


def _sources(
    fitted: FittedModel,
    changes: Changes,
    documents: DocumentTable,
    earlier: IntArray,
    links: OtherLinks,
) -> Sources:
    """The record of sources after the update."""
    old, corpus, readings = fitted.sources, changes.corpus, changes.readings
    given = corpus.ids if corpus else []
    filed = filed_ids(corpus) if corpus and readings is not None else set()
    without_file = old.without_file[earlier]
    if corpus and filed and not changes.sync and _overwrites(fitted, corpus):
        without_file[:] = True  # Which of them that file held is not known. A sync will find out.
    without_file[[documents.rows[id_] for id_ in given]] = [id_ not in filed for id_ in given]
    by_hand = id_digests({*filed, *map(str, changes.remove)} - documents.rows.keys())
    if changes.sync:  # A removal is forgotten once the files no longer hold that document.
        lasting = id_digests(changes.left_out)
    else:
        lasting = old.removed and old.removed - id_digests(given)
    if readings is None:
        no_files = tuple(SourceFiles(options=reading.options) for reading in old.readings[:1])
        readings = no_files if changes.sync else old.readings
    return Sources(readings, without_file, lasting | by_hand, links, old.keeps_columns)


def _overwrites(fitted: FittedModel, corpus: Corpus) -> bool:
    """Whether a recorded table or export now holds a new batch, as a daily download would."""
    recorded = {path.resolve() for reading in fitted.sources.readings for path in reading.docs}
    docs = corpus.reading.source.docs if corpus.reading and not corpus.origin else ()
    is_recorded = any(path.resolve() in recorded for path in docs)
    return is_recorded and fitted.rows.keys().isdisjoint(corpus.ids)


def _own_embeddings(fitted: FittedModel, changes: Changes, ids: list[str]) -> dict[int, FloatArray]:
    """The caller's vectors, by the documents' new rows."""
    if changes.embeddings is None:
        return {}
    check_takes_own_embeddings(fitted.embedded)
    given = changes.corpus.ids if changes.corpus else []
    vectors = dict(zip(given, as_embeddings(changes.embeddings, given), strict=True))
    return {row: vectors[id_] for row, id_ in enumerate(ids) if id_ in vectors}


def _removed(fitted: FittedModel, changes: Changes, given: dict[str, int]) -> set[str]:
    """The ids that leave the model."""
    removed = set(map(str, changes.remove))
    for id_ in removed:
        if id_ not in fitted.rows or id_ in given:
            cause = "is also among the documents to add" if id_ in given else "is not in the model"
            raise LinkTopicsError(f"{id_!r} cannot be removed: it {cause}. Check the id.")
    if changes.sync and not given:
        raise LinkTopicsError("to sync needs the whole collection. Give its documents.")
    return fitted.rows.keys() - given if changes.sync else removed.union(changes.left_out)


def earlier_rows(fitted: FittedModel, corpus: Corpus) -> IntArray:
    """For each document, the model's row with the same id, or -1."""
    return np.array([fitted.rows.get(id_, -1) for id_ in corpus.ids], np.int64)


def lasting_links(fitted: FittedModel, corpus: Corpus, *, whole: bool = False) -> Sparse:
    """The model's links that remain once the corpus's documents replace their earlier versions.

    A document keeps its outgoing links unless it lists its own, or the corpus is the `whole`
    collection: an edge list or a citation export may hold only some of a document's links.
    """
    if not (corpus.own_links or whole):
        return fitted.fit.links
    rows, kept = earlier_rows(fitted, corpus), np.ones(len(fitted.ids), np.int32)
    kept[rows[rows >= 0]] = 0
    return sparse.diags_array(kept, dtype=np.int32, format="csr") @ fitted.fit.links


def _changed_references(
    fitted: FittedModel, corpus: Corpus | None, ids: list[str], *, sync: bool
) -> tuple[References | None, Sparse]:
    """The cited works afterwards, and the links that only pooling the old and new ones reveals.

    Links that either side had alone are not among these, so a removed link stays removed.
    """
    rows, n = {id_: row for row, id_ in enumerate(ids)}, len(ids)

    def placed(references: References | None, their_ids: list[str]) -> References | None:
        return references and references.moved(np.array([rows.get(i, -1) for i in their_ids]), n)

    stored = placed(fitted.references, fitted.ids)
    given = placed(corpus.references, corpus.ids) if corpus else None
    if not (given and stored) or sync:
        only = given or stored
        return only and with_editions(only.pruned()), sparse.csr_array((n, n), dtype=np.int32)
    apart = _not_yet_in(stored, given).beside(stored)
    references = with_editions(pooled(apart)[0].pruned())
    return references, references.links() - apart.links()


def _not_yet_in(stored: References, given: References) -> References:
    """The given references, less those that their documents already have.

    Pooling would keep a reference twice if it is too vague to match even itself.
    """
    old, new = stored.outside, given.cites.copy()
    for row in np.flatnonzero((np.diff(old.indptr) > 0) & (np.diff(new.indptr) > 0)).tolist():
        held = {stored.works[work] for work in old.indices[old.indptr[row] : old.indptr[row + 1]]}
        own = slice(new.indptr[row], new.indptr[row + 1])
        new.data[own] = [given.works[work] not in held for work in new.indices[own]]
    new.eliminate_zeros()
    return replace(given, cites=new).pruned()


def _changed_links(
    fitted: FittedModel, changes: Changes, documents: DocumentTable, moved: Sparse, cited: Sparse
) -> tuple[Sparse, OtherLinks]:
    """The links afterwards, and the record of those that are not the documents' own.

    `moved` is a selection matrix, shape (new D, old D). `cited` has the links between stored and
    given records of citation exports.
    """
    rows, corpus, n = documents.rows, changes.corpus, len(documents)
    before = links = moved @ fitted.fit.links @ moved.T
    listed, added, removed, untraced = fitted.sources.links.moved(moved)
    if corpus:
        own, given = OtherLinks.of(corpus, rows), _given_links(corpus, documents)
        has_files = any(reading.docs for reading in fitted.sources.readings)
        if changes.sync and (given.nnz or corpus.own_links or (has_files and changes.readings)):
            links, listed, removed = given, own.listed, removed.multiply(given.astype(bool))
        else:
            lasting = moved @ lasting_links(fitted, corpus) @ moved.T
            links = overlaid(overlaid(listed, lasting), given)
            listed = overlaid(listed, own.listed)
        untraced = without_links(untraced, given)
        if untraced.nnz:
            kept = before.multiply(_from_an_edge_list(fitted, changes, documents, untraced))
            kept.eliminate_zeros()
            links, untraced = overlaid(kept, links), untraced.multiply(kept.astype(bool))
            if changes.sync:
                added, untraced = overlaid(kept, added), no_links(n)
                _warn_of_untraced(kept, documents.ids)
        added = overlaid(without_links(added, own.removed), own.added)
        removed = overlaid(without_links(removed, own.added), own.removed)
    by_file, by_hand = (
        _link_matrix(changes.listed_links, rows),
        _link_matrix(changes.add_links, rows),
    )
    listed, added = overlaid(listed, by_file), overlaid(without_links(added, by_file), by_hand)
    removed = without_links(removed, by_file + by_hand)
    links = without_links(overlaid(overlaid(links, by_file), added).maximum(cited), removed)
    if unwanted := changes.remove_links:
        gone = _present(_link_matrix(unwanted, rows), links, fitted.fit.settings.directed)
        links, added = without_links(links, gone), without_links(added, gone)
        removed = overlaid(removed, gone)
    others = (sparse.csr_array(one) for one in (listed, added, removed, untraced))
    return as_links(links, n), OtherLinks(*others)


def _given_links(corpus: Corpus, documents: DocumentTable) -> Sparse:
    """The corpus's links, at the documents' new rows."""
    rows = documents.rows
    outside = [link for link in corpus.outside_links if link[0] in rows and link[1] in rows]
    given = links_at(corpus.links, corpus.ids, rows) + _link_matrix(outside, rows)
    return given.maximum(_link_matrix(_looked_up(corpus, documents), rows))


def _looked_up(corpus: Corpus, documents: DocumentTable) -> list[tuple[str, str]]:
    """Links to notes whose files were not at hand, found by their stored titles and aliases."""
    if not corpus.unchecked_links:
        return []
    from linktopics.notes.resolver import stored_resolver

    find, lost = stored_resolver(documents), Tally("links that match no document")
    links = set[tuple[str, str]]()
    for source, target in corpus.unchecked_links:
        if (found := find(source, target)) is None:
            lost.add(f"{source} → {target}")
        elif found != source:
            links.add((source, found))
    if lost.count:
        doubt = (
            " The model holds no aliases, and the other notes' files were not found, so these "
            "links could not be checked. Update from the notes' own folder."
        )
        paths = documents.metadata.get("path", ())
        has_aliases = sum(path is not None for path in paths) > len(corpus)
        warn(f"Left out {lost}.{'' if has_aliases else doubt}")
    return sorted(links)


def _from_an_edge_list(
    fitted: FittedModel, changes: Changes, documents: DocumentTable, untraced: Sparse
) -> Sparse:
    """Which of an older model's links to keep, of those that this reading does not give.

    A link that its note never had, or whose note is unchanged, shows that there was an edge list.
    If none does, the author has deleted them.
    """
    corpus, readings = changes.corpus, changes.readings or ()
    assert corpus
    if changes.sync and (not readings or any(one.docs and one.links for one in readings)):
        return no_links(len(documents))  # The caller has given the links of the whole collection.
    read = np.array(list(map(set(corpus.ids).__contains__, documents.ids)))
    if fitted.origin and corpus.origin:
        old, new = fitted.origin.digests, corpus.origin.digests
        edited = np.array([id_ in new and new[id_] != old.get(id_) for id_ in documents.ids])
        entries = untraced.tocoo()
        kept = ~edited | ((entries.data > 1) | (read & ~edited)[entries.row]).any()
    else:  # A table's rows leave no evidence. One that is given alone lists its links anew.
        kept = ~read | changes.sync | (not corpus.own_links)
    return sparse.csr_array(untraced.astype(bool).multiply(kept[:, None]))


def _warn_of_untraced(kept: Sparse, ids: list[str]) -> None:
    if count := kept.count_nonzero():
        sources, targets = (ends[:3].tolist() for ends in kept.nonzero())
        examples = [f"{ids[s]} → {ids[t]}" for s, t in zip(sources, targets, strict=True)]
        warn(
            f"Kept {Tally('links that the files do not give', count, examples)}. They may be from "
            "an edge list, which an earlier version did not record. --remove-links removes any."
        )


def _present(unwanted: Sparse, links: Sparse, directed: bool) -> Sparse:
    """Those of `links` that are `unwanted`, in either direction unless the model is directed."""
    unwanted = unwanted.astype(bool)
    found = (links if directed else links + links.T).multiply(unwanted).count_nonzero()
    if absent := unwanted.nnz - found:
        warn(f"Links to remove that the model does not have: {absent:,}.")
    return sparse.csr_array(links.multiply(unwanted if directed else unwanted + unwanted.T))


def _link_matrix(links: Sequence[tuple[Any, ...]], rows: dict[str, int]) -> Sparse:
    """Check a caller's links by id, and turn them into a matrix."""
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
