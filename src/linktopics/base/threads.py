"""The thread pool that runs `nogil` kernels."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Protocol, TypeVar

from linktopics.base.errors import LinkTopicsError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Map(Protocol):
    """Applies a function to each item, and returns the results in the items' order."""

    def __call__(
        self, function: Callable[[Item], Result], items: Iterable[Item], /
    ) -> list[Result]: ...


def serial_map(function: Callable[[Item], Result], items: Iterable[Item], /) -> list[Result]:
    return [function(item) for item in items]


def thread_count(n_jobs: int | None) -> int:
    """Threads for scikit-learn's `n_jobs`: None is one, -1 is every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise LinkTopicsError(
            f"{n_jobs!r} is not a number of threads. Use 1 or more, or -1 for every core."
        )
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(n_jobs) if n_jobs > 0 else max(1, (cores or 1) + 1 + n_jobs)


@contextmanager
def thread_map(n_jobs: int | None) -> Iterator[Map]:
    """A `Map` on `n_jobs` threads. After an error or Ctrl-C, items not yet started are dropped."""
    n_threads = thread_count(n_jobs)
    if n_threads == 1:
        yield serial_map
        return
    pool = ThreadPoolExecutor(n_threads, thread_name_prefix="linktopics")

    def pooled(function: Callable[[Any], Result], items: Iterable[Any], /) -> list[Result]:
        return list(pool.map(function, items))

    try:
        yield pooled
    finally:
        pool.shutdown(cancel_futures=True)
