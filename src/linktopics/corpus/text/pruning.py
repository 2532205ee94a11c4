"""Which of a collection's words make its vocabulary."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import BoolArray, IntArray
from linktopics.corpus.text import stop_words
from linktopics.corpus.text.tokeniser import Tokeniser, fold
from linktopics.corpus.text.word_counts import WordCounts, digests_of

MIN_DOCUMENTS = 2
MAX_SHARE = 0.5
MAX_WORDS = 100_000
# In fewer documents than this, nearly every word is either rare or common.
_FEWEST_DOCUMENTS_TO_PRUNE = 20


class Pruning(NamedTuple):
    """`read_corpus` documents these. None leaves a limit to the default rule."""

    languages: Sequence[str] = ()
    stop_words: Sequence[str] = ()
    min_documents: int | None = None
    max_share: float | None = None
    max_words: int | None = None

    def stop_words_among(self, tokens: Iterable[str], tokeniser: Tokeniser) -> set[str]:
        """The languages' and the user's, with those of `tokens` that a language's rule drops."""
        stops = stop_words.among(tokens, [code for code in self.languages if code != "none"])
        return stops.union(
            self.stop_words if tokeniser.pretokenised else map(fold, self.stop_words)
        )


class Pruned(NamedTuple):
    kept: WordCounts
    spare: WordCounts
    """The rare and the common words. Either may join the vocabulary, as the collection changes."""
    tokeniser: Tokeniser
    dropped: dict[str, list[str]]
    """By cause, the most widespread first."""


def prune(found: WordCounts, tokeniser: Tokeniser, pruning: Pruning, from_text: bool) -> Pruned:
    """Counts given as counts lose only what the user asks to drop. `found` is used up."""
    words, n_documents = found.words, found.counts.shape[0]
    tokeniser = replace(
        tokeniser,
        stop_words=tokeniser.stop_words | pruning.stop_words_among(words, tokeniser),
        min_documents=pruning.min_documents or (None if from_text else 0),
        max_words=pruning.max_words or (MAX_WORDS if from_text else None),
    )
    spread, tokens = found.totals()
    widest_first = np.argsort(-spread, kind="stable")
    usable = usable_words(words, tokeniser, from_text)

    common = usable & (spread > (pruning.max_share or MAX_SHARE) * n_documents)
    if not pruning.max_share:
        # In prose few words are common. Where many are, they are what the collection is about.
        few = 5 * common.sum() <= usable.sum()
        common &= from_text and few and _suits(tokens[common], tokens[usable], n_documents)
    # As stop words, they stay out when a model later takes in new documents.
    too_common = frozenset(itertools.compress(words, common))
    tokeniser = replace(
        tokeniser,
        stop_words=tokeniser.stop_words | too_common,
        common_words=tokeniser.common_words | too_common,
    )

    left = usable & ~common
    kept = left & (spread >= fewest_documents(tokeniser, spread[left], tokens[left], n_documents))
    if tokeniser.max_words and kept.sum() > tokeniser.max_words:
        ranked = widest_first[kept[widest_first]]
        if from_text:  # A model knows only the digests of its rare words, so these break the tie.
            tied = np.flatnonzero(spread[ranked] == spread[ranked[tokeniser.max_words]])
            ranked[tied] = ranked[tied[np.argsort(digests_of(words[w] for w in ranked[tied]))]]
        kept[ranked[tokeniser.max_words :]] = False
    causes = {"stop_words": ~usable, "common_words": common, "rare_words": left & ~kept}
    dropped = {
        cause: [words[word] for word in widest_first[chosen[widest_first]].tolist()]
        for cause, chosen in causes.items()
    }
    spare = found.columns(usable & ~kept)
    if from_text or not kept.all():
        remaining = list(itertools.compress(words, kept))
        vocabulary = sorted(remaining) if from_text else remaining
        found = WordCounts(found.over(vocabulary, in_place=True), vocabulary)
    return Pruned(found, spare, tokeniser, dropped)


def usable_words(words: list[str], tokeniser: Tokeniser, from_text: bool) -> BoolArray:
    """The names of given counts are the user's own, even if they are numbers or single letters."""
    keeps = (tokeniser if from_text else replace(tokeniser, pretokenised=True)).keeps
    return np.fromiter(map(keeps, words), bool, len(words))


def countable_words(words: list[str], tokeniser: Tokeniser, from_text: bool) -> BoolArray:
    """Those that a model keeps counts of: the usable words, and those that are only too common."""
    return usable_words(words, replace(tokeniser, stop_words=tokeniser.listed_words), from_text)


def fewest_documents(tokeniser: Tokeniser, spread: IntArray, tokens: IntArray, n: int) -> int:
    """How many of `n` documents must have a word, given the documents and tokens of each."""
    if tokeniser.min_documents is not None:
        return tokeniser.min_documents
    return MIN_DOCUMENTS if _suits(tokens[spread < MIN_DOCUMENTS], tokens, n) else 1


def _suits(lost: IntArray, tokens: IntArray, n_documents: int) -> bool:
    """A default that would take most of the tokens does not suit this collection."""
    return n_documents >= _FEWEST_DOCUMENTS_TO_PRUNE and bool(lost.sum() <= tokens.sum() / 2)
