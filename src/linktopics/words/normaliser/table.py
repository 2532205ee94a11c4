"""The normaliser over a range of lengths, by every method (Inouye et al. 2015, Figure 5)."""

from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.words.distribution.field import to_square
from linktopics.words.normaliser.bounds import eigenvalue_bound
from linktopics.words.normaliser.local import LocalEffort, fit_local_curve, local_estimates
from linktopics.words.normaliser.normaliser import Normaliser

_EFFORT = LocalEffort(lengths=12, chains=50, temperatures=100)


class NormaliserTable(NamedTuple):
    """Each value is A_L less what it would be without pairs."""

    length: IntArray
    lower_bound: FloatArray
    estimate: FloatArray
    standard_error: FloatArray
    upper_bound: FloatArray
    eigenvalue_bound: FloatArray
    local_estimate: FloatArray
    local_curve: FloatArray


def table_lengths(mean_length: float) -> IntArray:
    return np.unique(np.round(np.linspace(0.2, 4, 20) * mean_length).clip(2)).astype(np.int64)


def tabulate(normaliser: Normaliser, mean_length: float, run: Map) -> NormaliserTable:
    field, scale, seed = normaliser.field, normaliser.length_scale, normaliser.seed
    lengths = table_lengths(mean_length)
    values, errors = normaliser.true_excess(lengths, run)
    lower, upper = np.transpose(run(normaliser.bounds, lengths.tolist()))
    curve = normaliser.local or fit_local_curve(field, scale, mean_length, _EFFORT, seed, run)
    local, _ = local_estimates(field, scale, lengths, _EFFORT, seed, run)
    loosest = eigenvalue_bound(to_square(field.phi), lengths, scale)
    return NormaliserTable(
        lengths, lower, values, errors, upper, loosest, local, curve.at(lengths, scale)
    )
