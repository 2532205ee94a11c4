"""A file that gives each document its fold."""

import re
from os import PathLike
from pathlib import Path

import numpy as np

from linktopics.base.arrays import IntArray
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context

_FOLD = re.compile(r"""["']?(-?\d{1,9})(?:\.0*)?["']?[,;]*""")


def read_folds(path: str | PathLike[str], n_documents: int) -> IntArray:
    """One fold number a line, in the order of the documents, under an optional heading."""
    file = InputFile(Path(path).expanduser(), Context())
    cells = [(row, line.strip()) for row, line in enumerate(file.lines(), 1) if line.strip()]
    if len(cells) == n_documents + 1 and not _FOLD.fullmatch(cells[0][1]):
        del cells[0]
    folds = []
    for row, cell in cells:
        if not (number := _FOLD.fullmatch(cell)):
            raise file.error(f'"{cell[:40]}" is not a fold. Give one whole number a line.', row)
        folds.append(int(number[1]))
    if len(folds) != n_documents:
        raise file.error(
            f"this has {len(folds):,} fold numbers for {n_documents:,} documents. "
            "Give one a line, in the order of the documents."
        )
    if len(set(folds)) < 2:
        raise file.error("every document is in one fold. Use at least two.")
    return np.array(folds)
