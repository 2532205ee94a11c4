"""How many links that break `check` finds on real sites, or how long it and `inspect` take.

    python -m benchmarks.checking FOLDER... [--seed 0]
    python -m benchmarks.checking --time [FOLDER...] [--against PROGRAM]

Each folder is checked as it is. Then, in a copy of its repository, a twentieth of its pages are
moved, a twentieth renamed and a twentieth deleted. The oracle shares no code with the package: it
finds links to files with regular expressions, and asks the file system whether each leads to a file
before and after. A link counts once for each page that holds it.

`--time` runs whole commands on every core, in turns with another checkout's `linktopics`. With no
folder it writes vaults of two sizes, where each note has 400 words and 8 links. One link in twenty
is mistyped, and one note in fifty is a near copy.
"""

import os
import random
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from benchmarks import harness
from benchmarks.reading import papers
from linktopics import check, read_corpus

SHARE_CHANGED = 0.05
MARKS = (".gitignore", ".obsidian", "mkdocs.yml", "book.toml", "hugo.toml", "docusaurus.config.*")
NOT_PROSE = re.compile(
    r"^[ \t>]*(`{3,}|~{3,})(?! ?\{[a-z]).*?^[ \t>]*\1|<!--.*?-->|%%.*?%%"
    r"|(?<![}:`])(`{1,2})[^`\n]+\2",
    re.DOTALL | re.MULTILINE,
)
INLINE = re.compile(r"\]\(<?([^()<>:#\n]+\.(?:mdx?|markdown))(?:#[^()\s]*)?>?(?: \"[^\"]*\")?\)")
DEFINED = re.compile(r"^ *\[([^\]\n]+)\]: +([^\s:#]+\.mdx?)(?:#\S*)? *$", re.MULTILINE)
WIKILINK = re.compile(r"\[\[([^\[\]|#^\\\n]+)[^\[\]\n]*\]\]")
DOC_ROLE = re.compile(r"[:{]doc[:}]`(?:[^`<]*<)?([^`<>:]+)>?`")
TOCTREE = re.compile(r"toctree::\n((?:[ \t]+.*\n|\n)+)|\{toctree\}\n([^`]*)")
LIQUID_LINK = re.compile(r"\{%-? *link +(\S+) *-?%\}")
HUGO_REF = re.compile(r"\{\{[<%] *(?:rel)?ref +\"([^\"#]+)")


def working_links(page: Path, top: Path, names: set[str]) -> dict[str, bool]:
    """The target of each link to a file, and whether it leads to one."""

    def at(path: str, *endings: str) -> bool:
        start = top / path.lstrip("/") if path.startswith("/") else page.parent / path
        return any(Path(os.path.normpath(f"{start}{end}")).is_file() for end in endings)

    def named(name: str) -> bool:
        return f"/{name.strip('/').lower().removesuffix('.md')}" in names

    text = page.read_text("utf-8", "replace")
    text = text if page.suffix == ".rst" else NOT_PROSE.sub(" ", text)
    used = [path for label, path in DEFINED.findall(text) if text.count(f"[{label}]") > 1]
    links = {path: at(unquote(path), "") for path in (*INLINE.findall(text), *used)}
    if (top / ".obsidian").exists():
        links = {path: works or named(unquote(path)) for path, works in links.items()}
    links |= {name.strip(): named(name.strip()) for name in WIKILINK.findall(text)}
    lines = (line.strip() for body in TOCTREE.findall(text) for line in "".join(body).splitlines())
    for name in (*DOC_ROLE.findall(text), *(re.sub(r".*<|>$", "", line) for line in lines)):
        links[name] = bool(name) and at(name, "", ".rst", ".md")
    links |= {f"/{p.lstrip('/')}": at(f"/{p}", "") for p in LIQUID_LINK.findall(text)}
    for path in HUGO_REF.findall(text):
        endings = ("", ".md", "/index.md", "/_index.md")
        links[path] = (
            at(path, *endings) or at(f"/{path}", *endings) or ("/" not in path and named(path))
        )
    return links


def all_links(pages: dict[Path, Path], top: Path) -> dict[tuple[Path, str], bool]:
    """By each page's first path. `pages` gives its present one."""
    stems = (f"/{file.relative_to(top).with_suffix('')}".lower() for file in top.rglob("*.md"))
    names = {stem[slash.start() :] for stem in stems for slash in re.finditer("/", stem)}
    return {
        (first, target): works
        for first, page in pages.items()
        for target, works in working_links(page, top, names).items()
    }


def change_pages(pages: list[Path], top: Path, seed: int) -> Iterator[tuple[Path, Path | None]]:
    """Each changed page with its new path. A book's table of contents follows, as it must."""
    rng, summary = random.Random(seed), top / "SUMMARY.md"
    folders = sorted({page.parent for page in pages} | {top / "moved"})
    movable = [page for page in pages if page.parent != top or page.stem != "index"]
    n_changed = min(3 * max(1, round(SHARE_CHANGED * len(pages))), len(movable))
    for number, page in enumerate(rng.sample(movable, n_changed)):
        free = [f for f in folders if not (f / page.name).exists()] or [top / f"moved{number}"]
        new = (rng.choice(free) / page.name, page.with_stem(f"renamed{number}"), None)[number % 3]
        if new:
            new.parent.mkdir(exist_ok=True)
            page.rename(new)
        else:
            page.unlink()
        if summary.exists():
            old, now = (f"{path.relative_to(top)})" if path else ")" for path in (page, new))
            summary.write_text(
                re.sub(rf"\((?:\./)?{re.escape(old)}", f"({now}", summary.read_text())
            )
        yield page, new


def measure(folder: Path, seed: int) -> tuple[int, int]:
    """Print one site's row. Gives the links that were found, and those that broke."""
    folder = folder.resolve()
    above = [f for f in (folder, *folder.parents[:2]) if any(any(f.glob(m)) for m in MARKS)]
    repository = above[-1] if above else folder
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(repository, copy, True, shutil.ignore_patterns(".git"), dirs_exist_ok=True)
        top = Path(copy) / folder.relative_to(repository)
        before = check(top)
        paths = map(str, read_corpus(top).metadata["path"])
        pages = {
            top / path: top / path
            for path in paths
            if path.endswith((".md", ".mdx", ".markdown", ".rst"))
        }
        worked = all_links(pages, top)
        changes = dict(change_pages(list(pages), top, seed))
        pages = {first: now for first in pages if (now := changes.get(first, first))}
        broke = [key for key, works in all_links(pages, top).items() if worked[key] and not works]
        after = check(top)
    found = {
        (Path(after["root"], b["path"]), b["target"].partition("#")[0].strip())
        for b in after["broken"]
    }
    missed = [(pages[page], target) for page, target in broke if (pages[page], target) not in found]
    share = len(before["unverified"]) / max(1, before["links"])
    cells = [before["documents"], before["links"], len(before["broken"]), f"{share:.1%}"]
    print(
        "|", folder, *(f"| {cell}" for cell in (*cells, len(broke), len(broke) - len(missed))), "|"
    )
    for page, target in missed[:5]:
        print(f"  missed {page.relative_to(top)} → {target}", file=sys.stderr)
    return len(broke) - len(missed), len(broke)


def write_vault(folder: Path, count: int) -> None:
    rng, notes = np.random.default_rng(0), papers(count, 400, 8, 0)
    names = list(dict.fromkeys(" ".join(note.title.split()[:3]) for note in notes))
    for number, name in enumerate(names):
        words = notes[number - (number % 50 == 49)].text.split()
        for position in range(0, 400, 50):
            target = names[rng.integers(len(names))]
            words[position] = f"\n\n[[{target[:-1] if rng.random() < 0.05 else target}]]"
        words[25] = names[rng.integers(len(names))].lower()
        path = folder / str(number % 20) / f"{name}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"---\ntags: [t{number % 9}]\n---\n{' '.join(words)}\n", "utf-8")


def time_commands(options) -> None:
    harness.header("Notes", "Command", *harness.compared_columns(options.against))
    with tempfile.TemporaryDirectory() as temporary:
        folders = options.folders
        for count in () if folders else (options.notes // 10, options.notes):
            folders.append(Path(temporary, f"{count:,}"))
            harness.isolated(write_vault, folders[-1], count)
        for folder in folders:
            for command, *flags in (("check", "--fail-on", "none"), ("inspect",)):
                figures = harness.compared(
                    options.against, options.repeats, command, folder, *flags
                )
                harness.row(folder.name, command, *figures)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--time", action="store_true", help="time the folders as they are")
    parser.add_argument("--notes", type=int, default=10_000, help="with no folder")
    parser.add_argument("--against", type=Path, metavar="PROGRAM", help="to compare with")
    parser.add_argument("--repeats", type=int, default=5, help="report the fastest of this many")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.time or arguments.against or not arguments.folders:
        time_commands(arguments)
        return
    print("| Folder | Documents | Links | Broken | Unverified | Links that broke | Found |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    found, broke = np.sum([measure(folder, arguments.seed) for folder in arguments.folders], axis=0)
    print(f"Found {found:,} of {broke:,} ({found / max(1, broke):.1%}).")


if __name__ == "__main__":
    main()
