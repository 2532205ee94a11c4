"""Choosing the words of a note that a link should go on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from linktopics.model.editing.notes import Notes, Pair
from linktopics.model.editing.place import Place, place_of
from linktopics.model.editing.shared_phrases import SharedPhrases
from linktopics.model.fitted import FittedModel
from linktopics.reading.pages.mentions import Mention, MentionFinder
from linktopics.reading.pages.opening import languages_of
from linktopics.reading.pages.page import Page, Span


def places(fitted: FittedModel, pairs: Sequence[Pair]) -> list[Place | None]:
    """A place in each pair's source. Where two want the same words, the earlier pair has them."""
    placer = Placer(fitted, Notes(fitted, pairs))
    return [placer.place(*pair) for pair in pairs]


class Placer:
    def __init__(self, fitted: FittedModel, notes: Notes) -> None:
        self._notes, self._linked = notes, notes.linked
        names = {id_: self._linked.names(id_) for id_ in self._linked.pages}
        self._all_names = MentionFinder(names, languages_of(self._linked, notes.context))
        self._phrases = SharedPhrases(fitted, self._linked)
        self._taken: dict[str, list[Span]] = defaultdict(list)
        self._label_uses: Counter[str] = Counter()
        for labels in self._linked.labels.values():
            for label, uses in labels.items():
                key = label.casefold()
                self._label_uses[key] = max(self._label_uses[key], uses)
        self._named, self._finders = cache(self._named_in), cache(self._finders_of)

    def place(self, source: str, target: str) -> Place | None:
        """None if the note has changed, or has no words that suit."""
        page, other = self._notes.unchanged(source), self._linked.pages.get(target)
        if not (page and other and other.source is not None):
            return None
        for span, names_target in self._candidates(page, target):
            is_free = not any(_overlap(span, taken) for taken in self._taken[source])
            if is_free and self._linked.link_text(source, target, span):
                self._taken[source].append(span)
                return place_of(page, span, names_target)
        return None

    def _candidates(self, page: Page, target: str) -> Iterator[tuple[Span, bool]]:
        """The best first, with whether they name the target. Other pages keep their own names."""
        others = [mention.span for mention in self._named(page.id) if mention.target != target]
        by_name, by_label = self._finders(target)
        names, labels = self._linked.names(target), self._linked.labels.get(target, Counter())
        named = sorted(by_name.find(page), key=lambda m: (names.index(m.name), not m.exact))
        for span, *_ in named:
            if not any(_is_within(span, other) for other in others):
                yield span, True
        labelled = sorted(by_label.find(page), key=lambda m: -labels[m.name] * len(m.name.split()))
        for span, *_ in labelled:
            if not any(span == other or _is_within(span, other) for other in others):
                yield span, True
        for span in self._phrases.find(page, target):
            if not any(_overlap(span, other) for other in others):
                yield span, False

    def _named_in(self, id_: str) -> list[Mention]:
        """A page's own name too."""
        return list(self._all_names.find(replace(self._linked.pages[id_], id="")))

    def _finders_of(self, target: str) -> tuple[MentionFinder, MentionFinder]:
        """A label belongs to the page that it is most used for."""
        labels = self._linked.labels.get(target, Counter()).most_common()
        own = [label for label, uses in labels if uses >= self._label_uses[label.casefold()]]
        return (
            self._all_names.with_names({target: self._linked.names(target)}),
            self._all_names.with_names({target: own}),
        )


def _overlap(span: Span, other: Span) -> bool:
    return span.start < other.end and other.start < span.end


def _is_within(span: Span, other: Span) -> bool:
    return other.start <= span.start and span.end <= other.end and span != other
