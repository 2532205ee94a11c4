"""The suggestions that the user turned down, in a file that lives with the notes."""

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

# Whether a model's notes are still where it remembers them.


def has_files(fitted: FittedModel) -> bool:
    return fitted.origin is not None and fitted.origin.root.is_dir()


def origin_of(fitted: FittedModel) -> Origin:
    """For what cannot be done without the files."""
    if fitted.origin is None:
        raise LinkTopicsError(
            "this model knows of no notes or pages to work on. Fit it on a folder of them."
        )
    if not has_files(fitted):
        raise LinkTopicsError(gone(fitted.origin))
    return fitted.origin


def gone(origin: Origin) -> str:
    return (
        f"the model's notes are no longer in {origin.root}. Name their folder with --collection "
        "(collection= in load)."
    )


# The suggestions that the user turned down, in a file that lives with the notes.

FILE = ".linktopics-dismissed"
_HEADER = "# Links that linktopics will not suggest again: the source, a tab, and the target.\n"


def dismiss(root: Path, pairs: Iterable[tuple[str, str]]) -> None:
    """New lines go last, and the user's own stay as they are."""
    with sole_writer(path := root / FILE):
        before, lines = _bytes(path), io.StringIO()
        known = set(_pairs(before, path))
        new = [pair for pair in dict.fromkeys(pairs) if pair not in known]
        csv.writer(lines, delimiter="\t", lineterminator="\n").writerows(new)
        start = (before or _HEADER.encode()).removesuffix(b"\n")
        if new:
            rewrite(path, before, start + b"\n" + lines.getvalue().encode())


def dismissed(fitted: FittedModel, new_ids: Sequence[str], direction: str) -> Sparse | None:
    """Query × other end, over the model's documents and then the new ones."""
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
