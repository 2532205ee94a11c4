"""A distribution's pairs as a graph of words."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from linktopics.base.arrays import Sparse
from linktopics.base.threads import serial_map
from linktopics.words.component import non_empty
from linktopics.words.field import PairEvidence, listed, make_field, ranking, upper_pairs
from linktopics.words.presence_distribution import weigh_pairs
from linktopics.words.pseudolikelihood import CappedProblem, WordPairs

# A law's pairs as a reader wants them: by evidence, with a word's own forms set apart.

_SHORTEST_ROOT, _LONGEST_ENDING = 4, 2
_IRREGULAR = (
    "child/children man/men woman/women person/people foot/feet tooth/teeth mouse/mice life/lives "
    "leaf/leaves half/halves index/indices matrix/matrices vertex/vertices appendix/appendices "
    "axis/axes locus/loci corpus/corpora"
)
_PLURALS = dict(pair.split("/") for pair in _IRREGULAR.split())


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
    """Up to `count` pairs of each kind, or all. Without evidence, forms are not set apart."""
    pairs = upper_pairs(phi)
    order = ranking(pairs, evidence, word)
    ends = zip(pairs.row[order].tolist(), pairs.col[order].tolist(), strict=True)
    alike = np.array([bool(evidence) and are_forms(words[a], words[b]) for a, b in ends], bool)
    positive = pairs.data[order] > 0

    def records(places: Any) -> list[LinkedWords]:
        facts = (column[places].tolist() for column in evidence or ())
        return [
            LinkedWords(words[first], words[second], weight, *rest)
            for (first, second, weight), *rest in zip(
                listed(pairs, places, word), *facts, strict=True
            )
        ]

    kinds = (positive & ~alike, ~positive & ~alike, alike)
    return WordGraph(*(records(order[kind][:count]) for kind in kinds))


def are_forms(one: str, other: str) -> bool:
    """Whether they have one English stem or, for other languages, differ in a short ending."""
    if _PLURALS.get(one) == other or _PLURALS.get(other) == one:
        return True
    if one[:2] != other[:2] or not (one + other).isalpha() or not (one + other).islower():
        return False
    root = max(_SHORTEST_ROOT, len(one) - _LONGEST_ENDING, len(other) - _LONGEST_ENDING)
    return one[:root] == other[:root] or _stem(one) == _stem(other)


@lru_cache(1 << 16)
def _stem(word: str) -> str:
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word))


# A quick word graph of some documents, such as a topic's or a community's.
#
# It has the default model's pairs, among a few words and with fixed settings. Nothing is normalised
# or validated, so only the pairs with clear evidence are kept.

_FEWEST_DOCUMENTS = 20
_CAP = 1.0
_FALSE_PAIRS = 0.25  # Of each sign, in a graph of independent words.


def glimpse(counts: Sparse, words: Sequence[str], count: int) -> WordGraph:
    """Up to `count` pairs of each kind. `words` names the columns of `counts`."""
    present = non_empty(counts.sign().astype(np.int64).sorted_indices())
    if present.shape[0] < _FEWEST_DOCUMENTS or len(words) < 2:
        return WordGraph([], [], [])
    pairs = WordPairs(*np.array(np.triu_indices(len(words), 1), np.int32))
    problem = CappedProblem(present, pairs, None, serial_map, distinct=True)
    # The noise in a pair's meetings grows as √n. Fitting it would explain real pairs away.
    theta, phi = problem.solve(np.sqrt(present.shape[0]), _CAP, tolerance=1e-2)
    graph = word_graph(phi, weigh_pairs(make_field(theta, phi), None, present), words, count)
    least = -ndtri(_FALSE_PAIRS / len(pairs.first))
    return WordGraph(*([p for p in kind if (p.evidence or 0) >= least] for kind in graph))
