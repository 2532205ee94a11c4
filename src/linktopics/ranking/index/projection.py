"""What the words of a document say about its place in the link graph.

A document's point is its latent semantic analysis, and its context is the mean point of the
documents around it in the graph. A ridge regression from words to context then places a document
that has no links yet.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.sparse_rows import Operator, product
from linktopics.base.subspace import principal_axes
from linktopics.base.threads import Map, serial_map
from linktopics.ranking.index.graph import WalkGraph
from linktopics.ranking.index.products import masked_product
from linktopics.ranking.index.rows import normalise, pattern, sums
from linktopics.storage import fields

_STEM_LETTERS = 5
_RIDGE = 3.0
_RIDGE_STEPS = 8
_SPREAD_STEPS, _RESTART, _OWN_SHARE = 8, 0.12, 0.3
_PRIOR_DOCUMENTS = 3.0
_DOCUMENTS_PER_PIECE = 2_000
_LARGEST = float(np.finfo(np.float16).max)


@dataclass(frozen=True, eq=False)
class WordToGraphProjection:
    axes: FloatArray  # words × dimensions
    centre: FloatArray  # the mean of the documents' unit points
    ridge: FloatArray  # words × dimensions
    lift: FloatArray  # log of how much likelier a word is in the neighbours of its documents
    stems: IntArray  # words that begin alike share a number

    @classmethod
    def learn(
        cls,
        words: Sparse,
        graph: WalkGraph,
        stems: IntArray,
        dimensions: int,
        seed: int,
        map_: Map,
    ) -> Self:
        operator = Operator(words, map_)
        axes = principal_axes(operator, dimensions, seed)
        points = normalise(product(words, axes, map_))
        centre = points.mean(axis=0)
        contexts = context(_centred(points, centre, words), graph, map_)
        to_context = np.ascontiguousarray(ridge(operator, contexts))
        return cls(axes, centre, to_context, word_lift(words, graph, map_), stems)

    def as_stored(self) -> Self:
        """Rounded as the model file rounds it, so that saving changes no score."""
        halves = self._halves().items()
        return replace(self, **{name: table.astype(np.float32) for name, table in halves})

    def points(self, words: Sparse) -> FloatArray:
        return _centred(normalise(product(words, self.axes)), self.centre, words)

    def to_tree(self) -> dict[str, Any]:
        return {**vars(self), **self._halves()}

    def _halves(self) -> dict[str, Any]:
        return {name: getattr(self, name).astype(np.float16) for name in ("axes", "ridge")}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], n_words: int) -> Self:
        def array(name: str, *shape: int | None) -> FloatArray:
            return fields.array(tree[name], np.float32, shape, -_LARGEST, _LARGEST)

        centre = array("centre", None)
        axes, to_context = (array(name, n_words, len(centre)) for name in ("axes", "ridge"))
        stems = fields.array(tree["stems"], np.int32, (n_words,), 0, n_words - 1)
        return cls(axes, centre, to_context, array("lift", n_words), stems)


def stems_of(vocabulary: list[str]) -> IntArray:
    """Cutting words short joins most of their forms, in any language that adds endings."""
    numbers: dict[str, int] = {}
    starts = (word[:_STEM_LETTERS] if word.isalpha() else word for word in vocabulary)
    return np.array([numbers.setdefault(start, len(numbers)) for start in starts], np.int32)


def context(points: FloatArray, graph: WalkGraph, map_: Map = serial_map) -> FloatArray:
    near = normalise(graph.spread(points, _SPREAD_STEPS, _RESTART, map_))
    around = product(graph.step, near, map_)
    near *= _OWN_SHARE
    around += near
    return normalise(around)


def ridge(words: Operator, wanted: FloatArray, steps: int = _RIDGE_STEPS) -> FloatArray:
    """Xᵀ(XXᵀ + λI)⁻¹Y, by conjugate gradients on all the columns at once."""

    def column_dots(one: FloatArray, other: FloatArray) -> FloatArray:
        return np.maximum(np.einsum("ij,ij->j", one, other), np.float32(1e-20))

    solution, residual, direction = np.zeros_like(wanted), wanted.copy(), wanted.copy()
    size = column_dots(residual, residual)
    for _ in range(steps):
        image = words.gram_times(direction) + np.float32(_RIDGE) * direction
        length = size / column_dots(direction, image)
        solution += length * direction
        residual -= length * image
        size, before = column_dots(residual, residual), size
        direction = residual + size / before * direction
    return words.transposed_times(solution)


def word_lift(words: Sparse, graph: WalkGraph, map_: Map = serial_map) -> FloatArray:
    """Like IDF, but for links: high for a word that linked documents share beyond chance."""
    present, n, mean = pattern(words), words.shape[0], graph.mean

    def shared(first: int) -> FloatArray:
        piece = slice(first, first + _DOCUMENTS_PER_PIECE)
        return masked_product(mean[piece], present, present[piece]).sum(axis=0)

    in_neighbours = np.sum(map_(shared, range(0, n, _DOCUMENTS_PER_PIECE)), axis=0, dtype=float)
    chance = np.maximum(sums(present.T), 1) / n
    in_linked = present.T @ (graph.degree > 0).astype(np.float32)
    # A word with few documents is drawn towards a rate that grows with the root of its chance.
    prior = np.sqrt(chance) * in_neighbours.sum() / max(in_linked @ np.sqrt(chance), 1e-12)
    rate = (in_neighbours + _PRIOR_DOCUMENTS * prior) / (in_linked + _PRIOR_DOCUMENTS)
    return (0.05 + np.log(np.maximum(rate / chance, 1))).astype(np.float32)


def _centred(points: FloatArray, centre: FloatArray, words: Sparse) -> FloatArray:
    points -= centre
    points[np.diff(words.indptr) == 0] = 0
    return normalise(points)
