"""Voronoi treemaps: dividing a convex region into cells of given areas (Balzer et al. 2005).

In a power diagram, a point belongs to the seed whose squared distance, less its weight, is least.
Newton's method finds the weights that give the wanted areas, and Lloyd's iterations move each seed
to its cell's centroid, which makes the cells compact.

A polygon is convex, with its corners in anticlockwise order in an array (n_corners, 2). A set of
points has the shape (n_points, 2).
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

from linktopics.base.arrays import FloatArray

_ROW_HEIGHT = np.sqrt(3) / 2  # of a hexagonal grid, over its spacing
# A grid of up to this many points fits a polygon badly, and is relaxed by Lloyd's iterations.
_MAX_RELAXED, _LLOYD_ITERATIONS = 100, 5
_TOUCHING = 1e-6  # A line that cuts off less than this leaves a polygon as it is.
_POINTS_PER_BATCH = 4_096

_CELL_ITERATIONS = 5  # so few that the seeds keep their arrangement
_GRID_POINTS_PER_CELL = 12  # Seeds start on distinct points of a grid, so none coincide.
_TOLERANCE = 0.1  # of a cell's area, which is about what the eye can judge
_MAX_NEWTON_STEPS = 60  # halved ones included
_MIN_SHARE = 0.25  # of an equal share, so that the smallest group can be seen and selected


def divide_region(region: FloatArray, seeds: FloatArray, sizes: FloatArray) -> list[FloatArray]:
    """Convex cells with areas by `sizes` (n_cells,), arranged as the `seeds` (n_cells, 2) are."""
    shares = np.maximum(sizes / sizes.sum(), _MIN_SHARE / len(sizes))
    shares /= shares.sum()
    grid = _hexagonal_grid(region, _GRID_POINTS_PER_CELL * len(seeds))
    seeds = seeds - shares @ seeds
    seeds *= grid.std(axis=0) / np.sqrt(shares @ seeds**2 + 1e-12).max()
    seeds = grid[linear_sum_assignment(cdist(seeds + grid.mean(0), grid, "sqeuclidean"))[1]]
    diagram = _PowerDiagram(region, seeds, np.zeros(len(seeds)))
    for _ in range(_CELL_ITERATIONS):
        diagram = diagram.with_areas(shares * area(region)).centred()
    return diagram.with_areas(shares * area(region)).cells


class _PowerDiagram:
    """The cells of `region` for `seeds` (n_cells, 2) with `weights` (n_cells,)."""

    def __init__(self, region: FloatArray, seeds: FloatArray, weights: FloatArray) -> None:
        self.region, self.seeds, self.weights = region, seeds, weights
        heights = (seeds**2).sum(axis=1) - weights
        self.cells = [
            _clipped(region, 2 * (seeds - seed), heights - height)
            for seed, height in zip(seeds, heights, strict=True)
        ]
        self.areas = np.array([area(cell) for cell in self.cells])

    def centred(self) -> "_PowerDiagram":
        """Lloyd's step. Weights that would nearly empty a cell are reset to 0, where none is."""
        seeds = np.array([centre(cell) for cell in self.cells])
        moved = _PowerDiagram(self.region, seeds, self.weights)
        if (moved.areas > _TOLERANCE * self.areas).all():
            return moved
        return _PowerDiagram(self.region, seeds, np.zeros(len(seeds)))

    def with_areas(self, wanted: FloatArray) -> "_PowerDiagram":
        """Newton's method, damped so that no cell empties (Kitagawa, Mérigot and Thibert 2019)."""
        best, least, step = self, min(self.areas.min(), wanted.min()) / 2, None
        for _ in range(_MAX_NEWTON_STEPS):
            residual = wanted - best.areas
            if (np.abs(residual) < _TOLERANCE * wanted).all():
                break
            step = np.linalg.solve(best._jacobian() + 1, residual) if step is None else step / 2
            trial = _PowerDiagram(self.region, self.seeds, best.weights + step)
            if (
                trial.areas.min() > least
                and ((wanted - trial.areas) ** 2).sum() < residual @ residual
            ):
                best, step = trial, None
        return best

    def _jacobian(self) -> FloatArray:
        """∂area / ∂weight: the Laplacian of each border's length over twice its seeds' distance."""
        borders = np.zeros((len(self.seeds),) * 2)
        for own, cell in enumerate(self.cells):
            middles, lengths = _edges(cell)
            powers = cdist(middles, self.seeds, "sqeuclidean") - self.weights
            borders[own] = lengths @ (powers - powers[:, [own]] < 1e-9 * self.areas.sum())
        np.fill_diagonal(borders, 0)
        return laplacian(borders / np.maximum(2 * cdist(self.seeds, self.seeds), 1e-12))


def oval(width: float, height: float) -> FloatArray:
    """A squarish ellipse that fills the frame from (0, 0) to (width, height)."""
    circle = _circle(48)
    return (1 + np.sign(circle) * np.abs(circle) ** 0.7) * [width / 2, height / 2]


def area(polygon: FloatArray) -> float:
    return float(_doubled_areas(polygon).sum() / 2)


def centre(polygon: FloatArray) -> FloatArray:
    """The centroid of its area."""
    middles = (polygon[0] + polygon + _next_corners(polygon)) / 3
    weights = _doubled_areas(polygon)
    return weights @ middles / weights.sum()


def _edges(polygon: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The midpoint and the length of each side."""
    steps = _next_corners(polygon) - polygon
    return polygon + steps / 2, np.hypot(*steps.T)


def _clipped(polygon: FloatArray, normals: FloatArray, limits: FloatArray) -> FloatArray:
    """The part where `normals @ point <= limits` (Sutherland and Hodgman 1974)."""
    # With so few corners, plain numbers are several times as fast as arrays.
    corners, furthest = polygon.tolist(), (normals @ polygon.T).max(axis=1) - limits
    order = np.argsort(-furthest, kind="stable")[: np.count_nonzero(furthest >= _TOUCHING)]
    for (across, up), limit in zip(normals[order].tolist(), limits[order].tolist(), strict=True):
        excess = [across * x + up * y - limit for x, y in corners]
        if max(excess, default=0) < _TOUCHING:
            continue
        kept, (last_x, last_y), before = [], corners[-1], excess[-1]
        for (x, y), now in zip(corners, excess, strict=True):
            if before * now < 0:
                share = before / (before - now)
                kept.append((last_x + share * (x - last_x), last_y + share * (y - last_y)))
            if now <= 0:
                kept.append((x, y))
            last_x, last_y, before = x, y, now
        corners = kept
    return np.array(corners).reshape(-1, 2)


def rounded_within(polygon: FloatArray, margin: float) -> FloatArray:
    """The polygon less a margin, with round corners. A small one gets a narrower margin."""
    # The largest circle inside has at least this radius.
    depth = area(polygon) / _edges(polygon)[1].sum()
    (normals, limits), radius = _half_planes(polygon), 0.4 * depth
    core = _clipped(polygon, normals, limits - radius - min(margin, 0.15 * depth))
    points = (core[:, None] + radius * _circle(24)).reshape(-1, 2)
    return points[ConvexHull(points).vertices]


def even_points(polygon: FloatArray, count: int) -> FloatArray:
    """`count` points, spread evenly over the polygon."""
    points = _hexagonal_grid(polygon, count)
    if count <= _MAX_RELAXED:
        sample = _hexagonal_grid(polygon, 12 * count)
        for _ in range(_LLOYD_ITERATIONS):
            nearest = cdist(sample, points, "sqeuclidean").argmin(axis=1)
            points += np.column_stack([np.bincount(nearest, axis, count) for axis in sample.T])
            points /= 1 + np.bincount(nearest, minlength=count)[:, None]
    return points


def _hexagonal_grid(polygon: FloatArray, count: int) -> FloatArray:
    """The `count` innermost points of a grid just fine enough to hold them with a margin."""
    (normals, limits), middle = _half_planes(polygon), centre(polygon)
    spacing, reach = np.sqrt(area(polygon) / count / _ROW_HEIGHT), np.abs(polygon - middle).max(0)
    while True:
        across, down = (reach / spacing / [1, _ROW_HEIGHT]).astype(int) + 1
        column, row = np.mgrid[-across : across + 1, -down : down + 1].reshape(2, -1)
        points = middle + spacing * np.column_stack([column + row % 2 / 2, row * _ROW_HEIGHT])
        batches = range(0, len(points), _POINTS_PER_BATCH)
        parts = (points[first : first + _POINTS_PER_BATCH] for first in batches)
        depth = np.concatenate([(limits[:, None] - normals @ part.T).min(axis=0) for part in parts])
        inside = np.count_nonzero(depth > 0.3 * spacing)
        if inside >= count:
            return points[np.argsort(-depth, kind="stable")[:count]]
        spacing *= np.clip(np.sqrt(inside / count), 0.9, 0.99)


def _circle(corners: int) -> FloatArray:
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _next_corners(values: FloatArray) -> FloatArray:
    return np.concatenate([values[1:], values[:1]])


def _doubled_areas(polygon: FloatArray) -> FloatArray:
    """Twice the area of each triangle in a fan from the first corner."""
    offsets = polygon - polygon[:1]
    (x, y), (next_x, next_y) = offsets.T, _next_corners(offsets).T
    return x * next_y - y * next_x


def _half_planes(polygon: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Outward unit normals and limits, such that `normals @ point <= limits` inside."""
    steps = _next_corners(polygon) - polygon
    lengths = np.hypot(*steps.T)
    real = lengths > 1e-6
    normals = steps[real, ::-1] * [1, -1] / lengths[real, None]
    return normals, (normals * polygon[real]).sum(axis=1)


def laplacian(weights: FloatArray) -> FloatArray:
    """The Laplacian matrix of a graph with these dense `weights`."""
    return np.diag(weights.sum(axis=1)) - weights
