"""Whether the links' directions and weights say more of the communities than the bare links do."""

import math

import numpy as np
from scipy.special import rel_entr

from linktopics.base.arrays import IntArray
from linktopics.base.threads import Map
from linktopics.links.blocks.counts import as_modelled
from linktopics.links.communities.evidence import count_links
from linktopics.links.communities.mixture.observed import Observed
from linktopics.links.communities.starts import views
from linktopics.links.communities.starts.consensus import consensus

_MOST_PIECES = 48
_EFFORT = 0.1
_DIRECTION_LEADS = 1.1, 0.25  # as a factor, and in nats a document


def clearest_reading(observed: Observed, map_: Map) -> Observed:
    """What has nothing to do with the groups only blurs them, and is set aside."""
    if observed.directed and observed.links.nnz:
        plain = observed.with_links(as_modelled(observed.links, False), False)
        factor, nats = _DIRECTION_LEADS
        to_beat = factor * max(_clarity(plain, map_), 0) + nats * observed.n_documents
        observed = observed if _clarity(observed, map_) > to_beat else plain
    if observed.links.data.max(initial=0) > 1:
        bare = observed.with_links(observed.links.sign(), observed.directed)
        observed = max(observed, bare, key=lambda reading: _clarity(reading, map_))
    return observed


def _clarity(observed: Observed, map_: Map) -> float:
    """The links' evidence for quick cuts of their own, which are the same for every seed."""
    n_pieces = min(math.isqrt(observed.n_documents // 2) + 1, _MOST_PIECES)
    seen = (kind(observed, 0, map_) for kind in (views.linked_together, views.linked_alike))
    cuts = (consensus(view, n_pieces, np.random.default_rng(0), map_, _EFFORT) for view in seen)
    return max(_evidence(observed, cut) for cut in cuts)


def _evidence(observed: Observed, labels: IntArray) -> float:
    """A link and the link back are one event. That some groups cite and others are cited is a
    matter of their roles, and not of their subjects."""
    counts, _, evidence = count_links(observed, labels, int(labels.max()) + 1)
    if not observed.directed:
        return evidence
    links, ends = observed.links, np.array([counts.weight.sum(axis=way) for way in (0, 1)])
    of_roles = observed.ends.unit * rel_entr(ends, ends.mean(axis=0)).sum()
    return float((evidence - of_roles) / (1 + links.minimum(links.T).sum() / links.sum()))
