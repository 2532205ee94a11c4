"""Annealed importance sampling (Neal 2001) for the paper's LPMRF, from every mode at once.

A chain moves from a multinomial q (β = 0) to the LPMRF (β = 1) along q(x)·exp(β·U(x)), with the
energy U(x) = (θ − log q)ᵀx + ω xᵀΦx.

Each mode anneals its own chains, and a chain's weight is multiplied by that mode's responsibility
for the document at which it ends. Responsibilities sum to one, so the modes' estimates add up to an
unbiased estimate of the whole, however the modes overlap and wherever the chains go.

The weights have heavy tails, so a short run tends to be too low, with too small an error. Chains
that run back from β = 1 err high, and so the two directions bracket the truth (Grosse, Ghahramani
and Adams 2015). Annealing is slowed until the bracket is narrow, and the error is never less than
half of it.

k independent exclusive pairs make 2^k modes. Where those are too many to list, slow chains from
the plain multinomial do better, since each pair separates smoothly as β grows.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, below, kernel, normal, uniform
from linktopics.base.sparse_rows import SparseRows
from linktopics.words.distribution import HEAVY_TAIL_FACTOR, Field, add_row, entry_at, resample
from linktopics.words.modes import Modes, proposal_log_shares

_PILOT_CHAINS, _PILOT_STEPS = 6, 8  # enough to see which modes matter, and how noisy they are
_NEGLIGIBLE = 1e-4  # the share of the sum below which a mode keeps its pilot's estimate
_MIN_CHAINS, _MAX_CHAINS, _MAX_STEPS = 32, 2048, 128
# The budget for one length in entries of Φ visited, unless the fewest chains need more. A fit
# anneals hundreds of lengths.
_WORK = 15e6
_MOVE_COST = 40  # of the rest of a move, in the same unit
# A bracket wider than this, in nats, is run again with each greater effort. On Classic3 that is at
# the lengths where subjects start to form modes.
_MAX_BRACKET, _EFFORTS = 0.15, (1.0, 4.0)
_BRACKET_GROUPS = 32  # of chains, each of which gives one estimate in each direction
_PLAIN_CHAINS, _PLAIN_STEPS, _PLAIN_WORK = 64, (128, 2048), 3e8  # from the plain multinomial
_BULK_RATIO = 8  # past this many tokens for each word, moving counts is cheaper than tokens
_TRIES = 3  # proposals for each token, which cost little beside taking it out of Φx
_CELLS = 1 << 20  # dense counts held at one time


class Estimate(NamedTuple):
    """An estimate of A_L less the multinomial's."""

    value: float
    error: float  # The standard error.


class Chains(NamedTuple):
    """One mode's chains: where they ended, (n_chains, n_words), and their weights."""

    mode: int | None  # None for the multinomial.
    documents: Sparse
    log_weights: FloatArray
    log_responsibilities: FloatArray
    betas: FloatArray  # The schedule that they followed.

    def log_terms(self) -> FloatArray:
        """The log of each chain's term in the partition function, (n_chains,)."""
        return self.log_weights + self.log_responsibilities - np.log(len(self.log_weights))


class _Path(NamedTuple):
    """The distributions q(x)·exp(β·U(x)) at one length."""

    phi: SparseRows
    weight: float  # ω(L)
    log_shares: FloatArray  # log q
    tilt: FloatArray  # θ − log q


class AliasTable(NamedTuple):
    """A uniform draw of word s stands with probability `keep[s]`, or else becomes `other[s]`."""

    keep: FloatArray
    other: IntArray


class Annealer:
    """Anneals documents of one `length`, whose ω is `weight`, from the `modes` of a field."""

    def __init__(
        self, field: Field, modes: Modes, length: int, weight: float, rng: np.random.Generator
    ) -> None:
        self._field, self._modes, self._rng = field, modes, rng
        self._length, self._weight = int(length), float(weight)
        self._starts = np.array(
            [
                proposal_log_shares(field.phi, logs.copy(), self._length, self._weight)
                for logs in modes.log_shares
            ]
        )
        self.lower_bound = length * modes.elbos[0]

    def estimate(self) -> Estimate:
        """A_L less the multinomial's, with an error that allows for what chains may miss."""
        if self._modes.unlisted_choices:
            return self._estimate_with_unlisted_modes()
        for effort in _EFFORTS:
            strata = self.run(effort)
            if (bracket := self._bracket(strata)) <= _MAX_BRACKET:
                break
        value, error = combine(strata)
        return Estimate(value, max(HEAVY_TAIL_FACTOR * error, bracket / 2))

    def _bracket(self, strata: list[Chains]) -> float:
        """How far the reverse estimate lies above the forward one, for the leading mode's chains.

        Reverse chains start from the forward ones' ends, resampled and moved on. A group's estimate
        is too low on average going forward, and too high in reverse.
        """
        chains = max(strata, key=lambda one: np.logaddexp.reduce(one.log_terms()))
        forward, sweeps = chains.log_weights, len(chains.betas) // 2
        starts = chains.documents[resample(softmax(forward), len(forward), self._rng)]
        betas = np.append(np.ones(sweeps), chains.betas[::-1])
        _, reverse = self._move(chains.mode, starts, betas)
        groups = np.array_split(self._rng.permutation(len(forward)), _BRACKET_GROUPS)
        # The two directions' weights average Z and 1 / Z.
        gaps = [
            2 * np.log(len(group)) - logsumexp(forward[group]) - logsumexp(reverse[group])
            for group in groups
            if len(group)
        ]
        return float(np.mean(gaps))

    def _estimate_with_unlisted_modes(self) -> Estimate:
        strata = self.run()
        value, error = combine(strata)
        if strata[0].mode is not None:  # Each choice that was not followed may double the sum.
            unlisted = self._modes.unlisted_choices * np.log(2) / 2
            return Estimate(value, float(np.hypot(error, unlisted)))
        # Were the log weights normal, the value would be this. The gap shows unseen heavy weights.
        logs = strata[0].log_weights
        return Estimate(value, float(np.hypot(error, logs.mean() + logs.var() / 2 - value)))

    def run(self, effort: float = 1.0, fewest: int = 0) -> list[Chains]:
        """Chains from the modes, or from the multinomial if modes are missing and it finds more.

        `effort` scales the work, and there are at least `fewest` chains.
        """
        strata = self._from_modes(effort, fewest)
        if not self._modes.unlisted_choices:
            return strata
        steps = int(np.clip(_PLAIN_WORK / _PLAIN_CHAINS / self._sweep_cost(), *_PLAIN_STEPS))
        plain = [self._from_multinomial(max(fewest, _PLAIN_CHAINS), steps)]
        # An estimate that misses something is too low, and is hardly ever much too high.
        value, error = combine(plain)
        return plain if value + 3 * error >= combine(strata).value else strata

    def _from_modes(self, effort: float, fewest: int) -> list[Chains]:
        """Share out the chains and choose their steps by a short pilot run, then anneal."""
        pilots = [
            self.anneal(mode, _PILOT_CHAINS, _PILOT_STEPS) for mode in range(len(self._modes.elbos))
        ]
        masses = np.array([np.logaddexp.reduce(pilot.log_terms()) for pilot in pilots])
        masses = np.maximum(masses, self._length * self._modes.elbos)
        shares = np.exp(masses - np.logaddexp.reduce(masses))
        spread = shares @ [pilot.log_weights.var(ddof=1) for pilot in pilots]
        steps = int(np.clip(_PILOT_STEPS * (1 + 2 * spread), 1, _MAX_STEPS) * max(effort, 1) ** 0.5)
        work = steps * self._sweep_cost()
        total = max(fewest, effort * np.clip(_WORK / work, _MIN_CHAINS, _MAX_CHAINS))
        allotted = np.ceil(total * shares**0.5 / np.sum(shares**0.5)).astype(int)
        return [
            self.anneal(mode, max(allotted[mode], 4), steps)
            if share > _NEGLIGIBLE
            else pilots[mode]
            for mode, share in enumerate(shares)
        ]

    def _from_multinomial(self, n_chains: int, steps: int) -> Chains:
        """Slow chains, whose steps in β grow geometrically once the strongest pair is felt."""
        scale = 1 + self._weight * self._length * np.abs(self._field.phi.values).max()
        betas = np.expm1(np.linspace(0.0, np.log1p(scale), steps + 1)) / scale
        return Chains(None, *self._move(None, n_chains, betas), np.zeros(n_chains), betas)

    def anneal(self, mode: int, n_chains: int, steps: int) -> Chains:
        """Chains from one mode, through `steps` even steps in β."""
        betas = np.linspace(0.0, 1.0, steps + 1)
        documents, log_weights = self._move(mode, int(n_chains), betas)
        joint = documents @ self._starts.T + self._length * self._modes.elbos
        responsibilities = joint[:, mode] - np.logaddexp.reduce(joint, axis=1)
        return Chains(mode, documents, log_weights, responsibilities, betas)

    def _sweep_cost(self) -> float:
        """The work of one sweep of one chain, in entries of Φ."""
        n_words = len(self._field.theta)
        move = _MOVE_COST + len(self._field.phi.values) / n_words
        return min(self._length, _BULK_RATIO * n_words) * move

    def equilibrate(self, mode: int | None, documents: Sparse, sweeps: int) -> Sparse:
        """Sweeps at β = 1, which make independent the copies that resampling left."""
        return self._move(mode, documents, np.ones(sweeps + 1))[0]

    def _move(
        self, mode: int | None, starts: Sparse | int, betas: FloatArray
    ) -> tuple[Sparse, FloatArray]:
        """Take documents through `betas`. Returns where they end, and their log weights.

        `starts` is the documents, or how many to draw from q.
        """
        field, rng, blocks, weights = self._field, self._rng, [], []
        log_shares = field.theta if mode is None else self._starts[mode]
        path = _Path(field.phi, self._weight, log_shares, field.theta - log_shares)
        count = starts if isinstance(starts, int) else starts.shape[0]
        shares, size = np.exp(log_shares), max(1, _CELLS // len(log_shares))
        for first in range(0, count, size):
            if isinstance(starts, int):
                n_drawn = min(size, count - first)
                counts = rng.multinomial(self._length, shares / shares.sum(), n_drawn)
            else:
                counts = starts[first : first + size].toarray()
            stream = rng.integers(2**64, size=1, dtype=np.uint64)
            weights.append(_anneal_chains(path, betas, self._length, counts, stream))
            blocks.append(sparse.csr_array(counts))
        documents = blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, format="csr")
        return documents, np.concatenate(weights)


def combine(strata: list[Chains]) -> Estimate:
    """The sum of the modes' estimates, with the standard error of a stratified mean."""
    terms = [chains.log_terms() for chains in strata]
    value = np.logaddexp.reduce(np.concatenate(terms))
    variance = sum(len(part) * np.exp(part - value).var(ddof=1) for part in terms)
    # Documents too rare for any chain to meet leave no trace in the variance.
    variance += sum(np.exp(part - value).mean() ** 2 for part in terms)
    return Estimate(float(value), float(np.sqrt(variance)))


@kernel
def _anneal_chains(
    path: _Path, betas: FloatArray, length: int, chains: IntArray, stream: Stream
) -> FloatArray:
    """Move each row of `chains`, (n_chains, n_words), through `betas`, in place.

    Returns the log importance weights Σ (β_t − β_{t−1})·U(x_{t−1}), (n_chains,).
    """
    n_words = chains.shape[1]
    in_bulk = length > _BULK_RATIO * n_words
    table = alias_table(np.exp(path.log_shares / (2 if in_bulk else 1)))
    words = np.empty(0 if in_bulk else length, np.int64)
    phi_x = np.empty(n_words)
    log_weights = np.zeros(len(chains))
    for chain, counts in enumerate(chains):
        energy = _load_chain(path, counts, words, phi_x)
        shuffle(words, stream)
        for step in range(1, len(betas)):
            log_weights[chain] += (betas[step] - betas[step - 1]) * energy
            if in_bulk:
                energy += _move_counts(path, betas[step], table, counts, phi_x, stream)
            else:
                energy += _move_tokens(path, betas[step], table, words, phi_x, stream)
        if not in_bulk:
            counts[:] = 0
            for word in words:
                counts[word] += 1
    return log_weights


@kernel(allocates=False)
def _load_chain(path: _Path, counts: IntArray, words: IntArray, phi_x: FloatArray) -> float:
    """Fill `phi_x` and, unless it is empty, the list of tokens `words`. Returns U(x)."""
    phi_x[:] = 0.0
    place, energy = 0, 0.0
    for word, count in enumerate(counts):
        if count:
            energy += count * (path.tilt[word] + 2 * path.weight * phi_x[word])
            add_row(path.phi, word, float(count), phi_x)
            words[place : place + count] = word
            place += count
    return energy


@kernel(allocates=False)
def _move_tokens(
    path: _Path,
    beta: float,
    table: AliasTable,
    words: IntArray,
    phi_x: FloatArray,
    stream: Stream,
) -> float:
    """A Metropolis sweep of eq 9 at `beta`, with proposals from q. Returns the change in U."""
    change = 0.0
    for place in range(len(words)):
        word = words[place]
        add_row(path.phi, word, -1.0, phi_x)
        before = energy = path.tilt[word] + 2 * path.weight * phi_x[word]
        for _ in range(_TRIES):
            other = _draw_alias(table, stream)
            proposed = path.tilt[other] + 2 * path.weight * phi_x[other]
            if proposed >= energy or uniform(stream) < math.exp(beta * (proposed - energy)):
                word, energy = other, proposed
        add_row(path.phi, word, 1.0, phi_x)
        words[place] = word
        change += energy - before
    return change


@kernel(allocates=False)
def _move_counts(
    path: _Path,
    beta: float,
    table: AliasTable,
    counts: IntArray,
    phi_x: FloatArray,
    stream: Stream,
) -> float:
    """A sweep for long documents, which moves many tokens at once. Returns the change in U.

    Each move takes about one standard deviation of tokens from one word to another. The pair and
    the amount do not depend on the counts, so the proposal is symmetric.
    """
    change, length = 0.0, counts.sum()
    for _ in range(_BULK_RATIO * len(counts)):
        source, target = _draw_alias(table, stream), _draw_alias(table, stream)
        expected = length * math.exp(min(path.log_shares[source], path.log_shares[target]))
        amount = 1 + int(abs(normal(stream)) * 1.5 * math.sqrt(expected))
        if source == target or amount > counts[source]:
            continue
        pairs = phi_x[target] - phi_x[source] - amount * entry_at(path.phi, source, target)
        energy = amount * (path.tilt[target] - path.tilt[source] + 2 * path.weight * pairs)
        log_ratio = (
            amount * (path.log_shares[target] - path.log_shares[source])
            + (math.lgamma(counts[source] + 1.0) - math.lgamma(counts[source] - amount + 1.0))
            + (math.lgamma(counts[target] + 1.0) - math.lgamma(counts[target] + amount + 1.0))
        )
        if math.log(uniform(stream)) < log_ratio + beta * energy:
            counts[source] -= amount
            counts[target] += amount
            add_row(path.phi, source, -float(amount), phi_x)
            add_row(path.phi, target, float(amount), phi_x)
            change += energy
    return change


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
def _draw_alias(table: AliasTable, stream: Stream) -> int:
    point = uniform(stream) * len(table.keep)
    word = int(point)
    return word if point - word < table.keep[word] else table.other[word]


@kernel(inline=True)
def shuffle(words: IntArray, stream: Stream) -> None:
    """Shuffle in place. A scan keeps the LPMRF invariant only if the tokens are in random order."""
    for place in range(1, len(words)):
        other = below(stream, place + 1)
        words[place], words[other] = words[other], words[place]
