"""A copy of a folder of notes in which a tenth of the linked pairs are plain words again."""

import random
import re
import shutil
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from linktopics.files.context import Context, Options
from linktopics.reading.folders import open_pages

LINK = re.compile(
    r"""(?<![!\]])(?:
      \[\[[^\[\]]+\]\[(?P<org>[^\[\]]+)\]\]
    | \[\[[^\[\]|]+\|(?P<label>[^\[\]]+)\]\]
    | \[\[(?:[^\[\]|\#]*/)?(?P<name>[^\[\]|\#/]+)(?:\#[^\[\]|]*)?\]\]
    | \[(?P<markdown>[^\[\]]+)\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]|(?![:(]))
    )""",
    re.VERBOSE,
)


class Words(NamedTuple):
    """Where a link's words are in the copy. Lines and columns count from 1."""

    path: str
    line: int
    start: int
    end: int


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def markup_of(link, lines: list[str]) -> list[re.Match]:
    """On the link's own line, whatever shows its words."""
    words = letters(link.label or link.target.partition("#")[0].rpartition("/")[2])
    return [m for m in LINK.finditer(lines[link.line - 1]) if letters(m[m.lastgroup]) == words]


def unlinked_copy(folder: Path, copy: Path, seed: int) -> dict[frozenset[str], list[Words]]:
    """The pairs of ids that lost all their links, either way, and the words that those had.

    A pair is drawn only if each of its links is written in a line of text, unlike an embed.
    """
    shutil.copytree(folder, copy, ignore=shutil.ignore_patterns(".git"))
    pages = open_pages([copy], Context(Options.of())).pages
    lines = {id_: page.source.split("\n") for id_, page in pages.items()}
    written = defaultdict(list)
    for id_, page in pages.items():
        for link in page.links:
            if link.page not in (None, id_):
                written[frozenset((id_, link.page))].append(
                    (id_, link, markup_of(link, lines[id_]))
                )
    able = [pair for pair, links in written.items() if all(found for *_, found in links)]
    chosen = random.Random(seed).sample(able, min(len(written) // 10, len(able)))
    edits = defaultdict(dict)
    for pair in chosen:
        for id_, link, found in written[pair]:
            edits[id_, link.line] |= {match.start(): (match, pair) for match in found}
    hidden = defaultdict(list)
    for (id_, number), own in edits.items():
        line, done = "", 0
        for _, (match, pair) in sorted(own.items()):
            line, words = line + match.string[done : match.start()], match[match.lastgroup]
            hidden[pair].append(
                Words(pages[id_].path, number, len(line) + 1, len(line + words) + 1)
            )
            line, done = line + words, match.end()
        lines[id_][number - 1] = line + lines[id_][number - 1][done:]
    for id_ in {id_ for id_, _ in edits}:
        pages[id_].file.write_text("\n".join(lines[id_]), encoding="utf-8")
    return dict(hidden)
