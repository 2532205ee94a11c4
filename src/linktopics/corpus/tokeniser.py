"""Splitting text into words, in any script, and counting them.

Text is case-folded and cleared of web addresses, HTML tags and terminal colour codes. A word is a
run of letters and digits. `languages.py` has the rules of particular languages. Where none applies,
scripts without spaces, such as Thai, give character bigrams.

The rule has two steps. `_pieces` cuts a text at ASCII spaces and punctuation, which is quick.
`_tokens` finds the words of one piece, so counting applies it only once to each different piece.
"""

import html
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.fields import require
from linktopics.corpus.languages import (
    WITH_RULES,
    segmented,
    stemmer_for,
    turkish_spelling,
    with_kana_marks,
)
from linktopics.corpus.pieces import UTF_8, PieceTable
from linktopics.corpus.word_counts import WordCounts, is_masked

# A pattern that starts with fixed text is several times faster to search for than a choice.
# So each scheme first becomes "www.".
_IN_ADDRESS = "[!#-;=?-~]"
_SCHEMES = [re.compile(f"{scheme}://(?={_IN_ADDRESS})") for scheme in ("https?", "ftp")]
_ADDRESS = re.compile(rf"www\.{_IN_ADDRESS}+")
_TAG = re.compile(r"</?[a-zA-Z]\w*+(?:\s[^<>=]{1,50}=[^<>]{0,2000}|\s*/)?>")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
# For UTF-8: every ASCII character that has no bearing on the words beside it.
_TO_SPACES = bytes(c if c > 127 or chr(c).isalnum() or c in b"_+#&" else 32 for c in range(256))
# Soft hyphens, joiners, variation selectors, Arabic stretching, and Hebrew and Arabic vowel marks:
# the same word is written with and without them.
_OPTIONAL_MARK = re.compile(
    "[\u00ad\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u0652\u200c\u200d\u2060\ufe00-\ufe0f]"
)
UNSPACED = r"[[\p{Han}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{M}]]"
"""A letter of a script without spaces, for the `regex` package."""
# All those letters and kana lie in these ranges. Other letters need no closer look.
_MAYBE_UNSPACED = re.compile("[\u0e00-\u17ff\u2e80-\uaa7f\uf900-\U0003ffff]")
# After a lone letter. A pattern that starts with the sign is several times faster to search for.
_SIGN = re.compile(r"([+#](?<=[a-z].)(?<![\w+#&]..)(?:(?<=\+)\+(?![+a-z])|(?<=#)(?![\w#])))")
_LONGEST_WORD = 50  # characters. Longer tokens are hashes or encoded data.
# A key, a token or a hash: a long run of letters with digits here and there. Rarity alone would not
# keep one out of a report, as a small collection keeps all its words. Names such as "resnet50v2"
# are shorter, and those such as "sha256withrsaencryption" have their digits in one place.
_SHORTEST_KEY = 16
_KEY = re.compile(rf"(?<![a-z0-9])(?=[a-z0-9]{{{_SHORTEST_KEY}}})[a-z]*+[0-9]++[a-z]++[0-9]")
_STEP = 1000  # texts, for the progress bar


@dataclass(frozen=True)
class Tokeniser:
    """The settings that split text into words. They are stored with a model."""

    min_length: int = 2
    stop_words: frozenset[str] = frozenset()
    pretokenised: bool = False
    """The text is the user's own tokens between spaces, to be taken as they are."""
    min_documents: int | None = 2
    max_words: int | None = None
    """How the vocabulary was pruned. An update holds new words to the same two limits.
    None for `min_documents` stands for the default rule, which depends on the collection's size."""
    signed_letters: bool = True
    """`c++` and `c#` are words."""
    common_words: frozenset[str] = frozenset()
    """The stop words that are so only because most documents have them."""
    languages: tuple[str, ...] = ()
    """Those whose own rules apply, as `languages.rules_for` gives them."""
    forms: frozenset[str] = frozenset()
    """Where forms are joined, the known words. Each stands for all that share its stem."""

    @property
    def stem(self) -> Callable[[str], str] | None:
        """The key that a word's forms share, or None where forms are not joined."""
        return stemmer_for(self.languages)

    @property
    def listed_words(self) -> frozenset[str]:
        """The stop words that come from a language's list or from the user's."""
        return self.stop_words - self.common_words

    def split(self, text: str) -> list[str]:
        """Every token, stop words included, and a known word in the vocabulary's own form."""
        pieces = filter(None, self._pieces(text).decode(*UTF_8).split(" "))
        tokens = list(itertools.chain.from_iterable(map(self._tokens, pieces)))
        return list(map(self.known_form, tokens)) if self.forms else tokens

    def fold(self, text: str) -> str:
        """`fold`, with the capitals of the tokeniser's own language."""
        return fold(turkish_spelling(text) if "tr" in self.languages else text)

    def join_forms(self, found: WordCounts) -> WordCounts:
        """Add up the forms of each word, under its known form or else its commonest one."""
        if not (stem := self.stem):
            return found
        usual, names = dict(self._forms_by_stem), list(found.words)
        tokens = found.totals()[1].tolist()
        for n in sorted(range(len(names)), key=lambda n: (-tokens[n], len(names[n]), names[n])):
            if names[n] not in self.forms and self.keeps(names[n]):
                names[n] = usual.setdefault(stem(names[n]), names[n])
        words = list(dict.fromkeys(names))
        return WordCounts(found._replace(words=names).over(words), words)

    def knowing(self, vocabulary: Iterable[str]) -> Self:
        """The tokeniser of a collection with these words, and no trace of any earlier ones."""
        return replace(self, forms=self.common_words.union(vocabulary)) if self.stem else self

    def check_stored(self) -> None:
        require(WITH_RULES.issuperset(self.languages), "the languages have rules")

    @cached_property
    def _forms_by_stem(self) -> dict[str, str]:
        stem = self.stem
        return {stem(word): word for word in sorted(self.forms)} if stem else {}

    def known_form(self, token: str) -> str:
        """The known word that the token is a form of, or else the token."""
        if token in self.forms or not (self.keeps(token) and (stem := self.stem)):
            return token
        return self._forms_by_stem.get(stem(token), token)

    def _pieces(self, text: str) -> bytes:
        """The clean text in UTF-8, with spaces wherever it can be cut without changing a word."""
        if self.pretokenised:
            return " ".join(unicodedata.normalize("NFC", text).split()).encode(*UTF_8)
        if "<" in text and ("</" in text or "<br" in text):  # Exports often leave HTML in a cell.
            text = html.unescape(_TAG.sub(" ", text))
        # Most lines may be ASCII, which is far quicker to fold.
        text = self.fold(text) if text.isascii() else "\n".join(map(self.fold, text.split("\n")))
        if "\x1b" in text:
            text = _COLOUR_CODE.sub("", text)
        for scheme in _SCHEMES if "://" in text else ():
            text = scheme.sub("www.", text)
        if "www." in text:
            text = _ADDRESS.sub(" ", text)
        pieces = text.encode(*UTF_8).translate(_TO_SPACES)
        return with_kana_marks(pieces, text) if "zh" in self.languages else pieces

    def _tokens(self, piece: str) -> list[str]:
        if self.pretokenised or (piece.isascii() and piece.isalnum()):
            return [piece]
        if not self.languages:
            return self._words(piece)
        return segmented(piece, self.languages, self._words)

    def _words(self, text: str) -> list[str]:
        if not (self.signed_letters and ("++" in text or "#" in text)):
            return _words(text)
        *parts, rest = _SIGN.split(text)
        tokens: list[str] = []
        for before, sign in zip(parts[::2], parts[1::2], strict=True):
            tokens += [*_words(before[:-1]), before[-1] + sign]
        return tokens + _words(rest)

    def keeps(self, token: str) -> bool:
        """Whether a token may enter a vocabulary: no stop word, number, key or stray letter."""
        if token in self.stop_words:
            return False
        if self.pretokenised:
            return True
        if len(token) >= _SHORTEST_KEY and _KEY.search(token) and not is_masked(token):
            return False
        short = len(token) < self.min_length and not self._is_word_alone(token[0])
        return not short and len(token) <= _LONGEST_WORD and any(map(str.isalpha, token))

    def _is_word_alone(self, character: str) -> bool:
        is_korean = any(code.startswith("ko") for code in self.languages)
        return unicodedata.name(character, "").startswith(("CJK", "HANGUL") if is_korean else "CJK")

    def count(self, texts: Iterable[str], columns: Mapping[str, int]) -> Sparse:
        """Counts of new texts over a known vocabulary, given as word → column."""

        def columns_of(piece: str) -> list[int]:
            tokens = self._tokens(piece)
            words = map(self.known_form, tokens) if self.forms else tokens
            return [columns[word] for word in words if word in columns]

        return PieceTable(columns_of).count(map(self._pieces, texts)).matrix(len(columns))

    def numbered(self, texts: Iterable[str]) -> Iterator[IntArray]:
        """Each text's tokens as written, in order. They are numbered as they first appear."""
        table, _ = self._numbering()
        for items, sizes in table.batches(map(self._pieces, texts)):
            yield from np.split(items, sizes.cumsum())[:-1]

    def count_all(self, texts: Sequence[str]) -> WordCounts:
        """Counts of every token, in the order of first appearance. Forms are not yet joined."""
        table, columns = self._numbering()

        def pieces() -> Iterator[bytes]:
            for start in range(0, len(texts), _STEP):
                yield from map(self._pieces, texts[start : start + _STEP])
                advance(_STEP)

        with progress.task("Counting words", len(texts)) as advance:
            rows = table.count(pieces())
        return WordCounts(rows.matrix(len(columns)), list(columns))

    def _numbering(self) -> tuple[PieceTable, dict[str, int]]:
        """A table that numbers tokens as it meets them, and the numbers that it has given."""
        numbers: dict[str, int] = defaultdict(itertools.count().__next__)
        return PieceTable(lambda piece: map(numbers.__getitem__, self._tokens(piece))), numbers


def tokeniser_for(words: Sequence[str]) -> Tokeniser:
    """The tokeniser that suits a caller's own vocabulary.

    If many of its words, such as "E.coli", would be split, new text is taken as already tokenised.
    """
    usual = Tokeniser()
    odd = sum(usual.split(word) != [word] for word in words)
    return Tokeniser(pretokenised=odd > len(words) / 10, min_documents=0)


def fold(text: str) -> str:
    """One spelling for all letter cases and Unicode forms."""
    if text.isascii():
        return text.lower()
    # NFKC would turn these signs into letters joined to the word before them.
    text = _OPTIONAL_MARK.sub("", text).replace("™", " ").replace("℠", " ")
    text = unicodedata.normalize("NFKC", text).replace("İ", "i")
    return text.lower()  # Topics are read by people, and casefold() misspells "größe" and "λόγος".


def _words(text: str) -> list[str]:
    """The words of folded text."""
    if text.isalnum() and not _MAYBE_UNSPACED.search(text):
        return [text]
    (run_or_word, character), tokens = _unicode_patterns(), list[str]()
    for run, word in run_or_word.findall(text):
        tokens += _pairs(character.findall(run)) if run else [word]
    return tokens


def _pairs(characters: list[str]) -> list[str]:
    return list(map(str.__add__, characters, characters[1:])) or characters


@cache
def _unicode_patterns() -> tuple[Any, Any]:
    """For a run of a script without spaces or else a word, and for one character."""
    import regex  # The standard library's \w breaks Indic and Thai words at every vowel sign.

    katakana = r"\p{Katakana}ー"
    start = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}--[{katakana}\p{{Hiragana}}]]"
    part = rf"{start}[{start}\p{{M}}]*+"
    word = rf"{part}(?:_++{part})*+"
    # Hiragana straight after kanji or katakana is an ending or a particle.
    kana = rf"[{katakana}]++|(?<![\p{{Han}}{katakana}\p{{Hiragana}}])\p{{Hiragana}}++"
    return regex.compile(rf"({UNSPACED}++)|({word}|{kana})", regex.V1), regex.compile(r"\X")
