"""Whether each link is good, broken or unverified.

A link is broken only if the rule of the collection's tool proves it. The dialect says where the
tool looks. `LinkChecker` also consults the files on the disk, and the headings of the target.
"""

import os
import posixpath
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cache, cached_property, partial
from html import unescape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from linktopics.files.walk import as_gitignore
from linktopics.notes import front_matter
from linktopics.notes.dialects import mkdocs
from linktopics.notes.dialects.choosing import listings_upwards
from linktopics.notes.dialects.dialect import Dialect, Readings, beside, read_text, suffix, under
from linktopics.notes.linked_pages import LinkedPages
from linktopics.notes.markup.commonmark import MaskedMarkdown, events, one_item
from linktopics.notes.page import By, Page, PageLink
from linktopics.notes.resolver import endings, path_of

# These patterns err towards finding too much, which can only make a broken link pass.
_HEADING = re.compile(
    r"^[ \t>*+\d.-]*#{1,6}[ \t]*(.*?)[ \t]*(?: #+)?$|^(.+)\n[ \t]*(?:=+|-+)[ \t]*$", re.MULTILINE
)
_ID = re.compile(
    r"""\b(?:id|name)\s*=\s*["']?([^"'\s>}]+)|\{[^{}\n#]*#([^\s{}]+?)(?=[\s}\\]|\*/)"""
    r"|^\((.+)\)= *$|(\^[\w-]+)[ \t]*$",
    re.MULTILINE | re.IGNORECASE,
)
_OWN_ID = re.compile(r"\{[^{}]*#[^{}]*\}\s*$")
# Some tools or settings give an id to these too: HTML headings, defined terms and tabs.
_MAY_HAVE_ID = re.compile(
    r'<h[1-6]\b[^<>]*>(.*?)</h|^(.+)\n\n?: |^[ \t]*===\+? "(.*)"', re.MULTILINE | re.IGNORECASE
)
# Templates, includes and components, which may bring headings of their own.
_GENERATES = re.compile(
    r"\{\{|\{%|\{!|--8<--|^ *::: \S|^import .*\.mdx?\b|<[A-Z]\w*[^<>]*/>|[`:~]{3} ?\{[a-z-]+\}"
    r"|<!-- *(?:md:|@include)|<script\b|^template:|!INCLUDE",
    re.MULTILINE,
)
# Footnotes, lines of code, text fragments, routes of a script, and a theme's own.
_NOT_A_HEADING = re.compile(r"fn(?:ref)?[:\d-]|footnote|user-content-|L\d+|:~:|[/!]|__|.*=")
_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9]*(?: [A-Za-z0-9]+)*[?!.:]?")
_MARKUP = re.compile(r":[\w+-]+:|[<{$\[&]")
_REPEAT = re.compile(r"(.*)[-_](\d{1,3})")


_INCLUSION = re.compile(
    r"(?:include(?:-markdown|_relative|::|\})?|--8<--|import \w+ from) +"
    r"[\"']?([^\s\"'<>]+\.(?:mdx?|rst))"
)
_LABEL = re.compile(
    r"\.\. _`?([^`\n]+?)`?: *$|^\((.+)\)= *$|\{[^{}\n]*?#([\w:.-]+)|\{figure-md\} +(\S+)"
    r"|\b(?:name|label): +(\S+)",
    re.MULTILINE,
)


class Verdict(Enum):
    GOOD = "good"
    BROKEN = "broken"
    UNVERIFIED = "unverified"


class Judgement(NamedTuple):
    """A link with its verdict."""

    link: PageLink
    verdict: Verdict
    page: str | None = None
    """The page that it leads to, or that it probably means."""


class LinkChecker:
    """Judges the links of one collection, whose pages must have kept their source."""

    def __init__(self, linked: LinkedPages) -> None:
        self._linked = linked
        self._disk = _Disk(linked.root)
        self._headings: dict[str, _Headings] = {}
        self._is_left_out = cache(self._build_leaves_out)

    def judge_all(self, page: Page) -> Iterator[Judgement]:
        """Each of a page's links inside the collection, in the order of their lines."""
        dialect = self._linked.dialects[page.format]
        # The links of an included page start from the page that includes it.
        is_part = dialect.builds_site and page.file.as_posix() in self._included_pages
        for link in sorted((*page.links, *page.other_links), key=lambda link: link.line):
            if found := self._judge(page, link, dialect):
                is_unproven = found.verdict is Verdict.BROKEN and is_part
                yield found._replace(verdict=Verdict.UNVERIFIED) if is_unproven else found

    def _judge(self, page: Page, link: PageLink, dialect: Dialect) -> Judgement | None:
        """None for an external link, and for one that the tool does not follow."""
        if link.form in dialect.listing_forms:
            return Judgement(link, Verdict.GOOD, link.page)
        readings = dialect.readings(page, link)
        if readings and readings[0].by is By.URL:
            return None
        match, is_document = self._linked.follow(page, readings)
        if match and match.reading.verified:
            if not is_document:
                return Judgement(link, Verdict.GOOD)
            target = self._linked.pages[match.page]
            is_rerouted = match.reading.by is By.ADDRESS and not self._has_address(target)
            if is_rerouted or (self._is_left_out(target.id) and target is not page):
                return Judgement(link, Verdict.UNVERIFIED, match.page)
            is_label = match.reading.by is By.ANCHOR and link.target == f"#{match.reading.target}"
            if is_label or "#" in match.reading.target:
                return Judgement(link, Verdict.GOOD, match.page)
            return self._judge_fragment(link, target)
        if link.by is not By.ANCHOR and not path_of(link):
            return self._judge_fragment(link, page) if link.target.startswith("#") else None
        if not readings:
            return None
        if self._is_on_disk(page, readings) or (dialect.creates_named_pages and link.by is By.NAME):
            return Judgement(link, Verdict.GOOD)
        is_proven = not (readings[-1].optional or self._may_be_elsewhere(page, link, readings))
        likely = match.page if match and is_document else None
        return Judgement(link, Verdict.BROKEN if is_proven else Verdict.UNVERIFIED, likely)

    def _judge_fragment(self, link: PageLink, target: Page) -> Judgement:
        """The verdict on a link whose page exists, by the heading or id that it names."""
        dialect = self._linked.dialects[target.format]
        if not (fragment := dialect.fragment(link)):
            return Judgement(link, Verdict.GOOD, target.id)
        if target.id not in self._headings:
            self._headings[target.id] = _Headings(target, dialect)
        in_words = link.by is By.NAME
        has = self._headings[target.id].has(fragment if in_words else unquote(fragment), in_words)
        # A full address leads to the site as it was deployed, which may be another version.
        is_proven = has is False and not (link.optional or "://" in link.target)
        verdict = Verdict.GOOD if has else Verdict.BROKEN if is_proven else Verdict.UNVERIFIED
        return Judgement(link, verdict, target.id)

    def _has_address(self, page: Page) -> bool:
        return self._linked.dialects[page.format].address(page) is not None

    def _build_leaves_out(self, id_: str) -> bool:
        """Whether a page is one of a site's sources, but is not published."""
        if not (page := self._linked.pages.get(id_)):
            return False
        dialect = self._linked.dialects[page.format]
        return dialect.builds_site and dialect.renders(page) and not dialect.publishes(page)

    def _is_on_disk(self, page: Page, readings: Readings) -> bool:
        """Whether a reading finds an attachment, a folder, or a note that was not read."""
        top = self._linked.dialects[page.format].top or self._linked.root
        for reading in (reading for reading in readings if reading.verified):
            if reading.by is By.FILE and self._disk.has_path(reading.target):
                return True
            if reading.by in (By.NAME, By.FILE_NAME):
                name = reading.target
                if name.startswith(("./", "../")):
                    name = beside(page, name).removeprefix(top.as_posix())
                if self._disk.has_name(top, name.strip("/")):
                    return True
        return False

    def _may_be_elsewhere(self, page: Page, link: PageLink, readings: Readings) -> bool:
        """Whether the collection gives cause to doubt a miss that the tool's rule would prove."""
        dialect = self._linked.dialects[page.format]
        if link.by is By.ANCHOR:
            return link.target.casefold() in self._unparsed_labels
        may_be_text = dialect.builds_site or (dialect.name == "markdown" and self._links_by_path)
        if link.by is By.NAME and not link.form and may_be_text:
            return not self._uses_wikilinks
        if _is_from_top(link) and not (dialect.builds_site or self._paths_start_at_top):
            return True
        # Git ignores what a build writes, and often large attachments.
        files = [reading.target for reading in readings if reading.by is By.FILE]
        files = files or ([beside(page, path_of(link))] if suffix(path_of(link)) else [])
        return bool(files) and all(map(self._disk.is_ignored, files))

    @cached_property
    def _uses_wikilinks(self) -> bool:
        """Whether most wikilinks find a page. On a site with no plugin for them, they are text."""
        wikilinks = (link for link in self._links() if link.by is By.NAME and not link.form)
        return _most([link.page is not None for link in wikilinks])

    @cached_property
    def _links_by_path(self) -> bool:
        """Whether most working links are paths, as on a host that shows `[[1]]` as it stands."""
        return _most([link.by is By.ADDRESS for link in self._links() if link.page])

    @cached_property
    def _paths_start_at_top(self) -> bool:
        """Whether most paths from `/` find a page. In a part of a collection they would not."""
        paths = filter(_is_from_top, self._links())
        return _most([bool(link.page and link.verified) for link in paths])

    def _links(self) -> Iterator[PageLink]:
        return (link for page in self._linked.pages.values() for link in page.links)

    @cached_property
    def _included_pages(self) -> set[str]:
        """The absolute paths of pages that others include, from each folder a tool may start at."""
        files = set()
        for page in self._linked.pages.values():
            dialect = self._linked.dialects[page.format]
            tops = [top for top in (dialect.top, dialect.home) if top]
            for path in _INCLUSION.findall(page.source or ""):
                files |= {beside(page, path), *(under(top, path) for top in tops)}
        return files

    @cached_property
    def _unparsed_labels(self) -> set[str]:
        """What looks like a label's declaration, in any page or in a file that one includes."""
        files = {
            reading.target
            for page in self._linked.pages.values()
            for link in page.other_links
            if link.form == "include"
            for reading in self._linked.dialects[page.format].readings(page, link)
            if reading.by is By.FILE
        }
        texts = [page.source or "" for page in self._linked.pages.values()]
        texts += [read_text(Path(file)) for file in files]
        return {"".join(found).casefold() for text in texts for found in _LABEL.findall(text)}


def _most(flags: list[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _is_from_top(link: PageLink) -> bool:
    return link.by is By.ADDRESS and bool(re.match(r"/[^/].*\.md$", path_of(link), re.IGNORECASE))


class _Disk:
    """Cached lookups of files, in which letter case counts as it does on a server."""

    def __init__(self, root: Path) -> None:
        self._listing = cache(_listing)
        self._names = cache(_names_under)
        self._ignore_rules = cache(partial(_ignore_rules, root))

    def has_path(self, path: str) -> bool:
        folder, name = posixpath.split(unicodedata.normalize("NFC", path))
        return self._real(folder, name) is not None

    def _real(self, folder: str, name: str) -> str | None:
        """The path as the disk spells it, which may be in another Unicode form."""
        if not name or name.endswith(":"):
            return posixpath.join(folder, name)
        if (parent := self._real(*posixpath.split(folder))) is None:
            return None
        listing = self._listing(parent)
        if listing is None:  # A folder may allow entry but no listing.
            return path if os.path.exists(path := posixpath.join(parent, name)) else None  # noqa: PTH110
        return posixpath.join(parent, listing[name]) if name in listing else None

    def has_name(self, top: Path, name: str) -> bool:
        """Whether the path of some file under `top` ends so, as a wikilink may name it."""
        return not self._names(top).isdisjoint((name.casefold(), f"{name}.md".casefold()))

    def is_ignored(self, path: str) -> bool:
        """Whether a .gitignore covers a path, which need not exist."""
        rules = self._ignore_rules(posixpath.dirname(path))
        return any(matches(path.removeprefix(folder)) for folder, matches in rules)


def _listing(folder: str) -> dict[str, str] | None:
    """A folder's names by their NFC form. None if it may not be listed."""
    try:
        return {unicodedata.normalize("NFC", name): name for name in os.listdir(folder)}  # noqa: PTH208
    except PermissionError:
        return None
    except (OSError, ValueError):
        return {}


def _names_under(top: Path) -> set[str]:
    """Every ending of the path of every file under `top`, in lower case."""
    names, seen = set[str](), set[str]()
    for folder, folders, files in os.walk(top, followlinks=True):
        real = os.path.realpath(folder)
        is_repeat = real in seen or top.resolve().parent.is_relative_to(real)
        seen.add(real)
        folders[:] = [f for f in folders if not (is_repeat or f[0] == "." or f == "node_modules")]
        inside = Path(folder).relative_to(top).as_posix()
        for file in () if is_repeat else files:
            names.update(endings(unicodedata.normalize("NFC", f"{inside}/{file}").casefold()))
    return names


def _ignore_rules(root: Path, folder: str) -> list[tuple[str, Callable[[str], bool]]]:
    """The patterns of each .gitignore from a folder up to the top of its repository.

    One that ignores the whole collection, as `*` in a home folder does, says nothing of its files.
    """
    rules: list[tuple[str, Callable[[str], bool]]] = []
    for above, names in listings_upwards(Path(folder.replace("\0", ""))):
        if ".gitignore" in names:
            try:
                patterns = as_gitignore(read_text(above / ".gitignore").splitlines())
            except ValueError:
                continue
            if above not in root.parents or not patterns.match_file(f"{root.relative_to(above)}/"):
                rules.append((f"{above.as_posix()}/", patterns.match_file))
    return rules


class _Headings:
    """The places in one page that a fragment may name."""

    def __init__(self, page: Page, dialect: Dialect) -> None:
        source = page.source or ""
        is_markdown = page.format == "markdown"
        self._may_have_more = (
            page.source is None
            or dialect.may_add_ids(page)
            or not (is_markdown or page.format == "html")
            or "excalidraw-plugin" in page.fields
        )
        text = _without_fenced_code(source) if is_markdown else source
        if dialect.name != "obsidian":
            self._may_have_more |= bool(_GENERATES.search(text))
        self._ids = {unescape("".join(found)) for found in _ID.findall(text)} | {"top"}
        self._slugs: Counter[str] = Counter()
        self._loose: set[str] = set()
        self._spellings: set[str] = set()
        self._unsure = {_letters("".join(found)) for found in _MAY_HAVE_ID.findall(text)}
        self._unsure.add(_letters(page.title) if dialect.builds_site else "")
        self._with_markup: list[str] = []
        body = text[front_matter.split(text)[1] :] if is_markdown else ""
        for heading in map("".join, _HEADING.findall(body)):
            if not (dialect.builds_site and _OWN_ID.search(heading)):
                self._add(heading, dialect)

    def _add(self, heading: str, dialect: Dialect) -> None:
        parts = events(f"# {heading}")
        shown = "".join(value for kind, _, value, *_ in parts if kind in ("Text", "Code"))
        spellings = {_letters(shown), _letters(heading), _letters(shown, only_ascii=True)}
        spellings.add(_letters(shown).lstrip(string.digits))  # Some rules drop a leading number.
        self._spellings |= spellings
        if (slug := dialect.heading_id(shown)) is None:
            self._loose |= spellings
        else:
            self._slugs[slug] += 1
            # Tools and their versions differ on signs and other scripts, but not on plain words.
            self._unsure |= set() if _PLAIN.fullmatch(heading) else spellings
        if _MARKUP.search(heading):
            self._with_markup.append(_letters(heading))

    def has(self, fragment: str, in_words: bool) -> bool | None:
        """Whether the page has this fragment, or None if that cannot be known.

        A wikilink gives a heading `in_words`, and any other link gives its slug.
        """
        fragment = fragment.rpartition("#")[2].strip()  # Obsidian names the headings above it too.
        repeat = _REPEAT.fullmatch(fragment)
        first, earlier = (repeat[1], int(repeat[2])) if repeat else (fragment, 0)
        spellings = {_letters(fragment), _letters(first)}
        if fragment in self._ids or fragment in self._slugs or self._slugs[first] > earlier:
            return True
        if fragment.startswith("^"):
            return None if self._may_have_more else False
        if not (self._spellings if in_words else self._loose).isdisjoint(spellings):
            return True
        is_possible = (
            self._may_have_more
            or _NOT_A_HEADING.match(fragment)
            or not (self._unsure - {""}).isdisjoint(spellings)
            or "" in spellings
            or any(_letters(first) in heading for heading in self._with_markup)
        )
        return None if is_possible else False


def _without_fenced_code(source: str) -> str:
    """The source without its fenced code. Directives and indented text may hold headings."""
    masked = MaskedMarkdown(source, Page(""))
    mkdocs.mask_blocks(masked)
    pieces, done = [], 0
    for kind, tag, value, start, end in events(masked.text):
        info = one_item(value)[1] if (kind, tag) == ("Start", "CodeBlock") else None
        if info is not None and not re.match(r"\{[a-z]", info):
            pieces.append(source[done:start])
            done = end
    return "".join([*pieces, source[done:]])


def _letters(text: str, only_ascii: bool = False) -> str:
    """What every rule for slugs keeps: the letters and digits."""
    letters = re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text).casefold())
    return letters.encode("ascii", "ignore").decode() if only_ascii else letters
