"""Which words of a note name another page, and so may become a link to it."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from linktopics.corpus.text import stop_words
from linktopics.corpus.text.tokeniser import fold
from linktopics.model.editing.notes import Notes
from linktopics.model.editing.plain_prose import plain_prose, stands_alone
from linktopics.reading.pages.mentions import Mention, MentionFinder
from linktopics.reading.pages.opening import languages_of
from linktopics.reading.pages.page import Page, Span

_FEWEST_LABEL_USERS = 2
# The link probability of a phrase (Mihalcea and Csomai 2007) is the share of the pages with it that
# link it. Below this, the collection's authors use the words in their everyday sense.
_LEAST_LINK_PROBABILITY = 0.2
# One word is too common to name a page if more pages than both of these leave it unlinked.
_COMMON_PAGES, _COMMON_SHARE = 10, 0.05
# These say what part of a manual a page is, or where a link leads, and not what it is about.
_GENERIC = """
    about advanced api appendix article background basics blog chapter config configuration
    content contents detail details doc docs document documentation example examples faq feature
    features general guide help here home index info information intro introduction link main manual
    misc more next note notes option options other overview page post previous readme reference
    resources section setting settings setup site summary tips todo tutorial untitled usage"""
_POINTS = re.compile(r"\b(?:this|these|that|here|above|below|see|read)\b", re.IGNORECASE)
_WORD = re.compile(r"\w+")
_WORD_BEFORE, _WORD_AFTER = re.compile(r"(\S*\s+)?(\w+)\s\Z"), re.compile(r"\s(\w+)")


class Anchor(NamedTuple):
    """Words that name a page: the anchor text of a link to it."""

    span: Span
    is_clear: bool
    """They are unlikely to be meant in another sense, or to qualify the word after them."""


class AnchorFinder:
    def __init__(self, notes: Notes) -> None:
        self._notes, linked = notes, notes.linked
        languages = languages_of(linked, notes.context)
        self._stop_words = stop_words.among((), [code for code in languages if code != "none"])
        self._empty = MentionFinder({}, languages)
        self._labels = self._shared_labels()
        self._finder = cache(self._finder_for)
        self._in_prose: dict[tuple[str, str], list[Mention]] = {}
        self._unlinked = self._count_unlinked()

    def anchors(self, page: Page, target: str) -> list[Anchor]:
        """In plain prose only. Clear ones come first, and then the target's own names."""
        if (key := (page.id, page.digest)) not in self._in_prose:
            finder = self._finder(self._notes.editions[page.id])
            self._in_prose[key] = list(finder.find(replace(page, prose=plain_prose(page))))
        mentions = sorted(
            (mention for mention in self._in_prose[key] if mention.target == target),
            key=lambda mention: mention.name in self._labels[target],
        )
        found = (self._judged(page, mention) for mention in mentions)
        return sorted(filter(None, found), key=lambda anchor: not anchor.is_clear)

    def _judged(self, page: Page, mention: Mention) -> Anchor | None:
        source, (span, target, name, is_exact) = page.source or "", mention
        words, telling = source[span.start : span.end], self._telling(name)
        before = _WORD_BEFORE.search(source, max(span.start - 40, 0), span.start)
        after = _WORD_AFTER.match(source, span.end)
        if not (telling and stands_alone(page, span)) or self._in_longer_name(words, before, after):
            return None
        unlinked, is_label = self._unlinked[target, name], name in self._labels[target]
        linked = self._labels[target][name] if is_label else self._notes.n_links_to(target)
        is_usual = linked >= _LEAST_LINK_PROBABILITY * (linked + unlinked)
        is_common = unlinked > max(_COMMON_PAGES, _COMMON_SHARE * len(self._notes.linked.pages))
        if not is_usual and (is_label or (len(telling) == 1 and is_common)):
            return None
        qualifies = after and fold(after[1]) not in self._stop_words
        is_same_word = is_exact or fold(words).removesuffix("s") == fold(name).removesuffix("s")
        is_specific = len(telling) > 1 or (is_usual and linked > 1)
        return Anchor(span, is_same_word and is_specific and not qualifies)

    def _telling(self, name: str) -> list[str]:
        words = [word for word in _WORD.findall(fold(name)) if word not in self._stop_words]
        return words if set(words).difference(_GENERIC.split()) else []

    def _in_longer_name(
        self, words: str, before: re.Match[str] | None, after: re.Match[str] | None
    ) -> bool:
        """As "Studio" is in "Visual Studio Code". A sentence's first capital shows nothing."""
        opens_sentence = not (before and before[1] and before[1].rstrip()[-1:].isalnum())
        neighbours = [
            before[2] if before and not opens_sentence and words[0].isupper() else "",
            after[1] if after and words.split()[-1][0].isupper() else "",
        ]
        return any(word.istitle() and fold(word) not in self._stop_words for word in neighbours)

    def _shared_labels(self) -> dict[str, Counter[str]]:
        """For each page, the labels that several pages give it, and few give to anything else."""
        linked, key = self._notes.linked, self._empty.key
        spellings: dict[tuple[str, ...], str] = {}
        targets: dict[tuple[str, ...], Counter[str | None]] = defaultdict(Counter)
        for page in linked.pages.values():
            # A link to a heading names that section, and not the page.
            uses = [(link.label, None if "#" in link.target else link.page) for link in page.links]
            for label, target in dict.fromkeys(uses):
                if label and not _POINTS.search(label):
                    spellings.setdefault(key(label), label)
                    targets[key(label)][target] += 1
        names = {key(name) for id_ in linked.pages for name in linked.names(id_)}
        labels: dict[str, Counter[str]] = defaultdict(Counter)
        for label, users in targets.items():
            ((target, n_users),) = users.most_common(1)
            is_agreed = n_users >= _FEWEST_LABEL_USERS and 2 * n_users > users.total()
            if target in linked.pages and is_agreed and label not in names:
                labels[target][spellings[label]] = n_users
        return labels

    def _finder_for(self, edition: str) -> MentionFinder:
        """With all the pages' names, so that a longer or a shared name keeps its words."""
        linked, editions = self._notes.linked, self._notes.editions
        ids = (id_ for id_ in linked.pages if editions[id_] == edition)
        return self._empty.with_names(
            {id_: [*linked.names(id_), *self._labels[id_]] for id_ in ids}
        )

    def _count_unlinked(self) -> dict[tuple[str, str], float]:
        """An estimate of how many pages use each name of each page, and do not link to it."""
        counts: dict[tuple[str, str], float] = defaultdict(float)
        for page in self._notes.sample:
            linked = {link.page for link in page.links}
            mentions = self._finder(self._notes.editions[page.id]).find(page)
            for name in {(one.target, one.name) for one in mentions if one.target not in linked}:
                counts[name] += len(self._notes.linked.pages) / len(self._notes.sample)
        return counts
