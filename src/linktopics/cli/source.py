"""The arguments of every command that reads a collection."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.cli.options import READING, check_outputs
from linktopics.cli.terminal import note

if TYPE_CHECKING:
    from linktopics.corpus import corpus as sources
    from linktopics.corpus.corpus import Corpus
    from linktopics.corpus.tokeniser import Tokeniser
    from linktopics.files.context import Context
    from linktopics.files.findings import Findings

_DOCS_HELP = "A folder of notes or pages, tables, or citation exports."


def _option(help: str, metavar: str = "NAME", **bounds: Any) -> Any:
    return typer.Option(
        help=help, metavar=metavar, show_default=False, rich_help_panel=READING, **bounds
    )


@dataclass(frozen=True)
class Source:
    """Where a collection is and how to read it. Each field is a command-line argument."""

    docs: Annotated[list[Path], typer.Argument(help=_DOCS_HELP)]
    links: Annotated[
        list[Path] | None, typer.Option(help="An edge list. May repeat.", metavar="FILE")
    ] = None
    vocab: Annotated[Path | None, _option("The words of LDA-C counts, one a line.", "FILE")] = None
    format: Annotated[
        str | None,
        _option(
            "markdown, org, rst, html, text, mediawiki, lines, table, counts, ldac, linqs, or a "
            "citation export such as wos, scopus, pubmed, ris or bibtex. Found from the content "
            "by default."
        ),
    ] = None
    dialect: Annotated[
        str | None,
        _option(
            "obsidian, logseq, github-wiki, dendron, notion, org-roam, sphinx, myst, docusaurus, "
            "mkdocs, jekyll, hugo or markdown. Found from the folder by default."
        ),
    ] = None
    exclude: Annotated[
        list[str] | None, _option("Files to leave out, as in .gitignore. May repeat.", "GLOB")
    ] = None
    include_private: Annotated[
        bool,
        typer.Option(
            "--include-private",
            help="Also read private notes, drafts and ignored files.",
            rich_help_panel=READING,
        ),
    ] = False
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
        bool,
        typer.Option(
            "--pretokenised",
            help="The text is your own tokens between spaces.",
            rich_help_panel=READING,
        ),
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

    @property
    def files(self) -> list[Path]:
        return [*self.docs, *(self.links or []), *filter(None, [self.vocab, self.stop_words])]

    def read(
        self,
        *,
        vocabulary: Sequence[str] | None = None,
        tokeniser: "Tokeniser | None" = None,
        known_ids: Sequence[str] | None = None,
        output: Path | None = None,
        uses_links: bool = True,
    ) -> "Corpus":
        """Read the collection, and say on standard error what was read and left out.

        The arguments are a fitted model's, to read new documents as `read_corpus` does.
        `output` is refused if it proves to be part of the collection. Without `uses_links`,
        nothing is said of the links that were left out.
        """
        corpus, findings = self.examine(
            vocabulary=vocabulary, tokeniser=tokeniser, known_ids=known_ids
        )
        check_outputs(findings.files_read, output)
        if not uses_links:
            findings.left_out = {
                kind: tally for kind, tally in findings.left_out.items() if "links" not in kind
            }
        tell(corpus, findings)
        return corpus

    def as_given(self) -> "sources.SourceFiles":
        """The files and options, for the library to complete from a model's record."""
        from linktopics.reading.read import source_of

        return source_of(self.docs, self.links, self._context().options)

    def examine(self, **fitted: Any) -> "tuple[Corpus, Findings]":
        """Read the collection without a word."""
        from linktopics.reading.read import read

        context = self._context(**fitted)
        return read(self.docs, self.links or None, context), context.findings

    def _context(self, **fitted: Any) -> "Context":
        from linktopics.files.context import Context, Options

        options = {
            name: value for name, value in vars(self).items() if name not in ("docs", "links")
        }
        return Context(Options.of(links_given=bool(self.links), **options, **fitted))


def tell(corpus: "Corpus | None", findings: "Findings", *, remarks: bool = True) -> None:
    """Say on standard error what was read and left out."""
    if corpus is not None:
        note(
            f"Read {counted(len(corpus), 'document')}, {counted(len(corpus.vocabulary), 'word')} "
            f"and {counted(corpus.links.nnz + len(corpus.outside_links), 'link')}."
        )
    for line in findings.remarks() if remarks else ():
        note(line)
    for line in findings.concerns():
        note(f"Warning: {line}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def reads_corpus(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's first parameter, a `Source`, by that class's fields."""
    docs, *options = inspect.signature(Source).parameters.values()
    _, *own = inspect.signature(command).parameters.values()
    return _with_parameters(command, [docs, *own, *options])


def reads_more_documents(command: Callable[..., None]) -> Callable[..., None]:
    """The same for `COMMAND MODEL [DOCS...]`, where `Source.docs` may be empty."""
    docs, *options = inspect.signature(Source).parameters.values()
    _, model, *own = inspect.signature(command).parameters.values()
    return _with_parameters(command, [model, _optional(docs), *own, *options])


def may_read_corpus(command: Callable[..., None]) -> Callable[..., None]:
    """The same for `COMMAND [DOCS...]`."""
    docs, *options = inspect.signature(Source).parameters.values()
    _, *own = inspect.signature(command).parameters.values()
    return _with_parameters(command, [_optional(docs), *own, *options])


def _optional(docs: inspect.Parameter) -> inspect.Parameter:
    optional = Annotated[list[Path] | None, typer.Argument(help=_DOCS_HELP, show_default=False)]
    return docs.replace(annotation=optional, default=None)


def _with_parameters(
    command: Callable[..., None], parameters: list[inspect.Parameter]
) -> Callable[..., None]:
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]

    @functools.wraps(command)
    def expanded(**arguments: Any) -> None:
        arguments["docs"] = arguments["docs"] or []
        source = Source(**{field.name: arguments.pop(field.name) for field in fields(Source)})
        command(source, **arguments)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded
