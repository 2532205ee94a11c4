"""Annealed importance sampling (Neal 2001) from every mode at once."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, below, kernel, normal, uniform
from linktopics.words.field import Field, Rows, add_row, entry_at
from linktopics.words.modes import Modes, softened

# Metropolis moves along the path from a multinomial q (β = 0) to the LPMRF (β = 1).
#
# The path is q(x)·exp(β·U(x)), with the energy U(x) = (θ − log q)ᵀx + ω xᵀΦx. Each chain keeps Φx
# up to date, so a move costs two rows of Φ rather than one exponential for every word.

# Past this many tokens for each word of the vocabulary, counts move in bulk.
BULK_RATIO = 8
_TRIES = 3


class AnnealingPath(NamedTuple):
    phi: Rows
    weight: float  # ω(L)
    log_shares: FloatArray  # log q
    tilt: FloatArray  # θ − log q


class AliasTable(NamedTuple):
    keep: FloatArray
    other: IntArray


@kernel
def alias_table(weights: FloatArray) -> AliasTable:
    """Walker's table, built by Vose's method, for draws in constant time."""
    keep = weights * (len(weights) / weights.sum())
    other = np.arange(len(weights))
    waiting = np.empty(len(weights), np.int64)  # The small from the front, the large from the back.
    small, large = 0, len(weights)
    for word in range(len(weights)):
        if keep[word] < 1.0:
            waiting[small] = word
            small += 1
        else:
            large -= 1
            waiting[large] = word
    for place in range(len(weights)):
        if place >= large or large == len(weights):
            break
        word, donor = waiting[place], waiting[large]
        other[word] = donor
        keep[donor] -= 1.0 - keep[word]
        if keep[donor] < 1.0:
            large += 1
    return AliasTable(keep, other)


@kernel(inline=True)
def draw(table: AliasTable, stream: Stream) -> int:
    point = uniform(stream) * len(table.keep)
    word = int(point)
    return word if point - word < table.keep[word] else table.other[word]


@kernel(inline=True)
def shuffle(words: IntArray, stream: Stream) -> None:
    """A scan keeps the LPMRF invariant only if the tokens start in a random order."""
    for place in range(1, len(words)):
        other = below(stream, place + 1)
        words[place], words[other] = words[other], words[place]


@kernel(allocates=False)
def move_tokens(
    path: AnnealingPath,
    beta: float,
    table: AliasTable,
    words: IntArray,
    pull: FloatArray,
    stream: Stream,
) -> float:
    """Redraw each token by eq 9, with proposals from q. Returns the change in energy."""
    change = 0.0
    for place in range(len(words)):
        word = words[place]
        add_row(path.phi, word, -1.0, pull)
        before = energy = path.tilt[word] + 2 * path.weight * pull[word]
        for _ in range(_TRIES):
            other = draw(table, stream)
            proposed = path.tilt[other] + 2 * path.weight * pull[other]
            if proposed >= energy or uniform(stream) < math.exp(beta * (proposed - energy)):
                word, energy = other, proposed
        add_row(path.phi, word, 1.0, pull)
        words[place] = word
        change += energy - before
    return change


@kernel(allocates=False)
def move_counts(
    path: AnnealingPath,
    beta: float,
    table: AliasTable,
    counts: IntArray,
    pull: FloatArray,
    stream: Stream,
) -> float:
    """Move about one standard deviation of tokens between pairs of words, whatever the length.

    The pair and the amount do not depend on the counts, so the proposal is symmetric.
    """
    change, length = 0.0, counts.sum()
    for _ in range(BULK_RATIO * len(counts)):
        giver, taker = draw(table, stream), draw(table, stream)
        rarer = length * math.exp(min(path.log_shares[giver], path.log_shares[taker]))
        amount = 1 + int(abs(normal(stream)) * 1.5 * math.sqrt(rarer))
        if giver == taker or amount > counts[giver]:
            continue
        pairs = pull[taker] - pull[giver] - amount * entry_at(path.phi, giver, taker)
        energy = amount * (path.tilt[taker] - path.tilt[giver] + 2 * path.weight * pairs)
        log_ratio = (
            amount * (path.log_shares[taker] - path.log_shares[giver])
            + (math.lgamma(counts[giver] + 1.0) - math.lgamma(counts[giver] - amount + 1.0))
            + (math.lgamma(counts[taker] + 1.0) - math.lgamma(counts[taker] + amount + 1.0))
        )
        if math.log(uniform(stream)) < log_ratio + beta * energy:
            counts[giver] -= amount
            counts[taker] += amount
            add_row(path.phi, giver, -float(amount), pull)
            add_row(path.phi, taker, float(amount), pull)
            change += energy
    return change


@kernel
def walk(
    path: AnnealingPath, betas: FloatArray, length: int, chains: IntArray, stream: Stream
) -> FloatArray:
    """Move each row of `chains` through `betas`. Returns the log weights of Neal (2001)."""
    n_words = chains.shape[1]
    in_bulk = length > BULK_RATIO * n_words
    table = alias_table(np.exp(path.log_shares / (2 if in_bulk else 1)))
    words = np.empty(0 if in_bulk else length, np.int64)
    pull = np.empty(n_words)
    log_weights = np.zeros(len(chains))
    for chain, counts in enumerate(chains):
        energy = _start(path, counts, words, pull)
        shuffle(words, stream)
        for step in range(1, len(betas)):
            log_weights[chain] += (betas[step] - betas[step - 1]) * energy
            if in_bulk:
                energy += move_counts(path, betas[step], table, counts, pull, stream)
            else:
                energy += move_tokens(path, betas[step], table, words, pull, stream)
        if not in_bulk:
            counts[:] = 0
            for word in words:
                counts[word] += 1
    return log_weights


@kernel(allocates=False)
def _start(path: AnnealingPath, counts: IntArray, words: IntArray, pull: FloatArray) -> float:
    """Fill `words` (if it has room) and `pull` from `counts`, and return the energy."""
    pull[:] = 0.0
    place, energy = 0, 0.0
    for word, count in enumerate(counts):
        if count:
            energy += count * (path.tilt[word] + 2 * path.weight * pull[word])
            add_row(path.phi, word, float(count), pull)
            words[place : place + count] = word
            place += count
    return energy


# Annealed importance sampling (Neal 2001) from every mode at once.
#
# Each mode m anneals its own chains, and a chain's weight is multiplied by m's responsibility for
# the document at which it ends. Responsibilities sum to one, so the modes' estimates add up to an
# unbiased estimate of the whole, however the modes overlap and wherever the chains wander.
#
# k independent exclusive pairs make 2^k modes. Where those are too many to list, slow chains from
# the multinomial do better, since each pair parts smoothly as β grows.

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
