"""Reading a partitioned collection on the workers, with the readers that `read_corpus` uses.

`read_partitions` takes four passes. Each worker reads its partitions, and then counts their words.
The client chooses the vocabulary from the words' totals. Last, a join turns the ids at the ends of
each link into numbers, and a shuffle takes it to both its documents.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dask.base import tokenize
from distributed import Future
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import IntArray
from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.corpus import vocabulary
from linktopics.corpus.corpus import NO_FILES, Corpus, SourceFiles
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.training_data import Lexicon
from linktopics.corpus.vocabulary import MAX_WORDS, Pruning, WordTotals, choose_words
from linktopics.corpus.word_counts import WordCounts
from linktopics.files import limits
from linktopics.files.cells import Table
from linktopics.files.context import Context, Documents, Link, Options
from linktopics.files.findings import Findings, quoted
from linktopics.files.input_file import InputFile, suffix_of
from linktopics.notes import exclusions
from linktopics.partitioned.partition_tables import (
    MAX_DOCUMENTS,
    as_frame,
    as_tables,
    column,
    shuffle,
    strings,
    with_column,
    with_matrix,
)
from linktopics.reading import formats
from linktopics.reading.assembly import no_words, own_stop_words
from linktopics.reading.folders import partition_files
from linktopics.reading.read import meeting_conditions, read, source_of
from linktopics.reading.tables import containers, documents, edge_list
from linktopics.topics.dask_workers import Workers

# Row groups are joined up to these sizes, since each task has a cost.
_DOCUMENTS_PER_PARTITION, _LINKS_PER_PARTITION = 25_000, 250_000
_VOTERS = 500  # texts that choose the language
# A sum of totals keeps this many candidates for each place in the vocabulary. The distinct tokens
# of a large collection would otherwise fill a worker.
_CANDIDATES_PER_WORD = 5
_LINK_BATCH = 100_000
_IDS = pa.schema({"id": pa.large_string(), "number": pa.int32()})
_LINKS = pa.schema({"source": pa.large_string(), "target": pa.large_string(), "weight": pa.int32()})


class FilePart(NamedTuple):
    """A file, or some of the row groups of a Parquet file."""

    path: Path
    groups: range | None = None

    def open(self, context: Context, of_links: bool) -> Table:
        if not self.path.exists():
            raise file_error(self.path, "a worker cannot see it. Put it where every machine can.")
        file = InputFile(self.path, context)
        if self.groups is not None:
            return containers.read_parquet(file, self.groups)
        return edge_list.choose(containers.open_tables(file, context, of_links=of_links))


class FramePart(NamedTuple):
    """A partition of a Dask DataFrame."""

    frame: pd.DataFrame
    number: int

    def open(self, context: Context, of_links: bool) -> Table:
        frame = _indexed(self.frame)
        table = containers.links_table(frame, []) if of_links else containers.documents_table(frame)
        return replace(table, name=f"{table.name}, partition {self.number}")


@dataclass(frozen=True, eq=False)
class Partitions:
    """Documents and edge lists, each as a list of `FilePart`s or as a Dask DataFrame."""

    docs: Any
    links: Any
    context: Context
    source: SourceFiles = NO_FILES
    """What a whole model remembers: the folders, so that a sync finds new partitions."""

    @classmethod
    def of_files(cls, docs: Sequence[Path], links: Sequence[Path], options: Options) -> Self | None:
        """None unless the documents are a plain table in Parquet, or in several JSON Lines."""
        context = exclusions.applied(docs, Context(options))
        edge_lists, findings = partition_files(links, context), context.findings
        files = [path for path in partition_files(docs, context) if path not in edge_lists]
        suffixes = set(map(suffix_of, files))
        # Spark and DuckDB end JSON Lines in .json. Beside others, such a file describes them.
        is_plain = suffixes <= {".parquet", ".jsonl", ".ndjson"} or suffixes == {".json"}
        if not (is_plain and (".parquet" in suffixes or len(files) > 1)):
            return None
        # A sampled model has no metadata, so it could not mark private documents.
        if options.include_private and findings.private_places:
            return None
        parts = _parts(files, _DOCUMENTS_PER_PARTITION, context)
        first = formats.detect(InputFile(parts[0].path, context), context) if parts else []
        if [found.format for found in first] != ["table"]:
            return None
        exclusions.check_patterns(options.exclude, docs, findings)
        link_parts = _parts(edge_lists, _LINKS_PER_PARTITION, context)
        return cls(parts, link_parts, context, source_of(docs, links, options))

    @classmethod
    def of_frames(cls, docs: Any, links: Any) -> Self:
        """`links` is a Dask or a pandas frame, the path of an edge list, or None."""
        context = Context(Options(links_given=links is not None))
        if not isinstance(docs, dd.DataFrame):
            raise LinkTopicsError(f"X is a Dask {type(docs).__name__}. Give a DataFrame with text.")
        # An index without divisions may only count each partition's rows. If links could name it,
        # it is used all the same: a repeated id is refused, but a wrong position would not be.
        if docs.index.name is None and (docs.known_divisions or links is not None):
            docs = docs.rename_axis("index")
        if isinstance(links, pd.DataFrame):
            links = dd.from_pandas(links, chunksize=_LINKS_PER_PARTITION, sort=False)
        elif links is None or isinstance(links, str | PathLike):
            paths = partition_files([Path(links)] if links else [], context)
            links = _parts(paths, _LINKS_PER_PARTITION, context)
        elif not isinstance(links, dd.DataFrame):
            raise LinkTopicsError("with a Dask DataFrame, give links as a data frame or one path.")
        return cls(docs, links, context)

    @property
    def digest(self) -> str:
        """It changes with the files or the options."""

        def marks(parts: Any) -> Any:
            if not isinstance(parts, list):
                return parts
            return [(p.path.name, p.path.stat().st_size, p.path.stat().st_mtime) for p in parts]

        options = repr(self.context.options.remembered())
        return tokenize(marks(self.docs), marks(self.links), options)

    def read_whole(self, findings: Findings) -> Corpus:
        """Read the same partitions here."""
        docs, links = (
            (_paths(parts) or None) if isinstance(parts, list) else _indexed(parts.compute())
            for parts in (self.docs, self.links)
        )
        findings.add(self.context.findings)
        # The patterns have been applied.
        corpus = read(docs, links, Context(replace(self.context.options, exclude=()), findings))
        if corpus.reading and self.source.docs:
            corpus = replace(corpus, reading=corpus.reading._replace(source=self.source))
        return corpus._marked_as_read()

    def exceed(self, n_documents: int, n_bytes: int) -> bool:
        """Whether there are more documents than this, or more bytes."""
        if not isinstance(self.docs, list):
            sizes = self.docs.map_partitions(_size, meta=dict.fromkeys(("rows", "bytes"), int))
            return bool((sizes.sum().compute() > [n_documents, n_bytes]).any())
        if sum(path.stat().st_size for path in _paths(self.docs)) > n_bytes:
            return True
        context = Context(self.context.options)
        rows = (row for part in self.docs for row in part.open(context, False).rows())
        return any(itertools.islice(rows, n_documents, None))


class ReadPartitions(NamedTuple):
    """A collection on the workers, and what the client knows of it."""

    tables: list[Future]
    starts: IntArray  # table t has the documents starts[t] to starts[t + 1]
    lexicon: Lexicon
    word_tokens: IntArray  # shape (V,)
    n_links: int


def read_partitions(source: Partitions, workers: Workers, findings: Findings) -> ReadPartitions:
    """Read, count and join. What the workers found is added to `findings`."""
    options = source.context.options
    findings.add(source.context.findings)
    with progress.task("Reading the partitions"):
        parts = _on_workers(source.docs, workers)
        parsed = workers.each(_read_documents, parts, options, -(-_VOTERS // len(parts)))
        listed = workers.each(_read_edge_list, _on_workers(source.links, workers), options)
        accounts: list[_Account] = workers.gather(workers.field(parsed, 2))
        starts = np.cumsum([0, *(account.n_documents for account in accounts)])
        _check_documents(accounts, int(starts[-1]))
        for found in [
            *(one.findings for one in accounts),
            *workers.gather(workers.field(listed, 1)),
        ]:
            findings.add(found)
        shifts = np.cumsum([0, *(one.n_rows * one.numbered for one in accounts)]).tolist()
        tables = workers.each(_numbered, workers.field(parsed, 0), starts.tolist(), shifts)
        links = workers.field(parsed, 1) * any(one.has_links for one in accounts)
        links += workers.field(listed, 0)
        del parsed, listed
    with progress.task("Counting words"):
        context = Context(options, findings)
        tables, lexicon, word_tokens = _count_words(tables, accounts, workers, context)
    with progress.task("Joining the links"):
        ids = workers.client.persist(as_frame(tables, _IDS).shuffle("id"))
        _check_ids(ids, parts, starts, workers, options)
        arrived = _link_ends(links, ids, starts, workers, findings) if links else None
        joined = workers.each(_with_links, tables, arrived)
        tables, n_links = workers.field(joined, 0), 0
        for n, found in workers.gather(workers.field(joined, 1)):
            n_links += n
            findings.add(found)
    return ReadPartitions(tables, starts, lexicon, word_tokens, n_links)


# Finding the partitions.


def _parts(paths: Iterable[Path], n_rows: int, context: Context) -> list[FilePart]:
    """Without empty partitions. A Parquet file of no bytes is damaged, so its reader gets it."""
    parts = []
    for path in paths:
        if containers.is_parquet(file := InputFile(path, context)):
            cuts, rows = [0], 0
            for group, size in enumerate(sizes := containers.parquet_rows(file), 1):
                if (rows := rows + size) >= n_rows or (rows and group == len(sizes)):
                    cuts, rows = [*cuts, group], 0
            parts += [FilePart(path, range(*span)) for span in itertools.pairwise(cuts)]
        elif file.head.strip() or file.suffix == ".parquet":
            parts.append(FilePart(path))
    return parts


def _paths(parts: list[FilePart]) -> list[Path]:
    return list(dict.fromkeys(part.path for part in parts))


def _indexed(frame: pd.DataFrame) -> pd.DataFrame:
    """Only a named index may hold the ids."""
    return frame if frame.index.name else frame.reset_index(drop=True)


def _size(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"rows": [len(frame)], "bytes": frame.memory_usage(deep=True).sum()})


def _on_workers(parts: Any, workers: Workers) -> list[Any]:
    return parts if isinstance(parts, list) else as_tables(workers, parts, FramePart)


# The documents and their words.


class _Account(NamedTuple):
    """What the client learns of one partition's documents."""

    name: str
    n_rows: int
    n_documents: int  # that meet the conditions
    numbered: bool
    pretokenised: bool
    has_links: bool
    votes: list[str]
    findings: Findings


def _read_documents(
    part: FilePart | FramePart, options: Options, n_voters: int
) -> tuple[pa.Table, pa.Table, _Account]:
    """A partition's documents, and the links in their cells."""
    context, found = Context(options), Documents([], [], [])
    table = part.open(context, of_links=False)
    if edge_list.recognises(table):
        raise table.error("this is a list of links. Give it with --links, after the documents.")
    if table.sample:
        found = documents.read([table], context)
    n_rows = len(found.ids)
    try:
        found = meeting_conditions(found, context, may_be_empty=True)[0] if n_rows else found
    except LinkTopicsError as error:  # It may hold of this partition alone.
        raise table.error(str(error)) from None
    texts, links = found.texts or [], _links_table(found.links)
    if found.numbered and len(links):
        raise table.error("its rows have links, but no ids. Add an id column.")
    urls = [url if url.startswith(("http://", "https://")) else "" for url in found.urls]
    columns = {"id": found.ids, "title": found.titles}
    columns |= {"url": urls or [""] * len(texts), "text": list(texts)}
    votes = vocabulary.votes_of(texts[:: len(texts) // n_voters + 1])
    kinds = found.numbered, found.pretokenised, bool(len(links))
    account = _Account(table.name, n_rows, len(texts), *kinds, votes, context.findings)
    return pa.table({name: strings(own) for name, own in columns.items()}), links, account


def _check_documents(accounts: list[_Account], n_documents: int) -> None:
    filled = [one for one in accounts if one.n_documents]
    if not filled:
        raise LinkTopicsError("no partition has a document that meets --where. Loosen it.")
    if n_documents > MAX_DOCUMENTS:
        raise LinkTopicsError(
            f"the partitions give {n_documents:,} documents. Give at most {MAX_DOCUMENTS:,}."
        )
    if odd := next((one for one in filled if one.numbered != filled[0].numbered), None):
        raise LinkTopicsError(
            f"{odd.name}: only one of this and {filled[0].name} has ids. Give both an id column."
        )


def _numbered(table: pa.Table, first: int, shift: int) -> pa.Table:
    """With numbers from `first`. Ids that are only positions move on by `shift`."""
    ids, titles = table["id"], table["title"]
    ids = pc.add(ids.cast(pa.int64()), shift).cast(ids.type) if shift else ids
    table = with_column(table, "title", pc.if_else(pc.equal(titles, ""), ids, titles))
    numbers = np.arange(first, first + len(table), dtype=np.int32)
    return with_column(with_column(table, "id", ids), "number", numbers)


def _count_words(
    tables: list[Future], accounts: list[_Account], workers: Workers, context: Context
) -> tuple[list[Future], Lexicon, IntArray]:
    options, tokeniser = context.options, Tokeniser(pretokenised=True)
    languages = options.languages
    if not any(one.pretokenised for one in accounts):
        if not languages:
            languages = vocabulary.elected([v for one in accounts for v in one.votes]) or ["en"]
            context.findings.note(f"Stop words are those of: {', '.join(languages)}.")
        tokeniser = vocabulary.tokeniser_of(languages)
    counted = workers.each(_counted, tables, tokeniser)
    add = partial(_added_totals, _CANDIDATES_PER_WORD * (options.max_words or MAX_WORDS))
    totals = workers.fetch(workers.submit(add, workers.reduce(add, workers.field(counted, 1))))

    limits_ = options.min_documents, options.max_share, options.max_words
    pruning, words = Pruning(languages, own_stop_words(context), *limits_), totals[0].to_pylist()
    tokeniser = pruning.applied_to(tokeniser, words, from_text=True)
    # Summed over a word's forms, the spread counts twice a document that has two of them.
    sums = sparse.csr_array(np.array([column(totals, "spread"), column(totals, "tokens")]))
    sums, words = tokeniser.join_forms(WordCounts(sums, words))
    spread, tokens = sums.toarray()
    whole = WordTotals(words, spread, tokens, sum(one.n_documents for one in accounts))
    kept, _, tokeniser, dropped = choose_words(whole, tokeniser, pruning, from_text=True)
    for cause, lost in dropped.items():
        context.findings.prune(cause, lost)
    if not kept:
        raise no_words(accounts[0].name, context)
    lexicon = Lexicon(kept, tokeniser)
    tables = workers.each(_with_words, tables, workers.field(counted, 0), workers.send(lexicon))
    return tables, lexicon, WordCounts(sums, words).over(kept).toarray()[1]


def _counted(table: pa.Table, tokeniser: Tokeniser) -> tuple[tuple[Any, pa.Array], pa.Table]:
    """The counts with their words, and the words' totals."""
    found = tokeniser.count_all(table["text"].to_pylist())
    words, (spread, tokens) = strings(found.words), found.totals()
    return (found.counts, words), pa.table({"word": words, "spread": spread, "tokens": tokens})


def _added_totals(most: int, *parts: pa.Table) -> pa.Table:
    """The totals of the `most` widespread words."""
    sums = pa.concat_tables(parts).to_pandas().groupby("word", as_index=False).sum()
    widest = sums.sort_values("spread", ascending=False, kind="stable")[:most]
    return pa.Table.from_pandas(widest, parts[0].schema, preserve_index=False)


def _with_words(table: pa.Table, counted: tuple[Any, pa.Array], lexicon: Lexicon) -> pa.Table:
    assert lexicon.tokeniser is not None
    counts, words = counted[0], counted[1].to_pylist()
    words = list(map(lexicon.tokeniser.known_form, words)) if lexicon.tokeniser.forms else words
    return with_matrix(table, "words", WordCounts(counts, words).over(lexicon.words))


# The links.


def _check_ids(
    ids: Any, parts: list[Any], starts: IntArray, workers: Workers, options: Options
) -> None:
    """Refuse an id that two partitions share. `ids` has equal ones in one partition."""
    for numbers in workers.gather(as_tables(workers, ids, _first_repeat)):
        if len(numbers):
            both = (parts[place] for place in np.searchsorted(starts, numbers, "right") - 1)
            workers.fetch(workers.submit(_name_repeat, options, *both))


def _first_repeat(ids: pd.DataFrame, _: int) -> list[int]:
    repeats = ids[ids["id"].duplicated(keep=False)].sort_values(_IDS.names)
    return list(repeats["number"][:2])


def _name_repeat(options: Options, *parts: FilePart | FramePart) -> None:
    """Read both partitions as one, so that the reader names the two rows."""
    context = Context(options)
    tables = [part.open(context, of_links=False) for part in parts]
    documents.read(tables, context)
    raise tables[1].error(f"it shares an id with {tables[0].name}. Make the ids differ.")


def _read_edge_list(part: FilePart | FramePart, options: Options) -> tuple[pa.Table, Findings]:
    context = Context(options)
    table = part.open(context, of_links=True)
    # Without the ids at hand, a first link cannot be told from a header.
    if table.header and options.source_column is None and not edge_list.recognises(table):
        raise table.error(
            "cannot tell which columns hold the two ends of a link. Name them source and target, "
            "or give --source-column and --target-column."
        )
    return _links_table(
        edge_list.read(table, (), context) if table.sample else ()
    ), context.findings


def _links_table(links: Iterable[Link]) -> pa.Table:
    """A weight that was not given is null."""
    remaining, batches = iter(links), [_LINKS.empty_table()]
    while batch := list(itertools.islice(remaining, _LINK_BATCH)):
        sources, targets, weights = zip(*batch, strict=True)
        batches.append(pa.table([strings(sources), strings(targets), weights], schema=_LINKS))
    return pa.concat_tables(batches)


def _link_ends(
    links: list[Future], ids: Any, starts: IntArray, workers: Workers, findings: Findings
) -> list[Future]:
    """For each table, the ends of links at its documents."""
    joined = as_frame(links, _LINKS)
    for end in ("source", "target"):
        named = ids.rename(columns={"id": end, "number": f"{end}_number"})
        joined = joined.merge(named, on=end, how="left", broadcast=False)
    ends, found = as_tables(workers, joined, _ends_of, starts), Findings()
    n_listed = 0
    for n, own in workers.gather(workers.field(ends, 1)):
        n_listed += n
        found.add(own)
    if n_listed and (unknown := found.left_out.get("unknown_links")) and unknown.count == n_listed:
        raise LinkTopicsError(
            f"none of the {n_listed:,} links, such as {quoted(unknown.examples[0])}, matches the "
            "documents' ids. Choose the columns with --id-column, --source-column and "
            "--target-column."
        )
    findings.add(found)
    return shuffle(workers, workers.field(ends, 0), len(starts) - 1, "number")


def _ends_of(
    links: pd.DataFrame, _: int, starts: IntArray
) -> tuple[pa.Table, tuple[int, Findings]]:
    """Both ends of each usable link, addressed to their documents' tables."""
    sources, targets, weights = (
        links[name].to_numpy(np.int32, na_value=-1)
        for name in ("source_number", "target_number", "weight")
    )
    findings, usable = Findings(), np.ones(len(links), bool)
    for kind, unfit in (
        ("unknown_links", (sources < 0) | (targets < 0)),
        ("self_links", sources == targets),
        ("zero_links", weights == 0),
    ):
        lost = links[unfit & usable]
        for source, target in lost[["source", "target"]][:3].itertuples(index=False):
            findings.leave_out(kind, f"{source} → {target}")
        findings.leave_out(kind, count=len(lost[3:]))
        usable &= ~unfit
    sources, targets, weights = sources[usable], targets[usable], weights[usable].clip(min=0)
    numbers = np.concatenate([sources, targets])
    ends = {
        "to": np.searchsorted(starts, numbers, "right") - 1,
        "number": numbers,
        "other": np.concatenate([targets, sources]),
        "weight": np.tile(weights, 2),
        "cites": np.arange(len(numbers)) < len(sources),
    }
    return pa.table(ends), (len(links), findings)


def _with_links(table: pa.Table, ends: pa.Table | None) -> tuple[pa.Table, tuple[int, Findings]]:
    """As in `read_corpus`, given weights add up, and an unweighted repeat counts once."""
    findings, n_links = Findings(), 0
    for name in ("cited_by", "cites"):
        links = sparse.csr_array((len(table), MAX_DOCUMENTS), dtype=np.int64)
        if ends and len(own := ends.filter(pc.equal(ends["cites"], name == "cites"))):
            places = column(own, "number") - table["number"][0].as_py(), column(own, "other")
            links = sparse.csr_array((column(own, "weight").astype(np.int64), places), links.shape)
            findings.leave_out("repeated_links", count=(len(own) - links.nnz) * (name == "cites"))
        links.data, n_links = links.data.clip(1, limits.COUNT), links.nnz
        table = with_matrix(table, name, links)
    return table, (n_links, findings)
