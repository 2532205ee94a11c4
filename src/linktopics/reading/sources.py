"""From what the user named, files or objects, to a `Corpus`."""

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.gate.forms import is_missing
from linktopics.corpus.privacy import with_private_column
from linktopics.corpus.sources import SourceFiles
from linktopics.reading import detection, folders, formats, settings
from linktopics.reading.assembly.assemble import assemble
from linktopics.reading.assembly.links import LinkCollector
from linktopics.reading.citations import exports
from linktopics.reading.combining import combined
from linktopics.reading.counts import linqs
from linktopics.reading.detection import Input
from linktopics.reading.documents import Documents, Link
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.findings import Findings
from linktopics.reading.options import Context, Options
from linktopics.reading.pages.exclusions import matcher
from linktopics.reading.pages.files import absolute
from linktopics.reading.tables import edge_list
from linktopics.reading.tables.containers import objects
from linktopics.reading.tables.containers.opening import open_tables
from linktopics.reading.tables.table import Table


class _Opened(NamedTuple):
    """One source's files, with their formats known, and its collection's settings applied."""

    paths: list[Path]
    inputs: list[Input]
    edge_lists: list[Any]
    """Those that were found among the documents."""
    links: Any
    context: Context


def read(docs: Any, links: Any, context: Context) -> Corpus:
    docs, links = (list(value) if isinstance(value, Iterator) else value for value in (docs, links))
    docs = [{"text": text} for text in docs] if _are_texts(docs) else docs
    source, opened = source_of(docs, links, context.options), _open(docs, links, context)
    documents = _documents(opened)
    corpus = _assembled(documents, [opened], source)
    index = objects.frame_index(docs, opened.inputs[0].content, corpus.ids)
    return replace(corpus, frame_index=index)._marked_as_read()


def read_together(
    sources: Sequence[SourceFiles],
    overrides: Mapping[str, Any],
    findings: Findings,
    unwanted_among: Callable[[list[str]], set[str]],
) -> Corpus:
    """Read each source by its own options, and count the words of all as one collection.

    `overrides` are further fields of `Options`. `unwanted_among` picks the ids to leave out.
    """
    opened, of_links = [], []
    for source in sources:
        options = Options(**{**source.options, **overrides}, links_given=bool(source.links))
        context, links = Context(options, findings), list(source.links) or None
        if source.docs:
            opened.append(_open(list(source.docs), links, context))
        elif links:
            of_links.append(_Opened([], [], [], links, context))
    # A reference is matched among all the records, so the exports are one reading.
    exported = [one for one in opened if one.inputs[0].format in exports.FORMATS]
    parts: list[Documents] = []
    for one in opened:
        if not any(one is other for other in exported[1:]):
            is_export = bool(exported) and one is exported[0]
            inputs = [found for own in (exported if is_export else [one]) for found in own.inputs]
            known = [*one.context.options.known_ids, *(id_ for p in parts for id_ in p.ids)]
            context = Context(replace(one.context.options, known_ids=known), findings)
            parts.append(_documents(one._replace(inputs=inputs, context=context)))
    unwanted = unwanted_among(list(dict.fromkeys(id_ for part in parts for id_ in part.ids)))
    main = next(source for source in sources if source.docs)
    return _assembled(combined(parts, unwanted), [*opened, *of_links], main, unwanted)


def source_of(docs: Any, links: Any, options: Options) -> SourceFiles:
    """The record of these arguments, which holds in any working directory."""
    docs, links = (tuple(_as_paths(given) or ()) for given in (docs, links))
    return SourceFiles(docs, links, options.remembered()).with_paths(absolute)


def _are_files(paths: Sequence[Path]) -> bool:
    """A pipe cannot be read again, and nor can standard input, whatever it is attached to."""
    return bool(paths) and all(
        (path.is_dir() or path.is_file()) and str(path.parent) not in ("/dev", "/dev/fd")
        for path in paths
    )


def _open(docs: Any, links: Any, context: Context) -> _Opened:
    paths = _as_paths(docs)
    context = settings.applied(paths, context) if paths else context
    _check_format(context.options.format)
    if paths is None:
        inputs = _from_object(docs, context)
    elif top := context.options.exclude_from:
        inputs, context = _from_part(paths, top, context)
    else:
        inputs = _from_paths(paths, context)
    edge_lists = [found.content for found in inputs if found.format == detection.LINKS]
    inputs = [found for found in inputs if found.format != detection.LINKS]
    if not inputs:
        raise edge_lists[0].error(
            "this is a list of links. Give it with --links, after the documents."
        )
    return _Opened(paths or [], inputs, edge_lists, links, context)


def _from_part(paths: list[Path], top: Path, context: Context) -> tuple[list[Input], Context]:
    """For a part of a collection, whose patterns start from the folder `top` above it."""
    excludes, kept, real_top = matcher(context.options.exclude, "exclude"), [], top.resolve()
    context = Context(replace(context.options, exclude=()), context.findings)
    for found in _from_paths(paths, context):
        path = absolute(found.path)
        if not path.is_relative_to(top):
            path = top / os.path.relpath(path.parent.resolve() / path.name, real_top)
        if excludes(unicodedata.normalize("NFC", path.relative_to(top).as_posix())):
            context.findings.exclude(found.path)
        else:
            kept.append(found)
    if not kept:
        raise file_error(
            paths[0],
            "the model's --exclude patterns leave out all of it. To read it, sync with a pattern "
            "that starts with ! and names it.",
        )
    return kept, context


def _documents(opened: _Opened) -> Documents:
    documents = formats.read_documents(opened.inputs, opened.paths, opened.context)
    options, places = opened.context.options, opened.context.findings.private_places
    if options.include_private and places and not documents.origin:
        # No row says which file it came from, so one private file makes them all private.
        private = set(map(absolute, places))
        files = (absolute(found.path) for found in opened.inputs)
        if any(not private.isdisjoint((file, *file.parents)) for file in files):
            flags = [True] * len(documents.ids)
            documents.metadata = with_private_column(documents.metadata, flags)
    return documents


def _assembled(
    documents: Documents,
    opened: Sequence[_Opened],
    source: SourceFiles,
    unwanted: Collection[str] = (),
) -> Corpus:
    """The words are counted by the options of the first of `opened`."""
    first, edge_lists = opened[0], []
    for one in opened:
        if one.links is None:
            for table in one.edge_lists:
                one.context.findings.note(f"Found links in {_name(table)}.")
        own = (
            one.edge_lists
            if one.links is None
            else _given_links(one.links, documents.ids, one.context)
        )
        edge_lists += [(edges, one.context) for edges in own]
    ids = {*documents.ids, *first.context.options.known_ids} if edge_lists else set()
    more = (
        (_name(edges), _without(unwanted, _links(edges, ids, context)))
        for edges, context in edge_lists
    )
    name = str(first.paths[0]) if first.paths else "docs"
    docs, links = (paths if _are_files(paths) else () for paths in (source.docs, source.links))
    source, in_memory = (
        SourceFiles(docs, links, source.options),
        first.links is not None and not links,
    )
    return assemble(name, documents, first.context, more, source, links_in_memory=in_memory)


def _without(ids: Collection[str], links: Iterable[Link]) -> Iterable[Link]:
    return (one for one in links if one[0] not in ids and one[1] not in ids) if ids else links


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
