"""`LPMRF`: one fixed-length Poisson MRF (Inouye, Ravikumar and Dhillon 2015), as users call it.

The class checks its arguments and hands them to a `Distribution`. The checks below it also guard
the estimators and the model files, so that kernels can trust what they are given.
"""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError, as_seed, check_choice
from linktopics.base.threads import serial_map
from linktopics.corpus import inputs
from linktopics.words.count_distribution import CountDistribution
from linktopics.words.distribution import MAX_LENGTH, Distribution, make_field
from linktopics.words.word_graph import WordPair, strongest_pairs

_MAX_PARAMETER = 1e6  # so that no sum over a document overflows
_MAX_GIBBS_TOKENS = 10**8  # the Gibbs sampler lists every token in memory


class LPMRF:
    """A multinomial with pairwise dependencies. For counts x that add up to L,

        log P(x | L) = θᵀx + ω(L)·xᵀΦx − Σ log x_s! − A_L

    The `distributions_` of a fitted model are of this class too. Those with `repeat_weights` model
    repeats apart: θ, Φ and ω then act on which words are present, and A_L is a mean over their
    number. The manual's page on the model has their formula.

    Parameters
    ----------
    theta : array of shape (n_words,)
        The words' log rates.
    phi : dense or sparse array of shape (n_words, n_words)
        Symmetric, with a zero diagonal. Positive entries attract, and negative ones exclude.
    length_scale : float, optional
        Gives ω(L) = 1 / (1 + (L / length_scale)²). Without it ω = 1.
    random_state : int, generator or None
        The seed of the estimates of A_L, which makes them repeatable.

    Examples
    --------
    >>> dist = LPMRF([0, 0, 0], [[0, 0.5, 0], [0.5, 0, 0], [0, 0, 0]])
    >>> dist.pmf([[1, 1, 0], [1, 0, 1]]).round(3)
    array([0.437, 0.161])
    >>> dist.sample(2, 5, random_state=0).sum(axis=1)
    array([5, 5])
    >>> dist.strongest_pairs()
    [WordPair(first=0, second=1, weight=0.5)]
    """

    def __init__(
        self, theta: Any, phi: Any, *, length_scale: float | None = None, random_state: Any = 0
    ) -> None:
        theta = as_theta(theta)
        field = make_field(theta, as_phi(phi, len(theta)))
        scale = positive("length_scale", length_scale)
        distribution = CountDistribution(field, scale, seed=as_seed(random_state))
        distribution.theta = theta
        self._distribution: Distribution = distribution

    @classmethod
    def _of(cls, distribution: Distribution) -> Self:
        """Wrap a fitted distribution, which needs no checks."""
        wrapper = cls.__new__(cls)
        wrapper._distribution = distribution
        return wrapper

    def __repr__(self) -> str:
        local = ", local normaliser" if self.is_local else ""
        repeats = "" if self._distribution.urn is None else ", with repeats"
        return f"<LPMRF: {self._n_words} words, {self.phi.nnz // 2} pairs{repeats}{local}>"

    @property
    def theta(self) -> FloatArray:
        """A copy of θ."""
        return self._distribution.theta.copy()

    @property
    def phi(self) -> Sparse:
        """A sparse copy of Φ."""
        return self._distribution.phi

    @property
    def repeat_weights(self) -> FloatArray | None:
        """A copy of each word's weight in the Pólya urn, or None for the paper's distribution."""
        return None if self._distribution.urn is None else self._distribution.urn.copy()

    @property
    def length_scale(self) -> float | None:
        """Where ω has fallen to a half, or None if it stays at 1."""
        return self._distribution.length_scale

    @property
    def is_local(self) -> bool:
        """Whether A_L is the published local estimate, so that probabilities are overstated."""
        return self._distribution.is_local

    def logpmf(self, X: Any) -> Any:
        """log P(x | L), where `X` is one vector of counts or has one in each row."""
        single = X.ndim == 1 if sparse.issparse(X) else _is_flat(X)
        table = (X.reshape(1, -1) if sparse.issparse(X) else [X]) if single else X
        logs = self._distribution.log_probabilities(as_counts(table, self._n_words), serial_map)
        return logs[0] if single else logs

    def pmf(self, X: Any) -> Any:
        """P(x | L), for `X` as in `logpmf`."""
        return np.exp(self.logpmf(X))

    def log_partition(self, L: Any) -> Any:
        """A_L at one length `L` or many: exact where there are few documents, else by annealing."""
        lengths = as_lengths(L)
        return self._distribution.log_partition(lengths.ravel())[0].reshape(lengths.shape)[()]

    def log_partition_error(self, L: Any) -> Any:
        """The standard error of `log_partition(L)`: 0 where it is exact, NaN where it is local."""
        lengths = as_lengths(L)
        return self._distribution.log_partition(lengths.ravel())[1].reshape(lengths.shape)[()]

    def log_partition_bounds(self, L: Any, *, upper: str = "entry") -> tuple[Any, Any]:
        """A lower bound on A_L and an upper one.

        Parameters
        ----------
        L : int or array of int
            The lengths.
        upper : "entry" or "eigenvalue"
            Whether the upper bound uses Φ's largest entry, or is the paper's looser eq 13.
        """
        check_choice("upper", upper, ("entry", "eigenvalue"))
        lengths = as_lengths(L)
        low, high = self._distribution.bounds(lengths.ravel(), upper)
        return low.reshape(lengths.shape)[()], high.reshape(lengths.shape)[()]

    def sample(self, n: int, L: int, *, random_state: Any = None) -> IntArray:
        """Documents as rows of counts. Each mode is visited in proportion.

        Parameters
        ----------
        n, L : int
            The number of documents, and the length of each.
        random_state : int, generator or None
            None draws afresh each time.
        """
        length = int(as_lengths(whole("L", L, 0)))
        rng = np.random.default_rng(as_seed(random_state))
        if not whole("n", n, 0):
            return np.zeros((0, self._n_words), np.int64)
        return self._distribution.draw(np.full(n, length), rng).toarray()

    def gibbs(self, X: Any, *, n_sweeps: int = 1, random_state: Any = None) -> IntArray:
        """Move documents by the Gibbs sampler of eq 9, which rarely leaves its mode.

        Parameters
        ----------
        X : array of shape (n_words,) or (n_documents, n_words)
            The counts to start from.
        n_sweeps : int
            How often each word is redrawn.
        random_state : int, generator or None
            None draws afresh each time.
        """
        if _is_flat(X):
            return self.gibbs([X], n_sweeps=n_sweeps, random_state=random_state)[0]
        counts = as_counts(X, self._n_words)
        if counts.sum() > _MAX_GIBBS_TOKENS:
            raise LinkTopicsError(
                f"Gibbs sampling redraws tokens one by one, up to {_MAX_GIBBS_TOKENS:,} of them. "
                "Pass fewer documents, or use `sample`."
            )
        sweeps, seed = whole("n_sweeps", n_sweeps, 0), as_seed(random_state)
        return self._distribution.gibbs(counts, sweeps, seed).toarray()

    def strongest_pairs(self, n: int | None = 10, *, word: int | None = None) -> list[WordPair]:
        """Records of `first`, `second` and `weight`: the positive pairs, then the negative.

        Parameters
        ----------
        n : int or None
            Pairs of each sign, or None for all. They are ranked by the evidence for them in a
            default fit, and otherwise by weight.
        word : int, optional
            Only this word's pairs. Words are column numbers.
        """
        if word is not None and whole("word", word, 0) >= self._n_words:
            raise LinkTopicsError(f"word is {word}. Use a column from 0 to {self._n_words - 1}.")
        count = None if n is None else whole("n", n, 0)
        return strongest_pairs(self.phi, self._distribution.evidence, count, word)

    @property
    def _n_words(self) -> int:
        return len(self._distribution.theta)


def as_counts(table: Any, n_words: int | None = None) -> Sparse:
    """Counts as an int64 CSR copy, (n_documents, n_words), with no document too long."""
    counts = inputs.as_counts(table, n_words).astype(np.int64)
    lengths = counts.sum(axis=1)
    if (lengths > MAX_LENGTH).any():
        raise LinkTopicsError(
            f"Row {lengths.argmax()}: the counts add up to {lengths.max()}, and the limit is "
            f"{MAX_LENGTH}. Split the document, or scale its counts down."
        )
    return counts


def as_lengths(lengths: Any) -> IntArray:
    """One length or an array of them, as int64."""
    values = np.asarray(lengths)
    if values.dtype.kind not in "iuf" or not np.all(
        (values >= 0) & (values <= MAX_LENGTH) & (values == np.floor(values))
    ):
        raise LinkTopicsError(
            f"A length must be a whole number from 0 to {MAX_LENGTH}: {lengths!r}."
        )
    return values.astype(np.int64)


def as_theta(theta: Any) -> FloatArray:
    """A float64 copy of θ, (n_words,)."""
    try:
        values = np.array(theta, np.float64)
    except (TypeError, ValueError) as error:
        raise LinkTopicsError("theta is not numeric. Give one number for each word.") from error
    if values.ndim != 1 or not len(values):
        raise LinkTopicsError(f"theta has the shape {values.shape}. Give one number for each word.")
    if (wrong := ~(np.abs(values) <= _MAX_PARAMETER)).any():
        raise LinkTopicsError(
            f"theta[{wrong.argmax()}] is {values[wrong][0]}. Use finite numbers up to "
            f"{_MAX_PARAMETER:g} in size, such as -700 for a word that never occurs."
        )
    return values


def as_phi(phi: Any, n_words: int) -> Sparse:
    """Φ as a float64 CSR matrix, exactly symmetric, with a zero diagonal and sorted rows."""
    matrix = _as_matrix(phi)
    if matrix.shape != (n_words, n_words):
        raise LinkTopicsError(
            f"phi has the shape {matrix.shape}, but theta has {n_words} words. "
            f"Give a {n_words} × {n_words} matrix."
        )
    if (wrong := ~(np.abs(matrix.data) <= _MAX_PARAMETER)).any():
        raise LinkTopicsError(
            f"phi{list(_place(matrix, int(wrong.argmax())))} is {matrix.data[wrong][0]}. "
            f"Use finite numbers up to {_MAX_PARAMETER:g} in size."
        )
    if (diagonal := matrix.diagonal()).any():
        word = int(np.flatnonzero(diagonal)[0])
        raise LinkTopicsError(f"phi[{word}, {word}] is {diagonal[word]}. Set the diagonal to 0.")
    gaps = abs(matrix - matrix.T)
    if gaps.nnz and gaps.data.max() > 1e-10 * np.abs(matrix.data).max():
        row, column = _place(gaps, int(gaps.data.argmax()))
        raise LinkTopicsError(
            f"phi is not symmetric: phi[{row}, {column}] is {matrix[row, column]}, but "
            f"phi[{column}, {row}] is {matrix[column, row]}. Use (phi + phi.T) / 2."
        )
    matrix = sparse.csr_array((matrix + matrix.T) / 2)
    matrix.sort_indices()
    return matrix


def positive(name: str, value: Any) -> float | None:
    """The argument called `name` as a positive float, or None if it is None."""
    if value is not None and not (isinstance(value, Real) and 1e-12 <= float(value) <= 1e12):
        raise LinkTopicsError(f"{name} is {value!r}. Use a positive number, from 1e-12 to 1e12.")
    return None if value is None else float(value)


def whole(name: str, value: Any, least: int) -> int:
    """The argument called `name` as an int of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise LinkTopicsError(f"{name} is {value!r}. Use a whole number, {least} or more.")
    return int(value)


def _as_matrix(table: Any) -> Sparse:
    rule = "phi must be a table of numbers with a row and a column for each word"
    try:
        array = table if sparse.issparse(table) else np.asarray(table)
    except ValueError as error:
        raise LinkTopicsError(f"{rule}, but the rows differ in length.") from error
    if array.ndim != 2:
        raise LinkTopicsError(f"{rule}, but the shape is {array.shape}.")
    try:
        if array.dtype.kind not in "biufO":
            raise TypeError(array.dtype)
        matrix = sparse.csr_array(array.astype(np.float64))
    except (TypeError, ValueError) as error:
        raise LinkTopicsError(f"{rule}, but some cells are not real numbers.") from error
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _place(matrix: Sparse, entry: int) -> tuple[int, int]:
    """The row and column of a stored entry."""
    return int(np.searchsorted(matrix.indptr, entry, "right")) - 1, int(matrix.indices[entry])


def _is_flat(table: Any) -> bool:
    """Whether `table` is one vector of counts."""
    try:
        return np.ndim(table) == 1
    except ValueError:  # Ragged rows, which `as_counts` explains.
        return False
