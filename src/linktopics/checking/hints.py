"""What `check` offers beside verdicts.

- `NearNames`: the page that a broken link likely meant, by a trigram index of names.
- `UnlinkedMentions`: where prose names a page without linking it, ranked.
- `near_duplicates`: MinHash over shingles of three words, in bands (Broder 1997).
"""

import itertools
import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache, partial
from typing import Any

import numpy as np

from linktopics.base.processes import WorkerProcesses
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.notes.dialects.dialect import route_of
from linktopics.notes.linked_pages import LinkedPages
from linktopics.notes.markup.masking import Lines
from linktopics.notes.names_in_prose import Mention, MentionFinder
from linktopics.notes.page import Page, Span
from linktopics.notes.resolver import PAGE_SUFFIX

# The name lengths from which one and two wrong letters count as a typo. "Mean" is not "Meat".
_ONE_TYPO, _TWO_TYPOS = 5, 14
# Limits that keep the work for one link the same in a collection of any size.
_MOST_NAMES_A_TRIGRAM = 200
_TRIGRAMS, _RANKED, _NAMES_COMPARED = 12, 30, 3
_LONGEST = 80

# One word is often used in its everyday sense, and several together seldom are.
_ONE_WORD_WEIGHT = 0.3

LEAST_SIMILARITY = 0.7
_FEWEST_WORDS = 10  # Shorter pages, such as stubs, are alike by nature.
# A pair at the least similarity shares a band with probability 1 − (1 − 0.7³)¹⁶ = 0.999.
_BANDS, _ROWS = 16, 3
# A page is compared with this many of those in its band, so a thousand copies cost no more each.
_COMPARED = 3
_CHUNK = 2**14
_FACTORS = np.random.default_rng(0).integers(2**63, size=_BANDS * _ROWS + 3, dtype=np.uint64) | 1


class NearNames:
    """Finds the page with a given name, or with one that is a typo away from it."""

    def __init__(self, names: Mapping[str, Iterable[str]]) -> None:
        """`names` are those of each page, by its id."""
        self._ids: dict[str, list[str]] = defaultdict(list)
        self._names: dict[str, list[str]] = defaultdict(list)
        self._nearest = cache(self._nearest_name)
        for id_, own in names.items():
            for name in set(map(_bare_name, own)) - {""}:
                self._ids[name].append(id_)
        for name in sorted(self._ids):
            for trigram in _trigrams(name):
                self._names[trigram].append(name)

    def likely(self, target: str, source: str) -> str | None:
        """The id that `target` likely means. Of namesakes, the one in the most alike folder."""
        ids = self._ids.get(self._nearest(_bare_name(target)), [])
        others = [id_ for id_ in ids[:_MOST_NAMES_A_TRIGRAM] if id_ != source]
        named, own = (set(path.casefold().split("/")) for path in (target, source))

        def shared_folders(id_: str) -> tuple[int, int]:
            folders = set(id_.casefold().split("/"))
            return len(named & folders), len(own & folders)

        return max(others, key=shared_folders, default=None)

    def _nearest_name(self, wanted: str) -> str:
        if wanted in self._ids or len(wanted) < _ONE_TYPO:
            return wanted
        rarest = sorted(filter(None, map(self._names.get, _trigrams(wanted))), key=len)[:_TRIGRAMS]
        lists = (names[:_MOST_NAMES_A_TRIGRAM] for names in rarest)
        shared = Counter(itertools.chain.from_iterable(lists))
        # A long name shares many trigrams with any other.
        close = sorted(shared.most_common(_RANKED), key=lambda n: -n[1] / (len(n[0]) + len(wanted)))
        # "Chapter 7" is no typo for "Chapter 1".
        numbers = re.findall(r"\d+", wanted)
        names = [name for name, _ in close if re.findall(r"\d+", name) == numbers][:_NAMES_COMPARED]
        best = min(names, key=lambda name: _edit_distance(wanted, name), default="")
        return best if _edit_distance(wanted, best) <= 1 + (len(wanted) >= _TWO_TYPOS) else ""


def _edit_distance(typed: str, name: str) -> int:
    """About how many letters were added, dropped, changed or swapped with a neighbour."""
    blocks = SequenceMatcher(None, typed, name).get_matching_blocks()
    return max(len(typed), len(name)) - sum(block.size for block in blocks)


def _bare_name(path: str) -> str:
    """A page's name in lower-case words, without its folders or suffix."""
    name = posixpath.basename(route_of(PAGE_SUFFIX.sub("", path.strip("/")) + ".md"))
    return re.sub(r"[\W_]+", " ", name.casefold()).strip()[:_LONGEST]


def _trigrams(name: str) -> list[str]:
    return list(dict.fromkeys(f"  {name} "[start : start + 3] for start in range(len(name) + 1)))


class UnlinkedMentions:
    """The first mention of each page that another does not link to.

    The search starts at once if there are workers, and `ranked` completes it.
    """

    def __init__(
        self, linked: LinkedPages, languages: Sequence[str], pool: WorkerProcesses
    ) -> None:
        targets = [id_ for id_, p in linked.pages.items() if _is_published(linked, p)]
        self._finder = MentionFinder({id_: linked.names(id_) for id_ in targets}, languages)
        self._links = {id_: {link.page for link in p.links} for id_, p in linked.pages.items()}
        self._pages = list(linked.pages.values())
        searched = [
            (Page(p.id, p.path, source=p.source, prose_ranges=p.prose_ranges), self._links[p.id])
            for p in self._pages
            if not linked.dialects[p.format].is_beside_site(p)
        ]
        sizes = [len(page.source or "") for page, _ in searched]
        self._found = pool.map_batched(partial(_search, self._finder), searched, sizes)

    def ranked(self, wanted: Container[str]) -> list[dict[str, Any]]:
        """The mentions in the pages with these ids, the best first.

        The score is the name's link probability, which is the share of pages that link it among
        those that link or mention it, times the cosine similarity of the two pages' words,
        weighted by IDF.
        """
        stems = list(self._finder.stem_numbers(page.text for page in self._pages))
        uses = np.bincount(np.concatenate(stems)) if stems else np.ones(0)
        weight = np.log1p(len(stems) / np.maximum(uses, 1)) ** 2
        own = dict(zip(self._links, stems, strict=True))
        norm = {id_: math.sqrt(weight[columns].sum()) for id_, columns in own.items()}
        found = list(itertools.chain.from_iterable(self._found))
        links = Counter(itertools.chain.from_iterable(self._links.values()))
        mentions = Counter(mention["target"] for mention in found)
        found = [mention for mention in found if mention["id"] in wanted]
        for mention in found:
            id_, target = mention["id"], mention["target"]
            shared = float(weight[_in_both(own[id_], own[target])].sum())
            similarity = shared / (norm[id_] * norm[target] or 1)
            probability = (links[target] + 1) / (links[target] + mentions[target] + 2)
            is_one_word = len(self._finder.key(mention["text"])) == 1
            score = probability * similarity * (_ONE_WORD_WEIGHT if is_one_word else 1)
            mention["score"] = round(score, 5)
        return sorted(found, key=lambda mention: -mention["score"])


def _search(
    finder: MentionFinder, batch: list[tuple[Page, set[str | None]]]
) -> list[list[dict[str, Any]]]:
    """The `_first_mentions` of each page, which comes with those that it links to."""
    pages, links = zip(*batch, strict=True)
    return list(map(_first_mentions, pages, links, finder.find_all(pages)))


def _first_mentions(
    page: Page, linked: set[str | None], mentions: list[Mention]
) -> list[dict[str, Any]]:
    first = dict[str, Span]()
    for span, target, *_ in mentions:
        if target not in linked:
            first.setdefault(target, span)
    lines = Lines(source := (page.source or "") if first else "")
    return [
        {
            "id": page.id,
            "path": page.path,
            "line": lines.number(span.start),
            "column": lines.column(span.start),
            "text": source[span.start : span.end],
            "target": target,
        }
        for target, span in first.items()
    ]


def _is_published(linked: LinkedPages, page: Page) -> bool:
    dialect = linked.dialects[page.format]
    return not dialect.builds_site or dialect.publishes(page)


def near_duplicates(texts: Sequence[str]) -> list[tuple[int, int, float]]:
    """For each text that nearly repeats an earlier one: its row, the other's, and their score.

    The score is the Jaccard similarity of their shingles.
    """
    shingles: dict[int, np.ndarray] = {}
    bands: dict[tuple[int, int], list[int]] = defaultdict(list)
    found = []
    for row, words in enumerate(Tokeniser().numbered(texts)):
        if len(words) < _FEWEST_WORDS:
            continue
        shingles[row] = _shingles(words.astype(np.uint64) + np.uint64(1))
        shared = [bands[key] for key in enumerate(_signature(shingles[row]))]
        earlier = {other for rows in shared for other in (*rows[:1], *rows[1 - _COMPARED :])}
        scores = {other: _jaccard(shingles[row], shingles[other]) for other in sorted(earlier)}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is not None and scores[best] >= LEAST_SIMILARITY:
            found.append((row, best, scores[best]))
        for rows in shared:
            rows.append(row)
    return found


def _shingles(words: np.ndarray) -> np.ndarray:
    """The sorted, distinct hashes of each three words in a row."""
    hashes = words[:-2] * _FACTORS[-1] + words[1:-1] * _FACTORS[-2] + words[2:] * _FACTORS[-3]
    hashes = np.sort(hashes ^ (hashes >> np.uint64(29)))
    return hashes[np.append(True, hashes[1:] != hashes[:-1])]


def _signature(shingles: np.ndarray) -> list[int]:
    """One key for each band: the sum of its `_ROWS` minimum hashes."""
    parts = (shingles[start : start + _CHUNK] for start in range(0, len(shingles), _CHUNK))
    least = np.minimum.reduce([(_FACTORS[:-3, None] * part).min(axis=1) for part in parts])
    return least.reshape(_BANDS, _ROWS).sum(axis=1).tolist()


def _jaccard(first: np.ndarray, second: np.ndarray) -> float:
    both = len(_in_both(first, second))
    return both / (len(first) + len(second) - both)


def _in_both(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection of two sorted sets, in time that grows with the smaller."""
    few, many = sorted((first, second), key=len)
    return few[many.take(many.searchsorted(few), mode="clip") == few]
