"""The Dirichlet-multinomial as a law: repeats, and no pairs."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.field import lengths_of
from linktopics.words.normaliser.table import NormaliserTable, table_lengths
from linktopics.words.polya.urn import draw_urn, log_urn, log_ways


class UrnLaw:
    """log P(x | L) = Σ log Γ(x_s + α_s) / (Γ(α_s)·x_s!) − A_L. See `Law` for the methods."""

    length_scale, evidence, is_local = None, None, False

    def __init__(self, urn: FloatArray) -> None:
        self.urn, self.theta = urn, np.log(urn / urn.sum())

    @property
    def phi(self) -> Sparse:
        return sparse.csr_array((len(self.urn),) * 2)

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        return log_urn(counts, self.urn)

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        return log_ways(lengths, self.urn.sum()), np.zeros(len(lengths))

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        return log_ways(lengths, self.urn.sum()), log_ways(lengths, self.urn.sum())

    def table(self, mean_length: float, run: Map) -> NormaliserTable:
        lengths = table_lengths(mean_length)
        return NormaliserTable(lengths, *np.zeros((7, len(lengths))))

    def draw(self, lengths: IntArray, random: np.random.Generator) -> Sparse:
        rows = [sparse.csr_array(draw_urn(one, self.urn, random)[np.newaxis]) for one in lengths]
        return sparse.vstack(rows, format="csr")

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse:
        """Exact draws are as cheap as a sweep."""
        if not n_sweeps or not counts.shape[0]:
            return counts
        return self.draw(lengths_of(counts), np.random.default_rng(seed))
