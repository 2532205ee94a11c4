"""Which tool a collection belongs to: as given, or by its configuration file."""

import os
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from linktopics.base.errors import LinkTopicsError
from linktopics.reading.options import Context
from linktopics.reading.pages.dialects.dialect import Dialect
from linktopics.reading.pages.dialects.docusaurus import Docusaurus
from linktopics.reading.pages.dialects.hugo import Hugo
from linktopics.reading.pages.dialects.jekyll import Jekyll
from linktopics.reading.pages.dialects.logseq import Logseq
from linktopics.reading.pages.dialects.mdbook import MdBook
from linktopics.reading.pages.dialects.mkdocs import MkDocs
from linktopics.reading.pages.dialects.myst import Myst
from linktopics.reading.pages.dialects.notion import Notion
from linktopics.reading.pages.dialects.obsidian import Obsidian
from linktopics.reading.pages.dialects.org_roam import OrgRoam
from linktopics.reading.pages.dialects.site import Quarto, Starlight, VitePress
from linktopics.reading.pages.dialects.sphinx import Sphinx
from linktopics.reading.pages.dialects.unmarked import PlainText, Unmarked
from linktopics.reading.pages.dialects.wiki import Dendron, GitHubWiki

# Of two marks in one folder, the first here decides.
DIALECTS: dict[str, type[Dialect]] = {
    kind.name: kind
    for kind in (
        *(Logseq, Dendron, MkDocs, Docusaurus, Hugo, MdBook, Quarto, Starlight, VitePress),
        *(Sphinx, Myst, Obsidian, Jekyll, GitHubWiki, Notion, OrgRoam, Unmarked),
    )
}
# A project often keeps its Docusaurus site in one of these, and the pages in docs/ beside it.
_SITE_FOLDERS = ("website", "site", "www", "docusaurus")
_BY_DEFAULT = {"markdown": Unmarked, "org": OrgRoam, "rst": Sphinx}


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


def _overlap(folder: Path, top: Path) -> bool:
    """Notes beside a site's pages, in one repository, are not that site's."""
    return folder.is_relative_to(top) or top.is_relative_to(folder)
