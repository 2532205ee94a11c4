"""The modes of the paper's LPMRF: the local maxima of a lower bound on its normaliser.

For any distribution q over words, with the coupling g = ω(L)(L − 1), Jensen's inequality gives

    A_L − (the multinomial's A_L) ≥ L·[Σ q_s (θ_s − log q_s) + g·qᵀΦq]

The bracket is the mean-field evidence lower bound (ELBO) for one token, and documents gather around
the q that maximise it. It is not in the paper. Below, q is `shares` and g is `strength`.

Positive pairs make modes in which a few linked words repeat. Negative pairs make modes with one
word or the other. `find_modes` starts mirror ascent near both kinds. Finding the highest is as hard
as finding a largest clique, so the search is a heuristic.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import SparseRows
from linktopics.words.distribution import Field, add_row, phi_times, products

MODE_MARGIN = 25.0  # nats. A mode that trails the highest by more cannot change the sum.
_SAME_MODE = 0.004  # the squared Hellinger distance below which two modes are merged
# These bound the search's time. Ascent goes on from a clique, so a small one finds a larger.
_SEEDS, _CLIQUE_SIZE, _STEPS = 48, 12, 300
_MAX_EXCLUDED, _MAX_EXPLORED = 24, 64  # words tried from one mode, and modes tried from
# A negative pair with the joint share m splits a mode in two once g·|Φ|·m exceeds 1. The threshold
# is lower, since other pairs may help.
_SPLITTING = 0.8
_JITTERS = 2  # random directions, each tried both ways, that lead off a saddle point
_RARE = 0.1  # expected tokens in a document, above which a word is proposed often enough
_SHARP = 0.3  # nats that one token must cost an excluded word, for its absence to matter


class Modes(NamedTuple):
    """Distinct modes, highest first."""

    log_shares: FloatArray  # (n_modes, n_words): log q
    elbos: FloatArray  # (n_modes,): the lower bound for one token
    # If exclusive pairs make more modes than the search could list, the number of such choices.
    unlisted_choices: int = 0

    def select(self, rows: Any) -> "Modes":
        return self._replace(log_shares=self.log_shares[rows], elbos=self.elbos[rows])


def find_modes(field: Field, strength: float, start_documents: Sparse | None = None) -> Modes:
    """The modes at the coupling `strength`.

    Ascent starts from the multinomial, from cliques and neighbourhoods of attracting words, from
    words that exclude others, and from the rows of `start_documents`.
    """
    if strength * np.ptp(np.append(field.phi.values, 0.0)) < 1:
        # q ↦ softmax(θ + 2gΦq) is then a contraction, so there is one mode.
        return mirror_ascent(field, strength, field.theta[np.newaxis])
    base = np.exp(field.theta)
    starts = [
        base[np.newaxis],
        _clique_starts(field, strength, _SEEDS),
        _neighbourhood_starts(field, _SEEDS // 3),
        _exclusion_starts(field, strength, _SEEDS // 6),
    ]
    if start_documents is not None:
        starts.append(
            start_documents.toarray() / np.maximum(start_documents.sum(axis=1), 1)[:, np.newaxis]
        )
    return _follow_exclusions(
        field, strength, mirror_ascent(field, strength, _smoothed_logs(field, starts))
    )


def mirror_ascent(
    field: Field, strength: float, log_starts: FloatArray, tolerance: float = 1e-6
) -> Modes:
    """Maximise the ELBO from each row of `log_starts`, (n_starts, n_words), all at once.

    Each step moves log q towards θ + 2gΦq. Its length grows after a gain and shrinks after a
    loss. A start stops when a whole step would gain less than `tolerance`.
    """
    theta = field.theta[:, np.newaxis]
    logs, shares = _normalised(np.ascontiguousarray(log_starts.T))
    elbos, targets = _evaluate(field, theta, strength, logs, shares)
    steps = np.full(len(elbos), 0.5)
    done: list[Modes] = []
    for number in range(1, _STEPS + 1):
        new_logs, new_shares = _normalised(logs + steps * (targets - logs))
        new_elbos, new_targets = _evaluate(field, theta, strength, new_logs, new_shares)
        gains = new_elbos - elbos
        worse = gains < 0
        for new, old in ((new_logs, logs), (new_targets, targets), (new_elbos, elbos)):
            new[..., worse] = old[..., worse]
        logs, targets, elbos = new_logs, new_targets, new_elbos
        moving = (np.abs(gains) > tolerance * steps) & (number < _STEPS)
        steps = np.where(worse, steps / 3, np.minimum(steps * 1.3, 0.9))
        if not moving.all():
            done.append(Modes(logs.T[~moving], elbos[~moving]))
        if number % 4 == 0:  # Most starts soon meet, and then one of them is enough.
            moving &= _distinct(logs.T, elbos)
        if not moving.any():
            break
        if not moving.all():
            logs, targets = logs.compress(moving, axis=1), targets.compress(moving, axis=1)
            elbos, steps = elbos[moving], steps[moving]
    return _merged(done)


def _evaluate(
    field: Field, theta: FloatArray, strength: float, logs: FloatArray, shares: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """For each column q, the ELBO and the mean-field update θ + 2gΦq."""
    phi_x = strength * phi_times(field.phi, shares)
    return np.einsum("sm,sm->m", shares, theta - logs + phi_x), theta + 2 * phi_x


def _normalised(logs: FloatArray) -> tuple[FloatArray, FloatArray]:
    """log q and q from unnormalised logs, (n_words, n_starts)."""
    logs = logs - logs.max(axis=0)
    shares = np.exp(np.maximum(logs, -600.0))  # Subnormal numbers are slow.
    totals = shares.sum(axis=0)
    return logs - np.log(totals), shares / totals


def _smoothed_logs(field: Field, starts: list[FloatArray]) -> FloatArray:
    """The starts, with a little of the multinomial so that no word is ruled out."""
    return np.log(np.vstack(starts) + 1e-3 * np.exp(field.theta) + 1e-300)


def _merged(parts: list[Modes]) -> Modes:
    """The distinct modes among several lists, highest first."""
    log_shares = np.vstack([part.log_shares for part in parts])
    elbos = np.concatenate([part.elbos for part in parts])
    order = np.argsort(-elbos, kind="stable")
    return Modes(log_shares, elbos).select(order[_distinct(log_shares, elbos)[order]])


def _close(log_shares: FloatArray, others: FloatArray) -> BoolArray:
    """Which rows are the same mode as which of `others`, (n_rows, n_others)."""
    roots = np.exp(np.maximum(log_shares, -300.0) / 2)
    other_roots = roots if others is log_shares else np.exp(np.maximum(others, -300.0) / 2)
    return 1 - roots @ other_roots.T < _SAME_MODE


def _distinct(log_shares: FloatArray, elbos: FloatArray) -> BoolArray:
    """Which rows have no higher row close by."""
    close = _close(log_shares, log_shares)
    rank = np.argsort(np.argsort(-elbos, kind="stable"))
    return np.all(~close | (rank[:, np.newaxis] <= rank), axis=1)


def _clique_starts(field: Field, strength: float, count: int) -> FloatArray:
    """Even shares over each of the best `count` cliques, skipping those much like another."""
    members, elbos = _grow_cliques(field, strength)
    starts = np.zeros((count, len(field.theta)))
    used = np.zeros(len(field.theta), bool)
    found = 0
    for seed in np.argsort(-elbos, kind="stable"):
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
    """Grow a clique greedily from each word, and keep the size with the highest ELBO.

    Returns the members, (n_words, _CLIQUE_SIZE) padded with -1, and the ELBOs, (n_words,).
    """
    theta, phi = field
    members = np.full((len(theta), _CLIQUE_SIZE), -1)
    elbos = np.full(len(theta), -np.inf)
    phi_x = np.zeros(len(theta))
    for seed in range(len(theta)):
        word, linear, pairs, best_size = seed, 0.0, 0.0, 0
        for size in range(1, _CLIQUE_SIZE + 1):
            members[seed, size - 1] = word
            linear, pairs = linear + theta[word], pairs + 2 * phi_x[word]
            elbo = linear / size + np.log(size) + strength * pairs / size**2
            if size > 1 and elbo > elbos[seed]:
                elbos[seed], best_size = elbo, size
            add_row(phi, word, 1.0, phi_x)
            phi_x[word], word, best = -np.inf, -1, -np.inf
            for entry in range(phi.starts[seed], phi.starts[seed + 1]):
                other = phi.columns[entry]
                gain = theta[other] + 2 * strength * phi_x[other] / (size + 1)
                if phi_x[other] > 0 and gain > best:
                    word, best = other, gain
            if word < 0:
                break
        members[seed, best_size:] = -1
        phi_x[:] = 0.0
    return members, elbos


def _neighbourhood_starts(field: Field, count: int) -> FloatArray:
    """Broad starts: all the words that a hub attracts, for `count` hubs far from one another."""
    base, phi = np.exp(field.theta), field.phi
    attraction = phi._replace(values=np.maximum(phi.values, 0.0))
    priority = np.sqrt(base) * products(attraction, base)
    starts: list[FloatArray] = []
    while len(starts) < count and priority.max() > 0:
        row = np.zeros(len(base))
        add_row(attraction, word := int(priority.argmax()), 1.0, row)
        row[word] = row.max()
        priority[row > 0] /= 2
        priority[word] = 0.0
        starts.append(row * base / (row @ base))
    return np.reshape(starts, (len(starts), len(base)))


def _exclusion_starts(field: Field, strength: float, count: int) -> FloatArray:
    """Jittered multinomials, and those in which one of `count` words displaces all it excludes."""
    base = np.exp(field.theta)
    repulsion = field.phi._replace(values=np.maximum(-field.phi.values, 0.0))
    priority = np.sqrt(base) * products(repulsion, base)
    jitters = np.random.default_rng(0).normal(size=(_JITTERS, len(base)))
    starts = list(softmax(field.theta + np.vstack([jitters, -jitters]), axis=1))
    for _ in range(count):
        if priority.max() <= 0:
            break
        starts.append(_take_over(field, strength, base, word := int(priority.argmax())))
        priority[word] = 0.0
    return np.array(starts)


def _follow_exclusions(field: Field, strength: float, modes: Modes) -> Modes:
    """From each leading mode, let each word that it excludes take over, until no mode is new.

    If there are too many modes to list, the result counts the either-or choices left open.
    """
    explored = np.empty((0, len(field.theta)))
    choices, complete = 0, True
    while True:
        # No length with this coupling is shorter than the coupling.
        leading = modes.log_shares[strength * (modes.elbos[0] - modes.elbos) <= MODE_MARGIN]
        fresh = leading[~_close(leading, explored).any(axis=1)][:_MAX_EXCLUDED]
        starts = []
        for shares in np.exp(fresh):
            words, joint_shares = _excluded_words(field, strength, shares)
            choices = max(choices, len(words))
            # Modes that differ by a small stake are merged, so they cannot be listed.
            complete &= not (joint_shares < 2 * _SAME_MODE).any()
            starts += [_take_over(field, strength, shares, word) for word in words[:_MAX_EXCLUDED]]
        if starts and len(explored) >= _MAX_EXPLORED:
            return modes.select(slice(_MAX_EXPLORED))._replace(unlisted_choices=choices)
        if not len(fresh):
            return modes._replace(unlisted_choices=0 if complete else choices)
        explored = np.vstack([explored, fresh])
        if starts:
            reached = mirror_ascent(field, strength, _smoothed_logs(field, starts))
            # Where the words that were tried fall back to a few modes, so would the others.
            complete &= choices <= _MAX_EXCLUDED or len(reached.elbos) < _MAX_EXCLUDED / 2
            modes = _merged([modes, reached])


def _take_over(field: Field, strength: float, shares: FloatArray, word: int) -> FloatArray:
    """`shares`, after `word` has taken those of the words that it excludes."""
    row = np.zeros(len(shares))
    add_row(field.phi, word, 4 * strength, row)
    start = shares * np.exp(np.minimum(row, 0.0))
    start[word] += max(1 - start.sum(), 0.0)
    return start


def _excluded_words(
    field: Field, strength: float, shares: FloatArray
) -> tuple[IntArray, FloatArray]:
    """The words that a commoner word excludes, and each pair's joint share, largest first."""
    joint_shares = _joint_shares(field.phi, strength, shares)
    words = np.flatnonzero(joint_shares)
    words = words[np.argsort(-joint_shares[words] * np.exp(field.theta[words]), kind="stable")]
    return words, joint_shares[words]


@kernel
def _joint_shares(phi: SparseRows, strength: float, shares: FloatArray) -> FloatArray:
    """For each word, the largest joint share of a pair in which it is excluded, or 0."""
    joint_shares = np.zeros(len(shares))
    for word, share in enumerate(shares):
        for entry in range(phi.starts[word], phi.starts[word + 1]):
            joint = share + shares[phi.columns[entry]]
            if 2 * share <= joint and -strength * phi.values[entry] * joint > _SPLITTING:
                joint_shares[word] = max(joint_shares[word], joint)
    return joint_shares


@kernel
def proposal_log_shares(
    phi: SparseRows, log_shares: FloatArray, length: int, weight: float
) -> FloatArray:
    """A mode's log q, corrected to be a proposal for annealing.

    An excluded word still gets into the documents that happen to lack the word that excludes it.
    Mean field gives it the odds exp(E[2ωΦx]), where the truth is E[exp(2ωΦx)], so chains that
    started from the mode itself would never propose it.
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
