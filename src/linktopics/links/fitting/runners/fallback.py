"""The client's copy of a chain that runs on a cluster."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.links.fitting.checkpoints import Checkpoint, restore, snapshot
from linktopics.links.fitting.runners.failures import (
    ClusterLostError,
    WorkerLostError,
    check_losses,
)
from linktopics.links.fitting.sampler import Sampler
from linktopics.links.fitting.state import State


class Fallback:
    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self.keep()

    def keep(self) -> None:
        """Copy the sampler's state, whose tokens must have been collected."""
        self._kept, self._losses = copy.deepcopy(snapshot(self._sampler.state)), 0

    @contextmanager
    def on_failure(self, checkpoint: Checkpoint | None) -> Iterator[None]:
        """Go back to the copy when a worker is lost. When the cluster is, save the copy."""
        try:
            try:
                yield
            except WorkerLostError:
                self._roll_back()
        except ClusterLostError as error:
            if checkpoint is None:
                raise
            checkpoint.save(self._state())
            raise LinkTopicsError(
                f"{error} The work so far is in {checkpoint.path}. To go on, with or without a "
                "cluster, run the fit again with --resume (in Python, resume=True)."
            ) from error

    def _roll_back(self) -> None:
        self._losses += 1
        check_losses(self._losses)
        warn(f"a worker was lost, so the fit goes back to sweep {self._kept['sweeps']}.")
        self._sampler.attach(self._state())

    def _state(self) -> State:
        sampler, tree = self._sampler, copy.deepcopy(self._kept)
        return restore(tree, sampler.counts, sampler.settings, sampler.links.n_blocks)
