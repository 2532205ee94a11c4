"""A thin layer over a Dask client: sending work to named workers, and noticing their loss.

`Workers` serves tasks that keep state on a worker, as the topic sweeps do. `cluster_map` serves
those that keep none.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from distributed import KilledWorker

from linktopics.base.errors import warn
from linktopics.base.threads import Item, Map, Result
from linktopics.topics.shards import ClusterLostError, WorkerLostError, check_losses

_SECONDS_TO_WAIT_FOR_A_WORKER = 60  # Long enough for a killed worker to restart.
_SECONDS_BETWEEN_CHECKS = 1.0


class Workers:
    """The workers of a Dask client. Values and results stay on them, as futures."""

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
        self.reserved = sorted(self.client.nthreads())[:most]
        if not self.reserved:
            raise WorkerLostError
        return self.reserved

    def send(self, address: str, value: Any) -> Any:
        """Place a value on one worker, and return its future."""
        return self.send_each(address, [value])[0]

    def send_each(self, address: str, values: list[Any]) -> list[Any]:
        parcels = [_Opaque(value) for value in values]
        return list(self.client.scatter(parcels, workers=[address], hash=False, timeout=2))

    def submit(self, address: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run `function` on one worker. Its arguments may be futures of values held there."""
        return self.client.submit(_call, function, *arguments, workers=[address], pure=False)

    def gather(self, futures: list[Any]) -> list[Any]:
        """Wait for the futures' values, or raise `WorkerLostError`."""
        # A task that is tied to a worker which is gone would wait for ever.
        for future in futures:
            while not future.done():
                try:
                    future.exception(timeout=_SECONDS_BETWEEN_CHECKS)
                except TimeoutError:
                    if self._any_gone():
                        raise WorkerLostError from None
        return [parcel.value for parcel in self.client.gather(futures)]

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turn Dask's many errors into `WorkerLostError` or `ClusterLostError`."""
        try:
            yield
        except Exception as error:
            if not self._scheduler_answers():
                raise ClusterLostError(
                    "the connection to the Dask scheduler was lost. Check that it is running."
                ) from error
            if isinstance(error, CancelledError | KilledWorker | OSError | KeyError):
                raise WorkerLostError from error
            raise

    def _scheduler_answers(self) -> bool:
        with suppress(Exception):
            return self.client.status == "running" and self.client.nthreads() is not None
        return False

    def _any_gone(self) -> bool:
        return not set(self.reserved) <= set(self.client.nthreads())


def cluster_map(client: Any) -> Map:
    """A `Map` for tasks that keep no state, so that any worker can run or repeat them."""
    workers = Workers(client)

    def attempt(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        with workers.translating_errors():
            workers.reserve()
            # The function may carry the data, so every worker gets it once.
            shared = client.scatter(_Opaque(function), broadcast=True, hash=False)
            futures = [client.submit(_call, shared, _Opaque(item), pure=False) for item in items]
            return workers.gather(futures)

    def run(function: Callable[[Item], Result], items: Iterable[Item], /) -> list[Result]:
        listed, losses = list(items), 0
        while True:
            try:
                return attempt(function, listed)
            except WorkerLostError:  # Dask cannot make scattered data again.
                check_losses(losses := losses + 1)
                warn("a worker was lost, so the fit repeats its last step.")

    return run


class _Opaque:
    """Hides a value from Dask, which would turn named tuples into plain ones."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        from dask.sizeof import sizeof

        return int(sizeof(tuple(self.value) if isinstance(self.value, tuple) else self.value))


def _call(*parts: Any) -> _Opaque:
    """Unwrap a function and its arguments, call it, and wrap the result."""
    function, *arguments = (part.value if isinstance(part, _Opaque) else part for part in parts)
    return _Opaque(function(*arguments))
