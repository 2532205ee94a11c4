"""Dividing a region among groups, by their sizes, so that alike groups adjoin."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from linktopics.base.arrays import FloatArray
from linktopics.model.layout import polygons

_DRAFT_ROUNDS = 80
_MOVES = 5
_STARTS_PER_CELL = 12
_TOLERANCE = 0.1  # of a cell's area
_MOST_TRIALS = 60
_LEAST_SHARE = 0.25  # of an equal one, so that the smallest group can be seen and selected


def draft(distances: FloatArray) -> FloatArray:
    """Points in the plane at about these distances, the short ones above all. The long axis is x.

    Classical scaling starts a majorisation of Sammon's stress (de Leeuw 1977).
    """
    squares = distances**2 - (distances**2).mean(axis=0)
    values, vectors = np.linalg.eigh(squares - squares.mean(axis=1, keepdims=True))
    points = np.random.default_rng(0).normal(0, 0.02, (len(distances), 2))
    points += (vectors * np.sqrt(np.abs(values)))[:, :2]
    weights = 1 / np.maximum(distances, 0.05) ** 2
    inverse = np.linalg.inv(_laplacian(weights) + 1)
    for _ in range(_DRAFT_ROUNDS):
        pushes = weights * distances / np.maximum(cdist(points, points), 1e-9)
        points = inverse @ (_laplacian(pushes) @ points)
    return points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]


def divided(region: FloatArray, seeds: FloatArray, sizes: FloatArray) -> list[FloatArray]:
    """Compact cells that lie as the `seeds` do: a centroidal power diagram (Balzer et al. 2005)."""
    shares = np.maximum(sizes / sizes.sum(), _LEAST_SHARE / len(sizes))
    shares /= shares.sum()
    starts = polygons.honeycomb(region, _STARTS_PER_CELL * len(seeds))
    seeds = seeds - shares @ seeds
    seeds *= starts.std(axis=0) / np.sqrt(shares @ seeds**2 + 1e-12).max()
    seeds = starts[linear_sum_assignment(cdist(seeds + starts.mean(0), starts, "sqeuclidean"))[1]]
    diagram = _Diagram(region, seeds, np.zeros(len(seeds)))
    for _ in range(_MOVES):
        diagram = diagram.with_areas(shares * polygons.area(region)).centred()
    return diagram.with_areas(shares * polygons.area(region)).cells


class _Diagram:
    """A point of the region goes to the seed whose squared distance, less its weight, is least."""

    def __init__(self, region: FloatArray, seeds: FloatArray, weights: FloatArray) -> None:
        self.region, self.seeds, self.weights = region, seeds, weights
        heights = (seeds**2).sum(axis=1) - weights
        self.cells = [
            polygons.clipped(region, 2 * (seeds - seed), heights - height)
            for seed, height in zip(seeds, heights, strict=True)
        ]
        self.areas = np.array([polygons.area(cell) for cell in self.cells])

    def centred(self) -> "_Diagram":
        """Lloyd's step. If the old weights would empty a cell they go, for then none is empty."""
        seeds = np.array([polygons.centre(cell) for cell in self.cells])
        moved = _Diagram(self.region, seeds, self.weights)
        if (moved.areas > _TOLERANCE * self.areas).all():
            return moved
        return _Diagram(self.region, seeds, np.zeros(len(seeds)))

    def with_areas(self, wanted: FloatArray) -> "_Diagram":
        """Newton's method, damped so that no cell empties (Kitagawa, Mérigot and Thibert 2019)."""
        best, least, step = self, min(self.areas.min(), wanted.min()) / 2, None
        for _ in range(_MOST_TRIALS):
            lack = wanted - best.areas
            if (np.abs(lack) < _TOLERANCE * wanted).all():
                break
            step = np.linalg.solve(best._slopes() + 1, lack) if step is None else step / 2
            trial = _Diagram(self.region, self.seeds, best.weights + step)
            if trial.areas.min() > least and ((wanted - trial.areas) ** 2).sum() < lack @ lack:
                best, step = trial, None
        return best

    def _slopes(self) -> FloatArray:
        """Of the areas in the weights: a border's length over twice the distance of its seeds."""
        borders = np.zeros((len(self.seeds),) * 2)
        for own, cell in enumerate(self.cells):
            middles, lengths = polygons.edges(cell)
            powers = cdist(middles, self.seeds, "sqeuclidean") - self.weights
            borders[own] = lengths @ (powers - powers[:, [own]] < 1e-9 * self.areas.sum())
        np.fill_diagonal(borders, 0)
        return _laplacian(borders / np.maximum(2 * cdist(self.seeds, self.seeds), 1e-12))


def _laplacian(weights: FloatArray) -> FloatArray:
    return np.diag(weights.sum(axis=1)) - weights
