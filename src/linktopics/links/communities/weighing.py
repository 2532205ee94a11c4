"""Whether the weights of the links say more of the communities than the bare links do."""

import math

import numpy as np

from linktopics.base.threads import Map
from linktopics.links.communities.evidence import count_links
from linktopics.links.communities.mixture.observed import Observed
from linktopics.links.communities.starts import views
from linktopics.links.communities.starts.consensus import consensus

_MOST_PIECES = 48


def with_telling_weights(observed: Observed, map_: Map) -> Observed:
    """Weights that have nothing to do with the groups only blur them, and are then set aside.

    Each reading is judged by its evidence for quick cuts of its own, the same for every seed.
    """
    if observed.links.data.max(initial=0) <= 1:
        return observed
    n_pieces = min(math.isqrt(observed.n_documents // 2) + 1, _MOST_PIECES)

    def evidence(reading: Observed) -> float:
        seen = (kind(reading, 0, map_) for kind in (views.linked_together, views.linked_alike))
        cuts = (consensus(view, n_pieces, np.random.default_rng(0), map_, 0.1) for view in seen)
        return max(count_links(reading, cut, int(cut.max()) + 1).evidence for cut in cuts)

    return max(observed, observed.unweighted(), key=evidence)
