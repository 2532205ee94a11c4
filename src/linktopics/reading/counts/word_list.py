"""The lists that go with counts, one entry a line: `vocab.txt` and `titles.txt`."""

from pathlib import Path

from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context
from linktopics.reading.tables.cells import as_id, as_title


def read_words(counts_file: InputFile, at_least: int, context: Context) -> list[str] | None:
    """The words of `--vocab`, or of a vocabulary file that lies beside the counts."""
    path = context.options.vocab or sibling(counts_file, "vocab", context)
    if path is None:
        return None
    file = InputFile(path, context)
    lines = [as_id(line) for line in file.lines()]
    words = list(filter(None, lines))
    if len(words) < at_least and len(words) < len(lines):
        # The blank lines must be words too, or those after them would be misnumbered.
        words = [line or f"word{column}" for column, line in enumerate(lines)]
    if len(words) < at_least:
        raise file.error(
            f"it has {len(words):,} words, but {counts_file} needs {at_least:,}. Give the "
            "vocabulary that these counts were made with, one word a line, numbered from 0."
        )
    return words


def read_titles(counts_file: InputFile, count: int, context: Context) -> list[str] | None:
    path = sibling(counts_file, "titles", context)
    if path is None:
        return None
    lines = [as_title(line) for line in InputFile(path, context).lines()]
    for titles in (lines, list(filter(None, lines))):
        if len(titles) == count:
            return titles
    context.findings.leave_out("files", f"{path}: {len(lines):,} titles for {count:,} documents")
    return None


def sibling(file: InputFile, role: str, context: Context) -> Path | None:
    """For `a.ldac` and the role "vocab": `a.ldac.vocab`, `a.vocab` or `vocab.txt`, if it exists."""
    name = file.path.name
    stem = name[: name.lower().rfind(file.suffix)] if file.suffix else name
    for candidate in (f"{name}.{role}", f"{stem}.{role}", f"{role}.txt"):
        for path in (file.path.parent / candidate, file.path.parent / f"{candidate}.gz"):
            if path.is_file():
                context.findings.note(f"Found {path}.")
                return path
    return None
