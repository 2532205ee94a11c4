"""The phrases that could name a group of documents, and joining them without repetition.

`NameCandidates` scores each phrase by its part in the divergence of the group from the other
documents, and by how well it agrees with the group's top words. A name has up to three slots, such
as "bees, clover, honey", which are filled with the best candidates that add something. `TakenNames`
keeps the names of different groups apart.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from itertools import chain, count, pairwise, product, tee
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.corpus.phrases import is_unspaced, key_of, pieces
from linktopics.corpus.training_data import Lexicon
from linktopics.corpus.word_forms import are_forms
from linktopics.naming.phrasebook import Phrasebook
from linktopics.naming.profiles import best, row_of

_MOST_SLOTS = 3
_MOST_WORDS = 5
_LONGEST_NAME = 45
_WORTH_A_SLOT = 0.45  # of the first one's score; half that after a lone word or a narrow name
_NARROW = 0.3  # of the group's documents have the name's phrases so far
_INSEPARABLE = 0.8  # the Jaccard index of the documents that use two words
_FEWEST_TO_TELL = 5  # Fewer shared documents may be chance.
_NO_WORDS = "(no words)"
MIXED = "Mixed"  # begins the name of a group that no terms describe

N_CANDIDATES = 60
_SPARE_WORDS = 20
_RARE = 0.005  # A phrase gains little from being less salient than this elsewhere.
_EXCLUSIVENESS = 1.3  # The power of the log lift. Above 1, it favours distinctive phrases.
_ONE_DOCUMENT = 0.4  # of salience, left out so that one member does not name a large group
_LENGTH_BONUS = (1.0, 2.2, 2.8, 2.4)  # Longer phrases are rarer, and say more.
_HEADING_BONUS = 1.6
_HALF_AGREEING = 12  # The rank among the group's words at which agreement halves.
_NEARLY_AS_GOOD = 0.85
_COMPARED_DOCUMENTS = 2_000
_COMMON_WORDS = 200  # The phrasebook has most of these if it had texts to read.


class NameCandidate(NamedTuple):
    """A phrase or a word that could fill a slot of a name."""

    text: str
    score: float = 1.0
    users: Collection[int] = ()
    """The documents that have it, of a sample."""
    partners: frozenset[str] = frozenset()
    """The words with which it makes a proper name, as "Ada" does with "Lovelace"."""
    reach: float = 1.0
    """The share of the group's documents that have it in the phrasebook."""


class PhraseTotals(NamedTuple):
    """Sums for each group, over the documents that the phrasebook has read."""

    salience: Sparse  # groups × phrases
    users: Sparse  # likewise, the documents that have each
    sizes: FloatArray


class NameCandidates:
    """Ranks the phrases of a phrasebook as names for topics or communities."""

    def __init__(self, book: Phrasebook, lexicon: Lexicon, counts: Sparse) -> None:
        """`counts` has shape (a sample of the documents, words)."""
        self._book, self._lexicon, self._counts = book, lexicon, counts
        self._spellings = {text.lower(): text for text in book.texts}
        self._partners = _partners(book.texts)
        self._word_keys = cache(lambda phrase: _word_keys(book.texts[phrase]))
        self._totals = book.salience.sum(axis=0, dtype=np.float64)
        lengths = np.array(list(map(_length, book.texts)), np.int64)
        self._bonus = np.take(_LENGTH_BONUS, lengths - 1, mode="clip")
        self._bonus[book.in_headings()] *= _HEADING_BONUS
        # Where the phrasebook has read the texts, a word that it lacks is boilerplate or marginal.
        self._keys = {key_of(text): n for n, text in enumerate(book.texts) if " " not in text}
        common = best(counts.sum(axis=0), _COMMON_WORDS)
        known = [key_of(lexicon.words[word]) in self._keys for word in common.tolist()]
        self._has_read = sum(known) > len(known) / 2

    def groups(self, members: Sparse) -> PhraseTotals:
        """The totals for `members`, the shares of shape (groups, documents that were read)."""
        salience = self._book.salience
        return PhraseTotals(members @ salience, members @ (salience > 0), members.sum(axis=1))

    def of_group(
        self, groups: PhraseTotals, group: int, words: IntArray, unlisted: float
    ) -> list[NameCandidate]:
        """The group's best phrases and then its top `words`, which are ranked columns.

        `unlisted` is the agreement given to a phrase with none of those words.
        """
        if not groups.sizes[group]:  # One of very many small ones, which was not sampled.
            return [NameCandidate(self._spelled(word)) for word in words[:_SPARE_WORDS].tolist()]
        phrases, scores = self._marks(groups, group)
        top = best(scores, min(4 * N_CANDIDATES, int(np.count_nonzero(scores))))
        agreement: dict[str, float] = {}
        for rank, word in enumerate(words.tolist()):
            agreement.setdefault(key_of(self._lexicon.words[word]), 1 / (1 + rank / _HALF_AGREEING))
        phrases, scores, found = phrases[top].tolist(), scores[top].tolist(), []
        for phrase, score in zip(phrases, scores, strict=True):
            agrees = filter(None, map(agreement.get, self._word_keys(phrase)))
            found.append(score * max([unlisted, *agrees]))
        reach, chosen = groups.users[group : group + 1].toarray()[0] / groups.sizes[group], []
        for n in best(np.array(found), min(N_CANDIDATES, int(np.count_nonzero(found)))).tolist():
            phrase = phrases[n]
            own = self._candidate(self._book.texts[phrase], found[n], self._by_phrase, phrase)
            chosen.append(own._replace(reach=reach[phrase]))
        spare = self.of_words(words, score=0.0 if chosen else 1.0)
        if self._has_read:
            known = ((one, self._keys.get(key_of(one.text))) for one in spare)
            spare = [one._replace(reach=reach[n]) for one, n in known if n is not None and reach[n]]
        return _fuller_first(chosen) + spare

    def of_words(self, words: IntArray, score: float = 1.0) -> list[NameCandidate]:
        own = words[:_SPARE_WORDS].tolist()
        return [self._candidate(self._spelled(word), score, self._by_word, word) for word in own]

    def _candidate(self, text: str, score: float, by_column: Sparse, column: int) -> NameCandidate:
        users = by_column.indices[by_column.indptr[column] : by_column.indptr[column + 1]]
        return NameCandidate(text, score, users, self._partners.get(text, frozenset()))

    def _marks(self, groups: PhraseTotals, group: int) -> tuple[IntArray, FloatArray]:
        """The group's phrases, scored by their parts in its divergence from the other documents."""
        (phrases, inside), size = row_of(groups.salience, group), groups.sizes[group]
        outside = (self._totals[phrases] - inside).clip(0) / max(len(self._book.rows) - size, 1)
        share = (inside - _ONE_DOCUMENT * np.clip((size - 1) / 3, 0, 1)).clip(0) / size
        lift = np.log((share + _RARE) / (outside + _RARE)).clip(0)
        return phrases, share * lift**_EXCLUSIVENESS * self._bonus[phrases]

    def _spelled(self, word: int) -> str:
        text = self._lexicon.words[word]
        return self._spellings.get(text, text) if self._lexicon.named else f"word{text}"

    @cached_property
    def _by_phrase(self) -> Sparse:
        return self._book.salience.T.tocsr()

    @cached_property
    def _by_word(self) -> Sparse:
        return self._counts[:: self._counts.shape[0] // _COMPARED_DOCUMENTS + 1].T.tocsr()


class TakenNames:
    """The names in use. Two count as one whatever their letter case and order of slots."""

    def __init__(self, names: Iterable[str]) -> None:
        self._taken = set(map(_identity, names))

    def add(self, names: Iterable[str], number: int, otherwise: str = _NO_WORDS) -> str:
        """Take the first name that is free. The group's `number` sets it apart if no word does."""
        names, again = tee(names)
        free = (name for name in names if _identity(name) not in self._taken)
        name = next(free, "") or next(again, otherwise)
        # A group at another level may have the same number.
        marks = chain(["", f" ({number})"], (f" ({number}.{n})" for n in count(2)))
        name += next(mark for mark in marks if _identity(name + mark) not in self._taken)
        self._taken.add(_identity(name))
        return name


def label(words: Iterable[str]) -> str:
    """A name from the first few of these words, without a second form of any."""
    return next(wordings(map(NameCandidate, words)), _NO_WORDS)


def slots_of(name: str) -> list[str]:
    """A name's terms, without the marks of a mixed group and of a repeated name."""
    bare = re.sub(rf"^{MIXED}(?:: |(?= \(\d)|$)|(?: \(\d[\d.]*\))+$", "", name)
    return bare.split(", ") if bare else []


def keys_in(name: str) -> frozenset[str]:
    return frozenset(map(key_of, slots_of(name)))


def fit_together(slots: list[NameCandidate]) -> bool:
    """Whether these terms make a short name that says nothing twice."""
    return _is_short(slots) and all(_is_new(slots[n], slots[:n]) for n in range(1, len(slots)))


def repeats(one: str, other: str) -> bool:
    """Whether two phrases share a word in any form, or one holds the other's acronym.

    >>> repeats("HAMR media", "heat-assisted magnetic recording"), repeats("types", "typing")
    (True, True)
    """
    if is_unspaced(one) or is_unspaced(other):
        return not set(one).isdisjoint(other)
    if any(are_forms(*pair) for pair in product(pieces(one), pieces(other))):
        return True
    return _abbreviates(one, other) or _abbreviates(other, one)


def _identity(name: str) -> frozenset[str]:
    return frozenset(map(key_of, name.split(", ")))


def wordings(candidates: Iterable[NameCandidate]) -> Iterator[str]:
    """The best name, and then that name with each other candidate in turn to set it apart."""
    slots: list[NameCandidate] = []
    spare = []
    for candidate in candidates:
        if not slots or (_has_room(slots, candidate) and _is_new(candidate, slots)):
            slots.append(candidate)
        else:
            spare.append(candidate)
    if slots:
        yield ", ".join(slot.text for slot in slots)
    slots = slots[: _MOST_SLOTS - 1]
    for candidate in spare:
        if _is_new(candidate, slots):
            yield ", ".join(slot.text for slot in (*slots, candidate))


def _has_room(slots: list[NameCandidate], candidate: NameCandidate) -> bool:
    """Whether the candidate scores well enough for another slot, and the name stays short."""
    lone_word = len(slots) == 1 and " " not in slots[0].text
    narrow = sum(slot.reach for slot in slots) < _NARROW
    least = _WORTH_A_SLOT * slots[0].score / (1 + (lone_word or narrow))
    return len(slots) < _MOST_SLOTS and candidate.score >= least and _is_short([*slots, candidate])


def _is_short(slots: list[NameCandidate]) -> bool:
    text = ", ".join(slot.text for slot in slots)
    return len(slots) == 1 or (len(text) <= _LONGEST_NAME and len(text.split()) <= _MOST_WORDS)


def _is_new(candidate: NameCandidate, slots: list[NameCandidate]) -> bool:
    return not any(
        repeats(candidate.text, slot.text)
        or candidate.text in slot.partners
        or _inseparable(candidate.users, slot.users)
        for slot in slots
    )


def _inseparable(one: Collection[int], other: Collection[int]) -> bool:
    """Whether nearly the same documents use both, as with "monte" and "carlo"."""
    shared = len(set(one).intersection(other))
    return shared >= max(_FEWEST_TO_TELL, _INSEPARABLE * (len(one) + len(other) - shared))


def _abbreviates(short: str, long: str) -> bool:
    """Whether `short` has an acronym of `long`, or of a part: BPMR and "patterned media"."""
    initials = "".join(word[0] for word in pieces(long))
    words = (word.removesuffix("s") for word in short.replace("-", " ").split())
    return len(initials) > 1 and any(
        word.lower() == initials
        or (
            word.isupper()
            and len(word) > 1
            and (initials in word.lower() or word.lower() in initials)
        )
        for word in words
    )


def _fuller_first(ranked: list[NameCandidate]) -> list[NameCandidate]:
    """Swap a word with a phrase that holds it and is nearly as good: "community plugins"."""
    for place, word in enumerate(ranked):
        for later, phrase in enumerate(ranked[place + 1 :], place + 1):
            if " " in word.text or phrase.score < _NEARLY_AS_GOOD * word.score:
                break
            if word.text in phrase.text.split():
                ranked[place] = phrase._replace(score=word.score)
                ranked[later] = word._replace(score=phrase.score)
                break
    return ranked


def _partners(phrases: list[str]) -> dict[str, frozenset[str]]:
    """Word → the words with which it makes a capitalised name."""
    found: dict[str, frozenset[str]] = {}
    for words in map(str.split, phrases):
        if len(words) > 1 and words[0].istitle() and words[-1].istitle():
            for word in words:
                found[word] = found.get(word, frozenset()).union(words)
    return found


def _length(text: str) -> int:
    """In words. Two characters of a script without spaces make about one."""
    return (len(pieces(text)) + 1) // 2 if is_unspaced(text) else len(pieces(text))


def _word_keys(text: str) -> list[str]:
    """A phrase's vocabulary keys: words, or pairs of characters in a script without spaces."""
    parts = key_of(text).split()
    return list(map(" ".join, pairwise(parts))) if is_unspaced(text) else parts
