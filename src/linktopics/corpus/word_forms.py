"""When two spellings are one word: accents and inflections."""

import re
import unicodedata
from collections.abc import Callable

from linktopics.corpus.tokeniser import fold

# Comparing names that people write with and without their accents.

_ACCENT_OR_SOFT_HYPHEN = re.compile("[\u0300-\u036f\u00ad]")
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def unaccented(text: str) -> str:
    """In lower case, too."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKD", text).casefold()
    return _ACCENT_OR_SOFT_HYPHEN.sub("", text).translate(_UNDECOMPOSED)


# Joining the forms of a word, so that a name is found however it is inflected.

SHARED_BY_FORMS = 4
"""The stems of all of a word's `verb_forms` start with the same letters, so many of them."""
_SNOWBALL = dict(
    pair.split(":")
    for pair in [
        "ar:arabic",
        "ca:catalan",
        "da:danish",
        "de:german",
        "el:greek",
        "es:spanish",
        "et:estonian",
        "eu:basque",
        "fi:finnish",
        "fr:french",
        "ga:irish",
        "hi:hindi",
        "hu:hungarian",
        "hy:armenian",
        "id:indonesian",
        "it:italian",
        "lt:lithuanian",
        "nl:dutch",
        "no:norwegian",
        "pt:portuguese",
        "ro:romanian",
        "ru:russian",
        "sv:swedish",
        "tr:turkish",
    ]
)


def stemmer(language: str) -> Callable[[str], str]:
    """In English, Snowball would take "universe" for "university", so only plurals are joined."""
    if language not in _SNOWBALL:
        return lambda word: _singular(fold(word)) or word
    import snowballstemmer

    stem = snowballstemmer.stemmer(_SNOWBALL[language]).stemWord
    return lambda word: stem(fold(word)) or word


def _singular(word: str) -> str:
    """The same for a noun and its plural, though not always a word: "cache" gives "cach"."""
    if word.endswith("s") and len(word) > 3 and not word.endswith(("ss", "us", "is", "news")):
        word = word[:-1]
    if len(word) > 3 and word.endswith(("ie", "che", "she", "sse", "xe", "oe")):
        word = word[:-1]
    return f"{word[:-1]}i" if word.endswith("y") else word.replace("’", "'")


def verb_forms(word: str) -> list[str]:
    """A page on compost is mentioned by "composting", but one on settings is not by "set"."""
    if len(word) < 5 or not word.isalpha() or word.endswith(("s", "ing", "ed")):
        return [word]
    return [word, *(word.removesuffix("e") + ending for ending in ("ing", "ed"))]
