"""What reading found, assumed and left out.

Readers print nothing. They add to one `Findings`, from which the caller takes the warnings
(`concerns`), the details (`remarks`) or the JSON (`account`).
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_EXAMPLES = 5
_EXAMPLE_WIDTH = 140

# The keys are part of `linktopics inspect --json`.
LEFT_OUT = {
    "unknown_links": "links to or from no document read",
    "self_links": "links from a document to itself",
    "repeated_links": "repeats of a link, merged into it",
    "zero_links": "links of weight 0",
    "incomplete_links": "links with no source or no target",
    "unseen_words": "words that the model has not seen",
    "duplicate_records": "repeats of a record, merged into it",
    "rows": "rows that hold no document or link",
    "columns": "columns that hold neither counts nor links",
    "files": "files that could not be used",
    "papers": "PDF and Word files that could not be read",
    "other_files": "files of other kinds",
    "sheets": "other sheets, which --sheet would choose",
    "folders": "hidden and generated folders",
    "unmet": "documents that do not meet --where",
    "excluded": "files that are excluded",
    "excluded_links": "links to excluded files",
    "private": "notes marked private or as drafts, which --include-private would read",
    "private_sections": "notes' private sections, which --include-private would read",
    "ignored": "files and folders that ignore files name, which --include-private would read",
    "outside": "symbolic links out of the collection, which --include-private would follow",
    "private_links": "links to private or ignored notes",
    "outputs": "files that linktopics wrote",
    "navigation": "lines of navigation that repeat across pages",
}
PRUNED = {
    "stop_words": "stop words, numbers and single letters",
    "rare_words": "rare words",
    "common_words": "common words",
}


@dataclass
class Tally:
    """How often one thing happened, with the first few cases."""

    what: str
    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, example: str = "", count: int = 1) -> None:
        self.count += count
        if example and len(self.examples) < _EXAMPLES:
            if len(example) > _EXAMPLE_WIDTH:  # The end of a long path says the most.
                example = f"{example[: _EXAMPLE_WIDTH // 2]}…{example[-_EXAMPLE_WIDTH // 2 :]}"
            if example not in self.examples:
                self.examples.append(example)

    def __str__(self) -> str:
        such_as = f" (such as {'; '.join(self.examples[:3])})" if self.examples else ""
        return f"{self.what}: {self.count:,}{such_as}"


@dataclass
class Findings:
    """The account of one reading. `left_out` and `pruned` have the keys of the tables above."""

    formats: list[str] = field(default_factory=list)
    files_read: list[Path] = field(default_factory=list)
    excluded: list[Path] = field(default_factory=list)
    private_places: list[Path] = field(default_factory=list)
    """Ignored files and folders, and symbolic links that lead outside, whether read or not."""
    notes: list[str] = field(default_factory=list)
    """Choices that follow the documented rules: the columns used, a sibling file found."""
    warnings: list[str] = field(default_factory=list)
    """Guesses, and results that look wrong."""
    left_out: dict[str, Tally] = field(default_factory=dict)
    pruned: dict[str, Tally] = field(default_factory=dict)
    encodings: Tally = field(default_factory=lambda: Tally("files"))
    usual: set[str] = field(
        default_factory=lambda: {
            "folders",
            "papers",  # A warning names each.
            "other_files",
            "navigation",
            "unmet",
            "excluded",
            "excluded_links",
            "private",
            "private_sections",
            "private_links",
            "ignored",
            "outside",
            "outputs",
        }
    )
    """The kinds of `left_out` that are no cause for a warning."""
    references: int = 0
    matched_references: dict[str, int] = field(default_factory=dict)
    """How many references of a citation export matched a record, by the method that did it."""

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def add(self, other: "Findings") -> None:
        """Take in the messages of another part's reading, and what it left out."""
        self.notes += [note for note in other.notes if note not in self.notes]
        self.warnings += other.doubts()[: max(_EXAMPLES - len(self.warnings), 0)]
        for kind, tally in other.left_out.items():
            self.leave_out(kind, count=tally.count)
            for example in tally.examples:
                self.left_out[kind].add(example, 0)

    def guess_encoding(self, example: str) -> None:
        self.encodings.add(example)

    def leave_out(self, kind: str, example: str = "", count: int = 1) -> None:
        """Count something that was not read, under a key of `LEFT_OUT`."""
        if count:
            if kind not in self.left_out:
                self.left_out[kind] = Tally(LEFT_OUT[kind])
            self.left_out[kind].add(example, count)

    def exclude(self, path: Path) -> None:
        """Count an excluded file, and remember it so that links to it are not called broken."""
        self.excluded.append(path)
        self.leave_out("excluded", str(path))

    def prune(self, kind: str, words: list[str]) -> None:
        """Record the words that left the vocabulary, under a key of `PRUNED`."""
        if words:
            self.pruned[kind] = Tally(PRUNED[kind], len(words), words[:_EXAMPLES])

    def account(self) -> dict[str, Any]:
        """The reader's part of `Corpus.summary`."""
        return {
            "formats": self.formats,
            "references": self.references,
            "matched_references": sum(self.matched_references.values()),
            "matched_by": self.matched_references,
            "left_out": {kind: vars(tally) for kind, tally in self.left_out.items()},
            "pruned": {kind: vars(tally) for kind, tally in self.pruned.items()},
            "notes": self.notes,
            "warnings": self.doubts(),
        }

    def concerns(self) -> list[str]:
        """The messages that are shown by default: warnings, and unusual things left out."""
        unusual = (tally for kind, tally in self.left_out.items() if kind not in self.usual)
        return [*self.doubts(), *(f"Left out {tally}." for tally in unusual)]

    def remarks(self) -> list[str]:
        """The messages that are shown on request: notes, and usual things left out."""
        usual = (tally for kind, tally in self.left_out.items() if kind in self.usual)
        return [*self.notes, *(f"Left out {tally}." for tally in usual)]

    def doubts(self) -> list[str]:
        """The warnings, with one for all the files whose encoding is in doubt."""
        guessed = (
            f"The encoding is in doubt for {self.encodings}. Save them as UTF-8, or give "
            "--encoding."
        )
        return [guessed, *self.warnings] if self.encodings.count else self.warnings


def shorten(text: str, width: int = 60) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def quoted(text: object) -> str:
    """A user's value as it stands in a message."""
    return f'"{" ".join(shorten(str(text)).split())}"'
