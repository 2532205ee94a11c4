"""The regression value of a pair of documents (Yang et al. 2016, supplement, eq 52)."""

from linktopics.base.kernel import kernel
from linktopics.links.literal.blocks import possible_pairs
from linktopics.links.literal.symbols import Given, Latent, Optimised


@kernel(inline=True)
def regression_value(given: Given, latent: Latent, weights: Optimised, pair: int) -> float:
    """R, from the counts as they stand. Ω follows every move of a document between blocks."""
    source, target = given.pairs.source[pair], given.pairs.target[pair]
    topical = 0.0
    for k in range(given.n_topics):
        topical += weights.eta[k] * latent.doc_topic[source, k] * latent.doc_topic[target, k]
    value = topical / max(given.length[source] * given.length[target], 1) + weights.fixed[pair]
    if given.draws_blocks:
        block, other = latent.labels[source], latent.labels[target]
        s_w = latent.blocks.weight[block, other]
        s_e = possible_pairs(latent.blocks, given.graph.directed, block, other)
        omega = (s_w + given.block_prior.a) / (s_e + given.block_prior.b)
        value += weights.rho[block, other] * omega
    return value
