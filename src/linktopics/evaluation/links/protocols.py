"""The two ways to hold links out: with their documents, or one by one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.checks import check_choice
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus import splits
from linktopics.corpus.corpus import Corpus
from linktopics.evaluation.links import baselines
from linktopics.links.fitting.settings import check_count

PROTOCOLS = ("documents", "links")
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

    def run(self, direction: str, queries: IntArray, links: Sparse) -> BoolArray:
        """Which hidden links of the queries run out of them, or in, in the whole collection."""
        hidden = self.hidden[queries]
        own, other = self.order[queries].repeat(np.diff(hidden.indptr)), self.order[hidden.indices]
        return (links[own, other] if direction == "out" else links[other, own]) != 0

    def baselines(
        self, counts: Sparse, points: FloatArray | None, direction: str = "both"
    ) -> dict[str, baselines.Scorer]:
        """`counts`, and `points` of embeddings, are those of the whole collection.

        In one direction, a target's degree counts only its links of the kind that is asked for.
        """
        links = self.training.links
        ends = {"out": links.T, "in": links, "both": self.known}[direction].tocsr()
        degrees = np.pad(np.diff(ends.indptr), (0, len(self.order) - ends.shape[0]))
        n_training = len(self.training)
        vectors = baselines.tfidf_vectors(counts[self.order], n_training)
        scorers = {"tfidf": baselines.tfidf(vectors)}
        if self.new is None:
            scorers["adamic_adar"] = baselines.adamic_adar(self.known)
            scorers["pagerank"] = baselines.pagerank(self.known)
        scorers["lsa"] = baselines.lsa(vectors, n_training)
        scorers["degree"] = baselines.degree(degrees)
        scorers["spread_tfidf"] = baselines.spread_tfidf(vectors, self.known, degrees)
        if points is not None:
            scorers["embeddings"] = baselines.cosine(points[self.order])
        return scorers


def make_trials(
    corpus: Corpus, protocol: str, folds: IntArray | int, seed: int
) -> tuple[Iterable[Trial], int]:
    check_choice("protocol", protocol, PROTOCOLS)
    if not corpus.links.nnz:
        raise LinkTopicsError("the collection has no links to hold out. Give some with --links.")
    if protocol == "links":
        check_count("the number of trials", folds, LINK_FOLDS)
        return held_out_links(corpus, int(folds), seed), int(folds)
    if np.ndim(folds) == 0:
        check_count("the number of folds", folds, 1_000)
        folds = splits.random_folds(len(corpus), int(folds), seed)
    folds = np.asarray(folds)
    if folds.shape != (len(corpus),) or len(np.unique(folds)) < 2:
        raise LinkTopicsError("use at least two folds, and give each document one of them.")
    return held_out_documents(corpus, folds), len(np.unique(folds))


def held_out_documents(corpus: Corpus, folds: IntArray) -> Iterator[Trial]:
    """Each fold's documents keep their text and lose all their links (Yang et al. 2016)."""
    corpus, graph = _without_inside_references(corpus), splits.undirected(corpus.links)
    for fold in np.unique(folds):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        order, new = np.concatenate([kept, held]), corpus[held]
        no_rows = sparse.csr_array((len(kept), len(order)), dtype=bool)
        hidden = sparse.vstack([no_rows, graph[held][:, order]], format="csr")
        unlinked = replace(new, links=sparse.csr_array(new.links.shape, dtype=np.int32))
        yield Trial(corpus[kept], unlinked, order, hidden)


def held_out_links(corpus: Corpus, n_trials: int, seed: int) -> Iterator[Trial]:
    """Each trial hides another tenth of the linked pairs, and asks at both their ends."""
    corpus = _without_inside_references(corpus)
    folds = splits.pair_folds(corpus.links, LINK_FOLDS, seed)
    for fold in range(1, n_trials + 1):
        hidden = sparse.csr_array(folds == fold)
        left = splits.split_links(corpus.links, hidden)[0]
        yield Trial(replace(corpus, links=left), None, np.arange(len(corpus)), hidden)


def _without_inside_references(corpus: Corpus) -> Corpus:
    """A reference to another document would give a hidden link away."""
    references = corpus.references
    return replace(corpus, references=references and replace(references, cites=references.outside))
