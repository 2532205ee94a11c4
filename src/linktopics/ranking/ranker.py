"""The ranking stage, as a model file stores it."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.links.fitting.fit import LinkFit
from linktopics.ranking.index.embeddings import FOLDER_VARIABLE, encoder
from linktopics.ranking.index.index import Index
from linktopics.ranking.index.inputs import OptionalInputs
from linktopics.ranking.index.projection import WordToGraphProjection
from linktopics.ranking.network import Network
from linktopics.ranking.signals.versions import NEWEST, SIGNALS
from linktopics.storage import fields

# With fewer links than this, nothing that is learned from them can be told from chance.
FEWEST_LINKS = 30


class StoredEmbeddings(NamedTuple):
    vectors: FloatArray
    digest: str  # of the encoder's file

    def more(self, texts: list[str] | None, n_jobs: int | None) -> FloatArray:
        """The vectors of other documents, from the same encoder."""
        if texts is None:
            raise LinkTopicsError(
                "this model uses sentence embeddings, so new documents must come as text."
            )
        if encoder().digest != self.digest:
            raise LinkTopicsError(
                "this model was fitted with another sentence encoder. Set "
                f"{FOLDER_VARIABLE} as it was for the fit, or fit again."
            )
        return encoder().encode(texts, n_jobs)


@dataclass(frozen=True, eq=False)
class Ranker:
    """The network and its projection are None where the links taught nothing beyond TF-IDF."""

    network: Network | None
    projection: WordToGraphProjection | None
    titles: Sparse | None  # word counts, if the network reads them
    embedded: StoredEmbeddings | None
    n_links: int  # in the fit that the network was trained on
    version: int = NEWEST  # of the signals that the network reads

    def to_tree(self) -> dict[str, Any]:
        embedded = self.embedded and {
            "vectors": self.embedded.vectors.astype(np.float16),
            "digest": self.embedded.digest,
        }
        return {
            "network": self.network and self.network.to_tree(),
            "projection": self.projection and self.projection.to_tree(),
            "titles": self.titles,
            "embedded": embedded,
            "n_links": self.n_links,
            "version": self.version,
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any], fit: LinkFit) -> Self:
        if (version := fields.whole(tree["version"], 1)) not in SIGNALS:
            raise fields.LaterVersionError(
                f"this model's ranker has version {version}, and this linktopics knows up to "
                f"version {NEWEST}."
            )
        network = projection = embedded = None
        if tree["network"] is not None:
            network = Network.from_tree(tree["network"], 1 + fit.settings.directed)
            projection = WordToGraphProjection.from_tree(tree["projection"], fit.counts.shape[1])
        titles = fields.optional(fields.matrix, tree["titles"], np.int32, fit.counts.shape, 1)
        if tree["embedded"] is not None:
            stored, shape = tree["embedded"], (fit.n_documents, None)
            vectors = fields.array(stored["vectors"], np.float32, shape, -1, 1)
            embedded = StoredEmbeddings(vectors, fields.text(stored["digest"]))
        return cls(network, projection, titles, embedded, fields.whole(tree["n_links"]), version)


def index_of(fit: LinkFit, ranker: Ranker | None) -> Index:
    if ranker is None:
        return Index(fit)
    return Index(fit, ranker.projection, optional_inputs(ranker.titles, ranker.embedded))


def optional_inputs(titles: Sparse | None, embedded: StoredEmbeddings | None) -> OptionalInputs:
    return OptionalInputs(titles, embedded.vectors if embedded else None)


def scorer_in_use(fit: LinkFit, ranker: Ranker | None, scorer: str) -> str:
    """`scorer` itself, or what takes the place of a ranker that is not there."""
    if scorer != "ranker" or (ranker and ranker.network):
        return scorer
    return "text" if ranker or fit.links.nnz < FEWEST_LINKS else "model"
