"""The YAML or TOML at the top of a note."""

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


def split(text: str) -> tuple[str, dict[str, Any], str]:
    """The front matter, its fields with lower-case names, and the rest of the note."""
    match = _FENCED.match(text)
    if match is None or not _FIRST_KEY.match(match[2]):
        return "", {}, text
    fields = _parse(match[2], match[1])
    return (
        match[2],
        {str(name).lower(): value for name, value in fields.items()},
        text[match.end() :],
    )


def _parse(source: str, fence: str) -> dict[Any, Any]:
    fields = None
    if sum(map(source.count, ("[", "{", "- ", "? ", ": ", ":\n"))) <= _MOST_NESTING_MARKS:
        try:
            fields = tomllib.loads(source) if fence == "+++" else yaml.load(source, _LOADER)
        except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError, ValueError):
            fields = None
    # `title: Part 1: Basics` is not YAML, but people write it.
    return fields if isinstance(fields, dict) else _simple_fields(source)


def _simple_fields(source: str) -> dict[str, str]:
    fields = dict(_SIMPLE_FIELD.findall(source))
    return {
        name: re.sub(r"""[\[\]"']""", "", value) if value[0] == "[" else value.strip("\"' ")
        for name, value in fields.items()
    }
