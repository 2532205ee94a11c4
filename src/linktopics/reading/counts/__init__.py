"""Readers of collections that are already counted."""
