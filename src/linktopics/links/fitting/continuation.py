"""Starting a chain from an earlier fit, after its documents have changed."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import Stream, kernel, new_stream, uniform
from linktopics.links.fitting.fit import LinkFit
from linktopics.links.fitting.sampler import Sampler
from linktopics.links.fitting.state import Purpose, State, count_tokens
from linktopics.links.topics.state import Tokens, expand_tokens
from linktopics.links.topics.weights.link_weights import zero_weights

_ROWS_PER_BATCH = 20_000


class EarlierFit(NamedTuple):
    fit: LinkFit
    old_rows: IntArray  # each document's row in `fit`, or -1 if its words are new


def continued_state(previous: LinkFit, old_rows: IntArray, sampler: Sampler) -> State:
    """The vocabulary may have grown at its end. A model file holds no token's topic, so each is
    drawn from the earlier θ and φ.
    """
    counts, settings = sampler.counts, sampler.settings
    n_known = previous.counts.shape[1]
    phi = np.ones((counts.shape[1], settings.n_topics), np.float32)  # A new word follows θ alone.
    phi[:n_known] = previous.word_probability
    tokens, labels = expand_tokens(counts), previous.labels[old_rows]
    stream = new_stream(settings.seed, Purpose.START)
    for first in range(0, len(old_rows), _ROWS_PER_BATCH):
        rows = old_rows[first : first + _ROWS_PER_BATCH]
        theta, new = previous.proportions(rows), np.flatnonzero(rows < 0)
        if len(new):
            placed = previous.infer(sparse.csr_array(counts[first + new][:, :n_known]))
            theta[new], labels[first + new] = placed.proportions, placed.documents.blocks.argmax(1)
        _draw_topics(tokens.of(first, first + len(rows)), theta, phi, stream)
    if sampler.links.chain is None or not previous.links.nnz:
        labels = sampler.links.first_labels()
    return State(
        tokens,
        count_tokens(tokens, counts.shape[1], settings.n_topics),
        labels,
        previous.priors,
        zero_weights(settings.n_topics, counts.shape[1], sampler.links.n_blocks),
    )


@kernel(allocates=False)
def _draw_topics(tokens: Tokens, theta: FloatArray, phi: FloatArray, stream: Stream) -> None:
    n_topics = theta.shape[1]
    for document in range(len(theta)):
        for token in range(tokens.starts[document], tokens.starts[document + 1]):
            word, left = tokens.words[token], 0.0
            for k in range(n_topics):
                left += theta[document, k] * phi[word, k]
            left *= uniform(stream)
            for k in range(n_topics):
                left -= theta[document, k] * phi[word, k]
                tokens.topics[token] = k
                if left <= 0:
                    break
