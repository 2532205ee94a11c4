"""Reading notes for their own sake, with their source, where no words need counting."""

from collections.abc import Sequence
from pathlib import Path

from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.text import stop_words
from linktopics.reading import settings
from linktopics.reading.files.input_file import InputFile, suffix_of
from linktopics.reading.files.walk import files_under
from linktopics.reading.folders import pages_among
from linktopics.reading.options import Context
from linktopics.reading.pages import collection
from linktopics.reading.pages.dialects import choosing
from linktopics.reading.pages.exclusions import Exclusions
from linktopics.reading.pages.files import FORMAT_OF_SUFFIX, root_of
from linktopics.reading.pages.linked_pages import LinkedPages
from linktopics.reading.pages.readers import mediawiki


def open_pages(paths: Sequence[Path], context: Context) -> LinkedPages:
    """The pages that `read_corpus` would read there, under the same ids."""
    context, files = settings.applied(paths, context), []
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
    formats = [(FORMAT_OF_SUFFIX[file.suffix], file) for file in files]
    return collection.link_pages(formats, paths, context, keep_source=True)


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
        for top in (*tops, folder if settings.FILE in names else None):
            if top and root.is_relative_to(top):
                return top
    return root


def languages_of(linked: LinkedPages, context: Context) -> list[str]:
    given = settings.applied([linked.root], context).options.languages
    texts = (page.text for page in linked.pages.values() if page.source is not None)
    return list(given) or stop_words.detect_languages(list(texts))
