"""Mapping with progress, for any `Map`."""

from collections.abc import Callable, Sequence

from linktopics.base import progress
from linktopics.base.threads import Item, Map, Result

_REPORTS = 10
_LEAST_BATCH = 16


def map_with_progress(
    function: Callable[[Item], Result], items: Sequence[Item], run: Map, description: str
) -> list[Result]:
    """Progress is reported between batches, so `function` may run in another process."""
    size = max(_LEAST_BATCH, -(-len(items) // _REPORTS))
    results: list[Result] = []
    with progress.task(description, len(items)) as advance:
        for first in range(0, len(items), size):
            batch = items[first : first + size]
            results += run(function, batch)
            advance(len(batch))
    return results
