"""What the words of a document say about its place in the link graph.

A document's *LSA point* is its latent semantic analysis. Its *context* is the smoothed mean of the
LSA points around it in the graph. A ridge regression from words to context then places a document
that has no links yet.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.fields import Array, from_tree, to_tree
from linktopics.base.sparse_rows import Operator, normalise_rows, product, row_sums, word_vectors
from linktopics.base.subspace import principal_axes
from linktopics.base.threads import Map, serial_map, single_threaded_blas, thread_map
from linktopics.corpus.corpus import links_among
from linktopics.corpus.word_forms import truncated_stem
from linktopics.ranking.link_graph import WalkGraph, forest_fire_sample
from linktopics.ranking.sparse_products import compact, masked_product, pattern
from linktopics.topics.fit import LinkFit

# About the hundred that LSA usually has, in whole vector lanes. An index holds three such tables
# with a row for each document, so a very large collection gets half.
_DIMENSIONS, _DIMENSIONS_WHEN_LARGE, _LARGE = 96, 48, 250_000
_SAMPLE_SIZE = 150_000, 15_000_000  # The most documents and tokens, which bound time and memory.
# λ, against rows of unit length: a word must be in several documents to move a prediction. It also
# conditions the system well enough for a few steps of conjugate gradients.
_RIDGE, _RIDGE_STEPS = 3.0, 8
# Gasteiger et al. take ten steps with a restart of 0.1 to 0.2.
_PROPAGATION_STEPS, _RESTART = 8, 0.12
_OWN_SHARE = 0.3  # of a document's own point in its context, which an unlinked one needs
_PRIOR_DOCUMENTS = 3.0  # A word's lift is shrunk as if it had this many more, typical documents.
_LEAST_LIFT = 0.05  # So that a text of only ordinary words does not become a zero vector.
_DOCUMENTS_PER_PIECE = 2_000
_LARGEST_HALF = float(np.finfo(np.float16).max)
_HALF_RANGE = -_LARGEST_HALF, _LARGEST_HALF
_WORD_TABLE = Array(np.float32, "V dimensions", *_HALF_RANGE, stored_as=np.float16)


@dataclass(frozen=True, eq=False)
class WordToGraphProjection:
    """What is learned about each word from the texts and the links together."""

    axes: Annotated[FloatArray, _WORD_TABLE]  # of the LSA
    centre: Annotated[FloatArray, Array(np.float32, "dimensions", *_HALF_RANGE)]
    """The mean of the documents' unit points."""
    ridge: Annotated[FloatArray, _WORD_TABLE]  # from TF-IDF to context
    lift: Annotated[FloatArray, Array(np.float32, "V", *_HALF_RANGE)]  # see `word_lift`
    stems: Annotated[IntArray, Array(np.int32, "V", 0, below="V")]
    """Words that begin alike share a number."""

    @classmethod
    def learn(
        cls,
        counts: Sparse,
        links: Sparse,
        idf: FloatArray,
        stems: IntArray,
        whole: LinkFit,
        map_: Map = serial_map,
    ) -> Self:
        """From a part of a collection. The `whole` decides only the seed and the dimensions."""
        dimensions = _DIMENSIONS if whole.n_documents <= _LARGE else _DIMENSIONS_WHEN_LARGE
        words, graph = compact(word_vectors(counts, idf)), WalkGraph(links)
        operator = Operator(words, map_)
        axes = principal_axes(operator, dimensions, whole.settings.seed)
        points = normalise_rows(product(words, axes, map_))
        centre = points.mean(axis=0)
        contexts = graph_context(_centred(points, centre, words), graph, map_)
        to_context = np.ascontiguousarray(ridge_regression(operator, contexts))
        return cls(axes, centre, to_context, word_lift(words, graph, map_), stems)

    @classmethod
    def of_fit(cls, fit: LinkFit, stems: IntArray, n_jobs: int | None) -> Self:
        """The one that a model keeps. It is rounded as in the file, so saving changes no score."""
        rows = forest_fire_sample(fit.counts, fit.links, *_SAMPLE_SIZE, fit.settings.seed)
        counts, links = fit.counts[rows], links_among(fit.links, rows)
        with single_threaded_blas(), thread_map(n_jobs) as map_:
            exact = cls.learn(counts, links, fit.idf, stems, fit, map_)
        return from_tree(cls, to_tree(exact))

    def lsa(self, words: Sparse) -> FloatArray:
        """From TF-IDF rows, centred unit points of shape (documents, dimensions)."""
        return _centred(normalise_rows(product(words, self.axes)), self.centre, words)

    def reindexed(self, old_columns: IntArray, vocabulary: list[str]) -> Self:
        """For a changed vocabulary, in which a word of the column -1 is new.

        Such a word moves no document, and has the median lift.
        """
        if np.array_equal(old_columns, np.arange(len(self.lift))):
            return self
        is_old = old_columns >= 0
        return replace(
            self,
            axes=self.axes[old_columns] * is_old[:, None],
            ridge=self.ridge[old_columns] * is_old[:, None],
            lift=np.where(is_old, self.lift[old_columns], np.median(self.lift)),
            stems=prefix_stems(vocabulary),
        )


def prefix_stems(vocabulary: list[str]) -> IntArray:
    """Truncation joins most forms of a word, in any language that adds endings."""
    numbers: dict[str, int] = {}
    starts = map(truncated_stem, vocabulary)
    return np.array([numbers.setdefault(start, len(numbers)) for start in starts], np.int32)


def graph_context(points: FloatArray, graph: WalkGraph, map_: Map = serial_map) -> FloatArray:
    """Unit vectors of shape (documents, dimensions): the propagated points of the neighbours."""
    propagated = normalise_rows(graph.propagate(points, _PROPAGATION_STEPS, _RESTART, map_))
    context = product(graph.step, propagated, map_)
    propagated *= _OWN_SHARE
    context += propagated
    return normalise_rows(context)


def ridge_regression(words: Operator, wanted: FloatArray) -> FloatArray:
    """Xᵀ(XXᵀ + λI)⁻¹Y, by conjugate gradients on all the columns of Y at once.

    X is `words`, (documents, words), and Y is `wanted`, (documents, dimensions).
    """

    def column_dots(one: FloatArray, other: FloatArray) -> FloatArray:
        return np.maximum(np.einsum("ij,ij->j", one, other), np.float32(1e-20))

    solution, residual, direction = np.zeros_like(wanted), wanted.copy(), wanted.copy()
    size = column_dots(residual, residual)
    for _ in range(_RIDGE_STEPS):
        image = words.gram_times(direction) + np.float32(_RIDGE) * direction
        length = size / column_dots(direction, image)
        solution += length * direction
        residual -= length * image
        size, before = column_dots(residual, residual), size
        direction = residual + size / before * direction
    return words.transposed_times(solution)


def word_lift(words: Sparse, graph: WalkGraph, map_: Map = serial_map) -> FloatArray:
    """For each word, log(P(a neighbour has it | a document has it) / P(any document has it)).

    It serves as an IDF for links: high for a word that linked documents share beyond chance.
    """
    present, n, mean = pattern(words), words.shape[0], graph.mean

    def shared(first: int) -> FloatArray:
        piece = slice(first, first + _DOCUMENTS_PER_PIECE)
        return masked_product(mean[piece], present, present[piece]).sum(axis=0)

    in_neighbours = np.sum(map_(shared, range(0, n, _DOCUMENTS_PER_PIECE)), axis=0, dtype=float)
    chance = np.maximum(row_sums(present.T), 1) / n
    in_linked = present.T @ (graph.degree > 0).astype(np.float32)
    # A word with few documents is shrunk towards a rate that grows with the root of its chance.
    prior = np.sqrt(chance) * in_neighbours.sum() / max(in_linked @ np.sqrt(chance), 1e-12)
    rate = (in_neighbours + _PRIOR_DOCUMENTS * prior) / (in_linked + _PRIOR_DOCUMENTS)
    return (_LEAST_LIFT + np.log(np.maximum(rate / chance, 1))).astype(np.float32)


def _centred(points: FloatArray, centre: FloatArray, words: Sparse) -> FloatArray:
    points -= centre
    points[np.diff(words.indptr) == 0] = 0
    return normalise_rows(points)
