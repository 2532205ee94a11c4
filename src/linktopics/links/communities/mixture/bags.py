"""Words, or cited works, as evidence of a document's community.

Each community is a direction among unit TF-IDF vectors, as in a mixture of von Mises-Fisher
distributions (Banerjee, Dhillon, Ghosh and Sra 2005).
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.links.communities.mixture.beliefs import Beliefs
from linktopics.links.topics.weights.word_vectors import inverse_document_frequency, word_vectors

# Communities that never overlap would otherwise get an infinite concentration.
_LEAST_VARIANCE = 1e-5


class Directions(NamedTuple):
    sums: FloatArray  # terms × communities: the members' vectors, weighted by their chances
    squares: FloatArray  # the squared length of each sum
    origin: FloatArray  # the point that the vectors are taken from


class Bag:
    """Documents × terms. A term of one document alone joins it to nothing, and is left out."""

    def __init__(self, counts: Sparse) -> None:
        frequency = np.zeros(counts.shape[1], np.int64)
        np.add.at(frequency, counts.indices, 1)
        self.counts = counts if frequency.min(initial=2) > 1 else counts[:, frequency > 1]
        self.vectors = word_vectors(self.counts, inverse_document_frequency(self.counts))
        lengths = np.diff(self.counts.indptr)
        self.used: BoolArray = lengths > 0
        # In the evidence, a few very long documents must not decide for all the others.
        self.most_terms = 2 * int(np.median(lengths[self.used])) if self.used.any() else 0
        self.mean = (self.used / np.float32(max(self.used.sum(), 1))) @ self.vectors
        self._towards_mean = self.vectors @ self.mean

    def directions(self, beliefs: Beliefs, n_groups: int, centred: bool) -> Directions:
        """Seen from the collection's mean if `centred`, and otherwise from zero."""
        vectors, origin = self.vectors, self.mean * np.float32(centred)
        sums = np.zeros((vectors.shape[1], n_groups), np.float32)
        _add_vectors(vectors.indptr, vectors.indices, vectors.data, beliefs, sums)
        sums -= np.outer(origin, beliefs.take(self.used).sizes(n_groups).astype(np.float32))
        return Directions(sums, np.einsum("vl,vl->l", sums, sums), origin)

    def similarities(self, rows: slice, directions: Directions, own: FloatArray) -> FloatArray:
        """How far each document reaches in the direction of each community's other members.

        `own` holds the chances with which the documents went into `directions`. Left in, its own
        words would hold each document wherever it began.
        """
        sums, squares, origin = directions
        products = _rows(self.vectors, rows) @ sums - origin @ sums
        itself = own
        if origin.any():
            itself = own * (1 - 2 * self._towards_mean[rows, None] + origin @ origin)
        lengths = np.sqrt(np.maximum(squares - own * (2 * products - itself), 0.01))
        return (products - itself) / lengths * self.used[rows, None]


def moments(similarities: FloatArray, chances: FloatArray) -> FloatArray:
    """Sums of 1, δ and δ² over community l's members, for their lead δ over community k."""
    weighted = chances * similarities
    size = np.broadcast_to(chances.sum(axis=0)[:, None], (chances.shape[1],) * 2)
    firsts, seconds = chances.T @ similarities, chances.T @ similarities**2
    squares = np.diag(seconds)[:, None] - 2 * weighted.T @ similarities + seconds
    return np.array([size, np.diag(firsts)[:, None] - firsts, squares], np.float64)


def concentration(summed: FloatArray) -> float:
    """How many nats a unit of cosine is worth, from the `moments` of all the documents.

    If a lead δ is normal with mean ±μ and variance σ², the log odds are 2μδ / σ². This is measured
    along the directions that tell communities apart, so words that come together count once.
    """
    size, sums, squares = summed
    lead = sums / np.maximum(size, 1e-9)
    variance = squares / np.maximum(size, 1e-9) - lead**2
    pairs = size * size.T * (1 - np.eye(len(size)))
    if not pairs.any():
        return 0.0
    mean_lead, mean_variance = (np.average(cells, weights=pairs) for cells in (lead, variance))
    return max(2 * float(mean_lead) / max(float(mean_variance), _LEAST_VARIANCE), 0.0)


def _rows(matrix: Sparse, rows: slice) -> Sparse:
    """`matrix[rows]`, without SciPy's pass over the entries."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    span = slice(starts[0], starts[-1])
    parts = matrix.data[span], matrix.indices[span], starts - starts[0]
    return sparse.csr_array(parts, (len(starts) - 1, matrix.shape[1]))


@kernel(allocates=False)
def _add_vectors(
    starts: IntArray, terms: IntArray, values: FloatArray, beliefs: Beliefs, sums: FloatArray
) -> None:
    for document in range(len(starts) - 1):
        for place in range(beliefs.groups.shape[1]):
            group, chance = beliefs.groups[document, place], beliefs.chances[document, place]
            if chance > 0:
                for entry in range(starts[document], starts[document + 1]):
                    sums[terms[entry], group] += chance * values[entry]
