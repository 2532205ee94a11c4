"""A collection as the models see it."""

from dataclasses import dataclass

from linktopics.arrays import Sparse
from linktopics.corpus.tokeniser import Tokeniser


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents in a fixed order, with their word counts and links."""

    ids: list[str]
    titles: list[str]
    vocabulary: list[str]
    counts: Sparse
    """Documents × words, int32."""
    links: Sparse
    """Documents × documents, whole-number weights from row to column, with no self-links."""
    tokeniser: Tokeniser
    """Splits new text as these documents' text was split."""
    texts: list[str] | None = None
    """The raw text, where the files had it."""
    urls: list[str] | None = None
    """An address for each document, or "", where the files had any."""

    def __len__(self) -> int:
        return len(self.ids)
