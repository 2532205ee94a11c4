"""The ranking stage, as a model file stores it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.references import References
from linktopics.ranking.index.index import Index
from linktopics.ranking.index.inputs import OptionalInputs
from linktopics.ranking.index.mentions import Mentions
from linktopics.ranking.index.projection import WordToGraphProjection
from linktopics.ranking.network import Network
from linktopics.ranking.signals.versions import NEWEST, SIGNALS
from linktopics.ranking.stored_embeddings import StoredEmbeddings
from linktopics.storage import fields
from linktopics.topics.fit import LinkFit

# With fewer links than this, nothing that is learned from them can be told from chance.
FEWEST_LINKS = 30


@dataclass(frozen=True, eq=False)
class Ranker:
    """The network and its projection are None where the links taught nothing beyond TF-IDF."""

    network: Network | None
    projection: WordToGraphProjection | None
    titles: Sparse | None  # word counts, if the network reads them
    embedded: StoredEmbeddings | None
    n_links: int  # in the fit that the network was trained on
    version: int = NEWEST  # of the signals that the network reads
    mentions: Mentions | None = None

    @property
    def is_outdated(self) -> bool:
        """It was stored with other signals, and so must be trained again."""
        return self.version < NEWEST

    def to_tree(self) -> dict[str, Any]:
        return {
            "network": self.network and self.network.to_tree(),
            "projection": self.projection and self.projection.to_tree(),
            "titles": self.titles,
            "embedded": self.embedded and self.embedded.to_tree(),
            "n_links": self.n_links,
            "version": self.version,
            "mentions": self.mentions and self.mentions.to_tree(),
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any], fit: LinkFit) -> Self:
        if (version := fields.whole(tree["version"], 1)) not in SIGNALS:
            raise fields.LaterVersionError(
                f"this model's ranker has version {version}, and this linktopics knows up to "
                f"version {NEWEST}."
            )
        network = projection = None
        if tree["network"] is not None:
            network = Network.from_tree(tree["network"], 1 + fit.settings.directed)
            projection = WordToGraphProjection.from_tree(tree["projection"], fit.counts.shape[1])
        titles = fields.optional(fields.matrix, tree["titles"], np.int32, fit.counts.shape, 1)
        embedded = fields.optional(StoredEmbeddings.from_tree, tree["embedded"], fit.n_documents)
        mentions = fields.optional(Mentions.from_tree, tree["mentions"], *fit.counts.shape)
        n_links = fields.whole(tree["n_links"])
        return cls(network, projection, titles, embedded, n_links, version, mentions)


def index_of(fit: LinkFit, ranker: Ranker | None, references: References | None) -> Index:
    projection = ranker.projection if ranker else None
    optional = OptionalInputs()
    if ranker:
        optional = optional_inputs(ranker.titles, ranker.embedded, references, ranker.mentions)
    return Index(fit.counts, fit.links, fit.settings.directed, projection, optional, fit)


def optional_inputs(
    titles: Sparse | None,
    embedded: StoredEmbeddings | None,
    references: References | None,
    mentions: Mentions | None = None,
) -> OptionalInputs:
    """A reference to a document would give away the links that a rehearsal hides."""
    outside = references.outside if references and references.cites.nnz else None
    return OptionalInputs(titles, embedded.vectors if embedded else None, outside, mentions)


def check_takes_own_embeddings(ranker: Ranker | None) -> None:
    if not (ranker and ranker.embedded and ranker.embedded.digest is None):
        raise LinkTopicsError(
            "this model was not fitted with your own embeddings, so it cannot use them. Leave "
            "embeddings= out, or give them to fit as well."
        )


def scorer_in_use(fit: LinkFit, ranker: Ranker | None, scorer: str) -> str:
    """`scorer` itself, or what takes the place of a ranker that is not there."""
    if scorer != "ranker" or (ranker and ranker.network):
        return scorer
    return "text" if ranker or fit.links.nnz < FEWEST_LINKS else "model"
