"""From files that are one document each to `Documents`."""

import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from linktopics.base import progress
from linktopics.base.errors import LinkTopicsError
from linktopics.reading.documents import Documents, Link, with_title
from linktopics.reading.files.input_file import InputFile, without_compression
from linktopics.reading.options import Context
from linktopics.reading.pages import metadata, navigation
from linktopics.reading.pages.page import Block, Mention, Page
from linktopics.reading.pages.readers import html, markdown, plain_text
from linktopics.reading.pages.resolver import Resolver
from linktopics.reading.tables.cells import as_title

PARSERS: dict[str, Callable[[InputFile, Context], Page]] = {
    "markdown": markdown.parse,
    "html": html.parse,
    "text": plain_text.parse,
}
FORMAT_OF_SUFFIX = {
    **dict.fromkeys(markdown.SUFFIXES, "markdown"),
    **dict.fromkeys(html.SUFFIXES, "html"),
    **dict.fromkeys(plain_text.SUFFIXES, "text"),
}
_PROBED_IDS = 20


def read(
    files: Sequence[tuple[str, InputFile]], given: Sequence[Path], context: Context
) -> Documents:
    """`files` come after their formats, and were found at or under the paths `given`."""
    pages: dict[str, Page] = {}
    formats: dict[str, str] = {}
    root = _root(given, context)
    for format_, id_, page in _parse(files, root, context):
        pages[id_], formats[id_] = page, format_
    navigation.remove_site_name([pages[id_] for id_ in pages if formats[id_] == "html"])
    _resolve_links(pages, root, context)
    for format_ in ("html", "text"):
        alike = [page for id_, page in pages.items() if formats[id_] == format_]
        navigation.remove_repeats(alike, context.findings)
    titles, texts, links = [], [], list[Link]()
    for id_, page in pages.items():
        name = id_.rpartition("/")[2]
        # A note's name is its title; that of a page or a text file is seldom words.
        title = page.title or page.heading or (name if formats[id_] == "markdown" else "")
        titles.append(as_title(title) or name.rpartition(".")[0])
        texts.append(with_title(title, "\n".join(b.text for b in page.blocks if b.text)))
        links += [(id_, m.target, None) for block in page.blocks for m in block.mentions]
        page.blocks = []
    # A note may well mention another twice, or itself.
    context.findings.usual.update(("repeated_links", "self_links"))
    urls = [page.url for page in pages.values()]
    records = [metadata.of_page(page.path, page.fields) for page in pages.values()]
    columns = metadata.of_collection(records, context.findings)
    return Documents(
        list(pages), titles, texts, urls=urls, links=links, own_links=True, metadata=columns
    )


def _parse(
    files: Sequence[tuple[str, InputFile]], root: Path, context: Context
) -> Iterator[tuple[str, str, Page]]:
    taken: set[str] = set()
    with progress.task("Reading files", len(files)) as advance:
        for format_, file in files:
            advance(1)
            if len(files) > 1 and (fault := file.fault()):
                context.findings.leave_out("files", f"{file}: {fault}")
                continue
            page = PARSERS[format_](file, context)
            file.release()
            relative = os.path.relpath(file.path, root).replace(os.sep, "/")
            page.path = os.fsencode(relative).decode("utf-8", "replace")
            if page.redirects:
                context.findings.leave_out("files", f"{file}: a redirect")
                continue
            yield format_, _new_id(file, format_, root, taken, context), page


def _new_id(file: InputFile, format_: str, root: Path, taken: set[str], context: Context) -> str:
    relative = without_compression(os.path.relpath(file.path, root).replace(os.sep, "/"))
    # Python keeps the bytes of a name that is not UTF-8 as surrogates, which cannot be saved.
    name = unicodedata.normalize("NFC", os.fsencode(relative).decode("utf-8", "replace"))
    is_note = format_ == "markdown" and name.lower().endswith(markdown.SUFFIXES)
    id_ = usual = name.rpartition(".")[0] if is_note else name
    copy = 1
    while id_ in taken:
        copy += 1
        id_ = f"{usual} ({copy})"
    if copy > 1:
        context.findings.warn(f'{file}: another file has the id "{usual}", so this is "{id_}".')
    taken.add(id_)
    return id_


def _root(given: Sequence[Path], context: Context) -> Path:
    """The folder that ids start from. New notes inside a model's folder take ids like its own."""
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in given]  # noqa: PTH100
    try:
        root = Path(os.path.commonpath(folders))
    except ValueError:
        raise LinkTopicsError(
            "These notes are on different drives, so they have no folder in common to take their "
            "ids from. Copy them into one folder."
        ) from None
    known = context.options.known_ids
    probes = known[:: max(1, len(known) // _PROBED_IDS)]
    for folder in (root, *root.parents) if probes else ():
        there = sum(os.path.isfile(folder / f"{id_}{end}") for id_ in probes for end in ("", ".md"))  # noqa: PTH113
        if 2 * there > len(probes):
            return folder
    return root


def _resolve_links(pages: dict[str, Page], root: Path, context: Context) -> None:
    known: dict[str, Page | None] = dict.fromkeys(context.options.known_ids)
    paths = (root / f"{id_}{end}" for id_ in known if id_ not in pages for end in ("", ".md"))
    quiet = Context(context.options)
    files = [
        (FORMAT_OF_SUFFIX[path.suffix], InputFile(path, quiet))
        for path in paths
        if path.suffix in FORMAT_OF_SUFFIX and os.path.isfile(path)  # noqa: PTH113
    ]
    known |= {id_: page for _, id_, page in _parse(files, root, quiet) if id_ in known}
    resolver = Resolver(known | pages)

    def resolved(source: str, block: Block) -> Block:
        targets = ((resolver.resolve(source, mention), mention) for mention in block.mentions)
        return Block(
            block.text, tuple(Mention(t, m.by_name, m.label) for t, m in targets if t is not None)
        )

    for id_, page in pages.items():
        page.blocks = [resolved(id_, block) if block.mentions else block for block in page.blocks]
    if resolver.ambiguous.count:
        context.findings.warn(
            f"Chose the nearest note for {resolver.ambiguous}. To choose, write [[folder/name]]."
        )
