"""The paper's distribution, whose pairs act on counts (Inouye et al. 2015)."""

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.field import to_square
from linktopics.words.distribution.gibbs import gibbs_sweeps
from linktopics.words.distribution.multinomial import multinomial_log_partition
from linktopics.words.distribution.sampling import draw_documents
from linktopics.words.normaliser.bounds import eigenvalue_bound
from linktopics.words.normaliser.normaliser import Normaliser
from linktopics.words.normaliser.table import NormaliserTable, tabulate


class CountLaw:
    """log P(x | L) = θᵀx + ω(L)·xᵀΦx − Σ log x_s! − A_L. See `Law` for the methods.

    `theta` is θ as a user gave it, where that is not shifted as the normaliser's is.
    """

    urn, evidence = None, None

    def __init__(self, normaliser: Normaliser, theta: FloatArray | None = None) -> None:
        self.normaliser, self.length_scale = normaliser, normaliser.length_scale
        self.theta = normaliser.field.theta if theta is None else theta

    @property
    def phi(self) -> Sparse:
        return to_square(self.normaliser.field.phi)

    @property
    def is_local(self) -> bool:
        return self.normaliser.local is not None

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        return self.normaliser.log_probabilities(counts, run, rough)

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        excess, errors = self.normaliser.excess(lengths)
        return multinomial_log_partition(self.theta, lengths) + excess, errors

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        low, high = np.reshape(list(map(self.normaliser.bounds, lengths.tolist())), (-1, 2)).T
        if upper == "eigenvalue":
            high = eigenvalue_bound(self.phi, lengths, self.length_scale)
        base = multinomial_log_partition(self.theta, lengths)
        return base + low, base + high

    def table(self, mean_length: float, run: Map) -> NormaliserTable:
        return tabulate(self.normaliser, mean_length, run)

    def draw(self, lengths: IntArray, random: np.random.Generator) -> Sparse:
        drawn = []
        with progress.task("Sampling", len(lengths)) as advance:
            for length, count in np.transpose(np.unique(lengths, return_counts=True)).tolist():
                drawn.append(draw_documents(self.normaliser, count, length, random))
                advance(count)
        return sparse.vstack(drawn, format="csr")[np.argsort(np.argsort(lengths, kind="stable"))]

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse:
        return gibbs_sweeps(self.normaliser.field, self.length_scale, counts, n_sweeps, seed)
