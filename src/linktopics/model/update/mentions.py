"""The mentions after an update. A text is searched again only if its result may differ."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, IntArray, Sparse, placement
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.link_labels import LinkLabel
from linktopics.corpus.text.count_rows import CountRows
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.phrases import KnownPhrases, StemBuckets, checksum_of, mentions_in
from linktopics.ranking.index.mentions import STEM_BUCKETS, Mentions, SearchedTexts

_NEEDS_AT_ONCE = 500


def updated_mentions(
    before: FittedModel, after: FittedModel, corpus: Corpus | None
) -> Mentions | None:
    """The model holds no text, so a search that is due outside `corpus` waits for its document."""
    if not (old := before.ranker and before.ranker.mentions):
        return mentions_in(corpus, after) if corpus and len(corpus) == len(after.ids) else None
    given = {after.rows[id_]: place for place, id_ in enumerate(corpus.ids)} if corpus else {}
    labels = [*_labels_outside(set(corpus.ids if corpus else ()), before, old)]
    known = KnownPhrases(after, labels + (corpus.link_labels if corpus else []), old.languages)
    columns = np.array([known.columns.get(known.key(phrase), -1) for phrase in old.phrases], int)
    moved = placement(columns, len(known.phrases))
    differing = set(old.phrases) ^ set(known.phrases)

    rows = np.array([before.rows.get(id_, -1) for id_ in after.ids])
    is_owed = (rows < 0) | _may_hold(old.searched.stems, differing, known)[rows]
    checksums = np.where(is_owed, np.uint32(0), old.searched.checksums[rows])
    texts = dict(_to_search(corpus, given, checksums)) if corpus else {}
    found, searched = known.search(list(texts.values()))
    rows[list(texts)] = len(before.ids) + np.arange(len(texts))
    checksums[list(texts)] = searched.checksums
    return known.mentions(
        _within(old, known, moved),
        _stacked(old.found @ moved, found, rows),
        SearchedTexts(checksums, _stacked(old.searched.stems, searched.stems, rows)),
    )


def _labels_outside(given: set[str], before: FittedModel, old: Mentions) -> Iterator[LinkLabel]:
    ids, columns = before.ids, (column.tolist() for column in old.labels)
    for source, target, phrase, counted in zip(*columns, strict=True):
        if ids[source] not in given:
            yield LinkLabel(ids[source], ids[target], old.phrases[phrase], bool(counted))


def _to_search(
    corpus: Corpus, given: dict[int, int], checksums: IntArray
) -> Iterator[tuple[int, str]]:
    for row, place in given.items():
        if not (checksums[row] and corpus.ids[place] in corpus.unchanged):
            text = corpus.texts[place] if corpus.texts else ""
            if not checksums[row] or checksums[row] != checksum_of(text):
                yield row, text


def _within(old: Mentions, known: KnownPhrases, moved: Sparse) -> Sparse:
    """Phrases are searched for one another as texts are, and a name counts apart from a label."""
    old_names = old.phrases[: old.names.indices.max(initial=-1) + 1]
    differing = set(old.phrases) ^ set(known.phrases)
    differing |= set(old_names) ^ set(known.phrases[: known.n_names])
    places = {phrase: place for place, phrase in enumerate(old.phrases)}
    rows = np.array([places.get(phrase, -1) for phrase in known.phrases], int)
    needs = [need for phrase in differing for need in known.finder.needs(phrase)]
    if needs:
        wanted = set[str]().union(*needs)
        stems = _buckets(wanted & known.finder.stems_in(phrase) for phrase in known.phrases)
        rows[_may_hold(stems, differing, known)] = -1
    again = np.flatnonzero(rows < 0)
    rows[again] = len(old.phrases) + np.arange(len(again))
    return _stacked(old.within @ moved, known.within([known.phrases[row] for row in again]), rows)


def _may_hold(stems: Sparse, phrases: set[str], known: KnownPhrases) -> BoolArray:
    """For each row of `stems`, whether a passage has all that one of these phrases needs."""
    needs = _buckets(need for phrase in phrases for need in known.finder.needs(phrase))
    may, per_row = np.zeros(stems.shape[0], bool), stems.shape[1] // STEM_BUCKETS
    entries = np.flatnonzero(np.isin(stems.indices % STEM_BUCKETS, needs.indices))
    passages, buckets = np.divmod(stems.indices[entries], STEM_BUCKETS)
    passages += per_row * (np.searchsorted(stems.indptr, entries, "right") - 1)
    shape = (per_row * len(may), STEM_BUCKETS)
    held = sparse.csr_array((np.ones(len(entries), np.int32), (passages, buckets)), shape)
    for first in range(0, needs.shape[0], _NEEDS_AT_ONCE):
        some = needs[first : first + _NEEDS_AT_ONCE]
        met = (held @ some.T).tocoo()
        may[met.row[met.data == np.diff(some.indptr)[met.col]] // per_row] = True
    return may


def _buckets(stems: Iterable[set[str]]) -> Sparse:
    rows, buckets = CountRows(), StemBuckets()
    for own in stems:
        rows.add_tokens({buckets[stem] for stem in own})
    return rows.matrix(STEM_BUCKETS)


def _stacked(old: Sparse, new: Sparse, rows: IntArray) -> Sparse:
    return sparse.vstack([old, new], format="csr")[rows]
