"""The sizes past which input is refused. docs/input.md lists them."""

DOCUMENT_CHARACTERS = 50_000_000
"""One note, page, cell or line of a table."""
DECOMPRESSED_BYTES = 8 * 2**30
EXPANSION = 500
"""Times its own size that a compressed file may grow, once past `EXPANSION_FROM_BYTES`."""
EXPANSION_FROM_BYTES = 256 * 2**20
WHOLE_FILE_BYTES = 2 * 2**30
"""A pipe, or a file that must be held in memory to be parsed."""
PAPER_BYTES = 256 * 2**20
PAPER_MEMORY_BYTES = 2**30
PAPER_SECONDS = 30
"""Of processor time for one PDF or Word file, which is enough for some 5,000 pages."""
FOLDER_NESTING = 200
HTML_NESTING = 5_000
WORDS = 10_000_000
"""Columns of counts that come without a vocabulary."""
COUNT = 2**31 - 1
"""One count or one link weight."""


def decompressed_limit(compressed_bytes: int) -> int:
    return min(DECOMPRESSED_BYTES, max(EXPANSION_FROM_BYTES, EXPANSION * compressed_bytes))
