"""Who wrote a group of documents, where and when."""

import re
from collections import Counter
from functools import cache
from heapq import nsmallest
from statistics import median_low
from typing import Any

from linktopics.corpus.table import Metadata, Value
from linktopics.corpus.text.phrases import key_of

_LEADING = 5
_ACRONYM = re.compile(r" \([A-Z][A-Z0-9-]+s?\)$")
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
    key = cache(_keyword_key) if "keywords" in names else str
    documents, written = Counter[str](), Counter[str]()
    for row in rows if columns else ():
        values = sorted({value for column in columns for value in _values(column[row])})
        documents.update(set(map(key, values)))
        written.update(values)
    spellings = {key(value): value for value, _ in reversed(written.most_common())}
    ranked = nsmallest(_LEADING, documents, lambda one: (-documents[one], one))
    return [{"name": spellings[one], "documents": documents[one]} for one in ranked]


def _values(cell: Value) -> list[str]:
    return cell if isinstance(cell, list) else [str(cell)] if cell else []


def _keyword_key(keyword: str) -> str:
    """Authors write one keyword as "Thin films" and as "thin-film (TF)"."""
    return key_of(_ACRONYM.sub("", keyword))
