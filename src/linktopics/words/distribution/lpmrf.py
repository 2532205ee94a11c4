"""The fixed-length Poisson MRF (Inouye, Ravikumar and Dhillon 2015)."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.checks import as_seed, check_choice
from linktopics.base.errors import LinkTopicsError
from linktopics.base.threads import serial_map
from linktopics.words.distribution import checks
from linktopics.words.distribution.field import make_field, to_square
from linktopics.words.distribution.gibbs import gibbs_sweeps
from linktopics.words.distribution.graph import WordPair, strongest_pairs
from linktopics.words.distribution.multinomial import multinomial_log_partition
from linktopics.words.distribution.sampling import draw_documents
from linktopics.words.normaliser.bounds import eigenvalue_bound
from linktopics.words.normaliser.normaliser import Normaliser

_MOST_GIBBS_TOKENS = 10**8


class LPMRF:
    """A multinomial with pairwise dependencies. For counts x that add up to L,

        log P(x | L) = θᵀx + ω(L)·xᵀΦx − Σ log x_s! − A_L

    Parameters
    ----------
    theta : one number for each word.
    phi : a symmetric matrix with a zero diagonal, dense or sparse.
    length_scale : gives ω(L) = 1 / (1 + (L / length_scale)²). Without it ω = 1.
    random_state : the seed of the estimates of A_L, which makes them repeatable.
    """

    def __init__(
        self, theta: Any, phi: Any, *, length_scale: float | None = None, random_state: Any = 0
    ) -> None:
        self._theta = checks.as_theta(theta)
        field = make_field(self._theta, checks.as_phi(phi, len(self._theta)))
        scale = checks.positive("length_scale", length_scale)
        self._partition = Normaliser(field, scale, seed=as_seed(random_state))

    @classmethod
    def _of(cls, partition: Normaliser) -> Self:
        distribution = cls.__new__(cls)
        distribution._theta, distribution._partition = partition.field.theta, partition
        return distribution

    def __repr__(self) -> str:
        pairs = len(self._partition.field.phi.values) // 2
        local = ", local normaliser" if self.is_local else ""
        return f"<LPMRF: {len(self._theta)} words, {pairs} pairs{local}>"

    @property
    def theta(self) -> FloatArray:
        """A copy of θ."""
        return self._theta.copy()

    @property
    def phi(self) -> Sparse:
        """A sparse copy of Φ."""
        return to_square(self._partition.field.phi)

    @property
    def length_scale(self) -> float | None:
        return self._partition.length_scale

    @property
    def is_local(self) -> bool:
        """Whether A_L is the published local estimate, so that probabilities are overstated."""
        return self._partition.local is not None

    def logpmf(self, X: Any) -> Any:
        """log P(x | L) of one vector of counts, or of each row of a table."""
        single = X.ndim == 1 if sparse.issparse(X) else _is_flat(X)
        table = (X.reshape(1, -1) if sparse.issparse(X) else [X]) if single else X
        logs = self._partition.log_probabilities(checks.as_counts(table, len(self._theta)))
        return logs[0] if single else logs

    def pmf(self, X: Any) -> Any:
        return np.exp(self.logpmf(X))

    def log_partition(self, L: Any) -> Any:
        """A_L for one length or many: exact where there are few documents, else by annealing."""
        lengths = checks.as_lengths(L)
        return self._with_multinomial(lengths, self._partition.excess(lengths.ravel())[0])

    def log_partition_error(self, L: Any) -> Any:
        """The standard error of `log_partition`: 0 where it is exact, NaN where it is local."""
        lengths = checks.as_lengths(L)
        return self._partition.excess(lengths.ravel(), serial_map)[1].reshape(lengths.shape)[()]

    def log_partition_bounds(self, L: Any, *, upper: str = "entry") -> tuple[Any, Any]:
        """A lower bound on A_L, by Jensen's inequality at the highest mode, and an upper one.

        `upper="entry"` uses Φ's largest entry. `upper="eigenvalue"` is the paper's looser eq 13.
        """
        check_choice("upper", upper, ("entry", "eigenvalue"))
        lengths = checks.as_lengths(L)
        pairs = [self._partition.bounds(length) for length in lengths.ravel().tolist()]
        low, high = np.reshape(pairs, (-1, 2)).T
        if upper == "eigenvalue":
            high = eigenvalue_bound(self.phi, lengths.ravel(), self.length_scale)
        return self._with_multinomial(lengths, low), self._with_multinomial(lengths, high)

    def sample(self, n: int, L: int, *, random_state: Any = None) -> IntArray:
        """`n` documents of length `L`, as rows of counts. Each mode is visited in proportion."""
        length = int(checks.as_lengths(checks.whole("L", L, 0)))
        random = np.random.default_rng(as_seed(random_state))
        return draw_documents(self._partition, checks.whole("n", n, 0), length, random).toarray()

    def gibbs(self, X: Any, *, n_sweeps: int = 1, random_state: Any = None) -> IntArray:
        """Move each row of counts by the Gibbs sampler of eq 9, which rarely leaves its mode."""
        if _is_flat(X):
            return self.gibbs([X], n_sweeps=n_sweeps, random_state=random_state)[0]
        counts = checks.as_counts(X, len(self._theta))
        if counts.sum() > _MOST_GIBBS_TOKENS:
            raise LinkTopicsError(
                f"Gibbs sampling redraws tokens one by one, up to {_MOST_GIBBS_TOKENS:,} of them. "
                "Pass fewer documents, or use `sample`."
            )
        sweeps, seed = checks.whole("n_sweeps", n_sweeps, 0), as_seed(random_state)
        return gibbs_sweeps(
            self._partition.field, self.length_scale, counts, sweeps, seed
        ).toarray()

    def strongest_pairs(self, n: int | None = 10, *, word: int | None = None) -> list[WordPair]:
        """Records of `first`, `second` and `weight`: `n` positive pairs, then `n` negative.

        Words are column numbers. With `word`, only that word's pairs. None for `n` gives all.
        """
        if word is not None and checks.whole("word", word, 0) >= len(self._theta):
            raise LinkTopicsError(f"word is {word}. Use a column from 0 to {len(self._theta) - 1}.")
        return strongest_pairs(self.phi, None if n is None else checks.whole("n", n, 0), word)

    def _with_multinomial(self, lengths: IntArray, excess: FloatArray) -> Any:
        return (multinomial_log_partition(self._theta, lengths) + excess.reshape(lengths.shape))[()]


def _is_flat(table: Any) -> bool:
    try:
        return np.ndim(table) == 1
    except ValueError:  # Ragged rows, which `as_counts` explains.
        return False
