"""Texts as one sequence of words and marks, each in its usual letter case."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import BoolArray, IntArray

_LINE_END, _TEXT_END = "\x01", "\x02"
_BREAK = ","
_LONGEST_ACRONYM = 5
_WRAP = re.compile(r"\n(?<=\w\n)[ \t]*(?=[a-z])")
_MARKUP = re.compile(
    r"https?://\S+|www\.\S+|</?[a-zA-Z][^<>]{0,200}>|&#?\w{2,8};|\x1b\[[0-9;]*m|\x01|\x02"
)
_ASCII_WORD_OR_MARK = re.compile(r"\w+(?:[-/.]\w+)*(?:\+\+|#)?|\S")


class RunningText(NamedTuple):
    words: list[str]  # In a script without spaces, they are characters.
    tokens: IntArray  # places in `words`. Each line ends with a mark.
    texts: IntArray  # the text that each token is in


def running_text(texts: Iterable[str], joins: Callable[[str], bool]) -> RunningText:
    """`joins` says whether two characters of a script without spaces may be parts of one word."""
    whole = f" {_TEXT_END} ".join([*map(_with_line_ends, texts), ""])
    chunks, places = _numbered(whole.split())
    parts = [[one] if one.isascii() and one.isalpha() else _words(one, joins) for one in chunks]
    words, inside = _numbered(list(chain.from_iterable(parts)))
    sizes = np.fromiter(map(len, parts), np.int64, len(parts))
    shifts = np.repeat(sizes.cumsum()[places] - sizes[places].cumsum(), sizes[places])
    tokens = inside[shifts + np.arange(len(shifts))]
    ends = _where(words, _TEXT_END.__eq__)[tokens]
    return RunningText(words, _respelled(words, tokens), ends.cumsum() - ends)


def is_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_patterns()["unspaced"].fullmatch(text))


def characters(text: str) -> list[str]:
    return _patterns()["character"].findall(text)


def _with_line_ends(text: str) -> str:
    lines = "\n".join(map(str.rstrip, _MARKUP.sub(" ; ", text).splitlines()))
    return _WRAP.sub(" ", lines).replace("\n", f" {_LINE_END} ")


def _words(chunk: str, joins: Callable[[str], bool]) -> list[str]:
    if chunk.isascii():
        return _ASCII_WORD_OR_MARK.findall(chunk)
    found = []
    for word in _patterns()["word or mark"].findall(chunk):
        if not is_unspaced(word):
            found.append(word)
            continue
        before = ""
        for character in characters(word):
            found += [character] if before and joins(before + character) else [_BREAK, character]
            before = character
        found.append(_BREAK)
    return found


def _numbered(items: Sequence[str]) -> tuple[list[str], IntArray]:
    numbers = defaultdict[str, int](count().__next__)
    places = np.fromiter(map(numbers.__getitem__, items), np.int64, len(items))
    return list(numbers), places


def _where(words: list[str], test: Callable[[str], bool]) -> BoolArray:
    return np.fromiter(map(test, words), bool, len(words))


def _respelled(words: list[str], tokens: IntArray) -> IntArray:
    """Where a heading or a sentence's start may explain its capitals, a word is written as it
    usually is elsewhere. New spellings join `words`."""
    ends = _where(words, {_LINE_END, _TEXT_END}.__contains__)[tokens]
    lines = ends.cumsum() - ends
    telling = _where(words, lambda word: len(word) > 3 or not word.isascii())
    small = telling & _where(words, lambda word: word[0].isalpha() and not word[0].isupper())
    heading = 3 * np.bincount(lines, small[tokens]) <= np.bincount(lines, telling[tokens])
    stops = _where(words, set(".!?:•*-").__contains__)[tokens]
    styled = heading[lines] | np.roll(ends | stops, 1)

    plain = np.bincount(tokens[~styled], minlength=len(words))
    order = np.argsort(-plain, kind="stable")[: np.count_nonzero(plain)]
    usual = {words[place].lower(): place for place in order[::-1].tolist()}
    spellings = np.arange(len(words))
    for place in np.unique(tokens[styled]).tolist():
        word, lower = words[place], words[place].lower()
        if lower in usual:
            spellings[place] = usual[lower]
        elif word.isupper() and word.isalpha() and len(word) > _LONGEST_ACRONYM:
            spellings[place] = len(words)
            words.append(lower)
    return np.where(styled, spellings[tokens], tokens)


@cache
def _patterns() -> dict[str, Any]:
    import regex

    unspaced = r"[[\p{Han}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{M}]]++"
    part = rf"[\w--{unspaced[:-2]}--[\p{{Katakana}}\p{{Hiragana}}ー]]++"
    word = rf"{part}(?:[-‐‑–/.]{part})*+(?:\+\+|#)?|[\p{{Katakana}}ー]++"
    sources = {"word or mark": rf"{word}|{unspaced}|\S", "unspaced": unspaced, "character": r"\X"}
    return {name: regex.compile(source, regex.V1) for name, source in sources.items()}
