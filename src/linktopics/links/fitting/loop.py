"""The loop over sweeps."""

import time
from contextlib import nullcontext
from typing import Any

from linktopics.base import progress
from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.base.threads import single_threaded_blas, thread_count, thread_map
from linktopics.links.communities.communities import Communities
from linktopics.links.fitting.checkpoints import Checkpoint
from linktopics.links.fitting.community_step import fit_communities
from linktopics.links.fitting.continuation import EarlierFit, continued_state
from linktopics.links.fitting.estimates import estimate
from linktopics.links.fitting.fit import LinkFit
from linktopics.links.fitting.interrupts import deferred_interrupt
from linktopics.links.fitting.literal_sampler import LiteralSampler
from linktopics.links.fitting.memory import check_fits
from linktopics.links.fitting.runners.fallback import Fallback
from linktopics.links.fitting.runners.local import LocalRunner
from linktopics.links.fitting.runners.shards import Runner
from linktopics.links.fitting.sampler import Sampler
from linktopics.links.fitting.schedule import MOST_TO_SETTLE
from linktopics.links.fitting.settings import Settings
from linktopics.links.fitting.state import State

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
            from linktopics.links.fitting.runners.cluster import ClusterRunner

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
