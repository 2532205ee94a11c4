"""The loop over sweeps."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from linktopics.base import progress
from linktopics.base.arrays import Sparse
from linktopics.base.threads import single_threaded_blas, thread_count, thread_map
from linktopics.links.fitting.checkpoints import Checkpoint
from linktopics.links.fitting.estimates import estimate
from linktopics.links.fitting.fit import LinkFit
from linktopics.links.fitting.interrupts import deferred_interrupt
from linktopics.links.fitting.memory import check_fits
from linktopics.links.fitting.runners.fallback import Fallback
from linktopics.links.fitting.runners.local import LocalRunner
from linktopics.links.fitting.runners.shards import Runner
from linktopics.links.fitting.sampler import Sampler
from linktopics.links.fitting.settings import Settings
from linktopics.links.fitting.state import State

# On a cluster, the state to roll back to is also kept in memory, this many sweeps apart.
_SWEEPS_BETWEEN_SNAPSHOTS = 10


def fit_links(
    counts: Sparse,
    links: Sparse,
    settings: Settings,
    *,
    n_jobs: int | None = 1,
    checkpoint: Checkpoint | None = None,
    client: Any = None,
    start: Callable[[Sampler], State] | None = None,
    seconds: dict[str, float] | None = None,
) -> LinkFit:
    """Fit canonical int32 counts and links: sorted, with no self-links, repeats or stored zeros.

    `start` continues from an earlier fit, whose topics and blocks then keep their numbers.
    `seconds` receives the time that each step took.
    """
    n_threads = thread_count(n_jobs)
    check_fits(counts, links, settings, n_threads)
    # Threaded BLAS sums in an order that depends on the machine, and would fight our own threads.
    with single_threaded_blas(), thread_map(n_jobs) as map_:
        runner: Runner = LocalRunner(map_, n_threads)
        if client is not None:
            from linktopics.links.fitting.runners.cluster import ClusterRunner

            runner = ClusterRunner(client)
        sampler = Sampler(counts, links, settings, runner, map_, fresh=start is None)
        resumed = checkpoint and checkpoint.bind(counts, links, settings, sampler.links.n_blocks)
        sampler.attach(resumed or (start or Sampler.first_state)(sampler))
        _sample(sampler, checkpoint, can_lose_workers=client is not None)
        state, steps, times = sampler.state, sampler.links, sampler.seconds
        del sampler, runner, resumed  # The shards' memory is needed for the estimates.
        with progress.task("Fitting the link weights"):
            fit = estimate(state, steps, links, renumber=start is None)
    if seconds is not None:
        seconds.update(times)
    return fit


def _sample(sampler: Sampler, checkpoint: Checkpoint | None, can_lose_workers: bool) -> None:
    total, shown = sampler.settings.n_sweeps, sampler.state.sweeps
    fallback = Fallback(sampler) if can_lose_workers else None
    with (
        deferred_interrupt(checkpoint is not None) as interrupt,
        progress.task("Sampling topics", total - shown) as advance,
    ):
        stopping = sampler.state.sweeps == total
        while not stopping:
            with fallback.on_failure(checkpoint) if fallback else nullcontext():
                sampler.step()
                state = sampler.state
                last = state.sweeps == total or interrupt.is_set()
                saving = checkpoint and (last or checkpoint.due())
                if saving or (fallback and state.sweeps % _SWEEPS_BETWEEN_SNAPSHOTS == 0):
                    sampler.runner.collect()
                    if fallback:
                        fallback.keep()
                if checkpoint and saving:
                    checkpoint.save(state)
                stopping = last
            advance(max(sampler.state.sweeps - shown, 0))
            shown = max(shown, sampler.state.sweeps)
