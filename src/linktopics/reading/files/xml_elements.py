"""The elements of an XML file, without ever holding the whole of it."""

from collections.abc import Iterator
from typing import Any

from linktopics.reading.files.input_file import InputFile


def elements(file: InputFile, *tags: str) -> Iterator[Any]:
    """Each is emptied when the next is asked for. Nothing that the file points to is opened."""
    from lxml import etree

    parser = etree.XMLPullParser(tag=tags, resolve_entities=False)
    try:
        for chunk in file.chunks(None):
            parser.feed(chunk)
            for _, element in parser.read_events():
                yield element
                element.clear()
        parser.close()
    except etree.XMLSyntaxError as error:
        raise file.error(
            "this is not valid XML, so the export is damaged or cut short. Export it again, and "
            "do not join several into one file.",
            error.lineno,
        ) from None
