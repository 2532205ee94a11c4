"""Documents, their words and their links, and the readers that find them in files."""
