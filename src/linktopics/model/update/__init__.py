"""Updating a fitted model, in three steps.

1. `sync.read_changes` reads files with the model's remembered options, and gives `Changes`.
2. `changes.apply_changes` works out the documents and links afterwards, as `Changed`.
   `recounting` does the same for the vocabulary and the counts.
3. `updating.updated` patches or resamples the fit, and brings the names and the ranker along.
"""
