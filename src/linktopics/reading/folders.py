"""What to read in a folder: its notes and pages, its tables and exports, or its papers.

A folder is read as one of these, by which it has more of, so a table among notes is an attachment
and a README beside a table is ignored. PDFs in a vault or a site are attachments however many they
are. `open_pages` opens the same pages with their source, for checking and editing, where no words
need counting.
"""

import itertools
import mimetypes
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.corpus import vocabulary
from linktopics.files.cells import Table
from linktopics.files.context import Context
from linktopics.files.findings import Findings
from linktopics.files.input_file import InputFile, suffix_of
from linktopics.files.walk import files_under
from linktopics.notes import collection, exclusions
from linktopics.notes.dialects import choosing
from linktopics.notes.exclusions import Exclusions
from linktopics.notes.linked_pages import LinkedPages
from linktopics.notes.page_files import FORMAT_OF_SUFFIX, PARSERS, root_of, unread_page
from linktopics.notes.parsers import mediawiki
from linktopics.reading import formats
from linktopics.reading.formats import Input
from linktopics.reading.papers import works as paper_files
from linktopics.reading.tables import edge_list
from linktopics.reading.tables.containers import open_tables

# Beside a data file, these say nothing about whether the folder holds notes.
_COMPANION = re.compile(r"readme|licen[cs]e|vocab|titles|folds|stop.?words|links|edges", re.I)
_EDGE_LIST = re.compile(r"(?:links|edges)\.", re.I)
_ZOTERO_KEY = re.compile(r"[2-9A-NP-Z]{8}")  # The name of an attachment's folder in `storage`.
_LINK_TO_NOTE = re.compile(
    r"\[\[(?![^\]]{0,200}\.(?:pdf|docx))[^\W\d]|:(?:doc|ref):`|toctree::"
    r"|\]\(<?[^():\n]{1,200}\.md\b|href=.?[^:\s>]{1,200}\.html?\b"
)
_NO_PARTITION = re.compile(
    r"_[^=]*"  # Hadoop's marks and unfinished work, such as _SUCCESS and _temporary
    r"|(?i:readme|licen[cs]e)(?:\.md|\.txt)?|dataset_infos?\.json|linktopics\.toml"
    r"|.+\.ltm\.(?:tables|tables\.partial|checkpoint\.shards)"
)
_PROBED_TEXT_FILES = 20
_FEWEST_UNREAD = 4  # So few stray files are not worth a warning.
_ATTACHMENTS = (".webp", ".avif", ".css", ".scss", ".js", ".map", ".woff", ".woff2", ".ttf")
_UNREAD_FORMATS = {
    **dict.fromkeys((".adoc", ".asciidoc"), "AsciiDoc"),
    **dict.fromkeys((".doc", ".odt", ".rtf"), "word processor files"),
    **dict.fromkeys((".wiki", ".mediawiki", ".tid", ".textile"), "wiki pages"),
    **dict.fromkeys((".py", ".ts", ".c", ".java", ".go", ".rs"), "source code"),
    ".enex": "Evernote exports",
    ".eml": "mail",
    ".ipynb": "Jupyter notebooks",
    ".tex": "LaTeX",
    ".xml": "XML",
}


def detect_in(folder: Path, context: Context) -> list[Input]:
    """The inputs to read in a folder. Every file that is left out is recorded in the findings."""
    paths = files_under(folder, Exclusions.above(folder, context), context.findings)
    wanted = context.options.format
    pages = pages_among(folder, paths, wanted)
    is_told = wanted in (*PARSERS, paper_files.FORMAT)
    data = [] if is_told else _data_files(folder, paths, pages, context)
    papers = [path for path in paths if _is_paper(path)]
    if papers and _are_documents(papers, folder, pages, data, context):
        data, root = papers, root_of([folder], context.options.known_ids)
        inputs = [Input(paper_files.FORMAT, InputFile(p, context), root=root) for p in papers]
    elif data:
        files = [InputFile(path, context) for path in data]
        inputs = [found for file in files for found in formats.detect(file, context)]
        if inputs[0].format != "linqs" and not context.options.links_given:
            inputs += _edge_lists([path for path in paths if path not in data], context)
    else:
        inputs = [Input(wanted or _page_format(path), InputFile(path, context)) for path in pages]
        if not wanted and [found.format for found in inputs] == ["text"]:
            formats.refuse_dois(InputFile(pages[0], context))
    used = set(data or pages)
    unread = [
        path
        for path in paths
        if path not in used
        and not (data and (_COMPANION.match(path.name) or path.suffix == ".cites"))
    ]
    for path in unread:
        context.findings.leave_out("other_files", str(path))
    if len(context.findings.private_places) > len(used):
        context.findings.usual -= {"ignored", "outside"}  # They may be the documents themselves.
    if inputs and not wanted and not (data and data is papers):
        _warn_if_most_are_unread(folder, unread, len(used), context)
    if not inputs and context.findings.left_out.keys() & {"ignored", "outside"}:
        raise file_error(
            folder,
            "all its documents are named by ignore files, or are symbolic links out of it. Add "
            "--include-private to read them.",
        )
    if not inputs and "outputs" in context.findings.left_out:
        raise file_error(
            folder, "it holds only files that linktopics wrote. To read one, name that file."
        )
    if not inputs and context.findings.excluded:
        raise file_error(folder, "all its documents are excluded. Exclude fewer.")
    if not inputs:
        raise file_error(
            folder,
            "it holds no Markdown, Org, HTML, text, PDF or Word files, tables or citation exports. "
            "Check the path.",
        )
    return inputs


def partition_files(paths: Iterable[Path], context: Context) -> list[Path]:
    """A folder stands for its files, without what their writers and we put beside them."""
    files = []
    for path in (Path(path).expanduser().absolute() for path in paths):
        if not path.is_dir():
            files.append(path)
            continue
        for file in files_under(path, Exclusions.above(path, context), context.findings):
            if any(map(_NO_PARTITION.fullmatch, file.relative_to(path).parts)):
                context.findings.leave_out("other_files", str(file))
            else:
                files.append(file)
    return list(dict.fromkeys(files))


def open_pages(paths: Sequence[Path], context: Context) -> LinkedPages:
    """The pages that `read_corpus` would read there, under the same ids."""
    context, files = exclusions.applied(paths, context), []
    for path in paths:
        if path.is_dir():
            found = files_under(path, Exclusions.above(path, context), context.findings)
            files += [InputFile(page, context) for page in pages_among(path, found, None)]
        else:
            files.append(InputFile(path, context))
    others = [file for file in files if file.suffix not in FORMAT_OF_SUFFIX]
    if files and others == files and all(map(mediawiki.recognises, files)):
        return collection.link_wiki(files, context)
    if others or not files:
        raise LinkTopicsError(
            f"{others[0] if others else paths[0]}: there are no notes or pages here. Give a folder "
            "of Markdown, Org, reStructuredText, HTML or text files, or a MediaWiki export."
        )
    pages = [(FORMAT_OF_SUFFIX[file.suffix], file) for file in files]
    linked = collection.link_pages(pages, paths, context, keep_source=True)
    exclusions.check_patterns(context.options.exclude, paths, context.findings)
    return linked


def whole_collection(paths: Sequence[Path], context: Context) -> Path | None:
    """The folder that holds all the pages of the collection which these paths are part of.

    None if they are not pages.
    """
    if not all(path.is_dir() or suffix_of(path) in FORMAT_OF_SUFFIX for path in paths):
        return None
    for path in paths:
        if not path.is_dir():
            InputFile(path, context)  # Says so if it is missing.
    root = root_of(paths, ())
    for folder, names in choosing.listings_upwards(root):
        tops = [dialect.top for dialect in choosing.marked(folder, names, context)]
        for top in (*tops, folder if exclusions.FILE in names else None):
            if top and root.is_relative_to(top):
                return top
    return root


def languages_of(linked: LinkedPages, context: Context) -> list[str]:
    """The pages' languages: those that are given or configured, or else those detected."""
    given = exclusions.applied([linked.root], context).options.languages
    texts = (page.text for page in linked.pages.values() if page.source is not None)
    return list(given) or vocabulary.detect_languages(list(texts))


def pages_among(folder: Path, paths: list[Path], wanted: str | None) -> list[Path]:
    """The paths that are notes or pages, in the format `wanted` if one is given."""
    by_path = {path: _page_format(path) for path in paths if formats.is_page(path)}
    if wanted:
        alike = ("text", "rst") if wanted == "text" else (wanted,)
        return [path for path, format_ in by_path.items() if format_ in alike]
    # Above notes in Org, a README in Markdown is there for the site that hosts them.
    others = dict(by_path)
    others.pop(folder / "README.md", None)
    return list(others if set(others.values()) == {"org"} else by_path)


def _is_paper(path: Path) -> bool:
    """Word keeps a lock file, `~$name.docx`, beside each document that is open."""
    return suffix_of(path) in paper_files.SUFFIXES and not path.name.startswith("~$")


def _are_documents(
    papers: list[Path], folder: Path, pages: list[Path], data: list[Path], context: Context
) -> bool:
    """Whether the PDF and Word files are the folder's documents, and not attachments."""
    options = context.options
    if options.format:
        return options.format == paper_files.FORMAT
    notes = [path for path in pages if not _COMPANION.match(path.name)]
    if not (notes or data):
        return True
    # A model's folder stays what it was, whatever has been added to it.
    if known := {*options.known_ids, *(options.earlier.rows if options.earlier else ())}:
        root = root_of([folder], options.known_ids)
        if any(unread_page(path, root, paper_files.FORMAT).id in known for path in papers):
            return True
        if data or any(unread_page(path, root).id in known for path in notes):
            return False
    if data:
        return len(papers) > _count_records(data, len(papers), context)
    # Zotero's snapshots of web pages lie beside its PDFs, and are no site.
    notes = [path for path in notes if not _ZOTERO_KEY.fullmatch(path.parent.name)]
    if not notes:
        return True
    trial = replace(context, findings=Findings())
    marks = (choosing.marked(top, names, trial) for top, names in choosing.listings_upwards(folder))
    if options.dialect or len(notes) >= len(papers) or any(marks):
        return False
    sources = []
    for path in notes:
        with suppress(LinkTopicsError):
            sources.append(unquote(InputFile(path, trial).read_document()))
    text = "\n".join(sources)
    unmentioned = sum(path.name not in text for path in papers)
    # One page that names the papers is their index.
    return len(notes) == 1 or (unmentioned > len(notes) and not _LINK_TO_NOTE.search(text))


def _count_records(data: list[Path], enough: int, context: Context) -> int:
    """How many documents the tables and exports hold, counted no further than `enough`."""
    trial, count = replace(context, findings=Findings()), 0
    for path in data:
        with suppress(LinkTopicsError):
            for found in formats.detect(InputFile(path, trial), trial):
                if isinstance(found.content, Table):
                    count += sum(1 for _ in itertools.islice(found.content.rows(), enough))
                elif found.format in formats.EXPORTS:
                    count += sum(
                        1 for _ in itertools.islice(formats.works_of([found], trial), enough)
                    )
                else:
                    return enough
        if count >= enough:
            break
    return count


def _warn_if_most_are_unread(folder: Path, unread: list[Path], read: int, context: Context) -> None:
    """Warn if the documents seem to be in a format that is not read. Media do not count."""
    kinds = Counter(suffix_of(path) for path in unread if not _is_attachment(path))
    for suffix, count in kinds.most_common(1):
        if count > max(read, _FEWEST_UNREAD) and suffix in paper_files.SUFFIXES:
            context.findings.warn(
                f"{folder}: {count:,} files that end in {suffix} were taken for attachments. If "
                f"they are the documents, give --format {paper_files.FORMAT}."
            )
        elif count > max(read, _FEWEST_UNREAD):
            format_ = _UNREAD_FORMATS.get(suffix, "a format that is not known")
            what = f"end in {suffix}" if suffix else "have no extension"
            context.findings.warn(
                f"{folder}: {count:,} files that {what} were not read, and only {read:,} others "
                f"were. They look like {format_}. If they "
                "are the documents, convert them to Markdown or text, with pandoc for one; if "
                "not, leave them out with --exclude."
            )


def _is_attachment(path: Path) -> bool:
    kind = mimetypes.guess_type(path.name)[0] or ""
    is_media = kind.startswith(("image/", "audio/", "video/", "font/"))
    return is_media or formats.is_page(path) or suffix_of(path) in _ATTACHMENTS


def _page_format(path: Path) -> str:
    return FORMAT_OF_SUFFIX[suffix_of(path)]


def _data_files(folder: Path, paths: list[Path], pages: list[Path], context: Context) -> list[Path]:
    """The tables and exports, unless the folder has more notes than it has of those."""
    texts = [p for p in paths if suffix_of(p) == ".txt" and not _COMPANION.match(p.name)]
    if not any(_kind(path, context) == "documents" for path in texts[:_PROBED_TEXT_FILES]):
        texts = []
    notes = {path for path in pages if not _COMPANION.match(path.name)}
    others = [p for p in paths if not formats.is_page(p) and suffix_of(p) in formats.DATA_SUFFIXES]
    if len(notes.difference(texts)) > 1:
        others = [path for path in others if path.parent == folder]  # The rest are attachments.
    if len(notes.difference(texts)) > len(others) + len(texts):
        return []
    kinds = {path: _kind(path, context) for path in (*texts, *others)}
    data = [path for path in paths if kinds.get(path) == "documents"]
    if not (data or notes):
        data = [p for p in paths if kinds.get(p) == "table" and not _COMPANION.match(p.name)]
    if not data or len(notes.difference(data)) > len(data):
        return []
    use_links = not context.options.links_given
    return data + [path for path in paths if use_links and kinds.get(path) == formats.LINKS]


def _kind(path: Path, context: Context) -> str | None:
    """What a trial detection finds: "documents", "links", another "table", or None."""
    trial = replace(context, findings=Findings())
    try:
        file = InputFile(path, trial)
        inputs = formats.detect(file, trial, alone=False)
    except LinkTopicsError:
        # A damaged table must be reported, not passed over.
        is_evident = suffix_of(path) in formats.DATA_SUFFIXES - {"", ".dat"}
        return "documents" if is_evident else None
    if any(map(formats.holds_documents, inputs)):
        return "documents"
    return inputs[0].format if inputs[0].format in (formats.LINKS, "table") else None


def _edge_lists(paths: list[Path], context: Context) -> list[Input]:
    """The files named `links.*` or `edges.*`, which need no header."""
    files = [InputFile(path, context) for path in paths if _EDGE_LIST.match(path.name)]
    tables = (edge_list.choose(open_tables(file, context, of_links=True)) for file in files)
    return [Input(formats.LINKS, table) for table in tables]
