"""The pseudo-likelihood of eq 9: each token's probability given the rest of its document."""

import math
from functools import partial

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map
from linktopics.words.distribution.field import (
    Field,
    Rows,
    add_row,
    lengths_of,
    pair_weight,
    to_rows,
)
from linktopics.words.fitting.candidates import WordPairs

LARGEST_ENTRY = 8.0  # Of |Φ|, for `_exp`.
_CHUNKS, _CELLS_A_CHUNK = 8, 8_000


class Pseudolikelihood:
    """−log pseudo-likelihood as a function of θ and of Φ's entries for `pairs`.

    With `distinct`, the documents are sets: a word can be replaced only by one that is absent.
    """

    def __init__(
        self,
        counts: Sparse,
        pairs: WordPairs,
        length_scale: float | None,
        run: Map,
        distinct: bool = False,
    ) -> None:
        self._run, self._pairs, self._n_words = run, pairs, counts.shape[1]
        numbers = np.arange(1, len(pairs.first) + 1, dtype=np.int32)
        upper = sparse.csr_array((numbers, pairs), shape=(self._n_words,) * 2)
        both = upper + upper.T
        self._pattern, self._pair_of_entry = to_rows(both), both.data - 1
        weights = pair_weight(lengths_of(counts), length_scale)
        # The chunks depend on the data alone, so sums are the same on any number of threads.
        step = min(_CHUNKS, 1 + counts.nnz // _CELLS_A_CHUNK)
        self._chunks = [
            (to_rows(counts[first::step]), weights[first::step].copy(), distinct)
            for first in range(min(step, len(weights)))
        ]

    def phi(self, entries: FloatArray) -> Rows:
        return self._pattern._replace(values=entries[self._pair_of_entry])

    def __call__(
        self, theta: FloatArray, entries: FloatArray
    ) -> tuple[float, FloatArray, FloatArray]:
        """The loss, and its gradients in θ and in the entries."""
        parts = self._run(partial(_chunk_loss, Field(theta, self.phi(entries))), self._chunks)
        loss, by_theta, by_entry = (np.sum(terms, axis=0) for terms in zip(*parts, strict=True))
        return (
            loss,
            by_theta,
            np.bincount(self._pair_of_entry, by_entry, len(entries)).astype(float),
        )


def _chunk_loss(
    field: Field, chunk: tuple[Rows, FloatArray, bool]
) -> tuple[float, FloatArray, FloatArray]:
    n_words, n_entries = len(field.theta), len(field.phi.values)
    by_theta, by_entry = np.zeros(n_words), np.zeros(n_entries)
    return _loss(field, *chunk, np.empty((4, n_words)), by_theta, by_entry), by_theta, by_entry


@kernel(inline=True)
def _exp(power: float) -> float:
    """e^power for |power| ≤ 16, in arithmetic that vectorises."""
    x = power / 32
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    for _ in range(5):
        y *= y
    return y


@kernel(allocates=False)
def _loss(
    field: Field,
    documents: Rows,
    weights: FloatArray,
    distinct: bool,
    room: FloatArray,
    by_theta: FloatArray,
    by_entry: FloatArray,
) -> float:
    """Taking a token out changes only its neighbours' odds, so one softmax serves a document."""
    theta, phi = field
    loss, logits, odds, expected, changes = 0.0, room[0], room[1], room[2], room[3]
    for document in range(len(weights)):
        weight = weights[document]
        cells = range(documents.starts[document], documents.starts[document + 1])
        for word in range(len(theta)):
            logits[word], expected[word] = theta[word], 0.0
        for cell in cells:
            add_row(phi, documents.columns[cell], 2 * weight * documents.values[cell], logits)
        top, total, common = -np.inf, 0.0, 0.0
        for word in range(len(theta)):
            top = max(top, logits[word])
        for word in range(len(theta)):
            odds[word] = math.exp(max(logits[word] - top, -600.0))
        if distinct:
            for cell in cells:
                odds[documents.columns[cell]] = 0.0
        for word in range(len(theta)):
            total += odds[word]
        for cell in cells:
            word, count = documents.columns[cell], documents.values[cell]
            rest = total + _take_out(phi, word, 2 * weight, odds, changes)
            if distinct:  # The word that is taken out is absent too.
                own = math.exp(max(logits[word] - top, -600.0))
                rest = max(rest, 0.0) + own
                expected[word] += own / rest
            loss += count * (math.log(rest) + top - logits[word])
            common += count / rest
            _credit(phi, word, 2 * weight, count / rest, odds, changes, expected, by_entry)
        for word in range(len(theta)):
            expected[word] += common * odds[word]
        for cell in cells:
            expected[documents.columns[cell]] -= documents.values[cell]
        for word in range(len(theta)):
            by_theta[word] += expected[word]
        for cell in cells:
            word, times = documents.columns[cell], 2 * weight * documents.values[cell]
            for entry in range(phi.starts[word], phi.starts[word + 1]):
                by_entry[entry] += times * expected[phi.columns[entry]]
    return loss


@kernel(inline=True)
def _take_out(phi: Rows, word: int, scale: float, odds: FloatArray, changes: FloatArray) -> float:
    """How its neighbours' odds change without one token of `word`, and the sum of that."""
    first, end = phi.starts[word], phi.starts[word + 1]
    values, columns = phi.values[first:end], phi.columns[first:end]
    for place in range(len(values)):
        changes[place] = _exp(-scale * values[place]) - 1.0
    total = 0.0
    for place in range(len(values)):
        changes[place] *= odds[columns[place]]
        total += changes[place]
    return total


@kernel(inline=True)
def _credit(
    phi: Rows,
    word: int,
    scale: float,
    share: float,
    odds: FloatArray,
    changes: FloatArray,
    expected: FloatArray,
    by_entry: FloatArray,
) -> None:
    """Add the changes to the expected counts, and take the token's own pull off the gradient."""
    first, end = phi.starts[word], phi.starts[word + 1]
    columns, gradient = phi.columns[first:end], by_entry[first:end]
    for place in range(len(columns)):
        expected[columns[place]] += share * changes[place]
        gradient[place] -= scale * share * (odds[columns[place]] + changes[place])
