"""What a reader is given (`Context`), and what it returns (`Documents`).

`read_corpus` documents each of the `Options`. A model remembers them, and an option's `Scope` says
which later readings inherit it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self, TypeAlias

import numpy as np

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError, is_collection
from linktopics.corpus.corpus import LinkLabel, Origin
from linktopics.corpus.references import References
from linktopics.corpus.table import Metadata, numbers
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.word_counts import HashedCounts, WordCounts
from linktopics.files.findings import Findings

Link: TypeAlias = tuple[str, str, int | None]
"""Source id, target id, and the weight if one was given."""


class EarlierReading(NamedTuple):
    """What a model kept of its notes, so that the unchanged ones need not be parsed or counted."""

    records: Mapping[str, str]
    languages: Mapping[str, str]
    rows: Mapping[str, int]
    tokeniser: Tokeniser
    kept: WordCounts
    spare: HashedCounts


class Scope(Enum):
    """Which later readings inherit an option, when a model remembers it."""

    ALL = auto()
    WORDS = auto()
    """All readings, since it shapes the one vocabulary. Only a sync can change it."""
    FILE_TYPE = auto()
    """Readings of files with the same extension."""
    FILE = auto()
    """Readings of the same file."""
    NONE = auto()
    """It is not the user's choice, and is not remembered."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read a collection.

    A model remembers every field that differs from its default, unless its scope is NONE.
    """

    format: Annotated[str | None, Scope.FILE_TYPE] = None
    dialect: str | None = None
    exclude: Sequence[str] = ()
    exclude_from: Annotated[Path | None, Scope.FILE] = None
    """The folder that the patterns start from, if it is above the one that is read."""
    include_private: bool = False
    where: Sequence[str] = ()
    thesaurus: Path | None = None
    encoding: Annotated[str | None, Scope.FILE_TYPE] = None
    separator: Annotated[str | None, Scope.FILE_TYPE] = None
    sheet: Annotated[str | None, Scope.FILE] = None
    vocab: Annotated[Path | None, Scope.FILE_TYPE] = None
    first_id: Annotated[int | None, Scope.FILE] = None

    id_column: str | None = None
    title_column: str | None = None
    text_columns: Sequence[str] = ()
    links_column: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None

    languages: Annotated[Sequence[str], Scope.WORDS] = ()
    stop_words: Annotated[Path | Sequence[str], Scope.WORDS] = ()
    former_stop_words: Annotated[Sequence[str], Scope.WORDS] = ()
    """The stop words of an older model, which did not store where they came from."""
    pretokenised: Annotated[bool, Scope.WORDS] = False
    min_documents: Annotated[int | None, Scope.WORDS] = None
    max_share: Annotated[float | None, Scope.WORDS] = None
    max_words: Annotated[int | None, Scope.WORDS] = None

    links_given: Annotated[bool, Scope.NONE] = False
    vocabulary: Annotated[Sequence[str] | None, Scope.NONE] = None
    tokeniser: Annotated[Tokeniser | None, Scope.NONE] = None
    known_ids: Annotated[Sequence[str], Scope.NONE] = ()
    known_folders: Annotated[Sequence[Path] | None, Scope.NONE] = None
    """Those that the model of `known_ids` read whole. None stands for the root of its ids."""
    caches_parse: Annotated[bool, Scope.NONE] = True
    """Whether notes get records in the parse cache, which only a model can keep."""
    earlier: Annotated[EarlierReading | None, Scope.NONE] = None

    @property
    def for_model(self) -> bool:
        """Whether the words are counted by a fitted model's vocabulary or tokeniser."""
        return self.vocabulary is not None or self.tokeniser is not None

    def remembered(self) -> dict[str, Any]:
        """What the user gave. `Options(**remembered)` reads in the same way."""
        given = {name: value for name, value in vars(self).items() if SCOPES[name] != Scope.NONE}
        given = {name: list(v) if isinstance(v, tuple) else v for name, v in given.items()}
        return {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in given.items()
            if value is not None and value is not False and value != []
        }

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
        where = given.get("where", ())
        given["where"] = list(map(str, where if is_collection(where) else [where]))
        if (thesaurus := given.get("thesaurus")) is not None:
            if not isinstance(thesaurus, str | PathLike):
                raise LinkTopicsError("thesaurus is not a path. Give a file in VOSviewer's format.")
            given["thesaurus"] = Path(thesaurus).expanduser()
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


SCOPES: dict[str, Scope] = {
    name: getattr(annotation, "__metadata__", [Scope.ALL])[0]
    for name, annotation in Options.__annotations__.items()
}


@dataclass(frozen=True)
class Context:
    """What every reader is handed: the user's options, and where to say what it found."""

    options: Options = field(default_factory=Options)
    findings: Findings = field(default_factory=Findings)


@dataclass
class Documents:
    """Documents as a file holds them: text or counts, and links that still name ids."""

    ids: list[str]
    titles: list[str]
    texts: Sequence[str] | None = None
    pretokenised: bool = False
    counts: Sparse | None = None
    words: list[str] | None = None
    """The names of the columns of `counts`, where the files give them."""
    urls: Sequence[str] = ()
    links: Iterable[Link] = ()
    numbered: bool = False
    """The files have no ids, so these are positions."""
    own_links: bool = False
    """Each document lists all its outgoing links itself."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Other names by which a link may refer to a document, each with that document's id."""
    metadata: Metadata = field(default_factory=dict)
    """Whatever else the files say of each document. `metadata_of` makes it from records."""
    references: References | None = None
    origin: Origin | None = None
    link_labels: list[LinkLabel] = field(default_factory=list)
    unchecked_links: list[tuple[str, str]] = field(default_factory=list)
    unchanged: frozenset[str] = frozenset()
    """The ids of those whose text is the one that `Options.earlier` counted."""


def numbered_ids(count: int, first: int | None) -> list[str]:
    """The ids of documents that have none: their positions, from `first` or 0."""
    return numbers(count, first or 0)


def with_title(title: str, text: str) -> str:
    """The text to count: a title's words count once."""
    if not title or text.lstrip().startswith(title):
        return text
    return f"{title}\n\n{text}" if text else title
