"""Exports from citation databases: merging their records and matching their references."""
