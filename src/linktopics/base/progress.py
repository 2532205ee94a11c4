"""Progress of long work. The library is silent until a caller installs a reporter."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[float], None]
Reporter = Callable[[str, float | None], AbstractContextManager[Advance]]


@contextmanager
def silent(description: str, total: float | None) -> Iterator[Advance]:
    yield lambda steps: None


_reporter: ContextVar[Reporter] = ContextVar("reporter", default=silent)


def task(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Announce work of `total` steps: `with task("Sampling", 300) as advance: advance(1)`."""
    return _reporter.get()(description, total)


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Send the tasks that this thread starts to `reporter`."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)
