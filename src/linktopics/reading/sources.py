"""From what the user named, files or objects, to a `Corpus`."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.gate.forms import is_missing
from linktopics.reading import detection, folders, formats, settings
from linktopics.reading.assembly.assemble import assemble
from linktopics.reading.assembly.links import LinkCollector
from linktopics.reading.citations import exports
from linktopics.reading.counts import linqs
from linktopics.reading.detection import Input
from linktopics.reading.documents import Documents, Link
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context
from linktopics.reading.tables import edge_list
from linktopics.reading.tables.containers import objects
from linktopics.reading.tables.containers.opening import open_tables
from linktopics.reading.tables.table import Table


def read(docs: Any, links: Any, context: Context) -> Corpus:
    docs, links = (list(value) if isinstance(value, Iterator) else value for value in (docs, links))
    docs = [{"text": text} for text in docs] if _are_texts(docs) else docs
    paths = _as_paths(docs)
    context = settings.applied(paths, context) if paths else context
    _check_format(context.options.format)
    inputs = _from_object(docs, context) if paths is None else _from_paths(paths, context)
    edge_lists = [found.content for found in inputs if found.format == detection.LINKS]
    inputs = [found for found in inputs if found.format != detection.LINKS]
    if not inputs:
        raise edge_lists[0].error(
            "this is a list of links. Give it with --links, after the documents."
        )
    documents = formats.read_documents(inputs, paths or [], context)
    if links is None:
        for table in edge_lists:
            context.findings.note(f"Found links in {_name(table)}.")
    else:
        edge_lists = list(_given_links(links, documents.ids, context))
    ids = {*documents.ids, *context.options.known_ids} if edge_lists else set()
    more = ((_name(source), _links(source, ids, context)) for source in edge_lists)
    corpus = assemble(str(paths[0]) if paths else "docs", documents, context, more)
    return replace(corpus, frame_index=objects.frame_index(docs, inputs[0].content, corpus.ids))


def read_links(links: Any, context: Context) -> list[tuple[str, str, int]]:
    """Links among the options' known ids, with no documents."""
    known = list(context.options.known_ids)
    collector = LinkCollector(Documents([], []), context)
    for source in _given_links(links, known, context):
        collector.add(_links(source, set(known), context), _name(source))
    return collector.finish()[1]


def _check_format(format_: str | None) -> None:
    if format_ is not None and format_ not in formats.NAMES:
        raise LinkTopicsError(
            f'There is no format "{format_}". Use one of: {", ".join(formats.NAMES)}.'
        )


def _as_paths(given: Any) -> list[Path] | None:
    """Each path once, or None for something that is not paths."""
    items = [given] if isinstance(given, str | os.PathLike) else given
    if not (isinstance(items, list | tuple) and items):
        return None
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return None
    if "" in items:
        raise LinkTopicsError("A path is empty. Name a file or a folder.")
    return list(dict.fromkeys(Path(os.path.expanduser(item)) for item in items))  # noqa: PTH111


def _are_texts(docs: Any) -> bool:
    """Strings are paths, unless most read as prose and none names a file."""
    if not isinstance(docs, list | tuple):
        return False
    given = [item for item in docs if not is_missing(item)]
    if not all(isinstance(item, str) for item in given):
        return False
    prose = sum(" " in item and not re.search(r"\.\w+$", item) for item in given)
    return len(docs) > 1 and 2 * prose > len(given) and not any(map(os.path.lexists, given))


def _from_paths(paths: list[Path], context: Context) -> list[Input]:
    inputs = []
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            inputs += folders.detect_in(path, context)
        else:
            inputs += detection.detect(InputFile(path, context), context, alone=len(paths) == 1)
    return inputs


def _from_object(docs: Any, context: Context) -> list[Input]:
    if context.options.format not in (None, "table", "counts", *exports.TABLE_FORMATS):
        raise LinkTopicsError(f'The format "{context.options.format}" is for files. Give a path.')
    table = objects.documents_table(docs)
    if not table.sample:
        raise LinkTopicsError("docs is empty. Give at least one document.")
    inputs = [detection.detect_table(table, context)]
    if objects.is_graph(docs):
        inputs.append(Input(detection.LINKS, objects.links_table(docs, [])))
    return inputs


def _given_links(links: Any, ids: list[str], context: Context) -> Iterator[InputFile | Table]:
    paths = _as_paths(links)
    if paths is None:
        yield objects.links_table(links, ids)
    for path in paths or ():
        file = InputFile(path, context)
        if file.suffix == ".cites":
            yield file
        elif file.head.strip() or file.is_binary:
            yield edge_list.choose(open_tables(file, context, of_links=True))
        else:
            context.findings.warn(f"{file} is empty, so it gives no links.")


def _links(source: InputFile | Table, ids: set[str], context: Context) -> Iterable[Link]:
    if isinstance(source, InputFile):
        return linqs.read_cites(source)
    return edge_list.read(source, ids, context) if source.columns else ()


def _name(source: InputFile | Table) -> str:
    return str(source) if isinstance(source, InputFile) else source.name
