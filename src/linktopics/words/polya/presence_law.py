"""The default law. With b the words that are present, and n their number,

    P(x | L) = P(n | L) · exp(θᵀb + ω(n)·bᵀΦb − A_n) · P(x − b | b, L)

The middle factor is the LPMRF of Inouye et al. 2015 on sets of words. The last is a Pólya urn that
deals the L − n repeats among the words present. The outer two are exact, so the one normaliser to
be estimated depends on n alone.
"""

from dataclasses import dataclass

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map, serial_map
from linktopics.words.distribution.field import lengths_of, pair_weight, to_square
from linktopics.words.distribution.graph import PairEvidence
from linktopics.words.normaliser.bounds import largest_eigenvalue
from linktopics.words.normaliser.table import NormaliserTable, table_lengths
from linktopics.words.polya.draws import deal_repeats, draw_sets, move_sets
from linktopics.words.polya.ladder import Ladder, log_symmetric_sums
from linktopics.words.polya.urn import log_urn
from linktopics.words.polya.variety import log_varieties, size_chances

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
