"""How much has changed since the sampler last went over the whole collection."""

from typing import Any, NamedTuple, Self

import numpy as np

from linktopics.base.arrays import BoolArray
from linktopics.storage import fields

MOST_SHARE = 0.1
"""Beyond this, the whole collection is sampled again."""


class Backlog(NamedTuple):
    share: float  # of the tokens, links or documents, whichever each update changed most, summed
    placed: BoolArray  # the documents whose communities were chosen by a patch

    @classmethod
    def from_tree(cls, tree: dict[str, Any], n_documents: int) -> Self:
        placed = fields.array(tree["placed"], np.bool_, (n_documents,))
        return cls(fields.number(tree["share"], 0, 1), placed)
