"""What every reader shares.

- `context.py`: the options that a reader is given, and the `Documents` that it returns.
- `findings.py`: its account of what it assumed and left out.
- `input_file.py`: opening a file, whatever its compression and encoding.
- `walk.py`: listing a folder, by ripgrep's rules for ignore files.
- `cells.py`: tables, their usual column names, and the meaning of a cell.
- `limits.py`: the sizes past which input is refused.
"""
