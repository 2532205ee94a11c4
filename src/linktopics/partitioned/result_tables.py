"""The Parquet tables of a fit on a cluster: each document's topics, and its best missing links.

A shard is searched as a collection of its own: its documents, and those of the sample that they are
linked with (`shard_model`). One shard trains the ranker's network for all.
"""

import re
import shutil
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from linktopics.base.arrays import BoolArray, IntArray
from linktopics.base.atomic import check_writable
from linktopics.base.errors import file_error
from linktopics.communities.block_model import Partition, exposures, symmetric_unless_directed
from linktopics.model.fitted import FittedModel
from linktopics.naming.profiles import TopicProfiles, placed_documents
from linktopics.partitioned.partition_tables import (
    as_corpus,
    column,
    neighbours,
    strings,
    write_table,
)
from linktopics.ranking.projection import WordToGraphProjection, prefix_stems
from linktopics.ranking.ranker import Ranker
from linktopics.ranking.ranker_training import train_ranker
from linktopics.suggestions.recommender import Recommender
from linktopics.topics.training import mean_counts

_TABLES = ("documents", "suggestions")
_MARK = {b"writer": b"linktopics"}
# The hidden ones are what a killed writer and macOS leave.
_OUR_NAMES = re.compile(
    rf"\.DS_Store|(?:{'|'.join(_TABLES)})"
    r"(?:/part-\d+\.parquet|/\.part-\d+\.parquet\.(?:lock|\w+\.partial)|/\.DS_Store)?"
)
_SUGGESTIONS = 10  # for each document
_ROWS_PER_BATCH = 20_000  # A batch's suggestions are Python objects.


class ResultTables:
    """A folder with a folder of parts for each table. It is written under another name first."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        self.unfinished = self.path.parent / f"{self.path.name}.partial"
        _check_ours(self.path)
        _check_ours(self.unfinished)
        check_writable(self.path.with_name(f".{self.path.name}"))

    def discard_unfinished(self) -> None:
        _remove(self.unfinished)

    def begin(self) -> None:
        for name in _TABLES:
            (self.unfinished / name).mkdir(parents=True, exist_ok=True)

    def parts(self, number: int) -> list[Path]:
        return [self.unfinished / name / f"part-{number:05}.parquet" for name in _TABLES]

    def finish(self) -> None:
        _remove(self.path)
        self.unfinished.rename(self.path)

    def write_whole(self, fitted: FittedModel, n_jobs: int | None) -> None:
        """The tables of a model that holds all its documents."""
        self.discard_unfinished()
        self.begin()
        _write(self.parts(0), fitted, placed_documents(fitted.fit), fitted, n_jobs)
        self.finish()


def _check_ours(folder: Path) -> None:
    """Spark and Arrow name their parts much as we do, so a part must have our mark."""
    for path in folder.rglob("*") if folder.is_dir() else filter(Path.exists, [folder]):
        is_ours = bool(_OUR_NAMES.fullmatch(path.relative_to(folder).as_posix()))
        if is_ours and path.suffix == ".parquet":
            try:
                is_ours = pq.read_schema(path).metadata == _MARK
            except (OSError, pa.ArrowException):
                is_ours = False
        if not is_ours or path.is_dir() != (path.name in _TABLES):
            raise file_error(path, "linktopics did not write this. Move it away.")


def _remove(folder: Path) -> None:
    """Checked again, since a fit may have taken hours."""
    _check_ours(folder)
    shutil.rmtree(folder, ignore_errors=True)


class Finished(NamedTuple):
    """What a worker needs to know of the fit. `model` has the documents of the table `sample`."""

    model: FittedModel
    sample: pa.Table
    topics: IntArray  # the chain's number of each of the model's topics
    n_samples: int  # of the chain, in a shard's sums


def shard_model(table: pa.Table, sums: IntArray, finished: Finished) -> FittedModel:
    """A model of the shard's documents, followed by the sampled ones that they are linked with."""
    model, sample, topics, n_samples = finished
    sampled = column(sample, "number")
    is_near = np.isin(sampled, neighbours(table).indices) & ~np.isin(
        sampled, column(table, "number")
    )
    both = pa.concat_tables([table, sample.filter(is_near)])
    corpus, fit = as_corpus(both, model.lexicon), model.fit
    if blocks := fit.partition:
        links = symmetric_unless_directed(corpus.links, blocks.directed)
        kind = blocks.n_blocks, blocks.prior, blocks.directed, exposures(links, True)
        blocks = Partition.of(links, column(both, "community"), *kind)
    own = mean_counts(sums.astype(np.float32), topics, n_samples)
    fit = replace(
        fit,
        counts=corpus.counts,
        links=corpus.links,
        doc_topic=sparse.vstack([own, fit.doc_topic[is_near]], format="csr"),
        partition=blocks,
        communities=None,
        census=None,
    )
    return replace(model, fit=fit, documents=corpus._table)


def shared_ranker(table: pa.Table, sums: IntArray, finished: Finished) -> Ranker:
    """A ranker that is trained on one shard, without what holds for that shard alone."""
    model = shard_model(table, sums, finished)
    words, titles = model.vocabulary, model.count_titles(model.titles)
    ranker = train_ranker(model.fit, vocabulary=words, titles=titles, embedded=None, n_jobs=1)
    return replace(ranker, projection=None, titles=None)


def write_shard(
    paths: list[Path], table: pa.Table, sums: IntArray, finished: Finished, ranker: Ranker | None
) -> None:
    """Write one shard's part of each table."""
    model = shard_model(table, sums, finished)
    if ranker and ranker.network:
        projection = WordToGraphProjection.of_fit(model.fit, prefix_stems(model.vocabulary), 1)
        titles = model.count_titles(model.titles)
        if titles is None and "query.titled" in ranker.network.names:
            titles = sparse.csr_array(model.fit.counts.shape, dtype=np.int32)
        ranker = replace(ranker, projection=projection, titles=titles)
    _write(paths, replace(model, ranker=ranker), column(table, "placed"), finished.model, 1)


def _write(
    paths: list[Path], model: FittedModel, placed: BoolArray, whole: FittedModel, n_jobs: int | None
) -> None:
    """The tables of the first `len(placed)` documents of `model`, which is a part of `whole`."""
    write_table(_documents(model, placed, whole).replace_schema_metadata(_MARK), paths[0])
    write_table(_suggestions(model, len(placed), n_jobs).replace_schema_metadata(_MARK), paths[1])


def _documents(model: FittedModel, placed: BoolArray, whole: FittedModel) -> pa.Table:
    fit, rows, names = model.fit, slice(len(placed)), whole.names
    shares = fit.proportions(rows).astype(np.float32)
    main = TopicProfiles(whole.fit).main_topics(shares, fit.counts[rows])
    columns = {"id": strings(model.ids[rows]), "title": strings(model.titles[rows])}
    for heading, numbers, is_known, named in (
        ("community", fit.labels[rows], placed & bool(fit.partition), names.communities),
        ("main_topic", main, main >= 0, names.topics),
    ):
        columns[heading] = pa.array(numbers, pa.int32(), mask=~is_known)
        columns[f"{heading}_name"] = strings(named).take(columns[heading])
    return pa.table(columns | {f"topic_{k}": share for k, share in enumerate(shares.T)})


def _suggestions(model: FittedModel, n: int, n_jobs: int | None) -> pa.Table:
    recommender, batches = Recommender(model, n_jobs=n_jobs), []
    for rows in np.split(np.arange(n), range(_ROWS_PER_BATCH, n, _ROWS_PER_BATCH)):
        lists = recommender.suggest(rows, _SUGGESTIONS, reasons=False)
        found = [one for own in lists for one in own]
        columns = {
            "source": strings(one.source for one in found),
            "target": strings(one.target for one in found),
            "rank": pa.array((r + 1 for own in lists for r in range(len(own))), pa.int32()),
            "score": pa.array((one.score for one in found), pa.float32()),
            "strength": pa.array((one.strength for one in found), pa.float64()),
        }
        batches.append(pa.table(columns))
    return pa.concat_tables(batches)
