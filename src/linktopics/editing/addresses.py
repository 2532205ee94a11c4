"""The URLs that open a model's notes: on their site, in Obsidian, or as files.

Each is built here from escaped parts, so that no title or path can change its scheme or host.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from linktopics.base.errors import LinkTopicsError
from linktopics.model.fitted import FittedModel

if TYPE_CHECKING:
    from linktopics.notes.dialects.dialect import Dialect
    from linktopics.notes.page import Page


class Addresses:
    """A model's addresses by document id. Each method gives None where there is no such address.

    `base_url` is the top of the published site. No note is read.
    """

    def __init__(self, fitted: FittedModel, base_url: str | None = None) -> None:
        if base_url is not None and not re.fullmatch(r"https?://[^\s/?#][^\s?#]*", base_url):
            raise LinkTopicsError(
                f'"{base_url}" is not the address of a site. Give one like https://example.org/docs/.'
            )
        if base_url and not fitted.origin:
            raise LinkTopicsError("a base URL is for a model that was fitted on a folder of pages.")
        self._base_url, self._root = base_url, fitted.origin.root if fitted.origin else Path()
        self._pages: dict[str, Page] = {}
        self._dialects: dict[str, Dialect] = {}
        self.stored = None
        if fitted.origin:
            from linktopics.notes.linked_pages import StoredPages  # Slow to import.

            self.stored = stored = StoredPages(fitted.origin, fitted.documents)
            self._pages, self._dialects = stored.pages, stored.dialects

    def best(self, id_: str) -> str | None:
        """The address to open on this machine: the site's, or else Obsidian's, or the file's."""
        page = self._pages.get(id_)
        return self.on_site(id_) or self.in_obsidian(id_) or (page.file.as_uri() if page else None)

    def on_site(self, id_: str) -> str | None:
        """The page under the base URL, by the rules of the site's generator."""
        if not (self._base_url and (page := self._pages.get(id_))):
            return None
        address = self._dialects[page.format].address(page)
        return None if address is None else _under(self._base_url, address)

    def url(self, id_: str) -> str | None:
        """For use on the site itself: under the base URL, or else from the host's root."""
        page = self._pages.get(id_)
        if self._base_url or not (page and (dialect := self._dialects[page.format]).builds_site):
            return self.on_site(id_)
        return None if (address := dialect.address(page)) is None else _under(dialect.base, address)

    def in_obsidian(self, id_: str) -> str | None:
        """An `obsidian://` address. It has the vault's name, and so does not reveal its path."""
        page = self._pages.get(id_)
        vault = page and self._dialects[page.format]
        if not (page and vault and vault.name == "obsidian" and vault.home):
            return None
        if vault.home == Path.home():
            return None
        name, file = os.fsencode(vault.home.name), os.fsencode(vault.inside_home(page))
        return f"obsidian://open?vault={quote(name, safe='')}&file={quote(file, safe='')}"

    def relative_to(self, folder: Path) -> Callable[[str], str | None]:
        """The files' addresses from a folder, unless they would spell out a home folder's path."""
        start, home, root = (
            folder.expanduser().resolve(),
            Path.home().resolve(),
            self._root.resolve(),
        )
        enters_home = root.is_relative_to(home) and not start.is_relative_to(home)
        # By way of the top of the disk, an address says as much as an absolute one.
        if enters_home or root.parts[:2] != start.parts[:2]:
            return lambda _: None
        way = Path(os.path.relpath(root, start))

        def address(id_: str) -> str | None:
            page = self._pages.get(id_)
            return f"./{quote(os.fsencode((way / page.path).as_posix()))}" if page else None

        return address


def _under(base: str, address: str) -> str:
    return f"{base.rstrip('/')}/{quote(address.lstrip('/'))}"
