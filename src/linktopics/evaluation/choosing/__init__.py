"""Choosing the numbers of topics and blocks."""
