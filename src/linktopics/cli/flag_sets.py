"""The sets of flags that several commands take: how to read a collection, and what to fit.

A set is a dataclass whose fields are Typer options. A command that is registered as a
`ReadingCommand` or a `FittingCommand` takes those flags after its own, and gets their values from
`Source.of` and `ModelFlags.of`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import typer

from linktopics.cli import options
from linktopics.cli.options import PAPER, READING, GroupedCommand, check_outputs
from linktopics.cli.terminal import counted, note
from linktopics.topics.parameters import Parameters

if TYPE_CHECKING:
    from linktopics.corpus.corpus import Corpus, SourceFiles
    from linktopics.corpus.tokeniser import Tokeniser
    from linktopics.files.context import Context
    from linktopics.files.findings import Findings
    from linktopics.partitioned.partition_reading import Partitions


def _option(help: str, metavar: str = "NAME", **bounds: Any) -> Any:
    return typer.Option(
        help=help, metavar=metavar, show_default=False, rich_help_panel=READING, **bounds
    )


@dataclass(frozen=True)
class Source:
    """Where a collection is and how to read it. The fields are the arguments of `read_corpus`."""

    docs: options.Docs
    links: Annotated[
        list[Path] | None, typer.Option(help="An edge list. May repeat.", metavar="FILE")
    ] = None
    vocab: Annotated[Path | None, _option("The words of LDA-C counts, one a line.", "FILE")] = None
    format: Annotated[
        str | None,
        _option(
            "markdown, org, rst, html, text, mediawiki, papers, lines, table, counts, ldac, linqs, "
            "or a citation export such as wos, scopus, pubmed, ris or bibtex. Found from the "
            "content by default."
        ),
    ] = None
    dialect: Annotated[
        str | None,
        _option(
            "obsidian, logseq, github-wiki, dendron, notion, org-roam, sphinx, myst, docusaurus, "
            "mkdocs, jekyll, hugo, mdbook, quarto, starlight, vitepress, docsify or markdown. "
            "Found from the folder by default."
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
    where: Annotated[
        list[str] | None,
        _option("Read only such documents: year>=2015, type=article. May repeat.", "CONDITION"),
    ] = None
    thesaurus: Annotated[
        Path | None,
        _option("Works, authors, sources and keywords to merge or drop, as in VOSviewer.", "FILE"),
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

    @classmethod
    def of(cls, context: typer.Context, docs: list[Path] | None) -> Self:
        """The command's own DOCS, with the reading flags that it was given."""
        source: Self = context.obj[cls]
        return replace(source, docs=docs or [])

    @property
    def files(self) -> list[Path]:
        """Every path that was named, none of which an output may replace."""
        others = filter(None, [self.vocab, self.stop_words, self.thesaurus])
        return [*self.docs, *(self.links or []), *others]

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

        `vocabulary`, `tokeniser` and `known_ids` are a fitted model's, as in `read_corpus`.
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
        note_findings(corpus, findings)
        return corpus

    def as_given(self) -> "SourceFiles":
        """The files and options, for the library to complete from a model's record."""
        from linktopics.reading.read import source_of

        return source_of(self.docs, self.links, self._context().options)

    def partitions(self) -> "Partitions | None":
        """The collection as a cluster's workers would read it, if its files are of that kind."""
        from linktopics.partitioned.partition_reading import Partitions

        return Partitions.of_files(self.docs, self.links or [], self._context().options)

    def examine(self, **fitted: Any) -> "tuple[Corpus, Findings]":
        """Read the collection and print nothing."""
        from linktopics.reading.read import read

        context = self._context(**fitted)
        return read(self.docs, self.links or None, context), context.findings

    def _context(self, **fitted: Any) -> "Context":
        from linktopics.files.context import Context, Options

        flags = {name: value for name, value in vars(self).items() if name not in ("docs", "links")}
        return Context(Options.of(links_given=bool(self.links), **flags, **fitted))


def note_findings(corpus: "Corpus | None", findings: "Findings", *, remarks: bool = True) -> None:
    """Say on standard error what was read and left out."""
    sizes = (*corpus.shape, corpus.links.nnz + len(corpus.outside_links)) if corpus else None
    note_reading(sizes, findings, remarks)


def note_reading(
    sizes: tuple[int, int, int] | None, findings: "Findings", remarks: bool = True
) -> None:
    """The same, from the numbers of documents, words and links."""
    if sizes:
        note("Read {}, {} and {}.".format(*map(counted, sizes, ("document", "word", "link"))))
    for line in findings.remarks() if remarks else ():
        note(line)
    for line in findings.concerns():
        note(f"Warning: {line}")


def _prior(flag: str, help: str) -> Any:
    help = f"{help} [default: the form's]"
    return typer.Option(flag, help=help, metavar="X", rich_help_panel=PAPER)


@dataclass(frozen=True)
class ModelFlags:
    """The fields of `Parameters` that both `fit` and `evaluate` take."""

    n_topics: Annotated[
        int | None, typer.Option("--topics", metavar="K", help="By default √documents, up to 100.")
    ] = Parameters.n_topics
    n_blocks: Annotated[
        int | None,
        typer.Option(
            "--blocks", metavar="L", help="Communities; by default as many as the data supports."
        ),
    ] = Parameters.n_blocks
    n_sweeps: options.Sweeps = Parameters.n_sweeps
    directed: options.Directed = Parameters.directed
    ranker: Annotated[bool, typer.Option(help="Train the ranker behind `suggest`.")] = (
        Parameters.ranker
    )
    embeddings: Annotated[
        bool, typer.Option("--embeddings", help="Read meaning too. It downloads a 23 MB model.")
    ] = Parameters.embeddings
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Read meaning with this ONNX model: a repository or a folder."
        ),
    ] = None
    random_state: options.Seed = 0
    n_jobs: options.Threads = -1
    model: options.Model = Parameters.model
    form: Annotated[
        str,
        typer.Option(
            "--form",
            metavar="FORM",
            help="tuned; published for the paper's model; literal for its algorithms too.",
            rich_help_panel=PAPER,
        ),
    ] = Parameters.form
    alpha: Annotated[
        float | None, _prior("--alpha", "The prior α on a document's topics, for each topic.")
    ] = Parameters.alpha
    beta: Annotated[
        float | None, _prior("--beta", "The prior β on a topic's words, for each word.")
    ] = Parameters.beta
    alpha_prime: Annotated[
        float | None, _prior("--alpha-prime", "The prior α′ on a block's topics.")
    ] = Parameters.alpha_prime
    nu: Annotated[
        float | None, _prior("--nu", "The prior standard deviation ν of each link weight.")
    ] = Parameters.nu
    c: Annotated[float | None, _prior("--c", "The weight of the hinge loss.")] = Parameters.c
    a: Annotated[
        float | None, _prior("--a", "The shape of the Gamma prior on a link rate between blocks.")
    ] = Parameters.a
    b: Annotated[float | None, _prior("--b", "The rate of that Gamma prior.")] = Parameters.b
    gamma: Annotated[float | None, _prior("--gamma", "The prior γ on the sizes of the blocks.")] = (
        Parameters.gamma
    )

    @classmethod
    def of(cls, context: typer.Context) -> Self:
        """The values that the command was given."""
        flags: Self = context.obj[cls]
        return flags

    @property
    def parameters(self) -> dict[str, Any]:
        """As the estimator takes them, where `embeddings` may name an encoder."""
        own = {name: value for name, value in vars(self).items() if name != "encoder"}
        return own if self.encoder is None else own | {"embeddings": self.encoder}


class ReadingCommand(GroupedCommand):
    """A command that also takes the flags of `Source`. It declares DOCS itself."""

    flag_sets: ClassVar[tuple[type, ...]] = (Source,)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._makers = {flag_set: _as_command(flag_set) for flag_set in self.flag_sets}
        for maker in self._makers.values():
            self.params += [flag for flag in maker.params if flag.name != "docs"]

    def invoke(self, ctx: Any) -> Any:
        """Move each set's values from the command's arguments to `ctx.obj`."""
        values, ctx.obj = dict(ctx.params), {}
        for flag_set, maker in self._makers.items():
            names = [flag.name for flag in maker.params]
            ctx.obj[flag_set] = maker.callback(**{name: values[name] for name in names})
            for name in set(names) - {"docs"}:
                del ctx.params[name]
        return super().invoke(ctx)


class FittingCommand(ReadingCommand):
    """A command that takes the flags of `ModelFlags` as well."""

    flag_sets = (ModelFlags, Source)


def _as_command(flag_set: type) -> Any:
    """Have Typer turn the fields into flags. The result's callback builds the dataclass."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(flag_set)
    return typer.main.get_command(app)
