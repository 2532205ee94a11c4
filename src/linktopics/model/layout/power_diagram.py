"""Dividing a convex region into cells of given areas, as in a Voronoi treemap.

In a power diagram, a point belongs to the seed whose squared distance, less its weight, is least.
Newton's method finds the weights that give the wanted areas, and Lloyd's iterations move each seed
to its cell's centroid, which makes the cells compact (Balzer et al. 2005).
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from linktopics.base.arrays import FloatArray
from linktopics.model.layout import polygons

_LLOYD_ITERATIONS = 5  # so few that the seeds keep their arrangement
_GRID_POINTS_PER_CELL = 12  # Seeds start on distinct points of a grid, so none coincide.
_TOLERANCE = 0.1  # of a cell's area, which is about what the eye can judge
_MAX_NEWTON_STEPS = 60  # halved ones included
_MIN_SHARE = 0.25  # of an equal share, so that the smallest group can be seen and selected


def divide_region(region: FloatArray, seeds: FloatArray, sizes: FloatArray) -> list[FloatArray]:
    """Convex cells with areas by `sizes` (n_cells,), arranged as the `seeds` (n_cells, 2) are."""
    shares = np.maximum(sizes / sizes.sum(), _MIN_SHARE / len(sizes))
    shares /= shares.sum()
    grid = polygons.hexagonal_grid(region, _GRID_POINTS_PER_CELL * len(seeds))
    seeds = seeds - shares @ seeds
    seeds *= grid.std(axis=0) / np.sqrt(shares @ seeds**2 + 1e-12).max()
    seeds = grid[linear_sum_assignment(cdist(seeds + grid.mean(0), grid, "sqeuclidean"))[1]]
    diagram = _PowerDiagram(region, seeds, np.zeros(len(seeds)))
    for _ in range(_LLOYD_ITERATIONS):
        diagram = diagram.with_areas(shares * polygons.area(region)).centred()
    return diagram.with_areas(shares * polygons.area(region)).cells


class _PowerDiagram:
    """The cells of `region` for `seeds` (n_cells, 2) with `weights` (n_cells,)."""

    def __init__(self, region: FloatArray, seeds: FloatArray, weights: FloatArray) -> None:
        self.region, self.seeds, self.weights = region, seeds, weights
        heights = (seeds**2).sum(axis=1) - weights
        self.cells = [
            polygons.clipped(region, 2 * (seeds - seed), heights - height)
            for seed, height in zip(seeds, heights, strict=True)
        ]
        self.areas = np.array([polygons.area(cell) for cell in self.cells])

    def centred(self) -> "_PowerDiagram":
        """Lloyd's step. Weights that would nearly empty a cell are reset to 0, where none is."""
        seeds = np.array([polygons.centre(cell) for cell in self.cells])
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
            middles, lengths = polygons.edges(cell)
            powers = cdist(middles, self.seeds, "sqeuclidean") - self.weights
            borders[own] = lengths @ (powers - powers[:, [own]] < 1e-9 * self.areas.sum())
        np.fill_diagonal(borders, 0)
        return laplacian(borders / np.maximum(2 * cdist(self.seeds, self.seeds), 1e-12))


def laplacian(weights: FloatArray) -> FloatArray:
    """The Laplacian matrix of a graph with these dense `weights`."""
    return np.diag(weights.sum(axis=1)) - weights
