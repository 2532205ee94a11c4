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


def _option(help: str, metavar: str = "NAME", **bounds: Any) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False, **bounds)


@dataclass(frozen=True)
class Source:
    """Where a collection is and how to read it. Each field is a command-line argument."""

    docs: Annotated[
        list[Path],
        typer.Argument(help="A folder of notes or pages, tables, or citation exports."),
    ]
    links: Annotated[list[Path] | None, _option("An edge list. May repeat.", "FILE")] = None
    vocab: Annotated[Path | None, _option("The words of LDA-C counts, one a line.", "FILE")] = None
    format: Annotated[
        str | None,
        _option(
            "markdown, html, text, lines, table, counts, ldac, linqs, openalex, wos, scopus, ris "
            "or bibtex. Found from the content by default."
        ),
    ] = None
    encoding: Annotated[str | None, _option("Such as cp1252. Detected by default.")] = None
    separator: Annotated[str | None, _option("Between cells. Detected by default.", "CHAR")] = None
    sheet: Annotated[str | None, _option("The workbook's sheet of documents.")] = None
    first_id: Annotated[
        int | None, _option("The first document's number, if there are no ids. [default: 0]", "N")
    ] = None
    id_column: Annotated[str | None, _option("The column of ids.")] = None
    title_column: Annotated[str | None, _option("The column of titles.")] = None
    text_column: Annotated[list[str] | None, _option("A column of text. May repeat.")] = None
    links_column: Annotated[str | None, _option("The column of linked ids, or none.")] = None
    source_column: Annotated[str | None, _option("Where an edge list's links start.")] = None
    target_column: Annotated[str | None, _option("Where an edge list's links end.")] = None
    weight_column: Annotated[str | None, _option("An edge list's weights, or none.")] = None
    language: Annotated[
        list[str] | None,
        _option("Whose stop words to drop, such as de, or none. Detected by default.", "CODE"),
    ] = None
    stop_words: Annotated[Path | None, _option("More words to drop.", "FILE")] = None
    pretokenised: Annotated[
        bool, typer.Option("--pretokenised", help="The text is your own tokens between spaces.")
    ] = False
    min_documents: Annotated[
        int | None, _option("Drop words in fewer documents. [default: 2]", "N", min=1)
    ] = None
    max_share: Annotated[
        float | None, _option("Drop words in a larger share of documents. [default: 0.5]", "SHARE")
    ] = None
    max_words: Annotated[
        int | None, _option("Keep at most this many words. [default: 100000]", "N", min=1)
    ] = None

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
        for line in findings.remarks():
            note(line)
        for line in findings.concerns():
            note(f"Warning: {line}")
        return corpus

    def examine(self, **fitted: Any) -> "tuple[Corpus, Findings]":
        """Read the collection without a word."""
        from linktopics.corpus.options import Context, Options
        from linktopics.corpus.sources import read

        options = {**vars(self), **fitted}
        docs, links = options.pop("docs"), options.pop("links") or None
        context = Context(Options.of(links_given=links is not None, **options))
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
