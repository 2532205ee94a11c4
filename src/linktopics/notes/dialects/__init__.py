"""The rules of each note-taking tool and site generator.

`dialect.py` has the base class, `site.py` what site generators share, and `choosing.py` the list
`DIALECTS`, which a new dialect must join. Each other module holds one tool or a family of them,
with the functions that mask its syntax for the parsers.
"""
