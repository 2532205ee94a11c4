"""Collections in which each file is one document: notes, web pages and plain text."""
