"""Candidate partitions for a given number of communities, and the choice among them.

EM finds only the optimum nearest its start, and no one start suits every collection. So documents
are embedded in up to four ways. In order of preference, they are near when they have

1. alike text, smoothed over the links: for links that join documents on one subject;
2. alike text: for links that do not;
3. links to each other, or
4. links to the same others: for text that says little.

Consensus k-means makes a start in each, EM refines it, and the evidence compares the results. Near
ties go to the earlier embedding, so that two seeds choose alike.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.sparse_rows import SparseRows, unit_rows
from linktopics.base.subspace import (
    SpectralSettings,
    adjacency_embedding,
    lsa_embedding,
    shared_neighbour_embedding,
)
from linktopics.base.threads import Map
from linktopics.communities.consensus import compact_labels, consensus
from linktopics.communities.evidence import Evidence, evidence
from linktopics.communities.inference import MAX_ITERATIONS, TextWeighting, run_em
from linktopics.communities.joint_model import ObservedData

DEFAULT_WEIGHTING = TextWeighting(text_weight=1.0, centred=True)

# The evidence varies by about this share between starts, so a smaller lead is a tie. It varies
# more where no number of communities stands out. Weak evidence is as noisy as strong, so a lead of
# less than so many nats a document is then a tie too.
TOLERANCE, WIDE_TOLERANCE, _MIN_LEAD = 0.03, 0.12, 1.5
# Smoothing that costs a start this share of its evidence has blurred the subjects, and is dropped.
_MAX_SMOOTHING_LOSS = 1 / 6
_HIGHER_TEXT_WEIGHT, _HIGHEST_TEXT_WEIGHT = 4.0, 16.0
# Another weighting is given up after so many iterations, if this further gain would not save it.
_PREVIEW_ITERATIONS, _LATER_GAIN = 3, 0.05
_SUBSAMPLE = 0.8  # of the documents, for a start that tests the stability of the result

_DIMENSIONS = 48  # Consensus k-means also tries fewer.
_LSA_ITERATIONS = 9  # enough that the last dimensions depend little on the seed
_LSA_SAMPLE = 50_000  # documents
_SPECTRAL = SpectralSettings(_DIMENSIONS, iterations=4, power=4)  # cheap, as these seldom win
_MAX_SMOOTHING_STEPS = 8  # for a graph so sparse that neighbourhoods hardly grow


class Candidate(NamedTuple):
    """A partition, with where it came from and its evidence."""

    embedding: FloatArray  # (n_documents, dimensions)
    start: IntArray  # the labels before EM
    weighting: TextWeighting
    labels: IntArray
    evidence: Evidence


class CandidateSearch:
    """Makes and compares the candidates of one search, which share their embeddings.

    With `keep_number`, no community may empty, because the user gave their number.

    Attributes
    ----------
    tolerance : the share of the evidence within which candidates tie.
    best_for_links : the candidate that explains the links best so far. It is often a start, which
        the text has not yet moved.
    """

    def __init__(
        self, observed: ObservedData, rng: np.random.Generator, map_: Map, keep_number: bool
    ) -> None:
        self.observed, self.map = observed, map_
        self.tolerance = TOLERANCE
        self.best_for_links: Candidate | None = None
        self._rng, self._keep_number, self._min_lead = rng, keep_number, 0.0
        self._text = _text_embedding(observed, self._seed(), map_) if observed.bags else None
        self._by_links: list[FloatArray] | None = None

    def best(self, n_groups: int) -> Candidate:
        """The best partition into `n_groups`, over the embeddings and the text weights."""
        found = [self.tune_text_weight(one) for one in self.from_each_embedding(n_groups)]
        if self._keep_number:  # In one embedding fewer documents may differ than in another.
            most = max(one.labels.max() for one in found)
            found = [one for one in found if one.labels.max() == most]
        if all(one.weighting.text_weight > 1 for one in found):
            # The links have misled, so the embeddings that use them win no ties.
            return max(found, key=lambda one: one.evidence.score)
        return self.tied_for_best(found)[0]

    def from_each_embedding(
        self, n_groups: int, iterations: int = MAX_ITERATIONS, effort: float = 1
    ) -> list[Candidate]:
        """A refined candidate from each promising embedding, in order of preference."""
        observed, has_links = self.observed, self.observed.links.nnz > 0
        embeddings = [] if self._text is None else [self._text]
        if embeddings and has_links:
            embeddings.insert(0, _smooth_over_links(observed, embeddings[0], n_groups, self.map))
        starts = [consensus(one, n_groups, self._rng, self.map, effort) for one in embeddings]
        if has_links:
            known = [self._score(*pair).evidence for pair in zip(embeddings, starts, strict=True)]
            if known and clearly_better(known[1], known[0], _MAX_SMOOTHING_LOSS):
                del embeddings[0], starts[0]
            to_beat = max((one.score for one in known), default=-np.inf)
            for embedding in self._promising_link_embeddings(n_groups, to_beat):
                embeddings.append(embedding)
                starts.append(consensus(embedding, n_groups, self._rng, self.map, effort))
        pairs = zip(embeddings, starts, strict=True)
        return [self.refine(*pair, DEFAULT_WEIGHTING, iterations) for pair in pairs]

    def from_subsample(
        self, candidate: Candidate, n_groups: int, iterations: int, effort: float
    ) -> Candidate:
        """Another candidate of the same kind, started from a part of the documents (Hennig 2007).

        From all of them, even noise would be cut alike twice.
        """
        start = consensus(candidate.embedding, n_groups, self._rng, self.map, effort, _SUBSAMPLE)
        return self.refine(candidate.embedding, start, candidate.weighting, iterations)

    def refine(
        self,
        embedding: FloatArray,
        start: IntArray,
        weighting: TextWeighting = DEFAULT_WEIGHTING,
        iterations: int = MAX_ITERATIONS,
    ) -> Candidate:
        """The candidate that EM reaches from `start`."""
        state = run_em(self.observed, start, weighting, iterations, self.map, self._keep_number)
        scored = self._score(embedding, compact_labels(state.labels))
        return scored._replace(start=start, weighting=weighting)

    def tune_text_weight(self, candidate: Candidate) -> Candidate:
        """Let the text count for more against the links, if that clearly raises the evidence.

        It does where pages link to their owner and not to their like. The links have then misled,
        and a tie goes to the weight that trusts them least.
        """
        has_both = self.observed.bags and self.observed.links.nnz
        if candidate.evidence.link_evidence_margin or not has_both:
            return candidate
        weighting = candidate.weighting._replace(text_weight=_HIGHER_TEXT_WEIGHT)
        higher = self._try_weighting(candidate, weighting, self.tolerance)
        if higher is candidate:
            return candidate
        weighting = weighting._replace(text_weight=_HIGHEST_TEXT_WEIGHT)
        highest = self.refine(candidate.embedding, candidate.start, weighting)
        return self.tied_for_best([highest, higher])[0]

    def tune_centring(self, candidate: Candidate) -> Candidate:
        """Measure directions from zero, and not from the mean document, if that is better.

        Where one group is much the largest, the mean lies inside it, and so splits it.
        """
        if not self.observed.bags:
            return candidate
        margin = self.tolerance - TOLERANCE  # Both have one start, so they differ by no luck.
        return self._try_weighting(candidate, candidate.weighting._replace(centred=False), margin)

    def tied_for_best(self, candidates: list[Candidate]) -> list[Candidate]:
        """Those that the best does not clearly beat, in their order."""
        top = max(candidates, key=lambda one: one.evidence.score).evidence

        def ties(own: Evidence) -> bool:
            is_close = own.total > 0 and top.score - own.score < self._min_lead
            return is_close or not clearly_better(top, own, self.tolerance)

        return [one for one in candidates if ties(one.evidence)]

    def widen_ties(self) -> None:
        """For data in which no number stands out, and so many partitions are about as good."""
        self.tolerance, self._min_lead = WIDE_TOLERANCE, _MIN_LEAD * self.observed.n_documents

    def _score(self, embedding: FloatArray, labels: IntArray) -> Candidate:
        """The candidate of these very labels. It also updates `best_for_links`."""
        found = evidence(self.observed, labels, self.map)
        candidate = Candidate(embedding, labels, DEFAULT_WEIGHTING, labels, found)
        if self.best_for_links is None or found.links > self.best_for_links.evidence.links:
            self.best_for_links = candidate
        return candidate

    def _try_weighting(self, best: Candidate, weighting: TextWeighting, margin: float) -> Candidate:
        """The start of `best` under another weighting, if that is better by `margin`; or `best`."""
        preview = self.refine(best.embedding, best.start, weighting, _PREVIEW_ITERATIONS)
        if not clearly_better(preview.evidence, best.evidence, margin - _LATER_GAIN):
            return best
        other = self.refine(best.embedding, preview.labels, weighting)._replace(start=best.start)
        return other if clearly_better(other.evidence, best.evidence, margin) else best

    def _promising_link_embeddings(self, n_groups: int, to_beat: float) -> list[FloatArray]:
        """Those in which one run of k-means scores above `to_beat`. The others are dropped."""

        def is_promising(embedding: FloatArray) -> bool:
            start = consensus(embedding, n_groups, self._rng, self.map, effort=0)
            return self._score(embedding, start).evidence.score > to_beat

        new = link_embeddings(self.observed, self._seed, self.map)
        self._by_links = list(
            filter(is_promising, new if self._by_links is None else self._by_links)
        )
        return self._by_links

    def _seed(self) -> int:
        return int(self._rng.integers(2**32))


def clearly_better(one: Evidence, other: Evidence, tolerance: float = TOLERANCE) -> bool:
    """Whether `one` leads by more than the share `tolerance` of its score."""
    return one.score - other.score > tolerance * abs(one.score)


def link_embeddings(
    observed: ObservedData, seed: Callable[[], int], map_: Map
) -> Iterator[FloatArray]:
    """The two embeddings of the links alone, each made only when it is asked for."""
    yield adjacency_embedding(observed.links, _SPECTRAL, seed(), map_)
    yield shared_neighbour_embedding(observed.links, observed.directed, _SPECTRAL, seed(), map_)


def _text_embedding(observed: ObservedData, seed: int, map_: Map) -> FloatArray:
    """Latent semantic analysis of the words and the cited works together."""
    vectors, step = [bag.vectors for bag in observed.bags], -(-observed.n_documents // _LSA_SAMPLE)
    return lsa_embedding(vectors, _DIMENSIONS, _LSA_ITERATIONS, seed, map_, step)


def _smooth_over_links(
    observed: ObservedData, points: FloatArray, n_groups: int, map_: Map
) -> FloatArray:
    """Average each point with its neighbours (simple graph convolution, Wu et al. 2019).

    There are as many steps as it takes to reach about as many documents as a community has.
    """
    adjacency = observed.links + observed.links.T + sparse.eye_array(len(points), dtype=np.int32)
    sizes = np.diff(adjacency.indptr)
    mean = SparseRows.of(adjacency)._replace(values=np.repeat(1 / sizes.astype(np.float32), sizes))
    log_growth = math.log(max(sizes.mean() - 1, 1.01))
    steps = math.ceil(math.log(max(len(points) / n_groups, 2)) / log_growth)
    for _ in range(min(steps, _MAX_SMOOTHING_STEPS)):
        points = mean.times(points, map_)
    return unit_rows(points)
