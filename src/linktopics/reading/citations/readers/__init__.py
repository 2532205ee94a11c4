"""One reader for each kind of citation export."""
