"""The real site generators as an oracle: build a site, and read what a browser would show.

Nothing here uses the package's own readers. `benchmarks/editing.py` runs it on real sites.
"""

import re
import subprocess
import sys
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

# By the name of its configuration file, each one's strict build into the folder named last.
BUILDS = {
    "mkdocs.yml": [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir"],
    "conf.py": [sys.executable, "-m", "sphinx", "-q", "-E", "-W", "-b", "html", "."],
    "hugo.toml": ["hugo", "--panicOnWarning", "--baseURL", "/", "--destination"],
    "book.toml": ["mdbook", "build", "--dest-dir"],
    "docusaurus.config.js": ["docusaurus", "build", "--no-minify", "--out-dir"],
}


class RenderedPage(HTMLParser):
    """The `text` of a page, and its `links` as (address, label)."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.links, self._pieces, self._open, self._is_hidden = Counter(), [], None, False
        self.feed(html)
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self._is_hidden = tag in ("script", "style")
        if tag == "a":
            self._open = dict(attributes).get("href"), len(self._pieces)

    def handle_endtag(self, tag):
        self._is_hidden = False
        if tag == "a" and self._open:
            (address, start), self._open = self._open, None
            self.links[address, "".join(self._pieces[start:]).strip()] += 1

    def handle_data(self, data):
        if not self._is_hidden:
            self._pieces.append(data)


class Outcome(NamedTuple):
    changed_text: list[str]
    """The pages whose text differs."""
    dead: list[tuple[str, str]]
    """New links that lead to no page, each after the page that has it."""
    missing: list[tuple[str, str]]
    """Links that were to be added, but that no page has."""


def build(site: Path, output: Path) -> dict[str, RenderedPage]:
    """Each page by its path. It raises if the generator fails or warns."""
    command = next(command for name, command in BUILDS.items() if (site / name).exists())
    done = subprocess.run([*command, output], cwd=site, capture_output=True, text=True)
    # mdBook has no strict mode, and only logs its errors.
    if done.returncode or re.search(r"^ ?(?:ERROR|WARN) ", done.stderr, re.MULTILINE):
        raise RuntimeError(f"{site} does not build:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return {
        f"/{file.relative_to(output).as_posix()}": RenderedPage(file.read_text("utf-8"))
        for file in output.rglob("*.html")
    }


def compare(before: dict, after: dict, wanted: list[tuple[str, str]]) -> Outcome:
    """`wanted` has each new link's words, and the title of the page that it should lead to."""
    changed = [
        path for path in before if path not in after or before[path].text != after[path].text
    ]
    dead, reached = [], []
    for path in before.keys() & after.keys():
        for address, label in after[path].links - before[path].links:
            served = unquote(urlsplit(urljoin(path, address)).path)
            files = (served, f"{served}.html", f"{served.rstrip('/')}/index.html")
            if page := next((after[file] for file in files if file in after), None):
                reached.append((_letters(label), _letters(page.text)))
            else:
                dead.append((path, address))
    missing = [
        (words, title)
        for words, title in wanted
        if not any(label == _letters(words) and _letters(title) in text for label, text in reached)
    ]
    return Outcome(changed, dead, missing)


def _letters(text: str) -> str:
    """Generators restyle quotes and dashes."""
    return re.sub(r"[\W_]", "", text).lower()
