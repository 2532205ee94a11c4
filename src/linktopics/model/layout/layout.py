"""The one map that the report, the figures, GraphML and VOSviewer's files all show."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.threads import single_threaded_blas
from linktopics.model.fitted import FittedModel
from linktopics.model.layout import polygons
from linktopics.model.layout.cells import divided, draft
from linktopics.model.layout.likeness import centred, group_sums, term_points, towards_links, unit
from linktopics.model.layout.sorting import seated
from linktopics.topics.fit import LinkFit

WIDTH, HEIGHT = 1600.0, 1000.0
POOLED = -1  # the number of a region that holds the groups past `MOST_PARTS`
MOST_PARTS = 100
N_COLOURS = 6
_MARGINS = (8.0, 3.5, 1.5)  # around a region, at each level
_DISTANCE_PER_BORDER = 0.05
_ROWS_PER_BATCH = 2_000


class Region(NamedTuple):
    level: int
    number: int
    name: str
    rows: IntArray
    outline: FloatArray  # a convex polygon, within that of the region above
    colour: int  # below `N_COLOURS`; that of the region above


@dataclass(frozen=True, eq=False)
class Layout:
    places: FloatArray  # documents × (x, y), within `WIDTH` and `HEIGHT`; y runs upwards
    regions: list[Region]  # each before its parts
    labels: IntArray  # each document's community, or its main topic
    by_topic: bool  # a model without communities has a region for each main topic


def lay_out(fitted: FittedModel) -> Layout:
    """Alike groups adjoin, each with an area by its size, and alike documents are neighbours."""
    fit, references = fitted.fit, fitted.references
    by_topic = fit.partition is None
    labels = _main_topics(fit) if by_topic else fit.labels
    levels = _pooled(labels[:, None] if by_topic else fit.levels)
    names = [fitted.names.topics] if by_topic else fitted.names.levels
    with single_threaded_blas():
        bags = [fit.counts, references.cites] if references else [fit.counts]
        points = term_points(bags)
        paths, finest = np.unique(levels, axis=0, return_inverse=True)
        finest = finest.ravel()  # NumPy 2.0.0 gives a column.
        directions = unit(group_sums(towards_links(points, fit.links), finest, len(paths)))
        seeds = _draft_of(directions, paths)[finest]
        points = towards_links(centred(points), fit.links)
        whole = Region(-1, 0, "", np.arange(len(points)), polygons.oval(WIDTH, HEIGHT), 0)
        regions, seats = list(_parts(whole, levels, names, seeds)), np.empty((len(points), 2))
        for region in regions:
            if region.level == levels.shape[1] - 1:
                seats[region.rows] = polygons.even_points(region.outline, len(region.rows))
        spacing = np.sqrt(0.8 * polygons.area(whole.outline) / len(points))
        return Layout(seated(points, seats, finest, spacing), regions, labels, by_topic)


def _main_topics(fit: LinkFit) -> IntArray:
    firsts = range(0, fit.n_documents, _ROWS_PER_BATCH)
    batches = (fit.proportions(slice(first, first + _ROWS_PER_BATCH)) for first in firsts)
    return np.concatenate([theta.argmax(axis=1) for theta in batches])


def _pooled(levels: IntArray) -> IntArray:
    """Past `MOST_PARTS` in the coarsest level, the smallest groups count as one at every level."""
    numbers, sizes = np.unique(levels[:, 0], return_counts=True)
    largest = numbers[np.argsort(-sizes, kind="stable")[:MOST_PARTS]]
    return np.where(np.isin(levels[:, :1], largest), levels, POOLED)


def _draft_of(directions: FloatArray, paths: IntArray) -> FloatArray:
    """A point for each of the finest groups. Each border between two sets them further apart.

    The directions are not centred: that makes groups at opposite ends alike, and folds the map.
    """
    borders = (paths[:, None] != paths).sum(axis=2)
    # Among many words all groups are far apart, and the square brings out the differences.
    apart = (1 - directions @ directions.T) ** 2
    return draft(apart / max(float(np.median(apart)), 1e-6) + _DISTANCE_PER_BORDER * borders)


def _parts(
    region: Region, levels: IntArray, names: list[list[str]], seeds: FloatArray
) -> Iterator[Region]:
    level = region.level + 1
    if level == levels.shape[1]:
        return
    numbers, groups, sizes = np.unique(
        levels[region.rows, level], return_inverse=True, return_counts=True
    )
    outlines, colours = [region.outline], [region.colour] * len(numbers)
    if len(numbers) > 1:
        middles = group_sums(seeds[region.rows], groups, len(numbers)) / sizes[:, None]
        cells = divided(region.outline, middles, sizes.astype(float))
        margin = _MARGINS[min(level, len(_MARGINS) - 1)]
        outlines = [polygons.rounded_within(cell, margin) for cell in cells]
        colours = colours if level else _colours(cells)
    for group, number in enumerate(numbers.tolist()):
        name = "Smaller groups" if number == POOLED else names[level][number]
        rows = region.rows[groups == group]
        part = Region(level, number, name, rows, outlines[group], colours[group])
        yield part
        yield from _parts(part, levels, names, seeds)


def _colours(cells: list[FloatArray]) -> list[int]:
    """Few colours can be told apart, so each cell takes the one that is furthest from it."""
    centres = np.array([polygons.centre(cell) for cell in cells])
    radii = np.sqrt([polygons.area(cell) for cell in cells])
    apart = cdist(centres, centres) / (radii[:, None] + radii)
    nearest, colours = np.full((len(cells), N_COLOURS), np.inf), []
    for cell in range(len(cells)):
        colours.append(colour := int(nearest[cell].argmax()))
        np.minimum(nearest[:, colour], apart[cell], out=nearest[:, colour])
    return colours
