"""The works that a draft might cite, and what speaks for each."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.tfidf import inverse_document_frequency, word_vectors
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.model.literature.citations import Citations

_NEAREST, _CANDIDATES = 100, 120
_MEMORY = 2.0  # years, in which a citation's weight falls by a factor of e
_UNKNOWN_AGE = 10.0
_TINY = 1e-9


class Draft(NamedTuple):
    words: FloatArray  # TF-IDF of unit length
    cited: IntArray  # the works that it cites already
    visible: BoolArray  # the documents that it could have read
    year: float = np.inf


class CandidateWorks(NamedTuple):
    works: IntArray
    signals: dict[str, FloatArray]  # named `reason.signal`, with one value a work
    likeness: FloatArray  # of each document's text to the draft's


class WorkSignals:
    """Most signals are votes: each visible document gives a weight to the works that it cites."""

    def __init__(self, citations: Citations, counts: Sparse, lexicon: Lexicon) -> None:
        self.citations, self._idf = citations, inverse_document_frequency(counts)
        self.cites = citations.matrix.astype(np.float32)
        self.citers = self.cites.T.tocsr()
        self.words = word_vectors(counts, self._idf)
        self.titles = sparse.csr_array((len(citations.years), counts.shape[1]), dtype=np.float32)
        if lexicon.tokeniser:
            self.titles = word_vectors(lexicon.count(citations.titles()), self._idf)
        self._lengths = np.sqrt(np.diff(self.cites.indptr).clip(1))

    def vector(self, counts: Sparse) -> FloatArray:
        return word_vectors(counts, self._idf).toarray()[0]

    def candidates(self, draft: Draft, n: int = 0, outside: bool = True) -> CandidateWorks:
        """The documents most like the draft, and the likeliest of the works that they cite."""
        cosines = (self.words @ draft.words) * draft.visible
        # Relative to the nearest few, so that a whole paper and an abstract are judged alike.
        scale = cosines[_largest(cosines, 10)].sum() / 10 + _TINY
        likeness, coupling = cosines / scale, self._coupling(draft)
        near = np.union1d(*(_largest(each, max(_NEAREST, n)) for each in (likeness, coupling)))
        works = np.setdiff1d(np.union1d(near, self.cites[near].indices), draft.cited)
        inside = works < len(likeness)
        allowed = np.where(inside, _own(draft.visible, works) > 0, outside)
        works = works[allowed & ~(self.citations.years[works] > draft.year)]
        votes = _shares(likeness**2) + _shares(coupling**2)
        rough = self.citers[works] @ votes + 3 * _own(votes, works)
        works = works[np.sort(_largest(rough, max(_CANDIDATES, 3 * n)))]

        signals = self._of_citers(works, likeness, draft.visible)
        signals["words.own"] = _own(likeness, works).clip(0, 3)
        signals["title.words"] = np.log1p(2 * (self.titles[works] @ draft.words) / scale)
        signals["kind.titled"] = np.diff(self.titles.indptr)[works] > 0
        if len(draft.cited):
            signals["together.votes"] = _logged(self.citers[works] @ _shares(coupling**2))
            signals["together.mean"] = self._mean(self.citers[works], coupling, draft.visible)
            signals["cites.own"] = _own(coupling, works)
        return CandidateWorks(works, signals, likeness)

    def _of_citers(
        self, works: IntArray, likeness: FloatArray, visible: BoolArray
    ) -> dict[str, FloatArray]:
        citers, inside = self.citers[works], works < len(visible)
        count, years = citers @ visible.astype(float), self.citations.years[: len(visible)]
        now = np.nanmax(years[visible], initial=0)
        since = np.nan_to_num(now - years, nan=_MEMORY).clip(0, 100)
        recent, alike = np.exp(-since / _MEMORY) * visible, _shares(likeness**4)
        age = np.log1p(
            np.nan_to_num(now + 1 - self.citations.years[works], nan=_UNKNOWN_AGE).clip(0)
        )
        lately = citers @ _shares(alike * recent)

        # A second round of votes, by the documents whose lists are like the one now expected.
        rarity = np.log((1 + visible.sum()) / count.clip(1))
        expected = citers @ alike + _own(alike, works)
        overlap = citers.T @ (expected * rarity) - alike * (citers.T @ rarity)
        return {
            "similar.recent": _logged(lately),
            "similar.many": np.sqrt(lately),
            "similar.focused": _logged(citers @ _shares(alike / self._lengths)),
            "similar.lists": _logged(citers @ _shares((overlap * visible / self._lengths) ** 2)),
            "similar.mean": self._mean(citers, likeness, visible),
            "popular.all": np.log1p(count),
            "popular.recent": _logged(citers @ _shares(recent)),
            "kind.uncited": count == 0,
            "kind.cited_once": count == 1,
            "kind.last_cited": np.log1p(self._mean(citers, since, visible)),
            "kind.inside": inside,
            "kind.age": age,
            "kind.age_inside": age * inside,
        }

    def _coupling(self, draft: Draft) -> FloatArray:
        """How much of the draft's bibliography each document cites or is, from 0 to 1."""
        citers, rows = self.citers[draft.cited], draft.cited[draft.cited < len(draft.visible)]
        rarity = np.log((2 + draft.visible.sum()) / (1 + citers @ draft.visible.astype(float)))
        shared = citers.T @ rarity
        shared[rows] += rarity.max(initial=0)
        shared *= draft.visible / self._lengths
        return shared / (shared.max() + _TINY)

    @staticmethod
    def _mean(citers: Sparse, values: FloatArray, visible: BoolArray) -> FloatArray:
        return citers @ (values * visible) / (citers @ visible.astype(float)).clip(1)


def _largest(values: FloatArray, n: int) -> IntArray:
    """The places of up to `n` of the largest positive values, in no order."""
    places = np.flatnonzero(values > 0)
    return places if len(places) <= n else places[np.argpartition(-values[places], n)[:n]]


def _own(values: FloatArray | BoolArray, works: IntArray) -> FloatArray:
    """From one value a document, and 0 for the outside works."""
    return np.where(works < len(values), values.take(works, mode="clip"), 0.0)


def _shares(weights: FloatArray) -> FloatArray:
    return weights / (weights.sum() + _TINY)


def _logged(votes: FloatArray) -> FloatArray:
    return np.log(votes + 0.002)
