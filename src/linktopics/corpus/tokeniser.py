"""From text to word counts."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from linktopics.arrays import Sparse


@dataclass(frozen=True)
class Tokeniser:
    """The settings that split text into words. They are stored with a model."""

    min_length: int = 2

    def count(self, texts: Iterable[str], columns: Mapping[str, int]) -> Sparse:
        """Counts of new texts over a known vocabulary, given as word → column."""
        starts, words = [0], []
        for text in texts:
            found = re.findall(r"\w+", text.casefold())
            words += [columns[w] for w in found if len(w) >= self.min_length and w in columns]
            starts.append(len(words))
        shape = (len(starts) - 1, len(columns))
        counts = sparse.csr_array((np.ones(len(words), np.int32), words, starts), shape=shape)
        counts.sum_duplicates()
        return counts

    def to_tree(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_tree(cls, tree: Mapping[str, Any]) -> Self:
        return cls(**tree)
