"""The normaliser over a range of lengths, by every method (Inouye et al. 2015, Figure 5)."""

from typing import NamedTuple

import numpy as np

from linktopics.arrays import FloatArray, IntArray
from linktopics.threads import Map
from linktopics.words.bounds import eigenvalue_bound
from linktopics.words.field import to_square
from linktopics.words.local import Effort, fit_local_curve, local_estimates
from linktopics.words.partition import Partition

_EFFORT = Effort(lengths=12, chains=50, temperatures=100)


class Profile(NamedTuple):
    """Each value is A_L less the multinomial's."""

    length: IntArray
    lower_bound: FloatArray
    estimate: FloatArray
    standard_error: FloatArray
    upper_bound: FloatArray
    eigenvalue_bound: FloatArray
    local_estimate: FloatArray
    local_curve: FloatArray


def profile_partition(partition: Partition, mean_length: float, run: Map) -> Profile:
    field, scale, seed = partition.field, partition.length_scale, partition.seed
    lengths = np.unique(np.round(np.linspace(0.2, 4, 20) * mean_length).clip(2)).astype(np.int64)
    values, errors = partition.true_excess(lengths, run)
    lower, upper = np.transpose(run(partition.bounds, lengths.tolist()))
    curve = partition.local or fit_local_curve(field, scale, mean_length, _EFFORT, seed, run)
    local, _ = local_estimates(field, scale, lengths, _EFFORT, seed, run)
    loosest = eigenvalue_bound(to_square(field.phi), lengths, scale)
    return Profile(lengths, lower, values, errors, upper, loosest, local, curve.at(lengths, scale))
