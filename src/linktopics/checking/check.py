"""`check`: broken and unverified links, orphans, near-duplicates and unlinked mentions.

A baseline is a file of known findings, so that only new ones fail. It holds no line numbers, which
every edit would change.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from linktopics.base.atomic import check_unused, write_text
from linktopics.base.errors import LinkTopicsError, file_error, warn
from linktopics.base.processes import BYTES_FOR_WORKERS, workers
from linktopics.checking.hints import NearNames, UnlinkedMentions, near_duplicates
from linktopics.checking.verdicts import Judgement, LinkChecker, Verdict
from linktopics.files.context import Context, Options
from linktopics.files.input_file import InputFile
from linktopics.notes import navigation
from linktopics.notes.dialects.choosing import marked
from linktopics.notes.dialects.dialect import route_of
from linktopics.notes.linked_pages import LinkedPages
from linktopics.notes.page import By, Page
from linktopics.notes.page_files import absolute, root_of
from linktopics.notes.resolver import path_of
from linktopics.reading.folders import languages_of, open_pages, whole_collection

Lists: TypeAlias = dict[str, list[dict[str, Any]]]
"""The findings of each kind, as they stand in the JSON."""

# What makes a finding the same one, wherever in its file it has moved.
_IDENTITY = {
    "broken": ("path", "target"),
    "orphans": ("path",),
    "duplicates": ("path", "other_path"),
    "mentions": ("path", "target"),
}


StrPath = str | PathLike[str]
KINDS = tuple(_IDENTITY)


def check(
    docs: StrPath | Sequence[StrPath],
    *,
    baseline: StrPath | None = None,
    update_baseline: bool = False,
    fail_on: str | Sequence[str] = "broken",
    dialect: str | None = None,
    exclude: str | Sequence[str] | None = None,
    include_private: bool = False,
    encoding: str | None = None,
    language: str | Sequence[str] | None = None,
) -> dict[str, Any]:
    """Find what is wrong with the links of a folder of notes or pages, with no fit.

    Parameters
    ----------
    docs : A folder, or some of a collection's files and folders. The rest of the collection is
        then read too, but not reported on.
    baseline : A file of known findings, which are left out.
    update_baseline : First write all present findings to that file.
    fail_on : The kinds of finding that set "failed": broken, orphans, duplicates, mentions, all
        or none.
    dialect, exclude, include_private, encoding, language : As for `read_corpus`.

    Returns
    -------
    What `linktopics check --json` prints. "broken", "unverified", "orphans", "duplicates" and
    "mentions" are full lists, in which each "path" starts from the folder "root". A link is
    unverified if a setting, a plugin or a template may supply its target, and never fails.
    "links" counts the links that were judged, and "known" the findings that the baseline holds.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "Bees.md").write_text("They visit [[Clovre]].")
    ...     _ = pathlib.Path(folder, "Clover.md").write_text("A legume.")
    ...     check(folder)["broken"]
    [{'id': 'Bees', 'path': 'Bees.md', 'line': 1, 'target': 'Clovre', 'likely': 'Clover'}]
    """
    failing = kinds_in(fail_on)
    given = [docs] if isinstance(docs, str | PathLike) else list(docs)
    if not given or "" in given:
        raise LinkTopicsError("A path is empty. Name a file or a folder.")
    if update_baseline and baseline is None:
        raise LinkTopicsError("there is no baseline to update. Name it with --baseline.")
    paths = [Path(path).expanduser() for path in given]
    options = Options.of(
        dialect=dialect,
        exclude=exclude,
        include_private=include_private,
        encoding=encoding,
        language=language,
    )
    context = Context(options)
    with workers():
        linked, pages = _read(paths, context)
        links, lists = _findings(linked, pages, context)
    new = lists
    if baseline is not None:
        file = Path(baseline).expanduser()
        if update_baseline:
            check_unused([file], [page.file for page in linked.pages.values()])
            # It is of the whole collection, or checking one file would empty it.
            is_part = len(pages) < len(everything := _pages_and_menus(linked))
            _write_baseline(_findings(linked, everything, context)[1] if is_part else lists, file)
        new = _without_known(lists, file)
    for concern in context.findings.concerns():
        warn(concern)
    return {
        "root": _from_here(linked.root),
        "documents": sum(page.id in linked.pages for page in pages),
        "links": sum(map(len, links.values())),
        **new,
        "unverified": links[Verdict.UNVERIFIED],
        "known": sum(len(lists[kind]) - len(new[kind]) for kind in KINDS),
        "failed": any(new[kind] for kind in failing),
    }


def kinds_in(fail_on: str | Sequence[str]) -> set[str]:
    """The kinds of finding that a value of `--fail-on` names."""
    named = set((fail_on if isinstance(fail_on, str) else ",".join(fail_on)).split(","))
    if unknown := named - {*KINDS, "all", "none", ""}:
        choices = ", ".join(KINDS)
        raise LinkTopicsError(f'There is no finding "{min(unknown)}". Use {choices}, all or none.')
    return set(KINDS) if "all" in named else named.intersection(KINDS)


def _read(paths: list[Path], context: Context) -> tuple[LinkedPages, list[Page]]:
    """The whole collection, and those of its pages and menus that are at or under `paths`."""
    top, root = whole_collection(paths, context), root_of(paths, ())
    if top is None or [top] == list(map(absolute, paths)):
        linked = open_pages(paths, context)
        return linked, _pages_and_menus(linked)
    # Patterns with a folder in them start from what was named.
    prefix = "".join(f"{name}/" for name in root.relative_to(top).parts)
    exclude = [
        re.sub(r"^(!?)(?:\./|/)?(?=.*/.)", lambda m: m[1] + prefix, p)
        for p in context.options.exclude
    ]
    linked = open_pages([top], replace(context, options=replace(context.options, exclude=exclude)))
    wanted = set(map(absolute, paths))
    pages = [
        p for p in _pages_and_menus(linked) if not wanted.isdisjoint((p.file, *p.file.parents))
    ]
    if not pages and all(map(Path.is_dir, paths)):  # Such as the built site, inside its sources.
        linked = open_pages(paths, context)
        pages = _pages_and_menus(linked)
    return linked, pages


def _pages_and_menus(linked: LinkedPages) -> list[Page]:
    return [*linked.pages.values(), *linked.navigation]


def judged_links(linked: LinkedPages, pages: list[Page]) -> dict[Verdict, list[dict[str, Any]]]:
    """The local links of these pages by verdict, each with the page that it likely means."""

    @cache
    def near(are_labels: bool) -> NearNames:
        return NearNames(
            {
                id_: page.anchors if are_labels else (page.path, page.own_title, *page.aliases)
                for id_, page in linked.pages.items()
            }
        )

    def likely(source: Page, judgement: Judgement) -> str | None:
        link, verdict, page = judgement
        if verdict is not Verdict.BROKEN:
            return page
        if page and ("#" in link.target or page == source.id):  # The page is not what is wrong.
            return None
        return page or near(link.by is By.ANCHOR).likely(path_of(link), source.id)

    checker = LinkChecker(linked)
    found: dict[Verdict, list[dict[str, Any]]] = {verdict: [] for verdict in Verdict}
    for page in pages:
        for judgement in checker.judge_all(page):
            link = judgement.link
            place = {"id": page.id, "path": page.path, "line": link.line, "target": link.target}
            found[judgement.verdict].append(place | {"likely": likely(page, judgement)})
    return found


def _findings(
    linked: LinkedPages, pages: list[Page], context: Context
) -> tuple[dict[Verdict, list[dict[str, Any]]], Lists]:
    """The judged links of these pages, and their findings of each kind."""
    wanted = {page.id for page in pages if page.id in linked.pages}
    with workers() as pool:  # They start on these two while the links are judged.
        texts = _own_texts(linked, context)
        pairs = pool.map(near_duplicates, [texts], sum(map(len, texts)) > BYTES_FOR_WORKERS)
        search = UnlinkedMentions(linked, languages_of(linked, context), pool)
        links, orphans = _judged_by_own_tools(linked, pages, context)
        mentions = search.ranked(wanted)
        return links, {
            "broken": links[Verdict.BROKEN],
            "orphans": orphans,
            "duplicates": list(_duplicates(list(linked.pages.values()), next(pairs), wanted)),
            "mentions": mentions,
        }


def _judged_by_own_tools(
    linked: LinkedPages, pages: list[Page], context: Context
) -> tuple[dict[Verdict, list[dict[str, Any]]], list[dict[str, Any]]]:
    """The links and orphans. A site or vault in a subfolder is read again, by its tool's rules."""
    links: dict[Verdict, list[dict[str, Any]]] = {verdict: [] for verdict in Verdict}
    orphans, judged = list(_orphans(linked, pages)), set[Path]()
    plain = {
        p.file for p in pages if not (d := linked.dialects[p.format]).home or d.is_beside_site(p)
    }
    for top in _tops_below(linked.root, plain):
        prefix = f"{top.relative_to(linked.root).as_posix()}/"
        # Patterns with a folder in them start from the outer root.
        inside = re.compile(rf"(!?)(?:(?:\./|/)?{re.escape(prefix[:-1])}(/.*)|(\*\*/.*|[^/]*/?))")
        kept = filter(None, map(inside.fullmatch, context.options.exclude))
        exclude = ["".join(match.groups("")) for match in kept]
        inner = open_pages([top], Context(replace(context.options, exclude=exclude)))
        own = [p for p in _pages_and_menus(inner) if p.file in plain and p.file not in judged]
        files, verdicts = {page.file for page in own}, judged_links(inner, own)
        if not any(dialect.builds_site for dialect in inner.dialects.values()):
            # An editor marks any folder that it once opened, even a part of a larger vault.
            outer = judged_links(linked, [page for page in pages if page.file in files])
            if len(outer[Verdict.BROKEN]) < len(verdicts[Verdict.BROKEN]):
                continue
        judged |= files
        for verdict, found in verdicts.items():
            links[verdict] += [
                link | {key: prefix + link[key] for key in ("id", "path", "likely") if link[key]}
                for link in found
            ]
        reached = {page.path for page in own} - {orphan["path"] for orphan in _orphans(inner, own)}
        reached = {prefix + path for path in reached}
        orphans = [orphan for orphan in orphans if orphan["path"] not in reached]
    for verdict, found in judged_links(linked, [p for p in pages if p.file not in judged]).items():
        links[verdict] = sorted(links[verdict] + found, key=itemgetter("path")) if judged else found
    return links, orphans


def _tops_below(root: Path, files: set[Path]) -> list[Path]:
    """The sites and vaults under `root` that hold some of these files, the deepest first."""
    folders = {file.parent for file in files}
    below = {f for folder in folders for f in (folder, *folder.parents) if root in f.parents}
    tops = {tool.top for f in below for tool in marked(f, os.listdir(f), Context())}  # noqa: PTH208
    return sorted(below & tops, reverse=True)


def _orphans(linked: LinkedPages, pages: list[Page]) -> Iterator[dict[str, Any]]:
    """Pages that no link or menu leads to, apart from the one where a reader starts."""
    reached = {link.page for p in _pages_and_menus(linked) for link in p.links if link.page != p.id}
    for page in (page for page in pages if page.id in linked.pages):
        dialect = linked.dialects[page.format]
        is_start = route_of(page.path) in ("", "Home", "404") or page.routes[:1] == [""]
        is_no_page = dialect.is_beside_site(page)
        if not (page.id in reached or is_start or is_no_page or dialect.in_navigation(page)):
            links = len({link.page for link in page.links} - {None, page.id})
            yield {"id": page.id, "path": page.path, "title": page.own_title, "links": links}


def _own_texts(linked: LinkedPages, context: Context) -> list[str]:
    """Each page's text, without the menus that web pages share."""
    pages = [copy(page) if page.format == "html" else page for page in linked.pages.values()]
    navigation.remove_repeats([page for page in pages if page.format == "html"], context.findings)
    return [page.text for page in pages]


def _duplicates(
    pages: list[Page], pairs: list[tuple[int, int, float]], wanted: set[str]
) -> Iterator[dict[str, Any]]:
    """The pairs of near-duplicates that include a wanted page, which comes first."""
    for row, earlier, similarity in pairs:
        page, other = pages[row], pages[earlier]
        if page.id not in wanted:
            page, other = other, page
        if page.id in wanted:
            yield {
                "id": page.id,
                "path": page.path,
                "other": other.id,
                "other_path": other.path,
                "similarity": round(similarity, 3),
            }


def _from_here(folder: Path) -> str:
    here = Path.cwd()
    return (folder.relative_to(here) if folder.is_relative_to(here) else folder).as_posix()


def _without_known(lists: Lists, path: Path) -> Lists:
    """The findings that the baseline lacks. Each of its entries excuses one occurrence."""
    known, new = _read_baseline(path), Lists()
    for kind, findings in lists.items():
        new[kind] = []
        for finding in findings:
            known[key := _key(kind, finding)] -= 1
            if known[key] < 0:
                new[kind].append(finding)
    return new


def _write_baseline(lists: Lists, path: Path) -> None:
    """Write JSON with one finding a line, in order, so that its diffs are small."""
    sections = ['"linktopics": "baseline"']
    for kind, findings in lists.items():
        kept = ({name: finding[name] for name in _IDENTITY[kind]} for finding in findings)
        lines = sorted(f"\n  {json.dumps(finding, ensure_ascii=False)}" for finding in kept)
        sections.append(f'"{kind}": [{",".join(lines)}\n]')
    write_text(path, "{" + ",\n".join(sections) + "}\n")


def _read_baseline(path: Path) -> Counter[tuple[str, ...]]:
    if not path.exists():
        raise file_error(path, "there is no such baseline. Write it with --update-baseline.")
    text = InputFile(path, Context()).read_document()
    try:
        lists = json.loads(text)
        return Counter(_key(kind, finding) for kind in _IDENTITY for finding in lists[kind])
    except (ValueError, KeyError, TypeError, RecursionError):
        message = "this is not a baseline of findings. Write one with --update-baseline."
        raise file_error(path, message) from None


def _key(kind: str, finding: dict[str, Any]) -> tuple[str, ...]:
    values = [finding[name] for name in _IDENTITY[kind]]
    # Of two duplicates, either may be the one that was asked about.
    return (kind, *(sorted(values) if kind == "duplicates" else values))
