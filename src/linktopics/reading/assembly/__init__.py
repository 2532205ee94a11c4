"""From what a reader returns to a `Corpus`."""
