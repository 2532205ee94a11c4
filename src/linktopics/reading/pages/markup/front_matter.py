"""The YAML, TOML or JSON at the top of a note."""

import json
import re
import tomllib
from typing import Any

import yaml

_FENCED = re.compile(
    r"\s*+(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE
)
_FIRST_KEY = re.compile(r"""(?:[ \t]*+(?:#[^\n]*+)?\n)*+[ \t]*+(?:[^\n:=]{1,80}[:=]|\[|\Z)""")
_SIMPLE_FIELD = re.compile(r"""^(\w+)[ \t]*[:=][ \t]*(\S.*)""", re.MULTILINE)
# The base loaders build nothing but strings, lists and mappings, so `title: 007` stays as typed.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# libyaml recurses in C, where deep nesting would end the process.
_MOST_NESTING_MARKS = 2000


def split(text: str) -> tuple[dict[str, Any], int]:
    """The fields, with lower-case names, and where the rest of the note starts."""
    match = _FENCED.match(text)
    if match and (_FIRST_KEY.match(match[2])):
        fields, end = _parse(match[2], match[1]), match.end()
    else:
        fields, end = _json(text)
    return {str(name).lower(): value for name, value in fields.items()}, end


def _json(text: str) -> tuple[dict[str, Any], int]:
    """Hugo takes an object that opens the file."""
    try:
        return json.JSONDecoder().raw_decode(text) if text.startswith("{") else ({}, 0)
    except (ValueError, RecursionError):
        return {}, 0


def _parse(source: str, fence: str) -> dict[Any, Any]:
    fields = None
    if sum(map(source.count, ("[", "{", "- ", "? ", ": ", ":\n"))) <= _MOST_NESTING_MARKS:
        try:
            fields = _toml(source) if fence == "+++" else yaml.load(source, _LOADER)
        except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError, ValueError):
            fields = None
    # `title: Part 1: Basics` is not YAML, but people write it.
    return fields if isinstance(fields, dict) else _simple_fields(source)


def _toml(source: str) -> Any:
    """With dates as text, as they are in the other two languages."""
    return json.loads(json.dumps(tomllib.loads(source), default=str))


def _simple_fields(source: str) -> dict[str, str]:
    fields = dict(_SIMPLE_FIELD.findall(source))
    return {
        name: re.sub(r"""[\[\]"']""", "", value) if value[0] == "[" else value.strip("\"' ")
        for name, value in fields.items()
    }
