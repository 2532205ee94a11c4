"""What the LPMRF mixture and topic model share."""

from dataclasses import replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.corpus.gate.forms import zero_where_empty
from linktopics.model.word_model import FittedWords, fit_words
from linktopics.model.word_model_file import save_words, words_from_tree
from linktopics.storage.container import Tree
from linktopics.words.lpmrf import LPMRF
from linktopics.words.normaliser import NormaliserTable
from linktopics.words.word_graph import WordGraph


class WordModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A model made of several LPMRFs. In every method, `X` is documents as `fit` takes them."""

    _kind: ClassVar[str]
    n_jobs: int | None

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
        return self._adopt(fit_words(self._kind, self.get_params(), X, vocabulary, client))

    def score_samples(self, X: Any) -> FloatArray:
        """log P(x | L) of each document of `X`. An empty one has probability 1."""
        return self._fitted.log_probabilities(X, self.n_jobs)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples(X)`. `y` is ignored."""
        return float(np.mean(self.score_samples(X)))

    def perplexity(self, X: Any) -> float:
        """exp(−Σ log P(x | L) / ΣL) over `X`. P includes the multinomial coefficient."""
        return self._fitted.perplexity(X, self.n_jobs)

    def best_assignment_perplexity(self, X: Any) -> float:
        """The paper's figure for `X`: each document's best component or split, free of charge.

        It is not a normalised probability, and it flatters models with more components.
        """
        return self._fitted.best_assignment_perplexity(X, self.n_jobs)

    def unusualness(self, X: Any) -> FloatArray:
        """For each document of `X`, standard deviations less likely than is usual at its length."""
        return self._fitted.scores(X, self.n_jobs).unusualness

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
        counts = self._fitted.counts(X)
        return zero_where_empty(self._fitted.shares(counts, self.n_jobs), counts)

    def _adopt(self, model: FittedWords) -> Self:
        self._model = model
        self.distributions_ = [LPMRF._of(law) for law in model.blend.laws]
        self.weights_, self.components_ = model.blend.weights, model.totals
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
