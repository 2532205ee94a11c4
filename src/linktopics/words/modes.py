"""The search for modes: local maxima of Jensen's lower bound on the log partition function.

For any distribution q over words, and g = ω(L)(L − 1),

    A_L − (the multinomial's A_L) ≥ L·[Σ q_s (θ_s − log q_s) + g·qᵀΦq].

The bracket is the *height* of q. Documents gather around the q of greatest height.
"""

from typing import NamedTuple

import numpy as np

from linktopics.arrays import FloatArray, IntArray, Sparse
from linktopics.kernel import kernel
from linktopics.words.field import Field, add_row, products, pulls

_CLIQUE_SIZE = 12
_SEEDS = 48
_STEPS = 300
_SAME_MODE = 0.004  # Squared Hellinger distance.


class Modes(NamedTuple):
    """Distinct modes, highest first."""

    log_shares: FloatArray  # Modes × words: log q.
    heights: FloatArray


def find_modes(field: Field, strength: float, hints: Sparse | None = None) -> Modes:
    """Climb from the multinomial, cliques, neighbourhoods and documents (`hints`)."""
    if strength * np.ptp(np.append(field.phi.values, 0.0)) < 1:
        # q ↦ softmax(θ + 2gΦq) is then a contraction, so there is one mode.
        return climb(field, strength, field.theta[np.newaxis])
    base = np.exp(field.theta)
    starts = [
        base[np.newaxis],
        _clique_starts(field, strength, _SEEDS),
        _neighbourhood_starts(field, _SEEDS // 3),
    ]
    if hints is not None:
        starts.append(hints.toarray() / np.maximum(hints.sum(axis=1), 1)[:, np.newaxis])
    return climb(field, strength, np.log(np.vstack(starts) + 1e-3 * base + 1e-300))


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
            moving &= _distinct(logs.T, heights, _SAME_MODE)
        if not moving.any():
            break
        if not moving.all():
            logs, targets = logs.compress(moving, axis=1), targets.compress(moving, axis=1)
            heights, steps = heights[moving], steps[moving]
    found = Modes(*map(np.concatenate, zip(*done, strict=True)))
    order = np.argsort(-found.heights, kind="stable")
    order = order[_distinct(found.log_shares, found.heights, _SAME_MODE)[order]]
    return Modes(found.log_shares[order], found.heights[order])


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


def _distinct(log_shares: FloatArray, heights: FloatArray, distance: float) -> np.ndarray:
    """Which rows have no higher row close by."""
    roots = np.exp(np.maximum(log_shares, -300.0) / 2)
    close = 1 - roots @ roots.T < distance
    rank = np.argsort(np.argsort(-heights, kind="stable"))
    return ~(close & (rank[:, np.newaxis] > rank)).any(axis=1)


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
