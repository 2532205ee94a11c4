"""Whether a fitted LPMRF puts its probability where no document is."""

import numpy as np

from linktopics.base.arrays import Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.field import lengths_of
from linktopics.words.distribution.multinomial import fit_multinomial
from linktopics.words.normaliser.normaliser import Normaliser

# A document is near a mode that explains it within this many nats a token of the multinomial.
_NEAR = 0.5
_DOCUMENTS = 2000


def collapsed_share(normaliser: Normaliser, counts: Sparse, run: Map) -> float:
    """The probability in modes beyond twice the share of documents near them, at its worst.

    The pull of the pairs peaks at the length scale, so the lengths around it are checked
    whether or not any document has them.
    """
    if normaliser.is_multinomial:
        return 0.0
    unigram, mean = fit_multinomial(counts), lengths_of(counts).mean()
    counts = counts[:: -(-counts.shape[0] // _DOCUMENTS)]
    bars = counts @ unigram - _NEAR * lengths_of(counts)
    ends = (mean, normaliser.length_scale or mean)
    worst = 0.0
    for survey in normaliser.surveys(min(ends), min(2 * max(ends), 2**31), run).values():
        near = (counts @ survey.modes.log_shares.T >= bars[:, np.newaxis]).mean(axis=0)
        worst = max(worst, np.maximum(survey.masses - 2 * near, 0.0).sum())
    return float(worst)
