"""A mixture of LPMRFs. With one component, the plain fitted LPMRF."""

from typing import Any

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.estimators.lpmrf_base import WordModel
from linktopics.model.word_model import MIXTURE


class LPMRFMixture(WordModel):
    """Each document comes from one of several LPMRFs (Inouye, Ravikumar and Dhillon 2015).

    Parameters
    ----------
    n_components : int
        The number of distributions.
    method : str
        "polya" models repeats and pairs together, with true probabilities, and falls back on
        "dirichlet-multinomial", which has repeats alone. "capped" is the paper's distribution
        with true probabilities, and "published" is its fit with its local normaliser.
        "multinomial" has neither repeats nor pairs. "auto" is "polya", or "capped" if any of the
        next three is given.
    penalty : float, optional
        λ, the ℓ1 penalty on Φ, per document. This setting and the next two are otherwise chosen
        on validation documents, or for the published method are the paper's.
    length_factor : float, optional
        c, the length scale as a multiple of the mean length (for "polya", in distinct words).
    cap : float, optional
        A bound on the size of Φ's entries.
    max_iter : int
        The most rounds of hard EM.
    random_state : int, generator or None
        The seed.
    n_jobs : int, optional
        Threads, or -1 for every core. The fit is the same for any number.

    Attributes
    ----------
    distributions_ : list of LPMRF
    weights_ : array of shape (n_components,)
        The mixing weights.
    components_ : array of shape (n_components, n_words)
        The training tokens that each component was fitted on.
    vocabulary_ : list of str, or None if the columns had no names
    settings_ : list of dict
        Each component's penalty, length factor and cap.
    collapsed_shares_ : array of shape (n_components,)
        Each component's probability on documents unlike the training ones.
    validation_ : dict, or None with too few documents
        The `perplexity` of the `documents` that a second fit left out, and that of a
        `dirichlet_multinomial` with as many components.

    Examples
    --------
    >>> baskets = [[3, 2, 0, 0], [2, 2, 0, 0], [4, 1, 0, 0], [0, 0, 2, 3], [0, 0, 1, 4]]
    >>> model = LPMRFMixture(2).fit(baskets, vocabulary=["bread", "butter", "tea", "milk"])
    >>> model.predict(["bread and butter", "tea with milk"])
    array([0, 1])
    >>> int(model.unusualness([[2, 2, 0, 0], [2, 0, 2, 0]]).argmax())
    1
    """

    _kind = MIXTURE

    def __init__(
        self,
        n_components: int = 1,
        *,
        method: str = "auto",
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
        """The probability that each document of `X` came from each component.

        A document with none of the model's words gets a row of zeros, with a warning.
        """
        return self._shares(X)

    def predict(self, X: Any) -> IntArray:
        """The likeliest component of each document of `X`, or -1 if it has no known word."""
        probabilities = self.predict_proba(X)
        return np.where(probabilities.any(axis=1), probabilities.argmax(axis=1), -1)

    def fit_predict(
        self, X: Any, y: Any = None, *, vocabulary: Any = None, client: Any = None
    ) -> IntArray:
        """`fit(X, y, vocabulary=, client=)`, and then `predict(X)`."""
        return self.fit(X, vocabulary=vocabulary, client=client).predict(X)

    def transform(self, X: Any) -> FloatArray:
        """The same as `predict_proba(X)`, for pipelines."""
        return self.predict_proba(X)
