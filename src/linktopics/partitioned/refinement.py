"""Every document's community, by expectation-maximisation over all the partitions.

The search runs on the sample. From its result, `refine` iterates the joint model's own E step
(`communities.inference`) on each partition. The client adds up their statistics for the M step,
and a shuffle carries the messages of belief propagation along the links. Here a link has neither a
direction nor a weight.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from distributed import Future
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.threads import Map, serial_map
from linktopics.communities.belief_propagation import (
    MAX_BELIEFS,
    Affinity,
    Beliefs,
    HalfEdges,
    IncomingMessages,
    estimate_affinity,
)
from linktopics.communities.inference import (
    Estimates,
    TextWeighting,
    e_step,
    em_step,
    initial_state,
)
from linktopics.communities.joint_model import (
    MeanDirections,
    ObservedData,
    TermScale,
    View,
    concentration,
)
from linktopics.communities.levels import Communities
from linktopics.communities.stubs import MIN_STUB_CONFIDENCE, Stubs, find_stubs
from linktopics.partitioned.partition_reading import ReadPartitions
from linktopics.partitioned.partition_tables import column, matrix, neighbours, positions, shuffle
from linktopics.topics.dask_workers import Workers

# Each iteration costs a shuffle of every link, and the first few move nearly all who will.
_MAX_ITERATIONS, _TOLERANCE = 8, 0.01


class CommunityCounts(NamedTuple):
    """Of the whole collection, by the numbers that the sample's search gave."""

    sizes: IntArray  # (L,) placed documents
    tokens: IntArray  # (L,) of all documents
    links: IntArray  # (L, L) from row to column
    pairs: IntArray  # (L, L) linked pairs, at both their ends


class _Part(NamedTuple):
    """What no iteration changes of one partition."""

    view: View
    stubs: Stubs
    linked: Sparse  # from `neighbours`
    numbers: IntArray

    def __sizeof__(self) -> int:
        return 16 * self.view.vectors.nnz + 8 * self.linked.nnz


class _Statistics(NamedTuple):
    """What the M step needs. Each field adds up over the partitions."""

    sums: FloatArray  # as in `MeanDirections`
    sizes: FloatArray
    moments: FloatArray | float = 0
    weights: FloatArray | float = 0
    n_moved: int = 0


class _Broadcast(NamedTuple):
    """What the client tells every partition before an E step."""

    sums: FloatArray
    sizes: FloatArray
    concentration: float
    affinity: Affinity
    weighting: TextWeighting


def refine(
    read: ReadPartitions,
    sample: ObservedData,
    numbers: IntArray,
    found: Communities,
    workers: Workers,
    map_: Map,
) -> tuple[list[Future], CommunityCounts, IntArray]:
    """Place every document, starting from the communities `found` for the sample's `numbers`.

    Returns the tables with the columns `community` and `placed`, their counts, and the number of
    one placed document for each community that has any.
    """
    weighting = TextWeighting(found.text_weight, found.embedding_weight, found.centred)
    state = em_step(sample, initial_state(sample, found.labels, weighting), map_)
    kappa, affinity = sum(state.concentrations or []), state.affinity
    labels, starts = np.where(found.placed, found.labels, -1), read.starts
    parts = workers.each(_prepared, read.tables, workers.send(sample.words.scale))
    given = workers.send((numbers, labels))
    results = workers.each(_started, parts, given, state.n_groups, weighting, starts)
    with progress.task("Placing every document", _MAX_ITERATIONS) as advance:
        for iteration in range(_MAX_ITERATIONS + 1):
            beliefs, sent, statistics = (workers.field(results, place) for place in range(3))
            arrived = shuffle(workers, sent, len(parts), "edge")
            del results, sent
            total: _Statistics = workers.fetch(workers.reduce(_added, statistics))
            if iteration:
                advance(1)
                kappa = concentration(np.asarray(total.moments)[0])
                affinity = estimate_affinity(np.asarray(total.weights), state.prior_strength)
            is_settled = iteration and total.n_moved <= _TOLERANCE * starts[-1]
            if is_settled or iteration == _MAX_ITERATIONS:
                break
            step = workers.send(_Broadcast(total.sums, total.sizes, kappa, affinity, weighting))
            results = workers.each(_iterated, parts, beliefs, arrived, step, starts)
    results = workers.each(_labelled, read.tables, parts, beliefs, arrived, state.n_groups)
    counts = workers.fetch(workers.reduce(_added, workers.field(results, 1)))
    members = np.max(workers.gather(workers.field(results, 2)), axis=0)
    return workers.field(results, 0), counts, members[members >= 0]


def _added(*parts: NamedTuple) -> NamedTuple:
    return parts[0]._make(map(sum, zip(*parts, strict=True)))


def _prepared(table: pa.Table, scale: TermScale) -> _Part:
    counts, linked = matrix(table, "words", len(scale.is_shared)), neighbours(table)
    by_text = find_stubs(counts, sparse.csr_array((len(table),) * 2, dtype=np.int32))
    is_unlinked: BoolArray = np.diff(linked.indptr) == 0
    stubs = Stubs(*(flags & is_unlinked for flags in by_text))
    return _Part(scale.view(counts), stubs, linked, column(table, "number"))


def _started(
    part: _Part,
    given: tuple[IntArray, IntArray],
    n_groups: int,
    weighting: TextWeighting,
    starts: IntArray,
) -> tuple[Beliefs, pa.Table, _Statistics]:
    """The sample's documents are certain of their labels, and the others believe nothing yet."""
    places = positions(part.numbers, given[0])
    beliefs = Beliefs.from_labels(np.where(places >= 0, given[1][places], -1))
    messages = np.repeat(beliefs.probabilities, np.diff(part.linked.indptr), axis=0)
    statistics = _summed(part, beliefs, n_groups, weighting)
    return beliefs, _addressed(part, beliefs, messages, starts), statistics


def _iterated(
    part: _Part, before: Beliefs, arrived: pa.Table, step: _Broadcast, starts: IntArray
) -> tuple[Beliefs, pa.Table, _Statistics]:
    sums, centred = step.sums, step.weighting.centred
    norms, offsets = np.einsum("vl,vl->l", sums, sums), part.view.mean * np.float32(centred) @ sums
    directions = MeanDirections(_shaping(part, before), sums, norms, offsets, centred)
    estimates = Estimates(step.sizes, [directions], [step.concentration], step.weighting)
    # Each half-edge has its own copy of the far end's groups and message.
    own, ones = np.arange(part.linked.nnz, dtype=np.uint32), np.ones(part.linked.nnz, np.int8)
    starts_ = part.linked.indptr.astype(np.int64)
    edges = HalfEdges(starts_, own, own, np.zeros(len(own), np.uint8), ones, 1.0)
    incoming = IncomingMessages(edges, *_unpacked(arrived), step.affinity)
    found = e_step([part.view], part.stubs.is_stub, incoming, estimates, serial_map)
    statistics = _summed(part, found.beliefs, len(step.sizes), step.weighting)._replace(
        moments=found.moments,
        weights=found.weights,
        n_moved=int(np.count_nonzero(found.beliefs.labels != before.labels)),
    )
    return found.beliefs, _addressed(part, found.beliefs, found.messages, starts), statistics


def _shaping(part: _Part, beliefs: Beliefs) -> Beliefs:
    return beliefs._replace(probabilities=beliefs.probabilities * ~part.stubs.is_stub[:, None])


def _summed(part: _Part, beliefs: Beliefs, n_groups: int, weighting: TextWeighting) -> _Statistics:
    members = _shaping(part, beliefs)
    sums = part.view.directions(members, n_groups, weighting.centred, serial_map).sums
    return _Statistics(sums, members.expected_sizes(n_groups))


def _addressed(part: _Part, beliefs: Beliefs, messages: FloatArray, starts: IntArray) -> pa.Table:
    """A row for each half-edge. Sorted by `edge`, those that arrive are in their twins' order."""
    rows, others = part.linked.tocoo().coords

    def packed(values: np.ndarray, dtype: type) -> np.ndarray:
        padding = (0, 0), (0, MAX_BELIEFS - values.shape[1])
        return np.pad(values.astype(dtype), padding).view(np.uint64).ravel()

    return pa.table(
        {
            "to": np.searchsorted(starts, others, "right").astype(np.int32) - 1,
            "edge": (others.astype(np.int64) << 32) + part.numbers[rows],
            "groups": packed(beliefs.groups, np.uint16)[rows],
            "message": packed(messages, np.float16),
        }
    )


def _unpacked(arrived: pa.Table) -> tuple[IntArray, FloatArray]:
    groups = column(arrived, "groups").view(np.uint16).astype(np.int32)
    messages = column(arrived, "message").view(np.float16).astype(np.float32)
    return groups.reshape(-1, MAX_BELIEFS), messages.reshape(-1, MAX_BELIEFS)


def _labelled(
    table: pa.Table, part: _Part, beliefs: Beliefs, arrived: pa.Table, n_groups: int
) -> tuple[pa.Table, CommunityCounts, IntArray]:
    labels, (is_stub, is_blank) = beliefs.labels, part.stubs
    placed = ~is_stub | (~is_blank & (beliefs.probabilities[:, 0] > MIN_STUB_CONFIDENCE))
    cells = labels[part.linked.tocoo().row] * n_groups + _unpacked(arrived)[0][:, 0]
    links, pairs = (
        np.bincount(own, minlength=n_groups**2).reshape(n_groups, n_groups)
        for own in (cells[part.linked.data != 2], cells)
    )
    tokens = np.bincount(labels, matrix(table, "words").sum(axis=1), n_groups).astype(np.int64)
    counts = CommunityCounts(np.bincount(labels[placed], minlength=n_groups), tokens, links, pairs)
    members = np.full(n_groups, -1)
    np.maximum.at(members, labels[placed], part.numbers[placed])
    table = table.append_column("community", pa.array(labels))
    return table.append_column("placed", pa.array(placed)), counts, members
