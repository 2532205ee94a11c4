"""The fields of a record in XML."""

from collections.abc import Mapping
from typing import Any


def texts(element: Any, path: str) -> list[str]:
    """The text of each element at an XPath, with that of the italics and such inside it."""
    return [" ".join("".join(found.itertext()).split()) for found in element.xpath(path)]


def fields(element: Any, paths: Mapping[str, str]) -> dict[str, Any]:
    """Authors and subjects as lists, the abstract's parts joined, and else the first value."""
    found: dict[str, Any] = {name: texts(element, path) for name, path in paths.items()}
    for name in found.keys() - {"authors", "subjects", "keywords"}:
        found[name] = " ".join(found[name] if name == "abstract" else found[name][:1])
    return found
