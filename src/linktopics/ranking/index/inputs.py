"""What the ranker is told about documents."""

from typing import NamedTuple

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.ranking.index.mentions import Mentions


class OptionalInputs(NamedTuple):
    """What may be known of some documents beyond their words and links, a row for each."""

    titles: Sparse | None = None  # word counts
    embeddings: FloatArray | None = None
    references: Sparse | None = None  # the works that each cites, apart from the documents
    mentions: Mentions | None = None

    def take(self, rows: IntArray) -> "OptionalInputs":
        return OptionalInputs._make(None if part is None else part[rows] for part in self)


NO_OPTIONAL_INPUTS = OptionalInputs()


class Newcomers(NamedTuple):
    """Documents that the fit did not see."""

    counts: Sparse
    out: Sparse  # new × fitted
    into: Sparse  # new × fitted
    among: Sparse  # new × new; never suggested again, and of no other effect
    optional: OptionalInputs = NO_OPTIONAL_INPUTS
    earlier: IntArray | None = None  # the fitted row of each one's earlier version, or -1
