"""Topics that each carry a graph of words."""

from typing import Any

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.estimators.lpmrf_base import WordModel
from linktopics.model.word_model import TOPICS


class LPMRFTopicModel(WordModel):
    """Each document is a sum of parts, one from each topic's LPMRF (Inouye et al. 2015).

    The parts' lengths follow a Dirichlet-multinomial, whose α is `weights_`. A document's
    probability is a sum over all its splits. The default method estimates that sum by annealing,
    and errs a little low. For the methods without repeats the best split stands in for it. So
    `score_samples` is a lower bound, and `perplexity` an upper bound.

    Parameters
    ----------
    n_topics : int
        The number of topics.
    method, penalty, length_factor, cap, max_iter, random_state, n_jobs
        As for `LPMRFMixture`, whose attributes this has too.

    Examples
    --------
    >>> baskets = [[3, 2, 0, 0], [2, 2, 0, 0], [4, 3, 0, 0], [0, 0, 2, 3], [0, 0, 3, 3]]
    >>> model = LPMRFTopicModel(2).fit(baskets)
    >>> model.transform([[6, 6, 4, 4]]).round(1)
    array([[0.6, 0.4]])
    >>> sum(model.split([[6, 6, 4, 4]])).toarray()
    array([[6, 6, 4, 4]])
    """

    _kind = TOPICS

    def __init__(
        self,
        n_topics: int = 3,
        *,
        method: str = "auto",
        penalty: float | None = None,
        length_factor: float | None = None,
        cap: float | None = None,
        max_iter: int = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_topics, self.method, self.max_iter = n_topics, method, max_iter
        self.penalty, self.length_factor, self.cap = penalty, length_factor, cap
        self.random_state, self.n_jobs = random_state, n_jobs

    def split(self, X: Any) -> list[Sparse]:
        """Each topic's part of the counts of `X`, in the best split found. They add up to `X`."""
        return self._fitted.split(X, self.n_jobs)

    def transform(self, X: Any) -> FloatArray:
        """Each topic's share of each document of `X`. One with no known word gets zeros."""
        return self._shares(X)
