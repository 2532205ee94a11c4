"""Starts for the modes that negative pairs make: documents with one word or the other.

A pair with the joint share m splits a mode in two once g·|Φ|·m exceeds 1.
"""

import numpy as np
from scipy.special import softmax

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import kernel
from linktopics.words.distribution.field import Field, Rows, add_row, products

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
