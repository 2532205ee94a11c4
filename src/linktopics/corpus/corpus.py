"""A collection as the models see it."""

from dataclasses import dataclass, field

from linktopics.base.arrays import Sparse
from linktopics.corpus.table import DocumentTable, Metadata
from linktopics.corpus.text.tokeniser import Tokeniser


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents in a fixed order, with their word counts and links."""

    ids: list[str]
    titles: list[str]
    """A document without a title has its id here."""
    vocabulary: list[str]
    counts: Sparse
    """Documents × words, int32."""
    links: Sparse
    """Documents × documents, whole-number weights from row to column, with no self-links."""
    tokeniser: Tokeniser
    """Splits new text as these documents' text was split."""
    texts: list[str] | None = None
    """The text that was counted, title included, where the files had text."""
    urls: list[str] | None = None
    """A web address for each document, or "", where the files had any."""
    outside_links: list[tuple[str, str, int]] = field(default_factory=list)
    """Source id, target id and weight of the links with an end in `read_corpus`'s `known_ids`."""
    own_links: bool = False
    """Each document listed its outgoing links itself, as notes and pages do."""
    numbered: bool = False
    """The ids are only positions: the files had none, and no `first_id` was chosen."""
    metadata: Metadata = field(default_factory=dict)
    """Name → one value a document, None where it is unknown."""

    @property
    def _table(self) -> DocumentTable:
        return DocumentTable(self.ids, self.titles, self.urls, self.metadata)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return (
            f"<Corpus: {len(self):,} documents, {len(self.vocabulary):,} words, "
            f"{self.links.nnz:,} links>"
        )
