"""The phrases of a text, in their usual letter case.

A phrase lies between stop words and punctuation, as in RAKE (Rose, Engel, Cramer and Cowley 2010),
so no grammar is needed. A single word is a phrase too.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, TypeAlias

from linktopics.corpus.text.tokeniser import Tokeniser, fold

_MOST_WORDS = 4
_MOST_CHARACTERS = 6  # in scripts without spaces
_LONGEST = 50
_LONGEST_ACRONYM = 5
# By whether it starts its run of words, and whether it ends it. A cut end is often an adjective.
_WHOLENESS = ((0.2, 0.6), (0.3, 1.0))
# The stop words that may stand inside a phrase, as in "theory of mind" and "base de données".
_LINKERS = frozenset(["of", "de", "du", "del", "della", "di", "da", "do", "van", "von"])
_WRAP = re.compile(r"(?<=\w)[ \t]*\r?\n[ \t]*(?=[a-z])")
_MARKUP = re.compile(r"(?:https?://|www\.)\S+|</?[a-zA-Z][^<>]{0,200}>|&#?\w{2,8};|\x1b\[[0-9;]*m")
_JOINTS = str.maketrans("-‐‑–/.", "      ")


Phrase: TypeAlias = tuple[str, str, float]
"""Its `key_of`, its text, and its wholeness: 1 unless other words run on before or after it."""


class PhraseFinder:
    """Learns from `texts` how each word is written where no rule of style gives it a capital.

    >>> texts = ["Growth Of FePt Films", "We grew thin FePt films."]
    >>> finder = PhraseFinder(texts, Tokeniser(stop_words=frozenset({"of"})))
    >>> [text for _, text, wholeness in finder.phrases(texts[0]) if wholeness == 1]
    ['Growth', 'FePt films', 'Growth of FePt films']
    """

    def __init__(self, texts: Iterable[str], tokeniser: Tokeniser) -> None:
        # Words too common for the vocabulary still belong in "magnetic recording", but not alone.
        self._common = set(map(key_of, tokeniser.common_words))
        stop_words = tokeniser.stop_words - tokeniser.common_words
        self._tokeniser = replace(tokeniser, stop_words=stop_words)
        self._key = cache(self._key_if_kept)
        self._words = cache(_words)
        seen = Counter(word for text in texts for word, styled in self._words(text) if not styled)
        self._usual = {word.lower(): word for word, _ in reversed(seen.most_common())}

    def phrases(self, text: str) -> list[Phrase]:
        found: list[Phrase] = []
        run: list[str] = []
        linked: list[str] = []  # the run before, and the linker that ended it
        for word, styled in self._words(text):
            if self._key(word):
                run.append(self._respelled(word) if styled else word)
                continue
            if run:
                found += _parts(run, [*map(self._key, run)], " ", 1, _MOST_WORDS)
            if run and linked and len(run) + 2 <= _MOST_WORDS:
                joined = " ".join([*linked[-2:], *run])
                found.append((key_of(joined), joined, _WHOLENESS[len(linked) == 2][1]))
            linked, run = [*run, word.lower()] if run and word.lower() in _LINKERS else [], []
            if is_unspaced(word):
                found += self._unspaced(word)
        return [
            phrase
            for phrase in found
            if len(phrase[1]) <= _LONGEST and phrase[0] not in self._common
        ]

    def _key_if_kept(self, word: str) -> str:
        kept = not is_unspaced(word) and any(map(self._tokeniser.keeps, pieces(word)))
        return key_of(word) if kept else ""

    def _respelled(self, word: str) -> str:
        shouted = word.isupper() and word.isalpha() and len(word) > _LONGEST_ACRONYM
        return self._usual.get(word.lower()) or (word.lower() if shouted else word)

    def _unspaced(self, text: str) -> Iterator[Phrase]:
        runs: list[list[str]] = [[]]
        for character in _patterns()["character"].findall(text):
            if runs[-1] and not self._tokeniser.keeps(runs[-1][-1] + character):
                runs.append([])
            runs[-1].append(character)
        for run in runs:
            yield from _parts(run, run, "", 2, _MOST_CHARACTERS)


def pieces(text: str) -> list[str]:
    """A phrase's words in lower case; or its characters, in a script without spaces."""
    if is_unspaced(text):
        return _patterns()["character"].findall(text)
    return fold(text).translate(_JOINTS).split()


@lru_cache(2**15)
def key_of(text: str) -> str:
    """The same for every letter case, for hyphens and spaces, and for English plurals."""
    return " ".join(map(_singular, pieces(text)))


def is_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_patterns()["unspaced"].fullmatch(text))


def _singular(word: str) -> str:
    if len(word) <= 3 or word[-1] != "s" or word.endswith(("ss", "is", "us")):
        return word
    if word.endswith(("sses", "xes", "ches", "shes")):
        return word[:-2]
    return word[:-3] + "y" if word.endswith("ies") else word[:-1]


def _parts(run: list[str], keys: list[str], gap: str, least: int, most: int) -> Iterator[Phrase]:
    for first in range(len(run)):
        for stop in range(first + least, min(first + most, len(run)) + 1):
            if keys[stop - 1] in keys[first : stop - 1]:  # A list or a table, not a phrase.
                break
            wholeness = _WHOLENESS[first == 0][stop == len(run)]
            yield " ".join(keys[first:stop]), gap.join(run[first:stop]), wholeness


def _words(text: str) -> list[tuple[str, bool]]:
    """Words and marks, and whether a heading or a sentence's start may explain their capitals."""
    found: list[tuple[str, bool]] = []
    for line in filter(None, _WRAP.sub(" ", _MARKUP.sub(" ; ", text)).splitlines()):
        words = [*_patterns()["word or mark"].findall(line), "."]
        initials = [word[0] for word in words if len(word) > 3 or not word.isascii()]
        heading = 3 * sum(one.isalpha() and not one.isupper() for one in initials) <= len(initials)
        found += zip(words, [heading or one in ".!?:•*-" for one in [".", *words]], strict=False)
    return found


@cache
def _patterns() -> dict[str, Any]:
    import regex

    unspaced = r"[[\p{Han}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{M}]]++"
    part = rf"[\w--{unspaced[:-2]}--[\p{{Katakana}}\p{{Hiragana}}ー]]++"
    word = rf"{part}(?:[-‐‑–/.]{part})*+(?:\+\+|#)?|[\p{{Katakana}}ー]++"
    sources = {"word or mark": rf"{word}|{unspaced}|\S", "unspaced": unspaced, "character": r"\X"}
    return {name: regex.compile(source, regex.V1) for name, source in sources.items()}
