"""A quick word graph of some documents, such as a topic's or a community's.

It has the default model's pairs, among a few words and with fixed settings. Nothing is normalised
or validated, so only the pairs with clear evidence are kept.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from linktopics.base.arrays import Sparse
from linktopics.base.threads import serial_map
from linktopics.model.words.word_graph import WordGraph, word_graph
from linktopics.words.distribution.field import make_field
from linktopics.words.fitting.candidates import WordPairs
from linktopics.words.fitting.capped import CappedProblem
from linktopics.words.fitting.component import non_empty
from linktopics.words.polya.evidence import weigh_pairs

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
