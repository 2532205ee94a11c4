"""Plain text: a file as one document, or as a document a line."""

from collections.abc import Sequence

from linktopics.reading.documents import Documents, numbered_ids
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context
from linktopics.reading.pages.page import Block, Page
from linktopics.reading.pages.wikilinks import WIKILINK, mention

SUFFIXES = (".txt", ".text", ".rst")


def parse(file: InputFile, context: Context) -> Page:
    lines = map(str.strip, file.read_document().splitlines())
    return Page([_block(line) for line in lines if line])


def _block(line: str) -> Block:
    if "[[" not in line:
        return Block(line)
    text = WIKILINK.sub(lambda match: mention(match).label or " ", line)
    return Block(text, tuple(map(mention, WIKILINK.finditer(line))))


def read_lines(files: Sequence[InputFile], context: Context) -> Documents:
    texts = [line for file in files for _, line in file.filled_lines()]
    first = context.options.first_id or 0
    context.findings.note(f"Took each line for a document, numbered from {first}.")
    return Documents(numbered_ids(len(texts), first), [""] * len(texts), texts, numbered=True)
