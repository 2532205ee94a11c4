"""What the ranker learns from: each hidden link, among a weighted sample of its rivals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import features
from linktopics.ranking.index.graph import WalkGraph
from linktopics.ranking.index.index import Index
from linktopics.ranking.index.inputs import Newcomers, OptionalInputs
from linktopics.ranking.index.new_profiles import NewProfiles
from linktopics.ranking.index.products import entries_at, strongest
from linktopics.ranking.index.rows import padded, with_values
from linktopics.ranking.search.candidates import candidates
from linktopics.ranking.signals.versions import EFFORT, NEWEST, SIGNALS
from linktopics.ranking.training.rounds import Round

# The columns of an example: candidates, which are the hardest rivals, and then targets drawn at
# random, whose first places the hidden links take.
_CANDIDATES, _DRAWN, _MOST_LINKS = 24, 40, 12
_QUERIES_PER_BATCH = 600
# This share of the held-out documents is asked about again, cut to the few words that people type.
_BRIEF, _BRIEF_TOKENS = 0.2, (3, 20)
# This share of them comes without its title, as a bare text or a row of counts does.
_UNTITLED = 0.25


class Examples(NamedTuple):
    names: list[str]
    documents: IntArray  # each query's row in the collection
    targets: IntArray  # queries × targets, likewise
    inputs: FloatArray  # queries × targets × features
    linked: BoolArray  # queries × outputs × targets
    rivals: FloatArray  # likewise: how many unlinked documents a target stands for
    is_new: BoolArray  # for each query

    @classmethod
    def joined(cls, parts: "list[Examples]") -> "Examples":
        arrays = zip(*(part[1:] for part in parts), strict=True)
        return cls(parts[0].names, *map(np.concatenate, arrays))


def examples(
    round_: Round, index: Index, optional: OptionalInputs, most: int, rng: np.random.Generator
) -> Iterator[Examples]:
    """Ask about up to `most` held-out and `most` fitted documents that have hidden links.

    `index` holds the round's kept documents, and `optional` the inputs of the held-out ones.
    """
    n, m = len(index), round_.new_counts.shape[0]
    own_links = round_.shown[n:, :n], round_.shown[:n, n:].T.tocsr()
    among = sparse.csr_array((m, m), dtype=np.int32)
    optional = optional._replace(references=None)  # As in use, where only fitted ones have any.
    new, brief = (
        NewProfiles(index, Newcomers(counts, *own_links, among, known))
        for counts, known in (
            (round_.new_counts, optional._replace(titles=_some_titles(optional.titles, rng))),
            (_shortened(round_.new_counts, rng), optional._replace(titles=None, mentions=None)),
        )
    )
    hidden = WalkGraph(round_.hidden)
    # A fitted document is asked about as in use: with no new documents among its targets.
    among_fitted = WalkGraph(round_.hidden[:n, :n])
    for side, truth, share in ((None, among_fitted, 1), (new, hidden, 1), (brief, hidden, _BRIEF)):
        first = 0 if side is None else n
        asked = rng.permutation(first + np.flatnonzero(truth.degree[first:]))[:most]
        rows = np.sort(asked[: round(share * len(asked))])
        for start in range(0, len(rows), _QUERIES_PER_BATCH):
            queries = Queries(index, side, rows[start : start + _QUERIES_PER_BATCH], EFFORT[NEWEST])
            yield _ask(queries, truth, round_.order, rng)


def _some_titles(titles: Sparse | None, rng: np.random.Generator) -> Sparse | None:
    if titles is None:
        return None
    kept = rng.random(titles.shape[0]) >= _UNTITLED
    return sparse.diags_array(kept.astype(np.int32), dtype=np.int32, format="csr") @ titles


def _shortened(counts: Sparse, rng: np.random.Generator) -> Sparse:
    chances = rng.uniform(*_BRIEF_TOKENS, counts.shape[0]) / np.maximum(counts.sum(axis=1), 1)
    short = counts.copy()
    short.data[:] = rng.binomial(counts.data, np.repeat(chances.clip(0, 1), np.diff(counts.indptr)))
    short.eliminate_zeros()
    return short


def _ask(queries: Queries, truth: WalkGraph, order: IntArray, rng: np.random.Generator) -> Examples:
    ways = ("out", "in") if queries.index.directed else ("both",)
    targets, placed, weights = _targets(queries, truth.both[queries.rows], ways[0], rng)
    true = np.stack([entries_at(truth.towards(w)[queries.rows], targets) > 0 for w in ways], 1)
    known = np.stack([queries.is_linked(targets, way) for way in ways], 1)
    columns = features(SIGNALS[NEWEST], queries, targets)
    inputs = np.stack(np.broadcast_arrays(*columns.values()), axis=-1)
    rivals = weights[:, None, :] * ~(true | known)
    ends = order[queries.rows], order[targets]
    is_new = queries.rows >= len(queries.index)
    return Examples(list(columns), *ends, inputs, true & placed[:, None, :], rivals, is_new)


def _targets(
    queries: Queries, true: Sparse, way: str, rng: np.random.Generator
) -> tuple[IntArray, BoolArray, FloatArray]:
    """The targets, the places that hold hidden links, and the weight of each other place."""
    targets = rng.integers(queries.size, size=(len(queries.rows), _CANDIDATES + _DRAWN))
    is_hard, placed = np.zeros((2, *targets.shape), bool)
    hard, real = candidates(queries, _CANDIDATES, way)
    targets[:, : hard.shape[1]][real], is_hard[:, : hard.shape[1]] = hard[real], real
    links, chosen = padded(strongest(with_values(true, 1 + rng.random(true.nnz)), _MOST_LINKS))
    span = slice(_CANDIDATES, _CANDIDATES + links.shape[1])
    targets[:, span][chosen > 0], placed[:, span] = links[chosen > 0], chosen > 0
    drawn = ~is_hard & ~placed
    weights = drawn * (queries.size / drawn.sum(axis=1, keepdims=True))
    # A draw that repeats a candidate would count it twice.
    weights[((targets[:, :, None] == hard[:, None, :]) & real[:, None, :]).any(axis=2)] = 0
    return targets, placed, (weights + is_hard).astype(np.float32)
