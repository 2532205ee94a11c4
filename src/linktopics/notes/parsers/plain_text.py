"""Plain text: a file as one document, or as a document a line."""

from collections.abc import Sequence

from linktopics.files.context import Context, Documents, numbered_ids
from linktopics.files.input_file import InputFile
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.markup import masking
from linktopics.notes.markup.masking import Masked, PageBuilder
from linktopics.notes.page import Page

SUFFIXES = (".txt", ".text")


def parse(source: str, page: Page, dialect: Dialect) -> None:
    masked = Masked(source, page)
    masking.mask_wikilinks(masked)
    builder, start = PageBuilder(masked), 0
    for line in masked.text.splitlines(keepends=True):
        builder.add_text(line)
        builder.add_prose(start, start := start + len(line))
        builder.end_block()
    builder.finish()


def read_lines(files: Sequence[InputFile], context: Context) -> Documents:
    """A document for each line that is not blank."""
    texts = [line for file in files for _, line in file.filled_lines()]
    first = context.options.first_id or 0
    context.findings.note(f"Took each line for a document, numbered from {first}.")
    return Documents(numbered_ids(len(texts), first), [""] * len(texts), texts, numbered=True)
