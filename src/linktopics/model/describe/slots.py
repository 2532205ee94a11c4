"""Putting phrases together as a name, without saying one thing twice."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from linktopics.corpus.text.phrases import key_of, pieces
from linktopics.corpus.text.running_text import is_unspaced

_MOST_SLOTS = 3
_MOST_WORDS = 5
_LONGEST = 45
_WORTH_A_SLOT = 0.45  # of the first one's score; half that after a lone word or a narrow name
_NARROW = 0.3  # of the group's documents have the name's phrases so far
_INSEPARABLE = 0.8  # the Jaccard index of the documents that use two words
_FEWEST_TO_TELL = 5
_SHORTEST_ROOT = 4
_ENDINGS = ("ies", "ing", "es", "ed", "s", "e", "y")
_NO_WORDS = "(no words)"


class NameCandidate(NamedTuple):
    text: str
    score: float = 1.0
    users: Collection[int] = ()
    """The documents that have it, of a sample."""
    partners: frozenset[str] = frozenset()
    """The words with which it makes a proper name, as "Ada" does with "Lovelace"."""
    reach: float = 1.0
    """The share of the group's documents that have it."""


def label(words: Iterable[str]) -> str:
    """The first few words, without a second form of one of them."""
    return next(_wordings(map(NameCandidate, words)), _NO_WORDS)


class TakenNames:
    """Names count as one whatever their letter case and the order of their slots."""

    def __init__(self, names: Iterable[str]) -> None:
        self._taken = set(map(_identity, names))

    def add(self, candidates: list[NameCandidate], number: int) -> str:
        """Take the best name that is free. The group's `number` sets it apart if no word does."""
        free = (name for name in _wordings(candidates) if _identity(name) not in self._taken)
        name = next(free, "") or next(_wordings(candidates), _NO_WORDS)
        while _identity(name) in self._taken:
            name = f"{name} ({number})"
        self._taken.add(_identity(name))
        return name


def slots_of(name: str) -> list[str]:
    return name.split(", ")


def keys_in(name: str) -> frozenset[str]:
    """The keys of a name's phrases, without the number that may set it apart."""
    return _identity(re.sub(r"(?: \(\d+\))+$", "", name))


def _identity(name: str) -> frozenset[str]:
    return frozenset(map(key_of, slots_of(name)))


def _wordings(candidates: Iterable[NameCandidate]) -> Iterator[str]:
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


def repeats(one: str, other: str) -> bool:
    """Whether two phrases share a word in any form, or one holds the other's acronym.

    >>> repeats("HAMR media", "heat-assisted magnetic recording"), repeats("types", "typing")
    (True, True)
    """
    if is_unspaced(one) or is_unspaced(other):
        return not set(one).isdisjoint(other)
    if any(_are_forms(*pair) for pair in product(pieces(one), pieces(other))):
        return True
    return _abbreviates(one, other) or _abbreviates(other, one)


def _has_room(slots: list[NameCandidate], candidate: NameCandidate) -> bool:
    lone_word = len(slots) == 1 and " " not in slots[0].text
    narrow = sum(slot.reach for slot in slots) < _NARROW
    least = _WORTH_A_SLOT * slots[0].score / (1 + (lone_word or narrow))
    if len(slots) == _MOST_SLOTS or candidate.score < least:
        return False
    text = ", ".join(slot.text for slot in (*slots, candidate))
    return len(text) <= _LONGEST and len(text.split()) <= _MOST_WORDS


def _is_new(candidate: NameCandidate, slots: list[NameCandidate]) -> bool:
    return not any(
        repeats(candidate.text, slot.text)
        or candidate.text in slot.partners
        or _inseparable(candidate.users, slot.users)
        for slot in slots
    )


def _inseparable(one: Collection[int], other: Collection[int]) -> bool:
    """As "monte" and "carlo" are, which bare counts cannot show to be a phrase."""
    shared = len(set(one).intersection(other))
    return shared >= max(_FEWEST_TO_TELL, _INSEPARABLE * (len(one) + len(other) - shared))


def _are_forms(one: str, other: str) -> bool:
    if _stem(one) == _stem(other):
        return True
    # In many languages the forms of a word differ only in their last letters.
    length = max(_SHORTEST_ROOT, min(len(one), len(other)) - 2)
    return one.isalpha() and len(one) >= length and one[:length] == other[:length]


@lru_cache(2**15)
def _stem(word: str) -> str:
    ending = next((e for e in _ENDINGS if word.endswith(e) and len(word) - len(e) >= 3), "")
    return word if word.endswith("ss") else word.removesuffix(ending)


def _abbreviates(short: str, long: str) -> bool:
    """Either may be cut short: BPMR stands beside "bit patterned media" and "patterned media"."""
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
