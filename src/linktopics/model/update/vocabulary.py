"""Growing a model's vocabulary as a fresh fit would find it. No word loses its column."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, IntArray, Sparse
from linktopics.base.errors import warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.text.pruning import fewest_documents, usable_words
from linktopics.corpus.text.tokeniser import Tokeniser
from linktopics.corpus.text.word_counts import WordCounts, widened
from linktopics.model.fitted import FittedModel


class Recounted(NamedTuple):
    kept: WordCounts
    spare: WordCounts
    edited: BoolArray
    """The documents that are new, or whose counts differ from their earlier version's."""


def recount(
    fitted: FittedModel, corpus: Corpus | None, source: IntArray, earlier: IntArray
) -> Recounted:
    """`source` picks each document from the model's rows followed by the corpus's.

    A rare word waits among the spare ones, with its counts. When enough documents have it, it joins
    the vocabulary in all of them, however many updates ago they came.
    """
    held = WordCounts(fitted.fit.counts, fitted.vocabulary).beside(fitted.spare)
    words, stack = held.words, held.counts
    if corpus is not None:
        given = _all_words(fitted, corpus)
        words = list(dict.fromkeys(words + given.words))
        stack = sparse.vstack([widened(stack, len(words)), given.over(words)], format="csr")
    everything, n_known = WordCounts(stack[source], words), len(fitted.vocabulary)
    spread, tokens = everything.totals()
    tokeniser, joining, n_held = fitted.tokeniser, [], len(held.words)
    if corpus is not None and tokeniser:
        least = max(fewest_documents(tokeniser, spread, tokens, len(source)), 1)
        wanted = (n_known + np.flatnonzero(spread[n_known:] >= least)).tolist()
        room = tokeniser.max_words and max(tokeniser.max_words - n_known, 0)
        joining = sorted(wanted, key=lambda word: (-spread[word], words[word]))[:room]
    columns = np.array([*range(n_known), *joining], np.int64)
    waiting = spread > 0
    waiting[columns] = False
    if tokeniser:
        _warn_of_waiting([words[w] for w in np.flatnonzero(waiting).tolist() if w >= n_held])

    kept = WordCounts(everything.counts[:, columns], [words[word] for word in columns.tolist()])
    given_rows = np.flatnonzero(source >= len(fitted.ids))
    edited = earlier < 0
    edited[given_rows] |= _differ(kept.counts[given_rows], stack[earlier[given_rows]][:, columns])
    spare = everything.columns(waiting)
    spare.counts.sort_indices()
    return Recounted(kept, spare, edited)


def _all_words(fitted: FittedModel, corpus: Corpus) -> WordCounts:
    """The corpus's counts of every word that the model has or could take in."""
    tokeniser = fitted.tokeniser
    if tokeniser is None:
        return WordCounts(fitted.lexicon.count(corpus), fitted.vocabulary)
    found = WordCounts(corpus.counts, corpus.vocabulary)
    if corpus.texts is not None and not _counted_alike(corpus, tokeniser, fitted.vocabulary):
        found = tokeniser.count_all(corpus.texts)
    elif corpus.spare:
        found = found.beside(corpus.spare)
    wanted = np.array([word in fitted.columns for word in found.words], bool)
    unknown = [found.words[column] for column in np.flatnonzero(~wanted).tolist()]
    wanted[~wanted] = usable_words(unknown, tokeniser, corpus.texts is not None)
    return found.columns(wanted)


def _counted_alike(corpus: Corpus, tokeniser: Tokeniser, vocabulary: list[str]) -> bool:
    """It was read for this model, so its text need not be split again."""
    return bool(corpus.spare) and (corpus.tokeniser, corpus.vocabulary) == (tokeniser, vocabulary)


def _differ(one: Sparse, other: Sparse) -> BoolArray:
    return np.diff((one != other).indptr) > 0


def _warn_of_waiting(words: list[str]) -> None:
    if words:
        warn(
            f"Left out new words that are too rare for the vocabulary: {len(words):,} (such as "
            f"{', '.join(words[:3])}). The model remembers them, and takes each in once enough "
            "documents have it, while the vocabulary has room."
        )
