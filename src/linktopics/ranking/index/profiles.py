"""Documents as the ranker sees them. Each view is built when it is first needed, and kept."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.links.fitting.fit import LinkFit, ScoredDocuments
from linktopics.links.topics.weights.word_vectors import inverse_document_frequency, word_vectors
from linktopics.ranking.index.graph import Adjacency, WalkGraph
from linktopics.ranking.index.products import add_dots, narrow, strongest, top_product
from linktopics.ranking.index.rows import (
    dots,
    normalise,
    padded,
    pattern,
    shares,
    sums,
    unit_rows,
    unpadded,
    with_values,
)
from linktopics.ranking.index.space import WordToGraphProjection, context

NEAREST = 200
_SEEDS, _RANKED = 30, 100
_ROUNDING = np.float32(1e-5)
_SATURATION, _LENGTH_SHARE = 1.5, 0.75  # BM25's k₁ and b


class TitlesAndEmbeddings(NamedTuple):
    """What the ranker may know of some documents beyond their words and links."""

    titles: Sparse | None = None  # word counts
    embeddings: FloatArray | None = None

    def take(self, rows: IntArray) -> "TitlesAndEmbeddings":
        return TitlesAndEmbeddings(*(None if part is None else part[rows] for part in self))


NO_EXTRAS = TitlesAndEmbeddings()


class Newcomers(NamedTuple):
    """Documents that the fit did not see."""

    counts: Sparse
    out: Sparse  # new × fitted
    into: Sparse  # new × fitted
    among: Sparse  # new × new; never suggested again, and of no other effect
    extras: TitlesAndEmbeddings = NO_EXTRAS
    earlier: IntArray | None = None  # the fitted row of each one's earlier version, or -1


class Nearest(NamedTuple):
    """The fitted documents with the most similar words, the nearest first."""

    rows: IntArray
    cosines: FloatArray

    def ahead_of(self, cosines: FloatArray) -> FloatArray:
        """For each query's cosines, how many of its nearest documents are clearly nearer."""
        rows = zip(-self.cosines[:, :_RANKED], -cosines - _ROUNDING, strict=True)
        counts = np.array([np.searchsorted(own, asked) for own, asked in rows], np.float32)
        return np.where(cosines > 0, counts, np.float32(_RANKED))

    def seeds(self, n_fitted: int) -> Sparse:
        """Where a walk over the graph starts for a document that has only its text."""
        return shares(unpadded(self.rows[:, :_SEEDS], self.cosines[:, :_SEEDS] ** 3, n_fitted))


class Profiles:
    """What fitted and new documents have in common. `first` is the row of the first of them."""

    first: int
    index: "Index"
    counts: Sparse
    links: Adjacency
    extras: TitlesAndEmbeddings

    def __len__(self) -> int:
        return int(self.counts.shape[0])

    @cached_property
    def documents(self) -> ScoredDocuments:
        raise NotImplementedError

    @cached_property
    def context(self) -> FloatArray:
        raise NotImplementedError

    @cached_property
    def words(self) -> Sparse:
        """Sublinear TF-IDF of unit length."""
        return narrow(word_vectors(self.counts, self.index.fit.idf))

    @cached_property
    def repeated_words(self) -> Sparse:
        """Linear TF-IDF, in which what a long document keeps saying stands out."""
        return unit_rows(self._weighted(self.counts.data, self.index.fit.idf))

    @cached_property
    def rare_words(self) -> Sparse:
        return unit_rows(self._weighted(self.words.data, self.index.fit.idf))

    @cached_property
    def stems(self) -> Sparse:
        counts = self.counts @ self.index.stem_of_word
        return narrow(word_vectors(counts, self.index.stem_idf))

    @cached_property
    def linking_words(self) -> Sparse:
        """Weighted by their lift, in place of IDF."""
        return unit_rows(
            self._weighted(self.words.data, self.index.space.lift / self.index.fit.idf)
        )

    @cached_property
    def key_words(self) -> Sparse:
        """Shares that lie mostly on the few words that mark a document."""
        return shares(with_values(self.words, np.square(np.square(self.words.data))))

    @cached_property
    def present_words(self) -> Sparse:
        return pattern(self.words)

    @cached_property
    def stressed_words(self) -> Sparse:
        """From 0 to 1, by how often a word is used for the document's length, as in BM25."""
        counts, lengths = self.counts, sums(self.counts) / self.index.mean_length
        half = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * lengths)
        times = counts.data.astype(np.float32)
        return narrow(
            with_values(counts, times / (times + np.repeat(half, np.diff(counts.indptr))))
        )

    @cached_property
    def title_words(self) -> Sparse:
        """IDF of unit length. A document that came without a title has an empty row."""
        titles = self.extras.titles
        if titles is None:
            titles = sparse.csr_array(self.counts.shape, dtype=np.int32)
        return narrow(unit_rows(with_values(titles, self.index.fit.idf[titles.indices])))

    @cached_property
    def title_shares(self) -> Sparse:
        return shares(self.title_words)

    @cached_property
    def topic_roots(self) -> Sparse:
        return with_values(self.documents.topics, np.sqrt(self.documents.topics.data))

    @cached_property
    def points(self) -> FloatArray:
        return self.index.space.points(self.words)

    @cached_property
    def expected(self) -> FloatArray:
        """The context that the words predict."""
        return normalise(self.words @ self.index.space.ridge)

    @cached_property
    def traits(self) -> dict[str, FloatArray]:
        """One number for each document."""
        index, links = self.index, self.links
        predicted = self.words @ index.space.ridge
        traits = {
            "new": np.full(len(self), float(self is not index)),
            "length": np.log1p(np.diff(self.words.indptr)),
            "titled": np.diff(self.title_words.indptr) > 0,
            "commonness": self.words @ index.mean_words,
            "degree": np.log1p(links.degree),
            "unlinked": links.degree == 0,
            "out_degree": np.log1p(np.diff(links.out.indptr)),
            "in_degree": np.log1p(np.diff(links.into.indptr)),
            "neighbour_degree": links.mean @ np.log1p(index.links.degree),
            "like_neighbours": dots(self.points, links.mean @ index.points),
            "certainty": np.sqrt(dots(predicted, predicted)),
            "as_expected": dots(self.expected, self.context),
        }
        return {name: values.astype(np.float32) for name, values in traits.items()}

    def fitted_rows(self, rows: IntArray) -> IntArray:
        """Where these documents, or earlier versions of them, are in the fit; -1 if nowhere."""
        return rows

    def nearest(self, rows: IntArray) -> Nearest:
        words, index = self.words[rows], self.index
        found, rough = padded(top_product(words, index.by_word, NEAREST))
        cosines = np.zeros(found.shape, np.float32)
        add_dots(words, index.words, found, 0, cosines)  # The search may pass over common words.
        cosines[(rough == 0) | (found == self.fitted_rows(rows)[:, None])] = 0
        order = np.lexsort((found, -cosines))
        return Nearest(np.take_along_axis(found, order, 1), np.take_along_axis(cosines, order, 1))

    @cached_property
    def by_word(self) -> Sparse:
        return narrow(self.words.T.tocsr())

    def _weighted(self, values: FloatArray, weights: FloatArray) -> Sparse:
        return with_values(self.words, values * weights.astype(np.float32)[self.words.indices])


class Index(Profiles):
    """The fitted documents. Without a space, only the model's score and TF-IDF can be had."""

    links: WalkGraph

    def __init__(
        self,
        fit: LinkFit,
        space: WordToGraphProjection | None = None,
        extras: TitlesAndEmbeddings = NO_EXTRAS,
    ) -> None:
        self.fit, self._space, self.extras = fit, space, extras
        self.first, self.counts = 0, fit.counts
        self.links = WalkGraph(fit.links)

    @property
    def index(self) -> "Index":  # type: ignore[override]
        return self

    @property
    def space(self) -> WordToGraphProjection:
        assert self._space is not None
        return self._space

    @cached_property
    def documents(self) -> ScoredDocuments:
        return ScoredDocuments(*map(narrow, self.fit.documents))

    @cached_property
    def words(self) -> Sparse:
        return self.documents.words if self.fit.settings.hyper.tuned else super().words

    @cached_property
    def context(self) -> FloatArray:
        return context(self.points, self.links)

    @cached_property
    def stem_of_word(self) -> Sparse:
        n = len(self.space.stems)
        parts = np.ones(n, np.int32), self.space.stems, np.arange(n + 1, dtype=np.int32)
        return sparse.csr_array(parts, (n, n))

    @cached_property
    def stem_idf(self) -> FloatArray:
        return inverse_document_frequency(self.counts @ self.stem_of_word)

    @cached_property
    def mean_length(self) -> float:
        return float(self.counts.data.sum(dtype=np.int64)) / len(self)

    @cached_property
    def mean_words(self) -> FloatArray:
        return sums(self.words.T) / len(self)

    @cached_property
    def leaders(self) -> tuple[Sparse, Sparse]:
        """The best linked documents of each block and of each topic, as weights."""
        fame = np.sqrt(self.links.degree + 0.1)
        groups = (self.documents.blocks, self.documents.topics)
        members = (narrow(group.T.tocsr()) for group in groups)
        blocks, topics = (with_values(m, m.data * fame[m.indices]) for m in members)
        return strongest(blocks, NEAREST), strongest(topics, NEAREST)

    @cached_property
    def by_degree(self) -> IntArray:
        return np.argsort(-self.links.degree, kind="stable")


class NewProfiles(Profiles):
    def __init__(self, index: Index, new: Newcomers) -> None:
        self.index, self.first, self.counts = index, len(index), new.counts
        self.extras = new.extras
        self.earlier = np.full(len(self), -1) if new.earlier is None else new.earlier
        self.links = Adjacency(new.out, new.into)
        self.among = WalkGraph(new.among)

    def fitted_rows(self, rows: IntArray) -> IntArray:
        return self.earlier[rows]

    @cached_property
    def documents(self) -> ScoredDocuments:
        inferred = self.index.fit.infer(self.counts, self.links.both)
        return ScoredDocuments(*map(narrow, inferred.documents))

    @cached_property
    def context(self) -> FloatArray:
        return normalise(self.expected + self.links.mean @ self.index.context)

    @cached_property
    def stand_ins(self) -> Sparse:
        """The fitted documents that take a new one's place in the graph."""
        return self.nearest(np.arange(len(self))).seeds(len(self.index))
