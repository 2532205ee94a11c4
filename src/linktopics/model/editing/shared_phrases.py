"""For a note that never names the target: its most related paragraph, and the words to link."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linktopics.corpus.text.tokeniser import fold
from linktopics.model.fitted import FittedModel
from linktopics.reading.pages.linked_pages import LinkedPages
from linktopics.reading.pages.page import Page, Span

# Half of "read-only" or of "index.md" would make a poor link.
_WORD = re.compile(r"\w+(?:[-'’./]\w+)*")
_LONGEST_PHRASE = 4
_PARAGRAPHS_TRIED = 5
# Added to each paragraph's length, or one of a single word would always win.
_PADDING = 20


class _Word(NamedTuple):
    folded: str
    span: Span


class _Subject(NamedTuple):
    weights: dict[str, float]
    neighbours: set[tuple[str, str]]


class SharedPhrases:
    def __init__(self, fitted: FittedModel, linked: LinkedPages) -> None:
        self._linked, self._columns, counts = linked, fitted.columns, fitted.fit.counts
        holders = np.bincount(counts.indices, minlength=counts.shape[1])
        self._rarity = np.log((counts.shape[0] + 1) / np.maximum(holders, 1)).tolist()
        self._fold = cache(fold)
        self._paragraphs, self._subject = cache(self._paragraphs_of), cache(self._subject_of)

    def find(self, page: Page, target: str) -> Iterator[Span]:
        """Phrases that the target has too, paragraph by paragraph, the most telling first."""
        subject = self._subject(target)

        def relatedness(words: list[_Word]) -> float:
            shared = subject.weights.keys() & {word.folded for word in words}
            return (
                math.fsum(map(subject.weights.__getitem__, shared)) / (len(words) + _PADDING) ** 0.5
            )

        paragraphs = sorted(self._paragraphs(page.id), key=relatedness, reverse=True)
        for words in paragraphs[:_PARAGRAPHS_TRIED]:
            phrases = sorted(_phrases(words, subject, page.source or ""), key=lambda p: -p[0])
            yield from (span for _, span in phrases)

    def _paragraphs_of(self, id_: str) -> list[list[_Word]]:
        page, blocks = self._linked.pages[id_], defaultdict(list)
        for start, end, block, in_table in page.prose:
            for word in _WORD.finditer(page.source or "", start, end):
                blocks[block].append(
                    _Word(self._fold(word[0]), Span(*word.span(), block, in_table))
                )
        return list(blocks.values())

    def _subject_of(self, id_: str) -> _Subject:
        """TF-IDF, in which a word of the page's names outweighs any other."""
        names, text = (
            list(map(self._fold, _WORD.findall(text)))
            for text in (" ".join(self._linked.names(id_)), self._linked.pages[id_].text)
        )
        weights = {
            word: (1 + math.log(count)) * self._rarity[self._columns[word]]
            for word, count in Counter(names + text).items()
            if word in self._columns
        }
        most = max(weights.values(), default=0)
        weights |= {word: weights[word] + 2 * most for word in names if word in weights}
        return _Subject(weights, {*pairwise(names), *pairwise(text)})


def _phrases(words: list[_Word], subject: _Subject, source: str) -> Iterator[tuple[float, Span]]:
    """Each starts and ends with a word of weight, and has its words in the target's order."""
    for first, word in enumerate(words):
        if weight := subject.weights.get(word.folded, 0):
            yield weight, word.span
            for one, then in pairwise(words[first : first + _LONGEST_PHRASE]):
                is_next = source[one.span.end : then.span.start] == " "
                if not is_next or (one.folded, then.folded) not in subject.neighbours:
                    break
                if more := subject.weights.get(then.folded):
                    yield (weight := weight + more), word.span._replace(end=then.span.end)
