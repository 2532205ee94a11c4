"""From links that name ids to a matrix, with an account of those that did not fit."""

import itertools
import re
import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.reading.assembly.name_index import NameIndex
from linktopics.reading.documents import Documents, Link
from linktopics.reading.files import limits
from linktopics.reading.findings import Tally, quoted
from linktopics.reading.options import Context
from linktopics.reading.tables.cells import plain_number

_ADDRESS_PREFIX = re.compile(r"^(?:https?://(?:(?:dx\.)?doi|openalex)\.org/|doi:\s*)")
_ALMOST_NONE = 0.1
_UNWEIGHTED = -1
_BATCH = 500


class LinkCollector:
    """Takes links from any number of sources, at 12 bytes each."""

    def __init__(self, documents: Documents, context: Context) -> None:
        self._documents, self._context = documents, context
        self._names = list(dict.fromkeys([*documents.ids, *context.options.known_ids]))
        self._index = NameIndex(self._names)
        self._sources, self._targets, self._weights = array("i"), array("i"), array("i")
        self._respelled = Tally("link ends that match an id only when spelled another way")
        self._past_last = str(len(documents.ids)) if documents.numbered else None
        self._saw_past_last = False

    def __len__(self) -> int:
        return len(self._sources)

    @property
    def names(self) -> list[str]:
        """The documents' ids, followed by the known ones."""
        return self._names

    def since(self, start: int) -> Sparse:
        """Among all the `names`, the links that were added after the first `start`."""
        rows, columns, weights = (
            np.array(part[start:], np.int32)
            for part in (self._sources, self._targets, self._weights)
        )
        matrix = sparse.csr_array((weights, (rows, columns)), shape=(len(self._names),) * 2)
        matrix.data = matrix.data.clip(min=1)
        return matrix

    def add(self, links: Iterable[Link], origin: str | None = None) -> None:
        """`origin` names links that were given apart from the documents, and should match them."""
        remaining, total, unknown = iter(links), 0, Tally("")
        while batch := list(itertools.islice(remaining, _BATCH)):
            self._add_batch(batch, unknown)
            total += len(batch)
        self._check_matches(origin, total - unknown.count, unknown)

    def finish(self) -> tuple[Sparse, list[tuple[str, str, int]]]:
        """The links among the documents, and those with an end among the known ids."""
        self._check_numbering()
        if self._respelled.count:
            self._context.findings.warn(f"Accepted {self._respelled}.")
        rows, columns, weights = self._merge_repeats()
        n = len(self._documents.ids)
        inside = (rows < n) & (columns < n)
        outside = zip(*(part[~inside].tolist() for part in (rows, columns, weights)), strict=True)
        matrix = sparse.csr_array((weights[inside], (rows[inside], columns[inside])), shape=(n, n))
        return matrix, [(self._names[s], self._names[t], weight) for s, t, weight in outside]

    def _add_batch(self, batch: list[Link], unknown: Tally) -> None:
        sources, targets, given = zip(*batch, strict=True)
        rows, columns = self._positions(sources), self._positions(targets)
        weights = np.array([_UNWEIGHTED if weight is None else weight for weight in given], np.intc)
        is_unknown = (rows < 0) | (columns < 0)
        unfit = is_unknown | (rows == columns) | (weights == 0)
        for link in np.flatnonzero(unfit).tolist():
            kind, example = "zero_links", f"{sources[link]} → {targets[link]}"
            if is_unknown[link]:
                kind = "unknown_links"
                unknown.add(sources[link] if rows[link] < 0 else targets[link])
            elif rows[link] == columns[link]:
                kind, example = "self_links", sources[link]
            self._context.findings.leave_out(kind, example)
        self._sources.frombytes(rows[~unfit].tobytes())
        self._targets.frombytes(columns[~unfit].tobytes())
        self._weights.frombytes(weights[~unfit].clip(min=0).tobytes())

    def _positions(self, names: Sequence[str]) -> IntArray:
        """-1 for an unknown name."""
        positions = self._index.positions(names)
        for missed in np.flatnonzero(positions < 0).tolist():
            positions[missed] = self._find_loosely(names[missed])
        return positions

    def _merge_repeats(self) -> tuple[IntArray, IntArray, IntArray]:
        """Weights that were given add up; a link repeated without any counts once."""
        n = len(self._names)
        keys = np.frombuffer(self._sources, np.intc).astype(np.int64) * n
        keys += np.frombuffer(self._targets, np.intc)
        order = np.argsort(keys)
        keys = keys[order]
        first = np.diff(keys, prepend=-1) != 0
        repeats, findings = keys[~first], self._context.findings
        for key in repeats[:99]:
            findings.leave_out(
                "repeated_links", f"{self._names[key // n]} → {self._names[key % n]}"
            )
        findings.leave_out("repeated_links", count=len(repeats[99:]))
        weights = np.frombuffer(self._weights, np.intc)[order]
        totals = np.add.reduceat(weights, np.flatnonzero(first), dtype=np.int64).clip(min=1)
        if totals.max(initial=0) > limits.COUNT:
            raise LinkTopicsError(
                f"The weights of a repeated link add up to over {limits.COUNT:,}. Scale them down."
            )
        rows, columns = np.divmod(keys[first], n)
        return rows.astype(np.int32), columns.astype(np.int32), totals.astype(np.int32)

    def _find_loosely(self, name: str) -> int:
        self._saw_past_last |= name == self._past_last
        position = self._loose_index.get(_loosely(name))
        if position is None:
            return -1
        self._respelled.add(f"{quoted(name)} for {quoted(self._names[position])}")
        return position

    @cached_property
    def _loose_index(self) -> dict[str, int | None]:
        """None marks a spelling that two documents share."""
        index: dict[str, int | None] = {}
        aliases = self._documents.aliases
        positions = [
            *range(len(self._names)),
            *self._index.positions(list(aliases.values())).tolist(),
        ]
        for name, position in zip((*self._names, *aliases), positions, strict=True):
            key = _loosely(name)
            index[key] = position if index.get(key, position) == position else None
        return index

    def _check_matches(self, origin: str | None, matched: int, unknown: Tally) -> None:
        total = matched + unknown.count
        if unknown.count == 0 or matched > _ALMOST_NONE * total:
            return
        message = (
            f"{matched:,} of {total:,} links match the documents. The links name ids such as "
            f"{', '.join(map(quoted, unknown.examples[:3]))}, but the documents have ids such as "
            f"{', '.join(map(quoted, self._names[:3]))}."
        )
        if origin is None:
            self._context.findings.warn(f"Only {message}")
            return
        message += " Choose the columns with --id-column, --source-column and --target-column."
        options = self._context.options
        if matched == 0 and options.vocabulary is None and options.earlier is None:
            raise LinkTopicsError(f"{origin}: {message}")
        self._context.findings.warn(f"{origin}: only {message}")

    def _check_numbering(self) -> None:
        """Links that count from 1 would all join the wrong documents without a sign."""
        if not self._saw_past_last or self._context.options.first_id is not None:
            return
        if 0 not in self._sources and 0 not in self._targets:
            raise LinkTopicsError(
                f"The documents have no ids, so they are numbered from 0, but the links name "
                f"document {self._past_last} and never 0. If they count from 1, give "
                "--first-id 1; if not, --first-id 0."
            )


def _loosely(name: str) -> str:
    """An id apart from letter case, Unicode form, a DOI's address and a number's format."""
    name = unicodedata.normalize("NFKC", name).casefold()
    return plain_number(_ADDRESS_PREFIX.sub("", name))
