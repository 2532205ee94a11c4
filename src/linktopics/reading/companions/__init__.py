"""Files that come beside a collection: its folds, its classes, and drafts."""
