"""From the end of a chain to a fit."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.links.fitting.fit import LinkFit
from linktopics.links.fitting.link_steps import LinkSteps
from linktopics.links.fitting.state import State
from linktopics.links.topics import priors
from linktopics.links.topics.weights.link_weights import LinkWeights, zero_weights

_CELLS_PER_PIECE = 4_000_000


def estimate(state: State, steps: LinkSteps, links: Sparse, renumber: bool) -> LinkFit:
    """With `renumber`, topics and blocks go from largest to smallest, and empty blocks go."""
    settings, average = steps.settings, state.average
    assert average is not None
    topics = np.arange(settings.n_topics)
    sizes = np.bincount(state.labels)
    blocks = np.arange(len(sizes))
    if renumber:
        topics = np.argsort(-average.word_topic.sum(axis=0, dtype=float)[topics], kind="stable")
        blocks = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    numbers = np.zeros(len(sizes), np.int32)
    numbers[blocks] = np.arange(len(blocks))
    partition = steps.partition(numbers[state.labels], len(blocks))

    weights: LinkWeights = state.weights._replace(rho=state.weights.rho[blocks][:, blocks])
    if not steps.links.nnz:
        # Nothing to learn from: alike topics, and in a lexical model alike words, count equally.
        weights = zero_weights(len(topics), steps.counts.shape[1], len(blocks))
        weights.shared[:2] = 1.0, settings.variant.lexical
    elif settings.hyper.tuned:
        lengths = np.diff(state.tokens.starts) * average.samples
        weights = steps.refit_weights(average.doc_topic, lengths, partition, len(topics))

    histogram = priors.word_histogram(state.counts.word_topic, state.counts.totals)
    last = (state.sweeps, priors.word_log_likelihood(histogram, state.priors.beta))
    return LinkFit(
        settings,
        steps.counts,
        links,
        _mean(average.doc_topic, topics, average.samples),
        _mean(average.word_topic, topics, average.samples).T.tocsr(),
        state.priors._replace(alpha=state.priors.alpha[topics]),
        partition,
        weights._replace(eta=weights.eta[topics]),
        np.array([*state.trace, last]),
        steps.communities,
    )


def _mean(sums: FloatArray, topics: IntArray, samples: int) -> Sparse:
    pieces = np.array_split(sums, -(-sums.size // _CELLS_PER_PIECE))
    means = sparse.vstack([sparse.csr_array(piece[:, topics]) for piece in pieces], format="csr")
    means.data /= samples
    return means
