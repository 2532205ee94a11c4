"""The arguments of every command that reads a collection."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from linktopics.corpus.corpus import Corpus


@dataclass(frozen=True)
class Source:
    """Where a collection is and how to read it. Each field is a command-line argument."""

    docs: Annotated[list[Path], typer.Argument(help="The documents: files or a folder.")]
    links: Annotated[list[Path] | None, typer.Option(help="An edge list.")] = None
    vocab: Annotated[Path | None, typer.Option(help="One word a line, for counts.")] = None

    def read(self) -> "Corpus":
        """Read the collection, and say on standard error what was read and left out."""
        from linktopics.corpus.reading import read_corpus

        return read_corpus(self.docs, links=self.links, vocab=self.vocab)


def reads_corpus(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's first parameter, a `Source`, by that class's fields."""
    fields = inspect.signature(Source).parameters
    _, *own = inspect.signature(command).parameters.values()
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*fields.values(), *own)]

    @functools.wraps(command)
    def expanded(**arguments: Any) -> None:
        command(Source(**{name: arguments.pop(name) for name in fields}), **arguments)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded
