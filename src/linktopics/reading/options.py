"""How to read a collection. `read_corpus` documents each option."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from linktopics.base.arrays import Sparse, placement
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.text.tokeniser import Tokeniser
from linktopics.reading.findings import Findings


class EarlierReading(NamedTuple):
    """What a model kept of its notes. It goes with that model's vocabulary and tokeniser."""

    records: Mapping[str, str]
    rows: Mapping[str, int]
    counts: Sparse

    def counts_of(self, ids: Sequence[str], wanted: Container[str]) -> Sparse:
        """A row for each id, which is empty unless that id is wanted."""
        rows = np.array([self.rows[id_] if id_ in wanted else -1 for id_ in ids], np.int64)
        return (placement(rows, len(self.rows)) @ self.counts).sorted_indices()


@dataclass(frozen=True, kw_only=True)
class Options:
    format: str | None = None
    dialect: str | None = None
    exclude: Sequence[str] = ()
    include_private: bool = False
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    vocab: Path | None = None
    first_id: int | None = None
    links_given: bool = False

    id_column: str | None = None
    title_column: str | None = None
    text_columns: Sequence[str] = ()
    links_column: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None

    languages: Sequence[str] = ()
    stop_words: Path | Sequence[str] = ()
    pretokenised: bool = False
    min_documents: int | None = None
    max_share: float | None = None
    max_words: int | None = None

    vocabulary: Sequence[str] | None = None
    tokeniser: Tokeniser | None = None
    known_ids: Sequence[str] = ()
    earlier: EarlierReading | None = None

    @classmethod
    def of(cls, **arguments: Any) -> Self:
        """From the arguments of `read_corpus` or the command line, where None is the default."""
        given = {name: value for name, value in arguments.items() if value is not None}
        for name in ("text_column", "language"):
            value = given.pop(name, ())
            given[f"{name}s"] = [value] if isinstance(value, str) else list(value)
        given["languages"] = " ".join(given["languages"]).lower().replace(",", " ").split()
        exclude = given.get("exclude", ())
        given["exclude"] = list(
            map(str, [exclude] if isinstance(exclude, str | PathLike) else exclude)
        )
        for name in given.keys() & {"vocab", "stop_words", "vocabulary", "known_ids"}:
            value = given[name]
            is_path = name in ("vocab", "stop_words") and isinstance(value, str | PathLike)
            if name == "vocab" and not is_path:
                raise LinkTopicsError("vocab is not a path. Give a file with one word a line.")
            if not is_path and isinstance(value, str | PathLike):
                raise LinkTopicsError(f"{name} is a path. Give a list; a file of words is vocab=.")
            given[name] = Path(value).expanduser() if is_path else [str(item) for item in value]
        return cls(**given)

    def __post_init__(self) -> None:
        for name in ("min_documents", "max_words"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise LinkTopicsError(f"{name} is {value}. Use a whole number from 1 up.")
        if self.max_share is not None and not 0 < self.max_share <= 1:
            raise LinkTopicsError(
                f"max_share is {self.max_share}. Use a share above 0 and up to 1, such as 0.5."
            )


@dataclass(frozen=True)
class Context:
    """What every reader is handed: the user's options, and where to say what it found."""

    options: Options = field(default_factory=Options)
    findings: Findings = field(default_factory=Findings)
