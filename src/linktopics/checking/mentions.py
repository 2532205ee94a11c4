"""Unlinked mentions, with the likeliest links first."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from linktopics.reading.pages.linked_pages import LinkedPages
from linktopics.reading.pages.markup.masked import Lines
from linktopics.reading.pages.mentions import MentionFinder
from linktopics.reading.pages.page import Page

# One word is often used in its everyday sense, and several together seldom are.
_ONE_WORD_WEIGHT = 0.3


def unlinked_mentions(
    linked: LinkedPages, pages: list[Page], languages: Sequence[str]
) -> list[dict[str, Any]]:
    """The first mention of each page that one of `pages` does not link to, the best first.

    The score is the name's link probability, which is the share of pages that link it among those
    that link or mention it, times the cosine similarity of the two pages' words, weighted by IDF.
    """
    targets = [id_ for id_, p in linked.pages.items() if _is_published(linked, p)]
    finder = MentionFinder({id_: linked.names(id_) for id_ in targets}, languages)
    stems = {id_: finder.stems_in(page.text) for id_, page in linked.pages.items()}
    uses = Counter(stem for own in stems.values() for stem in own)
    weight = {stem: math.log(1 + len(stems) / count) ** 2 for stem, count in uses.items()}
    norm = {id_: math.sqrt(math.fsum(map(weight.__getitem__, own))) for id_, own in stems.items()}
    wanted, found = {page.id for page in pages}, list[dict[str, Any]]()
    links, mentions = Counter[str | None](), Counter[str]()
    for page in linked.pages.values():
        seen, lines, source = {link.page for link in page.links}, None, page.source or ""
        links.update(seen)
        for span, target, *_ in finder.find(page) if _is_rendered(linked, page) else ():
            if target in seen:
                continue
            seen.add(target)
            mentions[target] += 1
            if page.id in wanted:
                lines = lines or Lines(source)
                found.append(
                    {
                        "id": page.id,
                        "path": page.path,
                        "line": lines.number(span.start),
                        "column": lines.column(span.start),
                        "text": source[span.start : span.end],
                        "target": target,
                    }
                )
    for mention in found:
        id_, target = mention["id"], mention["target"]
        shared = math.fsum(map(weight.__getitem__, stems[id_] & stems[target]))
        similarity = shared / (norm[id_] * norm[target] or 1)
        probability = (links[target] + 1) / (links[target] + mentions[target] + 2)
        is_one_word = len(finder.key(mention["text"])) == 1
        score = probability * similarity * (_ONE_WORD_WEIGHT if is_one_word else 1)
        mention["score"] = round(score, 5)
    return sorted(found, key=lambda mention: -mention["score"])


def _is_rendered(linked: LinkedPages, page: Page) -> bool:
    dialect = linked.dialects[page.format]
    return not dialect.builds_site or dialect.renders(page)


def _is_published(linked: LinkedPages, page: Page) -> bool:
    dialect = linked.dialects[page.format]
    return not dialect.builds_site or dialect.publishes(page)
