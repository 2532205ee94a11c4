"""All that the communities are found from."""

from copy import copy
from typing import Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.links.blocks.counts import build_graph, exposures
from linktopics.links.communities.mixture.bags import Bag
from linktopics.links.communities.mixture.messages import list_ends

_HEAVIEST = 4  # times the median. One heavy link must not become a community.
_STEPS_TO_MEDIAN = 8


class Observed:
    """`links` have been through `as_modelled`, and `references` is documents × cited works."""

    def __init__(
        self, counts: Sparse, links: Sparse, directed: bool, references: Sparse | None = None
    ) -> None:
        self.n_documents = int(counts.shape[0])
        self._take_links(links, directed)
        self.words = Bag(counts)
        self.references = None if references is None else Bag(references)
        self.bags = [bag for bag in (self.words, self.references) if bag and bag.used.any()]

    def with_links(self, links: Sparse, directed: bool) -> Self:
        other = copy(self)
        other._take_links(links, directed)
        return other

    def _take_links(self, links: Sparse, directed: bool) -> None:
        self.directed, (weights, unit) = directed, _as_evidence(links)
        self.links = sparse.csr_array((weights, links.indices, links.indptr), links.shape)
        self.graph = build_graph(self.links, directed, exposures(self.links, True))
        self.ends = list_ends(self.links, directed, unit)


def _as_evidence(links: Sparse) -> tuple[IntArray, float]:
    """The weights in steps, whatever their scale, and how many links a step is worth.

    A heavy link is one event, and not several. Over their index of dispersion (Wedderburn 1974),
    the weights vary as Poisson counts do, so uneven weights alone make no communities.
    """
    weights, n = links.data, links.shape[0]
    if not links.nnz or weights.min() == weights.max():
        return np.ones_like(weights), 1.0
    median = np.median(weights)
    capped = np.minimum(weights, _HEAVIEST * median)
    steps = np.rint(capped / max(median / _STEPS_TO_MEDIAN, 1)).clip(min=1)
    dispersion = steps @ steps / steps.sum() - steps.sum() / (n * (n - 1))
    return steps.astype(np.int32), 1 / max(float(dispersion), 1.0)
