"""Communities as a fit leaves them: how they nest, and how far to believe them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.errors import warn
from linktopics.storage import fields

# Hennig (2007) calls a cluster dissolved at a Jaccard index of a half.
SURVIVES = 0.5
_MOSTLY = 0.6  # of the documents


@dataclass(frozen=True, eq=False)
class Communities:
    levels: IntArray  # documents × levels, the coarsest first; each group lies within one above it
    level: int  # the column that the topics and the link score use
    confidence: FloatArray  # the probability of each document's community
    by_text: BoolArray  # no link or shared reference helped to place the document
    strays: BoolArray  # the document fits no community, and is only in the least unlike it
    stability: FloatArray  # each community's Jaccard index with its best match after another start
    evidence: float  # over a single community, in nats, when they were last searched for
    text_weight: float  # how many times its measured worth the text counted against the links
    centred: bool  # see `Bag.directions`
    changes: int = 0  # documents added, changed or removed since the last search

    @property
    def labels(self) -> IntArray:
        return np.ascontiguousarray(self.levels[:, self.level])

    def warn_if_arbitrary(self) -> None:
        if len(self.stability) > 1 and self.evidence <= 0:
            warn(
                f"{len(self.stability):,} communities explain the words and links no better than "
                "one, so they may be arbitrary. Give no number, and it is found from the data."
            )
        elif (dissolving := np.mean(self.stability[self.labels] < SURVIVES)) > _MOSTLY:
            warn(
                f"{dissolving:.0%} of the documents are in communities that do not survive another "
                "start, so those may be arbitrary. The collection may have fewer, or none."
            )

    def to_tree(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], n_documents: int) -> Self:
        stability = fields.array(tree["stability"], np.float32, (None,), 0, 1)
        levels = fields.array(tree["levels"], np.int32, (n_documents, None), 0, 2**16)
        level = fields.whole(tree["level"], 0, levels.shape[1] - 1)
        fields.require(levels[:, level].max() + 1 == len(stability), "each has its stability")
        for coarse, fine in zip(levels.T, levels.T[1:], strict=False):
            fields.require(np.array_equal(parents(fine, coarse)[fine], coarse), "the levels nest")
        return cls(
            levels,
            level,
            fields.array(tree["confidence"], np.float32, (n_documents,), 0, 1),
            fields.array(tree["by_text"], np.bool_, (n_documents,)),
            fields.array(tree["strays"], np.bool_, (n_documents,)),
            stability,
            fields.number(tree["evidence"]),
            fields.number(tree["text_weight"], 1, 1e3),
            fields.flag(tree["centred"]),
            fields.whole(tree["changes"]),
        )


def parents(fine: IntArray, coarse: IntArray) -> IntArray:
    """The coarse group that each fine one lies in; -1 for a number that is not in use."""
    found = np.full(fine.max() + 1, -1, np.int32)
    found[fine] = coarse
    return found
