"""A whole fit: the communities, the loop over sweeps, and the estimates."""

import time
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.base.kernel import Stream, kernel, new_stream, uniform
from linktopics.base.threads import Map, single_threaded_blas, thread_count, thread_map
from linktopics.communities.block_model import as_modelled
from linktopics.communities.joint_model import Observed
from linktopics.communities.levels import Communities
from linktopics.communities.search import clearest_reading, continued, find_communities
from linktopics.topics import state as priors
from linktopics.topics.checkpoints import Checkpoint, Fallback, deferred_interrupt
from linktopics.topics.fit import LinkFit
from linktopics.topics.link_score import LinkWeights, zero_weights
from linktopics.topics.literal import LiteralSampler
from linktopics.topics.sampler import LinkSteps, Sampler
from linktopics.topics.settings import MOST_TO_SETTLE, Settings
from linktopics.topics.shards import LocalRunner, Runner, check_fits
from linktopics.topics.state import Purpose, State, Tokens, count_tokens, expand_tokens, generator

# Starting a chain from an earlier fit, after its documents have changed.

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


# The first step of a fit: the communities, which then shape the topics and the link score.


def fit_communities(
    counts: Sparse,
    links: Sparse,
    references: Sparse | None,
    settings: Settings,
    map_: Map,
    earlier: EarlierFit | None = None,
) -> Communities:
    directed = settings.directed
    observed = Observed(counts, as_modelled(links, directed), directed, references)
    observed = clearest_reading(observed, map_)
    how = observed, settings.n_blocks, generator(settings.seed, Purpose.COMMUNITIES), map_
    if earlier and earlier.fit.communities:
        return continued(earlier.fit.communities, earlier.old_rows, *how)
    return find_communities(*how)


# From the end of a chain to a fit.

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


# The loop over sweeps.

# On a cluster, the state to roll back to is also kept in memory, this many sweeps apart.
_SWEEPS_BETWEEN_SNAPSHOTS = 10


def fit_links(
    counts: Sparse,
    links: Sparse,
    settings: Settings,
    *,
    references: Sparse | None = None,
    n_jobs: int | None = 1,
    checkpoint: Checkpoint | None = None,
    client: Any = None,
    earlier: EarlierFit | None = None,
    communities: Communities | None = None,
    seconds: dict[str, float] | None = None,
) -> LinkFit:
    """Fit canonical int32 counts and links: sorted, with no self-links, repeats or stored zeros.

    `references`, documents × cited works, inform the communities. The topics and blocks of an
    `earlier` fit are continued, and keep their numbers. Given `communities` are not searched for
    again. `seconds` receives each step's time.
    """
    # The paper's algorithms have no continuation: their blocks would drift from number to number.
    kind = LiteralSampler if settings.form == "literal" and not earlier else Sampler
    if kind is LiteralSampler and client is not None:
        raise LinkTopicsError(
            "the literal form visits one document after another, so it cannot use a cluster. "
            "Leave the cluster out, or fit the same model with the published form."
        )
    if checkpoint:
        settings = checkpoint.bind(counts, links, references, settings)
    settings, n_threads = settings.completed(counts.shape[0]), thread_count(n_jobs)
    check_fits(counts, links, settings, n_threads)
    # Threaded BLAS sums in an order that depends on the machine, and would fight our own threads.
    with single_threaded_blas(), thread_map(n_jobs) as map_:
        runner: Runner = LocalRunner(map_, n_threads)
        if client is not None:
            from linktopics.topics.cluster import ClusterRunner

            runner = ClusterRunner(client)
        began, communities = (
            time.perf_counter(),
            checkpoint.communities if checkpoint else communities,
        )
        if settings.finds_communities and not communities:
            communities = fit_communities(counts, links, references, settings, map_, earlier)
        searched = time.perf_counter() - began
        sampler = kind(counts, links, settings, runner, map_, communities, fresh=not earlier)
        sampler.seconds["blocks"] = searched
        sampler.attach(_first_state(sampler, checkpoint, earlier))
        _sample(sampler, checkpoint, can_lose_workers=client is not None)
        state, steps, times = sampler.state, sampler.links, sampler.seconds
        del sampler, runner  # The shards' memory is needed for the estimates.
        with progress.task("Fitting the link weights"):
            fit = estimate(state, steps, links, renumber=not earlier)
    if seconds is not None:
        seconds.update(times)
    return fit


def _first_state(
    sampler: Sampler, checkpoint: Checkpoint | None, earlier: EarlierFit | None
) -> State:
    if checkpoint:
        checkpoint.communities = sampler.links.communities
        if resumed := checkpoint.take_state(
            sampler.counts, sampler.settings, sampler.links.n_blocks, sampler.n_lambdas
        ):
            return resumed
    return continued_state(*earlier, sampler) if earlier else sampler.first_state()


def _sample(sampler: Sampler, checkpoint: Checkpoint | None, can_lose_workers: bool) -> None:
    fallback = Fallback(sampler) if can_lose_workers else None
    with deferred_interrupt(checkpoint is not None) as interrupt:

        def sweep() -> bool:
            """Whether the chain stops here. A lost worker may set it back instead."""
            with fallback.on_failure(checkpoint) if fallback else nullcontext():
                sampler.step()
                state = sampler.state
                last = state.sweeps == sampler.last_sweep or interrupt.is_set()
                saving = checkpoint and (last or checkpoint.due())
                if saving or (fallback and state.sweeps % _SWEEPS_BETWEEN_SNAPSHOTS == 0):
                    sampler.runner.collect()
                    if fallback:
                        fallback.keep()
                if checkpoint and saving:
                    checkpoint.save(state)
                return last
            return False

        stopping = sampler.state.sweeps == sampler.last_sweep
        while not stopping:
            end, shown = sampler.last_sweep, sampler.state.sweeps
            stage = "Sampling topics" if end else "Letting topics settle, at the longest"
            with progress.task(stage, (end or MOST_TO_SETTLE + 1) - shown) as advance:
                while not stopping and sampler.last_sweep == end:
                    stopping = sweep()
                    advance(max(sampler.state.sweeps - shown, 0))
                    shown = max(shown, sampler.state.sweeps)
