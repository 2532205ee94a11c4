"""The default distribution, whose pairs act on the presence of words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import rel_entr, softmax

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel, new_stream
from linktopics.base.threads import Map, serial_map
from linktopics.words.field import (
    Field,
    PairEvidence,
    Rows,
    add_row,
    lengths_of,
    pair_weight,
    to_rows,
    to_square,
    upper_pairs,
)
from linktopics.words.normaliser import NormaliserTable, largest_eigenvalue, table_lengths
from linktopics.words.polya import draw_urn, log_urn, log_varieties, size_chances
from linktopics.words.presence_normaliser import (
    Ladder,
    all_sets,
    as_present,
    empty_sets,
    fill,
    log_symmetric_sums,
    resample,
    shake,
    wander,
)

# Draws from the default law: first a set of words, then their repeats.

_SWEEPS = 8
_DRAWS_PER_CHAIN = 4


def draw_sets(ladder: Ladder, sizes: IntArray, random: np.random.Generator) -> Sparse:
    """Exact where the sets of a size can be listed; otherwise from growing populations."""
    n_words = len(ladder.field.theta)
    rows, drawn = [np.flatnonzero(sizes == 0)], []
    drawn.append(sparse.csr_array((len(rows[0]), n_words), dtype=np.int64))
    listed = [size for size in np.unique(sizes).tolist() if size and ladder.is_enumerable(size)]
    for size in listed:
        rows.append(np.flatnonzero(sizes == size))
        every = all_sets(n_words, size)
        chances = softmax(ladder.log_weights(every))
        drawn.append(every[random.choice(len(chances), len(rows[-1]), p=chances)])
    waiting = np.flatnonzero(~np.isin(sizes, [0, *listed]))
    with progress.task("Sampling", len(waiting)) as advance:
        for first in range(0, len(waiting), most := _DRAWS_PER_CHAIN * ladder.n_chains):
            batch = waiting[first : first + most]
            for size, present in _grown(ladder, sizes[batch], random):
                rows.append(batch[sizes[batch] == size])
                drawn.append(present)
            advance(len(batch))
    return sparse.vstack(drawn, format="csr")[np.argsort(np.concatenate(rows))]


def _grown(
    ladder: Ladder, sizes: IntArray, random: np.random.Generator
) -> Iterator[tuple[int, Sparse]]:
    """As one population passes each size, sets are picked by weight, and sweeps part the copies."""
    stream = new_stream(int(random.integers(2**63)))
    for size, (sets, logs) in enumerate(ladder.climb(2 * ladder.n_chains, sizes.max(), random), 1):
        if count := np.count_nonzero(sizes == size):
            chosen = sets.take(random.permutation(resample(softmax(logs), int(count), random)))
            weight = float(pair_weight(size, ladder.length_scale))
            shake(ladder.field, chosen, size, weight, _SWEEPS * size, stream)
            yield size, as_present(chosen.words[:, :size], len(ladder.field.theta))


def move_sets(
    ladder: Ladder,
    variety: FloatArray,
    counts: Sparse,
    largest: int,
    n_sweeps: int,
    random: np.random.Generator,
) -> Sparse:
    """Each document's words after sweeps that redraw them, and add and drop some."""
    field, stream = ladder.field, new_stream(int(random.integers(2**63)))
    n_words, sums = len(field.theta), ladder.values(largest, serial_map)[: largest + 1]
    weights, moved = pair_weight(np.arange(largest + 1), ladder.length_scale), []
    for (first, end), length in zip(pairwise(counts.indptr), lengths_of(counts), strict=True):
        sets, chances = empty_sets(field, 1, largest), size_chances(variety, length, n_words)
        fill(field, sets, counts.indices[np.newaxis, first:end].astype(np.int64))
        logs = np.log(chances[: largest + 1].clip(math.ulp(0))) - sums[: len(chances)]
        moves = n_sweeps * min(int(length), n_words)
        size = wander(field, sets, int(end - first), weights, logs, moves, stream)
        moved.append(as_present(sets.words[:, :size], n_words))
    return sparse.vstack(moved, format="csr")


def deal_repeats(
    present: Sparse, lengths: IntArray, urn: FloatArray, random: np.random.Generator
) -> Sparse:
    counts = present.copy()
    for (first, end), length in zip(pairwise(counts.indptr), lengths.tolist(), strict=True):
        if repeats := length - int(end - first):
            counts.data[first:end] += draw_urn(repeats, urn[counts.indices[first:end]], random)
    return counts


# The default law. With b the words that are present, and n their number,
#
#     P(x | L) = P(n | L) · exp(θᵀb + ω(n)·bᵀΦb − A_n) · P(x − b | b, L)
#
# The middle factor is the LPMRF of Inouye et al. 2015 on sets of words. The last is a Pólya urn
# that
# deals the L − n repeats among the words present. The outer two are exact, so the one normaliser to
# be estimated depends on n alone.

_TAIL = 1e-4  # A mean over sizes leaves out the largest, up to this probability.


@dataclass
class PresenceLaw:
    """See `Law` for the methods. For a length, A_L is the mean of A_n under P(n | L)."""

    ladder: Ladder
    variety: FloatArray
    urn: FloatArray
    evidence: PairEvidence | None = None
    is_local = False

    @property
    def theta(self) -> FloatArray:
        return self.ladder.field.theta

    @property
    def phi(self) -> Sparse:
        return to_square(self.ladder.field.phi)

    @property
    def length_scale(self) -> float | None:
        return self.ladder.length_scale

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        present, repeats = first_uses(counts)
        sizes = lengths_of(present)
        return (
            log_varieties(self.variety, sizes, lengths_of(counts), len(self.urn))
            + self.ladder.log_weights(present)
            - self.ladder.values(int(sizes.max(initial=0)), run, rough)[sizes]
            + log_urn(repeats, self.urn, present)
        )

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        chances = self._size_chances(lengths)
        values, errors = self.ladder.up_to(_largest(chances), serial_map).T
        return _means(chances, values), _means(chances, errors)

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        chances = self._size_chances(lengths)
        base = log_symmetric_sums(self.theta, _largest(chances))
        low, by_entry, by_eigenvalue = self._pair_bounds(_largest(chances))
        high = by_entry if upper == "entry" else by_eigenvalue
        return _means(chances, base + low), _means(chances, base + high)

    def table(self, mean_length: float, run: Map) -> NormaliserTable:
        """A fit has no modes that growth misses, so the local estimate is the estimate."""
        lengths = table_lengths(mean_length)
        chances = self._size_chances(lengths)
        top = _largest(chances)
        values, errors = self.ladder.up_to(top, run)[: top + 1].T
        sizes, excess = np.arange(top + 1), values - log_symmetric_sums(self.theta, top)
        columns = (excess, errors, pair_weight(sizes, self.length_scale) * sizes**2)
        estimate, error, shape, low, high, loosest = (
            _means(chances, column) for column in (*columns, *self._pair_bounds(top))
        )
        estimate = estimate.clip(low, high)
        curve = shape * np.max((estimate + 2 * error) / shape)
        return NormaliserTable(lengths, low, estimate, error, high, loosest, estimate, curve)

    def draw(self, lengths: IntArray, random: np.random.Generator) -> Sparse:
        sizes = np.zeros_like(lengths)
        for length in np.unique(lengths).tolist():
            chances, rows = size_chances(self.variety, length, len(self.urn)), lengths == length
            sizes[rows] = random.choice(len(chances), rows.sum(), p=chances)
        return deal_repeats(draw_sets(self.ladder, sizes, random), lengths, self.urn, random)

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse:
        if not n_sweeps or not counts.nnz:
            return counts
        lengths, random = lengths_of(counts), np.random.default_rng(seed)
        largest = max(np.diff(counts.indptr).max(), _largest(self._size_chances(lengths)))
        present = move_sets(self.ladder, self.variety, counts, int(largest), n_sweeps, random)
        return deal_repeats(present, lengths, self.urn, random)

    def _size_chances(self, lengths: IntArray) -> list[FloatArray]:
        each = (size_chances(self.variety, length, len(self.urn)) for length in lengths.tolist())
        heads = (one[: np.searchsorted(one.cumsum(), 1 - _TAIL) + 1] for one in each)
        return [head / head.sum() for head in heads]

    def _pair_bounds(self, top: int) -> FloatArray:
        """On ω·bᵀΦb at each size: from below, from above, and by eq 13 with ‖b‖² = n."""
        sizes, phi = np.arange(top + 1), self.phi
        low, high = (
            np.minimum((sizes - 1) * one.data.max(initial=0), largest_eigenvalue(one))
            for one in (-phi, phi)
        )
        loosest = np.full(top + 1, largest_eigenvalue(phi))
        return pair_weight(sizes, self.length_scale) * sizes * np.array([-low, high, loosest])


def first_uses(counts: Sparse) -> tuple[Sparse, Sparse]:
    """b, and the repeats x − b."""
    present = counts.sign()
    return present, counts - present


def _largest(chances: list[FloatArray]) -> int:
    return max(map(len, chances), default=1) - 1


def _means(chances: list[FloatArray], by_size: FloatArray) -> FloatArray:
    return np.array([one @ by_size[: len(one)] for one in chances])


# How strongly the documents bear out each fitted pair, given the other words in them.
#
# The cap makes the largest weights all alike. So each pair is taken out of the model in turn, and
# the documents that hold both words are compared with the number that the rest of it expects.

_STEPS = 30


def weigh_pairs(field: Field, length_scale: float | None, present: Sparse) -> PairEvidence:
    """The evidence is the root of the binomial deviance, averaged over a pair's two directions."""
    phi = to_square(field.phi)
    upper = upper_pairs(phi)
    if not upper.nnz:
        return PairEvidence(np.zeros(0, np.int64), *np.zeros((3, 0)))
    weights = pair_weight(lengths_of(present), length_scale)
    absent = 1 - present.sum(axis=0) / (present.shape[0] + 1)
    seen, foreseen = (
        sparse.csr_array((values, phi.indices, phi.indptr), phi.shape)
        for values in _meetings(field, to_rows(present), weights, absent)
    )
    ends = np.array([upper.row, upper.col])
    holding, together = present.sum(axis=0)[ends], seen[ends[0], ends[1]]
    expected = np.array([foreseen[ends[0], ends[1]], foreseen[ends[1], ends[0]]])
    expected = expected.clip(1e-3, np.maximum(holding - 1e-3, 1e-3))
    # Yates's half a document keeps two meetings of two rare words from leading the list.
    nearer = together - np.clip(together - expected, -0.5, 0.5)
    deviance = rel_entr(nearer, expected) + rel_entr(holding - nearer, holding - expected)
    deviance /= absent[ends]  # Each word's own total is known, which leaves less room to differ.
    mean = expected.mean(axis=0)
    evidence = np.sqrt(deviance.sum(axis=0).clip(0)) * (upper.data * (together - mean) > 0)
    chance = holding.prod(axis=0) / present.shape[0]
    return PairEvidence(together.astype(np.int64), mean, chance, evidence)


@kernel
def _meetings(field: Field, documents: Rows, weights: FloatArray, absent: FloatArray) -> FloatArray:
    """For each entry (s, t) of Φ, the documents with s that have t, and that would without Φ_st.

    The pair's mean pull stays, so that t is as common overall as it was. What the model misses of
    t's own total is no evidence for a pair, so the documents share that out by their variances.
    """
    theta, phi = field
    meetings, variances = np.zeros((2, len(phi.values))), np.zeros(len(phi.values))
    odds, present = np.empty(len(theta)), np.zeros(len(theta))
    missed, spreads = np.zeros(len(theta)), np.zeros(len(theta))  # Of each word's total.
    for document, weight in enumerate(weights):
        words = documents.columns[documents.starts[document] : documents.starts[document + 1]]
        for word in range(len(theta)):  # A slice's assignment takes seconds to compile.
            odds[word] = theta[word]
        for word in words:
            add_row(phi, word, 2 * weight, odds)
            present[word] = 1.0
        for word in range(len(odds)):
            odds[word] = math.exp(min(max(odds[word], -200.0), 200.0))
        level = _level(odds, len(words))
        for word in range(len(odds)):
            chance = level * odds[word] / (1 + level * odds[word])
            missed[word] += present[word] - chance
            spreads[word] += chance / (1 + level * odds[word])
        for word in words:
            # Given this word, the others share one place fewer.
            room = (len(words) - 1) / (len(words) - 1 + 1 / (1 + level * odds[word]))
            for entry in range(phi.starts[word], phi.starts[word + 1]):
                other = phi.columns[entry]
                pull = 2 * weight * phi.values[entry] * absent[word]
                without = room * level * odds[other] * math.exp(-pull)
                meetings[0, entry] += present[other]
                meetings[1, entry] += without / (1 + without)
                variances[entry] += without / (1 + without) ** 2
        present[:] = 0.0
    for entry in range(len(variances)):
        other = phi.columns[entry]
        meetings[1, entry] += missed[other] * min(variances[entry] / (spreads[other] + 1e-300), 1.0)
    return meetings


@kernel(inline=True)
def _level(odds: FloatArray, size: int) -> float:
    """The factor on the odds at which `size` words are expected. Newton's steps rise to it."""
    level = 0.0
    for _ in range(_STEPS):
        total, slope = 0.0, 0.0
        for word in range(len(odds)):
            absent = 1 / (1 + level * odds[word])
            total, slope = total + 1 - absent, slope + odds[word] * absent * absent
        if size - total < 1e-3 * size:
            break
        level += (size - total) / slope
    return level
