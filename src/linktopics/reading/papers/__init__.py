"""PDF and Word files, each read as one record of a citation export.

- `works`: the entry point, from files to `Work`s, with the processes and the cache.
- `extraction`: from a file's bytes to lines of text, and from those to a `Paper`.
- `title_page`: the title, authors, year and DOI on the first page.
- `reference_lists`: finding the references, and taking one apart.

A worker process imports only the last three, which load no NumPy.
"""
