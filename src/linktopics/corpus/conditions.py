"""Choosing documents by their metadata. A condition is parsed, never evaluated."""

import fnmatch
import math
import operator
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

from linktopics.base.arrays import BoolArray
from linktopics.base.checks import is_collection
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.table import DocumentTable, as_text
from linktopics.corpus.text.accents import unaccented

_CONDITION = re.compile(r"\s*([^=]+?)\s*([!<>]?=)\s*([^\s=].*?)\s*", re.DOTALL)
_LEADING_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")


def matching(documents: DocumentTable, conditions: str | Iterable[str]) -> BoolArray:
    """The documents that meet every condition.

    One value of a list is enough, and an unknown value meets only `!=`. The report's filter, in
    metadata.js, follows the same rules.
    """
    met = np.ones(len(documents), bool)
    for condition in conditions if is_collection(conditions) else [conditions]:
        if not (parts := isinstance(condition, str) and _CONDITION.fullmatch(condition)):
            raise LinkTopicsError(
                f"{condition!r} is not a condition. Write name=value, name!=value, name>=value or "
                "name<=value."
            )
        name, sign, wanted = parts.groups()
        passes = cache(_test(sign, wanted))
        lists = (
            value if isinstance(value, list) else [value] for value in _column(documents, name)
        )
        found = [any(passes(as_text(one)) for one in own if one is not None) for own in lists]
        met &= np.array(found, bool) != (sign == "!=")
    return met


def _column(documents: DocumentTable, name: str) -> list[Any]:
    columns: dict[str, list[Any]] = {"id": documents.ids, "title": documents.titles}
    columns |= documents.metadata
    alike = (own for own in columns if _folded(own) == _folded(name))
    if (found := name if name in columns else next(alike, None)) is None:
        raise LinkTopicsError(f'no document has a "{name}". Use one of: {", ".join(columns)}.')
    return columns[found]


def _test(sign: str, wanted: str) -> Callable[[str], bool]:
    """Numbers are compared as numbers, and text without letter case or accents."""
    text = _folded(wanted)
    number = _number(text, whole=True)
    if sign in (">=", "<="):
        in_order = operator.ge if sign == ">=" else operator.le
        if math.isnan(number):
            return lambda value: in_order(_folded(value), text)
        return lambda value: in_order(_number(value, whole=False), number)  # A date gives its year.
    glob = re.compile(fnmatch.translate(text.replace("[", "[[]")))
    return lambda value: bool(glob.match(_folded(value))) or _number(value, whole=True) == number


def _number(text: str, whole: bool) -> float:
    found = (_LEADING_NUMBER.fullmatch if whole else _LEADING_NUMBER.match)(text)
    return float(found[0]) if found else math.nan


def _folded(text: str) -> str:
    return unaccented(text).strip()
