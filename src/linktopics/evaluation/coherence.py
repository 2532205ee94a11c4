"""Topic coherence: how often a topic's top words occur in the same documents.

A measure scores each pair of words from its numbers of documents, and a topic gets the mean over
its pairs. There is no sliding window, so only counts are needed.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError, check_choice, check_count
from linktopics.estimators.loading import fitted_of
from linktopics.naming.profiles import TopicProfiles
from linktopics.topics.fit import LinkFit

# gensim's, so that a pair that never co-occurs scores the same here as there.
_EPSILON = 1e-12
_MOST_WORDS = 1_000


class Cooccurrences(NamedTuple):
    """For each pair of words, how many of the `total` documents hold both, and each."""

    both: FloatArray
    first: FloatArray
    second: FloatArray
    total: int


def npmi(pairs: Cooccurrences) -> FloatArray:
    """Normalised pointwise mutual information, from −1 to 1.

    A word that is in no document, or a pair that is in all, tells nothing and scores 0.
    """
    joint = pairs.both / pairs.total + _EPSILON
    independent = pairs.first * pairs.second / pairs.total**2
    informative = (independent > 0) & (pairs.both < pairs.total)
    ratio = np.divide(joint, independent, out=np.ones_like(joint), where=informative)
    return np.log(ratio) / -np.log(joint)


def fisher(pairs: Cooccurrences) -> FloatArray:
    """Fisher's exact test: the chance that independent words co-occur at least this often."""
    from scipy.stats import hypergeom

    return hypergeom.sf(pairs.both - 1, pairs.total, pairs.first, pairs.second)


def log_likelihood_ratio(pairs: Cooccurrences) -> FloatArray:
    """G² of the two-by-two table."""
    both, first, second, total = pairs

    def entropy(*cells: FloatArray) -> FloatArray:
        return -np.sum([xlogy(cell, cell / total) for cell in cells], axis=0)

    margins = entropy(first, total - first) + entropy(second, total - second)
    table = entropy(both, first - both, second - both, total - first - second + both)
    return np.maximum(2 * (margins - table), 0)


class Measure(NamedTuple):
    score: Callable[[Cooccurrences], FloatArray]
    n_words: int  # by default; 25 is what Yang et al. (2016) use
    label: str
    higher_is_better: bool


MEASURES = {
    "npmi": Measure(npmi, 10, "NPMI", True),
    "fisher": Measure(fisher, 25, "Fisher's p", False),
    "llr": Measure(log_likelihood_ratio, 25, "log-likelihood ratio", True),
}


def topic_coherence(
    model: Any, *, measure: str = "npmi", n_words: int | None = None, reference: Any = None
) -> FloatArray:
    """The coherence of each topic: a measure's mean over the pairs of its top words.

    Parameters
    ----------
    model : a fitted LinkTopicModel.
    measure : "npmi", "fisher" (a p-value: lower is better) or "llr".
    n_words : how many top words; by default 10 for NPMI and 25 for the others.
    reference : documents to count the words in, in any form that `fit` takes; by default the
        fitted ones.

    Examples
    --------
    >>> from linktopics import LinkTopicModel
    >>> texts = ["bees honey wax"] * 6 + ["ants nests soil"] * 6
    >>> model = LinkTopicModel(2, n_sweeps=30, ranker=False, random_state=0).fit(texts)
    >>> topic_coherence(model, n_words=3).round(2).tolist()
    [1.0, 1.0]
    """
    fitted, usual = fitted_of(model), measure_named(measure).n_words
    check_count("the number of words", usual if n_words is None else n_words, _MOST_WORDS)
    counts = fitted.fit.counts if reference is None else fitted.lexicon.count(reference)
    if not counts.nnz:
        raise LinkTopicsError("the reference has none of the model's words. Give other documents.")
    return word_list_coherence(top_word_lists(fitted.fit, n_words or usual), counts, measure)


def measure_named(name: str) -> Measure:
    check_choice("coherence measure", name, MEASURES)
    return MEASURES[name]


def word_list_coherence(lists: Iterable[IntArray], counts: Sparse, measure: str) -> FloatArray:
    """The mean score of each list's pairs of words, or NaN for a list of fewer than two.

    A list holds columns of `counts` (documents, words).
    """
    score, lists = measure_named(measure).score, list(lists)
    needed = np.unique(np.concatenate([np.zeros(0, int), *lists]))
    present = sparse.csc_array(counts[:, needed] > 0, dtype=np.int32)
    means = np.full(len(lists), np.nan)
    for number, words in enumerate(lists):
        if len(words) > 1:
            own = present[:, np.searchsorted(needed, words)]
            table = (own.T @ own).toarray().astype(np.float64)
            first, second = np.triu_indices(len(words), k=1)
            alone = table.diagonal()
            pairs = Cooccurrences(
                table[first, second], alone[first], alone[second], counts.shape[0]
            )
            means[number] = score(pairs).mean()
    return means


def mean_coherence(lists: Iterable[IntArray], counts: Sparse, measure: str) -> float:
    """The mean over the lists that have a score, or NaN if none has."""
    scores = word_list_coherence(lists, counts, measure)
    return float(np.nan if np.isnan(scores).all() else np.nanmean(scores))


def top_word_lists(fit: LinkFit, n_words: int) -> list[IntArray]:
    profiles = TopicProfiles(fit)
    return [profiles.words(topic, n_words).numbers for topic in range(fit.settings.n_topics)]
