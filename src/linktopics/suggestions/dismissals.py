"""The suggestions that the user turned down, and finding the folder of notes that holds them.

They are lines of a text file beside the notes, not part of the model, so that they outlast a new
fit and can be kept under version control.
"""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from linktopics.base.arrays import Sparse
from linktopics.base.atomic import rewrite, sole_writer
from linktopics.base.errors import LinkTopicsError, file_error, warn
from linktopics.corpus.corpus import Origin
from linktopics.model.fitted import FittedModel

FILE = ".linktopics-dismissed"
_HEADER = "# Links that linktopics will not suggest again: the source, a tab, and the target.\n"


def has_files(fitted: FittedModel) -> bool:
    """Whether the model was fitted on notes, and their folder is where it remembers."""
    return fitted.origin is not None and fitted.origin.root.is_dir()


def origin_of(fitted: FittedModel) -> Origin:
    """The record of the model's notes, or an error if they cannot be found."""
    if fitted.origin is None:
        raise LinkTopicsError(
            "this model knows of no notes or pages to work on. Fit it on a folder of them."
        )
    if not has_files(fitted):
        raise LinkTopicsError(gone(fitted.origin))
    return fitted.origin


def gone(origin: Origin) -> str:
    """The message for a folder of notes that has moved."""
    return (
        f"the model's notes are no longer in {origin.root}. Name their folder with --collection "
        "(collection= in load)."
    )


def dismiss(root: Path, pairs: Iterable[tuple[str, str]]) -> None:
    """Append (source, target) pairs to the file in `root`, leaving its other lines as they are."""
    with sole_writer(path := root / FILE):
        before, lines = _bytes(path), io.StringIO()
        known = set(_pairs(before, path))
        new = [pair for pair in dict.fromkeys(pairs) if pair not in known]
        csv.writer(lines, delimiter="\t", lineterminator="\n").writerows(new)
        start = (before or _HEADER.encode()).removesuffix(b"\n")
        if new:
            rewrite(path, before, start + b"\n" + lines.getvalue().encode())


def dismissed(fitted: FittedModel, new_ids: Sequence[str], direction: str) -> Sparse | None:
    """(queries, targets) Nonzero for a dismissed pair, or None if there are none.

    Both axes number the model's documents and then the new ones.
    """
    if fitted.origin is None:
        return None
    if not has_files(fitted):
        warn(f"{gone(fitted.origin)} Until then, links have no place, and dismissals are unknown.")
    path = fitted.origin.root / FILE
    if not (pairs := _pairs(_bytes(path), path)):
        return None
    ids, numbers = [*fitted.ids, *new_ids], dict[str, int]()
    ends = np.array([[numbers.setdefault(id_, len(numbers)) for id_ in pair] for pair in pairs])
    among = sparse.csr_array((np.ones(len(ends)), tuple(ends.T)), (len(numbers), len(numbers)))
    # A new version of a document has its id, and so its dismissals.
    rows = np.array([(row, numbers[id_]) for row, id_ in enumerate(ids) if id_ in numbers], int)
    named = sparse.csr_array(
        (np.ones(len(rows)), tuple(rows.reshape(-1, 2).T)), (len(ids), len(numbers))
    )
    either = {"out": among, "in": among.T, "both": among + among.T}[direction]
    return sparse.csr_array(named @ either @ named.T).sorted_indices()


def _bytes(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _pairs(content: bytes, path: Path) -> list[tuple[str, str]]:
    text = io.StringIO(content.decode("utf-8-sig", "replace"), newline="")
    pairs, rows = [], csv.reader(text, delimiter="\t")
    try:
        for row in rows:
            if len(row) == 2:
                pairs.append((row[0], row[1]))
            elif "".join(row).strip() and not row[0].startswith("#"):
                raise csv.Error
    except csv.Error:
        message = "this is not two ids with a tab between them. Correct the line, or delete it."
        raise file_error(path, message, rows.line_num) from None
    return pairs
