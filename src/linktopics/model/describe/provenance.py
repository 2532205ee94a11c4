"""Who wrote a group of documents, where and when."""

from collections import Counter
from statistics import median_low
from typing import Any

from linktopics.corpus.table import Metadata

_LEADING = 5
_LISTS = {"authors": ("authors",), "sources": ("source",), "keywords": ("keywords", "tags")}


def provenance(metadata: Metadata, rows: list[int]) -> dict[str, Any]:
    """The leading `authors`, `sources` and `keywords`, and the `years`, as far as are known."""
    found: dict[str, Any] = {key: _leading(metadata, names, rows) for key, names in _LISTS.items()}
    column = metadata.get("year")
    years = [year for row in rows if isinstance(year := column[row], int)] if column else []
    span = years and {"median": median_low(years), "first": min(years), "last": max(years)}
    return {**found, "years": span or None}


def _leading(metadata: Metadata, names: tuple[str, ...], rows: list[int]) -> list[dict[str, Any]]:
    columns = [metadata[name] for name in names if name in metadata]
    counts = Counter[str]()
    for row in rows if columns else ():
        cells = (column[row] for column in columns if column[row])
        counts.update(
            {str(v) for cell in cells for v in (cell if isinstance(cell, list) else [cell])}
        )
    ranked = sorted(counts, key=lambda name: (-counts[name], name))[:_LEADING]
    return [{"name": name, "documents": counts[name]} for name in ranked]
