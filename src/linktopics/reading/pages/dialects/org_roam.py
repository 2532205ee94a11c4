"""Org, with the links by id that org-roam keeps."""

from linktopics.reading.pages.dialects.dialect import (
    Dialect,
    Readings,
    look,
)
from linktopics.reading.pages.page import By, Page, PageLink


class OrgRoam(Dialect):
    name = "org-roam"
    formats = ("org",)

    def readings(self, source: Page, link: PageLink) -> Readings:
        """Bare words between brackets are searched for in the same file."""
        return [] if link.form == "search" else super().readings(source, link)

    def label_readings(self, source: Page, link: PageLink) -> Readings:
        return look(By.ANCHOR, link.target)
