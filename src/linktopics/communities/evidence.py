"""A partition's marginal likelihood: how well it predicts each word and link from earlier ones.

Given its community, a document's terms are multinomial and its links are Poisson. The rates are
integrated out under priors that centre on having no communities. How tightly they centre is
learned, so a kind of evidence that says nothing also costs nothing.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.communities.belief_propagation import Beliefs
from linktopics.communities.block_model import BlockCounts, BlockPrior, count_blocks, possible_links
from linktopics.communities.joint_model import Bag, Observed, sum_by_group

SIZE_PRIOR = 1.0
_CLUMP = 6  # about how many words of real text say as much as one independent word
_DOUBT = 1.5  # Links leave no doubt once they gain this many times the cost of stating the labels.
_STRENGTHS = 0.1 * 3.0 ** np.arange(13)  # of a prior, for each term or each pair of communities
_TERMS_PER_TASK = 4_096


class TermCounts(NamedTuple):
    counts: FloatArray  # terms × communities
    totals: FloatArray
    prior: FloatArray  # the Dirichlet parameter of each term
    evidence: float


class LinkCounts(NamedTuple):
    counts: BlockCounts
    prior: BlockPrior
    evidence: float


class Evidence(NamedTuple):
    """log P(terms, links, labels) in its parts, each less that of a single community. In nats."""

    terms: float
    links: float
    labels: float

    @property
    def total(self) -> float:
        return self.terms + self.links + self.labels

    @property
    def beyond_doubt(self) -> float:
        return max(self.links + _DOUBT * self.labels, 0.0)

    @property
    def merit(self) -> float:
        """The total, with more weight on whatever the links prove by themselves.

        A document's words come in clumps, so the multinomial overstates them several times. They
        would otherwise outvote links that show groups beyond doubt.
        """
        return self.total + (_CLUMP - 1) * self.beyond_doubt


def evidence(observed: Observed, labels: IntArray, map_: Map) -> Evidence:
    n_groups = int(labels.max()) + 1
    terms = sum(count_terms(bag, labels, n_groups, map_).evidence for bag in observed.bags)
    return Evidence(terms, count_links(observed, labels, n_groups).evidence, label_evidence(labels))


def label_evidence(labels: IntArray) -> float:
    """Dirichlet-multinomial, with every numbering of the same communities counted as one."""
    sizes = np.bincount(labels)
    sizes = sizes[sizes > 0]
    mass = SIZE_PRIOR * len(sizes)
    each = gammaln(sizes + SIZE_PRIOR) - gammaln(SIZE_PRIOR)
    return float(each.sum() + gammaln(mass) - gammaln(len(labels) + mass) + gammaln(len(sizes) + 1))


def count_terms(bag: Bag, labels: IntArray, n_groups: int, map_: Map) -> TermCounts:
    frequency, nothing = bag.frequency, np.zeros_like(bag.mean)
    counts = sum_by_group(bag.counts, Beliefs.certain(labels), n_groups, nothing, map_)
    totals, radix = np.bincount(labels, bag.lengths, n_groups).astype(float), frequency.max() + 1

    def alike_cells(first: int) -> tuple[IntArray, IntArray]:
        """Those with the same count, of terms that are as frequent, have the same factor."""
        part = counts[first : first + _TERMS_PER_TASK]
        used = np.flatnonzero(part > 0)
        keys = part.take(used).astype(np.int64) * radix + frequency[first + used // part.shape[1]]
        return np.unique(keys, return_counts=True)

    parts = map_(alike_cells, range(0, len(counts), _TERMS_PER_TASK))
    keys, repeats = (np.concatenate(part) for part in zip(*parts, strict=True))
    cells, places = np.unique(keys, return_inverse=True)
    times, count, share = np.bincount(places, repeats), cells // radix, cells % radix / totals.sum()

    def given(strength: float) -> float:
        mass = strength * len(frequency)
        each = gammaln(count + mass * share) - gammaln(mass * share) - count * np.log(share)
        return float(times @ each - (gammaln(totals + mass) - gammaln(mass)).sum())

    strength, best = _best(given)
    return TermCounts(counts, totals, strength * frequency / frequency.mean(), best)


def count_links(observed: Observed, labels: IntArray, n_groups: int) -> LinkCounts:
    counts, directed = count_blocks(observed.graph, labels, n_groups), observed.directed
    shape = n_groups, n_groups
    rows, columns = np.indices(shape).reshape(2, -1) if directed else np.triu_indices(n_groups)
    weight = observed.ends.unit * counts.weight[rows, columns]
    pairs = possible_links(counts.exposure, counts.square, rows, columns, directed)
    density = max(weight.sum(), 1) / max(pairs.sum(), 1.0)
    expected = density * pairs

    def given(a: float) -> float:
        each = gammaln(weight + a) - gammaln(a) - weight * np.log(expected + a)
        return float((each - a * np.log1p(expected / a) + expected).sum())

    a, best = _best(given)
    return LinkCounts(counts, BlockPrior(a, a / density, SIZE_PRIOR), best)


def _best(given: Callable[[float], float]) -> tuple[float, float]:
    """The best of the strengths, and its value. The evidence has a single peak among them."""
    value = cache(lambda place: given(float(_STRENGTHS[place])))
    place = bisect_left(range(len(_STRENGTHS) - 1), True, key=lambda n: value(n) >= value(n + 1))
    return float(_STRENGTHS[place]), value(place)
