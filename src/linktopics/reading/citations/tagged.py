"""Files of `XX value` lines in records that end with `ER`: RIS and Web of Science."""

import re
from collections.abc import Iterator

from linktopics.reading.files.input_file import InputFile

Record = dict[str, list[str]]
"""The lines of each tag."""


def records(file: InputFile, tag_line: re.Pattern[str], opening: str) -> Iterator[Record]:
    """`tag_line` matches a tag and what parts it from its value. Other lines continue a value."""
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
            raise _unfinished(file, start)
        if tag == "ER":
            if record:
                yield record
            record, lines = {}, []
        elif record or tag not in ("FN", "VR", "EF"):
            start = start if record else row
            lines = record.setdefault(tag, [])
            lines.append(value)
    if record:
        raise _unfinished(file, start)


def joined(record: Record, *tags: str) -> str:
    """The value of the first of `tags` that has one."""
    return next(filter(None, (" ".join(record.get(tag, ())).strip() for tag in tags)), "")


def _unfinished(file: InputFile, row: int) -> Exception:
    return file.error(
        "the record that starts here has no ER line. Add one; if the file was cut short, export "
        "it again.",
        row,
    )
