"""A page's front matter, and the metadata that its fields give.

`split` parses the YAML, TOML or JSON at the top of a note into fields. Properties and meta tags
give fields too. `of_page` makes a record of one page's fields, and `of_collection` makes columns of
the records.
"""

import json
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from linktopics.corpus.table import KNOWN_NAMES, Metadata, Value, metadata_of
from linktopics.corpus.values import normalised, years_of
from linktopics.files.cells import DATE, key
from linktopics.files.findings import Findings, Tally

_FENCED = re.compile(
    r"\s*+(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE
)
_FIRST_KEY = re.compile(r"""(?:[ \t]*+(?:#[^\n]*+)?\n)*+[ \t]*+(?:[^\n:=]{1,80}[:=]|\[|\Z)""")
_SIMPLE_FIELD = re.compile(r"""^(\w+)[ \t]*[:=][ \t]*(\S.*)""", re.MULTILINE)
_NULLS = ("null", "Null", "NULL", "~")  # Unless quoted, these are YAML's empty value.
# libyaml recurses in C, where deep nesting would end the process.
_MOST_NESTING_MARKS = 2000

_LISTS = {
    "tags": ("tags", "tag", "filetags"),
    "authors": ("authors", "author"),
    "keywords": ("keywords",),
    "aliases": ("aliases", "alias"),
}
_TAKEN = {"title", "path", "folder", "year", *(name for names in _LISTS.values() for name in names)}
_DATED_NAME = re.compile(r"(?<![^\W_])(19\d\d|20\d\d)([-_./]?)(?:0[1-9]|1[0-2])\2[0-3]\d")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(\.\d{0,14}[1-9])?", re.ASCII)
_WIKILINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]+)\]\]")
# Each name is a column as long as the collection.
_MOST_NAMES = 100


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """Builds nothing but strings, lists and mappings, so `title: 007` stays as typed."""

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if node.id != "scalar":
            return super().construct_object(node, deep)
        return "" if node.value in _NULLS and not node.style else node.value


def split(text: str) -> tuple[dict[str, Any], int]:
    """The fields, with lower-case names, and where the rest of the note starts."""
    match = _FENCED.match(text)
    if match and (_FIRST_KEY.match(match[2])):
        fields, end = _parse(match[2], match[1]), match.end()
    else:
        fields, end = _json(text)
    return {str(name).lower(): value for name, value in fields.items()}, end


def _json(text: str) -> tuple[dict[str, Any], int]:
    """Hugo's JSON front matter: an object that opens the file."""
    try:
        return json.JSONDecoder().raw_decode(text) if text.startswith("{") else ({}, 0)
    except (ValueError, RecursionError):
        return {}, 0


def _parse(source: str, fence: str) -> dict[Any, Any]:
    fields = None
    if sum(map(source.count, ("[", "{", "- ", "? ", ": ", ":\n"))) <= _MOST_NESTING_MARKS:
        try:
            fields = _toml(source) if fence == "+++" else yaml.load(source, _Loader)
        except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError, ValueError):
            fields = None
    # `title: Part 1: Basics` is not YAML, but people write it.
    return fields if isinstance(fields, dict) else _simple_fields(source)


def _toml(source: str) -> Any:
    """With dates as text, as they are in the other two languages."""
    return json.loads(json.dumps(tomllib.loads(source), default=str))


def _simple_fields(source: str) -> dict[str, str]:
    """The `name: value` lines of front matter that no parser accepts."""
    fields = dict(_SIMPLE_FIELD.findall(source))
    return {
        name: re.sub(r"""[\[\]"']""", "", value) if value[0] == "[" else value.strip("\"' ")
        for name, value in fields.items()
    }


def of_page(path: str, fields: Mapping[str, Any]) -> dict[str, Value]:
    """One page's metadata. Its `path` is from the top of the collection."""
    record: dict[str, Value] = {
        "path": path,
        "folder": posixpath.dirname(path) or ".",
        "year": _plain(fields.get("year"), str),
    }
    record |= {name: listed(name, fields) for name in _LISTS}
    for name in fields:
        if name not in _TAKEN:
            record[name] = _plain(fields[name], KNOWN_NAMES.get(name))
    return record


def of_collection(records: Sequence[Mapping[str, Value]], findings: Findings) -> Metadata:
    """The pages' records as columns. Each has one type, and the years come from the dates."""
    records = [{**r, "year": year} for r, year in zip(records, _years(records), strict=True)]
    uses = Counter(name for record in records for name in record if name not in KNOWN_NAMES)
    rare = [name for name, _ in uses.most_common()[_MOST_NAMES:]]
    if rare:
        findings.note(f"Left out {Tally('the rarest fields of metadata', len(rare), rare)}.")
        unwanted = set(rare)
        records = [{n: v for n, v in record.items() if n not in unwanted} for record in records]
    return {
        name: column if name in KNOWN_NAMES else normalised(name, column)
        for name, column in metadata_of(records).items()
    }


def listed(name: str, fields: Mapping[str, Any]) -> list[str]:
    """The tags, authors, keywords or aliases, under any of that field's spellings."""
    items = []
    for spelling in filter(fields.__contains__, _LISTS[name]):
        items += _items(name, fields[spelling])
    return list(dict.fromkeys(filter(None, items)))


def strings(value: Any, separator: str = ",") -> list[str]:
    """A field that may be a list, or one string of several items."""
    if isinstance(value, str):
        value = re.split(separator, value)
    items = value if isinstance(value, list) else []
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def _items(name: str, value: Any) -> list[str]:
    """The items of one of the list fields, however they are separated."""
    if name == "authors":
        people = value if isinstance(value, list) else [value]
        names = [person.get("name") if isinstance(person, dict) else person for person in people]
        # "Curie, Marie" is one person, and "Marie Curie, Paul Langevin" two.
        several = isinstance(value, str) and all(" " in part for part in strings(value))
        items = strings(value, "[;,]" if several else ";") or strings(names)
    else:
        is_spaced = name == "tags" and isinstance(value, str) and not re.search(r",|\[\[", value)
        items = strings(value, r"\s+" if is_spaced else ",")
    items = [_WIKILINK.sub(r"\1", item) if "[[" in item else item for item in items]
    return [item.lstrip("#") for item in items] if name == "tags" else items


def _years(records: Sequence[Mapping[str, Value]]) -> list[int | None]:
    """Each record's year, from the first field that gives one, or else a date in its path."""
    used = dict.fromkeys(name for record in records for name in record)
    order = ("year", *DATE)
    names = sorted((n for n in used if key(n) in order), key=lambda n: (order.index(key(n)), n))
    columns = [years_of([record.get(name) for record in records]) for name in names]
    dated = (_DATED_NAME.search(str(record["path"])) for record in records)
    columns.append([int(found[1]) if found else None for found in dated])
    return [next(filter(None, years), None) for years in zip(*columns, strict=True)]


def _plain(value: Any, kind: type | None) -> Value:
    """A field as metadata. None if it is nested, or not of the `kind` that its name requires."""
    if isinstance(value, list):
        items = strings(value)
        return items if kind is None else "; ".join(items) if kind is str else None
    if not isinstance(value, str | int | float):
        return None
    text = str(value).strip()
    if kind is str:
        return text
    if number := _NUMBER.fullmatch(text):
        return int(text) if not number[1] else None if kind else float(text)
    words = {"true": True, "false": False, "null": None, "~": None}
    return None if kind else words.get(text.lower(), text)
