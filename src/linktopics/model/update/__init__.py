"""Following a collection as it changes."""
