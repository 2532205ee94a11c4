"""The link score: its features, its losses, and fitting its weights."""
