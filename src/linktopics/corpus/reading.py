"""Reading a collection: `read_corpus`."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from linktopics.corpus.assembly import assemble
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.documents import Link
from linktopics.corpus.files import InputFile
from linktopics.corpus.formats import read_documents
from linktopics.corpus.options import Context, Options
from linktopics.corpus.readers import edge_list, linqs
from linktopics.corpus.tables.opening import open_table
from linktopics.errors import warn


def read_corpus(docs: Any, *, links: Any = None, **options: Any) -> Corpus:
    """Read documents and their links."""
    context = Context(make_options(links_given=links is not None, **options))
    corpus = read(docs, links, context)
    for concern in context.findings.concerns():
        warn(concern)
    return corpus


def make_options(**given: Any) -> Options:
    if given.get("vocab") is not None:
        given["vocab"] = Path(given["vocab"])
    return Options(**{name: value for name, value in given.items() if value is not None})


def read(docs: Any, links: Any, context: Context) -> Corpus:
    paths = _paths(docs)
    documents = read_documents(paths, context)
    ids = {*documents.ids, *context.options.known_ids}
    more = ((str(path), _links(path, ids, context)) for path in _paths(links or []))
    return assemble(str(paths[0]), documents, context, more)


def _paths(given: Any) -> list[Path]:
    return [Path(p) for p in ([given] if isinstance(given, str | PathLike) else given)]


def _links(path: Path, ids: set[str], context: Context) -> Iterator[Link]:
    file = InputFile(path, context)
    if file.suffix == ".cites":
        return linqs.read_cites(file)
    return edge_list.read(open_table(file, context, of_links=True), ids, context)
