"""Moved to `linktopics.topics.patching`."""

from linktopics.topics.patching import Backlog

__all__ = ["Backlog"]
