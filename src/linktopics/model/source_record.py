"""A model's record of its sources, so that an update can read them again in the same way.

`Sources` lists each reading's files and options. It also holds what no file states, and a sync must
therefore not undo: the documents and links that were added or removed by hand.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self, get_args, get_origin, get_type_hints

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, Sparse, canonical, selection_matrix
from linktopics.base.fields import (
    Array,
    Converted,
    LaterVersionError,
    Matrix,
    Tree,
    from_tree,
    require,
)
from linktopics.corpus.corpus import Corpus, SourceFiles
from linktopics.corpus.word_counts import digests_of
from linktopics.files.context import SCOPES, Options, Scope
from linktopics.files.input_file import suffix_of


class _SomeLinks(Matrix):
    """Links among the documents. Usually there are none, which is stored as None."""

    def write(self, value: Sparse, scope: Tree) -> Sparse | None:
        return canonical(value, np.int32) if value.nnz else None

    def read(self, stored: Any, scope: Tree) -> Sparse:
        return no_links(scope["D"]) if stored is None else super().read(stored, scope)


class _StoredReading(NamedTuple):
    """The stored form of `SourceFiles`. An option that is a path stands as {"path": text}."""

    docs: tuple[Path, ...]
    links: tuple[Path, ...]
    options: Tree

    @classmethod
    def of(cls, source: SourceFiles) -> Self:
        options = {
            name: {"path": value.as_posix()} if isinstance(value, Path) else value
            for name, value in sorted(source.options.items())
        }
        return cls(source.docs, source.links, options)

    def source(self) -> SourceFiles:
        options: dict[str, Any] = {}
        for name, stored in self.options.items():
            if name not in SCOPES:
                raise LaterVersionError(f"this model was read with the unknown option {name}.")
            options[name] = from_tree(Path, stored["path"]) if isinstance(stored, dict) else stored
            is_sound = _has_type(options[name], get_type_hints(Options)[name])
            require(is_sound, "an option is of its type")
        return SourceFiles(self.docs, self.links, Options(**options).remembered())


_LINKS = _SomeLinks(np.int32, "D D", 1)
_READING = Converted(_StoredReading, _StoredReading.of, _StoredReading.source)
_DIGESTS = Converted(
    Array(np.uint64, "removed", 0, 2**64),
    lambda digests: np.array(sorted(digests), np.uint64),
    lambda stored: frozenset(stored.tolist()),
)


class OtherLinks(NamedTuple):
    """The links, each matrix of shape (D, D), that do not come from the documents' own text."""

    listed: Annotated[Sparse, _LINKS]
    """From edge lists. A sync reads these again."""
    added: Annotated[Sparse, _LINKS]
    removed: Annotated[Sparse, _LINKS]
    """By hand."""
    untraced: Annotated[Sparse, _LINKS]
    """Of a model that was stored without its sources: the links that may be from an edge list.
    2 where the note was seen to have no such link of its own, and 1 where that is unknown."""

    @classmethod
    def none(cls, n_documents: int) -> "OtherLinks":
        return cls(*[no_links(n_documents)] * len(cls._fields))

    @classmethod
    def of(cls, corpus: Corpus, rows: Mapping[str, int]) -> "OtherLinks":
        """Those of a corpus, placed at `rows`. Any difference from its files was made by hand."""
        found, reading = cls.none(len(rows)), corpus.reading
        if reading is None:
            return found
        if reading.listed is not None:
            listed = links_at(reading.listed, reading.ids, rows)
            found = found._replace(**{"added" if reading.listed_in_memory else "listed": listed})
        n_read = reading.links.shape[0]
        is_whole = corpus.ids == reading.ids[:n_read]
        if not reading.source.docs or (is_whole and not (corpus.links != reading.links).nnz):
            return found
        given = links_at(corpus.links, corpus.ids, rows)
        own = {id_: rows[id_] for id_ in corpus.ids}
        read = links_at(reading.links, reading.ids[:n_read], own, len(rows))
        removed = without_links(read, given)
        added = overlaid(without_links(found.added, removed), given.multiply(given != read))
        return found._replace(added=added, removed=removed)

    def moved(self, places: Sparse) -> "OtherLinks":
        """Renumber the documents by a selection matrix, shape (new D, old D)."""
        empty = no_links(places.shape[0])
        return OtherLinks(*(places @ one @ places.T if one.nnz else empty for one in self))


@dataclass(frozen=True, eq=False)
class Sources:
    """Where the documents and links of a model came from."""

    readings: tuple[Annotated[SourceFiles, _READING], ...]
    """The fit's, and then those that updates added. A later document replaces an earlier one."""
    without_file: Annotated[BoolArray, Array(np.bool_, "D")]
    """The documents that came from memory or a pipe, or from a file that was not recorded."""
    removed: Annotated[frozenset[int], _DIGESTS]
    """The digests of the ids that were removed by hand. A name may be private too."""
    links: OtherLinks
    keeps_columns: bool
    """The caller's own counts were fitted, so no word may lose its column."""

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        """The record of a new fit."""
        reading, rows = corpus.reading, {id_: row for row, id_ in enumerate(corpus.ids)}
        filed = filed_ids(corpus)
        return cls(
            (reading.source,) if reading else (),
            np.array([id_ not in filed for id_ in corpus.ids], bool),
            id_digests(filed - rows.keys()),
            OtherLinks.of(corpus, rows),
            corpus.tokeniser.min_documents == 0 and not filed,
        )

    @property
    def word_options(self) -> dict[str, Any]:
        """The options that shaped the vocabulary, which hold for the whole collection."""
        options = self.readings[0].options if self.readings else {}
        return {name: value for name, value in options.items() if SCOPES[name] is Scope.WORDS}

    def home_of(self, given: SourceFiles) -> SourceFiles | None:
        """The latest reading that had these files or their folders, if any."""
        paths = given.docs or given.links
        for reading in reversed(self.readings):
            own = reading.docs if given.docs else reading.links
            if paths and all(_holder(own, path) for path in paths):
                return reading
        return None

    def completed(self, given: SourceFiles) -> SourceFiles:
        """Add to `given` the remembered options that apply to its files and that it lacks."""
        home = self.home_of(given)
        if (model := home or next(iter(self.readings), None)) is None:
            return given
        scopes = {Scope.ALL, Scope.FILE, Scope.FILE_TYPE} if home else {Scope.ALL}
        paths, earlier = (given.docs, model.docs) if given.docs else (given.links, model.links)
        if set(map(_file_type, paths)) <= set(map(_file_type, earlier)):
            scopes.add(Scope.FILE_TYPE)
        options = {n: value for n, value in model.options.items() if SCOPES[n] in scopes}
        own = dict(given.options)
        if home and given.docs and ("exclude" in options or "exclude" in own):
            top = options.get("exclude_from") or _holder(home.docs, given.docs[0])
            if top and top.is_dir() and not _is_same(top, given.docs[0]):
                options["exclude_from"] = top
                own["exclude"] = _anchored(own.get("exclude", []), given.docs, top)
        return replace(given, options=with_options(options | self.word_options, own))

    def with_paths(self, change: Callable[[Path], Path]) -> Self:
        return replace(self, readings=tuple(one.with_paths(change) for one in self.readings))

    def moved(self, old: Path, new: Path) -> Self:
        """After the folder `old` became `new`."""
        return self.with_paths(lambda p: new / p.relative_to(old) if p.is_relative_to(old) else p)


def with_options(remembered: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A given option replaces the remembered one, except that patterns to exclude add up."""
    options = {**remembered, **given}
    if "exclude" in options:
        new = given.get("exclude", [])
        options["exclude"] = [
            *(old for old in remembered.get("exclude", ()) if old not in new),
            *new,
        ]
    if "stop_words" in given or "languages" in given:
        options.pop("former_stop_words", None)
    return Options(**options).remembered()


def filed_ids(corpus: Corpus) -> set[str]:
    """The ids that the corpus's files gave, whether or not it still has them."""
    reading = corpus.reading
    return set(reading.ids[: reading.links.shape[0]]) if reading and reading.source.docs else set()


def id_digests(ids: Iterable[str]) -> frozenset[int]:
    return frozenset(digests_of(ids).tolist())


def no_links(n_documents: int) -> Sparse:
    return sparse.csr_array((n_documents, n_documents), dtype=np.int32)


def links_at(
    links: Sparse, ids: Sequence[str], rows: Mapping[str, int], size: int | None = None
) -> Sparse:
    """Links among `ids`, moved to their `rows`. Those with an end that has no row are dropped."""
    places = selection_matrix(np.array([rows.get(id_, -1) for id_ in ids], int), size or len(rows))
    return sparse.csr_array(places.T @ links @ places)


def without_links(links: Sparse, unwanted: Sparse) -> Sparse:
    """`links`, less the pairs that `unwanted` has at any weight."""
    if not (links.nnz and unwanted.nnz):
        return links
    return sparse.csr_array(links - links.multiply(unwanted.astype(bool)))


def overlaid(links: Sparse, later: Sparse) -> Sparse:
    """The links of both. Where they share one, the later weight holds."""
    return sparse.csr_array(without_links(links, later) + later) if later.nnz else links


def _holder(places: Iterable[Path], path: Path) -> Path | None:
    """The one of `places` that is `path`, or a folder above it."""
    above = {*path.parents, *path.resolve().parents, path, path.resolve()}
    return next((place for place in places if place in above or place.resolve() in above), None)


def _is_same(one: Path, other: Path) -> bool:
    return one.resolve() == other.resolve()


def _file_type(path: Path) -> str:
    return suffix_of(path) if path.is_file() else ""


def _anchored(patterns: list[str], paths: Sequence[Path], top: Path) -> list[str]:
    """Patterns that start inside these folders, written so that they start from `top`."""
    folders = [os.path.relpath(path.resolve(), top.resolve()) for path in paths if path.is_dir()]
    prefixes = [re.sub(r"([][*?\\])", r"\\\1", Path(folder).as_posix()) for folder in folders]
    anchored = []
    for pattern in patterns:
        sign, body = "!" * pattern.startswith("!"), pattern.removeprefix("!").removeprefix("./")
        body = body.lstrip("/") if "/" in body.rstrip("/") else f"**/{body}"
        anchored += [f"{sign}/{prefix}/{body}" for prefix in prefixes] or [pattern]
    return anchored


def _has_type(value: Any, annotation: Any) -> bool:
    """Whether a stored value suits the annotation of its field in `Options`."""
    if get_origin(annotation) is Sequence:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    if choices := get_args(annotation):
        return any(_has_type(value, choice) for choice in choices)
    return isinstance(value, int | float if annotation is float else annotation)
