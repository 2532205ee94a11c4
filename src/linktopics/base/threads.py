"""The thread pool that runs `nogil` kernels, and the guard that keeps BLAS out of its way."""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from numbers import Integral
from typing import Any, Protocol, TypeVar

from threadpoolctl import LibController, ThreadpoolController

from linktopics.base import progress
from linktopics.base.errors import LinkTopicsError
from linktopics.base.resources import cpu_quota

Item = TypeVar("Item")
Result = TypeVar("Result")

_PROGRESS_REPORTS, _MIN_BATCH = 10, 16  # threads idle at the end of a batch, so batches are few

allowed_jobs: ContextVar[int] = ContextVar("allowed_jobs", default=-1)
"""The `n_jobs` of work that takes none as an argument, as reading does. `--threads` sets it."""


class Map(Protocol):
    """Applies a function to each item, and returns the results in the items' order."""

    def __call__(
        self, function: Callable[[Item], Result], items: Iterable[Item], /
    ) -> list[Result]: ...


def serial_map(function: Callable[[Item], Result], items: Iterable[Item], /) -> list[Result]:
    return [function(item) for item in items]


def map_with_progress(
    function: Callable[[Item], Result], items: Sequence[Item], map_: Map, description: str
) -> list[Result]:
    """`map_`, reporting progress between batches, so that `function` may run in another process."""
    size = max(_MIN_BATCH, -(-len(items) // _PROGRESS_REPORTS))
    results: list[Result] = []
    with progress.task(description, len(items)) as advance:
        for first in range(0, len(items), size):
            batch = items[first : first + size]
            results += map_(function, batch)
            advance(len(batch))
    return results


def thread_count(n_jobs: int | None) -> int:
    """Threads for scikit-learn's `n_jobs`: None is one, -1 is every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise LinkTopicsError(
            f"{n_jobs!r} is not a number of threads. Use 1 or more, or -1 for every core."
        )
    return int(n_jobs) if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, cpu_quota()))


@contextmanager
def thread_map(n_jobs: int | None) -> Iterator[Map]:
    """A `Map` on `n_jobs` threads. After an error or Ctrl-C, items not yet started are dropped."""
    n_threads = thread_count(n_jobs)
    if n_threads == 1:
        yield serial_map
        return
    pool = ThreadPoolExecutor(n_threads, "linktopics", initializer=_limit_this_thread)

    def pooled(function: Callable[[Any], Result], items: Iterable[Any], /) -> list[Result]:
        return list(pool.map(function, items))

    try:
        yield pooled
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS and OpenMP at one thread. More would compete with ours, and change sums.

    Unlike `threadpool_limits`, it may overlap in any order with itself in other threads.
    """
    with _SHARED_LIMIT.held(), _limit_this_thread():
        yield


@lru_cache(1)
def _libraries(n_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import loads another."""
    return ThreadpoolController()


def _limit_this_thread() -> Any:
    libraries = _libraries(len(sys.modules))
    own = [each.filepath for each in libraries.lib_controllers if _is_per_thread(each)]
    return libraries.select(filepath=own).limit(limits=1)


def _is_per_thread(library: LibController) -> bool:
    layer = getattr(library, "threading_layer", None)
    return library.internal_api in ("openmp", "mkl") or layer == "openmp"


class _SharedLimit:
    """The limit on libraries with one setting for the whole process. The last holder lifts it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # A collected generator can let go at any moment.
        self._holders = 0
        self._before: dict[str, tuple[LibController, int]] = {}

    @contextmanager
    def held(self) -> Iterator[None]:
        loaded = _libraries(len(sys.modules)).lib_controllers
        shared = [library for library in loaded if not _is_per_thread(library)]
        with self._lock:
            self._holders += 1
            for library in shared:
                self._before.setdefault(library.filepath, (library, library.num_threads))
                _set_threads(library, 1)
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                while self._before and not self._holders:
                    _set_threads(*self._before.popitem()[1])


def _set_threads(library: LibController, n_threads: int) -> None:
    # threadpoolctl lets only one thread control OpenBLAS, and the last holder may be any.
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(n_threads)
    release(force=True)


_SHARED_LIMIT = _SharedLimit()
