"""The paper's distribution, whose pairs act on counts, and drawing from it."""

import math
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.special import softmax

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, kernel, new_stream, uniform
from linktopics.base.threads import Map
from linktopics.words.annealing import shuffle
from linktopics.words.field import (
    Field,
    PairEvidence,
    add_row,
    all_documents,
    log_weights,
    multinomial_log_partition,
    pair_weight,
    to_square,
)
from linktopics.words.normaliser import Normaliser, NormaliserTable, eigenvalue_bound, tabulate

# What every family of distributions over counts of a given length can do.


class Law(Protocol):
    """The mathematics behind one `LPMRF`. Its arguments have been checked already."""

    @property
    def theta(self) -> FloatArray: ...
    @property
    def phi(self) -> Sparse: ...
    @property
    def length_scale(self) -> float | None: ...
    @property
    def urn(self) -> FloatArray | None: ...
    @property
    def evidence(self) -> PairEvidence | None: ...
    @property
    def is_local(self) -> bool:
        """Whether the normaliser is the published local estimate."""

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        """log P(x | L). `rough` is within about 0.01 a token, for the inner loops of a fit."""

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        """A_L and its standard error."""

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        """On A_L. The upper one is from Φ's largest "entry" or its largest "eigenvalue"."""

    def table(self, mean_length: float, run: Map) -> NormaliserTable: ...
    def draw(self, lengths: IntArray, random: np.random.Generator) -> Sparse:
        """A document of each length. There is at least one."""

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse: ...


# The Gibbs sampler of Inouye et al. 2015, appendix, eq 9.


def gibbs_sweeps(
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
    """Eq 9: P(word = s | the rest) ∝ exp(θ_s + 2ω Φ_s x_{−ℓ})."""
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


# Draws that visit each mode in proportion to its probability.

_CHAINS_PER_DRAW = 2
_SWEEPS = 15


def draw_documents(
    normaliser: Normaliser, count: int, length: int, random: np.random.Generator
) -> Sparse:
    """Exact where documents can be listed; otherwise annealed chains, resampled and moved on."""
    field = normaliser.field
    if not count or not length:
        return sparse.csr_array((count, len(field.theta)), dtype=np.int64)
    if normaliser.is_exact(length):
        documents = all_documents(len(field.theta), length)
        chances = softmax(log_weights(field, documents, normaliser.length_scale))
        return documents[random.choice(len(chances), count, p=chances)]
    annealer = normaliser.annealer(length, random)
    if normaliser.is_multinomial:
        return annealer.anneal(0, count, steps=0).documents
    strata = annealer.run(fewest=_CHAINS_PER_DRAW * count)
    chances = softmax(np.concatenate([chains.log_terms() for chains in strata]))
    # Systematic resampling copies each chain as few times as its weight allows.
    points = (random.random() + np.arange(count)) / count
    picks = np.searchsorted(np.cumsum(chances)[:-1], points)
    drawn, first = [], 0
    for chains in strata:
        end = first + len(chains.log_weights)
        if len(own := picks[(first <= picks) & (picks < end)] - first):
            drawn.append(annealer.shake(chains.mode, chains.documents[own], _SWEEPS))
        first = end
    return sparse.vstack(drawn, format="csr")[random.permutation(count)]


# The paper's distribution, whose pairs act on counts (Inouye et al. 2015).


class CountLaw:
    """log P(x | L) = θᵀx + ω(L)·xᵀΦx − Σ log x_s! − A_L. See `Law` for the methods.

    `theta` is θ as a user gave it, where that is not shifted as the normaliser's is.
    """

    urn, evidence = None, None

    def __init__(self, normaliser: Normaliser, theta: FloatArray | None = None) -> None:
        self.normaliser, self.length_scale = normaliser, normaliser.length_scale
        self.theta = normaliser.field.theta if theta is None else theta

    @property
    def phi(self) -> Sparse:
        return to_square(self.normaliser.field.phi)

    @property
    def is_local(self) -> bool:
        return self.normaliser.local is not None

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        return self.normaliser.log_probabilities(counts, run, rough)

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        excess, errors = self.normaliser.excess(lengths)
        return multinomial_log_partition(self.theta, lengths) + excess, errors

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        low, high = np.reshape(list(map(self.normaliser.bounds, lengths.tolist())), (-1, 2)).T
        if upper == "eigenvalue":
            high = eigenvalue_bound(self.phi, lengths, self.length_scale)
        base = multinomial_log_partition(self.theta, lengths)
        return base + low, base + high

    def table(self, mean_length: float, run: Map) -> NormaliserTable:
        return tabulate(self.normaliser, mean_length, run)

    def draw(self, lengths: IntArray, random: np.random.Generator) -> Sparse:
        drawn = []
        with progress.task("Sampling", len(lengths)) as advance:
            for length, count in np.transpose(np.unique(lengths, return_counts=True)).tolist():
                drawn.append(draw_documents(self.normaliser, count, length, random))
                advance(count)
        return sparse.vstack(drawn, format="csr")[np.argsort(np.argsort(lengths, kind="stable"))]

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse:
        return gibbs_sweeps(self.normaliser.field, self.length_scale, counts, n_sweeps, seed)
