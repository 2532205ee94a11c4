"""The topic sampler, over shards that never leave the workers.

`PartitionedSampler` is the usual `Sampler`, whose documents are the sample: it learns α and the
link weights from those, while N_kv and each block's topics count every document. `ShardRunner`
sweeps with the kernel and the traffic of `topics.cluster`.

A document's link factor reads its links inside its shard and into the sample, and unlinked pairs
with the sample. Its other links reach the topics only through its community. So what travels in a
sweep does not grow with the links.
"""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import pyarrow as pa
from distributed import Future

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.container import checked_contents, read_container, write_container
from linktopics.base.fields import Array, from_tree, to_tree
from linktopics.base.kernel import new_stream
from linktopics.base.lanes import aligned_zeros, padded
from linktopics.base.sparse_rows import inverse_document_frequency, word_vectors
from linktopics.base.threads import serial_map
from linktopics.communities.block_model import Partition, symmetric_unless_directed
from linktopics.partitioned.partition_tables import column, links_among, matrix, positions
from linktopics.topics.checkpoints import KIND
from linktopics.topics.cluster import (
    ClusterRunner,
    CountChanges,
    HeldShard,
    ShardState,
    count_changes,
)
from linktopics.topics.initialisation import TopicClusters, cluster_topics, initial_tokens
from linktopics.topics.link_regression import word_products
from linktopics.topics.link_score import (
    LinkWeights,
    Pairs,
    adjacency_lists,
    block_terms,
    sample_pairs,
)
from linktopics.topics.sampler import MAX_SAMPLES, Sampler
from linktopics.topics.settings import Settings
from linktopics.topics.shards import Shard, SweepInputs
from linktopics.topics.state import (
    Counts,
    StreamId,
    Tokens,
    count_tokens,
    document_lengths,
    expand_tokens,
)


class Dimensions(NamedTuple):
    """What every shard must know of the whole chain."""

    settings: Settings
    n_words: int
    n_blocks: int  # 0 in a model without blocks
    n_sampled: int  # documents
    longest: int  # tokens of one document

    def zero_counts(self, n_documents: int) -> Counts:
        """The kernel needs one type for N_dk, in every shard and in the mirror."""
        width = padded(self.settings.n_topics)
        kind = np.uint16 if self.longest <= np.iinfo(np.uint16).max else np.int32
        tables = (
            ((n_documents, width), kind),
            ((self.n_words, width), np.int32),
            ((width,), np.int64),
        )
        return Counts(*(aligned_zeros(*table) for table in tables))


class _LinkFeatures(NamedTuple):
    """What a shard's offsets are computed from, with a row for each of its pairs."""

    products: Sparse  # w̄∘w̄′
    block_pairs: IntArray  # as cells of an L × L table
    of_ends: IntArray  # the pair of each link end


class _SavedShard(NamedTuple):
    topics: Annotated[IntArray, Array(np.uint16, "tokens", 0, below="K")]
    sums: Annotated[IntArray | None, Array(np.uint32, "D padded_K", 0)]


class ShardRunner(ClusterRunner):
    """Sweeps shards that the workers make from their own tables.

    Attributes
    ----------
    block_topic : shape (L, padded K), the tokens of each block in each topic.
    sums : for each shard, N_dk summed over the samples so far, or None before the first.
    """

    block_topic: IntArray
    sums: list[Any]

    def __init__(
        self, client: Any, tables: list[Future], sizes: IntArray, sample: Future, of: Dimensions
    ) -> None:
        """`sizes` are the tables' tokens, and `sample` is the sample's table."""
        super().__init__(client)
        self.share_out(sizes)
        self.tables, self.of, self.n_tokens = tables, of, int(sizes.sum())
        numbers = list(range(len(sizes)))
        loaded = self.at_home(_loaded, tables, numbers, sample, of)
        self.held, self.features, self.offsets = (self.field(loaded, at) for at in range(3))

    def start(self, origin: TopicClusters | list[Path]) -> Counts:
        """Draw the first topics, or read each shard's saved ones. Returns the client's counts."""
        given = origin if isinstance(origin, list) else self.workers.send(origin)
        begun = self.at_home(_begun, self.tables, self.held, given, self.of)
        self.states, self.sums, changes = (self.field(begun, at) for at in range(3))
        self.tables = []  # No sweep reads them.
        del begun
        total: CountChanges = self.workers.fetch(self.total(changes))
        total.add_to(counts := self.of.zero_counts(self.of.n_sampled))
        self.block_topic = total.blocks
        return counts

    def set_weights(self, weights: LinkWeights, blocks: Partition | None) -> None:
        terms = block_terms(weights, blocks, True).toarray() if blocks else np.zeros(1)
        parts = weights.word.astype(np.float32), terms.ravel() + weights.intercept
        self.offsets = self.at_home(_offsets, self.features, self.workers.send(parts))

    def sweep(self, inputs: SweepInputs) -> None:
        inputs = inputs._replace(prior=inputs.prior._replace(labels=np.zeros(0, np.int32)))
        sent = {home: self.workers.send(inputs, home) for home in set(self.homes)}
        self.block_topic = self.block_topic + self.sweep_held([sent[h] for h in self.homes]).blocks

    def add_sample(self) -> None:
        self.sums = self.at_home(_with_sample, self.sums, self.states, self.of)

    def close(self) -> None:
        super().close()
        self.features = []

    def collect(self) -> None:
        """The tokens stay on the workers, which `save` them."""

    def save(self, paths: list[Path]) -> None:
        self.workers.wait(self.at_home(_save, paths, self.states, self.sums))


class PartitionedSampler(Sampler):
    """A `Sampler` of the sample's counts and links, whose runner holds every document."""

    runner: ShardRunner

    @property
    def n_tokens(self) -> int:
        return self.runner.n_tokens

    def _first_topics(self) -> tuple[Tokens, Counts]:
        clusters = cluster_topics(self.counts, self.settings, self.map, self.seeds)
        assert clusters is not None
        return expand_tokens(self.counts), self.runner.start(clusters)

    def _send_offsets(self, blocks: Partition | None) -> None:
        self.runner.set_weights(self.state.weights, blocks)

    def _block_topic(self) -> IntArray | None:
        return self.runner.block_topic if self.settings.variant.blocks else None

    def _add_sample(self) -> None:
        self.runner.add_sample()
        super()._add_sample()


def _loaded(
    table: pa.Table, number: int, sample: pa.Table, of: Dimensions
) -> tuple[HeldShard, _LinkFeatures, FloatArray]:
    """A shard's tokens and pairs, and offsets of 0. The pairs number the sample first."""
    both, first = pa.concat_tables([sample, table]), len(sample)
    counts, labels = matrix(both, "words", of.n_words), column(both, "community")
    labels = labels if of.n_blocks else np.zeros_like(labels)
    rng = np.random.default_rng(new_stream(of.settings.seed, StreamId.SWEPT_PAIRS, number))
    pairs = _pairs(table, column(sample, "number"), of.settings, rng)
    ends = adjacency_lists(pairs, document_lengths(counts)).of(first, len(both))
    words = word_vectors(counts, inverse_document_frequency(counts[:first]))
    products = word_products(words * of.settings.variant.lexical, pairs).astype(np.float32)
    cells = labels[pairs.source] * of.n_blocks + labels[pairs.target]
    nothing, tokens = np.zeros(0, np.int32), expand_tokens(counts[first:])
    # A shard's `first` names its random stream.
    shard = Shard(number, number, tokens._replace(topics=nothing), ends._replace(pair=nothing))
    mirror_rows = positions(column(table, "number"), column(sample, "number"))
    held = HeldShard(shard, mirror_rows, labels[first:].copy(), of.n_blocks)
    return held, _LinkFeatures(products, cells, ends.pair), np.zeros(len(ends.pair), np.float32)


def _pairs(
    table: pa.Table, sampled: IntArray, settings: Settings, rng: np.random.Generator
) -> Pairs:
    """A shard's links, and for each of their ends in it, unlinked pairs with the sample."""
    own, first = column(table, "number"), len(sampled)
    # A link to a sampled document that the shard has too leads to the shard's own row.
    numbers = np.concatenate([np.where(np.isin(sampled, own), -1 - sampled, sampled), own])
    links = symmetric_unless_directed(links_among(table, numbers), settings.directed)
    if not (links.nnz and settings.variant.loss):
        return Pairs(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int8))
    linked = sample_pairs(links, 0, rng)
    n = round(settings.negative_ratio * np.count_nonzero(np.array(linked[:2]) >= first))
    near, far = rng.integers(first, len(numbers), n), rng.integers(first, size=n)
    same = positions(sampled, numbers)[far]
    is_free = (near != same) & ((links + links.T)[near, same] == 0)
    ends = np.where(rng.integers(2, size=n), [near, far], [far, near])[:, is_free]
    unlinked = *ends.astype(np.int32), np.full(ends.shape[1], -1, np.int8)
    return Pairs(*map(np.concatenate, zip(linked, unlinked, strict=True)))


def _begun(
    table: pa.Table, held: HeldShard, origin: TopicClusters | Path, of: Dimensions
) -> tuple[ShardState, IntArray | None, CountChanges]:
    """A shard's first state and sums, and its counts as changes from none."""
    settings, tokens, sums = of.settings, held.shard.tokens, None
    if isinstance(origin, Path):
        sizes = {"K": settings.n_topics, "padded_K": padded(settings.n_topics), "D": len(table)}
        with checked_contents(origin):
            tree = read_container(origin).tree
            topics, sums = from_tree(_SavedShard, tree, tokens=len(tokens.words), **sizes)
    else:
        stream = new_stream(settings.seed, StreamId.START, held.shard.first)
        counts = matrix(table, "words", of.n_words)
        topics = initial_tokens(counts, settings, origin, serial_map, stream).topics
    none = of.zero_counts(len(table))
    own = count_tokens(tokens._replace(topics=topics), of.n_words, settings.n_topics)
    own = own._replace(doc_topic=own.doc_topic.astype(none.doc_topic.dtype, copy=False))
    return ShardState(topics, own.doc_topic), sums, count_changes(held, none, own, of.n_sampled)


def _offsets(features: _LinkFeatures, weights: tuple[FloatArray, FloatArray]) -> FloatArray:
    """`LinkSteps.offsets` for each link end, from τ and from the terms of each pair of blocks."""
    tau, terms = weights
    by_pair = features.products @ tau + terms[features.block_pairs]
    return by_pair.astype(np.float32)[features.of_ends]


def _with_sample(sums: IntArray | None, state: ShardState, of: Dimensions) -> IntArray:
    added = state.doc_topic.astype(np.min_scalar_type(MAX_SAMPLES * of.longest))
    return added if sums is None else np.add(added, sums, out=added, casting="unsafe")


def _save(path: Path, state: ShardState, sums: IntArray | None) -> None:
    saved = _SavedShard(state.topics, sums if sums is None else sums.astype(np.uint32))
    write_container(path, KIND, to_tree(saved))
