"""What some languages need before their words can be counted.

- Chinese, Japanese and Korean are cut into words by a dictionary: jieba, Sudachi and Kiwi. The last
  two are large, so they come with the `languages` extra. They keep only the nouns.
- Where nouns inflect, one word would fill a topic's list with its forms. Forms that share a
  Snowball stem are counted as one word.
- Turkish has its own capitals, and puts an apostrophe before a name's ending.

A `Tokeniser` stores the codes whose rules it follows, so a model always reads as it first did.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from threading import Lock
from typing import Any

from linktopics.base.errors import LinkTopicsError

SNOWBALL_NAMES = {
    "ar": "arabic",
    "ca": "catalan",
    "cs": "czech",
    "da": "danish",
    "de": "german",
    "el": "greek",
    "en": "english",
    "es": "spanish",
    "et": "estonian",
    "eu": "basque",
    "fi": "finnish",
    "fr": "french",
    "ga": "irish",
    "hi": "hindi",
    "hu": "hungarian",
    "hy": "armenian",
    "id": "indonesian",
    "it": "italian",
    "lt": "lithuanian",
    "nl": "dutch",
    "no": "norwegian",
    "pl": "polish",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
    "tr": "turkish",
}
# English and the Romance languages are left out. Their nouns have only a plural, and Snowball would
# join more words than it should, such as "casa" and "caso".
INFLECTED = frozenset(
    ["cs", "da", "de", "el", "et", "eu", "fi", "hu", "hy", "lt", "no", "pl", "ro", "ru", "sv", "tr"]
)
BASIC_KOREAN = "ko-basic"
"""Stands for "ko" without the extra: particles are recognised by their spelling alone."""
WITH_RULES = INFLECTED | {"zh", "ja", "ko", BASIC_KOREAN}
INSTALL_EXTRA = 'pip install "linktopics[languages]"'

_EXTRA = {"ja": ("sudachipy", "sudachidict_small"), "ko": ("kiwipiepy",)}
_NAMES = {"ja": "Japanese", "ko": "Korean"}
_CACHED_WORDS = 2**17

_KANA_MARK = "\x01"
_KANA = re.compile(f"[ぁ-ゖァ-ヺ{_KANA_MARK}]")
# A run is bounded because Sudachi refuses a long input.
_RUNS = {
    "zh": re.compile("([\u3400-\u9fff]+)"),
    "ja": re.compile("([\u3400-\u9fff々ぁ-ゖァ-ヺー]{1,4000})"),
    "ko": re.compile("([가-힣]+)"),
}
_KATAKANA_PAIR = re.compile("[ァ-ヺー]{2}")
_LOCK = Lock()  # A stemmer, and Sudachi, serve one thread at a time.

# Endings that hardly any noun has, and then those that also end nouns, as in 고양이 and 속도.
_KOREAN_ENDING = re.compile(
    "(?<=.)들?(?:(?:에서|에게|으로|부터|까지|처럼|보다|에)[는도의만]?|[은는을를]|입니다"
    "|(?<=..)(?:[하되][는고여며면기다지]|[하되]려면|[합됩]니다|하세요|[해돼]요|[한된]다|[할한된]))$"
)
_LONE_PARTICLES = frozenset("은는을를이가의도와과로에")  # After a word in Latin letters.
_DOUBTFUL_KOREAN_ENDING = re.compile("(?<=[가-힣])(?:들?[이가의도와과로만]|들)$")

_TURKISH_ENDING = re.compile(r"(?<=\w)['’][^\W\d]+")
_WITH_CAPITAL_I = re.compile(r"\b(?=\w*I)\w+")
# By vowel harmony a Turkish word with ı has no e or i, and none has q, w, x or two vowels together.
_FOREIGN = re.compile("[eiqwxEQWX]|[AIOU]I|I[AOUaou]|^(?:API|CLI|ID|IP|URI)$")


def rules_for(codes: Sequence[str]) -> tuple[str, ...]:
    """Those of the codes that have rules, as far as this installation can follow them."""
    basic = {"ko": BASIC_KOREAN, "ja": ""}
    found = (basic[code] if lacks_extra(code) else code for code in codes)
    return tuple(sorted(WITH_RULES.intersection(found)))


def lacks_extra(code: str) -> bool:
    """Whether the language has a dictionary that is not installed."""
    return not all(map(find_spec, _EXTRA.get(code, ())))


def turkish_spelling(text: str) -> str:
    """Lower each capital I to the dotless ı, except in foreign words, and drop names' endings.

    >>> turkish_spelling("IŞIK Ankara'nın Internet")
    'ıŞıK Ankara Internet'
    """

    def dotless(match: re.Match[str]) -> str:
        word = match[0]
        return word if word.isascii() and _FOREIGN.search(word) else word.replace("I", "ı")

    return _WITH_CAPITAL_I.sub(dotless, _TURKISH_ENDING.sub("", text))


def with_kana_marks(pieces: bytes, text: str) -> bytes:
    """Mark every piece of a text that has kana, since its kanji are not Chinese even alone."""
    if not _KANA.search(text.replace(_KANA_MARK, "")):
        return pieces
    return f" {_KANA_MARK}".encode().join([b"", *pieces.split()])


def segmented(text: str, codes: Sequence[str], others: Callable[[str], list[str]]) -> list[str]:
    """The words of a text. `others` splits whatever none of the languages' segmenters reads."""
    cut: Callable[[str], Sequence[str]]
    if "ja" in codes and ("zh" not in codes or _KANA.search(text)):
        code, cut = "ja", _japanese_nouns
    elif "zh" in codes and not _KANA.search(text):
        code, cut = "zh", _chinese_words
    elif "ko" in codes or BASIC_KOREAN in codes:
        code, cut = "ko", _korean_nouns if "ko" in codes else _without_korean_ending
    else:
        return others(text)
    rest = [other for other in codes if other in ("ko", BASIC_KOREAN) and code != "ko"]
    words: list[str] = []
    for place, part in enumerate(_RUNS[code].split(text)):
        words += cut(part) if place % 2 else segmented(part, rest, others)
    return words


@cache
def stemmer_for(codes: tuple[str, ...]) -> Callable[[str], str] | None:
    """A function from a word to the key that its forms share, or None if no language inflects.

    The languages have different scripts, and a stemmer leaves the words of another script alone.
    """
    steps = [snowball(code) for code in codes if code in INFLECTED]
    if BASIC_KOREAN in codes:
        steps.append(lambda word: _DOUBTFUL_KOREAN_ENDING.sub("", word))

    @lru_cache(_CACHED_WORDS)
    def stem(word: str) -> str:
        with _LOCK:
            for step in steps if word.isalpha() else ():
                word = step(word) or word
        return word

    return stem if steps else None


def snowball(code: str) -> Callable[[str], str]:
    """A new stemmer each time, because one holds state and cannot be shared between threads."""
    import snowballstemmer  # It loads every language, which takes 30 ms.

    stemmer = snowballstemmer.stemmer(SNOWBALL_NAMES[code])
    stemmer.maxCacheSize = 0  # Callers cache, and purging PyStemmer's own would double its time.
    stem: Callable[[str], str] = stemmer.stemWord
    return stem


def _chinese_words(run: str) -> Sequence[str]:
    import rjieba

    words: list[str] = rjieba.cut(run)
    return words


def _japanese_nouns(run: str) -> Sequence[str]:
    """The nouns, each with its prefix and suffix, as in 保管庫. A run of katakana stays whole."""
    with _LOCK:
        parts = [(one.surface(), one.part_of_speech()[:2]) for one in _sudachi().tokenize(run)]
    nouns: list[str] = []
    prefix, after_noun = "", False
    for text, (part, kind) in parts:
        is_noun = part == "名詞" and kind != "数詞"
        is_part = len(text) == 1 or (nouns and _KATAKANA_PAIR.match(nouns[-1][-1] + text))
        if after_noun and (kind == "名詞的" or (is_noun and is_part)):
            nouns[-1] += text
            continue
        if is_noun:
            nouns.append(prefix + text)
        prefix, after_noun = text if part == "接頭辞" else "", is_noun
    return nouns


@lru_cache(_CACHED_WORDS)
def _korean_nouns(word: str) -> Sequence[str]:
    """The noun that a word starts with, if any, without its plural, particles or verb ending."""
    noun, has_root = "", False
    for part in _kiwi().tokenize(word):
        is_root = part.tag in ("NNG", "NNP", "XR")
        if not (is_root or part.tag in ("XPN", "XSN")) or part.form == "들":
            break
        noun, has_root = noun + part.form, has_root or is_root
    if word.startswith(
        f"{noun}함"
    ):  # "Box", as in 보관함, which Kiwi often takes for a verb ending.
        noun += "함"
    return (noun,) if has_root else ()


def _without_korean_ending(word: str) -> Sequence[str]:
    if word in _LONE_PARTICLES:
        return ()
    return (_KOREAN_ENDING.sub("", word),)


@cache
def _sudachi() -> Any:
    return _from_extra("ja").Dictionary(dict="small").tokenizer()


@cache
def _kiwi() -> Any:
    # The optional dictionaries hold names and typing errors, and take seconds to load.
    optional = ("load_default_dict", "load_typo_dict", "load_multi_dict")
    return _from_extra("ko").Kiwi(num_workers=1, **dict.fromkeys(optional, False))


def _from_extra(code: str) -> Any:
    if lacks_extra(code):
        raise LinkTopicsError(
            f"this model reads {_NAMES[code]} with a dictionary that is not installed. "
            f"Install it with: {INSTALL_EXTRA}"
        )
    return import_module(_EXTRA[code][0])
