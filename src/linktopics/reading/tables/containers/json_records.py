"""The records of JSON and JSON Lines files."""

import re
from collections.abc import Iterator
from typing import Any

from linktopics.reading.files.input_file import InputFile
from linktopics.reading.tables.containers.json_values import FILLER, Values
from linktopics.reading.tables.table import Table, from_records

_START = re.compile(FILLER + r'(?:\{\s*["}]|\[\s*(?:[{"\]]|\[\s*["\d]))')
_DOCUMENT_KEYS = ("results", "documents", "docs", "nodes", "data", "records", "items", "works")
_LINK_KEYS = ("links", "edges")
_HAS_NODES = re.compile(r'"(?:nodes|documents|docs)"\s*:\s*\[')


def recognises(file: InputFile) -> bool:
    if file.suffix in (".json", ".jsonl", ".ndjson") and re.match(r"\s*[{\[]", file.head):
        return True
    return bool(_START.match(file.head))


def read(file: InputFile, *, of_links: bool) -> list[Table]:
    """A graph in the node-link layout of NetworkX and D3 gives two tables."""
    tables = [from_records(str(file), lambda: records(file, of_links=of_links))]
    if not of_links and _HAS_NODES.search(file.head):
        links = from_records(f"{file}, links", lambda: _links_beside_nodes(file))
        tables += [links] if links.columns else []
    if not tables[0].columns and not of_links:
        raise file.error("it holds no records. Check the path, or export it again.")
    return tables


def records(file: InputFile, *, of_links: bool = False) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record after the line that it starts on."""
    keys = (*_LINK_KEYS, "data") if of_links else _DOCUMENT_KEYS
    with file.open_text() as stream:
        for line, value in Values(file, stream, keys):
            for record in _unwrapped(value, keys):
                yield line, _as_record(record, of_links, file, line)


def _links_beside_nodes(file: InputFile) -> Iterator[tuple[int, dict[str, Any]]]:
    with file.open_text() as stream:
        for line, value in Values(file, stream, _LINK_KEYS):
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
