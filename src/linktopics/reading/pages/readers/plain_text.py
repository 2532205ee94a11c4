"""Plain text: a file as one document, or as a document a line."""

from collections.abc import Sequence

from linktopics.reading.documents import Documents, numbered_ids
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context
from linktopics.reading.pages.dialects.dialect import Dialect
from linktopics.reading.pages.markup import wikilinks
from linktopics.reading.pages.markup.builder import Builder
from linktopics.reading.pages.markup.masked import Masked
from linktopics.reading.pages.page import Page

SUFFIXES = (".txt", ".text")


def parse(source: str, page: Page, dialect: Dialect) -> None:
    masked = Masked(source, page)
    wikilinks.mask(masked)
    builder, start = Builder(masked), 0
    for line in masked.text.splitlines(keepends=True):
        builder.add_text(line)
        builder.add_prose(start, start := start + len(line))
        builder.end_block()
    builder.finish()


def read_lines(files: Sequence[InputFile], context: Context) -> Documents:
    texts = [line for file in files for _, line in file.filled_lines()]
    first = context.options.first_id or 0
    context.findings.note(f"Took each line for a document, numbered from {first}.")
    return Documents(numbered_ids(len(texts), first), [""] * len(texts), texts, numbered=True)
