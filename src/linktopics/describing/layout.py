"""The map of a collection, which the report, the figures and the exports all show.

It is a Voronoi treemap of the communities, with a place for each document inside its region:

1. Documents are embedded by latent semantic analysis and any sentence embeddings, and drawn towards
   those that they link to.
2. Multidimensional scaling of the finest groups' mean directions decides which groups adjoin.
3. Each region is divided among its groups, with areas by their sizes (`treemap`).
4. Evenly spaced places are assigned so that neighbouring documents are alike (`_assign_places`).

The map depends on the fitted model alone: every random choice has a fixed seed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kmeans import centroids, group_sums
from linktopics.base.plot import community_colour
from linktopics.base.sparse_rows import inverse_document_frequency, unit_rows, word_vectors
from linktopics.base.subspace import lsa_embedding
from linktopics.base.threads import single_threaded_blas
from linktopics.describing import treemap
from linktopics.describing.treemap import divide_region, laplacian
from linktopics.model.fitted import FittedModel
from linktopics.naming.profiles import TopicProfiles, placed_documents, unstable_communities
from linktopics.topics.fit import LinkFit

WIDTH, HEIGHT = 1600.0, 1000.0
MAX_REGIONS = 100  # regions at the coarsest level; more could be neither seen nor named
POOLED = -1  # the number of the one region that holds all further groups
UNPLACED = -2  # that of the documents that have no community, or no main topic
_NAMES = {POOLED: "Smaller groups", UNPLACED: "Unplaced"}
_MARGINS = (8.0, 3.5, 1.5)  # around a region, at each level
_FILLED_SHARE = 0.8  # of the map, about, once the margins are taken off

# Only near neighbours matter on a map, so a rough analysis of a sample is enough.
_LSA_DIMENSIONS, _LSA_ITERATIONS, _LSA_SAMPLE = 48, 2, 10_000
_LINK_WEIGHT = 0.7  # of a document's neighbours, against its own words
_DISTANCE_PER_BORDER = 0.05  # added between two groups for each level that separates them
_SMACOF_ITERATIONS = 80
_ROWS_PER_BATCH = 2_000

_SET_SIZE = 32  # documents that exchange places at a time; the assignment is cubic in it
_SETS_PER_BATCH = 500
# Documents × iterations, within the range. A small map, where each place is seen, gets the most.
_BUDGET, _ITERATIONS_RANGE = 60_000, (16, 60)
_FORBIDDEN = 1e3  # the cost of a place in another group; other costs are cosines


class Region(NamedTuple):
    """A group at one level, with the `rows` of its documents."""

    level: int
    number: int
    name: str
    rows: IntArray
    outline: FloatArray  # a convex polygon, within that of the region above

    @property
    def colour(self) -> str:
        """For a region at the level of the communities."""
        return community_colour(self.number)


@dataclass(frozen=True, eq=False)
class Layout:
    """The finished map."""

    places: FloatArray  # (n_documents, 2), within `WIDTH` and `HEIGHT`; y runs upwards
    regions: list[Region]  # each before its parts
    labels: IntArray  # each document's nearest community, or its main topic
    groups: IntArray  # like `labels`, but the unplaced documents are a further group, the last
    names: list[str]  # of those groups


def lay_out(fitted: FittedModel) -> Layout:
    """Draw the map of a model's communities or, if it has none, of its main topics."""
    fit, references = fitted.fit, fitted.references
    by_topic = fit.partition is None
    labels = _main_topics(fit) if by_topic else fit.labels
    placed = labels >= 0 if by_topic else placed_documents(fit)
    levels = _pool_small_groups(labels[:, None] if by_topic else fit.levels, placed)
    names = [fitted.names.topics] if by_topic else _marked_names(fitted)
    shown = names[0 if by_topic else fitted.names.level]
    groups = np.where(placed, labels, len(shown))
    with single_threaded_blas():
        points = _embed_terms([fit.counts, references.cites] if references else [fit.counts])
        if fitted.embedded:
            meaning = _principal_directions(fitted.index.meaning)
            points = unit_rows(np.hstack([points, meaning * fitted.index.meaning_trust]))
        paths, finest = np.unique(levels, axis=0, return_inverse=True)
        finest = finest.ravel()  # NumPy 2.0.0 gives a column.
        directions = centroids(_smooth_over_links(points, fit.links), finest, len(paths))
        seeds = _place_groups(directions, paths).astype(np.float32)[finest]

        whole = Region(-1, 0, "", np.arange(len(points)), treemap.oval(WIDTH, HEIGHT))
        regions, places = list(_subregions(whole, levels, names, seeds)), np.empty((len(points), 2))
        for region in regions:
            if region.level == levels.shape[1] - 1:
                places[region.rows] = treemap.even_points(region.outline, len(region.rows))

        points = _smooth_over_links(_centred(points), fit.links)
        spacing = np.sqrt(_FILLED_SHARE * treemap.area(whole.outline) / len(points))
        assigned = _assign_places(points, places, finest, spacing)
    return Layout(assigned, regions, labels, groups, [*shown, _NAMES[UNPLACED]])


def _main_topics(fit: LinkFit) -> IntArray:
    topics, firsts = TopicProfiles(fit), range(0, fit.n_documents, _ROWS_PER_BATCH)
    batches = (slice(first, first + _ROWS_PER_BATCH) for first in firsts)
    return np.concatenate([topics.main_topics(fit.proportions(b), fit.counts[b]) for b in batches])


def _marked_names(fitted: FittedModel) -> list[list[str]]:
    """The communities' names at each level, saying which are unstable."""
    return [
        [
            f"{name} (unstable)" if unstable else name
            for name, unstable in zip(names, unstable_communities(fitted.fit, level), strict=True)
        ]
        for level, names in enumerate(fitted.names.levels)
    ]


def _pool_small_groups(levels: IntArray, placed: BoolArray) -> IntArray:
    """`levels` with the unplaced apart, and the smallest coarse groups pooled if too many."""
    numbers, sizes = np.unique(levels[placed, 0], return_counts=True)
    largest = numbers[np.argsort(-sizes, kind="stable")[:MAX_REGIONS]]
    pooled = np.where(np.isin(levels[:, :1], largest), levels, POOLED)
    return np.where(placed[:, None], pooled, UNPLACED)


def _embed_terms(bags: list[Sparse]) -> FloatArray:
    """Unit points (n_documents, dimensions) for the counts of words and of cited works."""
    step = -(-bags[0].shape[0] // _LSA_SAMPLE)
    # A term that no two sampled documents share would only add noise.
    shared = (bag[:, np.bincount(bag[::step].indices, minlength=bag.shape[1]) > 1] for bag in bags)
    vectors = [word_vectors(bag, inverse_document_frequency(bag)) for bag in shared]
    return lsa_embedding(vectors, _LSA_DIMENSIONS, _LSA_ITERATIONS, seed=0, step=step)


def _principal_directions(centred: FloatArray) -> FloatArray:
    """Unit points in as few dimensions as the words have, which keeps the blurring cheap."""
    sample = centred[:: -(-len(centred) // _LSA_SAMPLE)]
    return unit_rows(centred @ np.linalg.eigh(sample.T @ sample)[1][:, -_LSA_DIMENSIONS:])


def _smooth_over_links(points: FloatArray, links: Sparse) -> FloatArray:
    """Draw each point towards its neighbours. A hub says little of them, and counts for less."""
    neighbours = (links + links.T).astype(bool).astype(np.float32)
    weights = 1 / np.sqrt(np.maximum(neighbours.sum(axis=1), 1))
    return unit_rows(points + _LINK_WEIGHT * unit_rows(neighbours @ (points * weights[:, None])))


def _centred(points: FloatArray) -> FloatArray:
    """The directions from the mean document. A document without terms stays at zero."""
    has_terms = points.any(axis=1, keepdims=True)
    return unit_rows(points - has_terms * points.sum(axis=0) / np.float32(max(has_terms.sum(), 1)))


def _place_groups(directions: FloatArray, paths: IntArray) -> FloatArray:
    """A point in the plane for each finest group. `paths` gives its group at every level.

    The `directions` are not centred: that makes groups at opposite ends alike, and folds the map.
    """
    borders = (paths[:, None] != paths).sum(axis=2)
    # Among many words all groups are far apart, and the square brings out the differences.
    distances = (1 - directions @ directions.T) ** 2
    distances /= max(float(np.median(distances)), 1e-6)
    return _multidimensional_scaling(distances + _DISTANCE_PER_BORDER * borders)


def _multidimensional_scaling(distances: FloatArray) -> FloatArray:
    """Points in the plane at about these distances, the short ones above all. The long axis is x.

    Classical scaling starts SMACOF (de Leeuw 1977), with weights of 1 / distance².
    """
    squares = distances**2 - (distances**2).mean(axis=0)
    values, vectors = np.linalg.eigh(squares - squares.mean(axis=1, keepdims=True))
    points = np.random.default_rng(0).normal(0, 0.02, (len(distances), 2))
    points += (vectors * np.sqrt(np.abs(values)))[:, :2]
    weights = 1 / np.maximum(distances, 0.05) ** 2
    inverse = np.linalg.inv(laplacian(weights) + 1)
    for _ in range(_SMACOF_ITERATIONS):
        ratios = weights * distances / np.maximum(cdist(points, points), 1e-9)
        points = inverse @ (laplacian(ratios) @ points)
    return points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]


def _subregions(
    region: Region, levels: IntArray, names: list[list[str]], seeds: FloatArray
) -> Iterator[Region]:
    """All the regions within `region`, depth first. `seeds` has each document's group's point."""
    level = region.level + 1
    if level == levels.shape[1]:
        return
    numbers, groups, sizes = np.unique(
        levels[region.rows, level], return_inverse=True, return_counts=True
    )
    outlines = [region.outline]
    if len(numbers) > 1:
        middles = group_sums(seeds[region.rows], groups, len(numbers)) / sizes[:, None]
        cells = divide_region(region.outline, middles, sizes.astype(float))
        margin = _MARGINS[min(level, len(_MARGINS) - 1)]
        outlines = [treemap.rounded_within(cell, margin) for cell in cells]
    for group, number in enumerate(numbers.tolist()):
        name = _NAMES[number] if number < 0 else names[level][number]
        rows = region.rows[groups == group]
        part = Region(level, number, name, rows, outlines[group])
        yield part
        yield from _subregions(part, levels, names, seeds)


def _assign_places(
    points: FloatArray, places: FloatArray, groups: IntArray, spacing: float
) -> FloatArray:
    """`places`, permuted within each group so that neighbours on the map are alike.

    This is fast linear assignment sorting (Barthel, Hezel, Jung and Schall 2023). Blur the vectors
    over the map, let small sets of nearby documents exchange places so that each best matches the
    blurred field, and repeat with less blur.

    The blur crosses borders, so a document also moves towards a neighbouring group that it is like.

    Parameters
    ----------
    points : (n_documents, dimensions), unit vectors whose cosines say how alike documents are.
    places : (n_documents, 2).
    groups : (n_documents,).
    spacing : the usual distance between neighbouring places.
    """
    rng, places, n = np.random.default_rng(0), places.copy(), len(places)
    widest = spacing * max(np.sqrt(np.bincount(groups).max()) / 2, 1)
    iterations = np.clip(_BUDGET // len(points), *_ITERATIONS_RANGE)
    for radius in np.geomspace(widest, 0.8 * spacing, iterations):
        field, pixels = _blurred_field(points, places, radius)
        x, y = (places / max(3 * radius, 5 * spacing) + rng.random(2)).astype(int).T
        order = np.lexsort((rng.random(len(places)), x, y, groups))
        # The last set is padded with documents of the first, which it cannot move.
        queue = np.resize(np.roll(order, rng.integers(_SET_SIZE)), -(-n // _SET_SIZE) * _SET_SIZE)
        set_groups = np.append(groups[queue[:n]], np.full(len(queue) - n, -1)).reshape(
            -1, _SET_SIZE
        )
        sets, moves = queue.reshape(-1, _SET_SIZE), []
        for first in range(0, len(sets), _SETS_PER_BATCH):
            rows, own = (part[first : first + _SETS_PER_BATCH] for part in (sets, set_groups))
            costs = -(points[rows] @ field[pixels[rows]].transpose(0, 2, 1))
            costs[own[:, :, None] != own[:, None]] = _FORBIDDEN
            moves += [linear_sum_assignment(table)[1] for table in costs]
        taken = np.take_along_axis(sets, np.array(moves), axis=1)
        places[queue[:n]] = places[taken.ravel()[:n]]
    return places


def _blurred_field(
    points: FloatArray, places: FloatArray, radius: float
) -> tuple[FloatArray, IntArray]:
    """The mean direction of the points around each pixel, and the pixel of each place."""
    x, y = (places / (0.8 * radius)).astype(np.int32).T
    shape = (x.max() + 1, y.max() + 1)
    pixels = np.ravel_multi_index((x, y), shape)
    sums = group_sums(points, pixels, shape[0] * shape[1]).reshape(*shape, -1)
    field = ndimage.gaussian_filter(sums, (1.2, 1.2, 0), mode="constant", truncate=2)
    return unit_rows(field.reshape(shape[0] * shape[1], -1)), pixels
