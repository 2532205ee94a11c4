"""A fitted word model and its answers. Commands use it directly, without scikit-learn."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.checks import as_seed
from linktopics.base.errors import LinkTopicsError
from linktopics.base.threads import Map, single_threaded_blas, thread_map
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.model.words.options import WordOptions
from linktopics.model.words.word_graph import WordGraph, word_graph
from linktopics.words.distribution import checks
from linktopics.words.distribution.field import lengths_of
from linktopics.words.fitting.component import POLYA
from linktopics.words.fitting.selection import Hyperparameters
from linktopics.words.mixtures.admixture import Admixture
from linktopics.words.mixtures.blend import Blend
from linktopics.words.mixtures.unusual import UnusualnessScale
from linktopics.words.normaliser.table import NormaliserTable
from linktopics.words.polya.urn_law import UrnLaw

COLLAPSED = 0.1  # The collapsed share that earns a warning.


class Scores(NamedTuple):
    """One value a document."""

    lengths: IntArray
    log_probabilities: FloatArray
    unusualness: FloatArray


class Validation(NamedTuple):
    """Perplexities of documents that a second fit left out."""

    documents: int
    perplexity: float
    dirichlet_multinomial: float  # With as many components, fitted on the same documents.


@dataclass
class FittedWords:
    options: WordOptions
    blend: Blend
    lexicon: Lexicon
    settings: list[Hyperparameters]
    collapsed_shares: FloatArray
    totals: IntArray  # Components × words: the training tokens that each was fitted on.
    mean_lengths: FloatArray  # Of each component's documents or parts.
    median_length: int
    rounds: int
    scale: UnusualnessScale
    validation: Validation | None  # None where there were too few documents to spare any.

    @property
    def size(self) -> int:
        return len(self.blend.laws)

    @property
    def probabilities(self) -> str:
        """How far the log probabilities are the true ones."""
        if any(law.is_local for law in self.blend.laws):
            return "local estimate"
        return "bound" if self.options.has_topics and self.size > 1 else "true"

    @property
    def fell_back(self) -> list[int]:
        """The components that are Dirichlet-multinomials because pairs did no better."""
        urns = [number for number, law in enumerate(self.blend.laws) if isinstance(law, UrnLaw)]
        return urns if self.options.method == POLYA else []

    def component(self, number: Any) -> int:
        if checks.whole("component", number, 0) >= self.size:
            raise LinkTopicsError(
                f"There is no component {number}. Choose from 0 to {self.size - 1}."
            )
        return int(number)

    def top_words(self, component: int, count: int = 6) -> list[str]:
        totals = self.totals[component]
        order = (-totals).argsort(kind="stable")[:count]
        return [self.lexicon.words[word] for word in order if totals[word]]

    def graph(self, count: int | None, component: int, word: str | None = None) -> WordGraph:
        law = self.blend.laws[self.component(component)]
        count = None if count is None else checks.whole("n", count, 0)
        column = None if word is None else self._column(str(word))
        return word_graph(law.phi, law.evidence, self.lexicon.words, count, column)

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
        return checks.as_counts(self.lexicon.count(X))

    def log_probabilities(self, X: Any, n_jobs: int | None) -> FloatArray:
        with threads(n_jobs) as run:
            return self.blend.log_probabilities(self.counts(X), run)

    def scores(self, X: Any, n_jobs: int | None) -> Scores:
        counts = self.counts(X)
        logs = self.log_probabilities(counts, n_jobs)
        return Scores(lengths_of(counts), logs, self.scale.measure(logs, counts))

    def perplexity(self, X: Any, n_jobs: int | None) -> float:
        counts = self.counts(X)
        return perplexity_of(self.log_probabilities(counts, n_jobs), lengths_of(counts))

    def best_assignment_perplexity(self, X: Any, n_jobs: int | None) -> float:
        counts = self.counts(X)
        with threads(n_jobs) as run:
            return perplexity_of(self.blend.best_assignment_logs(counts, run), lengths_of(counts))

    def shares(self, X: Any, n_jobs: int | None) -> FloatArray:
        with threads(n_jobs) as run:
            return self.blend.shares(self.counts(X), run)

    def split(self, X: Any, n_jobs: int | None) -> list[Sparse]:
        assert isinstance(self.blend, Admixture)
        with threads(n_jobs) as run:
            return self.blend.split(self.counts(X), run)

    def sample(self, n: int, L: int | None, random_state: Any) -> Sparse:
        n = checks.whole("n", n, 0)
        length = self.median_length if L is None else checks.as_lengths(checks.whole("L", L, 0))
        return self.blend.draw(n, int(length), np.random.default_rng(as_seed(random_state)))

    def normaliser_table(self, component: int, n_jobs: int | None) -> NormaliserTable:
        number = self.component(component)
        with threads(n_jobs) as run:
            return self.blend.laws[number].table(self.mean_lengths[number], run)


@contextmanager
def threads(n_jobs: int | None) -> Iterator[Map]:
    # Threaded BLAS would compete with our threads, and make sums depend on the machine.
    with single_threaded_blas(), thread_map(n_jobs) as run:
        yield run


def perplexity_of(log_probabilities: FloatArray, lengths: IntArray) -> float:
    if not lengths.any():
        raise LinkTopicsError(
            "These documents have none of the model's words, so they have no perplexity. "
            "Check that they are of the kind that the model was fitted on."
        )
    with np.errstate(over="ignore"):
        return float(np.exp(-log_probabilities.sum() / lengths.sum()))
