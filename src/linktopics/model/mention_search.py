"""Finding the documents' names and anchor texts in one another's texts.

`mentions_in` searches a whole collection, and `updated_mentions` only the texts whose result may
have changed. A model holds no text, so to tell which those are it keeps a checksum of each text and
the hashed stems of each passage: a new phrase can occur only where all its stems do.
"""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, cycle, islice, tee
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, IntArray, Sparse, canonical, selection_matrix
from linktopics.corpus.corpus import Corpus, LinkLabel
from linktopics.corpus.table import DocumentTable
from linktopics.corpus.vocabulary import detect_languages
from linktopics.corpus.word_counts import CountRows
from linktopics.corpus.word_forms import SHARED_BY_FORMS
from linktopics.model.fitted import FittedModel
from linktopics.notes.names_in_prose import MentionFinder
from linktopics.ranking.mention_index import PASSAGES, STEM_BUCKETS, Labels, Mentions, SearchedTexts

_NEEDS_AT_ONCE = 500  # This bounds the product of passages and phrases.


# The search is in Python, and holds about a kilobyte for each phrase.
_MOST_DOCUMENTS = 50_000
_PASSAGE = re.compile(r".{1,2000}[^\n]*", re.DOTALL)  # Whole lines, which no name goes past.
_COUNTERS: WeakKeyDictionary[Mentions, "PhraseCounter"] = WeakKeyDictionary()


class PhraseCounter:
    """Counts given phrases in texts, in their inflected forms too."""

    def __init__(self, phrases: list[str], finder: MentionFinder) -> None:
        self._size = len(phrases)
        self._finder = finder.with_names({str(n): [p] for n, p in enumerate(phrases) if p})

    def count(self, texts: Iterable[str]) -> Sparse:
        """The counts, of shape (texts, phrases)."""
        rows = CountRows()
        for found in self._finder.targets(list(texts)):
            rows.add_tokens(map(int, found))
        return rows.matrix(self._size).sorted_indices()


def counter_of(mentions: Mentions) -> PhraseCounter:
    """The counter of a model's phrases. It is cached here, so that it is never pickled."""
    if mentions not in _COUNTERS:
        _COUNTERS[mentions] = PhraseCounter(mentions.phrases, MentionFinder({}, mentions.languages))
    return _COUNTERS[mentions]


def mentions_in(corpus: Corpus, fitted: FittedModel) -> Mentions | None:
    """Search all the model's documents, which `corpus` has in any order.

    The result is None without texts or names, for a very large collection, and for papers, which
    cite by other means.
    """
    if not corpus.texts or corpus.references or len(corpus) > _MOST_DOCUMENTS:
        return None
    if not any(_names(fitted.documents)):
        return None
    by_id = dict(zip(corpus.ids, corpus.texts, strict=True))
    texts = [by_id[id_] for id_ in fitted.ids]
    known = _KnownPhrases(fitted, corpus.link_labels, detect_languages(texts))
    return known.mentions(known.within(known.phrases), *known.search(texts))


class _KnownPhrases:
    """The documents' names and then the links' anchor texts, each in its first spelling."""

    def __init__(self, fitted: FittedModel, labels: list[LinkLabel], languages: list[str]) -> None:
        self._fitted, self._languages = fitted, languages
        self.finder = MentionFinder({}, languages)
        self.key = cache(self.finder.key)
        self.phrases: list[str] = []
        self.columns: dict[tuple[str, ...], int] = {}
        self._names, column = CountRows(), cache(self._column)
        for own in _names(fitted.documents):
            self._names.add_tokens(set(map(column, own)))
        self.n_names = len(self.phrases)
        entries = [
            (source, target, column(label.words), label.counted)
            for source, target, label in _of_links(fitted, labels)
        ]
        self._labels = Labels.of(entries)

    def _column(self, phrase: str) -> int:
        if (key := self.key(phrase := " ".join(phrase.split()))) not in self.columns:
            self.columns[key] = len(self.phrases)
            self.phrases.append(phrase)
        return self.columns[key]

    def search(self, texts: Sequence[str]) -> tuple[Sparse, SearchedTexts]:
        """The counts, (texts, phrases), and what an update needs to know of these texts."""
        with progress.task("Finding mentions"):
            seen, buckets = _StemBuckets(), CountRows()
            split, again = tee(map(_PASSAGE.findall, texts))
            stems = self.finder.stems_in(chain.from_iterable(again))
            for passages in split:
                columns = seen.columns(islice(stems, len(passages)))
                buckets.add_counts(columns, np.ones_like(columns))
            found = PhraseCounter(self._possible(set(seen)), self.finder).count(texts)
        checksums = np.array(list(map(_checksum, texts)), np.uint32)
        return found, SearchedTexts(checksums, buckets.matrix(PASSAGES * STEM_BUCKETS))

    def within(self, phrases: list[str]) -> Sparse:
        """(given phrases, known phrases) Those that are found inside each.

        A search finds only the longest phrase, so names are searched for again on their own.
        """
        possible = self._possible(next(self.finder.stems_in([" ".join(phrases)])))
        inner = PhraseCounter(possible[: self.n_names], self.finder).count(phrases)
        inner.resize(len(phrases), len(possible))
        return PhraseCounter(possible, self.finder).count(phrases).maximum(inner)

    def _possible(self, stems: set[str]) -> list[str]:
        """The phrases, with "" for most that cannot occur in a text of these stems."""
        starts = {stem[:SHARED_BY_FORMS] for stem in stems}
        return [
            phrase if key and key[-1][:SHARED_BY_FORMS] in starts and stems >= {*key[:-1]} else ""
            for phrase, key in zip(self.phrases, self.columns, strict=True)
        ]

    def mentions(self, within: Sparse, found: Sparse, searched: SearchedTexts) -> Mentions:
        """Put the results of `within` and `search` together, in their stored types."""
        size, words = len(self.phrases), self._fitted.count_titles(self.phrases)
        words = sparse.csr_array((size, len(self._fitted.vocabulary))) if words is None else words
        matrices = (words, within, self._names.matrix(size), found)
        words, within, names, found = (canonical(matrix, np.int32) for matrix in matrices)
        searched = searched._replace(stems=canonical(searched.stems, np.int8))
        return Mentions(
            self.phrases, self._languages, words, within, names, found, self._labels, searched
        )


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "surrogatepass"))


class _StemBuckets(dict[str, int]):
    """The bucket of each stem that has been asked about."""

    def __missing__(self, stem: str) -> int:
        self[stem] = bucket = _checksum(stem) % STEM_BUCKETS
        return bucket

    def columns(self, passages: Iterable[set[str]]) -> IntArray:
        """One text's row of `SearchedTexts.stems`."""
        firsts = cycle(range(0, PASSAGES * STEM_BUCKETS, STEM_BUCKETS))
        parts = (
            first + np.fromiter(map(self.__getitem__, stems), np.int32, len(stems))
            for first, stems in zip(firsts, passages, strict=False)
        )
        columns = np.sort(np.concatenate([np.zeros(0, np.int32), *parts]))
        return columns[np.diff(columns, prepend=-1) > 0]


def _of_links(fitted: FittedModel, labels: list[LinkLabel]) -> Iterator[tuple[int, int, LinkLabel]]:
    """(source row, target row, label) for each label whose link the model has."""
    rows = fitted.rows
    known = [(rows[x.source], rows.get(x.target, -1), x) for x in labels if x.source in rows]
    ends = Labels.of([(source, target, 0, 0) for source, target, _ in known])
    return (known[place] for place in np.flatnonzero(ends.are_among(fitted.fit.links)).tolist())


def _names(documents: DocumentTable) -> Iterator[list[str]]:
    """Each one's title and aliases, and a note's file name. An id is no title."""
    blank = [None] * len(documents)
    paths, aliases = (documents.metadata.get(name, blank) for name in ("path", "aliases"))
    for id_, title, path, others in zip(
        documents.ids, documents.titles, paths, aliases, strict=True
    ):
        names = [title] if path or title != id_ else []
        names += others if isinstance(others, list) else []
        names += [id_.rpartition("/")[2].replace("-", " ")] if path and path != id_ else []
        yield [name for name in names if not name.startswith("/")]


def updated_mentions(
    before: FittedModel, after: FittedModel, corpus: Corpus | None
) -> Mentions | None:
    """The mentions after an update that read `corpus`.

    A document that needs a new search but is not in `corpus` is marked, and is searched when an
    update next reads it.
    """
    if not (old := before.ranker and before.ranker.mentions):
        return mentions_in(corpus, after) if corpus and len(corpus) == len(after.ids) else None
    given = {after.rows[id_]: place for place, id_ in enumerate(corpus.ids)} if corpus else {}
    labels = [*_labels_outside(set(corpus.ids if corpus else ()), before, old)]
    known = _KnownPhrases(after, labels + (corpus.link_labels if corpus else []), old.languages)
    columns = np.array([known.columns.get(known.key(phrase), -1) for phrase in old.phrases], int)
    moved = selection_matrix(columns, len(known.phrases))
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
    """The stored anchor texts of the documents that were not read again."""
    ids, columns = before.ids, (column.tolist() for column in old.labels)
    for source, target, phrase, counted in zip(*columns, strict=True):
        if ids[source] not in given:
            yield LinkLabel(ids[source], ids[target], old.phrases[phrase], bool(counted))


def _to_search(
    corpus: Corpus, given: dict[int, int], checksums: IntArray
) -> Iterator[tuple[int, str]]:
    """The row and text of each given document that has changed or is marked for a search."""
    for row, place in given.items():
        if not (checksums[row] and corpus.ids[place] in corpus.unchanged):
            text = corpus.texts[place] if corpus.texts else ""
            if not checksums[row] or checksums[row] != _checksum(text):
                yield row, text


def _within(old: Mentions, known: _KnownPhrases, moved: Sparse) -> Sparse:
    """Update `Mentions.within`, searching again only the phrases that may hold a changed one."""
    old_names = old.phrases[: old.names.indices.max(initial=-1) + 1]
    differing = set(old.phrases) ^ set(known.phrases)
    differing |= set(old_names) ^ set(known.phrases[: known.n_names])
    places = {phrase: place for place, phrase in enumerate(old.phrases)}
    rows = np.array([places.get(phrase, -1) for phrase in known.phrases], int)
    needs = [need for phrase in differing for need in known.finder.needs(phrase)]
    if needs:
        wanted = set[str]().union(*needs)
        stems = _buckets(wanted & own for own in known.finder.stems_in(known.phrases))
        rows[_may_hold(stems, differing, known)] = -1
    again = np.flatnonzero(rows < 0)
    rows[again] = len(old.phrases) + np.arange(len(again))
    return _stacked(old.within @ moved, known.within([known.phrases[row] for row in again]), rows)


def _may_hold(stems: Sparse, phrases: set[str], known: _KnownPhrases) -> BoolArray:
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
    """A row for each set of stems, with an entry in the bucket of each."""
    rows, buckets = CountRows(), _StemBuckets()
    for own in stems:
        rows.add_tokens({buckets[stem] for stem in own})
    return rows.matrix(STEM_BUCKETS)


def _stacked(old: Sparse, new: Sparse, rows: IntArray) -> Sparse:
    return sparse.vstack([old, new], format="csr")[rows]
