"""The search for an LPMRF's modes."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.words.field import Field, Rows, add_row, products, pulls

# Starts for the modes that negative pairs make: documents with one word or the other.
#
# A pair with the joint share m splits a mode in two once g·|Φ|·m exceeds 1.

_SPLITTING = 0.8  # Under 1, since other pairs may help.
_JITTERS = 2
_RARE = 0.1  # Tokens in a document, past which a word needs no help to be proposed.
_SHARP = 0.3  # Nats that one token of a rival must cost a word, for its absence to matter.


def exclusion_starts(field: Field, strength: float, count: int) -> FloatArray:
    """The multinomial, taken over by words that exclude much, and jittered off any saddle."""
    base = np.exp(field.theta)
    repulsion = field.phi._replace(values=np.maximum(-field.phi.values, 0.0))
    merit = np.sqrt(base) * products(repulsion, base)
    jitters = np.random.default_rng(0).normal(size=(_JITTERS, len(base)))
    starts = list(softmax(field.theta + np.vstack([jitters, -jitters]), axis=1))
    for _ in range(count):
        if merit.max() <= 0:
            break
        starts.append(take_over(field, strength, base, word := int(merit.argmax())))
        merit[word] = 0.0
    return np.array(starts)


def take_over(field: Field, strength: float, shares: FloatArray, word: int) -> FloatArray:
    """`shares`, once `word` has taken those of the words that it excludes."""
    row = np.zeros(len(shares))
    add_row(field.phi, word, 4 * strength, row)
    start = shares * np.exp(np.minimum(row, 0.0))
    start[word] += max(1 - start.sum(), 0.0)
    return start


def rivals(field: Field, strength: float, shares: FloatArray) -> tuple[IntArray, FloatArray]:
    """The words that a commoner word excludes, and the share at stake, largest first."""
    stakes = _stakes(field.phi, strength, shares)
    words = np.flatnonzero(stakes)
    words = words[np.argsort(-stakes[words] * np.exp(field.theta[words]), kind="stable")]
    return words, stakes[words]


@kernel
def _stakes(phi: Rows, strength: float, shares: FloatArray) -> FloatArray:
    stakes = np.zeros(len(shares))
    for word, share in enumerate(shares):
        for entry in range(phi.starts[word], phi.starts[word + 1]):
            joint = share + shares[phi.columns[entry]]
            if 2 * share <= joint and -strength * phi.values[entry] * joint > _SPLITTING:
                stakes[word] = max(stakes[word], joint)
    return stakes


@kernel
def softened(phi: Rows, log_shares: FloatArray, length: int, weight: float) -> FloatArray:
    """A mode's log shares, raised where an excluded word gets in because its rival is absent.

    The bound has exp(E[2ωΦx]) for a word's odds where documents have E[exp(2ωΦx)]. Chains that
    started from the former would never propose the word.
    """
    shares, logs = np.exp(log_shares), log_shares.copy()
    ceiling = np.log(_RARE / max(length, 1))
    for word in np.flatnonzero(log_shares < ceiling):
        for entry in range(phi.starts[word], phi.starts[word + 1]):
            power, share = 2 * weight * phi.values[entry], shares[phi.columns[entry]]
            if power < -_SHARP and share > shares[word]:
                mean = max(np.log1p(share * np.expm1(power)), power)
                logs[word] += (length - 1) * (mean - share * power)
        logs[word] = min(logs[word], ceiling)
    return logs - np.log(np.exp(logs).sum())


# The search for modes: local maxima of Jensen's lower bound on the log partition function.
#
# For any distribution q over words, and g = ω(L)(L − 1),
#
#     A_L − (the multinomial's A_L) ≥ L·[Σ q_s (θ_s − log q_s) + g·qᵀΦq].
#
# The bracket is the *height* of q. Documents gather around the q of greatest height.

_CLIQUE_SIZE = 12
_SEEDS = 48
_STEPS = 300
_SAME_MODE = 0.004  # Squared Hellinger distance.
MARGIN = 25.0  # Nats by which a mode may trail the highest and still matter.
_MOST_RIVALS, _MOST_EXPLORED = 24, 64  # Words tried from one mode, and modes tried from.


class Modes(NamedTuple):
    """Distinct modes, highest first."""

    log_shares: FloatArray  # Modes × words: log q.
    heights: FloatArray
    # If exclusive pairs make more modes than the search could list, the number of such choices.
    open_choices: int = 0

    def select(self, rows: Any) -> "Modes":
        return self._replace(log_shares=self.log_shares[rows], heights=self.heights[rows])


def find_modes(field: Field, strength: float, hints: Sparse | None = None) -> Modes:
    """Climb from the multinomial, cliques, neighbourhoods, exclusions and documents (`hints`)."""
    if strength * np.ptp(np.append(field.phi.values, 0.0)) < 1:
        # q ↦ softmax(θ + 2gΦq) is then a contraction, so there is one mode.
        return climb(field, strength, field.theta[np.newaxis])
    base = np.exp(field.theta)
    starts = [
        base[np.newaxis],
        _clique_starts(field, strength, _SEEDS),
        _neighbourhood_starts(field, _SEEDS // 3),
        exclusion_starts(field, strength, _SEEDS // 6),
    ]
    if hints is not None:
        starts.append(hints.toarray() / np.maximum(hints.sum(axis=1), 1)[:, np.newaxis])
    return _with_rivals(field, strength, climb(field, strength, _logs(field, starts)))


def _logs(field: Field, starts: list[FloatArray]) -> FloatArray:
    return np.log(np.vstack(starts) + 1e-3 * np.exp(field.theta) + 1e-300)


def _with_rivals(field: Field, strength: float, modes: Modes) -> Modes:
    """From each leading mode, let each word that it excludes take over, until no mode is new."""
    explored = np.empty((0, len(field.theta)))
    choices, complete = 0, True
    while True:
        # No length with this coupling is shorter than the coupling.
        leading = modes.log_shares[strength * (modes.heights[0] - modes.heights) <= MARGIN]
        fresh = leading[~_close(leading, explored).any(axis=1)][:_MOST_RIVALS]
        starts = []
        for shares in np.exp(fresh):
            words, stakes = rivals(field, strength, shares)
            choices = max(choices, len(words))
            # Modes that differ by a small stake are merged, so they cannot be listed.
            complete &= not (stakes < 2 * _SAME_MODE).any()
            starts += [take_over(field, strength, shares, word) for word in words[:_MOST_RIVALS]]
        if starts and len(explored) >= _MOST_EXPLORED:
            return modes.select(slice(_MOST_EXPLORED))._replace(open_choices=choices)
        if not len(fresh):
            return modes._replace(open_choices=0 if complete else choices)
        explored = np.vstack([explored, fresh])
        if starts:
            reached = climb(field, strength, _logs(field, starts))
            # Where the rivals that were tried fall back to a few modes, so would the others.
            complete &= choices <= _MOST_RIVALS or len(reached.heights) < _MOST_RIVALS / 2
            modes = _merged([modes, reached])


def climb(field: Field, strength: float, log_starts: FloatArray, slack: float = 1e-6) -> Modes:
    """Mirror ascent from each row until its height gains less than `slack` in a whole step."""
    theta = field.theta[:, np.newaxis]
    logs, shares = _normalised(np.ascontiguousarray(log_starts.T))
    heights, targets = _measure(field, theta, strength, logs, shares)
    steps = np.full(len(heights), 0.5)
    done: list[Modes] = []
    for number in range(1, _STEPS + 1):
        new_logs, new_shares = _normalised(logs + steps * (targets - logs))
        new_heights, new_targets = _measure(field, theta, strength, new_logs, new_shares)
        gains = new_heights - heights
        worse = gains < 0
        for new, old in ((new_logs, logs), (new_targets, targets), (new_heights, heights)):
            new[..., worse] = old[..., worse]
        logs, targets, heights = new_logs, new_targets, new_heights
        moving = (np.abs(gains) > slack * steps) & (number < _STEPS)
        steps = np.where(worse, steps / 3, np.minimum(steps * 1.3, 0.9))
        if not moving.all():
            done.append(Modes(logs.T[~moving], heights[~moving]))
        if number % 4 == 0:  # Most starts soon meet, and then one of them is enough.
            moving &= _distinct(logs.T, heights)
        if not moving.any():
            break
        if not moving.all():
            logs, targets = logs.compress(moving, axis=1), targets.compress(moving, axis=1)
            heights, steps = heights[moving], steps[moving]
    return _merged(done)


def _merged(parts: list[Modes]) -> Modes:
    log_shares = np.vstack([part.log_shares for part in parts])
    heights = np.concatenate([part.heights for part in parts])
    order = np.argsort(-heights, kind="stable")
    return Modes(log_shares, heights).select(order[_distinct(log_shares, heights)[order]])


def _normalised(logs: FloatArray) -> tuple[FloatArray, FloatArray]:
    logs = logs - logs.max(axis=0)
    shares = np.exp(np.maximum(logs, -600.0))  # Subnormal numbers are slow.
    totals = shares.sum(axis=0)
    return logs - np.log(totals), shares / totals


def _measure(
    field: Field, theta: FloatArray, strength: float, logs: FloatArray, shares: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each column's height, and the log q that it would have if Φq stayed as it is."""
    pull = strength * pulls(field.phi, shares)
    return np.einsum("sm,sm->m", shares, theta - logs + pull), theta + 2 * pull


def _close(log_shares: FloatArray, others: FloatArray) -> BoolArray:
    roots = np.exp(np.maximum(log_shares, -300.0) / 2)
    other_roots = roots if others is log_shares else np.exp(np.maximum(others, -300.0) / 2)
    return 1 - roots @ other_roots.T < _SAME_MODE


def _distinct(log_shares: FloatArray, heights: FloatArray) -> BoolArray:
    """Which rows have no higher row close by."""
    close = _close(log_shares, log_shares)
    rank = np.argsort(np.argsort(-heights, kind="stable"))
    return np.all(~close | (rank[:, np.newaxis] <= rank), axis=1)


def _clique_starts(field: Field, strength: float, count: int) -> FloatArray:
    """The highest of the cliques grown from every word, leaving out those much like another."""
    members, heights = _grow_cliques(field, strength)
    starts = np.zeros((count, len(field.theta)))
    used = np.zeros(len(field.theta), bool)
    found = 0
    for seed in np.argsort(-heights, kind="stable"):
        clique = members[seed][members[seed] >= 0]
        if found == count or len(clique) < 2:
            break
        if 2 * used[clique].sum() <= len(clique):
            starts[found, clique] = 1 / len(clique)
            used[clique] = True
            found += 1
    return starts[:found]


@kernel
def _grow_cliques(field: Field, strength: float) -> tuple[IntArray, FloatArray]:
    """From each word, greedily add neighbours; keep the size whose even shares stand highest."""
    theta, phi = field
    members = np.full((len(theta), _CLIQUE_SIZE), -1)
    heights = np.full(len(theta), -np.inf)
    pull = np.zeros(len(theta))
    for seed in range(len(theta)):
        word, linear, pairs, best_size = seed, 0.0, 0.0, 0
        for size in range(1, _CLIQUE_SIZE + 1):
            members[seed, size - 1] = word
            linear, pairs = linear + theta[word], pairs + 2 * pull[word]
            height = linear / size + np.log(size) + strength * pairs / size**2
            if size > 1 and height > heights[seed]:
                heights[seed], best_size = height, size
            add_row(phi, word, 1.0, pull)
            pull[word], word, best = -np.inf, -1, -np.inf
            for entry in range(phi.starts[seed], phi.starts[seed + 1]):
                other = phi.columns[entry]
                gain = theta[other] + 2 * strength * pull[other] / (size + 1)
                if pull[other] > 0 and gain > best:
                    word, best = other, gain
            if word < 0:
                break
        members[seed, best_size:] = -1
        pull[:] = 0.0
    return members, heights


def _neighbourhood_starts(field: Field, count: int) -> FloatArray:
    """Broad starts: all that a well-linked word attracts, for words far from one another."""
    base, phi = np.exp(field.theta), field.phi
    attraction = phi._replace(values=np.maximum(phi.values, 0.0))
    merit = np.sqrt(base) * products(attraction, base)
    starts: list[FloatArray] = []
    while len(starts) < count and merit.max() > 0:
        row = np.zeros(len(base))
        add_row(attraction, word := int(merit.argmax()), 1.0, row)
        row[word] = row.max()
        merit[row > 0] /= 2
        merit[word] = 0.0
        starts.append(row * base / (row @ base))
    return np.reshape(starts, (len(starts), len(base)))
