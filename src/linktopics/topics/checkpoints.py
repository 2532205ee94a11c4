"""Saving a chain between sweeps, and taking it up again.

A `Checkpoint` is a file that holds the chain's state, its settings and a digest of its data, so
that only the same fit can resume it. A resumed chain equals an unbroken one, bit for bit.
`Rollback` keeps the same snapshot in memory, for when a cluster loses a worker.
"""

import copy
import hashlib
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.container import (
    Tree,
    check_replaceable,
    checked_contents,
    read_container,
    write_container,
)
from linktopics.base.errors import LinkTopicsError, file_error, warn
from linktopics.base.fields import (
    Array,
    Converted,
    from_tree,
    require,
    require_same_totals,
    to_tree,
)
from linktopics.base.lanes import padded
from linktopics.communities.levels import Communities
from linktopics.topics.link_score import MIN_LAMBDA, LinkWeights
from linktopics.topics.priors import Priors
from linktopics.topics.sampler import MAX_BURN_IN, Sampler, averaged_sweeps
from linktopics.topics.settings import MAX_SWEEPS, Settings
from linktopics.topics.shards import ClusterLostError, WorkerLostError, check_losses
from linktopics.topics.state import CountSums, State, count_tokens, expand_tokens

KIND = "Checkpoint"
# A slower write stretches the wait in proportion, so that by default writing takes at most a
# twentieth of the time.
_QUICK_WRITE_SECONDS = 0.5


class Checkpoint:
    """A file that holds the latest saved state of one fit. Call `bind` before anything else.

    Parameters
    ----------
    resume : go on from the state in the file, if there is one.
    every : the least number of seconds between two saves.
    """

    def __init__(self, path: str | PathLike[str], *, resume: bool, every: float = 10.0) -> None:
        check_replaceable(path)
        self.path, self.resume, self.every = Path(path).expanduser(), resume, every
        self.folder = self.path.absolute().with_name(f"{self.path.name}.shards")  # if partitioned
        self._due = time.monotonic() + every
        self._saved: Tree | None = None
        self.communities: Communities | None = None  # They are found once, before the first sweep.

    def with_its_seed(self, settings: Settings) -> Settings:
        """The settings with the seed of the fit to resume, for a caller who chose no seed."""
        if not (self.resume and self.path.exists()):
            return settings
        with checked_contents(self.path):
            began = from_tree(Settings, read_container(self.path).tree["settings"])
            return replace(settings, seed=began.seed)

    def bind(
        self,
        counts: Sparse,
        links: Sparse,
        references: Sparse | None,
        settings: Settings,
        seeds: Sparse | None = None,
    ) -> Settings:
        """Tie the file to one fit, and return that fit's completed settings.

        When resuming, this reads the file, and refuses one of other data or settings.
        """
        self._read(partitioned=False)
        with checked_contents(self.path):
            settings = settings.completed(counts.shape[0])
            if self._saved is not None and settings.finds_communities:
                if (found := self._saved["communities"]) is not None:
                    self.communities = from_tree(Communities, found, D=counts.shape[0])
                else:
                    # A chain of format 1 fixed both numbers in advance, and read no references.
                    began, references = from_tree(Settings, self._saved["settings"]), None
                    n_blocks = settings.n_blocks or began.n_blocks
                    n_sweeps = settings.n_sweeps or began.n_sweeps
                    settings = replace(settings, n_blocks=n_blocks, n_sweeps=n_sweeps)
            more = [references] if settings.finds_communities and references is not None else []
            data = _digest(counts, links, *more, *([] if seeds is None else [seeds]))
            self._identity: Tree = {"settings": to_tree(settings), "data": data}
            if self._saved is not None:
                self._check_identity(self._saved)
        return settings

    @property
    def has_state(self) -> bool:
        """Whether there is a state to resume from, which `take_state` has not yet taken."""
        return self._saved is not None

    def take_state(
        self, counts: Sparse, settings: Settings, n_blocks: int, n_lambdas: int
    ) -> State | None:
        """The state to resume from, if any."""
        saved, self._saved = self._saved, None
        if saved is None:
            return None
        with checked_contents(self.path):
            state = _restore(saved["state"], counts, settings, n_blocks, n_lambdas)
            found = self.communities
            require(not found or np.array_equal(found.labels, state.labels), "the blocks agree")
            return state

    def due(self) -> bool:
        """Whether it is time to save again."""
        return time.monotonic() >= self._due

    def save(self, state: State) -> None:
        """Write the state. A failure only warns: the fit can finish, and the last file is whole."""
        start = time.monotonic()
        try:
            self._write(state)
        except LinkTopicsError as error:
            warn(f"the checkpoint was not saved. {error}")
        now = time.monotonic()
        self._due = now + self.every * max(1.0, (now - start) / _QUICK_WRITE_SECONDS)

    def remove(self) -> None:
        """Delete it, once its fit's model is written."""
        self.path.unlink(missing_ok=True)
        for file in [*self.folder.glob("*shard-*"), *self.folder.glob("*sample.parquet*")]:
            file.unlink()
        if self.folder.is_dir() and not any(self.folder.iterdir()):
            self.folder.rmdir()

    def lost(self, error: ClusterLostError) -> LinkTopicsError:
        """The error of a lost cluster, with how to go on from this file."""
        return LinkTopicsError(
            f"{error} The work so far is in {self.path}. To go on, run the fit again with "
            "--resume (in Python, resume=True)."
        )

    def _read(self, *, partitioned: bool) -> Tree | None:
        """When resuming, read the file."""
        if self.resume and not self.path.exists():
            warn(f"{self.path}: there is no checkpoint to resume, so the fit starts afresh.")
        elif self.resume:
            kind, self._saved = read_container(self.path)
            if kind != KIND:
                raise file_error(self.path, "this is not a checkpoint. Check the path.")
            if ("plan" in self._saved) != partitioned:
                began = "without" if partitioned else "with"
                raise file_error(self.path, f"this fit began {began} --scheduler. Resume it so.")
        return self._saved

    def _write(self, state: State) -> None:
        found = self.communities and to_tree(self.communities)
        parts = {"state": _snapshot(state), "communities": found}
        write_container(self.path, KIND, self._identity | parts)

    def _check_identity(self, tree: Tree) -> None:
        remedy = "Resume with what the fit began with, or start afresh without resuming."
        if tree["data"] != self._identity["data"]:
            raise file_error(self.path, f"this fit began on other documents or links. {remedy}")
        for name, value in self._identity["settings"].items():
            if tree["settings"][name] != value:
                began = f"{name} = {tree['settings'][name]}, not {value}"
                raise file_error(self.path, f"this fit began with {began}. {remedy}")


class Rollback:
    """The client's copy of a chain that runs on a cluster."""

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self.keep()

    def keep(self) -> None:
        """Copy the sampler's state, whose tokens must have been collected."""
        self._kept, self._losses = copy.deepcopy(_snapshot(self._sampler.state)), 0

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
            raise checkpoint.lost(error) from error

    def _roll_back(self) -> None:
        self._losses += 1
        check_losses(self._losses)
        warn(f"a worker was lost, so the fit goes back to sweep {self._kept['sweeps']}.")
        self._sampler.attach(self._state())

    def _state(self) -> State:
        sampler, tree = self._sampler, copy.deepcopy(self._kept)
        return _restore(tree, sampler.counts, sampler.settings, sampler.links.n_blocks)


@contextmanager
def deferred_interrupt(wanted: bool) -> Iterator[threading.Event]:
    """Hold Ctrl-C back until the `with` block ends, so that a sweep can finish and be saved.

    The first Ctrl-C sets the event that this yields. A second one interrupts at once, as usual.
    """
    pressed = threading.Event()
    in_charge = (
        wanted
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )

    def note(*_: Any) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    if in_charge:
        signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        if in_charge:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed.is_set():
        raise KeyboardInterrupt


def _trace_point(stored: list[Any]) -> tuple[int, float]:
    sweep, value = stored
    return from_tree(int, sweep), from_tree(float, value)


class _Snapshot(NamedTuple):
    """What is stored of a `State`. The counts follow from the tokens' topics."""

    topics: Annotated[IntArray, Array(np.uint16, "tokens", 0, below="K")]
    labels: Annotated[IntArray, Array(np.int32, "D", 0, below="L")]
    priors: Priors
    weights: LinkWeights
    sweeps: int
    average: CountSums | None
    trace: list[Annotated[tuple[int, float], Converted(list[Any], list, _trace_point)]]
    lambdas: Annotated[FloatArray, Array(np.float64, "pairs", MIN_LAMBDA)]


def _snapshot(state: State) -> Tree:
    """The state as a tree that shares its arrays."""
    return to_tree(_Snapshot(state.tokens.topics, *(vars(state)[n] for n in _Snapshot._fields[1:])))


def _restore(
    tree: Tree, counts: Sparse, settings: Settings, n_blocks: int, n_lambdas: int = 0
) -> State:
    """Rebuild a state from its snapshot, checking every value that a kernel will read."""
    (n, n_words), n_topics, tokens = counts.shape, settings.n_topics, expand_tokens(counts)
    sizes = {"D": n, "V": n_words, "K": n_topics, "L": n_blocks, "padded_K": padded(n_topics)}
    saved = from_tree(_Snapshot, tree, **sizes, tokens=len(tokens.topics), pairs=n_lambdas)
    sweeps = saved.sweeps
    require(all(at <= sweeps for at, _ in saved.trace), "the trace is of past sweeps")
    averaged = averaged_sweeps(settings.n_sweeps, len(tokens.topics), saved.trace)
    last = min(settings.n_sweeps or MAX_SWEEPS, (averaged or [MAX_BURN_IN])[0])
    require(sweeps <= last, "the chain has not passed its end")
    if saved.average:
        _check_average(saved.average, counts, n_topics)
    else:
        require(not averaged or sweeps != averaged[0], "a finished chain has its average")
    rest = saved._asdict()
    tokens.topics[:] = rest.pop("topics")
    return State(tokens, count_tokens(tokens, n_words, n_topics), **rest)


def _check_average(average: CountSums, counts: Sparse, n_topics: int) -> None:
    """Check the stored sums of N_dk and N_kv against the word counts."""
    for sums, rows in ((average.doc_topic, counts), (average.word_topic, counts.T)):
        require(not sums[:, n_topics:].any(), "the padding is no topic")
        require_same_totals(sums, rows, average.samples)
    # A kernel makes room for no more topics than a document has tokens.
    room = counts.sum(axis=1) * average.samples
    require((np.count_nonzero(average.doc_topic, axis=1) <= room).all(), "topics have tokens")


def _digest(*matrices: Sparse) -> str:
    """A hash of the matrices' contents, whatever their index types."""
    digest = hashlib.sha256()
    for matrix in matrices:
        digest.update(repr(tuple(map(int, matrix.shape))).encode())
        digest.update(matrix.indptr.astype(np.int64).data)
        for part in (matrix.indices, matrix.data):
            digest.update(np.ascontiguousarray(part, np.int32).data)
    return digest.hexdigest()
