"""Applying additions, changes and removals to the collection that a model holds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse, placement
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.gate.labels import as_embeddings
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.corpus.gate.matrices import as_counts
from linktopics.corpus.gate.training import checked_corpus
from linktopics.corpus.origin import Origin
from linktopics.corpus.references import References
from linktopics.corpus.sources import SourceFiles
from linktopics.corpus.table import DocumentTable
from linktopics.corpus.text.word_counts import HashedCounts
from linktopics.model.fitted import FittedModel
from linktopics.model.sources import OtherLinks, Sources, filed_ids, id_digests
from linktopics.model.update.links import changed_links
from linktopics.model.update.references import changed_references
from linktopics.model.update.vocabulary import recount
from linktopics.ranking.ranker import check_takes_own_embeddings


class Changes(NamedTuple):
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
    references, cited = changed_references(fitted, corpus, ids, sync=changes.sync)
    links, others = changed_links(fitted, changes, documents, placement(earlier, n_old), cited)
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
    given, now, moved = changed.given, changed.documents, placement(changed.rows, len(fitted.ids))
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
    return fitted.rows.keys() - given if changes.sync else removed.union(changes.left_out)
