"""The first step of a fit: the communities, which then shape the topics and the link score."""

from linktopics.base.arrays import Sparse
from linktopics.base.threads import Map
from linktopics.links.blocks.counts import as_modelled
from linktopics.links.communities.communities import Communities
from linktopics.links.communities.continuing import continued
from linktopics.links.communities.mixture.observed import Observed
from linktopics.links.communities.reading import clearest_reading
from linktopics.links.communities.search import find_communities
from linktopics.links.fitting.continuation import EarlierFit
from linktopics.links.fitting.settings import Settings
from linktopics.links.fitting.state import Purpose, generator


def fit_communities(
    counts: Sparse,
    links: Sparse,
    references: Sparse | None,
    settings: Settings,
    map_: Map,
    earlier: EarlierFit | None = None,
) -> Communities:
    directed = settings.directed
    observed = Observed(counts, as_modelled(links, directed), directed, references)
    observed = clearest_reading(observed, map_)
    how = observed, settings.n_blocks, generator(settings.seed, Purpose.COMMUNITIES), map_
    if earlier and earlier.fit.communities:
        return continued(earlier.fit.communities, earlier.old_rows, *how)
    return find_communities(*how)
