"""The best partition for a given number of communities.

EM finds only the optimum nearest its start, and no one start suits every collection. So the
documents are laid out as points in several ways. They are near when they have

1. alike text;
2. alike text, smoothed over the links: for links that join documents on one subject;
3. links to each other, or
4. links to the same others: for text that says little.

Consensus k-means makes a start in each layout. One rule, the highest evidence, then chooses among
the starts, and among the weightings of the text with which EM refines the chosen one.

One run of k-means depends much on its seed. In `consensus` (Fred and Jain 2005) each run votes for
the pairs of points that it puts together, and the points are then clustered by those votes, the
co-association matrix. That raises the ARI between two seeds' communities from .77 to .97.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kmeans import best_kmeans_run, centroids, group_sums, kmeans, nearest_centre
from linktopics.base.sparse_rows import Operator, SparseRows, unit_rows
from linktopics.base.subspace import (
    SpectralSettings,
    adjacency_embedding,
    leading_eigenvectors,
    lsa_embedding,
    shared_neighbour_embedding,
)
from linktopics.base.threads import Map
from linktopics.communities.evidence import Evidence, evidence
from linktopics.communities.inference import MAX_ITERATIONS, TextWeighting, run_em
from linktopics.communities.joint_model import (
    BagOfTerms,
    Embeddings,
    ObservedData,
    on_principal_axes,
)

# Where the text leads, all of a typical document's links weigh as a quarter of one link.
_LEAD_PER_LINK, _LEAD_RANGE = 4, (16, 1_000)
_SUBSAMPLE = 0.8  # of the documents, for a start that tests the stability of the result

_DIMENSIONS = 48  # Consensus k-means also tries fewer.
_LSA_ITERATIONS = 9  # enough that the last dimensions depend little on the seed
_LSA_SAMPLE = 50_000  # documents
_SPECTRAL = SpectralSettings(_DIMENSIONS, iterations=4, power=4)  # cheap, as these seldom win
_MAX_SMOOTHING_STEPS = 8  # for a graph so sparse that neighbourhoods hardly grow

# Only a sample votes: this many points for each group, within the range.
_POINTS_PER_GROUP, _SAMPLE_RANGE = 100, (8_000, 20_000)
# Points × groups × runs. Small collections, whose runs vary most, thus get the most runs.
_BUDGET, _RUNS_RANGE = 10_000_000, (8, 400)
_MAX_BATCHES = 16
# The votes have a wide gap in their spectrum, so few iterations and extra dimensions are enough.
_SPECTRAL_ITERATIONS, _EXTRA_DIMENSIONS = 3, 4
_SPECTRAL_RUNS_RANGE = 2, 64  # of k-means on the votes' eigenvectors
_MIN_DISTINCT = 0.01  # a squared distance. One run that separates two points adds up to 2.
_ROWS_PER_TASK = 8_192


class Candidate(NamedTuple):
    """A partition, with where it came from and its evidence."""

    points: FloatArray  # (n_documents, dimensions), the layout in which it began
    labels: IntArray
    evidence: Evidence
    weighting: TextWeighting = TextWeighting()


class CandidateSearch:
    """Makes and compares the candidates of one search, which share their layouts.

    With `keep_number`, no community may empty, because the user gave their number.
    """

    def __init__(
        self, observed: ObservedData, rng: np.random.Generator, map_: Map, keep_number: bool
    ) -> None:
        self.observed, self.map = observed, map_
        self._rng, self._keep_number = rng, keep_number
        self._by_text = _text_layouts(observed, self._seed(), map_)
        self._by_links = list(link_layouts(observed, self._seed, map_))

    def starts(self, n_groups: int, effort: float = 1) -> list[Candidate]:
        """A partition from each layout; `effort` is that of `consensus`."""

        def start(points: FloatArray, effort: float) -> Candidate:
            return self.candidate(points, consensus(points, n_groups, self._rng, self.map, effort))

        found = [start(points, effort) for points in self._by_text]
        if found and self.observed.links.nnz:
            smoothed = _smooth_over_links(self.observed, best_of(found).points, n_groups, self.map)
            found.append(start(smoothed, effort))
        # The links alone seldom win, so a single run of k-means must show promise first.
        to_beat = max((one.evidence.score for one in found), default=-np.inf)
        quick = [start(points, 0) for points in self._by_links]
        self._by_links = [one.points for one in quick if one.evidence.score > to_beat]
        found += [start(points, effort) for points in self._by_links] + quick
        if self._keep_number:  # In one layout fewer documents may differ than in another.
            most = max(one.labels.max() for one in found)
            return [one for one in found if one.labels.max() == most]
        return found

    def candidate(self, points: FloatArray, labels: IntArray) -> Candidate:
        return Candidate(points, labels, evidence(self.observed, labels, self.map))

    def improve(self, start: Candidate, iterations: int = MAX_ITERATIONS) -> Candidate:
        """The best that EM reaches from `start`, over the weights of the text.

        Links are not independent: a page links to its owner, or to fifty others for one reason.
        In full they can swamp the text, whose evidence then falls by more than theirs rises.
        """
        weighted = (start._replace(weighting=one) for one in _weightings(self.observed))
        return best_of([self.refine(one, iterations) for one in weighted])

    def finish(self, start: Candidate) -> Candidate:
        """`improve`, with directions from zero and not from the mean document if that is better.

        Where one group is much the largest, the mean lies inside it, and so splits it.
        """
        best = self.improve(start)
        if not self.observed.views:
            return best
        uncentred = start._replace(weighting=best.weighting._replace(centred=False))
        return best_of([best, self.refine(uncentred)])

    def refine(self, start: Candidate, iterations: int = MAX_ITERATIONS) -> Candidate:
        """What EM reaches from `start`, with its weighting."""
        how = start.weighting, iterations, self.map, self._keep_number
        labels = compact_labels(run_em(self.observed, start.labels, *how).labels)
        return start._replace(labels=labels, evidence=evidence(self.observed, labels, self.map))

    def from_subsample(self, candidate: Candidate, iterations: int, effort: float) -> Candidate:
        """Another candidate of the same kind, started from a part of the documents (Hennig 2007).

        From all of them, even noise would be cut alike twice.
        """
        n_groups, layouts = int(candidate.labels.max()) + 1, [candidate.points]
        # The links' layout may show the pieces of chains, which only the text joins at one cut.
        if any(candidate.points is points for points in self._by_links):
            layouts += self._by_text[-1:]
        starts = (consensus(p, n_groups, self._rng, self.map, effort, _SUBSAMPLE) for p in layouts)
        return best_of([self.refine(candidate._replace(labels=one), iterations) for one in starts])

    def _seed(self) -> int:
        return int(self._rng.integers(2**32))


def best_of(candidates: list[Candidate]) -> Candidate:
    """The first of those with the highest evidence."""
    return max(candidates, key=lambda one: one.evidence.score)


def link_layouts(
    observed: ObservedData, seed: Callable[[], int], map_: Map
) -> Iterator[FloatArray]:
    """The two layouts of the links alone, if there are any."""
    if (links := observed.links).nnz:
        yield adjacency_embedding(links, _SPECTRAL, seed(), map_)
        yield shared_neighbour_embedding(links, observed.directed, _SPECTRAL, seed(), map_)


def carried_text_weight(of_sample: float, mean_degree: float) -> float:
    """The text's weight in a whole collection, given the one that was chosen for a sample of it.

    A sample has lost links. Text that led there must lead over all of them, and text that was only
    doubled made up for the lost ones.
    """
    return _lead(mean_degree) if of_sample >= _LEAD_RANGE[0] else 1.0


def _lead(mean_degree: float) -> float:
    return float(np.clip(_LEAD_PER_LINK * mean_degree, *_LEAD_RANGE))


def _weightings(observed: ObservedData) -> list[TextWeighting]:
    """The text as its concentration was measured, doubled, and so far ahead that it leads.

    The links then settle only close calls. Finer steps differ by less than the luck of a start.
    """
    if not observed.views:
        return [TextWeighting()]
    mean_degree = len(observed.edges.other) / observed.n_documents
    lead = _lead(mean_degree)
    pairs = [(1.0, 1.0), (2.0, 2.0)] + [(lead, lead)] * (mean_degree > 0)
    if observed.embeddings:  # Long texts say more than their embeddings keep.
        pairs.append((lead, 1.0))
    return [TextWeighting(words, embeddings) for words, embeddings in pairs]


def _text_layouts(observed: ObservedData, seed: int, map_: Map) -> list[FloatArray]:
    """Latent semantic analysis of the words and cited works; the embeddings; and both together."""
    bags = [view.vectors for view in observed.views if isinstance(view, BagOfTerms)]
    step = -(-observed.n_documents // _LSA_SAMPLE)
    layouts = [lsa_embedding(bags, _DIMENSIONS, _LSA_ITERATIONS, seed, map_, step)] if bags else []
    layouts += [view.points for view in observed.views if isinstance(view, Embeddings)]
    if len(layouts) > 1:
        layouts.append(unit_rows(on_principal_axes(np.hstack(layouts), _DIMENSIONS)))
    return layouts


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


def consensus(
    points: FloatArray,
    n_groups: int,
    rng: np.random.Generator,
    map_: Map,
    effort: float = 1.0,
    share: float = 1.0,
) -> IntArray:
    """Cluster the points of an embedding.

    Parameters
    ----------
    points : (n_points, dimensions), with the columns in order of importance. Each batch of runs
        sees more columns than the last, so that no one number of dimensions decides.
    n_groups : the number of groups. There are fewer only if too few points differ.
    effort : scales the number of runs. At 0 there is one.
    share : at most this share of the points vote. The others join the nearest centre.

    Returns
    -------
    labels : (n_points,), from 0, with no number left unused.
    """
    voters = min(np.clip(_POINTS_PER_GROUP * n_groups, *_SAMPLE_RANGE), int(share * len(points)))
    rows = rng.permutation(len(points))[: max(voters, n_groups)]
    sample, width = points[rows], points.shape[1]
    wanted = min(_BUDGET / (len(rows) * n_groups), len(rows) ** 2 / 5)  # Few points, few cuts.
    runs = max(round(effort * np.clip(wanted, *_RUNS_RANGE)), 1)
    batches = min(round(runs**0.5), _MAX_BATCHES)
    widths = np.geomspace(min(max(n_groups, 3), width), width, batches).round().astype(int)

    def run_batch(job: tuple[int, np.random.Generator]) -> IntArray:
        columns, own_rng = job
        return kmeans(unit_rows(sample[:, :columns]), n_groups, round(runs / batches), own_rng)

    votes = np.vstack(map_(run_batch, zip(widths, rng.spawn(batches), strict=True)))
    agreed = _cluster_votes(votes, n_groups, rng, map_) if runs > 1 else compact_labels(votes[0])
    labels = np.empty(len(points), np.int32)
    if len(rows) < len(points):
        centres = centroids(sample, agreed, int(agreed.max()) + 1)
        parts = np.array_split(points, -(-len(points) // _ROWS_PER_TASK))
        labels[:] = np.concatenate(map_(lambda part: nearest_centre(part, centres), parts))
    labels[rows] = agreed
    return labels


def compact_labels(labels: IntArray) -> IntArray:
    """The same groups in the same order, with no number left unused."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]


def _cluster_votes(votes: IntArray, n_groups: int, rng: np.random.Generator, map_: Map) -> IntArray:
    """Spectral clustering of the co-association matrix of `votes`.

    `votes` is (runs, n_points). With H their one-hot encoding the matrix is HHᵀ, which is never
    formed. Unlike agglomerative clustering, this changes little when the votes change little.
    """
    runs, n = votes.shape
    columns = (votes + n_groups * np.arange(runs, dtype=np.int32)[:, None]).T.ravel()
    one_hot = np.ones(n * runs, np.float32), columns, np.arange(n + 1) * runs
    coassociation = Operator(sparse.csr_array(one_hot, (n, runs * n_groups)), map_).gram_times

    shape, seed = (n, n_groups + _EXTRA_DIMENSIONS), int(rng.integers(2**32))
    points = leading_eigenvectors(coassociation, shape, _SPECTRAL_ITERATIONS, seed, 0.5, map_)
    tries = int(np.clip(runs // 4, *_SPECTRAL_RUNS_RANGE))
    labels = best_kmeans_run(points, n_groups, tries, rng, map_)
    return _fill_empty_groups(points, labels, n_groups)


def _fill_empty_groups(points: FloatArray, labels: IntArray, n_groups: int) -> IntArray:
    """Give each empty group the point that is furthest from its centre, with its duplicates."""
    labels = compact_labels(labels)
    for group in range(labels.max() + 1, n_groups):
        centres = group_sums(points, labels, group) / np.bincount(labels)[:, None]
        gaps = ((points - centres[labels]) ** 2).sum(axis=1)
        if gaps.max() < _MIN_DISTINCT:
            break
        labels[((points - points[gaps.argmax()]) ** 2).sum(axis=1) < _MIN_DISTINCT / 4] = group
    return labels
