"""The records of an XML export, one at a time."""

from collections.abc import Iterator, Mapping
from typing import Any

from linktopics.reading.files.input_file import InputFile


def records(file: InputFile, *tags: str) -> Iterator[Any]:
    from lxml import etree

    with file.open_bytes() as stream:
        try:
            for _, record in etree.iterparse(stream, tag=tags, resolve_entities=False):
                yield record
                record.clear()
        except etree.XMLSyntaxError as error:
            raise file.error(
                "this is not valid XML. If the file was cut short, or several were joined, "
                "export it again.",
                error.lineno,
            ) from None


def texts(element: Any, path: str) -> list[str]:
    """The text of each element at an XPath, with that of the italics and such inside it."""
    return [" ".join("".join(found.itertext()).split()) for found in element.xpath(path)]


def fields(element: Any, paths: Mapping[str, str]) -> dict[str, Any]:
    """Authors and subjects as lists, the abstract's parts joined, and else the first value."""
    found: dict[str, Any] = {name: texts(element, path) for name, path in paths.items()}
    for name in found.keys() - {"authors", "subjects", "keywords"}:
        found[name] = " ".join(found[name] if name == "abstract" else found[name][:1])
    return found
