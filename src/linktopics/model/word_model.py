"""A fitted word model: its options, its fit and its answers.

`fit_words` turns documents into a `FittedWords`, which the estimators wrap and the commands use
directly, without scikit-learn. The mathematics is in `linktopics.words`.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from numbers import Integral
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError, as_seed, check_choice, warn
from linktopics.base.fields import Range
from linktopics.base.threads import Map, single_threaded_blas, thread_map
from linktopics.corpus.privacy import private_rows
from linktopics.corpus.training_data import Lexicon, training_corpus
from linktopics.words import lpmrf
from linktopics.words.admixture import Admixture, fit_topics
from linktopics.words.component import (
    DIRICHLET_MULTINOMIAL,
    METHODS,
    POLYA,
    Fitter,
    Hyperparameters,
    hold_out,
)
from linktopics.words.distribution import (
    NormaliserTable,
    fingerprints,
    fit_multinomial,
    lengths_of,
    non_empty,
)
from linktopics.words.lpmrf import as_counts
from linktopics.words.mixture import FiniteMixture, Mixture, MixtureFit, fit_mixture
from linktopics.words.polya import DirichletMultinomial
from linktopics.words.polya_admixture import PolyaAdmixture, fit_polya_topics
from linktopics.words.pseudolikelihood import MAX_ENTRY
from linktopics.words.unusualness import UnusualnessScale, fit_baseline
from linktopics.words.word_graph import WordGraph, word_graph

MIXTURE, TOPICS = "LPMRFMixture", "LPMRFTopicModel"
SIZE_NAMES = {MIXTURE: "n_components", TOPICS: "n_topics"}
MAX_ITER = 5  # rounds of EM, by default
COLLAPSED = 0.1  # the collapsed share that earns a warning: ten times what a chosen setting has

# The paper's settings for Classic3.
_PUBLISHED_SINGLE = Hyperparameters(0.002976, 2.0)
_PUBLISHED = {MIXTURE: Hyperparameters(0.006158, 1.25), TOPICS: Hyperparameters(0.008859, 1.5)}
_UNUSED = {
    "published": ("cap",),
    "multinomial": Hyperparameters._fields,
    DIRICHLET_MULTINOMIAL: Hyperparameters._fields,
}
_MAX_WORDS = 50_000  # every pair is screened once, so the time grows with the square
_TOP_WORDS = 6  # that describe a component
_MIN_HELD_OUT = 10  # documents. Fewer give no useful baseline.
_MAX_SEEN = 1000  # training documents whose splits are summed for their baseline, which is slow


class WordOptions(NamedTuple):
    """What a caller asked for, checked. `size` is the number of components or topics."""

    kind: str
    size: int
    method: str
    given: Hyperparameters
    max_iter: int
    random_state: int | None  # None for any generator, which a file cannot hold.

    @classmethod
    def checked(cls, kind: str, parameters: dict[str, Any]) -> Self:
        """The options in an estimator's `parameters`."""
        given = Hyperparameters(
            *(lpmrf.positive(name, parameters[name]) for name in Hyperparameters._fields)
        )
        if (given.cap or 0) > MAX_ENTRY:
            raise LinkTopicsError(f"cap is {parameters['cap']!r}. Use {MAX_ENTRY:g} or less.")
        seed = parameters["random_state"]
        return cls(
            kind,
            lpmrf.whole(SIZE_NAMES[kind], parameters[SIZE_NAMES[kind]], 1),
            check_choice("method", parameters["method"], METHODS),
            given,
            lpmrf.whole("max_iter", parameters["max_iter"], 1),
            as_seed(seed) if isinstance(seed, Integral) else None,
        )

    def parameters(self) -> dict[str, Any]:
        """The estimator's parameters. The number of threads is no part of a model."""
        return {
            SIZE_NAMES[self.kind]: self.size,
            "method": self.method,
            **self.given._asdict(),
            "max_iter": self.max_iter,
            "random_state": self.random_state,
            "n_jobs": None,
        }

    @property
    def has_topics(self) -> bool:
        return self.kind == TOPICS

    def fixed_settings(self) -> Hyperparameters:
        """The settings that the fit does not choose."""
        given, unused = self.given, _UNUSED.get(self.method, ())
        if ignored := " or ".join(name for name in unused if getattr(given, name) is not None):
            warn(f"The {self.method} method does not use {ignored}, so that is ignored.")
        if self.method != "published":
            return given
        paper = _PUBLISHED[self.kind] if self.has_topics or self.size > 1 else _PUBLISHED_SINGLE
        return Hyperparameters(
            given.penalty or paper.penalty, given.length_factor or paper.length_factor
        )


class Scores(NamedTuple):
    """One value for each document."""

    lengths: IntArray
    log_probabilities: FloatArray
    unusualness: FloatArray


class Validation(NamedTuple):
    """Perplexities of documents that a second fit left out. The baseline has as many components."""

    documents: Annotated[int, Range(1)]
    perplexity: Annotated[float, Range(0, np.inf)]
    dirichlet_multinomial: Annotated[float, Range(0, np.inf)]


@dataclass
class FittedWords:
    """A fitted mixture or topic model, with its vocabulary.

    In every method, `X` is documents in any form that `fit_words` takes.
    """

    options: WordOptions
    mixture: Mixture
    lexicon: Lexicon
    settings: list[Hyperparameters]
    collapsed_shares: FloatArray
    totals: IntArray  # (size, n_words): the training tokens that each was fitted on.
    mean_lengths: FloatArray  # Of each component's documents or parts.
    median_length: int
    rounds: int
    scale: UnusualnessScale
    validation: Validation | None  # None where there were too few documents to spare any.
    holds_private: bool  # Some of its documents were private.

    @property
    def size(self) -> int:
        return len(self.mixture.distributions)

    @property
    def probabilities(self) -> str:
        """What the log probabilities are: "true", a "bound" or a "local estimate"."""
        if any(distribution.is_local for distribution in self.mixture.distributions):
            return "local estimate"
        return "bound" if self.options.has_topics and self.size > 1 else "true"

    @property
    def fell_back(self) -> list[int]:
        """The components that are Dirichlet-multinomials because pairs did no better."""
        urns = [
            number
            for number, distribution in enumerate(self.mixture.distributions)
            if isinstance(distribution, DirichletMultinomial)
        ]
        return urns if self.options.method == POLYA else []

    def check_public(self, include_private: bool) -> None:
        """Call before writing anything to share. No document can be taken out of a word model."""
        if self.holds_private and not include_private:
            raise LinkTopicsError(
                "this word model was fitted on private notes, so nothing was written. Fit it "
                "without them, or add --include-private (include_private=True in Python)."
            )

    def component(self, number: Any) -> int:
        """`number`, checked to be one of the components."""
        if lpmrf.whole("component", number, 0) >= self.size:
            raise LinkTopicsError(
                f"There is no component {number}. Choose from 0 to {self.size - 1}."
            )
        return int(number)

    def top_words(self, component: int) -> list[str]:
        """A component's commonest words."""
        totals = self.totals[component]
        order = (-totals).argsort(kind="stable")[:_TOP_WORDS]
        return [self.lexicon.words[word] for word in order if totals[word]]

    def graph(self, count: int | None, component: int, word: str | None = None) -> WordGraph:
        """A component's strongest `count` pairs of each kind, or those of one `word`."""
        distribution = self.mixture.distributions[self.component(component)]
        count = None if count is None else lpmrf.whole("n", count, 0)
        column = None if word is None else self._column(str(word))
        return word_graph(
            distribution.phi, distribution.evidence, self.lexicon.words, count, column
        )

    def _column(self, word: str) -> int:
        if word in self.lexicon.columns:
            return self.lexicon.columns[word]
        folded = [name.casefold() for name in self.lexicon.words]
        if (wanted := word.strip().casefold()) in folded:
            return folded.index(wanted)
        close = get_close_matches(wanted, folded)
        remedy = f"Did you mean {', '.join(close)}?" if close else "Leave it out to see all pairs."
        raise LinkTopicsError(f'The model has no word "{word}". {remedy}')

    def counts(self, X: Any) -> Sparse:
        """The counts of the model's words, (n_documents, n_words)."""
        return lpmrf.as_counts(self.lexicon.count(X))

    def log_probabilities(self, X: Any, n_jobs: int | None) -> FloatArray:
        with threads(n_jobs) as map_:
            return self.mixture.log_probabilities(self.counts(X), map_)

    def scores(self, X: Any, n_jobs: int | None) -> Scores:
        counts = self.counts(X)
        logs = self.log_probabilities(counts, n_jobs)
        return Scores(lengths_of(counts), logs, self.scale.measure(logs, counts))

    def perplexity(self, X: Any, n_jobs: int | None) -> float:
        counts = self.counts(X)
        return perplexity_of(self.log_probabilities(counts, n_jobs), lengths_of(counts))

    def best_assignment_perplexity(self, X: Any, n_jobs: int | None) -> float:
        counts = self.counts(X)
        with threads(n_jobs) as map_:
            return perplexity_of(
                self.mixture.best_assignment_log_probabilities(counts, map_), lengths_of(counts)
            )

    def shares(self, X: Any, n_jobs: int | None) -> FloatArray:
        with threads(n_jobs) as map_:
            return self.mixture.shares(self.counts(X), map_)

    def split(self, X: Any, n_jobs: int | None) -> list[Sparse]:
        assert isinstance(self.mixture, Admixture)
        with threads(n_jobs) as map_:
            return self.mixture.split(self.counts(X), map_)

    def sample(self, n: int, L: int | None, random_state: Any) -> Sparse:
        n = lpmrf.whole("n", n, 0)
        length = self.median_length if L is None else lpmrf.as_lengths(lpmrf.whole("L", L, 0))
        return self.mixture.draw(n, int(length), np.random.default_rng(as_seed(random_state)))

    def normaliser_table(self, component: int, n_jobs: int | None) -> NormaliserTable:
        number = self.component(component)
        with threads(n_jobs) as map_:
            return self.mixture.distributions[number].table(self.mean_lengths[number], map_)


def fit_words(
    kind: str, parameters: dict[str, Any], X: Any, vocabulary: Any = None, client: Any = None
) -> FittedWords:
    """Fit and validate a word model. `parameters` are those of the estimator that `kind` names."""
    options, seed = WordOptions.checked(kind, parameters), as_seed(parameters["random_state"])
    fixed = options.fixed_settings()
    corpus, lexicon = training_corpus(X, vocabulary=vocabulary)
    # Empty documents have probability 1 under any parameters, so a fit has no use for them.
    counts = non_empty(as_counts(corpus.counts))
    _check_size(counts, options)
    with threads(parameters["n_jobs"]) as map_:
        fitter = Fitter(
            options.method, fixed, seed, map_, map_ if client is None else _cluster_map(client)
        )
        fit_admixture = fit_polya_topics if fitter.has_repeats else fit_topics
        fit_model = fit_admixture if options.has_topics else fit_mixture
        fit = fit_model(counts, options.size, options.max_iter, fitter)
        collapsed = np.array(list(map(fitter.finish, fit.components, fit.parts)))
        scale, validation = _validate(counts, fit, fitter)
    totals = np.array([part.sum(axis=0) for part in fit.parts])
    model = FittedWords(
        options,
        fit.mixture,
        lexicon,
        [component.settings for component in fit.components],
        collapsed,
        totals,
        totals.sum(axis=1) / [max(non_empty(part).shape[0], 1) for part in fit.parts],
        int(np.median(lengths_of(counts))),
        fit.rounds,
        scale,
        validation,
        bool(private_rows(corpus._table)),
    )
    _warn_of_flaws(model)
    return model


def _validate(
    counts: Sparse, fit: MixtureFit, fitter: Fitter
) -> tuple[UnusualnessScale, Validation | None]:
    """Fit again without some documents, to learn how the model treats new ones.

    Returns the baselines of unusualness, and the held-out perplexity beside that of a
    Dirichlet-multinomial, or None for that if there are too few documents.
    """
    theta = None if fitter.has_repeats else fit_multinomial(counts)
    kept, held = hold_out(counts, fitter.seed)
    sample = counts
    if isinstance(fit.mixture, PolyaAdmixture):
        sample = counts[np.concatenate([held, kept])[:_MAX_SEEN]]
    seen = fit_baseline(theta, fit.mixture.log_probabilities(sample, fitter.map_), sample)
    known = np.unique(fingerprints(counts))
    if len(held) < _MIN_HELD_OUT:
        return UnusualnessScale(seen, seen, known), None
    parts, new = [part[kept] for part in fit.parts], counts[held]
    refitted = replace(fit.mixture, distributions=list(map(fitter.refit, parts, fit.components)))
    urns = [fitter._replace(method=DIRICHLET_MULTINOMIAL).fit(part).distribution for part in parts]
    baseline = (PolyaAdmixture if isinstance(refitted, Admixture) else FiniteMixture)(
        urns, refitted.weights
    )
    logs = [
        mixture.log_probabilities(new, fitter.map_, rough=True) for mixture in (refitted, baseline)
    ]
    figures = (min(perplexity_of(one, lengths_of(new)), sys.float_info.max) for one in logs)
    validation = Validation(len(held), *figures)
    return UnusualnessScale(seen, fit_baseline(theta, logs[0], new), known), validation


def _check_size(counts: Sparse, options: WordOptions) -> None:
    n_documents, n_words = counts.shape
    if options.size > n_documents:
        raise LinkTopicsError(
            f"{options.size} components need at least as many documents with words, and there "
            f"are {n_documents}. Fit fewer components."
        )
    if n_words > _MAX_WORDS and options.method not in ("multinomial", DIRICHLET_MULTINOMIAL):
        raise LinkTopicsError(
            f"There are {n_words:,} words, and pairs are fitted for up to "
            f"{_MAX_WORDS:,}. Keep the commonest, with max_words or --max-words."
        )


def _cluster_map(client: Any) -> Map:
    from linktopics.topics.dask_workers import cluster_map

    return cluster_map(client)


def _warn_of_flaws(model: FittedWords) -> None:
    remedy = (
        "Its probabilities are a local estimate. The default method gives true ones."
        if model.options.method == "published"
        else "Lower the cap, or leave it to be chosen."
    )
    for number, share in enumerate(model.collapsed_shares):
        name = "The fit" if model.size == 1 else f"Component {number}"
        if not model.totals[number].any():
            warn(f"{name} is empty. Fit fewer components.")
        elif share > COLLAPSED:
            warn(
                f"{name} has collapsed: at some lengths, {share:.0%} of its probability lies "
                f"on documents unlike any that it was fitted on. {remedy}"
            )


@contextmanager
def threads(n_jobs: int | None) -> Iterator[Map]:
    """A map over `n_jobs` threads."""
    # Threaded BLAS would compete with our threads, and make sums depend on the machine.
    with single_threaded_blas(), thread_map(n_jobs) as map_:
        yield map_


def perplexity_of(log_probabilities: FloatArray, lengths: IntArray) -> float:
    """exp(−Σ log P / ΣL)."""
    if not lengths.any():
        raise LinkTopicsError(
            "These documents have none of the model's words, so they have no perplexity. "
            "Check that they are of the kind that the model was fitted on."
        )
    with np.errstate(over="ignore"):
        return float(np.exp(-log_probabilities.sum() / lengths.sum()))
