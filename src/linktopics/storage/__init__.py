"""Versioned files of arrays and JSON. Nothing here knows a model."""
