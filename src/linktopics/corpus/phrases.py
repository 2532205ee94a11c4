"""The phrases of texts, in their usual letter case, as candidates for names.

A phrase lies between stop words and punctuation, as in RAKE (Rose, Engel, Cramer and Cowley 2010),
so no grammar is needed. A single word is a phrase too. All the texts become one array of tokens, in
which phrases are spans that are numbered by a rolling hash.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import BoolArray, IntArray
from linktopics.corpus.languages import segmented
from linktopics.corpus.pieces import UTF_8, PieceTable
from linktopics.corpus.tokeniser import UNSPACED, Tokeniser, fold
from linktopics.corpus.word_forms import singular

_LINE_END, _TEXT_END = "\x01", "\x02"
_BREAK = ","
_LONGEST_ACRONYM = 5  # A longer word in capitals is taken for a shouted heading.
_WRAP = re.compile(r"\n(?<=\w\n)[ \t]*(?=[a-z])")
_MARKUP = re.compile(
    r"https?://\S+|www\.\S+|</?[a-zA-Z][^<>]{0,200}>|&#?\w{2,8};|\x1b\[[0-9;]*m|\x01|\x02"
)
_ASCII_WORD_OR_MARK = re.compile(r"\w+(?:[-/.]\w+)*(?:\+\+|#)?|\S")

_MOST_WORDS = 4
_MOST_CHARACTERS = 6  # in scripts without spaces
_LONGEST_PHRASE = 50
# By whether it starts its run of words, and whether it ends it. A cut end is often an adjective.
_WHOLENESS = np.array([[0.2, 0.6], [0.3, 1.0]])
# The stop words that may stand inside a phrase, as in "theory of mind" and "base de données".
LINKERS = frozenset(["of", "de", "du", "del", "della", "di", "da", "do", "van", "von"])
_STAMP = re.compile(r"\d{4}-\d\d-\d\d|\d{7}")  # a time or a serial number, with a letter in it
_JOINTS = str.maketrans("-‐‑–/.", "      ")
_RADIX, _MASK = 0x9E3779B97F4A7C15, 2**64 - 1


class Phrases:
    """Every use of a phrase in some texts. Phrases with the same `key_of` have the same number.

    `texts`, `numbers` and `wholeness` have shape (uses,), and give the text that each use is in,
    its phrase, and a weight that is 1 unless other words run on before or after it.

    >>> texts = ["Growth Of FePt Films", "We grew thin FePt films."]
    >>> found = Phrases(texts, Tokeniser(stop_words=frozenset({"of"})))
    >>> found.spellings(found.numbers[(found.texts == 0) & (found.wholeness == 1)])
    ['Growth', 'Growth of FePt films', 'FePt films']
    """

    def __init__(self, texts: Iterable[str], tokeniser: Tokeniser) -> None:
        # Words too common for the vocabulary still belong in "magnetic recording", but not alone.
        keeps = replace(tokeniser, stop_words=tokeniser.listed_words, pretokenised=False).keeps
        self._words, self._tokens, owners = _running_text(texts, keeps, tokeniser.languages)
        parts = list(map(pieces, self._words))
        self._keys = [" ".join(map(singular, own)) for own in parts]
        self._unspaced = np.array(list(map(is_unspaced, self._words)), bool)
        kept = self._unspaced | np.array([any(map(keeps, own)) for own in parts], bool)
        kept &= np.array([not _STAMP.search(word) for word in self._words], bool)
        linker = ~kept & np.array([word.lower() in LINKERS for word in self._words], bool)
        for word in np.flatnonzero(linker).tolist():
            self._words[word] = self._words[word].lower()
        firsts, lengths, wholeness = self._spans(kept[self._tokens], linker[self._tokens])

        hashes = _KeyHashes()
        keys = self._hashed(firsts, lengths, hashes.of(self._keys))
        common = hashes.of(list(map(key_of, sorted(tokeniser.common_words))))[0]
        widths = np.array(list(map(len, self._words)), int) + ~self._unspaced
        reach = np.append(0, widths[self._tokens].cumsum())
        short = reach[firsts + lengths] - reach[firsts] <= _LONGEST_PHRASE + 1
        uses = np.flatnonzero(short & ~np.isin(keys, common))
        uses = uses[np.argsort(firsts[uses], kind="stable")]
        self._firsts, self._lengths = firsts[uses], lengths[uses]

        self.texts: IntArray = owners[self._firsts]
        self.numbers: IntArray = np.unique(keys[uses], return_inverse=True)[1]
        self.wholeness = wholeness[uses]  # 1 unless other words run on before or after it
        self._usual = self._commonest_uses()

    def __len__(self) -> int:
        """The number of different phrases."""
        return len(self._usual)

    def spellings(self, numbers: IntArray) -> list[str]:
        """The commonest spelling of each of these phrases."""
        spaced = ~self._unspaced[self._tokens[self._firsts[self._usual[numbers]]]]
        joined = zip(self._joined(numbers, self._words), spaced.tolist(), strict=True)
        return [text if has_spaces else text.replace(" ", "") for text, has_spaces in joined]

    def keys(self, numbers: IntArray) -> list[str]:
        """The `key_of` each of these phrases."""
        return self._joined(numbers, self._keys)

    def _joined(self, numbers: IntArray, words: list[str]) -> list[str]:
        uses, running = self._usual[numbers], np.array(words, object)[self._tokens].tolist()
        spans = zip(self._firsts[uses].tolist(), self._lengths[uses].tolist(), strict=True)
        return [" ".join(running[first : first + length]) for first, length in spans]

    def _spans(self, kept: np.ndarray, linker: np.ndarray) -> tuple[np.ndarray, ...]:
        """The first token, the length and the wholeness of each use."""
        numbers: dict[str, int] = {}
        keys = np.array([numbers.setdefault(key, len(numbers)) for key in self._keys], int)
        keys, unspaced = keys[self._tokens], self._unspaced[self._tokens]
        is_word = np.array([" " in key for key in self._keys], bool)[self._tokens]
        # The last token is a mark, so a run of words never wraps around.
        opens, closes = (1 - np.roll(kept, shift) for shift in (1, -1))
        spans, firsts = [], np.flatnonzero(kept)
        for length in range(1, _MOST_CHARACTERS + 1):
            own = firsts[
                np.where(unspaced[firsts] & ~is_word[firsts], length > 1, length <= _MOST_WORDS)
            ]
            wholeness = _WHOLENESS[opens[own], closes[own + length - 1]]
            spans.append((own, np.full(len(own), length), wholeness))
            firsts = firsts[kept[firsts + length]]
            for earlier in range(length):  # A word that comes again makes a list, not a phrase.
                firsts = firsts[keys[firsts + earlier] != keys[firsts + length]]
        firsts = np.flatnonzero(kept & np.roll(linker, -1) & np.roll(kept, -2))
        for length in range(3, _MOST_WORDS + 1):
            own = firsts[~kept[firsts + length]]
            spans.append((own, np.full(len(own), length), _WHOLENESS[opens[own], 1]))
            firsts = firsts[kept[firsts + length]]
        return tuple(np.concatenate(part) for part in zip(*spans, strict=True))

    def _hashed(self, firsts: IntArray, lengths: IntArray, words: np.ndarray) -> np.ndarray:
        """Each span's hash, (spans,), by Horner's rule from `words`, as `_KeyHashes.of` gives."""
        (values, powers), found = words, np.zeros(len(firsts), np.uint64)
        for offset in range(_MOST_CHARACTERS):
            longer = np.flatnonzero(lengths > offset)
            tokens = self._tokens[firsts[longer] + offset]
            found[longer] = found[longer] * powers[tokens] + values[tokens]
        return found

    def _commonest_uses(self) -> IntArray:
        """For each phrase, a use that has its commonest spelling."""
        words = np.ones((2, len(self._words)), np.uint64) * np.uint64(_RADIX)
        words[0] = np.random.default_rng(0).integers(2**64, size=len(self._words), dtype=np.uint64)
        spelled = self._hashed(self._firsts, self._lengths, words)
        _, uses, counts = np.unique(spelled, return_index=True, return_counts=True)
        uses = uses[np.lexsort((uses, -counts, self.numbers[uses]))]
        return uses[np.diff(self.numbers[uses], prepend=-1) > 0]


@lru_cache(2**15)
def key_of(text: str) -> str:
    """A key that ignores letter case, hyphens against spaces, and English plurals."""
    return " ".join(map(singular, pieces(text)))


def pieces(text: str) -> list[str]:
    """A phrase's words in lower case; or its characters, in a script without spaces."""
    if is_unspaced(text):
        return characters(text)
    text = fold(text)
    return [text] if text.isalnum() else text.translate(_JOINTS).split()


def is_unspaced(text: str) -> bool:
    """Whether the text is all in a script without spaces between words, such as Chinese."""
    return not text.isascii() and bool(_patterns()["unspaced"].fullmatch(text))


class _RunningText(NamedTuple):
    words: list[str]  # In a script without spaces, they are characters.
    tokens: IntArray  # places in `words`. Each line ends with a mark.
    texts: IntArray  # the text that each token is in


def _running_text(
    texts: Iterable[str], joins: Callable[[str], bool], languages: Sequence[str]
) -> _RunningText:
    """The texts as one sequence of words and punctuation marks.

    `joins` says whether two characters of a script without spaces may be parts of one word.
    Where one of the `languages` has a segmenter, that finds the words instead.
    """
    whole = f" {_TEXT_END} ".join([*map(_with_line_ends, texts), ""])
    numbers = defaultdict[str, int](count().__next__)

    def numbers_of(chunk: str) -> Iterable[int]:
        is_plain = chunk.isascii() and chunk.isalpha()
        return map(numbers.__getitem__, [chunk] if is_plain else _segments(chunk, joins, languages))

    tokens, _ = PieceTable(numbers_of).items_in([" ".join(whole.split()).encode(*UTF_8)])
    words = list(numbers)
    ends = _where(words, _TEXT_END.__eq__)[tokens]
    return _RunningText(words, _respelled(words, tokens), ends.cumsum() - ends)


def characters(text: str) -> list[str]:
    return _patterns()["character"].findall(text)


def _with_line_ends(text: str) -> str:
    lines = "\n".join(map(str.rstrip, _MARKUP.sub(" ; ", text).splitlines()))
    return _WRAP.sub(" ", lines).replace("\n", f" {_LINE_END} ")


def _segments(chunk: str, keeps: Callable[[str], bool], languages: Sequence[str]) -> list[str]:
    """The words of a chunk, with a break where the script changes or something is left out."""
    if not languages or chunk.isascii():
        return _words(chunk, keeps)
    found, end, in_run = list[str](), 0, False
    for word in segmented(chunk, languages, lambda rest: [rest] if rest else []):
        start = chunk.find(word, end)
        is_cut = is_unspaced(word) and not {"zh", "ja"}.isdisjoint(languages)
        found += [_BREAK] * (start != end or is_cut != in_run)
        found += [word if keeps(word) else _BREAK] if is_cut else _words(word, keeps)
        end, in_run = start + len(word) if start >= 0 else end, is_cut
    return found + [_BREAK] * (end < len(chunk) or in_run)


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


def _where(words: list[str], test: Callable[[str], bool]) -> BoolArray:
    return np.fromiter(map(test, words), bool, len(words))


def _respelled(words: list[str], tokens: IntArray) -> IntArray:
    """Give words in headings and at the start of sentences the case that they have elsewhere.

    Returns the new tokens. New spellings are appended to `words`.
    """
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

    unspaced = f"{UNSPACED}++"
    part = rf"[\w--{UNSPACED}--[\p{{Katakana}}\p{{Hiragana}}ー]]++"
    word = rf"{part}(?:[-‐‑–/.]{part})*+(?:\+\+|#)?|[\p{{Katakana}}ー]++"
    sources = {"word or mark": rf"{word}|{unspaced}|\S", "unspaced": unspaced, "character": r"\X"}
    return {name: regex.compile(source, regex.V1) for name, source in sources.items()}


class _KeyHashes:
    """Polynomial hashes of keys, in which it does not matter where hyphens joined the pieces."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def of(self, keys: list[str]) -> np.ndarray:
        """Shape (2, keys): the hashes, and the radix to the power of the number of pieces."""
        found: list[int] = []
        for key in keys:
            value, power = 0, 1
            for piece in key.split():
                number = self._numbers.setdefault(piece, len(self._numbers) + 1)
                value, power = value * _RADIX + number & _MASK, power * _RADIX & _MASK
            found += value, power
        return np.array(found, np.uint64).reshape(-1, 2).T
