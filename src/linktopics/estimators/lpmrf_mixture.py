"""A mixture of LPMRFs. With one component, the plain fitted LPMRF."""

from typing import Any

import numpy as np
from scipy.special import softmax

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.estimators.lpmrf_base import WordModel
from linktopics.words.fitting.component import Fitter, non_empty
from linktopics.words.fitting.selection import Hyperparameters
from linktopics.words.mixtures.mixture import (
    MixtureFit,
    component_logs,
    fit_mixture,
    mixing_weights,
)
from linktopics.words.normaliser.normaliser import Normaliser


class LPMRFMixture(WordModel):
    """Each document comes from one of several LPMRFs (Inouye, Ravikumar and Dhillon 2015).

    Parameters
    ----------
    n_components : the number of distributions.
    method : "capped" gives true probabilities. "published" is the paper's Poisson regressions
        with its local normaliser. "multinomial" has no pairs.
    penalty : λ, the ℓ1 penalty on Φ, per document.
    length_factor : c, the length scale as a multiple of the mean length.
    cap : a bound on the size of Φ's entries.
        Each of these three that is None is chosen on validation documents. For the published
        method it is the paper's value.
    max_iter : the most rounds of hard EM.
    random_state, n_jobs : as in scikit-learn. The fit is the same for any `n_jobs`.

    Attributes
    ----------
    distributions_ : a list of `LPMRF`.
    weights_ : the mixing weights.
    components_ : components × words, the training tokens that each component was fitted on.
    vocabulary_ : the words, or None if the columns had no names.
    settings_ : each component's penalty, length factor and cap.
    collapsed_shares_ : each component's probability on documents unlike the training ones.
    """

    _size_name = "n_components"

    def __init__(
        self,
        n_components: int = 1,
        *,
        method: str = "capped",
        penalty: float | None = None,
        length_factor: float | None = None,
        cap: float | None = None,
        max_iter: int = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components, self.method, self.max_iter = n_components, method, max_iter
        self.penalty, self.length_factor, self.cap = penalty, length_factor, cap
        self.random_state, self.n_jobs = random_state, n_jobs

    def predict_proba(self, X: Any) -> FloatArray:
        """The probability that each document came from each component."""
        counts = self._counts(X)
        with self._threads() as run:
            return softmax(
                component_logs(self._partitions, counts, run) + np.log(self.weights_), axis=1
            )

    def predict(self, X: Any) -> IntArray:
        """Each document's likeliest component."""
        return self.predict_proba(X).argmax(axis=1)

    def fit_predict(self, X: Any, y: Any = None, *, client: Any = None) -> IntArray:
        return self.fit(X, client=client).predict(X)

    def transform(self, X: Any) -> FloatArray:
        """The same as `predict_proba`, for pipelines."""
        return self.predict_proba(X)

    def _published_settings(self, size: int) -> Hyperparameters:
        return Hyperparameters(0.002976, 2.0) if size == 1 else Hyperparameters(0.006158, 1.25)

    def _fit(self, counts: Sparse, size: int, rounds: int, fitter: Fitter) -> MixtureFit:
        return fit_mixture(counts, size, rounds, fitter)

    def _fit_weights(self, parts: list[Sparse]) -> FloatArray:
        return mixing_weights(np.array([non_empty(part).shape[0] for part in parts]))

    def _log_probabilities(
        self, partitions: list[Normaliser], counts: Sparse, run: Map, rough: bool = False
    ) -> FloatArray:
        logs = component_logs(partitions, counts, run, rough) + np.log(self.weights_)
        return np.minimum(np.logaddexp.reduce(logs, axis=1), 0.0)

    def _best_assignment_logs(self, counts: Sparse, run: Map) -> FloatArray:
        return component_logs(self._partitions, counts, run).max(axis=1)

    def _draw_lengths(self, n: int, length: int, random: np.random.Generator) -> IntArray:
        return length * random.multinomial(1, self.weights_ / self.weights_.sum(), n)
