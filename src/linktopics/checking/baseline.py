"""Known findings, kept in a file so that only new ones fail. It holds no line numbers."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, TypeAlias

from linktopics.base.errors import file_error
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context
from linktopics.storage.atomic import write_text

Lists: TypeAlias = dict[str, list[dict[str, Any]]]

# What makes a finding the same one, wherever in its file it has moved.
IDENTITY = {
    "broken": ("path", "target"),
    "orphans": ("path",),
    "duplicates": ("path", "other_path"),
    "mentions": ("path", "target"),
}


def without_known(lists: Lists, path: Path) -> Lists:
    """A link that is broken twice where it was once is new, the second time."""
    known, new = _read(path), Lists()
    for kind, findings in lists.items():
        new[kind] = []
        for finding in findings:
            known[key := _key(kind, finding)] -= 1
            if known[key] < 0:
                new[kind].append(finding)
    return new


def write(lists: Lists, path: Path) -> None:
    """JSON with one finding a line, in order, so that its diffs are small."""
    sections = ['"linktopics": "baseline"']
    for kind, findings in lists.items():
        kept = ({name: finding[name] for name in IDENTITY[kind]} for finding in findings)
        lines = sorted(f"\n  {json.dumps(finding, ensure_ascii=False)}" for finding in kept)
        sections.append(f'"{kind}": [{",".join(lines)}\n]')
    write_text(path, "{" + ",\n".join(sections) + "}\n")


def _read(path: Path) -> Counter[tuple[str, ...]]:
    if not path.exists():
        raise file_error(path, "there is no such baseline. Write it with --update-baseline.")
    text = InputFile(path, Context()).read_document()
    try:
        lists = json.loads(text)
        return Counter(_key(kind, finding) for kind in IDENTITY for finding in lists[kind])
    except (ValueError, KeyError, TypeError, RecursionError):
        message = "this is not a baseline of findings. Write one with --update-baseline."
        raise file_error(path, message) from None


def _key(kind: str, finding: dict[str, Any]) -> tuple[str, ...]:
    values = [finding[name] for name in IDENTITY[kind]]
    # Of two duplicates, either may be the one that was asked about.
    return (kind, *(sorted(values) if kind == "duplicates" else values))
