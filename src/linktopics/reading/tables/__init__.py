"""Rows and columns, from whichever file or object holds them.

- `containers` opens a file or an object as tables, with `delimited` and `json_records`.
- `documents` and `edge_list` find what the columns mean, and read the rows.
- `metadata` keeps the columns that are left.
"""
