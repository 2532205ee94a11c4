"""Notes and the pages of sites: parsing them, and resolving their links as their own tool does.

A *format* is a markup language, such as Markdown or Org. A *dialect* is the rules of one tool, such
as Obsidian or Hugo. `collection.py` runs these steps over a folder:

- `exclusions.py` says which files to skip, and reads `linktopics.toml`.
- `dialects/choosing.py` picks a dialect for each format.
- `page_files.py` makes a `Page` (`page.py`) of each file, by one of the `parsers/` or from
  `parse_cache.py`. The parsers share `markup/` and `front_matter.py`.
- `private_pages.py` takes out private notes, and the labels of links to them.
- `linked_pages.py` resolves each link, in the indexes of `resolver.py`.
- `navigation.py` removes menus that repeat across pages.

`names_in_prose.py` finds where one page names another without a link.

To add a format, write `parsers/NAME.py` with `SUFFIXES` and `parse(source, page, dialect)`, and
list it in `PARSERS` and `FORMAT_OF_SUFFIX` in `page_files.py`. `parsers/plain_text.py` is the
shortest example.

To add a dialect, subclass `Dialect` (`dialects/dialect.py`), or `Site` (`dialects/site.py`) for a
site generator, and list it in `DIALECTS` in `dialects/choosing.py`. `Quarto` and `Dendron` are
short examples.
"""
