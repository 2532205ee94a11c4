"""The one way in: whatever a caller passes to an estimator becomes checked counts and links.

Labelled input is aligned by label or refused, and the caller's data is never changed.
"""
