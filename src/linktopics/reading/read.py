"""`read_corpus`: from the files or objects that a user names to a `Corpus`.

A reading has three steps. `_open` finds the inputs and their formats, `_documents` runs the reader
of that format, and `_assembled` adds the edge lists and counts the words. `read_together` takes the
same steps over all the sources that a model remembers, and combines their documents before any word
is counted. A later document replaces an earlier one with the same id.
"""

import itertools
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from linktopics.base.errors import LinkTopicsError, file_error, warn
from linktopics.corpus.conditions import matching
from linktopics.corpus.corpus import Corpus, Origin, SourceFiles
from linktopics.corpus.inputs import is_missing
from linktopics.corpus.privacy import with_private_column
from linktopics.corpus.table import DocumentTable
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.word_counts import WordCounts, widened
from linktopics.files.cells import Table
from linktopics.files.context import Context, Documents, Link, Options
from linktopics.files.findings import Findings
from linktopics.files.input_file import InputFile
from linktopics.notes import exclusions
from linktopics.notes.exclusions import matcher
from linktopics.notes.page_files import absolute
from linktopics.reading import counts, folders, formats
from linktopics.reading.assembly import LinkCollector, assemble
from linktopics.reading.citations.thesaurus import apply_thesaurus
from linktopics.reading.formats import Input
from linktopics.reading.tables import containers, edge_list
from linktopics.reading.tables.containers import open_tables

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
    where: str | Sequence[str] | None = None,
    thesaurus: StrPath | None = None,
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
    raises `LinkTopicsError`. docs/input.md describes the formats.

    Parameters
    ----------
    docs : A folder, a file, or a list of them. Or a data frame, a list of dictionaries or of
        texts, a dictionary from id to text, or a NetworkX graph whose nodes have a "text".
    links : Links besides those inside the documents: an edge list or a list of them, a data
        frame, a NetworkX graph, a sparse matrix, or (source, target[, weight]) tuples.
    vocab : The words of LDA-C or LINQS counts, one a line. Found if it lies beside them.
    format : markdown, org, rst, html, text, mediawiki, papers, lines, table, counts, ldac, linqs,
        or a citation export that docs/input.md names, where the content does not tell.
    dialect : The tool that a folder of notes belongs to, where its own marks do not tell:
        obsidian, logseq, github-wiki, dendron, notion, org-roam, sphinx, myst, docusaurus, mkdocs,
        jekyll, hugo, mdbook, quarto, starlight, vitepress, docsify, or markdown for none.
    exclude : Files to leave out of a folder, as patterns like those of `.gitignore`.
    include_private : Also read what is marked private or as a draft, what ignore files name, and
        what a symbolic link leads to outside the folder.
    where : Conditions that a document must meet, such as "year>=2015" and "type=article". The
        records that are left out can still be cited.
    thesaurus : A file in VOSviewer's format, of works, authors, sources and keywords to merge
        or drop.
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
    corpus = read(docs, links, context)
    for concern in context.findings.concerns():
        warn(concern)
    return corpus


def read(docs: Any, links: Any, context: Context) -> Corpus:
    """`read_corpus` for callers that hold a `Context`, and report its findings themselves."""
    docs, links = (list(value) if isinstance(value, Iterator) else value for value in (docs, links))
    docs = [{"text": text} for text in docs] if _are_texts(docs) else docs
    source, opened = source_of(docs, links, context.options), _open(docs, links, context)
    documents = _documents(opened)
    if not context.options.known_ids:  # A model's patterns start from its own folder.
        exclusions.check_patterns(context.options.exclude, opened.paths, context.findings)
    ids = documents.ids
    documents, unmet = meeting_conditions(documents, opened.context)
    corpus = _assembled(documents, [opened], source, unmet)
    index = containers.frame_index(docs, opened.inputs[0].content, ids)
    if index and unmet:
        kept = zip(index.labels, ids, strict=True)
        index = index._replace(labels=[label for label, id_ in kept if id_ not in unmet])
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
    exported = [one for one in opened if one.inputs[0].format in formats.EXPORTS]
    parts: list[Documents] = []
    unmet: set[str] = set()
    for one in opened:
        if not any(one is other for other in exported[1:]):
            is_export = bool(exported) and one is exported[0]
            inputs = [found for own in (exported if is_export else [one]) for found in own.inputs]
            known = [*one.context.options.known_ids, *(id_ for p in parts for id_ in p.ids)]
            context = Context(replace(one.context.options, known_ids=known), findings)
            read = _documents(one._replace(inputs=inputs, context=context))
            part, its_unmet = meeting_conditions(read, context, may_be_empty=len(opened) > 1)
            parts.append(part)
            unmet = unmet.difference(part.ids) | its_unmet
    unwanted = unwanted_among(list(dict.fromkeys(id_ for part in parts for id_ in part.ids)))
    main = next(source for source in sources if source.docs)
    return _assembled(combined(parts, unwanted), [*opened, *of_links], main, unwanted | unmet)


def read_links(links: Any, context: Context) -> list[tuple[str, str, int]]:
    """The (source, target, weight) of each link in `links` among `options.known_ids`."""
    known = list(context.options.known_ids)
    collector = LinkCollector(Documents([], []), context)
    for source in _given_links(links, known, context):
        collector.add(_links(source, set(known), context), _name(source))
    return collector.finish()[1]


def source_of(docs: Any, links: Any, options: Options) -> SourceFiles:
    """What a model remembers of a reading: its absolute paths and its options."""
    docs, links = (tuple(_as_paths(given) or ()) for given in (docs, links))
    return SourceFiles(docs, links, options.remembered()).with_paths(absolute)


class _Opened(NamedTuple):
    """One source's files, with their formats known, and its collection's settings applied."""

    paths: list[Path]
    inputs: list[Input]
    edge_lists: list[Any]
    """Those that were found among the documents."""
    links: Any
    context: Context


def _open(docs: Any, links: Any, context: Context) -> _Opened:
    """Apply the collection's own settings, and find its inputs and their formats."""
    paths = _as_paths(docs)
    context = exclusions.applied(paths, context) if paths else context
    _check_format(context.options.format)
    if paths is None:
        inputs = _from_object(docs, context)
    elif top := context.options.exclude_from:
        inputs, context = _from_part(paths, top, context)
    else:
        inputs = _from_paths(paths, context)
    edge_lists = [found.content for found in inputs if found.format == formats.LINKS]
    inputs = [found for found in inputs if found.format != formats.LINKS]
    if not inputs:
        raise edge_lists[0].error(
            "this is a list of links. Give it with --links, after the documents."
        )
    return _Opened(paths or [], inputs, edge_lists, links, context)


def _documents(opened: _Opened) -> Documents:
    """Run the inputs' reader, mark the documents of private files, and apply the thesaurus."""
    documents = formats.read_documents(opened.inputs, opened.paths, opened.context)
    options, places = opened.context.options, opened.context.findings.private_places
    if options.include_private and places and not documents.origin:
        # No row says which file it came from, so one private file makes them all private.
        private = set(map(absolute, places))
        files = (absolute(found.path) for found in opened.inputs)
        if any(not private.isdisjoint((file, *file.parents)) for file in files):
            flags = [True] * len(documents.ids)
            documents.metadata = with_private_column(documents.metadata, flags)
    if options.thesaurus:
        apply_thesaurus(documents, opened.context)
    return documents


def meeting_conditions(
    documents: Documents, context: Context, *, may_be_empty: bool = False
) -> tuple[Documents, set[str]]:
    """The documents that meet `options.where`, and the ids of the others."""
    if not (where := context.options.where):
        return documents, set()
    titles = [title or id_ for title, id_ in zip(documents.titles, documents.ids, strict=True)]
    met = matching(DocumentTable(documents.ids, titles, None, documents.metadata), where)
    if not (met.any() or may_be_empty):
        raise LinkTopicsError(
            f"none of the {len(met):,} documents meets --where {' and '.join(where)}. Loosen it; "
            "`linktopics inspect` shows what the documents have."
        )
    unmet = list(itertools.compress(documents.ids, ~met))
    for id_ in unmet:
        context.findings.leave_out("unmet", id_)
    selected = combined([documents], set(unmet))
    # A record that is left out is no secret, so it keeps its title as a cited work.
    selected.references = documents.references and documents.references.take(met.nonzero()[0])
    return selected, set(unmet)


def _assembled(
    documents: Documents,
    opened: Sequence[_Opened],
    source: SourceFiles,
    unwanted: Collection[str] = (),
) -> Corpus:
    """Add the edge lists, and count the words by the options of the first of `opened`."""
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


def _are_files(paths: Sequence[Path]) -> bool:
    """Whether the paths can be read again, as a pipe and standard input cannot."""
    return bool(paths) and all(
        (path.is_dir() or path.is_file()) and str(path.parent) not in ("/dev", "/dev/fd")
        for path in paths
    )


def _from_part(paths: list[Path], top: Path, context: Context) -> tuple[list[Input], Context]:
    """The inputs in a part of a collection, whose exclude patterns start from `top`."""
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


def _without(ids: Collection[str], links: Iterable[Link]) -> Iterable[Link]:
    return (one for one in links if one[0] not in ids and one[1] not in ids) if ids else links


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
    """Whether a list holds texts and not paths: most read as prose, and none names a file."""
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
            inputs += formats.detect(InputFile(path, context), context, alone=len(paths) == 1)
    return inputs


def _from_object(docs: Any, context: Context) -> list[Input]:
    """The inputs in a data frame, a list, a dictionary or a graph."""
    if context.options.format not in (None, *formats.IN_TABLES):
        raise LinkTopicsError(f'The format "{context.options.format}" is for files. Give a path.')
    table = containers.documents_table(docs)
    if not table.sample:
        raise LinkTopicsError("docs is empty. Give at least one document.")
    inputs = [formats.detect_table(table, context)]
    if containers.is_graph(docs):
        inputs.append(Input(formats.LINKS, containers.links_table(docs, [])))
    return inputs


def _given_links(links: Any, ids: list[str], context: Context) -> Iterator[InputFile | Table]:
    """Open each edge list that `links` names or is."""
    paths = _as_paths(links)
    if paths is None:
        yield containers.links_table(links, ids)
    for path in (file for given in paths or () for file in _edge_files(given, context)):
        file = InputFile(path, context)
        if file.suffix == ".cites":
            yield file
        elif file.head.strip() or file.is_binary:
            yield edge_list.choose(open_tables(file, context, of_links=True))
        else:
            context.findings.warn(f"{file} is empty, so it gives no links.")


def _edge_files(path: Path, context: Context) -> list[Path]:
    """An edge list, or its partitions if it is a folder."""
    files = folders.partition_files([path], context) if path.is_dir() else [path]
    if not files:
        raise file_error(path, "this folder holds no list of links. Check the path.")
    return files


def _links(source: InputFile | Table, ids: set[str], context: Context) -> Iterable[Link]:
    if isinstance(source, InputFile):
        return counts.read_cites(source)
    return edge_list.read(source, ids, context) if source.columns else ()


def _name(source: InputFile | Table) -> str:
    return str(source) if isinstance(source, InputFile) else source.name


def combined(parts: Sequence[Documents], left_out: Collection[str]) -> Documents:
    """Join `parts` in order, without the ids in `left_out` and the links to and from them."""
    if len(parts) == 1 and not left_out:
        return parts[0]
    cells = [(part, row) for part in parts for row in range(len(part.ids))]
    latest = {part.ids[row]: place for place, (part, row) in enumerate(cells)}
    places = [place for id_, place in latest.items() if id_ not in left_out]
    chosen = [cells[place] for place in places]
    tables = (DocumentTable(p.ids, p.titles, list(p.urls) or None, p.metadata) for p in parts)
    table = reduce(DocumentTable.followed_by, tables).take(places)
    owner = {part.ids[row]: part for part, row in chosen}
    documents = Documents(
        table.ids,
        table.titles,
        pretokenised=all(part.pretokenised for part in parts),
        urls=table.urls or (),
        links=_combined_links(parts, owner, left_out),
        numbered=all(part.numbered for part in parts),
        own_links=any(part.own_links for part in parts),
        aliases={name: id_ for p in parts for name, id_ in p.aliases.items() if id_ in owner},
        metadata=table.metadata,
        origin=_origin(parts, owner),
        link_labels=[one for p in parts for one in p.link_labels if owner.get(one.source) is p],
        unchecked_links=[one for p in parts for one in p.unchecked_links if owner.get(one[0]) is p],
        unchanged=frozenset(id_ for id_, part in owner.items() if id_ in part.unchanged),
    )
    for part in parts:
        if part.references:  # All the exports were read together, so this is the only one.
            rows = np.array([table.rows.get(id_, -1) for id_ in part.ids])
            documents.references = part.references.moved(rows, len(table))
    if all(part.texts is not None for part in parts):
        texts = _ChosenTexts(chosen)
        documents.texts = texts if documents.unchanged else list(texts)
    else:
        counts, documents.words = _counts(parts)
        documents.counts = counts[places]
    return documents


class _ChosenTexts(Sequence[str]):
    """The texts at (part, row) pairs. An unchanged note is parsed only if it is asked for."""

    def __init__(self, cells: list[tuple[Documents, int]]) -> None:
        self._cells = cells

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, place: Any) -> Any:
        part, row = self._cells[place]
        return (part.texts or ())[row]


def _combined_links(
    parts: Sequence[Documents], owner: dict[str, Documents], left_out: Collection[str]
) -> Iterator[Link]:
    """Every part's links, but those of a document whose later version lists its own."""
    for part in parts:
        for link in part.links:
            latest = owner.get(link[0], part)
            is_replaced = latest is not part and latest.own_links
            if not (is_replaced or link[0] in left_out or link[1] in left_out):
                yield link


def _origin(parts: Sequence[Documents], owner: dict[str, Documents]) -> Origin | None:
    """The record of parsed notes, which is the first folder's. Others are parsed every time."""
    origins = [
        part.origin.without({id_ for id_ in part.ids if owner.get(id_) is not part})
        for part in parts
        if part.origin
    ]
    return reduce(Origin.followed_by, origins) if origins else None


def _counts(parts: Sequence[Documents]) -> tuple[Any, list[str] | None]:
    """The parts' counts stacked over all their words, and those words if any part names them."""
    matrices = [part.counts for part in parts if part.counts is not None]
    if len(matrices) < len(parts):
        raise LinkTopicsError(
            "some of the model's files hold text and others hold word counts, so they cannot be "
            "read as one collection. Update it without --sync."
        )
    named = next((part.words for part in parts if part.words), None)
    width = max(len(named or ()), *(matrix.shape[1] for matrix in matrices))
    by_position = [*(named or ()), *(f"word{n}" for n in range(len(named or ()), width))]
    each = (
        WordCounts(matrix, part.words)
        if part.words
        else WordCounts(widened(matrix, width), by_position)
        for part, matrix in zip(parts, matrices, strict=True)
    )
    counts, words = reduce(WordCounts.followed_by, each)
    return counts, words if named else None
