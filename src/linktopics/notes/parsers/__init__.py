"""From one file's source to a `Page`, with a module for each format.

Each has `SUFFIXES` and `parse(source, page, dialect)`, which fills in the page's text, links,
fields and title, and is listed in `page_files.PARSERS`. A MediaWiki export holds many pages, so its
module has `pages` instead.
"""
