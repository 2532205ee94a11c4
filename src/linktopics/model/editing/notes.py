"""The files behind a model's documents, as far as some pairs of them need."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeAlias, TypeVar

from linktopics.base.errors import warn
from linktopics.corpus.privacy import private_rows
from linktopics.model.editing.whereabouts import origin_of
from linktopics.model.fitted import FittedModel
from linktopics.reading.findings import Tally
from linktopics.reading.pages.page import Page
from linktopics.reading.pages.stored import StoredPages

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


class Notes:
    def __init__(
        self, fitted: FittedModel, pairs: Sequence[Pair], stored: StoredPages | None = None
    ) -> None:
        """`stored` are the model's pages, where the caller has made them already."""
        self.origin = origin_of(fitted)
        stored = stored or StoredPages(self.origin, fitted.documents)
        self.context, self._rows = stored.context, fitted.rows
        self._ids, self._links_in = fitted.ids, fitted.fit.links.tocsc()
        self.is_directed = fitted.fit.settings.directed
        self.private = {fitted.ids[row] for row in private_rows(fitted.documents)}
        self.editions = editions_of(stored.pages.values())
        """For each page, the language or version that it belongs to, if there are several."""
        concerned = {self.editions.get(source) for source, _ in pairs}
        population = [id_ for id_, edition in self.editions.items() if edition in concerned]
        self.n_pages, sample = len(population), _evenly(population, _SAMPLE)
        self.linked = stored.read([*sample, *self._worth_reading(pairs)])
        self.sample = [self.linked.pages[id_] for id_ in sample]
        """Evenly spread over the `n_pages` of the editions that the sources belong to."""

    def unchanged(self, id_: str) -> Page | None:
        """The page, if it still has the text that the model read."""
        page = self.linked.pages.get(id_)
        return page if page and page.digest == self.origin.digests.get(id_) else None

    def warn_of_changes(self, sources: Collection[str]) -> None:
        pages = (self.linked.pages[id_] for id_ in dict.fromkeys(sources) if id_ in self.editions)
        if paths := [page.path for page in pages if not self.unchanged(page.id)]:
            warn(
                f"No link is placed in {Tally('files that changed or went', len(paths), paths)}. "
                "Bring the model up to date with `linktopics update MODEL --sync`."
            )

    def accept(self, page: Page) -> None:
        """Our own edit does not count as a change."""
        self.linked.pages[page.id] = page
        self.origin = replace(self.origin, digests=self.origin.digests | {page.id: page.digest})

    def are_linked(self, source: str, target: str) -> bool:
        """As the files stand now."""
        page = self.linked.pages.get(source)
        return bool(page and any(link.page == target for link in page.links))

    def were_linked_since(self, source: str, target: str) -> bool:
        """Whether this link was written after the model read the notes."""
        pairs = [(source, target)] if self.is_directed else [(source, target), (target, source)]
        return any(self.are_linked(*pair) and not self.unchanged(pair[0]) for pair in pairs)

    def _rows_linking_to(self, id_: str) -> list[int]:
        row, links = self._rows[id_], self._links_in
        return list(links.indices[links.indptr[row] : links.indptr[row + 1]])

    def _worth_reading(self, pairs: Sequence[Pair]) -> list[str]:
        """Both ends, pages that link to each target, and pages with any link, which may be few."""
        rows = _evenly(sorted(set(self._links_in.indices.tolist())), _FOR_LABELS)
        for target in {target for _, target in pairs if target in self._rows}:
            rows += self._rows_linking_to(target)[:_FOR_LABELS]
        return [*(id_ for pair in pairs for id_ in pair), *(self._ids[row] for row in rows)]


def _evenly(items: list[T], most: int) -> list[T]:
    return items[:: max(1, -(-len(items) // most))]


def editions_of(pages: Collection[Page]) -> dict[str, str]:
    """A name such as `go` or `v2` marks an edition only if most of its pages recur in another."""
    parts = {}
    marks_with: dict[str, set[str]] = defaultdict(set)
    for page in pages:
        mark, rest = "".join(_EDITION.findall(page.path)), _EDITION.sub("", page.path)
        parts[page.id] = mark, rest
        marks_with[rest].add(mark)
    sizes = Counter(mark for mark, _ in parts.values())
    twins = Counter(mark for mark, rest in parts.values() if len(marks_with[rest]) > 1)
    return {id_: mark if 2 * twins[mark] > sizes[mark] else "" for id_, (mark, _) in parts.items()}
