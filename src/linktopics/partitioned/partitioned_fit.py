"""A whole fit of a partitioned collection, and its checkpoint.

`fit_partitions` takes three stages. After a lost worker it goes back to the last that was saved.

1. Read the partitions, search a sample for communities, place every document, and cut shards.
2. Sweep the shards' topics.
3. Make the model from the sample, and write each shard's tables.

Every cut and random stream follows from the data and the seed, so the workers change no result.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Future
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.container import Tree, checked_contents, read_container, write_container
from linktopics.base.errors import LinkTopicsError, as_seed, file_error, warn
from linktopics.base.fields import Array, from_tree, require, to_tree
from linktopics.base.lanes import padded
from linktopics.base.threads import Map, single_threaded_blas, thread_map
from linktopics.communities.block_model import renumber_by_size, symmetric_unless_directed
from linktopics.communities.candidates import carried_text_weight
from linktopics.communities.inference import TextWeighting, diagnose
from linktopics.communities.joint_model import ObservedData
from linktopics.communities.levels import Communities, parent_groups
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.training_data import Lexicon, training_corpus
from linktopics.files.findings import Findings
from linktopics.model.fitted import FittedModel
from linktopics.model.fitting import fit_model, named_model
from linktopics.partitioned import neighbourhoods
from linktopics.partitioned.neighbourhoods import as_shards, gather_sample, sample_numbers
from linktopics.partitioned.partition_reading import Partitions, read_partitions
from linktopics.partitioned.partition_tables import (
    as_corpus,
    column,
    matrix,
    with_column,
    write_table,
)
from linktopics.partitioned.partitioned_chain import Dimensions, PartitionedSampler, ShardRunner
from linktopics.partitioned.refinement import CommunityCounts, refine
from linktopics.partitioned.result_tables import Finished, ResultTables, shared_ranker, write_shard
from linktopics.topics.checkpoints import KIND, Checkpoint
from linktopics.topics.dask_workers import Workers
from linktopics.topics.fit import Census
from linktopics.topics.link_score import LinkWeights
from linktopics.topics.priors import Priors
from linktopics.topics.seeds import check_seeds, pseudo_counts, seed_lists
from linktopics.topics.settings import Settings, resolve_settings
from linktopics.topics.shards import MAX_TOKENS, ClusterLostError, WorkerLostError, check_losses
from linktopics.topics.state import CountSums, State, StreamId, expand_tokens, generator
from linktopics.topics.training import estimate, fit_communities, run_chain, topic_order

# A collection within this and `SAMPLE_DOCUMENTS` would be its own sample, so the client reads it.
_SMALL_BYTES = 100_000_000
# Our frames hold Arrow's types already, and a user's may have lists, which Dask would make text.
_DASK_SETTINGS = {"dataframe.shuffle.method": "p2p", "dataframe.convert-string": False}


Tell = Callable[[tuple[int, int, int], Findings], None]
"""Takes the numbers of documents, words and links that were read, and what reading found."""


def fit_partitions(
    source: Partitions,
    parameters: dict[str, Any],
    client: Any,
    checkpoint: Checkpoint | None,
    tables: str | PathLike[str] | None,
    tell: Tell,
) -> FittedModel:
    """Fit on a cluster, and write every document's results to the folder `tables`.

    `parameters` are the fields of `Parameters`. The model holds a sample of the documents, or all
    of a small collection.
    """
    results = None if tables is None else ResultTables(tables)
    with client.as_current(), dask.config.set(_DASK_SETTINGS):
        if source.exceed(neighbourhoods.SAMPLE_DOCUMENTS, _SMALL_BYTES):
            if not (name := _needs_whole(parameters)):
                saved = ShardCheckpoint.like(checkpoint) if checkpoint else None
                return _fit_despite_losses(source, parameters, client, saved, results, tell)
            cause = f"with this choice of {name}, one machine must hold every document"
            if not isinstance(source.docs, list):
                raise LinkTopicsError(f"{cause}. Leave it out, or compute the frame first.")
            warn(f"{cause}, so they are read here.")
        corpus = source.read_whole(findings := Findings())
    tell((*corpus.shape, corpus.links.nnz), findings)
    fitted = fit_model(*training_corpus(corpus), parameters, None, checkpoint, client)
    if results:
        results.write_whole(fitted, parameters["n_jobs"])
    return fitted


def _needs_whole(parameters: dict[str, Any]) -> str | None:
    needs = {
        "form": parameters["form"] != "tuned",
        "model": parameters["model"] == "lch",
        "exact": parameters["exact"],
        "embeddings": parameters["embeddings"] is not False,
    }
    return next(filter(needs.get, needs), None)


def _fit_despite_losses(
    source: Partitions,
    parameters: dict[str, Any],
    client: Any,
    checkpoint: "ShardCheckpoint | None",
    tables: ResultTables | None,
    tell: Tell,
) -> FittedModel:
    seeded = parameters | {"random_state": as_seed(parameters["random_state"])}
    if checkpoint:
        checkpoint.open_for(source, parameters)
    if tables and not (checkpoint and checkpoint.has_state):
        tables.discard_unfinished()
    losses, saves = 0, 0
    with single_threaded_blas(), thread_map(parameters["n_jobs"]) as map_:
        while True:
            try:
                with (workers := Workers(client)).translating_errors():
                    workers.reserve()
                    if checkpoint and checkpoint.has_state:
                        shards = checkpoint.shards(workers)
                    else:
                        shards = _cut_shards(source, seeded, workers, map_, tell)
                        shards = checkpoint.keep(shards, workers) if checkpoint else shards
                    return _fit_shards(shards, parameters, workers, map_, checkpoint, tables)
            except WorkerLostError:
                done = checkpoint.n_saves if checkpoint else 0
                losses, saves = 1 if done > saves else losses + 1, done
                check_losses(losses)
                place = "its checkpoint" if checkpoint and checkpoint.has_state else "the start"
                warn(f"a worker was lost, so the fit goes back to {place}.")
            except ClusterLostError as error:
                raise (
                    checkpoint.lost(error) if checkpoint and checkpoint.has_state else error
                ) from None


# The first stage.


@dataclass(frozen=True, eq=False)
class _Plan:
    """What the client keeps of the first stage, besides the sample."""

    lexicon: Lexicon
    word_tokens: Annotated[IntArray, Array(np.int64, "V", 0)]
    settings: Settings
    communities: Communities  # of the sample's documents
    census: Census
    shard_tokens: Annotated[IntArray, Array(np.int64, "shards", 0)]
    longest: int  # tokens of one document


class _Shards(NamedTuple):
    plan: _Plan
    sample: pa.Table
    tables: Callable[[], list[Future]]  # From a checkpoint, they are read only while needed.


def _cut_shards(
    source: Partitions,
    parameters: dict[str, Any],
    workers: Workers,
    map_: Map,
    tell: Tell,
) -> _Shards:
    read = read_partitions(source, workers, findings := Findings())
    n, lexicon, word_tokens = int(read.starts[-1]), read.lexicon, read.word_tokens
    tell((n, len(lexicon.words), read.n_links), findings)
    settings = resolve_settings(parameters, n, len(lexicon.words)).completed(n)
    check_seeds(seed_lists(parameters["seed_words"]), lexicon, settings.n_topics)
    settings.warn_of_idle_priors(has_links=read.n_links > 0)
    if word_tokens.max() > MAX_TOKENS:
        raise LinkTopicsError(
            f'"{lexicon.words[word_tokens.argmax()]}" has {word_tokens.max():,} tokens, and the '
            f"limit for one word is {MAX_TOKENS:,}. Drop the commonest words with --max-share."
        )
    with progress.task("Sampling neighbourhoods"):
        numbers = sample_numbers(read, workers, generator(settings.seed, StreamId.SAMPLE))
        corpus = as_corpus(gather_sample(read.tables, numbers, workers), lexicon)
    found = fit_communities(corpus.counts, corpus.links, None, settings, map_)
    weight = carried_text_weight(found.text_weight, 2 * read.n_links / n)
    found = replace(found, text_weight=weight)
    tables, counts, members = refine(read, _observed(corpus), numbers, found, workers, map_)
    n_links = read.n_links
    del read, corpus

    with progress.task("Cutting shards"):
        order = np.argsort(-counts.sizes, kind="stable")
        kept, counts = order[: len(members)], _reordered(counts, order, len(members))
        # A community that has no placed document goes, and its stubs join the largest.
        renumbered = np.where(order.argsort() < len(kept), order.argsort(), 0)
        tables = workers.each(_with_communities, tables, renumbered)
        areas = renumber_by_size(parent_groups(found.labels, found.levels[:, 0])[kept])
        tables_cut = as_shards(tables, counts.tokens, areas, workers)
        # Each community needs a member in the sample, to be named by.
        sample = gather_sample(tables, np.union1d(numbers, members), workers)
        del tables
        found = _of_sample(found, kept, areas, sample, lexicon, map_)
        sizes = np.array(workers.gather(workers.each(_size, tables_cut)))
        shards = [table for table, size in zip(tables_cut, sizes, strict=True) if size[0]]

    pairs = counts.pairs - np.diag(counts.pairs.diagonal() // 2)
    census = Census(n, n_links, counts.sizes, counts.links if settings.directed else pairs)
    tokens, longest = sizes[sizes[:, 0] > 0, 1], int(sizes[:, 2].max())
    plan = _Plan(lexicon, word_tokens, settings, found, census, tokens, longest)
    return _Shards(plan, sample, lambda: shards)


def _observed(corpus: Corpus) -> ObservedData:
    return ObservedData(corpus.counts, symmetric_unless_directed(corpus.links, False).sign(), False)


def _reordered(counts: CommunityCounts, order: IntArray, n: int) -> CommunityCounts:
    return CommunityCounts(*(one[np.ix_(*[order[:n]] * one.ndim)] for one in counts))


def _with_communities(table: pa.Table, numbers: IntArray) -> pa.Table:
    return with_column(table, "community", numbers.astype(np.int32)[column(table, "community")])


def _size(table: pa.Table) -> tuple[int, int, int]:
    """A shard's documents and tokens, and the tokens of its longest document."""
    lengths = matrix(table, "words").sum(axis=1)
    return len(table), int(lengths.sum()), int(lengths.max(initial=0))


def _of_sample(
    found: Communities,
    kept: IntArray,
    areas: IntArray,
    sample: pa.Table,
    lexicon: Lexicon,
    map_: Map,
) -> Communities:
    """The search's result with the refined labels. Its finer level is unknown beyond the sample."""
    labels = column(sample, "community")
    weighting = TextWeighting(found.text_weight, found.embedding_weight, found.centred)
    judged = diagnose(_observed(as_corpus(sample, lexicon)), labels, weighting, map_)
    return replace(
        found,
        levels=np.column_stack([areas[labels]] * found.level + [labels]).astype(np.int32),
        stability=found.stability[kept],
        restarts=np.full((len(labels), 1), -1, np.int32),
        **judged._replace(placed=column(sample, "placed"))._asdict(),
    )


# The other two stages.


def _fit_shards(
    shards: _Shards,
    parameters: dict[str, Any],
    workers: Workers,
    map_: Map,
    checkpoint: "ShardCheckpoint | None",
    tables: ResultTables | None,
) -> FittedModel:
    plan, settings, census = shards.plan, shards.plan.settings, shards.plan.census
    corpus, sample = as_corpus(shards.sample, plan.lexicon), shards.sample.drop_columns("text")
    communities = plan.communities if settings.finds_communities else None
    if communities is None:  # They only cut the shards.
        census = census._replace(sizes=np.array([census.n_documents]), links=np.array([[0]]))
    n_blocks = len(communities.stability) if communities else 0
    of = Dimensions(settings, len(plan.word_tokens), n_blocks, len(sample), plan.longest)
    lists = seed_lists(parameters["seed_words"])
    seeds = pseudo_counts(lists, plan.lexicon, sparse.csr_array([plan.word_tokens]))

    runner = ShardRunner(
        workers.client, shards.tables(), plan.shard_tokens, workers.send(sample), of
    )
    sampler = PartitionedSampler(
        corpus.counts, corpus.links, settings, runner, map_, communities, True, seeds
    )
    sampler.attach((checkpoint and checkpoint.state_of(sampler)) or sampler.first_state())
    run_chain(sampler, checkpoint)
    state, steps, sums = sampler.state, sampler.links, runner.sums
    runner.close()

    assert state.average is not None
    topics = topic_order(state.average, settings.n_topics, len(lists))
    with progress.task("Fitting the link weights"):
        fit = replace(estimate(state, steps, corpus.links, True, len(lists)), census=census)
    if communities:
        communities.warn_if_arbitrary()
    fitted = named_model(fit, corpus, plan.lexicon, parameters | {"seed_words": lists or None})
    if tables:
        finished = workers.send(Finished(fitted, sample, topics, state.average.samples))
        _write_tables(tables, shards, sums, finished, parameters["ranker"], workers)
    return fitted


def _write_tables(
    tables: ResultTables,
    shards: _Shards,
    sums: list[Future],
    finished: Future,
    with_ranker: bool,
    workers: Workers,
) -> None:
    tables.begin()
    read, ranker = shards.tables(), None
    if with_ranker:
        with progress.task("Training the ranker"):
            largest = shards.plan.shard_tokens.argmax()
            ranker = workers.fetch(
                workers.submit(shared_ranker, read[largest], sums[largest], finished)
            )
    parts = [
        workers.submit(write_shard, tables.parts(number), *own, finished, ranker)
        for number, own in enumerate(zip(read, sums, strict=True))
        if not all(map(Path.exists, tables.parts(number)))
    ]
    del read
    with progress.task("Ranking links", len(parts)) as advance:
        for part in parts:
            workers.wait([part])
            advance(1)
    tables.finish()


# The checkpoint.


class _SavedChain(NamedTuple):
    """What the client stores of a chain. The shards' topics give the counts."""

    priors: Priors
    weights: LinkWeights
    sweeps: int
    average: CountSums | None
    trace: Annotated[FloatArray, Array(np.float64, "points 2")]


class ShardCheckpoint(Checkpoint):
    """A checkpoint whose bulk the workers write themselves, in its `folder`.

    The file is written last, and names the sweep whose files are whole.
    """

    n_saves = 0

    @classmethod
    def like(cls, other: Checkpoint) -> Self:
        return cls(other.path, resume=other.resume, every=other.every)

    def open_for(self, source: Partitions, parameters: dict[str, Any]) -> None:
        """Tie the file to one fit. When resuming, read it, and refuse one of another fit."""
        chosen = {name: repr(value) for name, value in parameters.items() if name != "n_jobs"}
        self._identity = {"settings": chosen, "data": source.digest}
        if saved := self._read(partitioned=True):
            with checked_contents(self.path):
                self._check_identity(saved)

    def keep(self, shards: _Shards, workers: Workers) -> _Shards:
        """Save the first stage, and return it as read from here."""
        with progress.task("Saving the shards"):
            self.remove()
            self.folder.mkdir(exist_ok=True)
            write_table(shards.sample, self.folder / "sample.parquet")
            paths = self._paths("parquet", len(shards.plan.shard_tokens))
            workers.wait(workers.each(write_table, shards.tables(), paths))
            self._commit({"plan": to_tree(shards.plan), "chain": None})
        return self.shards(workers)

    def shards(self, workers: Workers) -> _Shards:
        assert self._saved is not None
        sample = _read_table(self.folder / "sample.parquet")
        with checked_contents(self.path):
            plan = from_tree(_Plan, self._saved["plan"], D=len(sample))
        paths, n_groups = self._paths("parquet", len(plan.shard_tokens)), len(plan.census.sizes)
        return _Shards(plan, sample, lambda: workers.each(_read_table, paths, n_groups))

    def state_of(self, sampler: PartitionedSampler) -> State | None:
        """The saved state, if the chain has begun. `save` then saves this sampler's shards too."""
        assert self._saved is not None
        self._runner, (n, n_words) = sampler.runner, sampler.counts.shape
        if self._saved["chain"] is None:
            return None
        n_topics, n_blocks = sampler.settings.n_topics, sampler.links.n_blocks
        sizes = {"D": n, "V": n_words, "K": n_topics, "padded_K": padded(n_topics), "L": n_blocks}
        with checked_contents(self.path):
            chain = from_tree(_SavedChain, self._saved["chain"], **sizes)
        counts = self._runner.start(self._paths(chain.sweeps, len(self._runner.homes)))
        trace = [(int(sweep), value) for sweep, value in chain.trace.tolist()]
        labels = sampler.links.first_labels()
        return State(expand_tokens(sampler.counts), counts, labels, *chain[:-1], trace)

    def _write(self, state: State) -> None:
        assert self._saved is not None
        before, n = self._saved["chain"], len(self._runner.homes)
        self._runner.save(self._paths(state.sweeps, n))
        chain = _SavedChain(
            state.priors, state.weights, state.sweeps, state.average, np.array(state.trace)
        )
        self._commit({"plan": self._saved["plan"], "chain": to_tree(chain)})
        for path in self._paths(before["sweeps"], n) if before else ():
            path.unlink()

    def _commit(self, parts: Tree) -> None:
        write_container(self.path, KIND, self._identity | parts)
        self._saved = read_container(self.path).tree  # A copy, which the chain cannot change.
        self.n_saves += 1

    def _paths(self, ending: object, n_shards: int) -> list[Path]:
        return [self.folder / f"shard-{number}.{ending}" for number in range(n_shards)]


def _read_table(path: Path, n_groups: int = 2**16) -> pa.Table:
    if not path.exists():
        raise file_error(path, "this part of the checkpoint is missing. Start the fit afresh.")
    with checked_contents(path):
        table = pq.read_table(path, use_threads=False)
        labels = column(table, "community")
        require(0 <= labels.min() <= labels.max() < n_groups, "documents are in communities")
    return table
