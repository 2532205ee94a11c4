"""The two ways to hold links out: with their documents, or one by one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.corpus import splits
from linktopics.corpus.corpus import Corpus
from linktopics.evaluation.links import baselines

LINK_FOLDS = 10


@dataclass(frozen=True)
class Trial:
    """One fold. Rows count the training documents first, and then the held-out ones."""

    training: Corpus
    new: Corpus | None  # the held-out documents, without any of their links
    order: IntArray  # each row's place in the whole collection
    hidden: Sparse  # the links to find, in the row of each document that is asked about

    @property
    def known(self) -> Sparse:
        """The pairs that are linked in training."""
        graph = splits.undirected(self.training.links)
        graph.resize(self.hidden.shape)
        return graph

    def baselines(self, counts: Sparse, points: FloatArray | None) -> dict[str, baselines.Scorer]:
        """`counts`, and `points` of sentence embeddings, are those of the whole collection."""
        n_training = len(self.training)
        vectors = baselines.tfidf_vectors(counts[self.order], n_training)
        scorers = {"tfidf": baselines.tfidf(vectors)}
        if self.new is None:
            scorers["adamic_adar"] = baselines.adamic_adar(self.known)
            scorers["pagerank"] = baselines.pagerank(self.known)
        scorers["lsa"] = baselines.lsa(vectors, n_training)
        scorers["degree"] = baselines.degree(self.known)
        if points is not None:
            scorers["embeddings"] = baselines.cosine(points[self.order])
        return scorers


def held_out_documents(corpus: Corpus, folds: IntArray) -> Iterator[Trial]:
    """Each fold's documents keep their text and lose all their links (Yang et al. 2016)."""
    graph = splits.undirected(corpus.links)
    for fold in np.unique(folds):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        order, new = np.concatenate([kept, held]), corpus[held]
        no_rows = sparse.csr_array((len(kept), len(order)), dtype=bool)
        hidden = sparse.vstack([no_rows, graph[held][:, order]], format="csr")
        unlinked = replace(new, links=sparse.csr_array(new.links.shape, dtype=np.int32))
        yield Trial(corpus[kept], unlinked, order, hidden)


def held_out_links(corpus: Corpus, n_trials: int, seed: int) -> Iterator[Trial]:
    """Each trial hides another tenth of the linked pairs, and asks at both their ends."""
    folds = splits.pair_folds(corpus.links, LINK_FOLDS, seed)
    for fold in range(1, n_trials + 1):
        hidden = sparse.csr_array(folds == fold)
        left = splits.split_links(corpus.links, hidden)[0]
        yield Trial(replace(corpus, links=left), None, np.arange(len(corpus)), hidden)
