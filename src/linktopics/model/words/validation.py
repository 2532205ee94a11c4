"""What a second fit, which leaves some documents out, tells of the first."""

import sys
from dataclasses import replace

import numpy as np

from linktopics.base.arrays import Sparse
from linktopics.model.words.fitted import Validation, perplexity_of
from linktopics.words.distribution.field import lengths_of
from linktopics.words.distribution.multinomial import fit_multinomial
from linktopics.words.fitting.component import URN, Fitter
from linktopics.words.fitting.hold_out import fingerprints, hold_out
from linktopics.words.mixtures.admixture import Admixture
from linktopics.words.mixtures.blend import BlendFit
from linktopics.words.mixtures.mixture import WordMixture
from linktopics.words.mixtures.unusual import UnusualnessScale, fit_usual_likelihood
from linktopics.words.mixtures.urn_admixture import UrnAdmixture

_FEWEST_HELD_OUT = 10
_MOST_SEEN = 1000  # Documents whose splits are summed, to learn what is usual.


def validate(
    counts: Sparse, fit: BlendFit, fitter: Fitter
) -> tuple[UnusualnessScale, Validation | None]:
    """What is usual for training documents and for new ones, and how the rival compares."""
    theta = None if fitter.has_repeats else fit_multinomial(counts)
    kept, held = hold_out(counts, fitter.seed)
    sample = counts
    if isinstance(fit.blend, UrnAdmixture):
        sample = counts[np.concatenate([held, kept])[:_MOST_SEEN]]
    seen = fit_usual_likelihood(theta, fit.blend.log_probabilities(sample, fitter.run), sample)
    known = np.unique(fingerprints(counts))
    if len(held) < _FEWEST_HELD_OUT:
        return UnusualnessScale(seen, seen, known), None
    parts, new = [part[kept] for part in fit.parts], counts[held]
    blind = replace(fit.blend, laws=list(map(fitter.fit_alike, parts, fit.components)))
    urns = [fitter._replace(method=URN).fit(part).law for part in parts]
    rival = (UrnAdmixture if isinstance(blind, Admixture) else WordMixture)(urns, blind.weights)
    logs = [blend.log_probabilities(new, fitter.run, rough=True) for blend in (blind, rival)]
    figures = (min(perplexity_of(one, lengths_of(new)), sys.float_info.max) for one in logs)
    validation = Validation(len(held), *figures)
    return UnusualnessScale(seen, fit_usual_likelihood(theta, logs[0], new), known), validation
