"""A partition's marginal likelihood: how well it predicts each word and link from earlier ones.

Given its community, a document's terms are multinomial and its links are Poisson. The rates are
integrated out under priors that centre on having no communities. How tightly they centre is
learned, so a kind of evidence that says nothing also costs nothing.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import kernel
from linktopics.links.blocks.counts import BlockCounts, BlockPrior, count_blocks, possible_links
from linktopics.links.communities.mixture.bags import Bag
from linktopics.links.communities.mixture.observed import Observed

SIZE_PRIOR = 1.0
_CLUMP = 6  # about how many words of real text say as much as one independent word
_DOUBT = 1.5  # Links leave no doubt once they gain this many times the cost of stating the labels.
_STRENGTHS = 0.1 * 3.0 ** np.arange(13)  # of a prior, for each term or each pair of communities


class TermCounts(NamedTuple):
    counts: FloatArray  # communities × terms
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


def evidence(observed: Observed, labels: IntArray) -> Evidence:
    n_groups = int(labels.max()) + 1
    terms = sum(count_terms(bag, labels, n_groups).evidence for bag in observed.bags)
    return Evidence(terms, count_links(observed, labels, n_groups).evidence, label_evidence(labels))


def label_evidence(labels: IntArray) -> float:
    """Dirichlet-multinomial, with every numbering of the same communities counted as one."""
    sizes = np.unique(labels, return_counts=True)[1]
    mass = SIZE_PRIOR * len(sizes)
    each = gammaln(sizes + SIZE_PRIOR) - gammaln(SIZE_PRIOR)
    return float(each.sum() + gammaln(mass) - gammaln(len(labels) + mass) + gammaln(len(sizes) + 1))


def count_terms(bag: Bag, labels: IntArray, n_groups: int) -> TermCounts:
    matrix, counts = bag.counts, np.zeros((n_groups, bag.counts.shape[1]))
    _add_damped(matrix.indptr, matrix.indices, matrix.data, bag.most_terms, labels, counts)
    frequency, totals, (groups, terms) = counts.sum(axis=0), counts.sum(axis=1), counts.nonzero()
    # Cells with the same count, of terms that are as frequent, have the same factor.
    cells, times = np.unique(counts[groups, terms] + 1j * frequency[terms], return_counts=True)
    count, share = cells.real, cells.imag / frequency.sum()

    def given(strength: float) -> float:
        mass = strength * len(frequency)
        each = gammaln(count + mass * share) - gammaln(mass * share) - count * np.log(share)
        return float(times @ each - (gammaln(totals + mass) - gammaln(mass)).sum())

    strength, best = _best(given)
    return TermCounts(counts, strength * frequency / frequency.mean(), best)


def count_links(observed: Observed, labels: IntArray, n_groups: int) -> LinkCounts:
    counts, directed = count_blocks(observed.graph, labels, n_groups), observed.directed
    shape = n_groups, n_groups
    rows, columns = np.indices(shape).reshape(2, -1) if directed else np.triu_indices(n_groups)
    weight = counts.weight[rows, columns]
    pairs = possible_links(counts.exposure, counts.square, rows, columns, directed)
    density = max(weight.sum(), 1) / max(pairs.sum(), 1.0)
    expected = density * pairs

    def given(a: float) -> float:
        each = gammaln(weight + a) - gammaln(a) - weight * np.log(expected + a)
        return float((each - a * np.log1p(expected / a) + expected).sum())

    a, best = _best(given)
    return LinkCounts(counts, BlockPrior(a, a / density, SIZE_PRIOR), best)


def _best(given: Callable[[float], float]) -> tuple[float, float]:
    values = [given(strength) for strength in _STRENGTHS]
    return float(_STRENGTHS[np.argmax(values)]), max(values)


@kernel(allocates=False)
def _add_damped(
    starts: IntArray,
    terms: IntArray,
    counts: IntArray,
    most: int,
    labels: IntArray,
    sums: FloatArray,
) -> None:
    """Sum the counts by label, each as `damped` gives it. A document gives `most` terms at most."""
    for document in range(len(labels)):
        length = starts[document + 1] - starts[document]
        taken = min(length, most)
        for step in range(taken):
            entry = starts[document] + step * length // taken
            left = counts[entry]
            while left:
                sums[labels[document], terms[entry]] += 1.0
                left >>= 1


@kernel(allocates=False)
def pooling_gain(one: FloatArray, other: FloatArray, prior: FloatArray) -> float:
    """The change in the evidence if two communities' terms came from one multinomial."""
    gain, mass, first, second = 0.0, 0.0, 0.0, 0.0
    for term in range(len(prior)):
        a, b, base = one[term], other[term], prior[term]
        mass, first, second = mass + base, first + a, second + b
        if a > 0 and b > 0:
            gain += _overlap(a, b, base)
    return gain - _overlap(first, second, mass)


@kernel(inline=True)
def _overlap(a: float, b: float, base: float) -> float:
    if min(a, b) == 1:
        return math.log1p(max(a, b) / base)
    together = math.lgamma(a + b + base) + math.lgamma(base)
    return together - math.lgamma(a + base) - math.lgamma(b + base)
