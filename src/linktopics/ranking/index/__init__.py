"""The views of a collection that a search reads."""
