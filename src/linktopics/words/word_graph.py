"""Φ as a graph of words, with the evidence for each pair.

The cap makes the largest weights all alike, so they are a poor ranking. `pair_evidence` takes each
pair out of the model in turn, and compares the documents that hold both words with the number that
the rest of the model expects. `word_graph` lists the pairs by that evidence, and sets apart those
that are two forms of one word.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri, rel_entr

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import SparseRows
from linktopics.base.threads import serial_map
from linktopics.corpus.word_forms import are_forms
from linktopics.words.distribution import (
    Field,
    PairEvidence,
    add_row,
    lengths_of,
    make_field,
    non_empty,
    pair_weight,
    to_rows,
    to_square,
)
from linktopics.words.pseudolikelihood import CappedProblem, PairIndices

_NEWTON_STEPS = 30  # a safety limit
# For a quick graph, which has fixed settings and no validation:
_MIN_DOCUMENTS = 20  # with fewer, no pair has clear evidence
_CAP = 1.0  # nothing is normalised, so a loose cap is safe
_FALSE_PAIRS = 0.25  # expected of each sign, in a graph of independent words


class WordPair(NamedTuple):
    """Two words, as column numbers, and their entry of Φ."""

    first: int
    second: int
    weight: float  # Φ: positive if the words attract each other, negative if they exclude.


class LinkedWords(NamedTuple):
    """Two words. The last four fields are None unless the default method fitted them."""

    first: str
    second: str
    weight: float  # Their entry of Φ.
    together: int | None = None  # Documents with both.
    expected: float | None = None  # As many as the documents' other words lead one to expect.
    chance: float | None = None  # As many as there would be, were the two independent.
    evidence: float | None = None  # Standard deviations between `together` and `expected`.


class WordGraph(NamedTuple):
    """Each list has its strongest pair first."""

    positive: list[LinkedWords]  # They attract each other, given the other words.
    negative: list[LinkedWords]  # They exclude each other, given the other words.
    forms: list[LinkedWords]  # Two forms of one word, such as "link" and "links".


def word_graph(
    phi: Sparse,
    evidence: PairEvidence | None,
    words: Sequence[str],
    count: int | None,
    word: int | None = None,
) -> WordGraph:
    """The strongest `count` pairs of each kind, or all of them if `count` is None.

    `words` names the columns of Φ, and `word` keeps one column's pairs. Without `evidence`, pairs
    are ranked by weight and forms are not set apart.
    """
    pairs = _upper_pairs(phi)
    order = _ranking(pairs, evidence, word)
    ends = zip(pairs.row[order].tolist(), pairs.col[order].tolist(), strict=True)
    alike = np.array([bool(evidence) and are_forms(words[a], words[b]) for a, b in ends], bool)
    positive = pairs.data[order] > 0

    def records(places: Any) -> list[LinkedWords]:
        facts = (column[places].tolist() for column in evidence or ())
        return [
            LinkedWords(words[first], words[second], weight, *rest)
            for (first, second, weight), *rest in zip(
                _as_word_pairs(pairs, places, word), *facts, strict=True
            )
        ]

    kinds = (positive & ~alike, ~positive & ~alike, alike)
    return WordGraph(*(records(order[kind][:count]) for kind in kinds))


def strongest_pairs(
    phi: Sparse, evidence: PairEvidence | None, count: int | None, word: int | None = None
) -> list[WordPair]:
    """`count` positive pairs, then `count` negative, each strongest first. None gives them all."""
    pairs = _upper_pairs(phi)
    order = _ranking(pairs, evidence, word)
    positive = pairs.data[order] > 0
    return _as_word_pairs(
        pairs, np.concatenate([order[positive][:count], order[~positive][:count]]), word
    )


def glimpse(counts: Sparse, words: Sequence[str], count: int) -> WordGraph:
    """A quick graph of a few words in some documents, such as a topic's or a community's.

    It has the default model's pairs, with fixed settings. Nothing is normalised or validated, so
    only pairs with clear evidence are kept, up to `count` of each kind. `words` names the columns
    of `counts`.
    """
    present = non_empty(counts.sign().astype(np.int64).sorted_indices())
    if present.shape[0] < _MIN_DOCUMENTS or len(words) < 2:
        return WordGraph([], [], [])
    pairs = PairIndices(*np.array(np.triu_indices(len(words), 1), np.int32))
    problem = CappedProblem(present, pairs, None, serial_map, distinct=True)
    # The noise in a pair's co-occurrences grows as √n. Fitting it would explain real pairs away.
    theta, phi = problem.solve(np.sqrt(present.shape[0]), _CAP, tolerance=1e-2)
    graph = word_graph(phi, pair_evidence(make_field(theta, phi), None, present), words, count)
    least = -ndtri(_FALSE_PAIRS / len(pairs.first))
    return WordGraph(*([p for p in kind if (p.evidence or 0) >= least] for kind in graph))


def _upper_pairs(phi: Sparse) -> sparse.coo_array:
    """Each pair once, by its first word and then its second."""
    return sparse.triu(phi, k=1, format="coo")


def _ranking(pairs: sparse.coo_array, evidence: PairEvidence | None, word: int | None) -> IntArray:
    """The indices of all `pairs`, or of `word`'s, by their evidence if known, else by weight."""
    strengths = np.abs(pairs.data) if evidence is None else evidence.evidence
    order = np.argsort(-strengths, kind="stable")
    return order if word is None else order[((pairs.row == word) | (pairs.col == word))[order]]


def _as_word_pairs(pairs: sparse.coo_array, places: IntArray, word: int | None) -> list[WordPair]:
    """The pairs at the indices `places`, with `word` first in each that has it."""
    ends = np.array([pairs.row[places], pairs.col[places]])
    firsts, seconds = np.where(ends[1] == word, ends[::-1], ends).tolist()
    return list(map(WordPair, firsts, seconds, pairs.data[places].tolist()))


def pair_evidence(field: Field, length_scale: float | None, present: Sparse) -> PairEvidence:
    """How strongly the sets of words in `present` bear out each pair, given their other words.

    The evidence is the root of the binomial deviance, averaged over a pair's two directions. It is
    0 where the documents disagree with the pair's sign.
    """
    phi = to_square(field.phi)
    upper = _upper_pairs(phi)
    if not upper.nnz:
        return PairEvidence(np.zeros(0, np.int64), *np.zeros((3, 0)))
    weights = pair_weight(lengths_of(present), length_scale)
    absent = 1 - present.sum(axis=0) / (present.shape[0] + 1)
    seen, predicted = (
        sparse.csr_array((values, phi.indices, phi.indptr), phi.shape)
        for values in _cooccurrences(field, to_rows(present), weights, absent)
    )
    ends = np.array([upper.row, upper.col])
    holding, together = present.sum(axis=0)[ends], seen[ends[0], ends[1]]
    expected = np.array([predicted[ends[0], ends[1]], predicted[ends[1], ends[0]]])
    expected = expected.clip(1e-3, np.maximum(holding - 1e-3, 1e-3))
    # Yates's half a document keeps two co-occurrences of two rare words from leading the list.
    corrected = together - np.clip(together - expected, -0.5, 0.5)
    deviance = rel_entr(corrected, expected) + rel_entr(holding - corrected, holding - expected)
    deviance /= absent[ends]  # Each word's own total is known, which leaves less room to differ.
    mean = expected.mean(axis=0)
    evidence = np.sqrt(deviance.sum(axis=0).clip(0)) * (upper.data * (together - mean) > 0)
    chance = holding.prod(axis=0) / present.shape[0]
    return PairEvidence(together.astype(np.int64), mean, chance, evidence)


@kernel
def _cooccurrences(
    field: Field, documents: SparseRows, weights: FloatArray, absent: FloatArray
) -> FloatArray:
    """For each entry (s, t) of Φ, the documents with s that have t, and that would without Φ_st.

    Returns (2, n_entries). `weights` is each document's ω, and `absent` each word's share of
    documents without it. The pair's mean effect stays in the model, so that t is as common overall
    as it was. What the model misses of t's own total is no evidence for a pair, so it is shared
    out among the documents by their variances.
    """
    theta, phi = field
    cooccurrences, variances = np.zeros((2, len(phi.values))), np.zeros(len(phi.values))
    odds, present = np.empty(len(theta)), np.zeros(len(theta))
    missed, spreads = np.zeros(len(theta)), np.zeros(len(theta))  # Of each word's total.
    for document, weight in enumerate(weights):
        words = documents.columns[documents.starts[document] : documents.starts[document + 1]]
        for word in range(len(theta)):  # A slice's assignment takes seconds to compile.
            odds[word] = theta[word]
        for word in words:
            add_row(phi, word, 2 * weight, odds)
            present[word] = 1.0
        for word in range(len(odds)):
            odds[word] = math.exp(min(max(odds[word], -200.0), 200.0))
        fugacity = _fugacity(odds, len(words))
        for word in range(len(odds)):
            chance = fugacity * odds[word] / (1 + fugacity * odds[word])
            missed[word] += present[word] - chance
            spreads[word] += chance / (1 + fugacity * odds[word])
        for word in words:
            # Given this word, the others share one place fewer.
            room = (len(words) - 1) / (len(words) - 1 + 1 / (1 + fugacity * odds[word]))
            for entry in range(phi.starts[word], phi.starts[word + 1]):
                other = phi.columns[entry]
                pair_term = 2 * weight * phi.values[entry] * absent[word]
                without = room * fugacity * odds[other] * math.exp(-pair_term)
                cooccurrences[0, entry] += present[other]
                cooccurrences[1, entry] += without / (1 + without)
                variances[entry] += without / (1 + without) ** 2
        present[:] = 0.0
    for entry in range(len(variances)):
        other = phi.columns[entry]
        cooccurrences[1, entry] += missed[other] * min(
            variances[entry] / (spreads[other] + 1e-300), 1.0
        )
    return cooccurrences


@kernel(inline=True)
def _fugacity(odds: FloatArray, size: int) -> float:
    """The factor on the odds at which `size` words are expected, by Newton's method from 0."""
    fugacity = 0.0
    for _ in range(_NEWTON_STEPS):
        total, slope = 0.0, 0.0
        for word in range(len(odds)):
            absent = 1 / (1 + fugacity * odds[word])
            total, slope = total + 1 - absent, slope + odds[word] * absent * absent
        if size - total < 1e-3 * size:
            break
        fugacity += (size - total) / slope
    return fugacity
