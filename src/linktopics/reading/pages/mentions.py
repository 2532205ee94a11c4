"""Where a page's prose names another page, found in one pass over its words."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cache
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

from linktopics.corpus.text import stop_words
from linktopics.corpus.text.tokeniser import fold
from linktopics.reading.pages.page import Page, Span

# Scripts without spaces go by characters. Hyphens count as spaces, and other signs as words.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]++(?:[{_MARKS}]++\w*+)*+(?:\+\+|#)?|[^\s-]")
_JOINED = re.compile(r"\w[-./:]\w", re.ASCII)
_LONGEST_NAME = 16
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


class Mention(NamedTuple):
    span: Span
    target: str
    name: str
    """The target's name that was found, as it was given."""
    exact: bool
    """The words differ from the name in letter case at most, not in their endings."""


class _Stems(dict[str, tuple[str, ...]]):
    """The stems of what stands between two spaces, found once however often it recurs."""

    def __init__(self, stem: Callable[[str], str]) -> None:
        self._stem = stem

    def __missing__(self, text: str) -> tuple[str, ...]:
        self[text] = stems = tuple(map(self._stem, _TOKEN.findall(text)))
        return stems


class MentionFinder:
    """A trie of names, by their words' stems. A text costs the same however many names it holds.

    Args:
        names: For each id, the names by which its page may be mentioned.
        languages: ISO 639-1 codes. The first gives the endings, and all give the stop words.
    """

    def __init__(self, names: Mapping[str, Iterable[str]], languages: Sequence[str]) -> None:
        self._language = languages[0] if languages else "en"
        self._stem = cache(_stemmer(self._language))
        self._stems = _Stems(self._stem)
        self._common = stop_words.among((), [code for code in languages if code != "none"])
        self._learn(names)

    def with_names(self, names: Mapping[str, Iterable[str]]) -> Self:
        """A finder of other names, which shares this one's work on stems."""
        other = copy(self)
        other._learn(names)
        return other

    def _learn(self, names: Mapping[str, Iterable[str]]) -> None:
        self._trie: dict[str, Any] = {}
        common, is_english = self._common, self._language == "en"
        for id_, own in names.items():
            for name in own:
                words = _TOKEN.findall(name.rstrip("?!.:"))
                telling = [w for w in words if fold(w) not in common and any(map(str.isalpha, w))]
                if len("".join(telling)) > 1 and len(words) <= _LONGEST_NAME:
                    for last in _verb_forms(words[-1]) if is_english else words[-1:]:
                        self._add([*words[:-1], last], (id_, name, words))
        self._lone = {first for first, node in self._trie.items() if "" in node}
        self._openings = {(first, then) for first, node in self._trie.items() for then in node}

    def key(self, name: str) -> tuple[str, ...]:
        """The same for all the spellings of a name that are found as one."""
        return tuple(map(self._stem, _TOKEN.findall(name.rstrip("?!.:"))))

    def _add(self, words: list[str], entry: tuple[str, str, list[str]]) -> None:
        node = self._trie
        for word in words:
            node = node.setdefault(self._stem(word), {})
        # Two entries show that a name is shared, as well as a thousand would.
        spelled = node.setdefault("", {}).setdefault(tuple(map(fold, entry[2])), {})
        if len(spelled) < 2:
            spelled.setdefault(entry[0], entry)

    def find(self, page: Page) -> Iterator[Mention]:
        """In order, the longest name at each place, unless it is the page's own or is shared."""
        for span in page.prose:
            text = (page.source or "")[span.start : span.end]
            stems = list(chain.from_iterable(map(self._stems.__getitem__, text.split())))
            if firsts := self._possible_starts(stems):
                found = self._in_span(text, stems, firsts, span)
                yield from (mention for mention in found if mention.target != page.id)

    def _possible_starts(self, stems: list[str]) -> list[int]:
        # Most text has none, which sets can tell without a loop of Python's.
        if self._lone.isdisjoint(stems) and self._openings.isdisjoint(pairwise(stems)):
            return []
        pairs = zip(map(self._trie.get, stems), [*stems[1:], ""], strict=False)
        return [n for n, (node, then) in enumerate(pairs) if node and (then in node or "" in node)]

    def _in_span(
        self, text: str, stems: list[str], firsts: list[int], span: Span
    ) -> Iterator[Mention]:
        tokens, taken = list[re.Match[str]](), 0
        for first in firsts:
            last, spellings = self._longest(stems, first)
            if first < taken or not spellings:
                continue
            tokens, taken = tokens or list(_TOKEN.finditer(text)), last + 1
            start, end = tokens[first].start(), tokens[last].end()
            words = [token[0] for token in tokens[first : last + 1]]
            exact = spellings.get(tuple(map(fold, words)))
            entries = exact or {id_: e for s in spellings.values() for id_, e in s.items()}
            is_part = _JOINED.match(text, end - 1) or (start > 1 and _JOINED.match(text, start - 2))
            if len(entries) == 1 and not is_part:
                ((id_, name, own),) = entries.values()
                # "CAP" is not a cap.
                if not (len(own) == 1 and own[0].isupper()) or words[0].startswith(own[0]):
                    place = span._replace(start=span.start + start, end=span.start + end)
                    yield Mention(place, id_, name, exact is not None)

    def _longest(self, stems: list[str], first: int) -> tuple[int, Any]:
        node, found = self._trie, (first, None)
        for position, stem in enumerate(stems[first : first + _LONGEST_NAME], first):
            if stem not in node:
                break
            node = node[stem]
            found = (position, node[""]) if "" in node else found
        return found


def _stemmer(language: str) -> Callable[[str], str]:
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


def _verb_forms(word: str) -> list[str]:
    """A page on compost is mentioned by "composting", but one on settings is not by "set"."""
    if len(word) < 5 or not word.isalpha() or word.endswith(("s", "ing", "ed")):
        return [word]
    return [word, *(word.removesuffix("e") + ending for ending in ("ing", "ed"))]
