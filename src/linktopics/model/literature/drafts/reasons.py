"""Why a work is offered: what is true of it, in the order of what raised its score."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from linktopics.base.arrays import IntArray, Sparse
from linktopics.model.literature.drafts.signals import CandidateWorks, Draft, WorkSignals
from linktopics.model.literature.drafts.weights import Weights
from linktopics.model.literature.labels import label

_MOST_REASONS, _MOST_WORDS, _CLOSEST, _LONGEST_LABEL = 3, 5, 10, 70


class DraftReasons:
    def __init__(
        self, signals: WorkSignals, draft: Draft, found: CandidateWorks, vocabulary: list[str]
    ) -> None:
        self._signals, self._draft, self._found = signals, draft, found
        self._vocabulary = vocabulary
        self._closest = np.argsort(-found.likeness, kind="stable")[:_CLOSEST]
        self._closest = self._closest[found.likeness[self._closest] > 0]
        self._phrases: dict[str, Callable[[int], str | None]] = {
            "similar": self._similar,
            "popular": self._popular,
            "words": self._words,
            "title": self._title,
            "together": self._together,
            "cites": self._cites,
        }

    def of(self, place: int, weights: Weights) -> list[str]:
        """For one of the candidates. A gain is measured from the mean candidate."""
        gains: dict[str, float] = Counter()  # type: ignore[assignment]
        for name, values in self._found.signals.items():
            gains[name.partition(".")[0]] += weights[name] * (values[place] - values.mean())
        work = int(self._found.works[place])
        kinds = sorted(gains.keys() & self._phrases, key=lambda kind: (-gains[kind], kind))
        true = [(gains[kind], phrase) for kind in kinds if (phrase := self._phrases[kind](work))]
        return [
            phrase for n, (gain, phrase) in enumerate(true[:_MOST_REASONS]) if gain > 0 or not n
        ]

    def _citers(self, work: int) -> IntArray:
        citers = self._signals.citers[[work]].indices
        return citers[self._draft.visible[citers]]

    def _similar(self, work: int) -> str | None:
        citers, likeness = self._citers(work), self._found.likeness
        if not likeness[citers].any():
            return None
        name = label(self._signals.citations.work(citers[likeness[citers].argmax()]))
        if len(name) > _LONGEST_LABEL:
            name = name[: _LONGEST_LABEL - 1].rstrip() + "…"
        if (count := np.isin(citers, self._closest).sum()) > 1:
            return f"cited by {count} of the {len(self._closest)} most similar papers"
        return f"cited by a similar paper: “{name}”"

    def _popular(self, work: int) -> str | None:
        count = len(self._citers(work))
        return f"cited by {count:,} papers of the collection" if count > 1 else None

    def _words(self, work: int) -> str | None:
        words = self._signals.words
        return self._shared("shared words: ", words[[work]]) if work < words.shape[0] else None

    def _title(self, work: int) -> str | None:
        if work < self._signals.words.shape[0]:
            return None  # Its text has the title's words too.
        return self._shared("its title has the draft's words: ", self._signals.titles[[work]])

    def _shared(self, lead: str, row: Sparse) -> str | None:
        terms = row.data * self._draft.words[row.indices]
        best = [n for n in np.argsort(-terms, kind="stable")[:_MOST_WORDS] if terms[n] > 0]
        return lead + ", ".join(self._vocabulary[w] for w in row.indices[best]) if best else None

    def _together(self, work: int) -> str | None:
        count = self._known_in(self._citers(work))
        return f"cited together with {count:,} of your references" if count else None

    def _cites(self, work: int) -> str | None:
        count = self._known_in(np.array([work])) if work < len(self._draft.visible) else 0
        return f"cites {count:,} of your references" if count else None

    def _known_in(self, rows: IntArray) -> int:
        return int(np.isin(self._draft.cited, self._signals.cites[rows].indices).sum())
