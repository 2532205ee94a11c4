"""Held-out protocols, metrics and baselines."""
