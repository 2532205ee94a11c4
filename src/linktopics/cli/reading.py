"""The arguments of every command that reads a collection."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.cli.terminal import note

if TYPE_CHECKING:
    from linktopics.corpus.corpus import Corpus
    from linktopics.corpus.findings import Findings
    from linktopics.corpus.tokeniser import Tokeniser


def _option(help: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


@dataclass(frozen=True)
class Source:
    """Where a collection is and how to read it. Each field is a command-line argument."""

    docs: Annotated[
        list[Path],
        typer.Argument(help="A folder of notes or pages, tables, or citation exports."),
    ]
    links: Annotated[list[Path] | None, _option("An edge list. May repeat.", "FILE")] = None
    vocab: Annotated[Path | None, _option("One word a line, for counts.", "FILE")] = None

    def read(
        self,
        *,
        vocabulary: Sequence[str] | None = None,
        tokeniser: "Tokeniser | None" = None,
        known_ids: Sequence[str] | None = None,
    ) -> "Corpus":
        """Read the collection, and say on standard error what was read and left out.

        The arguments are a fitted model's, to read new documents as `read_corpus` does.
        """
        corpus, findings = self.examine(
            vocabulary=vocabulary, tokeniser=tokeniser, known_ids=known_ids
        )
        note(
            f"Read {counted(len(corpus), 'document')}, {counted(len(corpus.vocabulary), 'word')} "
            f"and {counted(corpus.links.nnz + len(corpus.outside_links), 'link')}."
        )
        for line in findings.notes:
            note(line)
        for line in findings.concerns():
            note(f"Warning: {line}")
        return corpus

    def examine(self, **fitted: Any) -> "tuple[Corpus, Findings]":
        """Read the collection without a word."""
        from linktopics.corpus.options import Context
        from linktopics.corpus.reading import make_options, read

        options = {**vars(self), **fitted}
        docs, links = options.pop("docs"), options.pop("links") or None
        context = Context(make_options(links_given=links is not None, **options))
        return read(docs, links, context), context.findings


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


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
