"""The records of JSON and JSON Lines files, read one at a time."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from linktopics.corpus import limits
from linktopics.corpus.files import InputFile
from linktopics.corpus.tables.table import Row, Table

# Between values: spaces, commas (a last one too), comment lines and a code fence.
_FILLER = re.compile(r"(?:[\s,\ufeff\x1e]++|(?://|```)[^\n]*+\n|```\Z)*+")
_START = re.compile(_FILLER.pattern + r'(?:\{\s*["}]|\[\s*(?:[{"\]]|\[\s*["\d]))')
_CHUNK = 2**20
# Numbers with a point stay as typed, so that the id 2101.10 keeps its zero.
_DECODER = json.JSONDecoder(strict=False, parse_float=lambda text: text.removesuffix(".0"))
DOCUMENT_KEYS = ("results", "documents", "docs", "nodes", "data", "records", "items", "works")
LINK_KEYS = ("links", "edges")


def recognises(file: InputFile) -> bool:
    return bool(_START.match(file.head))


def read(file: InputFile, keys: tuple[str, ...] = DOCUMENT_KEYS) -> Table:
    """A table with a column for every key of any record, which takes a pass of its own."""
    columns = list({name: None for _, record in records(file, keys) for name in record})

    def rows() -> Iterator[Row]:
        for row, record in records(file, keys):
            yield row, [record.get(name) for name in columns]

    if not columns:
        raise file.error("it holds no records. Check the path, or export it again.")
    return Table(str(file), "JSON", columns, rows)


def records(file: InputFile, keys: tuple[str, ...] = DOCUMENT_KEYS) -> Iterator[tuple[int, dict]]:
    """Each record after the line that it starts on. One of `keys` may hold the list of them."""
    with file.open_text() as stream:
        for line, value in _Values(file, stream):
            for record in _unwrapped(value, keys):
                if isinstance(record, str):
                    record = {"text": record}
                elif isinstance(record, list) and keys == LINK_KEYS:
                    record = dict(zip(("source", "target", "weight"), record, strict=False))
                if not isinstance(record, dict):
                    raise file.error(
                        'this value is not a record. Write each as {"id": ..., "text": ...}.', line
                    )
                yield line, record


def _unwrapped(value: Any, keys: tuple[str, ...]) -> list[Any]:
    if not isinstance(value, dict) or not value or "id" in value or "text" in value:
        return [value]
    for name in keys:
        if isinstance(value.get(name), list):
            if isinstance(columns := value.get("columns"), list):  # pandas, orient="split"
                return [
                    dict(zip(map(str, columns), row, strict=False))
                    if isinstance(row, list)
                    else row
                    for row in value[name]
                ]
            return value[name]
    parts = list(value.values())
    if all(isinstance(part, dict) for part in parts):
        if not {"id", "text", "title", "source"}.isdisjoint(value):  # pandas, orient="columns"
            return [{name: part.get(row) for name, part in value.items()} for row in parts[0]]
        return [{"id": name, **part} for name, part in value.items()]
    lists = [
        part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)
    ]
    return lists[0] if len(lists) == 1 and "title" not in value else [value]


class _Values:
    """The values of a file, or the items of its one array, with memory for one at a time."""

    def __init__(self, file: InputFile, stream: IO[str]) -> None:
        self._file, self._stream = file, stream
        self._text, self._at, self._line = "", 0, 1

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        in_array = False
        while mark := self._next_mark():
            if mark == ("]" if in_array else "["):
                in_array = not in_array
                self._advance(self._at + 1)
            else:
                yield self._line, self._value()
        if in_array:
            raise self._file.error("it ends before its closing ]. Export it again.", self._line)

    def _next_mark(self) -> str:
        while True:
            end = _FILLER.match(self._text, self._at).end()  # type: ignore[union-attr]
            if len(self._text) - end > 1000 or not self._read_more():
                self._advance(end)
                return self._text[end : end + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_short = "Unterminated" in error.msg or len(self._text) - error.pos < 20
                if not (cut_short and self._read_more()):
                    line = self._line + self._text.count("\n", self._at, error.pos)
                    cause = error.msg.removesuffix(" at").lower()
                    message = f"this is not valid JSON ({cause}). Correct it, or export it again."
                    raise self._file.error(message, line) from None
            except (RecursionError, ValueError):
                message = "a value is nested too deeply, or a number is too long. Simplify it."
                raise self._file.error(message, self._line) from None
            else:
                self._advance(end)
                return value

    def _advance(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _read_more(self) -> bool:
        """Double the text in hand, so that parsing a long value again and again stays linear."""
        held = len(self._text) - self._at
        if held > limits.WHOLE_FILE_BYTES:
            raise self._file.too_large(limits.WHOLE_FILE_BYTES)
        if more := self._stream.read(max(_CHUNK, held)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
