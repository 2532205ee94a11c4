"""All that the communities are found from."""

from scipy import sparse

from linktopics.base.arrays import Sparse
from linktopics.links.blocks.counts import build_graph, exposures
from linktopics.links.communities.mixture.bags import Bag, damped
from linktopics.links.communities.mixture.messages import list_ends


class Observed:
    """`links` have been through `as_modelled`, and `references` is documents × cited works."""

    def __init__(
        self, counts: Sparse, links: Sparse, directed: bool, references: Sparse | None = None
    ) -> None:
        self.n_documents, self.directed = int(counts.shape[0]), directed
        self.links = sparse.csr_array(
            (damped(links.data), links.indices, links.indptr), links.shape
        )
        self.graph = build_graph(self.links, directed, exposures(self.links, True))
        self.ends = list_ends(self.links, directed)
        self.words = Bag(counts)
        self.references = None if references is None else Bag(references)
        self.bags = [bag for bag in (self.words, self.references) if bag and bag.used.any()]
