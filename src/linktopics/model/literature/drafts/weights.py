"""How much each signal counts, learned from the collection's own reference lists."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import FloatArray
from linktopics.base.threads import single_threaded_blas
from linktopics.model.literature.drafts.signals import CandidateWorks, Draft, WorkSignals

# Where learning starts, and all that a tiny collection has: rough means over real exports.
USUAL = {
    "similar.recent": 0.2,
    "similar.many": 0.0,
    "similar.focused": 0.2,
    "similar.lists": 0.25,
    "similar.mean": 0.7,
    "popular.all": 0.6,
    "popular.recent": 0.1,
    "words.own": 0.9,
    "title.words": 0.5,
    "together.votes": 0.3,
    "together.mean": 1.0,
    "cites.own": 1.5,
    "kind.uncited": 1.8,
    "kind.cited_once": -0.5,
    "kind.last_cited": -0.1,
    "kind.inside": 0.4,
    "kind.titled": 0.0,
    "kind.age": -0.2,
    "kind.age_inside": -0.3,
}
_PRIOR_PRECISION = 5.0
_MOST_PAPERS, _FEWEST_EARLIER = 300, 20
_SHOWN = 0.1, 0.7  # the share of its references that a paper comes with, as a bibliography

Weights = dict[str, float]


class Rehearsal(NamedTuple):
    signals: FloatArray  # candidates × signals
    cited: FloatArray  # a weight for each candidate that the paper does cite


def scores(candidates: CandidateWorks, weights: Weights) -> FloatArray:
    return np.sum([weights[name] * values for name, values in candidates.signals.items()], axis=0)


def learn_weights(signals: WorkSignals, with_bibliography: bool) -> Weights:
    """Those of a conditional logit (McFadden 1974): which candidates did each paper choose?"""
    from scipy.optimize import minimize

    with progress.task("Learning how these papers cite"), single_threaded_blas():
        rehearsals = list(_rehearsals(signals, with_bibliography))
        if not rehearsals:
            return USUAL
        inputs, cited = map(np.concatenate, zip(*rehearsals, strict=True))
        sizes = [len(each.cited) for each in rehearsals]
        starts, usual = np.cumsum([0, *sizes[:-1]]), np.array([*USUAL.values()])
        totals = np.add.reduceat(cited, starts)

        def chances(weights: FloatArray) -> FloatArray:
            raw = inputs @ weights
            odds = np.exp(raw - np.maximum.reduceat(raw, starts).repeat(sizes))
            return odds / np.add.reduceat(odds, starts).repeat(sizes)

        def loss(weights: FloatArray) -> tuple[float, FloatArray]:
            chance, pull = chances(weights), _PRIOR_PRECISION * (weights - usual)
            value = pull @ (weights - usual) / 2 - cited @ np.log(chance + 1e-300)
            return value, pull + (chance * totals.repeat(sizes) - cited) @ inputs

        def curvature(weights: FloatArray) -> FloatArray:
            weighted = inputs * chances(weights)[:, None]
            means = np.add.reduceat(weighted, starts)
            spread = (weighted.T * totals.repeat(sizes)) @ inputs - (means.T * totals) @ means
            return spread + _PRIOR_PRECISION * np.eye(len(usual))

        found = minimize(loss, usual, jac=True, hess=curvature, method="trust-exact", tol=1e-2).x
    return dict(zip(USUAL, found.tolist(), strict=True))


def _rehearsals(signals: WorkSignals, with_bibliography: bool) -> Iterator[Rehearsal]:
    """Each of the newest papers as a draft, against the papers before it."""
    rng, n = np.random.default_rng(0), signals.cites.shape[0]
    years = signals.citations.years[:n]
    order = np.lexsort((rng.random(n), np.nan_to_num(years, nan=-np.inf)))
    places, later = np.argsort(order), order[_FEWEST_EARLIER:]
    for row in later[np.diff(signals.cites.indptr)[later] > 0][-_MOST_PAPERS:]:
        own = signals.cites[[row]].indices
        shown = own[rng.random(len(own)) < with_bibliography * rng.uniform(*_SHOWN)]
        words = signals.words[[row]].toarray()[0]
        found = signals.candidates(Draft(words, shown, places < places[row], years[row]))
        cited = np.isin(found.works, own)
        if cited.any() and with_bibliography == bool(len(shown)):
            columns = [found.signals.get(name, 0 * cited) for name in USUAL]
            # A review's hundreds of references should not outvote the other papers.
            yield Rehearsal(np.column_stack(columns), cited * 5 / np.sqrt(len(own)))
