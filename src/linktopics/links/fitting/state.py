"""Where a chain stands between two sweeps.

Every random stream is derived from the seed and the sweep's number, so there is no generator to
save: a chain that is restored from this state goes on exactly as an unbroken one.
"""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.lanes import aligned_zeros, padded
from linktopics.links.topics.priors import Priors
from linktopics.links.topics.state import Tokens, count_topics, empty_doc_topic
from linktopics.links.topics.weights.link_weights import LinkWeights
from linktopics.storage import fields


class Purpose(IntEnum):
    """What a random stream is for."""

    START = 0
    TOPICS = 1
    LAMBDAS = 2
    SWEPT_PAIRS = 3
    FITTED_PAIRS = 4
    REFITTED_PAIRS = 5
    COMMUNITIES = 6
    FIRST_BLOCKS = 7
    FIRST_TOPICS = 8


class Counts(NamedTuple):
    doc_topic: IntArray  # N_dk
    word_topic: IntArray  # N_kv, word-major
    totals: IntArray  # N_k


@dataclass(eq=False)
class Average:
    """Sums of the counts over the chain's last samples."""

    doc_topic: FloatArray
    word_topic: FloatArray
    samples: int = 0


@dataclass(eq=False)
class State:
    tokens: Tokens
    counts: Counts
    labels: IntArray  # y; all 0 in a model without blocks
    priors: Priors
    weights: LinkWeights
    sweeps: int = 0  # done so far
    average: Average | None = None
    trace: list[tuple[int, float]] = field(default_factory=list)  # sweep, log P(w | z) a token
    lambdas: FloatArray = field(
        default_factory=lambda: np.zeros(0)
    )  # Only the literal form has any.


def count_tokens(tokens: Tokens, n_words: int, n_topics: int) -> Counts:
    doc_topic = empty_doc_topic(tokens, padded(n_topics))
    word_topic = aligned_zeros((n_words, padded(n_topics)), np.int32)
    count_topics(tokens, doc_topic, word_topic)
    return Counts(doc_topic, word_topic, word_topic.sum(axis=0, dtype=np.int64))


def priors_from_tree(tree: dict[str, Any], n_topics: int) -> Priors:
    bounds = fields.SMALL, fields.LARGE
    alpha = fields.array(tree["alpha"], np.float64, (n_topics,), *bounds)
    return Priors(alpha, float(fields.number(tree["beta"], *bounds)))


def generator(seed: int, purpose: Purpose) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose,)))
