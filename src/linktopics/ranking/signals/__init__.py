"""The kinds of signal that the ranker weighs: each with its features, and its reason."""
