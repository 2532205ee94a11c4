"""Finding documents for a typed query, by its words and by its meaning.

The words' score is BM25 (Robertson and Zaragoza 2009), as a share of the most that the query could
earn. So words count for much where a document has the query's rare ones, and for little where it
has only a few common ones, as with a paraphrase. Meaning adds the cosines with the document and
with its best passage. A document that has an exact term comes before all that lack it.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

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

if TYPE_CHECKING:
    from linktopics.notes.linked_pages import StoredPages

_MEANING_WEIGHT = 0.7  # Against the words. The tuning half of benchmarks/search.py chose it.
_PASSAGE_WEIGHT = 0.5  # Of the best passage, against the whole document.
_OTHER_FORM = 0.5  # "bees" counts for this much of a "bee".
# A term is rare if no more documents have it than a page of results, or than this share.
_RARE_DOCUMENTS, _RARE_SHARE = 10, 0.02
_MOST_KEYWORDS = 4  # A longer query is a description, even if it has no stop word.
# Digits, signs, or capitals after the first letter: E0425, C++, snake_case, camelCase, ENOENT.
_CODE = re.compile(r"(?<!\w)(?=\w*?[\d_+#]|\w+?[A-Z])\w+[+#]*")
# Signs that splitting would lose: v1.2.3, .NET, std::vector, --force, CVE-2021-44228.
_COMPOUND = re.compile(r"(?<![\w.:/-])(?=[\w-]*(?:\.|::|/)\w|--|[\w-]*\d)[.-]*\w+(?:[.:/-]+\w+)*")
_SHORTEST_LOOKED_UP = 4  # characters. Shorter strings, such as "e.g", are in most files.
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
    """One `query` of a model.

    Parameters
    ----------
    vector : its embedding, or None to go by its words alone.
    in_files : whether to look in the files for terms that the model lacks.
    stored : the model's pages, where the caller has made them already.
    """

    def __init__(
        self,
        fitted: FittedModel,
        query: str,
        vector: FloatArray | None,
        in_files: bool = True,
        stored: "StoredPages | None" = None,
    ) -> None:
        self._fitted, self._query, self._vector, self._stored = fitted, query, vector, stored
        self._tokeniser = fitted.tokeniser or tokeniser_for(fitted.vocabulary)
        self._tokens = self._split(query)
        self._counts = {term: self._counts_of(term) for term in dict.fromkeys(self._tokens)}
        """For each term, its count in each document."""
        self._counts |= self._counts_in_files() if in_files else {}

    def hits(self, n: int, offered: BoolArray | None, passages: bool) -> list[Hit]:
        """Up to `n` of the `offered` documents, the best first."""
        scores = self._scores() * (True if offered is None else offered)
        rows = np.flatnonzero(scores > 0)
        rows = rows[np.argsort(-scores[rows], kind="stable")[:n]].tolist()
        texts = self._texts(rows) if passages and rows else {}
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

    def _texts(self, rows: Iterable[int], holding: Sequence[str] = ()) -> dict[int, str]:
        """By row, the texts that are at hand. Those with none of `holding` may be left out."""
        if not _has_files(fitted := self._fitted):
            return {}
        ids = [fitted.ids[row] for row in rows]
        if fitted.origin:
            from linktopics.notes.linked_pages import StoredPages  # The readers are slow to import.

            self._stored = self._stored or StoredPages(fitted.origin, fitted.documents)
            texts = _texts_of_notes(self._stored, fitted.origin.digests, ids, holding)
        else:
            texts = _texts_of_tables(fitted, ids, holding)
        return {fitted.rows[id_]: text for id_, text in texts.items()}

    # Words.

    def _split(self, text: str) -> list[str]:
        """Its tokens, with those of any HTML tags, which a model does not count."""
        return self._tokeniser.split(text.replace("<", " "))

    def _counts_of(self, term: str) -> FloatArray:
        """(documents,) Words outside the vocabulary are found by their digests."""
        fitted = self._fitted
        if term in fitted.columns:
            return fitted.fit.counts[:, [fitted.columns[term]]].toarray()[:, 0]
        columns = np.flatnonzero(fitted.spare.digests == digests_of([term]))
        return row_sums(fitted.spare.counts[:, columns])

    def _counts_in_files(self) -> dict[str, FloatArray]:
        """The counts of the terms that a model does not keep, from the titles and the files.

        It keeps no numbers, since counting would reverse a PIN's digest. Nor does it keep the
        signs in a code, a hash, or what is inside a tag or an address.
        """
        fitted, stop_words = self._fitted, self._tokeniser.stop_words
        absent = [term for term, counts in self._counts.items() if not counts.any()]
        numbers = [t for t in absent if _NUMBER.fullmatch(t) and not self._tokeniser.keeps(t)]
        if numbers and not _has_files(fitted):
            named = ", ".join(numbers)
            warn(f"This model keeps no numbers, and has no files here. Only titles match {named}.")
        others = (t for t in self._meant if t in absent or t not in self._counts)
        long = (t for t in others if len(t) >= _SHORTEST_LOOKED_UP and t not in stop_words)
        terms = list(dict.fromkeys([*numbers, *filter(str.isascii, long)]))
        texts = self._texts(range(len(fitted.ids)), terms) if terms else {}
        if not terms and len(self._tokens) == 1:  # "R" or "42" is still sought in the titles.
            terms = [term for term in absent if term not in stop_words]
        if not terms:
            return {}
        whole = [f"{title} {texts.get(row, '')}".lower() for row, title in enumerate(fitted.titles)]
        found = {}
        for term in terms:
            start = r"(?<![a-z0-9])" if term[0].isalnum() else ""  # ASP.NET has .NET.
            pattern = re.compile(rf"{start}{re.escape(term)}(?![a-z0-9])")
            found[term] = np.array([term in text and len(pattern.findall(text)) for text in whole])
        return found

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
    def _meant(self) -> list[str]:
        """The terms that are meant to the letter: codes, and the words of a query of one or two."""
        codes = {term for code in _CODE.findall(self._query) for term in fold(code).split()}
        words = (term for term in self._tokens if term in codes or len(self._tokens) <= 2)
        return list(dict.fromkeys([*words, *_COMPOUND.findall(fold(self._query))]))

    @cached_property
    def _exact_terms(self) -> list[str]:
        """The whole query if it is one term, or else the rare ones among those that are meant.

        The rarest of a few keywords is meant too. A rare word in a sentence is as often an accident
        of phrasing, so that is left to BM25.
        """
        tokens, meant = self._tokens, set(self._meant)
        spreads = {term: np.count_nonzero(own) for term, own in self._counts.items() if own.any()}
        if len(tokens) <= _MOST_KEYWORDS and self._tokeniser.listed_words.isdisjoint(tokens):
            meant.update(sorted(spreads, key=spreads.__getitem__)[:1])
        most = max(_RARE_DOCUMENTS, _RARE_SHARE * len(self._fitted.ids))
        return [t for t, n in spreads.items() if t in meant and (n <= most or len(tokens) == 1)]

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
            tokens = {*self._split(passage), *_COMPOUND.findall(fold(passage))}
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


def _texts_of_notes(
    stored: "StoredPages", digests: dict[str, str], ids: list[str], holding: Sequence[str]
) -> dict[str, str]:
    """Only of notes that are as the model read them: one that has changed may now be private."""
    ids = [id_ for id_ in ids if id_ in stored.pages]
    if holding:  # Looking at the bytes is far quicker than parsing. UTF-16 has zeros between them.
        wanted, files = list(map(str.encode, holding)), (stored.pages[id_].file for id_ in ids)
        held = (f.read_bytes().replace(b"\0", b"").lower() if f.is_file() else b"" for f in files)
        ids = [id_ for id_, own in zip(ids, held, strict=True) if any(w in own for w in wanted)]
    pages = stored.read(ids).pages
    return {id_: pages[id_].text for id_ in ids if pages[id_].digest == digests[id_]}


def _texts_of_tables(fitted: FittedModel, ids: list[str], holding: Sequence[str]) -> dict[str, str]:
    """A large table is read for a number, which has no other source, and for nothing else."""
    from linktopics.files.findings import Findings
    from linktopics.reading.read import read_together

    readings = fitted.sources.readings
    paths = (path for reading in readings for path in reading.docs)
    files = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    is_large = sum(f.stat().st_size for f in files if f.is_file()) > _MOST_TABLE_BYTES
    if is_large and not any(map(_NUMBER.fullmatch, holding)):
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
