"""Moved to `linktopics.topics.patching`."""

from linktopics.topics.patching import patched

__all__ = ["patched"]
