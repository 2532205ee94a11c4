"""How many of a community's members a name describes, and finding names that describe most.

A name's coverage is the share of the members in which at least one of its terms occurs. A word is
looked up in the counts. A model keeps no text, so a longer phrase counts only where the phrasebook
saw it, with or without plurals and hyphens. Counting on the whole texts may give a larger share.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache, partial, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.communities.stubs import template_words
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.training_data import Lexicon
from linktopics.naming.key_phrases import MIXED, NameCandidate, fit_together, slots_of, wordings
from linktopics.naming.phrasebook import Phrasebook
from linktopics.naming.profiles import best, placed_documents, representatives
from linktopics.topics.fit import LinkFit

MIN_COVERAGE = 1 / 2  # Below this a group is called mixed.
_MIN_MIXED_COVERAGE = 1 / 3  # Below this it is called nothing else.
_MIN_TERM_COVERAGE = 0.15  # Otherwise a term of a few members could ride on a broad one.
# A term must be this many times as common among the members as elsewhere, or "results" would do.
_MIN_LIFT = 1.5
_MIN_Z = 3.0  # Of the hundreds of terms that are tried, some would pass a weaker test by chance.
# Of the members with a term, this share must have it prominently, and not as boilerplate.
_MIN_SALIENT_SHARE = 0.2
# Terms that are combined: the best scored, and the most widespread. The search is cubic in them.
_N_BEST, _N_BROADEST = 12, 8
_SLOT_COST = 0.2  # of the best term's score, so that a weak term is added only for its coverage


class _Uses(NamedTuple):
    """The documents of a `TermIndex` that may have a term."""

    rows: IntArray  # in order
    chances: FloatArray  # that each has it; 1 where that is known
    total: float  # in the whole collection

    def among(self, members: IntArray) -> FloatArray:
        if not len(self.rows):
            return np.zeros(len(members))
        places = np.minimum(self.rows.searchsorted(members), len(self.rows) - 1)
        return self.chances[places] * (self.rows[places] == members)


class TermIndex:
    """Finds the terms of names in the placed documents, or in a sample of very many.

    The phrasebook must be of placed documents alone. The `counts` of `rows` lack boilerplate.
    """

    def __init__(self, fit: LinkFit, lexicon: Lexicon, book: Phrasebook) -> None:
        placed, finest = placed_documents(fit), fit.levels[:, -1]
        self.rows = np.union1d(representatives(fit), book.rows)
        # Small groups are oversampled, so each document stands for its share of its finest group.
        own = finest[self.rows]
        self.weights = np.bincount(finest[placed])[own] / np.bincount(own)[own]
        self._lexicon, self._tokeniser = lexicon, lexicon.tokeniser or Tokeniser()
        counts = fit.counts[self.rows]
        self.counts = sparse.csr_array(counts - template_words(counts))
        self._by_word, self._by_phrase = self.counts.tocsc(), book.salience.tocsc()
        self._read = np.searchsorted(self.rows, book.rows)
        self._is_read = np.isin(np.arange(len(self.rows)), self._read)
        self._phrases = dict(zip(book.texts, range(len(book.texts)), strict=True))
        self.total = float(self.weights.sum())
        self.uses = cache(self._uses)

    def coverage(self, name: str, members: IntArray) -> float:
        """The share of `members`, which index `rows`, that have any of the name's terms."""
        missed = np.ones(len(members))
        for term in slots_of(name):
            missed *= 1 - self.uses(term).among(members)
        return float(np.average(1 - missed, weights=self.weights[members]))

    def _uses(self, term: str) -> _Uses:
        columns, is_word = self._columns(term)
        users = [_users(self._by_word, column) for column in columns]
        rows = reduce(partial(np.intersect1d, assume_unique=True), users) if users else self._read
        if is_word:
            chances = np.ones(len(rows))
        else:
            phrase = self._phrases.get(term, -1)
            # Where the texts were counted, a phrase with none of their words is only a tag.
            is_known = phrase >= 0 and (columns or not self._tokeniser.stop_words)
            has_phrase = np.zeros(len(self.rows), bool)
            has_phrase[self._read[_users(self._by_phrase, phrase) if is_known else []]] = True
            # An unread document with all its words is taken to be like the read ones that do.
            seen, is_read = has_phrase[rows], self._is_read[rows]
            chances = np.where(is_read, seen, seen.sum() / (is_read.sum() + 1))
        return _Uses(rows, chances, float(chances @ self.weights[rows]))

    def _columns(self, term: str) -> tuple[list[int], bool]:
        """The columns of the term's counted words, and whether it is just one such word."""
        known = self._lexicon.columns
        word = term if self._lexicon.named else term.removeprefix("word")
        if exact := [known[form] for form in (word, word.lower()) if form in known]:
            return exact[:1], True
        words = self._tokeniser.split(term) if self._lexicon.named else []
        columns = [known[word] for word in words if word in known]
        return columns, len(columns) == len(words) == 1


def _users(by_column: sparse.csc_array, column: int) -> IntArray:
    return by_column.indices[by_column.indptr[column] : by_column.indptr[column + 1]]


def covering_names(
    index: TermIndex, members: IntArray, candidates: list[NameCandidate]
) -> Iterator[str]:
    """Names for a group, the best first: those that cover most `members`, and then mixed ones.

    `members` index `index.rows`, and the `candidates` are in order of merit.
    """
    weights = index.weights[members]
    size = float(weights.sum())
    terms: dict[str, tuple[NameCandidate, FloatArray]] = {}
    for candidate in candidates:
        uses = index.uses(candidate.text)
        found = uses.among(members)
        if _is_characteristic(candidate, float(found @ weights), size, uses.total, index.total):
            terms.setdefault(candidate.text, (candidate, found))
    usable = [candidate for candidate, _ in terms.values()]

    def covers(name: str) -> bool:
        return index.coverage(name, members) >= MIN_COVERAGE

    first = next(wordings(usable), "")
    if first and covers(first):
        yield from filter(covers, wordings(usable))
    if terms:
        missing = 1 - np.array([found for _, found in terms.values()])
        ranked = _combinations(usable, missing, weights / size)
        yield from _joined(slots for slots, share in ranked if share >= MIN_COVERAGE)
        near = (slots for slots, share in ranked if _MIN_MIXED_COVERAGE <= share < MIN_COVERAGE)
        yield from (f"{MIXED}: {name}" for name in _joined(near))


def _is_characteristic(
    term: NameCandidate, inside: float, size: float, everywhere: float, total: float
) -> bool:
    """Whether enough members have a term, and clearly more of them than of the other documents.

    `inside` of the `size` members have it, and `everywhere` of the `total` documents.
    """
    share, overall, others = inside / size, everywhere / total, total - size
    if not _MIN_TERM_COVERAGE <= share <= term.reach / _MIN_SALIENT_SHARE:
        return False
    if others < 1:
        return True
    elsewhere = (everywhere - inside) / others
    error = math.sqrt(max(overall * (1 - overall), 0) * (1 / size + 1 / others))
    # The two-proportion z cannot exceed √total, so a tiny collection needs less.
    is_clear = share - elsewhere > min(_MIN_Z, math.sqrt(total) / 2) * error
    return is_clear and share >= _MIN_LIFT * elsewhere


def _joined(choices: Iterable[list[NameCandidate]]) -> Iterator[str]:
    return (", ".join(slot.text for slot in slots) for slots in choices if fit_together(slots))


def _combinations(
    terms: list[NameCandidate], missing: FloatArray, weights: FloatArray
) -> list[tuple[list[NameCandidate], float]]:
    """Every choice of up to three of the best terms, with its coverage, in order of merit.

    `missing` (terms, members) is 1 where a member lacks a term, and `weights` sum to 1.
    """
    broadest = best(-missing @ weights, _N_BROADEST)
    kept = np.union1d(np.arange(min(_N_BEST, len(terms))), broadest)
    terms, missing = [terms[n] for n in kept], missing[kept].astype(np.float64)
    # The last row stands for an empty slot.
    padded = np.vstack([missing, np.ones(len(weights))])
    missed = np.array([(padded * (row * weights)) @ padded.T for row in missing])
    scores = np.array([term.score for term in terms])
    scores = scores / (scores.max() or 1) - _SLOT_COST
    choices = [one for size in (1, 2, 3) for one in combinations(range(len(terms)), size)]
    slots = np.array([(*one, -1, -1)[:3] for one in choices]).T
    shares = (1 - missed[tuple(slots)]).round(9)
    order = np.lexsort((-shares, -np.append(scores, 0)[slots].sum(axis=0))).tolist()
    return [([terms[n] for n in choices[place]], shares[place]) for place in order]
