"""The paper's LPMRF, whose pairs act on counts, and its two samplers (Inouye et al. 2015).

The Gibbs sampler of eq 9 rarely leaves the mode in which it starts. So independent draws come from
the annealed chains that estimate A_L, which visit each mode in proportion to its probability.
"""

import math

import numpy as np
from scipy import sparse
from scipy.special import softmax

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, kernel, new_stream, uniform
from linktopics.base.threads import Map
from linktopics.words.annealing import shuffle
from linktopics.words.count_normaliser import (
    CountNormaliser,
    all_documents,
    eigenvalue_bound,
    tabulate,
)
from linktopics.words.distribution import NormaliserTable, resample
from linktopics.words.field import (
    Field,
    add_row,
    log_weights,
    multinomial_log_partition,
    pair_weight,
    to_square,
)

_CHAINS_PER_DRAW = 2  # so that resampling seldom has to copy a chain
_SWEEPS = 15  # after resampling, to make such copies independent


class CountDistribution:
    """log P(x | L) = θᵀx + ω(L)·xᵀΦx − Σ log x_s! − A_L. `Distribution` describes the methods.

    `theta` is θ as a user gave it, if that differs from the normaliser's shifted copy.
    """

    urn, evidence = None, None

    def __init__(self, normaliser: CountNormaliser, theta: FloatArray | None = None) -> None:
        self.normaliser, self.length_scale = normaliser, normaliser.length_scale
        self.theta = normaliser.field.theta if theta is None else theta

    @property
    def phi(self) -> Sparse:
        return to_square(self.normaliser.field.phi)

    @property
    def is_local(self) -> bool:
        return self.normaliser.local is not None

    def log_probabilities(self, counts: Sparse, map_: Map, rough: bool = False) -> FloatArray:
        return self.normaliser.log_probabilities(counts, map_, rough)

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        excess, errors = self.normaliser.excess(lengths)
        return multinomial_log_partition(self.theta, lengths) + excess, errors

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        low, high = np.reshape(list(map(self.normaliser.bounds, lengths.tolist())), (-1, 2)).T
        if upper == "eigenvalue":
            high = eigenvalue_bound(self.phi, lengths, self.length_scale)
        base = multinomial_log_partition(self.theta, lengths)
        return base + low, base + high

    def table(self, mean_length: float, map_: Map) -> NormaliserTable:
        return tabulate(self.normaliser, mean_length, map_)

    def draw(self, lengths: IntArray, rng: np.random.Generator) -> Sparse:
        drawn = []
        with progress.task("Sampling", len(lengths)) as advance:
            for length, count in np.transpose(np.unique(lengths, return_counts=True)).tolist():
                drawn.append(_draw_documents(self.normaliser, count, length, rng))
                advance(count)
        return sparse.vstack(drawn, format="csr")[np.argsort(np.argsort(lengths, kind="stable"))]

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse:
        return _gibbs_sweeps(self.normaliser.field, self.length_scale, counts, n_sweeps, seed)


def _draw_documents(
    normaliser: CountNormaliser, count: int, length: int, rng: np.random.Generator
) -> Sparse:
    """`count` documents of one length, (count, n_words).

    The draws are exact where all documents can be listed. Otherwise they are annealed chains,
    resampled by weight and then moved on.
    """
    field = normaliser.field
    if not count or not length:
        return sparse.csr_array((count, len(field.theta)), dtype=np.int64)
    if normaliser.is_exact(length):
        documents = all_documents(len(field.theta), length)
        probabilities = softmax(log_weights(field, documents, normaliser.length_scale))
        return documents[rng.choice(len(probabilities), count, p=probabilities)]
    annealer = normaliser.annealer(length, rng)
    if normaliser.is_multinomial:
        return annealer.anneal(0, count, steps=0).documents
    strata = annealer.run(fewest=_CHAINS_PER_DRAW * count)
    picks = resample(softmax(np.concatenate([one.log_terms() for one in strata])), count, rng)
    drawn, first = [], 0
    for chains in strata:
        end = first + len(chains.log_weights)
        if len(own := picks[(first <= picks) & (picks < end)] - first):
            drawn.append(annealer.equilibrate(chains.mode, chains.documents[own], _SWEEPS))
        first = end
    return sparse.vstack(drawn, format="csr")[rng.permutation(count)]


def _gibbs_sweeps(
    field: Field, length_scale: float | None, counts: Sparse, n_sweeps: int, seed: int
) -> Sparse:
    """Each document after every one of its tokens has been redrawn `n_sweeps` times."""
    words = np.repeat(counts.indices.astype(np.int64), counts.data)
    starts = np.concatenate([[0], np.cumsum(counts.data)])[counts.indptr]
    weights = pair_weight(np.diff(starts), length_scale)
    stream = new_stream(seed)
    for _ in range(n_sweeps):
        _sweep(field, weights, starts, words, stream)
    moved = sparse.csr_array((np.ones_like(words), words, starts), shape=counts.shape)
    moved.sum_duplicates()
    return moved


@kernel
def _sweep(
    field: Field, weights: FloatArray, starts: IntArray, words: IntArray, stream: Stream
) -> None:
    """Eq 9: P(word = s | the rest) ∝ exp(θ_s + 2ω Φ_s x_{−ℓ}).

    Document d has the tokens `words[starts[d]:starts[d + 1]]` and ω = `weights[d]`.
    """
    logits, cumulative = np.empty((2, len(field.theta)))
    for document, weight in enumerate(weights):
        tokens = words[starts[document] : starts[document + 1]]
        shuffle(tokens, stream)
        logits[:] = field.theta
        for word in tokens:
            add_row(field.phi, word, 2 * weight, logits)
        for place in range(len(tokens)):
            add_row(field.phi, tokens[place], -2 * weight, logits)
            top, total = logits.max(), 0.0
            for word, logit in enumerate(logits):
                total += math.exp(logit - top)
                cumulative[word] = total
            tokens[place] = np.searchsorted(cumulative[:-1], uniform(stream) * total)
            add_row(field.phi, tokens[place], 2 * weight, logits)
