"""The three ways to score a pair. Each has its signals, and says what each feature added."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.errors import LinkTopicsError
from linktopics.ranking.features.effort import FULL_EFFORT, Effort
from linktopics.ranking.features.evidence import Explain
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Signal, features, gains_by_reason, kind_of
from linktopics.ranking.network import Network
from linktopics.ranking.ranker import Ranker, scorer_in_use
from linktopics.ranking.signals.mentions import MENTIONS_UNWEIGHED
from linktopics.ranking.signals.topic_model import terms_of_score
from linktopics.ranking.signals.versions import EFFORT, SIGNALS
from linktopics.ranking.signals.words import COSINE_ALONE
from linktopics.topics.fit import LinkFit

SCORERS = ("ranker", "model", "text")


class PairScorer(NamedTuple):
    """A network over the features of some signals or, without one, their sum."""

    signals: Sequence[Signal]
    names: list[str]
    direction: str
    network: Network | None = None
    intercept: float = 0.0
    trusts_candidates: bool = False  # even in a collection small enough to score whole
    effort: Effort = FULL_EFFORT

    @property
    def reads_mentions(self) -> bool:
        return any(kind_of(name) == "mentions" for name in self.names)

    def inputs(self, queries: Queries, targets: IntArray) -> FloatArray:
        """Features × queries × targets."""
        columns = features(self.signals, queries, targets)
        if not columns.keys() >= set(self.names):
            raise LinkTopicsError("this model's ranker is damaged. Fit the model again.")
        return np.stack([np.broadcast_to(columns[name], targets.shape) for name in self.names])

    def scores(self, inputs: FloatArray) -> FloatArray:
        if self.network:
            return self.network.scores(inputs, self.direction)
        return inputs.sum(axis=0) + self.intercept

    def gains(self, inputs: FloatArray) -> dict[Explain, FloatArray]:
        """What each reason added to the scores, from features × pairs."""
        parts = self.network.contributions(inputs, self.direction) if self.network else inputs
        return gains_by_reason(self.signals, self.names, parts)


def pair_scorer(scorer: str, fit: LinkFit, ranker: Ranker | None, direction: str) -> PairScorer:
    """For the `scorer` that was asked for. A ranker without a network adds mentions to TF-IDF."""
    if scorer == "ranker" and ranker and ranker.mentions and not ranker.network:
        names = ["words.plain", "mentions.plain"]
        return PairScorer([COSINE_ALONE, MENTIONS_UNWEIGHED], names, direction)
    scorer = scorer_in_use(fit, ranker, scorer)
    if scorer == "ranker":
        assert ranker and ranker.network
        signals, network = SIGNALS[ranker.version], ranker.network
        # Embeddings gather no candidates, and a first-version ranker keeps the lists that it gave.
        trusts = ranker.embedded is None and ranker.version > 1
        return PairScorer(
            signals, network.names, direction, network, 0, trusts, EFFORT[ranker.version]
        )
    if scorer == "model":
        names = ["topics.plain", "lexical.plain", "blocks.plain"]
        return PairScorer(terms_of_score(direction), names, direction, None, fit.weights.intercept)
    return PairScorer([COSINE_ALONE], ["words.plain"], direction)
