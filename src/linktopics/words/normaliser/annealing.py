"""Annealed importance sampling (Neal 2001) from every mode at once.

Each mode m anneals its own chains, and a chain's weight is multiplied by m's responsibility for
the document at which it ends. Responsibilities sum to one, so the modes' estimates add up to an
unbiased estimate of the whole, however the modes overlap and wherever the chains wander.

k independent exclusive pairs make 2^k modes. Where those are too many to list, slow chains from
the multinomial do better, since each pair parts smoothly as β grows.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream
from linktopics.words.distribution.field import Field
from linktopics.words.normaliser.exclusion import softened
from linktopics.words.normaliser.modes import Modes
from linktopics.words.normaliser.moves import BULK_RATIO, AnnealingPath, walk

_PILOT_CHAINS, _PILOT_STEPS = 6, 8
_FEWEST_CHAINS, _MOST_CHAINS, _MOST_STEPS = 32, 2048, 128
_WORK = 15e6  # Entries of Φ visited for one length, unless the fewest chains need more.
_MOVE_COST = 40  # Of a move apart from Φ, in entries.
_PLAIN_CHAINS, _PLAIN_STEPS, _PLAIN_WORK = 64, (128, 2048), 3e8
_NEGLIGIBLE = 1e-4
_CELLS = 1 << 20  # Dense counts held at one time.
# Weights have heavy tails. A run that lacks the heaviest is both too low and too sure of itself, so
# its spread is widened, by as much as makes about 95% of runs lie within two errors of the truth.
HEAVY_TAILS = 1.5


class Estimate(NamedTuple):
    value: float
    error: float  # The standard error.


class Chains(NamedTuple):
    """The documents at which one mode's chains ended."""

    mode: int | None  # None for the multinomial.
    documents: Sparse
    log_weights: FloatArray
    log_responsibilities: FloatArray

    def log_terms(self) -> FloatArray:
        """Each chain's part of the partition function."""
        return self.log_weights + self.log_responsibilities - np.log(len(self.log_weights))


class Annealer:
    """Chains of one length, for a field and its modes."""

    def __init__(
        self, field: Field, modes: Modes, length: int, weight: float, random: np.random.Generator
    ) -> None:
        self._field, self._modes, self._random = field, modes, random
        self._length, self._weight = int(length), float(weight)
        self._starts = np.array(
            [
                softened(field.phi, logs.copy(), self._length, self._weight)
                for logs in modes.log_shares
            ]
        )
        self.lower_bound = length * modes.heights[0]

    def estimate(self) -> Estimate:
        strata = self.run()
        value, error = combine(strata)
        if not self._modes.open_choices:
            return Estimate(value, HEAVY_TAILS * error)
        if strata[0].mode is not None:  # Each choice that was not followed may double the sum.
            return Estimate(value, float(np.hypot(error, self._modes.open_choices * np.log(2) / 2)))
        # Were the log weights normal, the value would be this. The gap shows unseen heavy weights.
        logs = strata[0].log_weights
        return Estimate(value, float(np.hypot(error, logs.mean() + logs.var() / 2 - value)))

    def run(self, effort: float = 1.0, fewest: int = 0) -> list[Chains]:
        """Chains from the modes, or from the multinomial if modes are missing and it sees more."""
        strata = self._from_modes(effort, fewest)
        if not self._modes.open_choices:
            return strata
        steps = int(np.clip(_PLAIN_WORK / _PLAIN_CHAINS / self._sweep_cost(), *_PLAIN_STEPS))
        plain = [self._from_multinomial(max(fewest, _PLAIN_CHAINS), steps)]
        # An estimate that misses something is too low, and is hardly ever much too high.
        value, error = combine(plain)
        return plain if value + 3 * error >= combine(strata).value else strata

    def _from_modes(self, effort: float, fewest: int) -> list[Chains]:
        """A short pilot finds the modes that matter and the steps they need; then the real run."""
        pilots = [
            self.anneal(mode, _PILOT_CHAINS, _PILOT_STEPS)
            for mode in range(len(self._modes.heights))
        ]
        masses = np.array([np.logaddexp.reduce(pilot.log_terms()) for pilot in pilots])
        masses = np.maximum(masses, self._length * self._modes.heights)
        shares = np.exp(masses - np.logaddexp.reduce(masses))
        spread = shares @ [pilot.log_weights.var(ddof=1) for pilot in pilots]
        steps = int(
            np.clip(_PILOT_STEPS * (1 + 2 * spread), 1, _MOST_STEPS) * max(effort, 1) ** 0.5
        )
        work = steps * self._sweep_cost()
        total = max(fewest, effort * np.clip(_WORK / work, _FEWEST_CHAINS, _MOST_CHAINS))
        allotted = np.ceil(total * shares**0.5 / np.sum(shares**0.5)).astype(int)
        return [
            self.anneal(mode, max(allotted[mode], 4), steps)
            if share > _NEGLIGIBLE
            else pilots[mode]
            for mode, share in enumerate(shares)
        ]

    def _from_multinomial(self, n_chains: int, steps: int) -> Chains:
        """Steps grow with β, from where the strongest pair is first felt."""
        scale = 1 + self._weight * self._length * np.abs(self._field.phi.values).max()
        betas = np.expm1(np.linspace(0.0, np.log1p(scale), steps + 1)) / scale
        return Chains(None, *self._walk(None, n_chains, betas), np.zeros(n_chains))

    def anneal(self, mode: int, n_chains: int, steps: int) -> Chains:
        documents, log_weights = self._walk(mode, n_chains, np.linspace(0.0, 1.0, steps + 1))
        claims = documents @ self._starts.T + self._length * self._modes.heights
        responsibilities = claims[:, mode] - np.logaddexp.reduce(claims, axis=1)
        return Chains(mode, documents, log_weights, responsibilities)

    def _walk(
        self, mode: int | None, n_chains: int, betas: FloatArray
    ) -> tuple[Sparse, FloatArray]:
        path = self._path(mode)
        shares = np.exp(path.log_shares)
        blocks, weights = [], []
        for size in self._batches(n_chains):
            counts = self._random.multinomial(self._length, shares / shares.sum(), size)
            weights.append(walk(path, betas, self._length, counts, self._stream()))
            blocks.append(sparse.csr_array(counts))
        documents = blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, format="csr")
        return documents, np.concatenate(weights)

    def _sweep_cost(self) -> float:
        n_words = len(self._field.theta)
        move = _MOVE_COST + len(self._field.phi.values) / n_words
        return min(self._length, BULK_RATIO * n_words) * move

    def shake(self, mode: int | None, documents: Sparse, sweeps: int) -> Sparse:
        """Sweeps under the LPMRF itself, which part the copies that resampling made."""
        blocks, first = [], 0
        for size in self._batches(documents.shape[0]):
            counts: IntArray = documents[first : first + size].toarray()
            walk(self._path(mode), np.ones(sweeps + 1), self._length, counts, self._stream())
            blocks.append(sparse.csr_array(counts))
            first += size
        return sparse.vstack(blocks, format="csr")

    def _path(self, mode: int | None) -> AnnealingPath:
        log_shares = self._field.theta if mode is None else self._starts[mode]
        return AnnealingPath(
            self._field.phi, self._weight, log_shares, self._field.theta - log_shares
        )

    def _stream(self) -> Stream:
        return self._random.integers(2**64, size=1, dtype=np.uint64)

    def _batches(self, count: int) -> list[int]:
        size = max(1, _CELLS // len(self._field.theta))
        return [min(size, count - first) for first in range(0, count, size)]


def combine(strata: list[Chains]) -> Estimate:
    """A_L less the multinomial's, with the standard error of the stratified mean."""
    terms = [chains.log_terms() for chains in strata]
    value = np.logaddexp.reduce(np.concatenate(terms))
    variance = sum(len(part) * np.exp(part - value).var(ddof=1) for part in terms)
    # Documents too rare for any chain to meet leave no trace in the variance.
    variance += sum(np.exp(part - value).mean() ** 2 for part in terms)
    return Estimate(float(value), float(np.sqrt(variance)))
