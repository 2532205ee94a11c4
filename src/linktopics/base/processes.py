"""Worker processes, for Python code that holds the GIL.

loky starts them without importing `__main__`, so a notebook or an unguarded script may call.
"""

import gc
import math
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property, lru_cache, partial
from itertools import accumulate, chain, groupby
from typing import Any, TypeVar

from linktopics.base.threads import allowed_jobs, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 4  # The caller unpickles every result, and cannot keep up with more.
_TASKS_A_WORKER = 4  # A busy caller is slow to hand out the next.
_POLL_SECONDS = 0.5
_BYTES_AN_ITEM = 2000  # What an empty one costs.
_BYTES_A_BATCH = 2**18
_MOST_BATCHES = 64  # The pickled function goes with each, and may grow with the input.
BYTES_FOR_WORKERS = 2**22  # The caller has done this much by the time that a worker has started.
_SAFE_PATH = "PYTHONSAFEPATH"
_STARTING = threading.Lock()

_current: ContextVar["WorkerProcesses | None"] = ContextVar("workers", default=None)


def allowed_processes() -> int:
    """The cores that reading may use, within `allowed_jobs` and joblib's `LOKY_MAX_CPU_COUNT`."""
    import loky

    return int(min(thread_count(allowed_jobs.get()), loky.cpu_count()))


def started_pool(n_workers: int, initializer: Callable[[], object] = tuple) -> Any:
    """A loky executor whose processes end with this one, however that ends.

    They import nothing from the working folder, which may be data.
    """
    from multiprocessing import current_process

    import loky

    env = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", _SAFE_PATH: "1"}
    prepare = partial(_prepare, os.getpid(), initializer)
    # loky's resource trackers take no `env`, so the setting has to be inherited.
    with _STARTING:
        before, os.environ[_SAFE_PATH] = os.environ.get(_SAFE_PATH), "1"
        # A daemon, such as Dask's worker, is denied children only because they would outlive it.
        is_daemon, current_process().daemon = current_process().daemon, False
        try:
            pool = loky.ProcessPoolExecutor(n_workers, env=env, initializer=prepare)
            pool.submit(os.getpid)
        finally:
            current_process().daemon = is_daemon
            del os.environ[_SAFE_PATH]
            os.environ.update({} if before is None else {_SAFE_PATH: before})
    return pool


@contextmanager
def workers() -> Iterator["WorkerProcesses"]:
    """Workers that start when first needed. Nested blocks share those of the outermost."""
    if outer := _current.get():
        yield outer
        return
    token = _current.set(own := WorkerProcesses())
    try:
        yield own
    finally:
        _current.reset(token)
        own.stop()


class WorkerProcesses:
    """Processes that share the caller's work, on the other cores of `allowed_processes`."""

    def __init__(self) -> None:
        self._count = 0

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], is_long: bool = True
    ) -> Iterator[Result]:
        """`map` for a pure function. Workers start at once from the last item, if it `is_long`.

        The caller goes from the first item, and computes whatever no worker has finished. So it
        never waits, and an error or a lost worker has the same result as with no workers.
        `function` may hold much data, as each worker unpickles it once.
        """
        unclaimed, finished = deque(range(len(items))), dict[int, Result]()

        def submit() -> None:
            with suppress(IndexError, RuntimeError):  # No item is left, or no worker.
                row = unclaimed.pop()
                self._pool.submit(_call, pickled, items[row]).add_done_callback(partial(keep, row))

        def keep(row: int, future: "Future[Result]") -> None:
            if future.exception() is None:
                finished[row] = future.result()
                submit()

        def results() -> Iterator[Result]:
            for row, item in enumerate(items):
                with suppress(IndexError):
                    unclaimed.popleft()
                yield finished.pop(row) if row in finished else function(item)

        if is_long and self._pool:
            pickled = pickle.dumps(function)
            for _ in range(_TASKS_A_WORKER * self._count):
                submit()
        return results()

    def map_batched(
        self,
        function: Callable[[list[Item]], list[Result]],
        items: Sequence[Item],
        sizes: Sequence[int],
    ) -> Iterator[Result]:
        """`map` for many small texts of these `sizes` in bytes. `function` takes a run of them."""
        totals = list(accumulate(size + _BYTES_AN_ITEM for size in sizes))
        total = max(totals, default=0)
        step = max(_BYTES_A_BATCH, total // _MOST_BATCHES)
        runs = groupby(zip(totals, items, strict=True), lambda pair: pair[0] // step)
        batches = [[item for _, item in run] for _, run in runs]
        is_long = total > BYTES_FOR_WORKERS and len(batches) > 1
        return chain.from_iterable(self.map(function, batches, is_long))

    def stop(self) -> None:
        if self._count:
            self._pool.shutdown(wait=False, kill_workers=True)

    @cached_property
    def _pool(self) -> Any:
        """None on one core, and in another pool's worker, whose siblings have the other cores."""
        from multiprocessing import parent_process

        if not parent_process() and (count := min(allowed_processes() - 1, _MOST_WORKERS)):
            with suppress(OSError, NotImplementedError):  # Some sandboxes have no semaphores.
                pool = started_pool(count, partial(gc.set_threshold, 1_000_000))
                self._count = count
                return pool
        return None


def _prepare(parent: int, initializer: Callable[[], object]) -> None:
    from loky import process_executor

    # loky would take 300 MB of data for a leak, replace the worker and warn of it.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller answers Ctrl-C.
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    initializer()


def _end_with(parent: int) -> None:
    """If its parent is killed, a worker would wait for ever to be sent a task or to be heard."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    os._exit(1)


_unpickled = lru_cache(1)(pickle.loads)


def _call(function: bytes, item: object) -> object:
    return _unpickled(function)(item)
