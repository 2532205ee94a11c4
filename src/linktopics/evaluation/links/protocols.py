"""The ways to hold links out: with their documents, one by one, or with the newest documents."""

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
from linktopics.model.literature.citations import years_of
from linktopics.topics.settings import check_count

BOTH = ("documents", "links")
PROTOCOLS = (*BOTH, "time")
LINK_FOLDS = 10
_NEWEST_SHARE = 0.2


@dataclass(frozen=True)
class Trial:
    """One fold. Rows count the training documents first, and then the held-out ones."""

    training: Corpus
    new: Corpus | None  # the held-out documents, without any of their links
    order: IntArray  # each row's place in the whole collection
    hidden: Sparse  # the links to find, in the row of each document that is asked about
    years: FloatArray | None = None  # by row, where only links out to no later year are asked for

    def later(self, row: int) -> IntArray:
        """The rows that this one could not have cited."""
        return (
            np.zeros(0, int) if self.years is None else np.flatnonzero(self.years > self.years[row])
        )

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
    if protocol == "time":
        return [held_out_years(corpus)], 1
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
        yield _without(corpus, kept, held, graph)


def held_out_years(corpus: Corpus) -> Trial:
    """The newest whole years that come nearest to a fifth. A document with none takes no part."""
    years = years_of(corpus._table)
    distinct, sizes = np.unique(years[~np.isnan(years)], return_counts=True)
    if len(distinct) < 2:
        raise LinkTopicsError(
            "the time protocol needs documents of at least two years. Give them a year or a date, "
            "or use another protocol."
        )
    newer = 1 - np.cumsum(sizes)[:-1] / sizes.sum()
    first = distinct[1 + np.abs(newer - _NEWEST_SHARE).argmin()]
    links = corpus.links.astype(bool).tocoo()
    links.data &= years[links.row] >= years[links.col]
    links.eliminate_zeros()
    kept, held = np.flatnonzero(years < first), np.flatnonzero(years >= first)
    trial = _without(_without_inside_references(corpus), kept, held, links.tocsr())
    if not trial.hidden.nnz:
        raise LinkTopicsError(
            f"the documents from {first:.0f} on link to no earlier one, so there is nothing to "
            "find. Check the direction of the links, or use another protocol."
        )
    return replace(trial, years=years[trial.order])


def _without(corpus: Corpus, kept: IntArray, held: IntArray, to_find: Sparse) -> Trial:
    order, new = np.concatenate([kept, held]), corpus[held]
    no_rows = sparse.csr_array((len(kept), len(order)), dtype=bool)
    hidden = sparse.vstack([no_rows, to_find[held][:, order]], format="csr")
    no_links = sparse.csr_array(new.links.shape, dtype=np.int32)
    return Trial(corpus[kept], replace(new, links=no_links, references=None), order, hidden)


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
