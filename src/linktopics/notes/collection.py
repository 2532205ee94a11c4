"""Reading a folder of notes or pages, or a MediaWiki export, as one linked collection.

`link_pages` runs the steps that the package lists, and gives `LinkedPages`, which `check` and the
editor use. `read` goes on to make the `Documents` whose words are counted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from linktopics.base.output_kinds import is_output
from linktopics.corpus.corpus import LinkLabel, Origin
from linktopics.corpus.privacy import with_private_column
from linktopics.files.cells import as_title
from linktopics.files.context import Context, Documents, Link
from linktopics.files.input_file import InputFile
from linktopics.notes import exclusions, front_matter, navigation, page_files
from linktopics.notes.dialects import choosing
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.dialects.wikis import GitHubWiki, MediaWiki
from linktopics.notes.exclusions import matcher
from linktopics.notes.linked_pages import LinkedPages
from linktopics.notes.page import By, Page
from linktopics.notes.page_files import (
    PageTexts,
    absolute,
    known_pages,
    parse_all,
    parsed_again,
    target_pages,
    unread_page,
)
from linktopics.notes.parse_cache import checksum_of
from linktopics.notes.parsers import mediawiki
from linktopics.notes.private_pages import without_private
from linktopics.notes.resolver import path_of

Files = Sequence[tuple[str, InputFile]]
"""Pairs of a format and a file."""


def read(files: Files, given: Sequence[Path], context: Context) -> Documents:
    """The documents of the `files` that were found at or under the paths `given`."""
    linked = link_pages(files, given, context)
    return replace(_documents(linked, context), origin=_origin(linked, given, context))


def read_wiki(files: Sequence[InputFile], context: Context) -> Documents:
    """The documents of MediaWiki exports."""
    return _documents(link_wiki(files, context), context)


def link_wiki(files: Sequence[InputFile], context: Context) -> LinkedPages:
    """The articles of MediaWiki exports. Of two with one title, the later is kept."""
    pages = {page.id: page for file in files for page in mediawiki.pages(file, context)}
    known = [Page(id_) for id_ in context.options.known_ids if id_ not in pages]
    dialects: dict[str, Dialect] = {"mediawiki": MediaWiki(None, context.findings)}
    return LinkedPages(absolute(files[0].path).parent, pages.values(), dialects, known)


def link_pages(
    files: Files, given: Sequence[Path], context: Context, *, keep_source: bool = False
) -> LinkedPages:
    """Parse the `files` found at or under the paths `given`, and resolve their links.

    With `keep_source`, each page keeps its source and its spans of prose, and the parse cache is
    not used.
    """
    findings, root = context.findings, page_files.root_of(given, context.options.known_ids)
    files = _without_excluded(files, given, root, context)
    dialects = {
        format_: choosing.choose(
            format_, [absolute(f.path) for k, f in files if k == format_], context
        )
        for format_ in dict(files)
    }
    pages = parse_all(files, root, dialects, context, keep_source)
    known = known_pages(pages, root, dialects, context)
    if choosing.infer_from_links(pages, known, dialects, context):
        pages = parse_all(files, root, dialects, Context(context.options), keep_source)
    excluded = target_pages(findings.excluded, root, dialects, context, keep_source)
    # The cache keeps only checksums of external URLs. One that a page declares is a link after all.
    declared = {checksum_of(page.url) for page in (*pages, *known, *excluded) if page.url}
    pages = [
        page if declared.isdisjoint(page.elsewhere) else parsed_again(page, dialects, context)
        for page in pages
    ]
    pages = without_private(pages, known, given, root, dialects, context)
    navigation.remove_site_name([page for page in pages if page.format == "html"])
    pages, menus, data = _split_by_role(pages, given, dialects, context)
    linked = LinkedPages(root, pages, dialects, known, [*excluded, *data], menus)
    for source, target in linked.links_to_excluded:
        findings.leave_out("excluded_links", f"{source} → {target}")
    if linked.resolver.ambiguous.count:
        ambiguous = linked.resolver.ambiguous
        findings.warn(f"Chose the nearest note for {ambiguous}. To choose, write [[folder/name]].")
    return linked


def _split_by_role(
    pages: list[Page], given: Sequence[Path], dialects: dict[str, Dialect], context: Context
) -> tuple[list[Page], list[Page], list[Page]]:
    """The documents, the navigation files, and the text files that are only a site's data."""
    named = set(map(absolute, given))
    has_site = any(dialects[p.format].builds_site and dialects[p.format].renders(p) for p in pages)
    documents, menus, data = [], [], []
    for page in pages:
        dialect = dialects[page.format]
        is_data = page.format == "text" and dialect.is_beside_site(page)
        if dialect.is_navigation(page):
            context.findings.leave_out("excluded", f"{page.path}: a menu")
            menus.append(page)
        elif has_site and is_data and page.file not in named:
            context.findings.leave_out("other_files", str(page.file))
            data.append(page)
        else:
            documents.append(page)
    return (documents, menus, data) if documents else (pages, [], [])


def _origin(linked: LinkedPages, given: Sequence[Path], context: Context) -> Origin:
    """What a model needs to read these files again.

    Options that came from `linktopics.toml` are not stored, since that file may change.
    """
    kept, options = exclusions.applied(given, Context()).options, context.options
    is_wiki = isinstance(wiki := linked.dialects.get("markdown"), GitHubWiki) and not wiki.home
    dialect = GitHubWiki.name if is_wiki else options.dialect
    return Origin(
        linked.root,
        {id_: page.digest for id_, page in linked.pages.items()},
        format=options.format,
        dialect=None if dialect == kept.dialect else dialect,
        encoding=None if options.encoding == kept.encoding else options.encoding,
        records={id_: page.record for id_, page in linked.pages.items() if page.record},
    )


def _without_excluded(files: Files, given: Sequence[Path], root: Path, context: Context) -> Files:
    """Apply the exclusions to files that were named one by one, as by a shell's pattern."""
    named, excludes = set(given), matcher(context.options.exclude, "exclude")
    kept = []
    for format_, file in files:
        if file.path in named and excludes(unread_page(file.path, root, format_).path):
            context.findings.exclude(file.path)
        elif file.path in named and len(files) > 1 and is_output(file.path):
            context.findings.leave_out("outputs", str(file))
        else:
            kept.append((format_, file))
    return kept


def _labels(page: Page) -> Iterator[LinkLabel]:
    """The words with which a page links to others. A bare wikilink's name is not counted."""
    for link in page.links:
        words = link.label or (link.target.rpartition("/")[2] if link.by is By.NAME else "")
        if link.page and words:
            yield LinkLabel(page.id, link.page, words, counted=bool(link.label))


def _documents(linked: LinkedPages, context: Context) -> Documents:
    """The pages' texts, links and metadata. This empties their blocks, to save memory."""
    pages = list(linked.pages.values())
    for format_ in ("html", "text"):
        navigation.remove_repeats([p for p in pages if p.format == format_], context.findings)
    labels = [label for page in pages for label in _labels(page)]
    texts = PageTexts(pages, linked.dialects, context)
    unchanged = frozenset(page.id for page in pages if page.recalled)
    titles, links, unchecked = [], list[Link](), []
    for page in pages:
        titles.append(as_title(page.own_title) or page.name.rpartition(".")[0])
        for link in page.links:
            if link.page is None and linked.has_unread_pages:
                unchecked.append((page.id, path_of(link)))
            else:
                links.append((page.id, link.page or path_of(link), None))
        page.blocks = []
    if unchecked:
        context.findings.note(
            f"Some of the model's documents are not in {linked.root}, so their aliases could not "
            f"be read. Links left for the model to look up: {len(unchecked):,}."
        )
    # A note may well mention another twice, or itself.
    context.findings.usual.update(("repeated_links", "self_links"))
    records = [front_matter.of_page(page.path, page.fields) for page in pages]
    is_private = [page.is_private or page.private_part is not None for page in pages]
    return Documents(
        list(linked.pages),
        titles,
        texts if unchanged else list(texts),
        urls=[page.url for page in pages],
        links=links,
        own_links=True,
        link_labels=labels,
        unchecked_links=unchecked,
        unchanged=unchanged,
        metadata=with_private_column(
            front_matter.of_collection(records, context.findings), is_private
        ),
    )
