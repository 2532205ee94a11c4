"""The signals for what a draft should cite, which may be a work outside the collection.

Most are votes: each document that the draft could have read gives a weight to the works it cites.
Works are numbered as in `Citations`, the documents first. A `Draft` is a batch of one query.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.sparse_rows import inverse_document_frequency, word_vectors
from linktopics.corpus.training_data import Lexicon
from linktopics.describing.cited_works import Citations
from linktopics.ranking.scorer import (
    ExplainedPairs,
    Features,
    Item,
    Phrase,
    Phrases,
    Signal,
    leading_words,
)

# This many of the most similar documents propose works, and about as many works are scored.
_VOTERS, DRAFT_CANDIDATES = 100, 120
_SELF_VOTE = 3  # Being a similar document is better evidence than being cited by one.
_CLOSEST = 10  # Their mean cosine is the unit of similarity, as for the ranker.
# In years. Fields move on, so a citation's weight falls by a factor of e in this time.
_CITATION_LIFETIME = 2.0
_UNKNOWN_AGE = 10.0  # In years, for a work without a date: neither new nor a classic.
_WEAK_VOTE = 0.002  # Votes are shares that sum to 1, and less than this is next to none.
_MEANING_POWER = 6  # Cosines in meaning fall off more slowly than those of words.
_LEAST_CLOSENESS = 0.5  # Of the closest documents'. Less is not worth calling close.
_EPSILON = 1e-9


class CitationIndex:
    """The collection as these signals read it."""

    def __init__(
        self,
        citations: Citations,
        counts: Sparse,
        lexicon: Lexicon,
        meaning: FloatArray | None = None,
    ) -> None:
        self.meaning = meaning  # (documents, dimensions) centred embeddings
        self.citations, self._idf = citations, inverse_document_frequency(counts)
        self.cites = citations.matrix.astype(np.float32)  # (documents, works)
        self.citers = self.cites.T.tocsr()  # (works, documents)
        self.list_norms = np.sqrt(np.diff(self.cites.indptr).clip(1))  # (documents,)
        self.words = word_vectors(counts, self._idf)  # (documents, words)
        self.titles = sparse.csr_array((len(citations.years), counts.shape[1]), dtype=np.float32)
        if lexicon.tokeniser:  # (works, words)
            self.titles = word_vectors(lexicon.count(citations.titles()), self._idf)

    def tfidf(self, counts: Sparse) -> FloatArray:
        """(words,) The unit vector of one text."""
        return word_vectors(counts, self._idf).toarray()[0]


@dataclass(frozen=True, eq=False)
class Draft:
    """A text to find citations for, and how it compares with each document."""

    index: CitationIndex
    words: FloatArray  # (words,) TF-IDF of unit length
    cited: IntArray  # the works in its bibliography already
    visible: BoolArray  # (documents,) those that it could have read
    year: float = np.inf
    meaning: FloatArray | None = None  # (dimensions,) like those of the index

    @cached_property
    def cosines(self) -> FloatArray:
        """(documents,)"""
        return (self.index.words @ self.words) * self.visible

    @cached_property
    def scale(self) -> float:
        """The mean cosine of the closest documents."""
        closest = self.cosines[_top_positive(self.cosines, _CLOSEST)]
        return float(closest.sum()) / _CLOSEST + _EPSILON

    @cached_property
    def similarity(self) -> FloatArray:
        """(documents,) Relative to the closest, so that a paper and an abstract compare alike."""
        return self.cosines / self.scale

    @cached_property
    def closeness(self) -> FloatArray:
        """(documents,) As `similarity`, but in meaning. Without embeddings, it is all zero."""
        if self.meaning is None or self.index.meaning is None:
            return np.zeros(len(self.visible))
        cosines = (self.index.meaning @ self.meaning).clip(0) * self.visible
        return cosines / (cosines[_top_positive(cosines, _CLOSEST)].sum() / _CLOSEST + _EPSILON)

    @cached_property
    def coupling(self) -> FloatArray:
        """(documents,) From 0 to 1, how much of the bibliography each cites or is, by IDF."""
        if not len(self.cited):
            return np.zeros(len(self.visible))
        citers, visible = self.index.citers[self.cited], self.visible
        idf = np.log((2 + visible.sum()) / (1 + citers @ visible.astype(float)))
        shared = citers.T @ idf
        shared[self.cited[self.cited < len(visible)]] += idf.max(initial=0)
        shared *= visible / self.index.list_norms
        return shared / (shared.max() + _EPSILON)

    @cached_property
    def now(self) -> float:
        """The year of the newest document that it could have read."""
        years = self.index.citations.years[: len(self.visible)]
        return float(np.nanmax(years[self.visible], initial=0))

    @cached_property
    def ages(self) -> FloatArray:
        """(documents,) In years, and at most a century, since a year may be mistyped."""
        years = self.index.citations.years[: len(self.visible)]
        return np.nan_to_num(self.now - years, nan=_CITATION_LIFETIME).clip(0, 100)

    @cached_property
    def recency(self) -> FloatArray:
        """(documents,)"""
        return np.exp(-self.ages / _CITATION_LIFETIME) * self.visible

    def candidates(self, n: int = 0, outside: bool = True) -> IntArray:
        """Sorted works: the most similar documents, and the likeliest of those that they cite.

        There are enough for a list of `n`. Without `outside`, they are all documents.
        """
        index, measures = self.index, (self.similarity, self.coupling, self.closeness)
        voters = np.concatenate([_top_positive(values, max(_VOTERS, n)) for values in measures])
        is_proposed = np.zeros(index.cites.shape[1], bool)
        is_proposed[voters] = is_proposed[index.cites[voters].indices] = True
        is_proposed[self.cited] = False
        works = np.flatnonzero(is_proposed)
        allowed = np.where(works < len(self.visible), _at_works(self.visible, works) > 0, outside)
        works = works[allowed & ~(index.citations.years[works] > self.year)]
        votes = _as_votes(self.similarity**2) + _as_votes(self.coupling**2)
        votes += _as_votes(self.closeness**_MEANING_POWER)
        rough = index.citers[works] @ votes + _SELF_VOTE * _at_works(votes, works)
        return works[np.sort(_top_positive(rough, max(DRAFT_CANDIDATES, 3 * n)))]

    def n_citers(self, citers: Sparse) -> FloatArray:
        """(works,) The visible ones, from `citers` of shape (works, documents)."""
        return citers @ self.visible.astype(float)

    def mean_over(self, citers: Sparse, values: FloatArray) -> FloatArray:
        """(works,) The mean of the visible citers' values."""
        return citers @ (values * self.visible) / self.n_citers(citers).clip(1)


def _top_positive(values: FloatArray, n: int) -> IntArray:
    """The places of up to `n` of the largest positive values, in no order."""
    places = np.flatnonzero(values > 0)
    return places if len(places) <= n else places[np.argpartition(-values[places], n)[:n]]


def _at_works(values: FloatArray | BoolArray, works: IntArray) -> FloatArray:
    """From one value a document, those of the works, with 0 for the outside ones."""
    return np.where(works < len(values), values.take(works, mode="clip"), 0.0)


def _as_votes(weights: FloatArray) -> FloatArray:
    return weights / (weights.sum() + _EPSILON)


def _log_votes(citers: Sparse, weights: FloatArray) -> FloatArray:
    return np.log(citers @ _as_votes(weights) + _WEAK_VOTE)


# Similar papers cite it.


def _similar_features(draft: Draft, works: IntArray) -> Features:
    citers, norms = draft.index.citers[works[0]], draft.index.list_norms
    votes = _as_votes(draft.similarity**4)  # The power leaves the say to the closest few.
    yield "similar.recent", _log_votes(citers, votes * draft.recency)
    yield "similar.many", np.sqrt(citers @ _as_votes(votes * draft.recency))
    yield "similar.focused", _log_votes(citers, votes / norms)
    # Pseudo-relevance feedback: votes again, by the papers whose lists are like the expected one.
    idf = np.log((1 + draft.visible.sum()) / draft.n_citers(citers).clip(1))
    expected = citers @ votes + _at_works(votes, works[0])
    shared, own = (citers.T @ np.column_stack([expected * idf, idf])).T
    overlap = shared - votes * own  # A paper's list is not compared with its own votes.
    yield "similar.lists", _log_votes(citers, (overlap * draft.visible / norms) ** 2)
    yield "similar.mean", draft.mean_over(citers, draft.similarity)


def _explain_similar(draft: Draft, pairs: ExplainedPairs) -> Phrases:
    closest = np.argsort(-draft.similarity, kind="stable")[:_CLOSEST]
    closest = closest[draft.similarity[closest] > 0]

    def phrase(work: int) -> Phrase | None:
        citers = draft.index.citers[[work]].indices
        if (count := np.isin(citers, closest).sum()) > 1:
            return [f"cited by {count} of the {len(closest)} most similar papers"]
        if not (similarities := draft.similarity[citers]).any():
            return None
        return ["cited by a similar paper: ", Item("document", int(citers[similarities.argmax()]))]

    return list(map(phrase, pairs.targets.tolist()))


# Many papers cite it. The group "kind" says what sort of work it is, and gives no reason.


def _popularity_features(draft: Draft, works: IntArray) -> Features:
    citers, inside = draft.index.citers[works[0]], 1.0 * (works < len(draft.visible))
    count, years = draft.n_citers(citers), draft.index.citations.years[works]
    age = np.log1p(np.nan_to_num(draft.now + 1 - years, nan=_UNKNOWN_AGE).clip(0))
    yield "popular.all", np.log1p(count)
    yield "popular.recent", _log_votes(citers, draft.recency)
    yield "kind.uncited", count == 0
    yield "kind.cited_once", count == 1
    yield "kind.last_cited", np.log1p(draft.mean_over(citers, draft.ages))
    yield "kind.inside", inside
    yield "kind.titled", np.diff(draft.index.titles.indptr)[works] > 0
    yield "kind.age", age
    yield "kind.age_inside", age * inside


def _explain_popularity(draft: Draft, pairs: ExplainedPairs) -> Phrases:
    counts = draft.n_citers(draft.index.citers[pairs.targets]).astype(int).tolist()
    return [[f"cited by {n:,} papers of the collection"] if n > 1 else None for n in counts]


# It has the draft's words: a document anywhere in its text, and any work in its title.


def _text_features(draft: Draft, works: IntArray) -> Features:
    # Capped, since a copy of the draft would otherwise stand at ten.
    yield "words.own", _at_works(draft.similarity, works).clip(0, 3)
    yield "words.title", np.log1p(2 * (draft.index.titles[works[0]] @ draft.words) / draft.scale)


def _explain_text(draft: Draft, pairs: ExplainedPairs) -> Phrases:
    index, works = draft.index, pairs.targets
    inside = works < len(draft.visible)
    of_texts = leading_words("shared words: ", index.words[works * inside].multiply(draft.words))
    terms = index.titles[works].multiply(draft.words)
    of_titles = leading_words("its title has the draft's words: ", terms)
    return [
        a if is_document else b
        for a, b, is_document in zip(of_texts, of_titles, inside, strict=True)
    ]


# It, or a paper that cites it, is close in meaning.


def _meaning_features(draft: Draft, works: IntArray) -> Features:
    citers = draft.index.citers[works[0]]
    yield "meaning.own", _at_works(draft.closeness, works).clip(0, 3)
    yield "meaning.votes", _log_votes(citers, draft.closeness**_MEANING_POWER)


def _explain_meaning(draft: Draft, pairs: ExplainedPairs) -> Phrases:
    def phrase(work: int, own: float) -> Phrase | None:
        if own > _LEAST_CLOSENESS:
            return ["close in meaning"]
        citers = draft.index.citers[[work]].indices
        if (closeness := draft.closeness[citers]).max(initial=0) <= _LEAST_CLOSENESS:
            return None
        closest = Item("document", int(citers[closeness.argmax()]))
        return ["cited by a paper that is close in meaning: ", closest]

    return list(map(phrase, pairs.targets.tolist(), _at_works(draft.closeness, pairs.targets)))


# Co-citation: papers that cite the draft's references cite it too.


def _cocitation_features(draft: Draft, works: IntArray) -> Features:
    citers = draft.index.citers[works[0]]
    yield "together.votes", _log_votes(citers, draft.coupling**2)
    yield "together.mean", draft.mean_over(citers, draft.coupling)


def _explain_cocitation(draft: Draft, pairs: ExplainedPairs) -> Phrases:
    citers = draft.index.citers[pairs.targets].multiply(draft.visible).tocsr()
    counts = ((citers @ draft.index.cites[:, draft.cited]) > 0).sum(axis=1).tolist()
    return [[f"cited together with {n:,} of your references"] if n else None for n in counts]


# Bibliographic coupling: it cites the draft's references itself.


def _draft_coupling_features(draft: Draft, works: IntArray) -> Features:
    yield "cites.own", _at_works(draft.coupling, works)


def _explain_draft_coupling(draft: Draft, pairs: ExplainedPairs) -> Phrases:
    counts = _at_works(draft.index.citers[draft.cited].sum(axis=0), pairs.targets).astype(int)
    return [[f"cites {n:,} of your references"] if n else None for n in counts.tolist()]


TEXT_SIGNALS = (
    Signal(_similar_features, ("similar",), _explain_similar),
    Signal(_popularity_features, ("popular",), _explain_popularity),
    Signal(_text_features, ("words",), _explain_text),
)
MEANING_SIGNAL = Signal(_meaning_features, ("meaning",), _explain_meaning)
BIBLIOGRAPHY_SIGNALS = (
    Signal(_cocitation_features, ("together",), _explain_cocitation),
    Signal(_draft_coupling_features, ("cites",), _explain_draft_coupling),
)
