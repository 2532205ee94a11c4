"""From the records' lists of references to `References` and links."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import IntArray
from linktopics.corpus.references import CitedWork, CitedWorks, References, regrouped
from linktopics.corpus.table import as_text
from linktopics.reading.citations.references.identity import is_identifiable
from linktopics.reading.citations.references.matching import Matcher
from linktopics.reading.citations.references.parsing import parse
from linktopics.reading.citations.references.pooling import pooled
from linktopics.reading.citations.work import Style, Work
from linktopics.reading.documents import Link

_METHODS = ("", "id", "doi", "title", "author_year_page")


class Resolution:
    """Matches and parses each distinct spelling once, however many records have it."""

    def __init__(self, works: Sequence[Work], ids: list[str], known_ids: Sequence[str]) -> None:
        self._names = list(dict.fromkeys([*ids, *known_ids]))
        self._citers, self._spellings, is_first = _distinct(works)
        n_spellings = int(is_first.sum())
        # For each spelling: its place in `_names`, how it was matched, and its column.
        self._targets = np.full(n_spellings, -1, np.int32)
        self._methods = np.zeros(n_spellings, np.int8)
        self._columns = np.full(n_spellings, -1, np.int32)
        self.unmatched: list[str] = []
        """The first few."""

        with progress.task("Matching references", len(works)) as advance:
            firsts = itertools.compress(_consumed(works, advance), is_first)
            outside = self._outside(firsts, Matcher(works, ids, known_ids), len(ids))
            spellings = CitedWorks.of(itertools.chain(map(described, works), outside))
        self.references = self._pool(spellings, len(ids))

    def __len__(self) -> int:
        return len(self._spellings)

    @property
    def n_unidentified(self) -> int:
        return int((self._columns[self._spellings] < 0).sum())

    def methods(self) -> Counter[str]:
        counts = np.bincount(self._methods[self._spellings], minlength=len(_METHODS)).tolist()
        return +Counter(dict(zip(_METHODS[1:], counts[1:], strict=True)))

    def links(self) -> Iterator[Link]:
        found = regrouped(self._uses(), self._targets, len(self._names)).tocoo()
        for source, target in zip(found.row, found.col, strict=True):
            yield self._names[source], self._names[target], None

    def _uses(self) -> sparse.coo_array:
        ones = np.ones(len(self), bool)
        shape = len(self._names), len(self._targets)
        return sparse.coo_array((ones, (self._citers, self._spellings)), shape)

    def _outside(
        self, spellings: Iterator[tuple[Style, str]], matcher: Matcher, n_records: int
    ) -> Iterator[CitedWork]:
        """Those that match no record, whose columns follow the records' own."""
        rows, columns = (
            {name: row for row, name in enumerate(self._names)},
            itertools.count(n_records),
        )
        for number, (style, text) in enumerate(spellings):
            if match := matcher.match(style, text):
                self._targets[number] = rows[match[0]]
                self._methods[number] = _METHODS.index(match[1])
                if rows[match[0]] < n_records:
                    self._columns[number] = rows[match[0]]
                    continue
            elif len(self.unmatched) < 3:
                self.unmatched.append(text)
            if is_identifiable(work := parse(style, text)):
                self._columns[number] = next(columns)
                yield work

    def _pool(self, spellings: CitedWorks, n_records: int) -> References:
        cites = regrouped(self._uses(), self._columns, len(spellings))[:n_records]
        rows = np.arange(len(spellings), dtype=np.int32)
        rows[n_records:] = -1
        references, columns = pooled(References(cites, spellings, rows))
        # One spelling can vouch for another, as one with both a DOI and a page does.
        records = np.append(references.documents[columns], -1)[self._columns]
        for number in np.flatnonzero((records >= 0) & (self._targets < 0)):
            has_title = spellings[self._columns[number]].title
            self._methods[number] = _METHODS.index("title" if has_title else "author_year_page")
            self._targets[number] = records[number]
        return references


def _distinct(works: Sequence[Work]) -> tuple[IntArray, IntArray, np.ndarray]:
    """For each reference: its record, its spelling's number, and whether it is that one's first."""
    lengths = [sum(text.count(b"\n") + 1 for text in work.references.values()) for work in works]
    lines = (line for w in works for text in w.references.values() for line in text.split(b"\n"))
    hashes = np.fromiter(map(hash, lines), np.int64, sum(lengths))
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    is_first = np.zeros(len(hashes), bool)
    is_first[firsts] = True
    spellings = (np.cumsum(is_first, dtype=np.int32) - 1)[firsts[groups]]
    return np.repeat(np.arange(len(works), dtype=np.int32), lengths), spellings, is_first


def _consumed(works: Sequence[Work], advance: progress.Advance) -> Iterator[tuple[Style, str]]:
    for work in works:
        for style, text in work.references.items():
            yield from zip(itertools.repeat(style), text.decode().split("\n"))
        work.references.clear()
        advance(1)


def described(work: Work) -> CitedWork:
    authors = work.metadata.get("authors")
    return CitedWork(
        tuple(name.lower() for name in work.names if " " not in name),
        authors[0] if isinstance(authors, list) else "",
        int(work.year) if work.year else None,
        work.title,
        as_text(work.metadata.get("source")) or work.abbreviation,
        work.volume,
        work.page,
    )
