"""The pages' texts, of which those that were recalled are read only when they are asked for."""

from collections.abc import Sequence
from typing import Any

from linktopics.reading.documents import with_title
from linktopics.reading.options import Context
from linktopics.reading.pages.dialects.dialect import Dialect
from linktopics.reading.pages.files import parsed_again
from linktopics.reading.pages.page import Page


def text_of(page: Page) -> str:
    return with_title(page.own_title.removesuffix(".excalidraw"), page.text)


class PageTexts(Sequence[str]):
    def __init__(self, pages: list[Page], dialects: dict[str, Dialect], context: Context) -> None:
        self._pages, self._dialects, self._context = pages, dialects, context
        self._texts = [None if page.recalled else text_of(page) for page in pages]

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, row: Any) -> Any:
        if self._texts[row] is None:
            self._texts[row] = text_of(
                parsed_again(self._pages[row], self._dialects, self._context)
            )
        return self._texts[row]
