"""Exports from citation databases: merging their records and matching their references.

- `tagged`, `bibtex` and `databases` read each record of an export as a `work.Work`.
- `authors` gives authors' names one form, and tells which forms are one person.
- `records` merges duplicate records, and turns them into documents and links.
- `matching` parses a reference, and finds the record that it means.
- `pooling` groups the spellings of each cited work.
- `editions` groups the editions and translations of a work.
- `thesaurus` applies the corrections that a user lists.
"""
