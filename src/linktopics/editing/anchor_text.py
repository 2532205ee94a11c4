"""Which words of a note name another page, and so may be the anchor text of a link to it.

A model holds no text, so `Notes` reads again the few pages that some pairs need, and a sample of
the rest. From those, `AnchorFinder` learns the labels that authors use for each page, and how often
they link each name. It then rejects or ranks each mention by that evidence and by its neighbours.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import NamedTuple, TypeAlias, TypeVar

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus import vocabulary
from linktopics.corpus.privacy import is_marked, private_rows
from linktopics.corpus.tokeniser import fold
from linktopics.corpus.word_forms import singular
from linktopics.editing.plain_prose import is_safe_place
from linktopics.files.findings import Tally
from linktopics.files.input_file import InputFile
from linktopics.model.fitted import FittedModel
from linktopics.notes.linked_pages import StoredPages
from linktopics.notes.names_in_prose import Mention, MentionFinder
from linktopics.notes.page import Page, Span
from linktopics.notes.resolver import Resolver
from linktopics.suggestions.dismissals import origin_of

T = TypeVar("T")
Pair: TypeAlias = tuple[str, str]
"""The ids of a link's source and target."""

# Enough pages to show how the collection writes, and what it calls a target.
_SAMPLE, _FOR_LABELS = 100, 20
# A folder such as `fr`, `pt-BR`, `v2` or `version-8.x`, or the `.fr` of `page.fr.md`.
_EDITION = re.compile(
    r"(?<![^/])(?:[a-z]{2}(?:[-_][A-Za-z]{2,4})?|(?:v|version-)?\d+(?:\.[\dx]+)+|v\d+)/"
    r"|\.[a-z]{2}(?:-[A-Za-z]{2,4})?(?=\.\w+$)"
)

_Key: TypeAlias = tuple[str, ...]
"""The stems of a name, which are the same for all its spellings."""

_FEWEST_LABEL_USERS = 2
# The link probability of a phrase is the share of the pages with it that link it. Below this, the
# collection's authors mostly use the words in their everyday sense.
_LEAST_LINK_PROBABILITY = 0.2
# A name that so few pages leave unlinked needs no such evidence.
_RARE_PAGES = 5
# One word is too common to name a page if more pages than both of these leave it unlinked.
_COMMON_PAGES, _COMMON_SHARE = 10, 0.05
# A line with fewer other words is more likely a caption or a control's name than a sentence.
_FEWEST_WORDS_AROUND = 3
# These say what part of a manual a page is, or where a link leads, and not what it is about.
_GENERIC = """
    about advanced api appendix article background basics blog chapter config configuration
    configuring content contents customization detail details doc docs document documentation
    example examples faq feature features general getting guide help here home index info
    information installation intro introduction licence license licenses link main manual misc more
    next note notes option options other overview page post previous readme reference resources
    section setting settings setup site started summary tips todo tutorial untitled usage
"""
_POINTS = re.compile(r"\b(?:this|these|that|here|above|below|see|read)\b", re.IGNORECASE)
_WORD = re.compile(r"\w+")
_COMMAND = re.compile(r"(?<![^\s(`])`([a-z][\w-]*) [^`\n]+`")
_WORD_BEFORE = re.compile(r"(\S*\s+)?(\w+)(?:['’]s)?\s\Z")
_WORD_AFTER = re.compile(r"\s(\w+)")


class Notes:
    """The files behind a model's documents, read as far as links for some `pairs` need."""

    def __init__(
        self,
        fitted: FittedModel,
        pairs: Sequence[Pair],
        stored: StoredPages | None = None,
        mentioned: Sequence[Pair] | None = None,
    ) -> None:
        """`stored` are the model's pages, where the caller has made them already.

        `mentioned` are the only pairs that may have words to link, where the caller knows that.
        """
        self.origin = origin_of(fitted)
        stored = stored or StoredPages(self.origin, fitted.documents)
        self.context, self._rows = stored.context, fitted.rows
        self._ids, self._links_in = fitted.ids, fitted.fit.links.tocsc()
        self.is_directed = fitted.fit.settings.directed
        self.private = {fitted.ids[row] for row in private_rows(fitted.documents)}
        self.newer = set[str]()
        """The pages that `reread` found to have changed. They may no longer be private."""
        self.editions = editions_of(stored.pages.values())
        """For each page, the language or version that it belongs to, if there are several."""
        concerned = {self.editions.get(source) for source, _ in pairs}
        population = [id_ for id_, edition in self.editions.items() if edition in concerned]
        self.n_pages, sample = len(population), _evenly(population, _SAMPLE)
        for_labels = self._linking_pages(pairs if mentioned is None else mentioned)
        self.linked = stored.read([*sample, *chain.from_iterable(pairs), *for_labels])
        self.sample = [self.linked.pages[id_] for id_ in sample]
        """Evenly spread over the `n_pages` of the editions that the sources belong to."""

    def unchanged(self, id_: str) -> Page | None:
        """The page, if it still has the text that the model read."""
        page = self.linked.pages.get(id_)
        return page if page and page.digest == self.origin.digests.get(id_) else None

    def warn_of_changes(self, sources: Collection[str]) -> None:
        """Warn once of those sources that changed or went since the model read them."""
        pages = (self.linked.pages[id_] for id_ in dict.fromkeys(sources) if id_ in self.editions)
        if paths := [page.path for page in pages if not self.unchanged(page.id)]:
            warn(
                f"No link is placed in {Tally('files that changed or went', len(paths), paths)}. "
                "Bring the model up to date with `linktopics update MODEL --sync`."
            )

    def accept(self, page: Page) -> None:
        """Take in an edited page, so that our own edit does not count as a change."""
        self.linked.pages[page.id] = page
        self.origin = replace(self.origin, digests=self.origin.digests | {page.id: page.digest})

    def reread(self, pages: Sequence[Page]) -> None:
        """Take these pages as their files stand now, whether or not the model has read them.

        One that is gone or unreadable, or has turned private, is left without its source.
        """
        linked = self.linked
        before = [linked.pages.get(page.id) for page in pages]
        now = [self._as_now(old or page) for old, page in zip(before, pages, strict=True)]
        linked.pages.update((page.id, page) for page in now)
        if list(map(_link_targets, before)) != list(map(_link_targets, now)):
            linked.resolver = Resolver(linked.pages.values())
            now = [linked.reread(page, page.source) if page.source else page for page in now]
        for page in now:
            if page.source is not None and page.digest != self.origin.digests.get(page.id):
                self.newer.add(page.id)
                self.accept(page)
            linked.pages[page.id] = page
            if page.id not in self.editions:
                mark = "".join(_EDITION.findall(page.path))
                self.editions[page.id] = mark if mark in self.editions.values() else ""

    def _as_now(self, page: Page) -> Page:
        with suppress(LinkTopicsError):
            source = InputFile(page.file, self.context).read_document()
            new = page if source == page.source else self.linked.reread(page, source)
            if page.id in self.private or not (new.is_private or is_marked(new.fields)):
                return new
        return replace(page, source=None, digest="", blocks=[])

    def are_linked(self, source: str, target: str) -> bool:
        """Whether the source's file, as it stands now, links to the target."""
        page = self.linked.pages.get(source)
        return bool(page and any(link.page == target for link in page.links))

    def were_linked_since(self, source: str, target: str) -> bool:
        """Whether this link was written after the model read the notes."""
        pairs = [(source, target)] if self.is_directed else [(source, target), (target, source)]
        return any(self.are_linked(*pair) and not self.unchanged(pair[0]) for pair in pairs)

    def _rows_linking_to(self, id_: str) -> list[int]:
        row, links = self._rows[id_], self._links_in
        return list(links.indices[links.indptr[row] : links.indptr[row + 1]])

    def _linking_pages(self, pairs: Sequence[Pair]) -> list[str]:
        """Pages that link to each target, and pages with any link, which may be few."""
        rows = _evenly(sorted(set(self._links_in.indices.tolist())), _FOR_LABELS)
        for target in {target for _, target in pairs if target in self._rows}:
            rows += self._rows_linking_to(target)[:_FOR_LABELS]
        return [self._ids[row] for row in rows]


def _link_targets(page: Page | None) -> tuple[str, set[str]] | None:
    """What links may know a page by, besides what a model stores."""
    return (page.url, set(page.anchors)) if page else None


def _evenly(items: list[T], most: int) -> list[T]:
    """At most so many items, evenly spaced."""
    return items[:: max(1, -(-len(items) // most))]


def editions_of(pages: Collection[Page]) -> dict[str, str]:
    """For each page's id, the part of its path that names its language or version, or "".

    A folder such as `go` or `v2` counts only if most of its pages recur in another edition.
    """
    parts = {}
    marks_with: dict[str, set[str]] = defaultdict(set)
    for page in pages:
        mark, rest = "".join(_EDITION.findall(page.path)), _EDITION.sub("", page.path)
        parts[page.id] = mark, rest
        marks_with[rest].add(mark)
    sizes = Counter(mark for mark, _ in parts.values())
    twins = Counter(mark for mark, rest in parts.values() if len(marks_with[rest]) > 1)
    return {id_: mark if 2 * twins[mark] > sizes[mark] else "" for id_, (mark, _) in parts.items()}


class Anchor(NamedTuple):
    """Words that name a page: the anchor text of a link to it."""

    span: Span
    doubts: int
    """The number of signs that they are meant in another sense, or are part of a longer term."""


class AnchorFinder:
    """Finds the titles, aliases and shared labels of other pages in a note's prose."""

    def __init__(self, notes: Notes) -> None:
        self._notes, linked = notes, notes.linked
        texts = [page.text for page in notes.sample]
        languages = list(notes.context.options.languages) or vocabulary.detect_languages(texts)
        self._stop_words = vocabulary.among((), [code for code in languages if code != "none"])
        self._empty = MentionFinder({}, languages)
        self._key, self._finder = cache(self._empty.key), cache(self._finder_for)
        self._names = {id_: linked.names(id_) for id_ in linked.pages}
        self._linkers: dict[_Key, Counter[str | None]] = defaultdict(Counter)
        """For each label, how many pages link it to each page. None stands for any other place."""
        self._labels = self._learn_labels()
        self._mentions: dict[tuple[str, str], list[Mention]] = {}
        self._n_unlinked = self._count_unlinked()
        self._commands = Counter(
            word for page in notes.sample for word in set(_COMMAND.findall(page.source or ""))
        )

    def anchors(self, page: Page, target: str) -> list[Anchor]:
        """The words in plain prose that name `target`: fewest doubts first, then its own names."""
        mentions = [mention for mention in self._mentions_in(page) if mention.target == target]
        mentions.sort(key=lambda mention: mention.name not in self._names[target])
        judged = filter(None, (self._judge(page, mention) for mention in mentions))
        found = (anchor for anchor in judged if is_safe_place(page, anchor.span))
        return sorted(found, key=lambda anchor: anchor.doubts)

    def _mentions_in(self, page: Page) -> list[Mention]:
        if (key := (page.id, page.digest)) not in self._mentions:
            self._mentions[key] = list(self._finder(self._notes.editions[page.id]).find(page))
        return self._mentions[key]

    def _judge(self, page: Page, mention: Mention) -> Anchor | None:
        """A mention with its doubts counted, or None if it does not name its target."""
        source, (span, target, name, is_exact) = page.source or "", mention
        words, content = source[span.start : span.end], self._content_words(name)
        before = _WORD_BEFORE.search(source, max(span.start - 40, 0), span.start)
        after = _WORD_AFTER.match(source, span.end)
        if not content or self._in_longer_name(words, before, after):
            return None
        is_label, is_one_word = name not in self._names[target], len(content) == 1
        linked, unlinked = self._linkers[self._key(name)][target], self._n_unlinked[target, name]
        is_usual = linked >= _LEAST_LINK_PROBABILITY * (linked + unlinked)
        is_common = unlinked > max(_COMMON_PAGES, _COMMON_SHARE * self._notes.n_pages)
        if not is_usual and (is_label or (is_one_word and is_common)):
            return None
        # A command is written as code. In prose, "git version" is an ordinary phrase.
        if " " in name and name.islower() and self._commands[name.split()[0]] > _RARE_PAGES:
            return None
        paragraph = [other for other in page.prose if other.block == span.block]
        n_words = sum(len(_WORD.findall(source, start, end)) for start, end, *_ in paragraph)
        own_stems = {stem for own in self._names[target] for stem in self._key(own)}
        may_be_a_verb = words.endswith("ing") or bool(before and before[2] == "to")
        signs = (
            # The authors seldom link these words, or have not shown that they would.
            not is_usual and unlinked > _RARE_PAGES,
            is_one_word and linked < _FEWEST_LABEL_USERS and not _is_proper(words, before),
            # They are not the page's own name.
            is_label and is_one_word,
            is_label and (linked == _FEWEST_LABEL_USERS or 2 * linked < unlinked),
            is_label and own_stems.isdisjoint(self._key(" ".join(content))),
            not is_exact and singular(fold(words)) != singular(fold(name)),
            # They are not a whole noun phrase in a sentence.
            is_one_word and may_be_a_verb,
            bool(after and self._is_content(after[1])),
            bool(is_one_word and before and self._is_content(before[2])),
            n_words < len(_WORD.findall(words)) + _FEWEST_WORDS_AROUND,
        )
        return Anchor(span, sum(signs))

    def _is_content(self, word: str) -> bool:
        return fold(word) not in self._stop_words

    def _content_words(self, name: str) -> list[str]:
        """A name's words other than stop words. There are none if all are generic."""
        words = list(filter(self._is_content, _WORD.findall(fold(name))))
        return words if set(words).difference(_GENERIC.split()) else []

    def _in_longer_name(
        self, words: str, before: re.Match[str] | None, after: re.Match[str] | None
    ) -> bool:
        """Whether a capitalised neighbour continues the name, as in "Visual Studio Code"."""
        neighbours = [
            before[2] if before and words[0].isupper() and _is_within_sentence(before) else "",
            after[1] if after and words.split()[-1][0].isupper() else "",
        ]
        return any(word.istitle() and self._is_content(word) for word in neighbours)

    def _learn_labels(self) -> dict[str, list[str]]:
        """For each page, the labels that several pages give it, and few give to anything else."""
        spellings: dict[_Key, str] = {}
        for page in self._notes.linked.pages.values():
            uses = set()
            for link in page.links:
                own = self._names.get(link.page or "", [])
                if (label := link.label or next(iter(own), "")) and not _POINTS.search(label):
                    spellings.setdefault(self._key(label), label)
                    # A link to a heading names that section, and not the page.
                    uses.add((self._key(label), None if "#" in link.target else link.page))
            for key, target in uses:
                self._linkers[key][target] += 1
        names = {self._key(name) for own in self._names.values() for name in own}
        labels = defaultdict(list)
        for key, linkers in self._linkers.items():
            ((target, count),) = linkers.most_common(1)
            is_agreed = count >= _FEWEST_LABEL_USERS and 2 * count > linkers.total()
            if target and is_agreed and key not in names:
                labels[target].append(spellings[key])
        return labels

    def _finder_for(self, edition: str) -> MentionFinder:
        """It knows all the edition's names, so that the longest wins and a shared one loses."""
        ids = (id_ for id_ in self._names if self._notes.editions[id_] == edition)
        return self._empty.with_names({id_: self._names[id_] + self._labels[id_] for id_ in ids})

    def _count_unlinked(self) -> dict[tuple[str, str], float]:
        """An estimate of how many pages use each name of each page, and do not link to it."""
        counts: dict[tuple[str, str], float] = defaultdict(float)
        for page in self._notes.sample:
            linked = {link.page for link in page.links}
            mentions = self._mentions_in(page)
            for name in {(one.target, one.name) for one in mentions if one.target not in linked}:
                counts[name] += self._notes.n_pages / len(self._notes.sample)
        return counts


def _is_within_sentence(before: re.Match[str]) -> bool:
    """Whether the word before a mention follows another, so that a capital marks a name."""
    return bool(before[1] and before[1].rstrip()[-1:].isalnum())


def _is_proper(words: str, before: re.Match[str] | None) -> bool:
    """Whether a word has a capital that its place in the sentence does not explain."""
    return not (words if before else words[1:]).islower()
