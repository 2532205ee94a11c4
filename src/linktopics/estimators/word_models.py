"""The word models as scikit-learn estimators: a mixture of LPMRFs, and their topic model."""

from dataclasses import KW_ONLY, dataclass, replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.container import Tree
from linktopics.corpus.inputs import zero_where_empty
from linktopics.estimators.frames import as_read, new_texts
from linktopics.model.word_model import MAX_ITER, MIXTURE, TOPICS, FittedWords, fit_words
from linktopics.model.word_model_file import save_words, words_from_tree
from linktopics.words.distribution import NormaliserTable
from linktopics.words.lpmrf import LPMRF
from linktopics.words.word_graph import WordGraph


@dataclass(eq=False, repr=False)
class WordModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A model made of several LPMRFs. In every method, `X` is documents as `fit` takes them."""

    _kind: ClassVar[str]
    _: KW_ONLY
    method: str = "polya"
    penalty: float | None = None
    length_factor: float | None = None
    cap: float | None = None
    max_iter: int = MAX_ITER
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None, *, vocabulary: Any = None, client: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : Corpus, counts of shape (n_documents, n_words), texts, token lists or bags of words
            Named columns of later documents are matched to these by name.
        y : ignored
        vocabulary : list of str, optional
            The names of the columns of counts, or the only words to count in texts.
        client : dask.distributed.Client, optional
            Runs the heavy steps on its cluster. The model is the same.
        """
        X = as_read(X)
        return self._adopt(fit_words(self._kind, self.get_params(), X, vocabulary, client))

    def transform(self, X: Any) -> FloatArray:
        """Each topic's share of each document of `X`, or for a mixture, `predict_proba(X)`.

        A document with no known word gets zeros.
        """
        return self._shares(X)

    def score_samples(self, X: Any) -> FloatArray:
        """log P(x | L) of each document of `X`. An empty one has probability 1."""
        return self._fitted.log_probabilities(new_texts(X), self.n_jobs)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples(X)`. `y` is ignored."""
        return float(np.mean(self.score_samples(X)))

    def perplexity(self, X: Any) -> float:
        """exp(−Σ log P(x | L) / ΣL) over `X`. P includes the multinomial coefficient."""
        return self._fitted.perplexity(new_texts(X), self.n_jobs)

    def best_assignment_perplexity(self, X: Any) -> float:
        """The paper's figure for `X`: each document's best component or split, with no prior.

        It is not a normalised probability, and it flatters models with more components.
        """
        return self._fitted.best_assignment_perplexity(new_texts(X), self.n_jobs)

    def unusualness(self, X: Any) -> FloatArray:
        """For each document of `X`, standard deviations less likely than is usual at its length."""
        return self._fitted.scores(new_texts(X), self.n_jobs).unusualness

    def sample(self, n: int = 1, L: int | None = None, *, random_state: Any = None) -> IntArray:
        """Draw documents, as rows of counts.

        Parameters
        ----------
        n : int
            The number of documents.
        L : int, optional
            The length of each. By default, the median training length.
        random_state : int, generator or None
            None draws afresh each time.
        """
        return self._fitted.sample(n, L, random_state).toarray()

    def word_graph(
        self, n: int | None = 15, *, component: int = 0, word: str | None = None
    ) -> WordGraph:
        """The pairs that `words graph` prints, as the lists `positive`, `negative` and `forms`.

        Parameters
        ----------
        n : int or None
            Pairs in each list, the best supported first. None gives them all.
        component : int
            The component or topic.
        word : str, optional
            Only this word's pairs.
        """
        return self._fitted.graph(n, component, word)

    def normaliser_table(self, *, component: int = 0) -> NormaliserTable:
        """One `component`'s log partition function by length, as `words normaliser` prints it.

        Each field of the result is a column: `pandas.DataFrame(table._asdict())` makes a frame.
        """
        return self._fitted.normaliser_table(component, self.n_jobs)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path`, for `linktopics.load` and the `words` commands."""
        save_words(self._fitted, path)

    @property
    def vocabulary_(self) -> list[str] | None:
        """The words, or None if the columns had no names."""
        lexicon = self._fitted.lexicon
        return lexicon.words if lexicon.named else None

    @vocabulary_.setter
    def vocabulary_(self, words: Any) -> None:
        names = [str(word) for word in words]
        self._model.lexicon = replace(self._fitted.lexicon, words=names, named=True)

    @property
    def _fitted(self) -> FittedWords:
        check_is_fitted(self)
        return self._model

    def _shares(self, X: Any) -> FloatArray:
        counts = self._fitted.counts(new_texts(X))
        return zero_where_empty(self._fitted.shares(counts, self.n_jobs), counts)

    def _adopt(self, model: FittedWords) -> Self:
        self._model = model
        self.distributions_ = [
            LPMRF._of(distribution) for distribution in model.mixture.distributions
        ]
        self.weights_, self.components_ = model.mixture.weights, model.totals
        self.settings_ = [one._asdict() for one in model.settings]
        self.collapsed_shares_, self.n_iter_ = model.collapsed_shares, model.rounds
        self.validation_ = model.validation and model.validation._asdict()
        self._n_features_out, self.n_features_in_ = model.totals.shape
        return self

    @classmethod
    def _from_tree(cls, tree: Tree) -> Self:
        model = words_from_tree(cls._kind, tree)
        return cls(**model.options.parameters())._adopt(model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


@dataclass(eq=False, repr=False)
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
        "multinomial" has neither repeats nor pairs.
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
    n_components: int = 1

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


@dataclass(eq=False, repr=False)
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
    n_topics: int = 3

    def split(self, X: Any) -> list[Sparse]:
        """Each topic's part of the counts of `X`, in the best split found. They add up to `X`."""
        return self._fitted.split(new_texts(X), self.n_jobs)
