"""Line 7: a token's topic (Yang et al. 2016, supplement, section 2)."""

import math

from linktopics.base.arrays import FloatArray
from linktopics.base.kernel import Stream, kernel
from linktopics.links.literal.multinomial import draw_from_logs
from linktopics.links.literal.score import regression_value
from linktopics.links.literal.symbols import Given, Latent, Optimised
from linktopics.links.topics.weights.losses import log_sigmoid


@kernel(inline=True)
def draw_topic(
    given: Given,
    latent: Latent,
    weights: Optimised,
    d: int,
    token: int,
    logs: FloatArray,
    stream: Stream,
) -> None:
    """Redraw z_dn from eq 39, or from eq 43 and 51. `logs` is room to work in."""
    count_token(latent, d, token, -1)
    topic_conditional(given, latent, weights, d, latent.tokens.words[token], logs)
    latent.tokens.topics[token] = draw_from_logs(logs, stream)
    count_token(latent, d, token, 1)


@kernel(inline=True)
def topic_conditional(
    given: Given, latent: Latent, weights: Optimised, d: int, v: int, logs: FloatArray
) -> None:
    """Fill `logs` with eq 31 for word v in document d, from counts that leave the token out."""
    all_beta = len(latent.word_topic) * given.beta
    for k in range(given.n_topics):
        document = latent.doc_topic[d, k] + given.alpha * _pi(given, latent, latent.labels[d], k)
        word = (latent.word_topic[v, k] + given.beta) / (latent.topic_total[k] + all_beta)
        logs[k] = math.log(document * word)

    ends = given.ends
    for end in range(ends.starts[d], ends.starts[d + 1]):
        other, pair = ends.other[end], ends.pair[end]
        sign = given.pairs.sign[pair]
        without = regression_value(given, latent, weights, pair)
        for k in range(given.n_topics):
            if latent.doc_topic[other, k] == 0:
                continue  # The token adds nothing to R, and both ratios below are 1.
            added = weights.eta[k] / given.length[d] * latent.doc_topic[other, k]
            added /= given.length[other]
            if given.hinge:
                logs[k] += _log_hinge_ratio(sign, without, added, latent.lambdas[pair], given.c)
            else:
                logs[k] += _log_sigmoid_ratio(sign, without, added)


@kernel(inline=True)
def _pi(given: Given, latent: Latent, block: int, k: int) -> float:
    """Eq 32."""
    if not given.has_blocks:
        return 1.0 / given.n_topics
    smoothed = latent.block_topic[block, k] + given.alpha_prime
    return smoothed / (latent.block_total[block] + given.n_topics * given.alpha_prime)


@kernel(inline=True)
def _log_sigmoid_ratio(sign: int, without: float, added: float) -> float:
    """A link's factor in eq 39, over its value without the token (eq 30). 1 − σ(R) is σ(−R)."""
    return log_sigmoid(sign * (without + added)) - log_sigmoid(sign * without)


@kernel(inline=True)
def _log_hinge_ratio(sign: int, without: float, added: float, lambda_: float, c: float) -> float:
    """Eq 51 with the line before it, the lengths being inside `without` and `added`."""
    quadratic = -(c**2) * (added**2 + 2 * added * without) / (2 * lambda_)
    return quadratic + c * sign * (c + lambda_) * added / lambda_


@kernel(inline=True)
def count_token(latent: Latent, d: int, token: int, step: int) -> None:
    """Add a token to the counts of its topic (step 1), or take it away (-1)."""
    v, k, block = latent.tokens.words[token], latent.tokens.topics[token], latent.labels[d]
    latent.doc_topic[d, k] += step
    latent.word_topic[v, k] += step
    latent.topic_total[k] += step
    latent.block_topic[block, k] += step
    latent.block_total[block] += step
