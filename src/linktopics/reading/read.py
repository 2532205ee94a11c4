"""Reading a collection: `read_corpus`."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, TypeAlias

from linktopics.base.errors import warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.text.tokeniser import Tokeniser
from linktopics.reading import sources
from linktopics.reading.options import Context, Options

StrPath: TypeAlias = str | PathLike[str]


def read_corpus(
    docs: Any,
    *,
    links: Any = None,
    vocab: StrPath | None = None,
    format: str | None = None,
    dialect: str | None = None,
    exclude: str | Sequence[str] | None = None,
    include_private: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    first_id: int | None = None,
    id_column: str | None = None,
    title_column: str | None = None,
    text_column: str | Sequence[str] | None = None,
    links_column: str | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
    weight_column: str | None = None,
    language: str | Sequence[str] | None = None,
    stop_words: StrPath | Iterable[str] | None = None,
    pretokenised: bool = False,
    min_documents: int | None = None,
    max_share: float | None = None,
    max_words: int | None = None,
    vocabulary: Sequence[str] | None = None,
    tokeniser: Tokeniser | None = None,
    known_ids: Sequence[str] | None = None,
) -> Corpus:
    """Read documents and their links, with the format found from the content.

    Whatever is guessed or left out is told in a `LinkTopicsWarning`. Input that cannot be used
    raises `LinkTopicsError`. docs/reading.md describes the formats.

    Parameters
    ----------
    docs : A folder, a file, or a list of them. Or a data frame, a list of dictionaries or of
        texts, a dictionary from id to text, or a NetworkX graph whose nodes have a "text".
    links : Links besides those inside the documents: an edge list or a list of them, a data
        frame, a NetworkX graph, a sparse matrix, or (source, target[, weight]) tuples.
    vocab : The words of LDA-C or LINQS counts, one a line. Found if it lies beside them.
    format : markdown, org, rst, html, text, mediawiki, lines, table, counts, ldac, linqs, or a
        citation export that docs/reading-citations.md names, where the content does not tell.
    dialect : The tool that a folder of notes belongs to, where its own marks do not tell:
        obsidian, logseq, github-wiki, dendron, notion, org-roam, sphinx, myst, docusaurus, mkdocs,
        jekyll, hugo, or markdown for none.
    exclude : Files to leave out of a folder, as patterns like those of `.gitignore`.
    include_private : Also read what is marked private or as a draft, what ignore files name, and
        what a symbolic link leads to outside the folder.
    encoding : That of files with no byte-order mark.
    separator : The character between the cells of a table, or "tab" or "space".
    sheet : The sheet of a workbook that holds the documents.
    first_id : The number of the first document, where the files have no ids. 0 by default.
    id_column, title_column, text_column, links_column : Columns of the documents' table, where
        they lack the usual names. Several text columns are joined.
    source_column, target_column, weight_column : Columns of an edge list. "none" as the
        column of weights or of links ignores it.
    language : Whose stop words to drop: one or more ISO 639-1 codes, or "none". Detected by
        default.
    stop_words : More words to drop, or a file of them.
    pretokenised : Take the text as your own tokens between spaces.
    min_documents : Drop words that fewer documents have. 2 by default, for text.
    max_share : Drop words that a larger share of documents have. 0.5 by default, for text.
    max_words : Keep at most this many of the most widespread words. 100,000 for text.
    vocabulary : A fitted model's words. The counts get these columns, and nothing is pruned.
    tokeniser : A fitted model's tokeniser.
    known_ids : A fitted model's ids. Links to and from them go to `Corpus.outside_links`.

    Examples
    --------
    >>> corpus = read_corpus({"bees": "Bees visit clover", "soil": "Clover feeds the soil"})
    >>> corpus.ids, corpus.vocabulary
    (['bees', 'soil'], ['bees', 'clover', 'feeds', 'soil', 'visit'])
    """
    arguments = dict(locals())
    del arguments["docs"], arguments["links"]
    context = Context(Options.of(links_given=links is not None, **arguments))
    corpus = sources.read(docs, links, context)
    for concern in context.findings.concerns():
        warn(concern)
    return corpus
