"""The body of Algorithms 1 and 2 (Yang et al. 2016, supplement, section 4).

`fitting/literal_sampler.py` holds line 1, the start, and hands each pass of line 2 to these two.
"""

import numpy as np
from scipy.optimize import minimize

from linktopics.base.arrays import FloatArray
from linktopics.base.kernel import Stream, kernel
from linktopics.links.blocks.sampler import Ties
from linktopics.links.literal.blocks import draw_block
from linktopics.links.literal.score import regression_value
from linktopics.links.literal.symbols import Given, Latent, Optimised
from linktopics.links.literal.topics import draw_topic
from linktopics.links.topics.weights.losses import draw_lambda
from linktopics.links.topics.weights.newton import Objective


def optimise(objective: Objective, start: FloatArray) -> FloatArray:
    """Line 3: η, τ and ρ by L-BFGS, from eq 58 to 61, or from eq 66 and 70 to 72."""

    def negated(weights: FloatArray) -> tuple[float, FloatArray]:
        return -objective.value(weights), -objective.derivatives(weights)[0]

    return minimize(negated, start, jac=True, method="L-BFGS-B").x


@kernel
def visit_documents(
    given: Given, latent: Latent, weights: Optimised, first: int, stop: int, stream: Stream
) -> None:
    """Lines 4 to 12, for the documents from `first` up to `stop`."""
    n_blocks, tokens, ends = len(latent.blocks.size), latent.tokens, given.ends
    ties = Ties(np.zeros(n_blocks, np.int64), np.zeros(n_blocks, np.int64))
    block_logs, topic_logs = np.empty(n_blocks), np.empty(given.n_topics)
    for d in range(first, stop):
        if given.draws_blocks:
            draw_block(given, latent, d, ties, block_logs, stream)  # Line 5
        for token in range(tokens.starts[d], tokens.starts[d + 1]):
            draw_topic(given, latent, weights, d, token, topic_logs, stream)  # Line 7
        if given.hinge:
            for end in range(ends.starts[d], ends.starts[d + 1]):
                pair = ends.pair[end]
                margin = given.pairs.sign[pair] * regression_value(given, latent, weights, pair)
                latent.lambdas[pair] = draw_lambda(margin, given.c, stream)  # Line 10
