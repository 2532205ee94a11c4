"""Which tool a collection belongs to, and how to read one that shows no sign of any.

`choose` takes the dialect that the user gave, or else the tool whose configuration file is nearest,
or else one that the files' names and layout show. For what is left, `infer_from_links` looks at the
parsed links.
"""

import os
import posixpath
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from linktopics.base.errors import LinkTopicsError
from linktopics.files.context import Context
from linktopics.notes.dialects import docusaurus, jekyll, vaults
from linktopics.notes.dialects.dialect import Dialect, Readings, route_of, text_field
from linktopics.notes.dialects.docusaurus import Docusaurus
from linktopics.notes.dialects.hugo import Hugo
from linktopics.notes.dialects.jekyll import Jekyll
from linktopics.notes.dialects.mkdocs import MkDocs
from linktopics.notes.dialects.site import Docsify, MdBook, Quarto, Starlight, VitePress
from linktopics.notes.dialects.sphinx import Myst, Sphinx
from linktopics.notes.dialects.vaults import Logseq, Obsidian, OrgRoam
from linktopics.notes.dialects.wikis import Dendron, GitHubWiki, Notion, puts_labels_first
from linktopics.notes.markup.commonmark import MaskedMarkdown
from linktopics.notes.page import By, Page, PageLink
from linktopics.notes.resolver import EXTERNAL, endings, join, path_of

# One or two paths that work only as in a vault are more likely the remains of a move.
_FEWEST_VAULT_PATHS = 3

# A project often keeps its Docusaurus site in one of these, and the pages in docs/ beside it.
_SITE_FOLDERS = ("website", "site", "www", "docusaurus")


class PlainMarkdown(Dialect):
    """Markdown in a folder that shows no sign of its tool."""

    def mask(self, masked: MaskedMarkdown) -> None:
        vaults.collect_tags(masked)

    def describe(self, page: Page) -> None:
        """Give it the routes of the common generators, as it may have been copied from a site."""
        declared = [text_field(page.fields, name) for name in ("permalink", "url")]
        own = [route.strip("/") for route in declared if route and ":" not in route]
        usual = [route_of(page.path), docusaurus.route(page, page.path)]
        usual = usual[::-1] if text_field(page.fields, "slug") else usual
        post = jekyll.route(page, page.path.removeprefix("_"), page.path)
        moved = [alias for alias in page.aliases if alias.startswith("/")]
        page.routes = list(dict.fromkeys([*own, *usual, *filter(None, [post]), *moved]))

    def address(self, page: Page) -> str | None:
        is_file = page.routes[0].endswith(".html")
        return page.routes[0] if is_file else super().address(page)


class UnmarkedVault(PlainMarkdown):
    """Markdown whose paths are looked up by name, as in a vault copied without its settings."""

    def address_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        usual = super().address_readings(source, link, path)
        if path.startswith("."):
            return usual
        by_name = PageLink(path, By.FILE_NAME)
        return [by_name, *usual] if "/" in path else [usual[0], by_name, *usual[1:]]


class PlainText(Dialect):
    """Text and HTML files outside any site or vault."""

    name = "text"
    formats = ("text", "html")

    def address(self, page: Page) -> str | None:
        return page.path

    def describe(self, page: Page) -> None:
        page.routes = [page.path] if page.format == "html" else []


# Of two marks in one folder, the first here decides.
DIALECTS: dict[str, type[Dialect]] = {
    kind.name: kind
    for kind in (
        *(Logseq, Dendron, MkDocs, Docusaurus, Hugo, MdBook, Quarto, Starlight, VitePress),
        *(Sphinx, Myst, Obsidian, Docsify, Jekyll, GitHubWiki, Notion, OrgRoam, PlainMarkdown),
    )
}
_BY_DEFAULT = {"markdown": PlainMarkdown, "org": OrgRoam, "rst": Sphinx}


def marked(folder: Path, names: Container[str], context: Context) -> list[Dialect]:
    """The tools whose marks are among the `names` in a folder."""
    kinds = (kind for kind in DIALECTS.values() if kind.is_home(folder, names))
    found = [kind(folder, context.findings) for kind in kinds]
    for site in (folder / name for name in _SITE_FOLDERS if name in names):
        if any(os.path.isfile(site / mark) for mark in Docusaurus.marks):  # noqa: PTH113
            beside = Docusaurus(site, context.findings)
            found += [beside] if beside.top != site else []
    return found


def listings_upwards(folder: Path) -> Iterator[tuple[Path, set[str]]]:
    """A folder and those above it, as far as the top of its repository, with what each holds."""
    start = Path(os.path.abspath(folder))  # noqa: PTH100
    for above in (start, *start.parents):
        try:
            names = set(os.listdir(above))  # noqa: PTH208
        except OSError:
            continue
        yield above, names
        if ".git" in names:
            return


def choose(format_: str, files: Sequence[Path], context: Context) -> Dialect:
    """The dialect of the files of one format. Their paths are absolute."""
    if (given := context.options.dialect) is not None and given not in DIALECTS:
        raise LinkTopicsError(f'There is no dialect "{given}". Use one of: {", ".join(DIALECTS)}.')
    kinds = [kind for kind in DIALECTS.values() if format_ in kind.formats]
    if not kinds:  # HTML and text go by the rules of the site or vault that they lie in.
        kinds = [k for k in DIALECTS.values() if k.builds_site or k is Obsidian]
        kinds = [kind for kind in kinds if given in (None, kind.name)]
        given = None
    folder = Path(os.path.commonpath(list(set(map(os.path.dirname, files)))))
    found = [
        dialect
        for above, names in listings_upwards(folder)
        for dialect in marked(above, names, context)
        if type(dialect) in kinds and _overlap(folder, dialect.top or above)
    ]
    if given and DIALECTS[given] in kinds:
        return next((d for d in found if d.name == given), DIALECTS[given](None, context.findings))
    if format_ not in _BY_DEFAULT:
        return found[0] if found else PlainText(None, context.findings)
    if found:
        context.findings.note(
            f"Read {format_} as {found[0].name} does, as set up in {found[0].home}."
        )
        return found[0]
    for kind in kinds:
        if kind.is_evident(files):
            context.findings.note(f"Read {format_} as {kind.name} does. If wrong, give --dialect.")
            return kind(None, context.findings)
    return _BY_DEFAULT[format_](None, context.findings)


def infer_from_links(
    pages: list[Page], known: list[Page], dialects: dict[str, Dialect], context: Context
) -> bool:
    """Replace the Markdown dialect of an unmarked folder if its links show a wiki or a vault.

    Returns whether the pages must be parsed again, as a wiki writes its links in another way.
    """
    findings = context.findings
    if not isinstance(dialects.get("markdown"), PlainMarkdown) or context.options.dialect:
        return False
    if puts_labels_first([*pages, *known]):
        findings.warn(
            "Read wikilinks as [[label|page]], as in a GitHub wiki, since more of them find a "
            "page that way. If that is wrong, give --dialect markdown."
        )
        dialects["markdown"] = GitHubWiki(None, findings)
        return True
    if example := _vault_style_path(pages):
        findings.warn(
            "Read addresses from the top of the folder, as in an Obsidian vault, to suit links "
            f"such as {example}. If that is wrong, give --dialect markdown."
        )
    if example or _is_mostly_wikilinks(pages):
        dialects["markdown"] = UnmarkedVault(None, findings)
    return False


def _overlap(folder: Path, top: Path) -> bool:
    """Whether one folder holds the other. Notes beside a site's pages are not that site's."""
    return folder.is_relative_to(top) or top.is_relative_to(folder)


def _is_mostly_wikilinks(pages: list[Page]) -> bool:
    """Whether most local links are wikilinks and none starts with `../`, as in a vault."""
    links = [link for page in pages for link in page.links if not EXTERNAL.match(link.target)]
    names = sum(link.by is By.NAME for link in links)
    return 2 * names > len(links) and not any(link.target.startswith("../") for link in links)


def _vault_style_path(pages: list[Page]) -> str | None:
    """An example path, if the links start from the top of the folder and not from their notes."""
    paths = {page.path for page in pages}
    names = {ending for path in paths for ending in endings(path)}
    relative, beside, as_in_vault, either = 0, 0, [], []
    for page in pages:
        folder = posixpath.dirname(page.path)
        for path in (path_of(link) for link in page.links if link.by is By.ADDRESS):
            if join(folder, path) not in paths:
                as_in_vault += [f"{path} in {page.path}"] * (path in names)
            elif folder and "/" not in path:
                beside += 1
            elif folder and path in paths:
                either.append(f"{path} in {page.path}")
            elif folder:
                relative += 1
    if len(set(as_in_vault)) >= max(_FEWEST_VAULT_PATHS, relative + 1):
        return as_in_vault[0]
    return either[0] if either and not (relative or beside) else None
