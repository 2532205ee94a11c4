"""A whole fit, from word counts and links to a `LinkFit`.

`fit_topic_model` is the entry point. It takes four steps:

1. In the tuned form, find the communities, which then serve as fixed blocks.
2. Start a chain: afresh, from a checkpoint, or from an earlier fit.
3. Sweep until the chain ends, saving checkpoints on the way.
4. Turn the averaged counts into estimates.
"""

import time
from contextlib import nullcontext
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.base.threads import Map, single_threaded_blas, thread_count, thread_map
from linktopics.communities.block_model import symmetric_unless_directed
from linktopics.communities.joint_model import ObservedData
from linktopics.communities.levels import Communities
from linktopics.communities.search import choose_link_encoding, find_communities, update_communities
from linktopics.topics.checkpoints import Checkpoint, Rollback, deferred_interrupt
from linktopics.topics.fit import LinkFit
from linktopics.topics.initialisation import EarlierFit, warm_start
from linktopics.topics.link_score import LinkWeights, zero_weights
from linktopics.topics.link_steps import LinkSteps
from linktopics.topics.literal import LiteralSampler
from linktopics.topics.priors import word_histogram, word_log_likelihood
from linktopics.topics.sampler import MAX_BURN_IN, Sampler
from linktopics.topics.settings import Settings
from linktopics.topics.shards import LocalRunner, Runner, check_fits
from linktopics.topics.state import CountSums, State, StreamId, generator

# On a cluster, a lost worker costs at most this many sweeps. Each snapshot fetches every token.
_SWEEPS_BETWEEN_SNAPSHOTS = 10
_CELLS_PER_PIECE = 4_000_000  # This bounds the dense copy that reordering the topics makes.


def fit_topic_model(
    counts: Sparse,
    links: Sparse,
    settings: Settings,
    *,
    references: Sparse | None = None,
    embeddings: FloatArray | None = None,
    seeds: Sparse | None = None,
    n_jobs: int | None = 1,
    checkpoint: Checkpoint | None = None,
    client: Any = None,
    earlier: EarlierFit | None = None,
    communities: Communities | None = None,
    seconds: dict[str, float] | None = None,
) -> LinkFit:
    """Fit a relational topic model.

    Both matrices must be canonical: int32 and sorted, with no repeated entries or stored zeros.

    Parameters
    ----------
    counts : shape (D, V), word counts.
    links : shape (D, D), weights from row to column, without self-links.
    references : shape (D, cited works). They inform only the communities.
    embeddings : shape (D, dimensions), of the documents' meaning. So do these.
    seeds : shape (seeded topics, V), from `seeds.pseudo_counts`. These topics keep their numbers.
    n_jobs : the number of threads. The result does not depend on it.
    checkpoint : where the chain is saved, and perhaps resumed from.
    client : a Dask client, on whose cluster the topic sweeps run.
    earlier : a fit to continue. Its topics and blocks keep their numbers.
    communities : found beforehand, so that the search is skipped.
    seconds : receives the time of each kind of step.
    """
    # The paper's algorithms have no continuation: their blocks would drift from number to number.
    kind = LiteralSampler if settings.form == "literal" and not earlier else Sampler
    if kind is LiteralSampler and client is not None:
        raise LinkTopicsError(
            "the literal form visits one document after another, so it cannot use a cluster. "
            "Leave the cluster out, or fit the same model with the published form."
        )
    if checkpoint:
        settings = checkpoint.bind(counts, links, references, settings, seeds)
    settings, n_threads = settings.completed(counts.shape[0]), thread_count(n_jobs)
    check_fits(counts, links, settings, n_threads)
    # Threaded BLAS sums in an order that depends on the machine, and would fight our own threads.
    with single_threaded_blas(), thread_map(n_jobs) as map_:
        runner: Runner = LocalRunner(map_, n_threads)
        if client is not None:
            from linktopics.topics.cluster import ClusterRunner

            runner = ClusterRunner(client)
        if checkpoint:
            communities = checkpoint.communities
        began = time.perf_counter()
        inherited = _inherits_blocks(checkpoint, earlier, links)
        if settings.finds_communities and not communities and not inherited:
            communities = fit_communities(
                counts, links, references, settings, map_, earlier, embeddings
            )
        searched = time.perf_counter() - began
        sampler = kind(counts, links, settings, runner, map_, communities, not earlier, seeds)
        sampler.seconds["blocks"] = searched
        sampler.attach(_first_state(sampler, checkpoint, earlier))
        run_chain(sampler, checkpoint, Rollback(sampler) if client is not None else None)
        state, steps, times = sampler.state, sampler.links, sampler.seconds
        del sampler, runner  # The shards' memory is needed for the estimates.
        with progress.task("Fitting the link weights"):
            n_seeded = 0 if seeds is None else seeds.shape[0]
            fit = estimate(state, steps, links, not earlier, n_seeded)
    if seconds is not None:
        seconds.update(times)
    return fit


def fit_communities(
    counts: Sparse,
    links: Sparse,
    references: Sparse | None,
    settings: Settings,
    map_: Map,
    earlier: EarlierFit | None = None,
    embeddings: FloatArray | None = None,
) -> Communities:
    """Find the communities from the text and the links, or update those of `earlier`.

    The arguments are those of `fit_topic_model`.
    """
    directed = settings.directed
    observed = ObservedData(
        counts, symmetric_unless_directed(links, directed), directed, references, embeddings
    )
    observed = choose_link_encoding(observed, map_)
    how = observed, settings.n_blocks, generator(settings.seed, StreamId.COMMUNITIES), map_
    if earlier and earlier.fit.communities:
        return update_communities(earlier.fit.communities, earlier.old_rows, *how)
    return find_communities(*how)


def _inherits_blocks(
    checkpoint: Checkpoint | None, earlier: EarlierFit | None, links: Sparse
) -> bool:
    """Whether the chain keeps the bare blocks that a file of format 1 holds.

    A model that had no links had no blocks either, and finds communities with its first links.
    """
    if earlier:
        return not earlier.fit.communities and bool(earlier.fit.links.nnz or not links.nnz)
    return bool(checkpoint and checkpoint.has_state)


def _first_state(
    sampler: Sampler, checkpoint: Checkpoint | None, earlier: EarlierFit | None
) -> State:
    """The checkpoint's state, or else one that continues `earlier`, or else a new one."""
    if checkpoint:
        checkpoint.communities = sampler.links.communities
        if resumed := checkpoint.take_state(
            sampler.counts, sampler.settings, sampler.links.n_blocks, sampler.n_lambdas
        ):
            return resumed
    return warm_start(*earlier, sampler.links) if earlier else sampler.first_state()


def run_chain(
    sampler: Sampler, checkpoint: Checkpoint | None, rollback: Rollback | None = None
) -> None:
    """Sweep until the chain ends, or until Ctrl-C.

    Progress is shown in two stages, since the chain's length is unknown until it has converged.
    """
    with deferred_interrupt(checkpoint is not None) as interrupt:
        stopping = sampler.state.sweeps == sampler.last_sweep
        while not stopping:
            end, shown = sampler.last_sweep, sampler.state.sweeps
            stage = "Sampling topics" if end else "Sampling topics until they converge"
            with progress.task(stage, (end or MAX_BURN_IN + 1) - shown) as advance:
                while not stopping and sampler.last_sweep == end:
                    with rollback.on_failure(checkpoint) if rollback else nullcontext():
                        sampler.step()
                        last = sampler.state.sweeps == sampler.last_sweep or interrupt.is_set()
                        _save_if_due(sampler, checkpoint, rollback, last)
                        stopping = last  # Not reached if a lost worker has set the chain back.
                    advance(max(sampler.state.sweeps - shown, 0))
                    shown = max(shown, sampler.state.sweeps)


def _save_if_due(
    sampler: Sampler, checkpoint: Checkpoint | None, rollback: Rollback | None, last: bool
) -> None:
    """Write the checkpoint, and renew the state that a cluster would roll back to."""
    saving = checkpoint and (last or checkpoint.due())
    if saving or (rollback and sampler.state.sweeps % _SWEEPS_BETWEEN_SNAPSHOTS == 0):
        sampler.runner.collect()
        if rollback:
            rollback.keep()
    if checkpoint and saving:
        checkpoint.save(sampler.state)


def estimate(
    state: State, steps: LinkSteps, links: Sparse, renumber: bool, n_seeded: int
) -> LinkFit:
    """Turn the end of a chain into a fit.

    With `renumber`, topics and blocks are sorted from largest to smallest, and empty blocks are
    dropped. The first `n_seeded` topics stay where they are.
    """
    settings, average = steps.settings, state.average
    assert average is not None
    topics = topic_order(average, settings.n_topics, n_seeded if renumber else settings.n_topics)
    sizes = np.bincount(state.labels)
    blocks = np.arange(len(sizes))
    if renumber and not steps.communities:  # Those are numbered by their placed documents.
        blocks = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    numbers = np.zeros(len(sizes), np.int32)
    numbers[blocks] = np.arange(len(blocks))
    partition = steps.partition(numbers[state.labels], len(blocks))

    weights: LinkWeights = state.weights._replace(rho=state.weights.rho[blocks][:, blocks])
    if not steps.links.nnz:
        # With no links to learn from, R is the similarity of the topics plus that of the words.
        weights = zero_weights(len(topics), steps.counts.shape[1], len(blocks))
        weights.shared[:2] = 1.0, settings.variant.lexical
    elif settings.hyper.tuned:
        lengths = np.diff(state.tokens.starts) * average.samples
        weights = steps.refit_weights(average.doc_topic, lengths, partition, len(topics))

    histogram = word_histogram(state.counts.word_topic, state.counts.totals)
    last = (state.sweeps, word_log_likelihood(histogram, state.priors.beta))
    return LinkFit(
        settings,
        steps.counts,
        links,
        mean_counts(average.doc_topic, topics, average.samples),
        mean_counts(average.word_topic, topics, average.samples).T.tocsr(),
        state.priors._replace(alpha=state.priors.alpha[topics]),
        partition,
        weights._replace(eta=weights.eta[topics]),
        np.array([*state.trace, last]),
        steps.communities,
    )


def topic_order(average: CountSums, n_topics: int, n_fixed: int) -> IntArray:
    """The chain's topics from largest to smallest, after the first `n_fixed`."""
    tokens = average.word_topic.sum(axis=0, dtype=float)[:n_topics]
    tokens[:n_fixed] = np.inf
    return np.argsort(-tokens, kind="stable")


def mean_counts(sums: FloatArray, topics: IntArray, samples: int) -> Sparse:
    """The columns `topics` of `sums`, divided by the number of samples, as a sparse matrix."""
    pieces = np.array_split(sums, -(-sums.size // _CELLS_PER_PIECE))
    means = sparse.vstack([sparse.csr_array(piece[:, topics]) for piece in pieces], format="csr")
    means.data /= samples
    return means
