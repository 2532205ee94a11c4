"""Moved to `linktopics.topics.settings`."""

from linktopics.topics.settings import settings_of

__all__ = ["settings_of"]
