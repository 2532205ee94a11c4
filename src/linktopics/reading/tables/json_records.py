"""The records of JSON and JSON Lines files.

A file is parsed a value at a time, so it need not fit in memory. Records may be at the top, in an
array, under a usual key, or in a layout that pandas or NetworkX writes.
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import IO, Any

from linktopics.files import limits
from linktopics.files.cells import Table, from_records
from linktopics.files.input_file import InputFile

FILLER = r"(?:[\s,\ufeff\x1e]++|(?://|```)[^\n]*+\n|```\Z)*+"
"""Between values: spaces, commas (a last one too), comment lines and a code fence."""


_FILLER = re.compile(FILLER)
_CHUNK = 2**20
_LOOKAHEAD = 2**12
# Numbers with a point stay as typed, so that the id 2101.10 keeps its zero.
_DECODER = json.JSONDecoder(strict=False, parse_float=lambda text: text.removesuffix(".0"))

_START = re.compile(FILLER + r'(?:\{\s*["}]|\[\s*(?:[{"\]]|\[\s*["\d]))')
_DOCUMENT_KEYS = ("results", "documents", "docs", "nodes", "data", "records", "items", "works")
_LINK_KEYS = ("links", "edges")
_HAS_NODES = re.compile(r'"(?:nodes|documents|docs)"\s*:\s*\[')


def recognises(file: InputFile) -> bool:
    if file.suffix in (".json", ".jsonl", ".ndjson") and re.match(r"\s*[{\[]", file.head):
        return True
    return bool(_START.match(file.head))


def read(file: InputFile, *, of_links: bool) -> list[Table]:
    """The table of records, and one of links too for a node-link graph of NetworkX or D3."""
    tables = [from_records(str(file), lambda: records(file, of_links=of_links))]
    if not of_links and _HAS_NODES.search(file.head):
        links = from_records(f"{file}, links", lambda: _links_beside_nodes(file))
        tables += [links] if links.columns else []
    if not tables[0].columns and not of_links:
        raise file.error("it holds no records. Check the path, or export it again.")
    return tables


def records(file: InputFile, *, of_links: bool = False) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record, with the line that it starts on."""
    keys = (*_LINK_KEYS, "data") if of_links else _DOCUMENT_KEYS
    with file.open_text() as stream:
        for line, value in _JsonValues(file, stream, keys):
            for record in _unwrapped(value, keys):
                yield line, _as_record(record, of_links, file, line)


class _JsonValues:
    """Iterates over (line, value) in a file. An array at the top gives its items."""

    def __init__(self, file: InputFile, stream: IO[str], streamed: Collection[str]) -> None:
        """An array under one of the keys `streamed`, as in `{"results": [...]}`, does too."""
        self._file, self._stream = file, stream
        self._text, self._at, self._line = "", 0, 1
        self._wrapper = re.compile(
            r'\{\s*(?:"meta"\s*:\s*\{(?:[^{}]|\{[^{}]*+\})*+\}\s*,\s*)?'
            rf'"(?:{"|".join(streamed)})"\s*:\s*(?=\[\s*\{{)'
        )

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        while mark := self._next_mark():
            if mark == "[":
                yield from self._items()
            elif wrapper := self._wrapper.match(self._text, self._at):
                self._advance(wrapper.end())
                yield from self._items()
                self._skip_members()
            else:
                yield self._line, self._value()

    def _items(self) -> Iterator[tuple[int, Any]]:
        self._advance(self._at + 1)
        while self._within("]"):
            yield self._line, self._value()

    def _skip_members(self) -> None:
        while self._within("}"):
            if self._text[self._at] == ":":
                self._advance(self._at + 1)
            else:
                self._value()

    def _within(self, closing: str) -> bool:
        mark = self._next_mark()
        if not mark:
            message = f"it ends before its closing {closing}. Export it again."
            raise self._file.error(message, self._line)
        self._advance(self._at + (mark == closing))
        return mark != closing

    def _next_mark(self) -> str:
        while True:
            end = _FILLER.match(self._text, self._at).end()  # type: ignore[union-attr]
            if len(self._text) - end > _LOOKAHEAD or not self._read_more():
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
                    if re.search(r",\s*[}\]]$", self._text[max(0, error.pos - 99) : error.pos + 1]):
                        cause = "a comma before a closing bracket"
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


def _links_beside_nodes(file: InputFile) -> Iterator[tuple[int, dict[str, Any]]]:
    with file.open_text() as stream:
        for line, value in _JsonValues(file, stream, _LINK_KEYS):
            is_graph = isinstance(value, dict) and not {"id", "text"} & value.keys()
            if is_graph and any(isinstance(value.get(name), list) for name in _LINK_KEYS):
                yield from (
                    (line, _as_record(link, True, file, line))
                    for link in _unwrapped(value, _LINK_KEYS)
                )
            elif is_graph and "source" in value:
                yield line, value


def _as_record(value: Any, of_links: bool, file: InputFile, line: int) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and of_links:
        return dict(zip(("source", "target", "weight"), value, strict=False))
    if isinstance(value, str) and not of_links:
        return {"text": value}
    example = '"source": ..., "target": ...' if of_links else '"id": ..., "text": ...'
    raise file.error(f"this value is not a record. Write each as {{{example}}}.", line)


def _unwrapped(value: Any, keys: tuple[str, ...]) -> list[Any]:
    """The records in a value: itself, a list that it wraps, or a layout that pandas writes."""
    if not isinstance(value, dict) or not value:
        return [value]
    parts = list(value.values())
    if all(isinstance(part, dict) for part in parts):
        if {"id", "text", "title", "source"}.isdisjoint(value):
            return [{"id": name, **part} for name, part in value.items()]
        return [{name: part.get(row) for name, part in value.items()} for row in parts[0]]
    if not {"id", "text", "title", "target"}.isdisjoint(value):
        return [value]
    lists = {name: part for name, part in value.items() if isinstance(part, list)}
    if "columns" in lists and all(isinstance(row, list) for row in lists.get("data", [None])):
        return [dict(zip(map(str, lists["columns"]), row, strict=False)) for row in lists["data"]]
    named = [lists[name] for name in keys if name in lists]
    if not named and len(value) == 1:
        named = [part for part in lists.values() if part and isinstance(part[0], dict)]
    return named[0] if named else [value]
