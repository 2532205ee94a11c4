"""When two spellings are forms of one word. Every part of the program asks here.

The rule is Snowball's stemming (Porter 2001), at one of two strengths:

- `stemmer` gives a key for matching names and phrases, where a false match would propose a wrong
  link. In English it removes only plural endings, as `singular` does, because the whole algorithm
  also joins "universe" with "university".
- `are_forms` says whether two words are redundant beside each other, as in a topic's name. It uses
  the whole algorithm, so it joins all that `singular` joins, and "cache" with "caching" too.

The ranker's `truncated_stem` builds on `singular`, and the report's search mirrors it.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from linktopics.corpus.languages import SNOWBALL_NAMES, snowball
from linktopics.corpus.tokeniser import fold

SHARED_BY_FORMS = 4
"""The stems of a word's `verb_forms` agree in at least this many first letters."""

IRREGULAR_PLURALS = {
    "analyses": "analysis",
    "appendices": "appendix",
    "axes": "axis",
    "children": "child",
    "corpora": "corpus",
    "feet": "foot",
    "halves": "half",
    "hypotheses": "hypothesis",
    "indices": "index",
    "leaves": "leaf",
    "lives": "life",
    "loci": "locus",
    "matrices": "matrix",
    "men": "man",
    "mice": "mouse",
    "people": "person",
    "teeth": "tooth",
    "vertices": "vertex",
    "women": "woman",
}
"""English plural → singular. Snowball knows none of these."""

_NOT_PLURAL = ("ss", "us", "news")
# "caches" may be cache + s or cach + es, so the singular and the plural both lose this "e".
_DOUBTFUL_E = ("ie", "che", "she", "sse", "use", "xe", "oe")
# In letters. Most languages inflect by endings this short, and a shorter root is often chance.
_SHORTEST_ROOT, _LONGEST_ENDING = 4, 2
_TRUNCATED_LETTERS = 5  # Fewer join unrelated words, and more part "linked" from "linker".
_ACCENT_OR_SOFT_HYPHEN = re.compile("[\u0300-\u036f\u00ad]")
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def stemmer(language: str) -> Callable[[str], str]:
    """A function from a word, in any letter case, to the key that its inflected forms share.

    `language` is an ISO 639-1 code. One that has no Snowball stemmer is treated as English.
    Models store hashes of these keys, so a change to them needs a migration.
    """
    if language == "en" or language not in SNOWBALL_NAMES:
        return lambda word: singular(fold(word).replace("’", "'")) or word
    stem = snowball(language)
    return lambda word: stem(fold(word)) or word


def singular(word: str) -> str:
    """The key that a lower-case English noun shares with its plural. It need not be a word.

    These are the steps of Snowball's English stemmer that bear on plurals (1a, 1c and part of 5).

    >>> [singular(word) for word in ("cache", "caches", "library", "libraries", "new", "news")]
    ['cach', 'cach', 'librari', 'librari', 'new', 'news']
    """
    word = IRREGULAR_PLURALS.get(word, word)
    if len(word) > 3 and word[-1] == "s" and not word.endswith(_NOT_PLURAL):
        word = word[:-1]
    if len(word) > 3 and word.endswith(_DOUBTFUL_E):
        return word[:-1]
    if len(word) > 2 and word[-1] == "y" and word[-2] not in "aeiou":
        return f"{word[:-1]}i"
    return word


def are_forms(one: str, other: str) -> bool:
    """Whether two lower-case words, of a language that is not known, are forms of one word.

    They are if they share an English stem or, for other languages, differ in a short ending.

    >>> are_forms("cache", "caching"), are_forms("libro", "libri"), are_forms("new", "news")
    (True, True, False)
    """
    if singular(one) == singular(other):
        return True
    # Snowball keeps a word's start, so most pairs are settled without loading it.
    if one[:2] != other[:2] or not (one + other).isalpha() or not (one + other).islower():
        return False
    root = max(_SHORTEST_ROOT, len(one) - _LONGEST_ENDING, len(other) - _LONGEST_ENDING)
    return one[:root] == other[:root] or _english_stem(one) == _english_stem(other)


def truncated_stem(word: str) -> str:
    """The start of a word's `singular`: a rough stem for any language that adds endings.

    It serves a whole vocabulary, whose languages are not known.
    """
    return singular(word)[:_TRUNCATED_LETTERS] if word.isalpha() else word


def verb_forms(word: str) -> list[str]:
    """An English word, and its forms in "-ing" and "-ed" unless it is short or inflected already.

    So a page on compost is mentioned by "composting", but one on settings is not by "set".
    """
    is_inflected = word.endswith(("s", "ing", "ed")) or word.lower() in IRREGULAR_PLURALS
    if len(word) <= SHARED_BY_FORMS or not word.isalpha() or is_inflected:
        return [word]
    return [word, *(word.removesuffix("e") + ending for ending in ("ing", "ed"))]


def unaccented(text: str) -> str:
    """The text in lower case and without accents, for names that people write either way."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKD", text).casefold()
    return _ACCENT_OR_SOFT_HYPHEN.sub("", text).translate(_UNDECOMPOSED)


@lru_cache(2**16)
def _english_stem(word: str) -> str:
    return snowball("en")(word)
