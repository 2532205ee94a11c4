"""Org, with the links by id that org-roam keeps."""

from collections.abc import Iterator

from linktopics.reading.pages.dialects.dialect import (
    Dialect,
    Habit,
    Readings,
    look,
    relative,
    text_field,
)
from linktopics.reading.pages.page import By, Page, PageLink


class OrgRoam(Dialect):
    name = "org-roam"
    formats = ("org",)
    habit = Habit("id")

    def readings(self, source: Page, link: PageLink) -> Readings:
        """Bare words between brackets are searched for in the same file."""
        return [] if link.form == "search" else super().readings(source, link)

    def label_readings(self, source: Page, link: PageLink) -> Readings:
        return look(By.ANCHOR, link.target)

    def spellings(self, source: Page, target: Page, words: str, habit: Habit) -> Iterator[str]:
        if habit.form != "file" and (id_ := text_field(target.fields, "id")):
            yield f"[[id:{id_}][{words}]]"
        yield f"[[file:{relative(source, target)}][{words}]]"
