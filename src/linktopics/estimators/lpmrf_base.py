"""What the LPMRF mixture and topic model share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.checks import as_seed, check_choice
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.base.threads import Map, single_threaded_blas, thread_map
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.text.tokeniser import Tokeniser
from linktopics.estimators.lpmrf_input import column_names, new_counts, training_counts
from linktopics.storage import fields
from linktopics.storage.container import Tree, write_container
from linktopics.words.distribution import checks
from linktopics.words.distribution.field import lengths_of
from linktopics.words.distribution.lpmrf import LPMRF
from linktopics.words.distribution.multinomial import fit_multinomial
from linktopics.words.distribution.sampling import draw_sums
from linktopics.words.fitting.component import METHODS, Fitter, hold_out, non_empty
from linktopics.words.fitting.pseudolikelihood import LARGEST_ENTRY
from linktopics.words.fitting.selection import Hyperparameters
from linktopics.words.mixtures.mixture import MixtureFit
from linktopics.words.mixtures.unusual import UnusualnessScale, fingerprints, fit_yardstick
from linktopics.words.normaliser.normaliser import Normaliser
from linktopics.words.stored import (
    partition_from_tree,
    partition_to_tree,
    yardsticks_from_tree,
    yardsticks_to_tree,
)

COLLAPSED = 0.1  # The collapsed share that earns a warning.
_FEWEST_HELD_OUT = 10
_MOST_WORDS = 50_000  # Every pair is looked at once, so the time grows with its square.


class WordModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """A model made of several LPMRFs."""

    _size_name: ClassVar[str]
    method: str
    penalty: float | None
    length_factor: float | None
    cap: float | None
    max_iter: int
    random_state: Any
    n_jobs: int | None

    def fit(self, X: Any, y: Any = None, *, client: Any = None) -> Self:
        """Fit to a `Corpus`, or to documents × words counts. `y` is ignored.

        `client`, a Dask client, runs the heavy steps on its cluster. The model is the same.
        """
        size = checks.whole(self._size_name, getattr(self, self._size_name), 1)
        rounds, fixed = checks.whole("max_iter", self.max_iter, 1), self._fixed_settings(size)
        seed = as_seed(self.random_state)
        counts = training_counts(X, size)
        if counts.shape[1] > _MOST_WORDS and self.method != "multinomial":
            raise LinkTopicsError(
                f"There are {counts.shape[1]:,} words, and pairs are fitted for up to "
                f"{_MOST_WORDS:,}. Keep the commonest, with max_words or --max-words."
            )
        with self._threads() as run:
            fitter = Fitter(self.method, fixed, seed, run, run if client is None else _on(client))
            fit = self._fit(counts, size, rounds, fitter)
            shares = list(map(fitter.finish, fit.components, fit.parts))
            self._adopt(X, fit, shares)
            self._yardsticks = self._fit_yardsticks(counts, fit, fitter)
        self._median_length = int(np.median(lengths_of(counts)))
        self._warn_of_flaws(fit)
        return self

    def score_samples(self, X: Any) -> FloatArray:
        """log P(x | L) of each document. An empty one has probability 1."""
        counts = self._counts(X)
        with self._threads() as run:
            return self._log_probabilities(self._partitions, counts, run)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(np.mean(self.score_samples(X)))

    def perplexity(self, X: Any) -> float:
        """exp(−Σ log P(x | L) / ΣL). P includes the multinomial coefficient."""
        counts = self._counts(X)
        return perplexity_of(self.score_samples(counts), counts)

    def best_assignment_perplexity(self, X: Any) -> float:
        """The paper's figure: each document's best component or split, chosen free of charge.

        It is not a normalised probability, and it flatters models with more components.
        """
        counts = self._counts(X)
        with self._threads() as run:
            return perplexity_of(self._best_assignment_logs(counts, run), counts)

    def unusualness(self, X: Any) -> FloatArray:
        """Standard deviations less likely than is usual for documents of that length."""
        counts = self._counts(X)
        return self._yardsticks.measure(self.score_samples(counts), counts)

    def sample(self, n: int = 1, L: int | None = None, *, random_state: Any = None) -> IntArray:
        """`n` documents of length `L`, by default the median training length, as rows of counts."""
        return self._sample(n, L, random_state).toarray()

    def save(self, path: str | PathLike[str]) -> None:
        check_is_fitted(self)
        write_container(path, type(self).__name__, self._to_tree())

    @abstractmethod
    def _published_settings(self, size: int) -> Hyperparameters: ...
    @abstractmethod
    def _fit(self, counts: Sparse, size: int, rounds: int, fitter: Fitter) -> MixtureFit: ...
    @abstractmethod
    def _fit_weights(self, parts: list[Sparse]) -> FloatArray: ...
    @abstractmethod
    def _log_probabilities(
        self, partitions: list[Normaliser], counts: Sparse, run: Map, rough: bool = False
    ) -> FloatArray: ...
    @abstractmethod
    def _best_assignment_logs(self, counts: Sparse, run: Map) -> FloatArray: ...
    @abstractmethod
    def _draw_lengths(self, n: int, length: int, random: np.random.Generator) -> IntArray:
        """How many tokens each component gives to each of `n` documents."""

    @property
    def _partitions(self) -> list[Normaliser]:
        return [distribution._partition for distribution in self.distributions_]

    @property
    def _n_features_out(self) -> int:
        return len(self.distributions_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    @contextmanager
    def _threads(self) -> Iterator[Map]:
        # Threaded BLAS would compete with our threads, and make sums depend on the machine.
        with single_threaded_blas(), thread_map(self.n_jobs) as run:
            yield run

    def _fixed_settings(self, size: int) -> Hyperparameters:
        method = check_choice("method", self.method, METHODS)
        given = Hyperparameters(
            *(checks.positive(name, getattr(self, name)) for name in Hyperparameters._fields)
        )
        if (given.cap or 0) > LARGEST_ENTRY:
            raise LinkTopicsError(f"cap is {self.cap!r}. Use {LARGEST_ENTRY:g} or less.")
        unused = {"published": ["cap"], "multinomial": Hyperparameters._fields}.get(method, [])
        if ignored := [name for name in unused if getattr(given, name) is not None]:
            warn(f"The {method} method does not use {' or '.join(ignored)}, so that is ignored.")
        if method != "published":
            return given
        paper = self._published_settings(size)
        return Hyperparameters(
            given.penalty or paper.penalty, given.length_factor or paper.length_factor
        )

    def _adopt(self, X: Any, fit: MixtureFit, collapsed_shares: list[float]) -> None:
        self.distributions_ = [LPMRF._of(component.partition) for component in fit.components]
        self.settings_ = [component.settings._asdict() for component in fit.components]
        self.collapsed_shares_ = np.array(collapsed_shares)
        self.components_ = np.array([part.sum(axis=0) for part in fit.parts])
        sizes = [max(non_empty(part).shape[0], 1) for part in fit.parts]
        self._mean_lengths = self.components_.sum(axis=1) / sizes
        self.n_iter_, self.n_features_in_ = fit.rounds, self.components_.shape[1]
        self.vocabulary_ = column_names(X)
        self._tokeniser = X.tokeniser if isinstance(X, Corpus) else None
        self.weights_ = self._fit_weights(fit.parts)

    def _fit_yardsticks(self, counts: Sparse, fit: MixtureFit, fitter: Fitter) -> UnusualnessScale:
        """What is usual for new documents is learnt from a second fit that leaves some out."""
        theta, lengths = fit_multinomial(counts), lengths_of(counts)
        logs = self._log_probabilities(self._partitions, counts, fitter.run)
        seen = unseen = fit_yardstick(theta, logs, lengths)
        kept, held = hold_out(len(lengths), fitter.seed)
        if len(held) >= _FEWEST_HELD_OUT:
            pairs = zip(fit.parts, fit.components, strict=True)
            blind = [fitter.fit_alike(part[kept], one.settings) for part, one in pairs]
            logs = self._log_probabilities(blind, counts[held], fitter.run, rough=True)
            unseen = fit_yardstick(theta, logs, lengths[held])
        return UnusualnessScale(seen, unseen, np.unique(fingerprints(counts)))

    def _warn_of_flaws(self, fit: MixtureFit) -> None:
        remedy = (
            "Its probabilities are a local estimate. The default method gives true ones."
            if self.method == "published"
            else "Lower the cap, or leave it to be chosen."
        )
        for number, (part, share) in enumerate(zip(fit.parts, self.collapsed_shares_, strict=True)):
            name = "The fit" if len(fit.parts) == 1 else f"Component {number}"
            if not part.nnz:
                warn(f"{name} is empty. Fit fewer components.")
            elif share > COLLAPSED:
                warn(
                    f"{name} has collapsed: at some lengths, {share:.0%} of its probability lies "
                    f"on documents unlike any that it was fitted on. {remedy}"
                )

    def _counts(self, X: Any) -> Sparse:
        check_is_fitted(self)
        return new_counts(X, self.n_features_in_, self.vocabulary_, self._tokeniser)

    def _sample(self, n: int, L: int | None, random_state: Any) -> Sparse:
        check_is_fitted(self)
        n = checks.whole("n", n, 0)
        length = (
            self._median_length if L is None else int(checks.as_lengths(checks.whole("L", L, 0)))
        )
        random = np.random.default_rng(as_seed(random_state))
        lengths = self._draw_lengths(n, length, random)
        return draw_sums(self._partitions, lengths, random)

    def _to_tree(self) -> Tree:
        parameters = self.get_params()
        if not isinstance(parameters["random_state"], Integral):
            parameters["random_state"] = None
        return {
            "parameters": parameters,
            "distributions": [partition_to_tree(partition) for partition in self._partitions],
            "settings": self.settings_,
            "collapsed_shares": self.collapsed_shares_,
            "components": self.components_,
            "weights": self.weights_,
            "n_iter": self.n_iter_,
            "mean_lengths": self._mean_lengths,
            "median_length": self._median_length,
            "vocabulary": self.vocabulary_,
            "tokeniser": self._tokeniser and self._tokeniser.to_tree(),
            "yardsticks": yardsticks_to_tree(self._yardsticks),
        }

    @classmethod
    def _from_tree(cls, tree: Tree) -> Self:
        model = cls(**tree["parameters"])
        model.distributions_ = [
            LPMRF._of(partition_from_tree(one)) for one in tree["distributions"]
        ]
        (n_words,) = {len(partition.field.theta) for partition in model._partitions}
        size = len(model.distributions_)
        names = Hyperparameters._fields
        model.settings_ = [
            {name: fields.optional(fields.number, one[name], 0, np.inf) for name in names}
            for one in tree["settings"]
        ]
        fields.require(len(model.settings_) == size, "each component has its settings")
        model.collapsed_shares_ = fields.array(tree["collapsed_shares"], float, (size,), 0)
        model.components_ = fields.array(tree["components"], np.int64, (size, n_words), 0)
        model.weights_ = fields.array(tree["weights"], float, (size,), np.finfo(float).tiny)
        model.n_iter_, model.n_features_in_ = fields.whole(tree["n_iter"]), n_words
        model._mean_lengths = fields.array(tree["mean_lengths"], float, (size,), 0, checks.LONGEST)
        model._median_length = fields.whole(tree["median_length"], 0, checks.LONGEST)
        model.vocabulary_ = fields.optional(fields.texts, tree["vocabulary"], n_words)
        model._tokeniser = fields.optional(Tokeniser.from_tree, tree["tokeniser"])
        model._yardsticks = yardsticks_from_tree(tree["yardsticks"], n_words)
        return model


def _on(client: Any) -> Map:
    from linktopics.links.fitting.runners.workers import cluster_map

    return cluster_map(client)


def perplexity_of(log_probabilities: FloatArray, counts: Sparse) -> float:
    if not counts.nnz:
        raise LinkTopicsError(
            "These documents have none of the model's words, so they have no perplexity. "
            "Check that they are of the kind that the model was fitted on."
        )
    with np.errstate(over="ignore"):
        return float(np.exp(-log_probabilities.sum() / counts.sum()))
