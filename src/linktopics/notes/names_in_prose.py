"""Where a page's prose names another page, found in one pass over its words.

Names are kept in a trie of their words' stems, so "neural networks" finds the page "Neural
network". A text becomes an array of stems' numbers, and the trie is followed from every position at
once. `MentionFinder` is the entry point.
"""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from linktopics.base.arrays import IntArray
from linktopics.corpus import vocabulary
from linktopics.corpus.pieces import UTF_8, PieceTable
from linktopics.corpus.tokeniser import fold
from linktopics.corpus.word_counts import CountRows
from linktopics.corpus.word_forms import stemmer, verb_forms
from linktopics.notes.page import Page, Span

Place = TypeVar("Place")
_Spellings: TypeAlias = dict[tuple[str, ...], dict[str, tuple[str, list[str]]]]
"""The names that share their stems: by folded words and then by id, each name and its words."""

# Scripts without spaces go by characters. Hyphens count as spaces, and other signs as words.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]++(?:[{_MARKS}]++\w*+)*+(?:\+\+|#)?|[^\s-]")
_JOINED = re.compile(r"\w[-./:]\w", re.ASCII)
_LONGEST_NAME = 16  # words; it bounds the search from each position
_COMMON_SIGNS = [sign.encode() for sign in '\n.,:;()/="']
_LINE_END = 0  # It is numbered like a stem. No name has it, so none goes on past it.
_LINES_AT_ONCE = 2**13
_NODE_SHIFT = 32  # An edge of the trie is its parent's number and a stem's, in one integer.


class Mention(NamedTuple):
    """A span of prose that names the page whose id is `target`."""

    span: Span
    target: str
    name: str
    """The target's name that was found, as it was given."""
    exact: bool
    """The words differ from the name in letter case at most, not in their endings."""


class _Stems:
    """Numbers the stems of texts. Each distinct piece of text is tokenised and stemmed once."""

    def __init__(self, stem: Callable[[str], str]) -> None:
        self.of_word, self.listed, self._numbers = cache(stem), ["\n"], dict[str, int]()
        self._table, self._lock = PieceTable(self._in_piece), threading.RLock()

    def number(self, word: str) -> int:
        with self._lock:
            number = self._numbers.setdefault(stem := self.of_word(word), len(self.listed))
            if number == len(self.listed):
                self.listed.append(stem)
            return number

    def _in_piece(self, piece: str) -> Iterable[int]:
        return [_LINE_END] if piece == "\n" else map(self.number, _TOKEN.findall(piece))

    def numbered(self, texts: Iterable[str]) -> Iterator[tuple[IntArray, IntArray]]:
        """For a batch of texts at a time, their stems in order and how many each text has."""
        batches = self._table.batches(map(_in_pieces, texts))
        while True:
            with self._lock:
                batch = next(batches, None)
            if batch is None:
                return
            yield batch


class MentionFinder:
    """Finds pages' names in text, at a cost that barely grows with the number of names.

    Parameters
    ----------
    names : For each id, the names by which its page may be mentioned.
    languages : ISO 639-1 codes. The first chooses the stemmer, and all give stop words.
    """

    def __init__(self, names: Mapping[str, Iterable[str]], languages: Sequence[str]) -> None:
        self._languages = languages
        self._language = languages[0] if languages else "en"
        self._stems = _Stems(stemmer(self._language))
        self._common = vocabulary.among((), [code for code in languages if code != "none"])
        self._learn(names)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process builds its own, as a stemmer cannot be pickled."""
        return type(self), (self._names, self._languages)

    def with_names(self, names: Mapping[str, Iterable[str]]) -> Self:
        """A finder of other names, which shares this one's cache of stems."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._learn(names)
        return other

    def _learn(self, names: Mapping[str, Iterable[str]]) -> None:
        self._names, children = names, dict[int, int]()
        self._named: dict[int, tuple[int, _Spellings]] = {}
        """For each node at which names end, their length in words and their spellings."""
        for id_, own in names.items():
            for name in own:
                for form in self._forms(words := _words(name)):
                    node = 0
                    for stem in map(self._stems.number, form):
                        node = children.setdefault(node << _NODE_SHIFT | stem, len(children) + 1)
                    spellings = self._named.setdefault(node, (len(form), {}))[1]
                    spelled = spellings.setdefault(tuple(map(fold, words)), {})
                    # Two entries show that a name is shared, as well as a thousand would.
                    if len(spelled) < 2:
                        spelled.setdefault(id_, (name, words))
        # The last edge is above any other, so that a search always ends at one.
        edges = np.array([*children, np.iinfo(np.int64).max], np.int64)
        order = edges.argsort()
        self._edges, self._children = edges[order], order + 1
        self._is_name = np.isin(np.arange(len(edges)), list(self._named))
        self._verdicts: dict[tuple[str, ...], tuple[str, str, bool] | None] = {}

    def _forms(self, words: list[str]) -> list[list[str]]:
        """A name's inflected forms. There are none if it is all stop words, or too long."""
        telling = [w for w in words if fold(w) not in self._common and any(map(str.isalpha, w))]
        if len("".join(telling)) < 2 or len(words) > _LONGEST_NAME:
            return []
        lasts = verb_forms(words[-1]) if self._language == "en" else words[-1:]
        return [[*words[:-1], last] for last in lasts]

    def key(self, name: str) -> tuple[str, ...]:
        """The same for all the spellings of a name that are found as one."""
        return tuple(map(self._stems.of_word, _words(name)))

    def needs(self, name: str) -> list[set[str]]:
        """A text can mention this name only if `stems_in` it include one of these sets."""
        return [set(map(self._stems.of_word, form)) for form in self._forms(_words(name))]

    def stems_in(self, texts: Iterable[str]) -> Iterator[set[str]]:
        """The distinct stems of each text."""
        stem = self._stems.listed.__getitem__
        return (set(map(stem, numbers.tolist())) for numbers in self.stem_numbers(texts))

    def stem_numbers(self, texts: Iterable[str]) -> Iterator[IntArray]:
        """The same as sorted numbers."""
        for batch in self._stems.numbered(text.replace("\n", " ") for text in texts):
            (rows := CountRows()).add_rows(*batch)
            counts = rows.matrix()
            yield from np.split(counts.indices, counts.indptr[1:])[:-1]

    def find(self, page: Page) -> list[Mention]:
        """In order, the longest name at each place, unless it is the page's own or is shared."""
        return self.find_all([page])[0]

    def find_all(self, pages: Sequence[Page]) -> list[list[Mention]]:
        """`find` for each page, and much faster for many small ones."""
        lines = (
            ((row, start, block), (page.source or "")[start:end])
            for row, page in enumerate(pages)
            for start, end, block in page.prose_ranges
        )
        found: list[list[Mention]] = [[] for _ in pages]
        for (row, offset, block), start, end, named in self._namings(lines):
            if named[0] != pages[row].id:
                found[row].append(Mention(Span(offset + start, offset + end, block), *named))
        return found

    def targets(self, texts: Sequence[str]) -> list[list[str]]:
        """The ids that `find_all` would give, taking each line of a text for a span of prose."""
        lines = ((row, line) for row, text in enumerate(texts) for line in text.split("\n") if line)
        found: list[list[str]] = [[] for _ in texts]
        for row, _, _, named in self._namings(lines):
            found[row].append(named[0])
        return found

    def _namings(
        self, lines: Iterator[tuple[Place, str]]
    ) -> Iterator[tuple[Place, int, int, tuple[str, str, bool]]]:
        """Each name's line, its start and end there, and `_named_page`, with no overlaps."""
        while batch := list(islice(lines, _LINES_AT_ONCE)):
            places, texts = zip(*batch, strict=True)
            stems, _ = next(self._stems.numbered(["\n".join([*texts, ""])]))
            latest = -1
            for row, first, node in self._longest_names(stems):
                if row != latest:
                    latest, text, taken = row, texts[row], 0
                    tokens = _TOKEN.finditer(text)
                if first < taken:
                    continue
                length, spellings = self._named[node]
                own = list(islice(tokens, first - taken, first - taken + length))
                start, end, taken = own[0].start(), own[-1].end(), first + length
                if _JOINED.match(text, end - 1) or (start > 1 and _JOINED.match(text, start - 2)):
                    continue
                if (words := tuple([token[0] for token in own])) not in self._verdicts:
                    self._verdicts[words] = _named_page(words, spellings)
                if named := self._verdicts[words]:
                    yield places[row], start, end, named

    def _longest_names(self, stems: IntArray) -> Iterator[tuple[int, int, int]]:
        """Wherever a name starts: the line, the position in it, and the longest name's node."""
        first_words = self._edges[: self._edges.searchsorted(1 << _NODE_SHIFT)]
        firsts = np.flatnonzero(np.isin(stems, first_words, kind="table"))
        nodes, longest, depth = np.zeros(len(firsts), np.int64), np.zeros(len(stems), np.int64), 0
        while len(firsts):
            wanted = nodes << _NODE_SHIFT | stems[firsts + depth]
            nearest = self._edges.searchsorted(wanted)
            goes_on = self._edges[nearest] == wanted
            firsts, nodes, depth = firsts[goes_on], self._children[nearest[goes_on]], depth + 1
            is_name = self._is_name[nodes]
            longest[firsts[is_name]] = nodes[is_name]
        firsts, starts = np.flatnonzero(longest), np.flatnonzero(stems == _LINE_END) + 1
        rows = starts.searchsorted(firsts, "right")
        positions = firsts - np.append(0, starts)[rows]
        return zip(rows.tolist(), positions.tolist(), longest[firsts].tolist(), strict=True)


def _words(name: str) -> list[str]:
    return _TOKEN.findall(name.rstrip("?!.:"))


def _in_pieces(text: str) -> bytes:
    """The text in UTF-8, with the commonest signs set apart, so that fewer pieces differ."""
    pieces = text.encode(*UTF_8).replace(b"-", b" ")
    for sign in _COMMON_SIGNS:
        pieces = pieces.replace(sign, b" %b " % sign)
    return pieces


def _named_page(words: tuple[str, ...], spellings: _Spellings) -> tuple[str, str, bool] | None:
    """The one page that these words name: its id, its name, and whether they are exactly that."""
    exact = spellings.get(tuple(map(fold, words)))
    entries = exact or {id_: e for spelled in spellings.values() for id_, e in spelled.items()}
    if len(entries) > 1:
        return None
    ((id_, (name, own)),) = entries.items()
    if len(own) == 1 and own[0].isupper() and not words[0].startswith(own[0]):
        return None  # "CAP" is not a cap.
    return id_, name, exact is not None
