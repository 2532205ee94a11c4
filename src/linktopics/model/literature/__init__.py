"""Questions that a researcher asks of a literature."""
