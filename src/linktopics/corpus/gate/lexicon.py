"""A fitted model's words, and new documents counted over them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.gate.forms import given_documents
from linktopics.corpus.gate.matrices import as_counts
from linktopics.corpus.text.tokeniser import Tokeniser, fold
from linktopics.corpus.text.word_counts import WordCounts, widened


@dataclass(frozen=True, eq=False)
class Lexicon:
    words: list[str]
    """Column numbers as text, unless `named`."""
    tokeniser: Tokeniser | None
    """None where text cannot be counted."""
    named: bool = True

    @cached_property
    def columns(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.words)}

    def count(self, X: Any) -> Sparse:
        """Documents × words, from any form that `fit` takes, or from one text."""
        given = given_documents(X)
        if given.words == self.words and (self.named or given.texts is None):
            return as_counts(given.counts, len(self.words))
        if given.texts is not None and self.tokeniser:
            # A stored vocabulary may repeat a word, and then has more columns than words.
            return widened(self.tokeniser.count(given.texts, self.columns), len(self.words))
        if given.counts is None or given.words == self.words:
            raise _knows_no_words()
        if given.words is None:
            width = max(given.counts.shape[1], len(self.words) if given.open_ended else 0)
            return as_counts(widened(given.counts, width), len(self.words))
        labelled = WordCounts(given.counts, given.words)
        if self.named or all(word in self.columns for word in given.words):
            return self._aligned(labelled, given.tabular)
        if len(given.words) != len(self.words):
            raise _knows_no_words()
        warn("This model was fitted on bare counts, so the words are matched by position.")
        return given.counts

    def _aligned(self, given: WordCounts, is_table: bool) -> Sparse:
        if self.tokeniser and not self.tokeniser.pretokenised:
            given = given._replace(words=[w if w in self.columns else fold(w) for w in given.words])
        if is_table and self.columns.keys().isdisjoint(given.words):
            raise LinkTopicsError(
                f'No column is one of the model\'s words, such as "{self.words[0]}". Name the '
                "columns by their words, or pass a matrix in the order of `vocabulary_`."
            )
        counts, total = given.over(self.words), given.counts.sum()
        if lost := total - counts.sum():
            warn(f"{lost:,} of {total:,} tokens are words that the model lacks, and are left out.")
        return counts


def _knows_no_words() -> LinkTopicsError:
    return LinkTopicsError(
        "this model was fitted on bare counts, so it knows no words. Pass counts with the same "
        "columns, or fit again with vocabulary=, on texts, or on a corpus from read_corpus."
    )
