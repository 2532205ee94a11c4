"""A mixture of LPMRFs by hard EM, started from k-means and a multinomial mixture."""

import numpy as np
from scipy.special import softmax

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.law import Law
from linktopics.words.fitting.component import URN, Fitter, non_empty
from linktopics.words.mixtures.admixture import part_lengths
from linktopics.words.mixtures.blend import SETTLED, Blend, BlendFit
from linktopics.words.mixtures.clusters import cluster, log_shares, mixing_weights

_URN_ROUNDS = 15


class WordMixture(Blend):
    """Each document comes from one law. `weights` are the laws' probabilities."""

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        logs = _logs(self.laws, counts, run, rough) + np.log(self.weights)
        return np.minimum(np.logaddexp.reduce(logs, axis=1), 0.0)

    def best_assignment_logs(self, counts: Sparse, run: Map) -> FloatArray:
        return _logs(self.laws, counts, run).max(axis=1)

    def shares(self, counts: Sparse, run: Map) -> FloatArray:
        return softmax(_logs(self.laws, counts, run) + np.log(self.weights), axis=1)

    def draw_lengths(self, count: int, length: int, random: np.random.Generator) -> IntArray:
        return length * random.multinomial(1, self.weights / self.weights.sum(), count)


def fit_mixture(counts: Sparse, n_components: int, max_rounds: int, fitter: Fitter) -> BlendFit:
    """`counts` has no empty documents."""
    labels = cluster(counts, n_components, fitter.seed)
    if fitter.has_repeats and n_components > 1:
        # Pairs hold on to the documents that they were fitted on, so the groups settle first.
        urns = _hard_em(counts, labels, n_components, _URN_ROUNDS, fitter._replace(method=URN))
        labels = part_lengths(urns.parts).argmax(axis=1)
    return _hard_em(counts, labels, n_components, max_rounds, fitter)


def _hard_em(
    counts: Sparse, labels: IntArray, n_components: int, max_rounds: int, fitter: Fitter
) -> BlendFit:
    components: list = [None] * n_components
    with progress.task("Fitting components", n_components * max_rounds) as advance:
        for rounds in range(1, max_rounds + 1):
            parts = [_only(counts, labels == number) for number in range(n_components)]
            for number, part in enumerate(parts):
                components[number] = fitter.fit(part, components[number])
                advance(1)
            if n_components == 1 or rounds == max_rounds:
                break
            logs = _logs([one.law for one in components], counts, fitter.run, rough=True)
            if fitter.method != "published":  # The paper assigns without mixing weights.
                logs += log_shares(labels, n_components)
            previous, labels = labels, logs.argmax(axis=1)
            if np.mean(labels != previous) <= SETTLED:
                break
    weights = mixing_weights(np.array([non_empty(part).shape[0] for part in parts]))
    return BlendFit(
        WordMixture([one.law for one in components], weights), components, parts, rounds
    )


def _logs(laws: list[Law], counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
    """Documents × components: log P(x | L, component)."""
    return np.column_stack([law.log_probabilities(counts, run, rough) for law in laws])


def _only(counts: Sparse, rows: BoolArray) -> Sparse:
    part = counts.copy()
    part.data *= np.repeat(rows, np.diff(counts.indptr))
    part.eliminate_zeros()
    return part
