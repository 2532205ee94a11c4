"""Asking about many documents, a batch at a time."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

from linktopics.base import progress
from linktopics.base.arrays import IntArray
from linktopics.base.threads import single_threaded_blas, thread_count, thread_map

Result = TypeVar("Result")


def in_batches(
    task: str, work: Callable[[IntArray], Result], items: IntArray, size: int, n_jobs: int | None
) -> Iterator[Result]:
    """The results for `size` items at a time, in order. Only a few are ever held."""
    batches = (items[first : first + size] for first in range(0, len(items), size))
    if len(items) <= size:
        yield from map(work, batches)
        return
    with (
        progress.task(task, len(items)) as advance,
        thread_map(n_jobs) as map_,
        single_threaded_blas(),
    ):
        group = [next(batches)]  # Alone, since it builds the indexes that the others share.
        while group:
            yield from map_(work, group)
            advance(sum(map(len, group)))
            group = list(islice(batches, 4 * thread_count(n_jobs)))
