"""From files and tables to a `Corpus`."""
