"""The ranker: the signals that it reads, what a model file stores of it, and its fallbacks."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from linktopics.base.arrays import Sparse
from linktopics.base.fields import (
    LaterVersionError,
    Matrix,
    Range,
    Rule,
    Scope,
    Tree,
    from_tree,
    require,
    to_tree,
)
from linktopics.corpus.references import References
from linktopics.ranking.embeddings import StoredEmbeddings
from linktopics.ranking.mention_index import Mentions
from linktopics.ranking.network import Network
from linktopics.ranking.projection import WordToGraphProjection
from linktopics.ranking.queries import Queries
from linktopics.ranking.scorer import PairScorer
from linktopics.ranking.search_index import FEWEST_LINKS, Index, SideInformation
from linktopics.ranking.signals.link_signals import (
    COUPLING,
    DEGREE,
    NEIGHBOURS,
    RECIPROCITY,
    SIMILAR_TEXTS,
)
from linktopics.ranking.signals.mention_signals import MENTIONS
from linktopics.ranking.signals.text_signals import MEANING, TITLES, TRAITS, WORDS
from linktopics.ranking.signals.untrained import model_scorer, text_scorer
from linktopics.topics.fit import LinkFit

# The topics and the blocks are not among them: they ranked no better, and would cost a fit of the
# topic model in each round of training.
RANKER_SIGNALS = (
    WORDS,
    SIMILAR_TEXTS,
    NEIGHBOURS,
    DEGREE,
    TRAITS,
    RECIPROCITY,
    TITLES,
    MEANING,
    COUPLING,
    MENTIONS,
)
# Raise it when a feature changes or goes. Older rankers are trained again when they are opened.
RANKER_VERSION = 3

SCORERS = ("ranker", "model", "text")


@dataclass(frozen=True, eq=False)
class Ranker:
    """What a model stores for suggesting links.

    The network and its projection are None where the links taught nothing beyond TF-IDF.
    """

    network: Network | None
    projection: WordToGraphProjection | None
    titles: Annotated[Sparse | None, Matrix(np.int32, "D V", 1)]  # if the network reads them
    n_links: int  # in the fit that the network was trained on
    version: Annotated[int, Range(1)] = RANKER_VERSION
    mentions: Mentions | None = None

    @property
    def is_outdated(self) -> bool:
        """It was stored with other signals, and so must be trained again."""
        return self.version < RANKER_VERSION

    def check_stored(self) -> None:
        require(bool(self.network) == bool(self.projection), "a network has its projection")


class VersionedRanker(Rule):
    """How a ranker is stored. An outdated one keeps only its titles and mentions."""

    def write(self, value: Ranker, scope: Scope) -> Tree:
        return to_tree(value)

    def read(self, stored: Tree, scope: Scope) -> Ranker:
        if (version := from_tree(int, stored["version"])) > RANKER_VERSION:
            raise LaterVersionError(
                f"this model's ranker has version {version}, and this linktopics knows up to "
                f"version {RANKER_VERSION}."
            )
        if version < RANKER_VERSION:
            stored = stored | {"network": None, "projection": None}
        return from_tree(Ranker, stored, **scope)


def index_of(
    fit: LinkFit,
    ranker: Ranker | None,
    embedded: StoredEmbeddings | None,
    references: References | None,
) -> Index:
    """The index of a fitted model's documents."""
    projection, side_info = None, side_information(None, embedded, None)
    if ranker:
        projection = ranker.projection
        side_info = side_information(ranker.titles, embedded, references, ranker.mentions)
    return Index(fit.counts, fit.links, fit.settings.directed, projection, side_info, fit)


def side_information(
    titles: Sparse | None,
    embedded: StoredEmbeddings | None,
    references: References | None,
    mentions: Mentions | None = None,
) -> SideInformation:
    """What the signals read besides words and links.

    References to documents are left out, since they would reveal the links that training hides.
    """
    outside = references.outside if references and references.cites.nnz else None
    return SideInformation(titles, embedded.vectors if embedded else None, outside, mentions)


def scorer_in_use(fit: LinkFit, ranker: Ranker | None, name: str) -> str:
    """`name` itself, or the scorer that takes the place of a ranker that is not there."""
    if name != "ranker" or (ranker and ranker.network):
        return name
    return "text" if ranker or fit.links.nnz < FEWEST_LINKS else "model"


def make_scorer(
    fit: LinkFit, ranker: Ranker | None, name: str, direction: str, trust: float = 0.0
) -> PairScorer[Queries]:
    """One of `SCORERS`. A ranker without a network adds mentions and meaning to TF-IDF."""
    if name == "ranker" and ranker and ranker.network:
        return PairScorer(RANKER_SIGNALS, ranker.network.names, direction, ranker.network)
    if scorer_in_use(fit, ranker, name) == "model":
        return model_scorer(fit, direction)
    if name == "text":
        return text_scorer(direction, with_mentions=False)
    return text_scorer(direction, bool(ranker and ranker.mentions), trust)
