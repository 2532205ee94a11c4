"""Finding documents for a typed query, by its words and by its meaning.

The words' score is BM25 (Robertson and Zaragoza 2009), as a share of the most that the query could
earn. So words count for much where a document has the query's rare ones, and for little where it
has only a few common ones, as with a paraphrase. Meaning adds the cosines with the document and
with its best passage. A document that has an exact term comes before all that lack it.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.base.sparse_rows import row_sums
from linktopics.corpus.tokeniser import fold, tokeniser_for
from linktopics.corpus.word_counts import digests_of
from linktopics.corpus.word_forms import singular
from linktopics.model.fitted import FittedModel
from linktopics.ranking.encoder import passages_of
from linktopics.ranking.signals.text_signals import BM25_B, BM25_K1

_MEANING_WEIGHT = 0.7  # Against the words. The tuning half of benchmarks/search.py chose it.
_PASSAGE_WEIGHT = 0.5  # Of the best passage, against the whole document.
_OTHER_FORM = 0.5  # "bees" counts for this much of a "bee".
# A term is rare if no more documents have it than a page of results, or than this share.
_RARE_DOCUMENTS, _RARE_SHARE = 10, 0.02
# Digits, signs, or capitals after the first letter: E0425, C++, snake_case, camelCase, ENOENT.
_CODE = re.compile(r"(?<!\w)(?=\w*?[\d_+#]|\w+?[A-Z])\w+[+#]*")
_NUMBER = re.compile(r"\d{3,}")  # Shorter ones are everywhere.


class Hit(NamedTuple):
    """A document that a search found."""

    id: str
    title: str
    score: float
    """Up to 1 for words and meaning, and 1 more for each exact term of the query that it has."""
    passage: str | None = None
    """The part that matches best, if that was asked for and the document's file is as it was."""


class Search:
    """One `query` of a model. `vector` is its embedding, or None to go by its words alone."""

    def __init__(self, fitted: FittedModel, query: str, vector: FloatArray | None) -> None:
        self._fitted, self._query, self._vector = fitted, query, vector
        self._tokeniser = fitted.tokeniser or tokeniser_for(fitted.vocabulary)
        self._tokens = self._tokeniser.split(query)
        self._counts = {term: self._counts_of(term) for term in dict.fromkeys(self._tokens)}
        """For each term, its count in each document."""

    def hits(self, n: int, offered: BoolArray | None, passages: bool) -> list[Hit]:
        """Up to `n` of the `offered` documents, the best first."""
        scores = self._scores() * (True if offered is None else offered)
        rows = np.flatnonzero(scores > 0)
        rows = rows[np.argsort(-scores[rows], kind="stable")[:n]].tolist()
        texts = _texts(self._fitted, rows) if passages and rows else {}
        ids, titles = self._fitted.ids, self._fitted.titles
        return [
            Hit(ids[row], titles[row], float(scores[row]), self._passage(row, texts.get(row, "")))
            for row in rows
        ]

    def _scores(self) -> FloatArray:
        scores, embedded = self._bm25(), self._fitted.embedded
        if embedded and self._vector is not None:
            cosines = best = embedded.vectors @ self._vector
            if embedded.passages:
                best = np.zeros_like(cosines)
                np.maximum.at(best, embedded.passages.documents, self._passage_cosines)
            meaning = (1 - _PASSAGE_WEIGHT) * cosines + _PASSAGE_WEIGHT * best
            weight = _MEANING_WEIGHT * self._fitted.index.meaning_trust
            scores = (1 - weight) * scores + weight * meaning.clip(0, 1)
        return scores + sum(self._counts[term] > 0 for term in self._exact_terms)

    # Words.

    def _counts_of(self, term: str) -> FloatArray:
        """(documents,) Words outside the vocabulary are found by their digests."""
        fitted = self._fitted
        if term in fitted.columns:
            return fitted.fit.counts[:, [fitted.columns[term]]].toarray()[:, 0]
        columns = np.flatnonzero(fitted.spare.digests == digests_of([term]))
        if _NUMBER.fullmatch(term) and not (len(columns) or self._tokeniser.keeps(term)):
            return self._counts_of_number(term)
        return row_sums(fitted.spare.counts[:, columns])

    def _counts_of_number(self, number: str) -> FloatArray:
        """From the files. A model keeps no numbers, since counting would reverse a PIN's digest."""
        fitted = self._fitted
        if not _has_files(fitted):
            warn(f"This model keeps no numbers, and has no files here. Only titles match {number}.")
        texts = _texts(fitted, range(len(fitted.ids)), holding=number)
        found = (f"{title} {texts.get(row, '')}" for row, title in enumerate(fitted.titles))
        split = self._tokeniser.split
        return np.array([split(text).count(number) if number in text else 0 for text in found])

    @cached_property
    def _frequencies(self) -> dict[str, FloatArray]:
        """The counts of the terms that can match, with those of their singulars and plurals."""
        found = {}
        for term, counts in self._counts.items():
            if self._tokeniser.keeps(term) or counts.any():
                found[term] = counts + _OTHER_FORM * sum(map(self._counts_of, _other_forms(term)))
        return found

    @cached_property
    def _idf(self) -> dict[str, float]:
        n, spreads = len(self._fitted.ids), map(np.count_nonzero, self._frequencies.values())
        weights = (float(np.log1p((n - spread + 0.5) / (spread + 0.5))) for spread in spreads)
        return dict(zip(self._frequencies, weights, strict=True))

    def _bm25(self) -> FloatArray:
        """(documents,) From 0 to 1."""
        lengths = row_sums(self._fitted.fit.counts) + row_sums(self._fitted.spare.counts)
        half = BM25_K1 * (1 - BM25_B + BM25_B * lengths / lengths.mean())
        scores = np.zeros(len(lengths))
        for term, tf in self._frequencies.items():
            scores += self._idf[term] * tf / (tf + half)
        return scores / (sum(self._idf.values()) or 1)

    @cached_property
    def _exact_terms(self) -> list[str]:
        """The terms that are meant to the letter: rare codes, and the rare words of a short query.

        A rare word in a sentence is as often an accident of phrasing, so that is left to BM25.
        """
        if len(self._tokens) == 1:
            return self._tokens
        codes = {term for code in _CODE.findall(self._query) for term in fold(code).split()}
        most = max(_RARE_DOCUMENTS, _RARE_SHARE * len(self._fitted.ids))
        meant = (term for term in self._counts if term in codes or len(self._tokens) == 2)
        return [term for term in meant if np.count_nonzero(self._counts[term]) <= most]

    # Passages.

    @cached_property
    def _passage_cosines(self) -> FloatArray:
        embedded = self._fitted.embedded
        assert embedded and embedded.passages and self._vector is not None
        return embedded.passages.cosines(self._vector)

    def _passage(self, row: int, text: str) -> str | None:
        """The best passage of a document, by the same three kinds of evidence."""
        passages, embedded, cosines = passages_of(text), self._fitted.embedded, {}
        if passages and embedded and embedded.passages and self._vector is not None:
            own = embedded.passages.documents == row
            digests = embedded.passages.digests[own].tolist()
            cosines = dict(zip(digests, self._passage_cosines[own].tolist(), strict=True))

        def score(passage: str) -> float:
            tokens = set(self._tokeniser.split(passage))
            stems = set(map(singular, tokens))
            words = sum(idf for term, idf in self._idf.items() if singular(term) in stems)
            words /= (1 + BM25_K1) * (sum(self._idf.values()) or 1)
            meaning = cosines.get(int(digests_of([passage])[0]), 0)
            exact = len(tokens.intersection(self._exact_terms))
            return exact + (1 - _MEANING_WEIGHT) * words + _MEANING_WEIGHT * meaning

        return max(passages, key=score, default=None)


def _other_forms(word: str) -> list[str]:
    """What may be its English singular or plural."""
    forms = (f"{word}s", f"{word}es", f"{word[:-1]}ies", word[:-1], word[:-2], f"{word[:-3]}y")
    return [form for form in forms if form != word and singular(form) == singular(word)]


def check_query(fitted: FittedModel, query: object) -> None:
    if not isinstance(query, str) or not query.strip():
        raise LinkTopicsError("the query is not a text with words. Say what to search for.")
    if not fitted.lexicon.named:
        raise LinkTopicsError(
            "this model was fitted on bare counts, so it has no words to search. Fit it on texts, "
            "or with a vocabulary."
        )


# A model holds no text, so passages and numbers come from the files that it was read from.

_MOST_TABLE_BYTES = 5_000_000  # A table is read whole, and this much takes about half a second.


def _has_files(fitted: FittedModel) -> bool:
    if fitted.origin:
        return fitted.origin.root.is_dir()
    paths = [path for reading in fitted.sources.readings for path in reading.docs]
    return bool(paths) and all(path.exists() for path in paths)


def _texts(fitted: FittedModel, rows: Iterable[int], holding: str = "") -> dict[int, str]:
    """By row, the texts that are at hand. Those without the string `holding` may be left out."""
    if not _has_files(fitted):
        return {}
    ids = [fitted.ids[row] for row in rows]
    read = _texts_of_notes if fitted.origin else _texts_of_tables
    return {fitted.rows[id_]: text for id_, text in read(fitted, ids, holding).items()}


def _texts_of_notes(fitted: FittedModel, ids: list[str], holding: str) -> dict[str, str]:
    """Only of notes that are as the model read them: one that has changed may now be private."""
    from linktopics.notes.linked_pages import StoredPages  # The readers are slow to import.

    assert fitted.origin
    stored, digests = StoredPages(fitted.origin, fitted.documents), fitted.origin.digests
    ids = [id_ for id_ in ids if id_ in stored.pages]
    if holding:  # Looking at the bytes is far quicker than parsing. UTF-16 has zeros between them.
        wanted, files = holding.encode(), (stored.pages[id_].file for id_ in ids)
        found = (f.is_file() and wanted in f.read_bytes().replace(b"\0", b"") for f in files)
        ids = [id_ for id_, holds in zip(ids, found, strict=True) if holds]
    pages = stored.read(ids).pages
    return {id_: pages[id_].text for id_ in ids if pages[id_].digest == digests[id_]}


def _texts_of_tables(fitted: FittedModel, ids: list[str], holding: str) -> dict[str, str]:
    """A large table is read for a number, which has no other source, but not for a passage."""
    from linktopics.files.findings import Findings
    from linktopics.reading.read import read_together

    readings = fitted.sources.readings
    paths = (path for reading in readings for path in reading.docs)
    files = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    if not holding and sum(f.stat().st_size for f in files if f.is_file()) > _MOST_TABLE_BYTES:
        return {}
    try:
        corpus = read_together(readings, {}, Findings(), lambda _: set())
    except LinkTopicsError:  # The file now holds something else.
        return {}
    texts = dict(zip(corpus.ids, corpus.texts, strict=True)) if corpus.texts else {}
    # A row that has another title now is another document, as when rows are numbered.
    same = set(zip(corpus.ids, corpus.titles, strict=True))
    return {
        id_: texts[id_] for id_ in ids if texts and (id_, fitted.titles[fitted.rows[id_]]) in same
    }
