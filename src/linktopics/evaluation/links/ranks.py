"""Ranks of true links, and their summary over folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray

TOP = 10
METRICS = ("plr", "hits_at_10", "mrr")


def mean_ranks(scores: FloatArray, true: IntArray, left_out: IntArray, apart: bool) -> FloatArray:
    """The rank of each `true` column, from 1, with ties at their mean rank.

    The `left_out` columns are no rivals. With `apart`, neither are the other true ones.
    """
    rivals = np.sort(np.delete(scores, np.concatenate([left_out, true]) if apart else left_out))
    below, not_above = (np.searchsorted(rivals, scores[true], side) for side in ("left", "right"))
    others_tied = not_above - below - (not apart)
    return 1 + len(rivals) - not_above + others_tied / 2


def measures(ranks: FloatArray, hits: BoolArray | None = None) -> dict[str, float]:
    """`hits` marks the links that a top-ten list really held, where a method gives one."""
    found = ranks <= TOP if hits is None else hits
    means = ranks.mean(), found.mean(), (1 / ranks).mean()
    return dict(zip(METRICS, map(float, means), strict=True))


def summary(folds: list[Mapping[str, Mapping[str, float]]]) -> list[dict[str, Any]]:
    """For each method and metric, the mean over folds and its difference from the first method."""
    methods = list(folds[0])
    rows = []
    for method in methods:
        row: dict[str, Any] = {"method": method}
        for metric in METRICS:
            own, first = (np.array([f[m][metric] for f in folds]) for m in (method, methods[0]))
            row[metric] = {
                "mean": float(own.mean()),
                "standard_error": standard_error(own),
                "difference": float((own - first).mean()),
                "paired_standard_error": standard_error(own - first),
                "folds": own.tolist(),
            }
        rows.append(row)
    return rows


def standard_error(values: FloatArray) -> float | None:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None
