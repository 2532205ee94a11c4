"""The topics that a chain starts from.

- The paper's forms draw every token's topic uniformly (Algorithm 1, line 1).
- From there a chain spends hundreds of sweeps finding clusters of similar documents. The tuned form
  therefore clusters them first, by spherical k-means on a latent semantic analysis (LSA), and
  starts some of each document's tokens in its cluster's topic.
- A seeded topic's cluster is the documents that are like those with its seeds.
- An update starts from the fit that it continues (`warm_start`).
"""

from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, below, kernel, new_stream, uniform
from linktopics.base.kmeans import best_kmeans_run, centroids
from linktopics.base.sparse_rows import (
    Operator,
    inverse_document_frequency,
    product,
    unit_rows,
    word_vectors,
)
from linktopics.base.subspace import principal_axes
from linktopics.base.threads import Map
from linktopics.topics.fit import LinkFit
from linktopics.topics.fold_in import block_prior, place
from linktopics.topics.link_score import zero_weights
from linktopics.topics.link_steps import LinkSteps
from linktopics.topics.settings import Settings
from linktopics.topics.state import State, StreamId, Tokens, count_tokens, expand_tokens, generator

# The share of tokens that start in their cluster's topic. With many more, words that all clusters
# use would never get topics of their own.
_CLUSTER_SHARE = 0.3
# The clusters only have to be roughly right, so a small LSA of a sample is enough.
_DIMENSIONS = 64
_MAX_CLUSTERED = 20_000
# Among few topics one misplaced cluster costs much, so k-means takes the best of several runs.
_FEW_TOPICS, _RUNS_FOR_FEW_TOPICS = 50, 4
# A background word carries less than this share of the most information, log K nats, that a word
# can give about the cluster.
_BACKGROUND_INFORMATION = 0.03
# These bound the size of dense temporary arrays.
_MAX_COMPARED = 1_000
_CELLS_PER_TASK = 1_000_000
_ROWS_PER_BATCH = 20_000


class TopicClusters(NamedTuple):
    """A cluster of documents for each topic, in the space of an LSA."""

    idf: FloatArray  # shape (V,)
    axes: FloatArray  # shape (V, dimensions)
    centres: FloatArray  # shape (clusters, dimensions)
    by_word: IntArray  # shape (V,): the background topic, or -1 where the document decides

    def nearest(self, counts: Sparse, n_topics: int, map_: Map) -> IntArray:
        """Each document's cluster, shape (D,)."""
        step = _CELLS_PER_TASK // n_topics

        def of_rows(row: int) -> IntArray:
            points = product(word_vectors(counts[row : row + step], self.idf), self.axes)
            return (points @ self.centres.T).argmax(axis=1)

        return np.concatenate(map_(of_rows, range(0, counts.shape[0], step)))


def initial_tokens(
    counts: Sparse, settings: Settings, clusters: TopicClusters | None, map_: Map, stream: Stream
) -> Tokens:
    """Expand word counts, shape (D, V), into tokens, and give each its first topic."""
    by_document, by_word = (np.zeros(size, np.int64) for size in counts.shape)
    if clusters:
        by_document, by_word = clusters.nearest(counts, settings.n_topics, map_), clusters.by_word
    tokens, share = expand_tokens(counts), _CLUSTER_SHARE if clusters else 0.0
    _draw_initial_topics(tokens, settings.n_topics, by_document, by_word, share, stream)
    return tokens


def cluster_topics(
    counts: Sparse, settings: Settings, map_: Map, seeds: Sparse | None = None
) -> TopicClusters | None:
    """k-means on a sample of the documents. None where the topics start uniformly.

    Background words, which all clusters use alike, start in the topic of the most redundant
    cluster. Every topic would otherwise keep its share of them, and no token could leave for a
    background topic that does not exist yet.
    """
    if not settings.hyper.tuned and seeds is None:
        return None
    n_topics, rng = settings.n_topics, generator(settings.seed, StreamId.FIRST_TOPICS)
    n, idf = counts.shape[0], inverse_document_frequency(counts)
    sampled = counts[np.sort(rng.permutation(n)[:_MAX_CLUSTERED])]
    sample = word_vectors(sampled, idf)
    axes = principal_axes(Operator(sample, map_), _DIMENSIONS, int(rng.integers(2**32)))
    points = unit_rows(product(sample, axes, map_))
    n_clusters = min(n_topics, len(points))
    n_runs = _RUNS_FOR_FEW_TOPICS if n_topics <= _FEW_TOPICS else 1
    labels = best_kmeans_run(points, n_clusters, n_runs, rng, map_)
    centres = centroids(points, labels, n_clusters)
    by_word = np.where(_background_words(sampled, labels), _most_redundant(centres, labels), -1)
    if seeds is not None:
        # The seeds themselves count too, in case the sample has none of them.
        is_seed = (seeds > 0).astype(np.float32)
        wanted = (sample @ is_seed.T).T @ points + unit_rows(is_seed @ axes)
        centres, by_word = _with_seeded(centres, by_word, unit_rows(wanted), n_topics)
    return TopicClusters(idf, axes, centres, by_word)


def _with_seeded(
    centres: FloatArray, by_word: IntArray, seeded: FloatArray, n_topics: int
) -> tuple[FloatArray, IntArray]:
    """Put the `seeded` centres first, each in place of the cluster that is most like it.

    `by_word` is as in `TopicClusters`, and is returned with the clusters' new numbers.
    """
    _, replaced = scipy.optimize.linear_sum_assignment(seeded @ centres.T, maximize=True)
    kept = np.setdiff1d(np.arange(len(centres)), replaced)
    numbers = np.full(n_topics + 1, -1)  # The last serves the words that have no topic.
    numbers[kept] = len(seeded) + np.arange(len(kept))
    return np.vstack([seeded.astype(centres.dtype), centres[kept]]), numbers[by_word]


def _background_words(counts: Sparse, labels: IntArray) -> BoolArray:
    """Flag the words whose distribution over the clusters is close to that of all tokens.

    The distance is the Kullback-Leibler divergence. The result has shape (V,).
    """
    members = np.ones(len(labels)), labels, np.arange(len(labels) + 1)
    table = sparse.coo_array(sparse.csr_array(members).T.tocsr() @ counts)
    sizes, totals = table.sum(axis=1), table.sum(axis=0)
    shares = table.data / totals[table.col]
    terms = shares * np.log(shares * sizes.sum() / sizes[table.row])
    divergence = np.bincount(table.col, terms, len(totals))
    return (totals > 0) & (divergence < _BACKGROUND_INFORMATION * np.log(len(sizes)))


def _most_redundant(centres: FloatArray, labels: IntArray) -> int:
    """The smaller of the two clusters whose centres are most similar."""
    small = np.argsort(np.bincount(labels, minlength=len(centres)), kind="stable")[:_MAX_COMPARED]
    alike = centres[small] @ centres[small].T - 2 * np.tri(len(small))
    return int(small[alike.max(axis=1).argmax()])


@kernel(allocates=False)
def _draw_initial_topics(
    tokens: Tokens,
    n_topics: int,
    by_document: IntArray,
    by_word: IntArray,
    share: float,
    stream: Stream,
) -> None:
    """With probability `share` a token takes its word's or document's topic, else a uniform one."""
    for document in range(len(by_document)):
        for token in range(tokens.starts[document], tokens.starts[document + 1]):
            clustered = share > 0 and uniform(stream) < share
            background = by_word[tokens.words[token]]
            topic = background if background >= 0 else by_document[document]
            tokens.topics[token] = topic if clustered else below(stream, n_topics)


class EarlierFit(NamedTuple):
    """The fit that an update continues."""

    fit: LinkFit
    old_rows: IntArray  # shape (D,): each document's row in `fit`, or -1 if its text is new


def warm_start(previous: LinkFit, old_rows: IntArray, steps: LinkSteps) -> State:
    """A state for the changed collection `steps.counts`, close to where `previous` ended.

    A model file holds no token's topic, so each is drawn in proportion to θ_dk φ_kv. New documents
    get their θ and their block by fold-in. The vocabulary may have grown at its end.
    """
    counts, settings = steps.counts, steps.settings
    n_words, n_known = counts.shape[1], previous.counts.shape[1]
    phi = previous.extended_word_probability(n_words)
    tokens, labels = expand_tokens(counts), previous.labels[old_rows]
    stream = new_stream(settings.seed, StreamId.START)
    for first in range(0, len(old_rows), _ROWS_PER_BATCH):
        rows = old_rows[first : first + _ROWS_PER_BATCH]
        theta, new = previous.proportions(rows), np.flatnonzero(rows < 0)
        if len(new):
            known_words = sparse.csr_array(counts[first + new][:, :n_known])
            inferred, mass = previous.infer(known_words), previous.block_mass
            theta[new] = inferred.proportions
            if steps.fixed_labels is None:
                doc_topic = inferred.documents.topics.toarray() * known_words.sum(axis=1)[:, None]
                prior = block_prior(previous.partition, (len(new), len(mass)))
                labels[first + new] = place(doc_topic, mass, prior).argmax(axis=1)
        _draw_topics(tokens.of(first, first + len(rows)), theta, phi, stream)
    if steps.fixed_labels is not None or not previous.links.nnz:
        labels = steps.first_labels()
    return State(
        tokens,
        count_tokens(tokens, n_words, settings.n_topics),
        labels,
        previous.priors,
        zero_weights(settings.n_topics, n_words, steps.n_blocks),
    )


@kernel(allocates=False)
def _draw_topics(tokens: Tokens, theta: FloatArray, phi: FloatArray, stream: Stream) -> None:
    """Draw each token's topic in proportion to θ_dk φ_kv. The shapes are (D, K) and (V, K)."""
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
