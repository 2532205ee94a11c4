"""Parsers of markup, which keep every word at its place in the file."""
