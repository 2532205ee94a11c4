"""The evidence for a partition: its marginal likelihood, by which partitions are compared.

Given its community, a document's terms are multinomial, its embedding is normal, and its links are
Poisson with a rate for each pair of communities. The parameters are integrated out under conjugate
priors whose means are those of a single community. The strength of each prior is chosen by
empirical Bayes, so data that say nothing of the communities also cost nothing.

All values are log Bayes factors against a single community, in nats.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.communities.belief_propagation import Beliefs
from linktopics.communities.block_model import (
    BlockCounts,
    BlockPrior,
    count_blocks,
    possible_links,
)
from linktopics.communities.joint_model import BagOfTerms, Embeddings, ObservedData, sum_by_group

_SIZE_PRIOR = 1.0  # a uniform Dirichlet prior on the communities' sizes
_BURSTINESS = 6  # about how many words of real text say as much as one independent word
# Links prove groups once they gain this many times the cost of the labels. Labels that were fitted
# to random links gain up to about their cost.
_PROOF_FACTOR = 1.5
# Links that are more dispersed follow something other than blocks. Planted blocks reach 2, through
# their few misplaced documents; a wiki has 3 to 14.
_MAX_DISPERSION = 2.5
_CLEAR_GAIN = 0.03  # of the evidence, which varies by about this share between starts
_PRIOR_STRENGTHS = 0.1 * 3.0 ** np.arange(13)  # from vague, to nearly fixed at the prior's mean
_MIN_SCATTER = 0.05  # of the total, so that identical embeddings have a finite evidence
_TERMS_PER_TASK = 4_096


class Evidence(NamedTuple):
    """log P(text, links, labels), in its three parts, and how far the links' part is overstated."""

    text: float
    links: float
    labels: float  # never positive: the cost of stating the partition
    link_dispersion: float  # about how many links say as much as one independent link

    @property
    def total(self) -> float:
        return self.text + self.links + self.labels

    def clearly_beats(self, other: "Evidence") -> bool:
        return self.score - other.score > _CLEAR_GAIN * abs(self.score)

    @property
    def link_evidence_margin(self) -> float:
        """By how much the links alone prove the groups; 0 if they do not."""
        if self.link_dispersion > _MAX_DISPERSION:
            return 0.0
        return max(self.links + _PROOF_FACTOR * self.labels, 0.0)

    @property
    def score(self) -> float:
        """What the search maximises: the total, corrected for data that are not independent.

        The multinomial overstates words several times over. So what the links prove alone counts
        as many times too, or the words would outvote it. Overdispersed links prove nothing, and
        are discounted in proportion, or a dense enough graph would outvote any text.
        """
        overstated = self.links * max(1 - _MAX_DISPERSION / self.link_dispersion, 0.0)
        return self.total - overstated + (_BURSTINESS - 1) * self.link_evidence_margin


class TermCounts(NamedTuple):
    counts: FloatArray  # (n_terms, padded L)
    totals: FloatArray  # (L,)
    prior: FloatArray  # (n_terms,), the Dirichlet parameters
    evidence: float


class EmbeddingSums(NamedTuple):
    sums: FloatArray  # (L, dimensions), from the mean, in standard deviations
    sizes: FloatArray  # (L,)
    prior: float  # the prior on each mean counts as so many documents
    evidence: float


class LinkCounts(NamedTuple):
    counts: BlockCounts
    prior: BlockPrior
    evidence: float


def evidence(observed: ObservedData, labels: IntArray, map_: Map) -> Evidence:
    """The evidence for `labels`, (n_documents,)."""
    n_groups = int(labels.max()) + 1
    text = sum(summarise(view, labels, n_groups, map_).evidence for view in observed.views)
    links = count_links(observed, labels, n_groups).evidence
    return Evidence(text, links, _label_evidence(labels), link_dispersion(observed, labels))


def summarise(
    view: BagOfTerms | Embeddings, labels: IntArray, n_groups: int, map_: Map
) -> TermCounts | EmbeddingSums:
    """A view's sufficient statistics for each community, and its evidence."""
    if isinstance(view, Embeddings):
        return sum_embeddings(view, labels, n_groups, map_)
    return count_terms(view, labels, n_groups, map_)


def count_terms(bag: BagOfTerms, labels: IntArray, n_groups: int, map_: Map) -> TermCounts:
    """Each community's term counts, with their best prior and Dirichlet-multinomial evidence."""
    frequency, origin = bag.frequency, np.zeros_like(bag.mean)
    counts = sum_by_group(bag.counts, Beliefs.from_labels(labels), n_groups, origin, map_)
    totals, radix = np.bincount(labels, bag.lengths, n_groups).astype(float), frequency.max() + 1

    # A cell's factor depends only on its count and its term's frequency. Few such pairs occur, so
    # they are tallied once, and each strength of the prior is then cheap to try.
    def tally_cells(first: int) -> tuple[IntArray, IntArray]:
        part = counts[first : first + _TERMS_PER_TASK]
        used = np.flatnonzero(part > 0)
        keys = part.take(used).astype(np.int64) * radix + frequency[first + used // part.shape[1]]
        return np.unique(keys, return_counts=True)

    parts = map_(tally_cells, range(0, len(counts), _TERMS_PER_TASK))
    keys, repeats = (np.concatenate(part) for part in zip(*parts, strict=True))
    cells, places = np.unique(keys, return_inverse=True)
    times, count, share = np.bincount(places, repeats), cells // radix, cells % radix / totals.sum()

    def evidence_at(strength: float) -> float:
        mass = strength * len(frequency)
        each = gammaln(count + mass * share) - gammaln(mass * share) - count * np.log(share)
        return float(times @ each - (gammaln(totals + mass) - gammaln(mass)).sum())

    strength, best = _best_prior_strength(evidence_at)
    return TermCounts(counts, totals, strength * frequency / frequency.mean(), best)


def sum_embeddings(view: Embeddings, labels: IntArray, n_groups: int, map_: Map) -> EmbeddingSums:
    """Each community's sum, with the best prior and the evidence of a spherical normal model."""
    sums = sum_by_group(view.rows, Beliefs.from_labels(labels), n_groups, view.mean, map_)
    sums = sums.T[:n_groups].astype(float)
    sizes = np.bincount(labels, view.has_vector, n_groups).astype(float)
    scatter = sizes.sum() * max(1 - float(view.mean @ view.mean), _MIN_SCATTER)
    sums /= np.sqrt(scatter / sizes.sum() / sums.shape[1])
    strength, best = _best_prior_strength(lambda prior: normal_evidence(sums, sizes, prior).sum())
    return EmbeddingSums(sums, sizes, strength, best)


def normal_evidence(sums: FloatArray, sizes: FloatArray, prior: float) -> FloatArray:
    """For each group of points with unit variance: a mean from N(0, 1 / prior), against 0."""
    fit = (sums**2).sum(axis=1) / (sizes + prior)
    return (fit - sums.shape[1] * np.log1p(sizes / prior)) / 2


def count_links(observed: ObservedData, labels: IntArray, n_groups: int) -> LinkCounts:
    """The links between communities, with their best prior and Gamma-Poisson evidence."""
    counts, directed = count_blocks(observed.graph, labels, n_groups), observed.directed
    shape = n_groups, n_groups
    rows, columns = np.indices(shape).reshape(2, -1) if directed else np.triu_indices(n_groups)
    weight = observed.edges.unit * counts.weight[rows, columns]
    pairs = possible_links(counts.exposure, counts.square, rows, columns, directed)
    density = max(weight.sum(), 1) / max(pairs.sum(), 1.0)
    expected = density * pairs

    def evidence_at(a: float) -> float:
        each = gammaln(weight + a) - gammaln(a) - weight * np.log(expected + a)
        return float((each - a * np.log1p(expected / a) + expected).sum())

    a, best = _best_prior_strength(evidence_at)
    return LinkCounts(counts, BlockPrior(a, a / density, _SIZE_PRIOR), best)


def link_dispersion(observed: ObservedData, labels: IntArray) -> float:
    """How much more a document's links vary over the communities than the block model allows.

    The model draws each link's far community independently. In real collections a document that
    links to one country links to its neighbours too. This is the design effect (Kish 1965): the
    squared error of each document's counts, over the multinomial's variance. It is at least 1.
    """
    n, linked = len(labels), observed.links.sign()
    members = sparse.csr_array((np.ones(n), labels, np.arange(n + 1)))
    counts, degrees = linked @ members, np.diff(linked.indptr).astype(float)
    between = (members.T @ counts).toarray()
    shares = between / np.maximum(between.sum(axis=1, keepdims=True), 1)
    purity = (shares**2).sum(axis=1)[labels]
    products = ((members.multiply(degrees[:, None]).T @ counts).toarray() * shares).sum()
    error = counts.data @ counts.data - 2 * products + degrees**2 @ purity
    return max(float(error / max(degrees @ (1 - purity), 1.0)), 1.0)


def gammaln(values: Any) -> Any:
    """log Γ. Importing it by name would load `scipy.special` whenever a model is opened."""
    return scipy.special.gammaln(values)


def _label_evidence(labels: IntArray) -> float:
    """Dirichlet-multinomial, with every numbering of the same communities counted as one."""
    sizes = np.bincount(labels)
    sizes = sizes[sizes > 0]
    mass = _SIZE_PRIOR * len(sizes)
    each = gammaln(sizes + _SIZE_PRIOR) - gammaln(_SIZE_PRIOR)
    return float(each.sum() + gammaln(mass) - gammaln(len(labels) + mass) + gammaln(len(sizes) + 1))


def _best_prior_strength(evidence_at: Callable[[float], float]) -> tuple[float, float]:
    """The best strength and its evidence, by bisection: the evidence has a single peak."""
    value = cache(lambda place: evidence_at(float(_PRIOR_STRENGTHS[place])))
    places = range(len(_PRIOR_STRENGTHS) - 1)
    best = bisect_left(places, True, key=lambda place: value(place) >= value(place + 1))
    return float(_PRIOR_STRENGTHS[best]), value(best)
