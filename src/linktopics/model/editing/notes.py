"""The files behind a model's documents, as far as some pairs of them need."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from linktopics.base.errors import warn
from linktopics.model.editing.whereabouts import origin_of
from linktopics.model.fitted import FittedModel
from linktopics.reading.findings import Tally
from linktopics.reading.pages.page import Page
from linktopics.reading.pages.stored import StoredPages

Pair: TypeAlias = tuple[str, str]
"""The ids of a link's source and target."""

# Enough pages to show how the collection writes its links, and what it calls a target.
_FOR_STYLE, _FOR_LABELS = 100, 20


class Notes:
    def __init__(
        self, fitted: FittedModel, pairs: Sequence[Pair], stored: StoredPages | None = None
    ) -> None:
        """`stored` are the model's pages, where the caller has made them already."""
        self.origin = origin_of(fitted)
        stored = stored or StoredPages(self.origin, fitted.documents)
        self.context = stored.context
        self.linked = stored.read(_worth_reading(fitted, pairs))
        sources = dict.fromkeys(source for source, _ in pairs if source in stored.pages)
        self.changed = [id_ for id_ in sources if self.unchanged(id_) is None]
        if self.changed:
            paths = [stored.pages[id_].path for id_ in self.changed]
            warn(
                f"No link is placed in {Tally('files that changed or went', len(paths), paths)}. "
                "Bring the model up to date with `linktopics update MODEL --sync`."
            )

    def unchanged(self, id_: str) -> Page | None:
        """The page, if it still has the text that the model read."""
        page = self.linked.pages.get(id_)
        return page if page and page.digest == self.origin.digests.get(id_) else None

    def accept(self, page: Page) -> None:
        """Our own edit does not count as a change."""
        self.linked.pages[page.id] = page
        self.origin = replace(self.origin, digests=self.origin.digests | {page.id: page.digest})

    def are_linked(self, source: str, target: str) -> bool:
        """As the files stand now."""
        page = self.linked.pages.get(source)
        return bool(page and any(link.page == target for link in page.links))


def _worth_reading(fitted: FittedModel, pairs: Sequence[Pair]) -> list[str]:
    ids, into = fitted.ids, fitted.fit.links.tocsc()
    wanted = [id_ for pair in pairs for id_ in pair]
    for row in {fitted.rows[target] for _, target in pairs if target in fitted.rows}:
        linking = into.indices[into.indptr[row] : into.indptr[row + 1]]
        wanted += [ids[other] for other in linking[:_FOR_LABELS]]
    linking = sorted(set(into.indices.tolist()))
    return wanted + [ids[row] for row in linking[:: max(1, len(linking) // _FOR_STYLE)]]
