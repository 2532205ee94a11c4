"""The interface of a distribution over counts of a given length, and what its families share.

`CountDistribution`, `PresenceDistribution` and `DirichletMultinomial` implement `Distribution`.
Mixtures, topic models and the public `LPMRF` are written against it alone.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse.linalg import eigsh

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map

# Importance weights have heavy tails, and a run that lacks the heaviest is both too low and too
# sure of itself. With this factor on its error, 95% of runs on Classic3 lie within two errors.
HEAVY_TAIL_FACTOR = 1.5
MAX_ENUMERATED = 100_000  # documents. Summing so many costs about as much as annealing.
_MAX_DENSE_WORDS = 200  # up to here a dense eigensolver beats ARPACK


class PairEvidence(NamedTuple):
    """How well the documents bear out each pair. Arrays are (n_pairs,), ordered as `triu(Φ)`."""

    together: IntArray  # Documents with both words.
    expected: FloatArray  # As many as the documents' other words lead one to expect.
    chance: FloatArray  # As many as there would be, were the two words independent.
    evidence: FloatArray  # Standard deviations between `together` and `expected`.


class NormaliserTable(NamedTuple):
    """The log partition function by length, as in Figure 5 of the appendix of Inouye et al. 2015.

    Each field is a column. Values are A_L less what it would be without pairs.
    """

    length: IntArray
    lower_bound: FloatArray
    estimate: FloatArray
    standard_error: FloatArray
    upper_bound: FloatArray
    eigenvalue_bound: FloatArray
    local_estimate: FloatArray
    local_curve: FloatArray


class Distribution(Protocol):
    """P(x | L) over `n_words` words. Arguments have been checked already.

    `counts` is always an int64 CSR matrix of shape (n_documents, n_words), and `map_` spreads
    work over threads.
    """

    @property
    def theta(self) -> FloatArray:
        """θ, (n_words,)."""

    @property
    def phi(self) -> Sparse:
        """A copy of Φ, (n_words, n_words)."""

    @property
    def length_scale(self) -> float | None:
        """Where ω has fallen to a half, or None if it stays at 1."""

    @property
    def urn(self) -> FloatArray | None:
        """Each word's weight α in the Pólya urn, or None if repeats are not modelled."""

    @property
    def evidence(self) -> PairEvidence | None:
        """The evidence for each pair, where the fit measured it."""

    @property
    def is_local(self) -> bool:
        """Whether the normaliser is the published local estimate."""

    def log_probabilities(self, counts: Sparse, map_: Map, rough: bool = False) -> FloatArray:
        """log P(x | L). `rough` is within about 0.01 a token, for the inner loops of a fit."""

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        """A_L and its standard error, at each length."""

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        """Lower and upper bounds on A_L. `upper` uses Φ's largest "entry" or "eigenvalue"."""

    def table(self, mean_length: float, map_: Map) -> NormaliserTable:
        """A_L by every method, at the `table_lengths`."""

    def draw(self, lengths: IntArray, rng: np.random.Generator) -> Sparse:
        """A document of each length. `lengths` is not empty."""

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse:
        """The documents after sweeps of a Markov chain that leaves P(x | L) invariant."""


def table_lengths(mean_length: float) -> IntArray:
    """Up to 20 lengths, from a fifth of the mean to four times it."""
    return np.unique(np.round(np.linspace(0.2, 4, 20) * mean_length).clip(2)).astype(np.int64)


def largest_eigenvalue(phi: Sparse) -> float:
    """λ_max(Φ), for the upper bound of eq 13."""
    if not phi.nnz:
        return 0.0
    if phi.shape[0] <= _MAX_DENSE_WORDS:
        return float(np.linalg.eigvalsh(phi.toarray())[-1])
    start = np.random.default_rng(0).random(phi.shape[0])
    return float(eigsh(phi, k=1, which="LA", v0=start, return_eigenvectors=False)[0])


def resample(weights: FloatArray, count: int, rng: np.random.Generator) -> IntArray:
    """`count` indices by systematic resampling, which copies each as few times as it can."""
    points = (rng.random() + np.arange(count)) / count
    return np.searchsorted(np.cumsum(weights / weights.sum())[:-1], points)
