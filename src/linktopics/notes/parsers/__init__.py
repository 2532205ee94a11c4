"""From one file's source to a `Page`, a module for each format."""
