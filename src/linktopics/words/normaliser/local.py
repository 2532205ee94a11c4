"""The published normaliser: annealing from the multinomial alone, and a curve above it.

It describes the neighbourhood of ordinary documents. Modes that the chains never reach are
missing from it, so it can lie far below the true A_L.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.words.batches import map_with_progress
from linktopics.words.distribution.field import Field, pair_weight
from linktopics.words.normaliser.annealing import Annealer, Estimate, combine
from linktopics.words.normaliser.modes import Modes


class LocalCurve(NamedTuple):
    """A_L less the multinomial's ≈ a·ω(L)·L² (Inouye et al. 2015, Figure 5)."""

    coefficient: float  # a
    lengths: IntArray
    values: FloatArray
    errors: FloatArray

    def at(self, lengths: Any, length_scale: float | None) -> FloatArray:
        return self.coefficient * pair_weight(lengths, length_scale) * lengths * lengths


class LocalEffort(NamedTuple):
    lengths: int
    chains: int
    temperatures: int


PUBLISHED = LocalEffort(50, 100, 100)
QUICK = LocalEffort(8, 20, 50)


def fit_local_curve(
    field: Field,
    length_scale: float | None,
    mean_length: float,
    effort: LocalEffort,
    seed: int,
    run: Map,
) -> LocalCurve:
    """The smallest a whose curve lies above every estimate plus two standard errors."""
    lengths = np.unique(np.round(np.linspace(0.5, 3, effort.lengths) * mean_length).clip(2))
    lengths = lengths.astype(np.int64)
    values, errors = local_estimates(field, length_scale, lengths, effort, seed, run)
    ratios = (values + 2 * errors) / (pair_weight(lengths, length_scale) * lengths * lengths)
    return LocalCurve(float(ratios.max()), lengths, values, errors)


def local_estimates(
    field: Field,
    length_scale: float | None,
    lengths: IntArray,
    effort: LocalEffort,
    seed: int,
    run: Map,
) -> FloatArray:
    """A row of values and a row of standard errors."""
    work = partial(_anneal, field, length_scale, effort, seed)
    return np.transpose(map_with_progress(work, lengths.tolist(), run, "Normalising locally"))


def _anneal(
    field: Field, length_scale: float | None, effort: LocalEffort, seed: int, length: int
) -> Estimate:
    multinomial = Modes(field.theta[np.newaxis], np.zeros(1))
    random = np.random.default_rng([seed, length])
    annealer = Annealer(field, multinomial, length, pair_weight(length, length_scale), random)
    return combine([annealer.anneal(0, effort.chains, effort.temperatures)])
