"""Files of `XX value` lines: RIS, Web of Science, MEDLINE, EndNote and RefWorks."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from linktopics.reading.files.input_file import InputFile

Record = dict[str, list[str]]
"""The lines of each tag."""


def records(
    file: InputFile, tag_line: re.Pattern[str], opening: str, *, closed: bool = True
) -> Iterator[Record]:
    """`tag_line` matches a tag and what parts it from its value. Other lines continue a value.

    A record is `closed` by an `ER` line, or else ends where the next one opens.
    """
    record: Record = {}
    lines: list[str] = []
    start = 0
    for row, line in enumerate(file.lines(), 1):
        line = line.replace("\xa0", " ")
        match = None if line.startswith("   ") and record else tag_line.match(line)
        if match is None:
            if line := line.strip():
                lines.append(line)
            continue
        tag, value = match[1], line[match.end() :].strip()
        if tag == opening and tag in record:
            if closed:
                raise _unfinished(file, start)
            yield record
            record = {}
        if tag == "ER":
            if record:
                yield record
            record, lines = {}, []
        elif record or tag not in ("FN", "VR", "EF"):
            start = start if record else row
            lines = record.setdefault(tag, [])
            lines.append(value)
    if record and closed:
        raise _unfinished(file, start)
    if record:
        yield record


def joined(record: Record, *tags: str) -> str:
    """The value of the first of `tags` that has one."""
    return next(filter(None, (" ".join(record.get(tag, ())).strip() for tag in tags)), "")


def fields(record: Record, tags: Mapping[str, str]) -> dict[str, Any]:
    """Each field from the first of its tags that has a value. A line is an author or a subject."""
    found: dict[str, Any] = {name: joined(record, *usual.split()) for name, usual in tags.items()}
    for name in found.keys() & {"authors", "subjects"}:
        found[name] = next(filter(None, map(record.get, tags[name].split())), [])
    return found


def _unfinished(file: InputFile, row: int) -> Exception:
    return file.error(
        "the record that starts here has no ER line. Add one; if the file was cut short, export "
        "it again.",
        row,
    )
