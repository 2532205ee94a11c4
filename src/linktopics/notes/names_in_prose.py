"""Where a page's prose names another page, found in one pass over its words.

Names are kept in a trie of their words' stems, so "neural networks" finds the page "Neural
network". Text is cut into *runs* at spaces, and each distinct run is tokenised and stemmed once.
`MentionFinder` is the entry point.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cache, lru_cache
from itertools import accumulate, chain, compress, count, repeat
from operator import contains
from typing import Any, NamedTuple, Self

from linktopics.base.arrays import Sparse
from linktopics.corpus import vocabulary
from linktopics.corpus.pieces import UTF_8, PieceTable
from linktopics.corpus.tokeniser import fold
from linktopics.corpus.word_forms import stemmer, verb_forms
from linktopics.notes.page import Page, Span

# Scripts without spaces go by characters. Hyphens count as spaces, and other signs as words.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]++(?:[{_MARKS}]++\w*+)*+(?:\+\+|#)?|[^\s-]")
_JOINED = re.compile(r"\w[-./:]\w", re.ASCII)
_LONGEST_NAME = 16  # words; it bounds the search from each position
_RUN = re.compile(r"\S+")
_TO_SPACES = bytes.maketrans(b"\n-", b"  ")
_COMMON_SIGNS = [sign.encode() for sign in '.,:;()/="']
_SPANS_AT_ONCE = 200
_SOME_LINES = re.compile(rf"(?:.+\n*){{1,{_SPANS_AT_ONCE}}}")
_LINE_END = " \ufdd0 "  # No name has this character, so none goes on past it.


class Mention(NamedTuple):
    """A span of prose that names the page whose id is `target`."""

    span: Span
    target: str
    name: str
    """The target's name that was found, as it was given."""
    exact: bool
    """The words differ from the name in letter case at most, not in their endings."""


class _Naming(NamedTuple):
    """A mention before it is placed in its page."""

    start: int  # within its first run
    end: int  # within its last
    target: str
    name: str
    exact: bool


class _Stems(dict[str, tuple[str, ...]]):
    """A cache of the stems of each run."""

    def __init__(self, stem: Callable[[str], str]) -> None:
        self._stem = stem

    def __missing__(self, text: str) -> tuple[str, ...]:
        self[text] = stems = tuple(map(self._stem, _TOKEN.findall(text)))
        return stems


class _AnyWord:
    """What may follow a name of one word."""

    def __contains__(self, stem: object) -> bool:
        return True


class MentionFinder:
    """Finds pages' names in text, at a cost that does not grow with the number of names.

    Parameters
    ----------
    names : For each id, the names by which its page may be mentioned.
    languages : ISO 639-1 codes. The first chooses the stemmer, and all give stop words.
    """

    def __init__(self, names: Mapping[str, Iterable[str]], languages: Sequence[str]) -> None:
        self._languages = languages
        self._language = languages[0] if languages else "en"
        self._stem = cache(stemmer(self._language))
        self._stems = _Stems(self._stem)
        self._common = vocabulary.among((), [code for code in languages if code != "none"])
        self._learn(names)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process builds its own, as a stemmer cannot be pickled."""
        return type(self), (self._names, self._languages)

    def with_names(self, names: Mapping[str, Iterable[str]]) -> Self:
        """A finder of other names, which shares this one's cache of stems."""
        other = copy(self)
        other._learn(names)
        return other

    def _learn(self, names: Mapping[str, Iterable[str]]) -> None:
        self._names, self._trie = names, dict[str, Any]()
        for id_, own in names.items():
            for name in own:
                words = _words(name)
                for form in self._forms(words):
                    self._add(form, (id_, name, words))
        self._second_words: dict[str, Container[str]] = {
            stem: _AnyWord() if "" in node else node for stem, node in self._trie.items()
        }
        self._verdicts: dict[tuple[str, int, int], _Naming | None] = {}

    def _forms(self, words: list[str]) -> list[list[str]]:
        """A name's inflected forms. There are none if it is all stop words, or too long."""
        telling = [w for w in words if fold(w) not in self._common and any(map(str.isalpha, w))]
        if len("".join(telling)) < 2 or len(words) > _LONGEST_NAME:
            return []
        lasts = verb_forms(words[-1]) if self._language == "en" else words[-1:]
        return [[*words[:-1], last] for last in lasts]

    def key(self, name: str) -> tuple[str, ...]:
        """The same for all the spellings of a name that are found as one."""
        return tuple(map(self._stem, _words(name)))

    def needs(self, name: str) -> list[set[str]]:
        """A text can mention this name only if `stems_in` it include one of these sets."""
        return [set(map(self._stem, form)) for form in self._forms(_words(name))]

    def stems_in(self, text: str) -> set[str]:
        """The distinct stems of a text."""
        return set(chain.from_iterable(map(self._stems.__getitem__, set(text.split()))))

    def stem_counts(self, texts: Iterable[str]) -> Sparse:
        """(texts, stems) How often each text has each stem, in the order of first appearance."""
        columns = defaultdict[str, int](count().__next__)
        table = PieceTable(lambda run: [columns[self._stem(word)] for word in _TOKEN.findall(run)])
        return table.count(map(_in_pieces, texts)).matrix()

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
        source, ranges = page.source or "", page.prose_ranges
        for group in (
            ranges[n : n + _SPANS_AT_ONCE] for n in range(0, len(ranges), _SPANS_AT_ONCE)
        ):
            runs = [f"{source[start:end]}{_LINE_END}".split() for start, end, _ in group]
            before, starts = list(accumulate(map(len, runs), initial=0)), dict[int, list[int]]()
            for first, last, naming in self._namings(list(chain.from_iterable(runs))):
                if naming.target != page.id:
                    start, end, block = group[n := bisect_right(before, first) - 1]
                    if n not in starts:
                        starts[n] = [run.start() for run in _RUN.finditer(source, start, end)]
                    start, end = starts[n][first - before[n]], starts[n][last - before[n]]
                    yield Mention(Span(start + naming.start, end + naming.end, block), *naming[2:])

    def targets(self, text: str) -> Iterator[str]:
        """The ids that `find` would give, taking each line of the text for a span of prose."""
        for lines in _SOME_LINES.findall(text):
            for _, _, naming in self._namings(lines.replace("\n", _LINE_END).split()):
                yield naming.target

    def _namings(self, runs: list[str]) -> Iterator[tuple[int, int, _Naming]]:
        """The first run, the last run and the match of each name, with no overlaps."""
        parts = list(map(self._stems.__getitem__, runs))
        stems = list(chain.from_iterable(parts))
        if not (firsts := self._possible_starts(stems)):
            return
        before, taken = list(accumulate(map(len, parts), initial=0)), 0
        for first in firsts:
            last, spellings = self._longest(stems, first)
            if first < taken or not spellings:
                continue
            opening, closing = bisect_right(before, first) - 1, bisect_right(before, last) - 1
            taken, skipped = last + 1, before[opening]
            case = (" ".join(runs[opening : closing + 1]), first - skipped, last - skipped)
            if case not in self._verdicts:
                self._verdicts[case] = _naming(*case, spellings)
            if naming := self._verdicts[case]:
                yield opening, closing, naming

    def _possible_starts(self, stems: list[str]) -> list[int]:
        """The positions where a name of one word stands, or the first two words of a name."""
        nodes, after = map(self._second_words.get, stems, repeat(())), [*stems[1:], ""]
        return list(compress(count(), map(contains, nodes, after)))

    def _longest(self, stems: list[str], first: int) -> tuple[int, Any]:
        """The last position of the longest name from `first`, and its spellings or None."""
        node, found = self._trie, (first, None)
        for position, stem in enumerate(stems[first : first + _LONGEST_NAME], first):
            if stem not in node:
                break
            node = node[stem]
            found = (position, node[""]) if "" in node else found
        return found


def _words(name: str) -> list[str]:
    return _TOKEN.findall(name.rstrip("?!.:"))


def _in_pieces(text: str) -> bytes:
    """The text in UTF-8, with the commonest signs set apart, so that fewer pieces differ."""
    pieces = text.encode(*UTF_8).translate(_TO_SPACES)
    for sign in _COMMON_SIGNS:
        pieces = pieces.replace(sign, b" %b " % sign)
    return pieces


@lru_cache(4)  # In a script without spaces, one run holds many names.
def _tokens(runs: str) -> list[re.Match[str]]:
    return list(_TOKEN.finditer(runs))


def _naming(runs: str, first: int, last: int, spellings: Any) -> _Naming | None:
    """The one page that these tokens name, among the `spellings` that share their stems."""
    tokens = _tokens(runs)[first : last + 1]
    start, end, words = tokens[0].start(), tokens[-1].end(), [token[0] for token in tokens]
    exact = spellings.get(tuple(map(fold, words)))
    entries = exact or {id_: e for spelled in spellings.values() for id_, e in spelled.items()}
    is_part = _JOINED.match(runs, end - 1) or (start > 1 and _JOINED.match(runs, start - 2))
    if len(entries) > 1 or is_part:
        return None
    ((id_, name, own),) = entries.values()
    if len(own) == 1 and own[0].isupper() and not words[0].startswith(own[0]):
        return None  # "CAP" is not a cap.
    return _Naming(start, end - runs.rfind(" ", 0, end) - 1, id_, name, exact is not None)
