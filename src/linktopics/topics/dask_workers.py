"""A thin layer over a Dask client: running tasks whose results stay there, and noticing a loss.

`Workers` serves tasks that keep state on the cluster, as the topic sweeps do. `cluster_map` serves
those that keep none.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import repeat
from operator import itemgetter
from typing import Any

from distributed import Future, KilledWorker

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.base.threads import Item, Map, Result, single_threaded_blas
from linktopics.topics.shards import ClusterLostError, WorkerLostError, check_losses

Task = Callable[..., Any] | Future

_SECONDS_TO_WAIT_FOR_A_WORKER = 60  # Long enough for a killed worker to restart.
_SECONDS_BETWEEN_CHECKS = 1.0
_FAN_IN = 8  # A task of `reduce` holds this many values at once.


class Workers:
    """The workers of a Dask client. Values and results stay on them, as futures of `Parcel`s.

    A task must be pure, since Dask may spill, copy or repeat it. Its arguments may be futures.
    """

    def __init__(self, client: Any) -> None:
        self.client = client
        self.reserved: list[str] = []

    def reserve(self, most: int | None = None) -> list[str]:
        """The addresses of up to `most` workers. Losing one of them is from now on an error."""
        try:
            self.client.wait_for_workers(1, timeout=_SECONDS_TO_WAIT_FOR_A_WORKER)
        except TimeoutError as error:
            raise ClusterLostError(
                "the cluster has no workers. Start some with `dask worker ADDRESS`."
            ) from error
        if not self.reserved:
            self._check_versions()
        self.reserved = sorted(self.client.nthreads())[:most]
        if not self.reserved:
            raise WorkerLostError
        return self.reserved

    def send(self, value: Any, on: str | None = None) -> Future:
        """Place a value on one worker, from which Dask copies it to any other that needs it."""
        return self.client.scatter([Parcel(value)], workers=on and [on], hash=False, timeout=2)[0]

    def submit(self, function: Task, *arguments: Any, on: str | None = None) -> Future:
        """Run `function`, on the worker at an address or wherever Dask chooses."""
        parts = (one if isinstance(one, Future) else Parcel(one) for one in (function, *arguments))
        return self.client.submit(call, *parts, workers=on and [on], pure=False)

    def each(self, function: Task, *columns: Any, on: list[str] | None = None) -> list[Future]:
        """A task for each row of the `columns` that are lists. Every task gets the others whole."""
        lists = [one if type(one) is list else repeat(one) for one in (on, *columns)]
        return [self.submit(function, *row, on=home) for home, *row in zip(*lists, strict=False)]

    def field(self, tuples: list[Future], place: int) -> list[Future]:
        """One item of each tuple, taken out on the worker that has it."""
        return self.each(itemgetter(place), tuples)

    def reduce(
        self, combine: Callable[..., Any], futures: list[Future], on: str | None = None
    ) -> Future:
        """Combine values a few at a time, in a tree whose shape depends on their number alone."""
        while len(futures) > 1:
            groups = (futures[at : at + _FAN_IN] for at in range(0, len(futures), _FAN_IN))
            futures = [self.submit(combine, *group, on=on) for group in groups]
        return futures[0]

    def wait(self, futures: list[Future]) -> None:
        """Wait for the tasks, and raise the first one's error, or `WorkerLostError`."""
        # A task that is tied to a worker which is gone would wait for ever.
        for future in futures:
            while not future.done():
                try:
                    future.exception(timeout=_SECONDS_BETWEEN_CHECKS)
                except TimeoutError:
                    if not set(self.reserved) <= set(self.client.nthreads()):
                        raise WorkerLostError from None
            if future.status != "finished":
                future.result()

    def gather(self, futures: list[Future]) -> list[Any]:
        self.wait(futures)
        return [parcel.value for parcel in self.client.gather(futures)]

    def fetch(self, future: Future) -> Any:
        return self.gather([future])[0]

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turn Dask's many errors into `WorkerLostError` or `ClusterLostError`."""
        try:
            yield
        except (Exception, CancelledError) as error:
            if not self._scheduler_answers():
                raise ClusterLostError(
                    "the connection to the Dask scheduler was lost. Check that it is running."
                ) from error
            if isinstance(error, CancelledError | KilledWorker | OSError | KeyError):
                raise WorkerLostError from error
            raise

    def _check_versions(self) -> None:
        """A worker without linktopics dies of its first task. Another release may misread it."""
        found = self.client.get_versions(packages=["linktopics"])
        ours = found["client"]["packages"]["linktopics"]
        workers = {f"the worker at {address}": own for address, own in found["workers"].items()}
        for name, own in ({"the scheduler": found["scheduler"]} | workers).items():
            if own["packages"]["linktopics"] != ours:
                raise LinkTopicsError(
                    f"{name} does not have linktopics {ours}. Install that there with its "
                    "`cluster` extra, and restart it."
                )

    def _scheduler_answers(self) -> bool:
        with suppress(Exception):
            return self.client.status == "running" and self.client.nthreads() is not None
        return False


def cluster_map(client: Any) -> Map:
    """A `Map` for tasks that keep no state, so that any worker can run or repeat them."""
    workers = Workers(client)

    def run(function: Callable[[Item], Result], items: Iterable[Item], /) -> list[Result]:
        listed, losses = list(items), 0
        while listed:
            try:
                with workers.translating_errors():
                    workers.reserve()
                    # The function may carry the data, so it is sent only once.
                    return workers.gather(workers.each(workers.send(function), listed))
            except WorkerLostError:  # Dask cannot make scattered data again.
                check_losses(losses := losses + 1)
                warn("a worker was lost, so the fit repeats its last step.")
        return []

    return run


class Parcel:
    """Hides a value from Dask, which would turn named tuples into plain ones."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        from dask.sizeof import sizeof

        return int(sizeof(self.value))


def call(*parts: Any) -> Parcel:
    """Unwrap a function and its arguments, call it, and wrap the result."""
    function, *arguments = (part.value if isinstance(part, Parcel) else part for part in parts)
    with single_threaded_blas():
        return Parcel(function(*arguments))
