"""LDA-C: one document a line, `length word:count ...`, with words numbered from 0."""

import re
from collections.abc import Sequence

import numpy as np

from linktopics.corpus.text.count_rows import CountRows
from linktopics.reading.counts.word_list import read_titles, read_words
from linktopics.reading.documents import Documents, numbered_ids
from linktopics.reading.files import limits
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.findings import quoted
from linktopics.reading.options import Context

_START = re.compile(r"(?:\s*+0[ \t]*+\n)*+\s*+\d++[ \t]++\d++:\d")
_WELL_FORMED = re.compile(
    r"\d{1,10}(?=\s|$)(?:\s++\d{1,10}:\d{1,10}(?:\.0++)?(?=\s|$))*+", re.ASCII
)


def recognises(file: InputFile) -> bool:
    return file.suffix in (".ldac", ".lda-c") or bool(_START.match(file.head))


def read(files: Sequence[InputFile], context: Context) -> Documents:
    rows, titles = CountRows(), []
    for file in files:
        before = len(rows)
        for row, line in file.filled_lines():
            _add_line(rows, line, file, row)
        count = len(rows) - before
        titles += read_titles(file, count, context) or [""] * count
    counts = rows.matrix()
    words = read_words(files[0], counts.shape[1], context)
    if words is not None:
        counts.resize((len(rows), len(words)))
    ids = numbered_ids(len(rows), context.options.first_id)
    return Documents(ids, titles, counts=counts, words=words, numbered=True)


def _add_line(rows: CountRows, line: str, file: InputFile, row: int) -> None:
    match = _WELL_FORMED.match(line)
    if match is None or match.end() < len(line):
        entry = (line[match.end() if match else 0 :].split() or [line])[0]
        raise file.error(
            f"{quoted(entry)} is not LDA-C. Write a line as its number of words, then "
            "word:count pairs of whole numbers, such as 2 0:3 17:1.",
            row,
        )
    line = re.sub(r"\.0+", "", line) if "." in line else line
    numbers = np.fromstring(line.replace(":", " "), np.int64, sep=" ")
    stated, words, counts = numbers[0], numbers[1::2], numbers[2::2]
    # Blei's files state the number of distinct words, and those of Yang et al. the tokens.
    if stated != len(words) and stated != counts.sum():
        raise file.error(
            f"it starts with {stated}, but has {len(words)} words and {counts.sum()} tokens. "
            "Correct the number; if the file was cut short, export it again.",
            row,
        )
    if numbers.max() >= limits.WORDS and (
        words.max() >= limits.WORDS or counts.max() > limits.COUNT
    ):
        raise file.error(
            f"a word number is over {limits.WORDS:,} or a count over {limits.COUNT:,}, which are "
            "the limits. Number the words from 0 without gaps.",
            row,
        )
    rows.add_counts(words, counts)
