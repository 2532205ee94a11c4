"""Progress with the time left: bars on a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from linktopics.base.progress import Advance, Reporter
from linktopics.cli.terminal import note, printable

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 5.0


def reporter() -> Reporter:
    return _Bars().task if sys.stderr.isatty() else _lines


class _Bars:
    """One bar for each open task. The display exists only while there is one."""

    def __init__(self) -> None:
        self._display: Progress | None = None

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        display = self._display = self._display or _start_display()
        bar = display.add_task(printable(description), total=total)
        try:
            yield lambda steps: display.advance(bar, steps)
        finally:
            display.remove_task(bar)
            if not display.tasks:
                display.stop()
                self._display = None


def _start_display() -> "Progress":
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    display.start()
    return display


@contextmanager
def _lines(description: str, total: float | None) -> Iterator[Advance]:
    # The rate is taken from the first step on, since that step may include compiling.
    first: tuple[float, float] | None = None
    done, printed = 0.0, time.monotonic()

    def advance(steps: float) -> None:
        nonlocal done, first, printed
        done, now = done + steps, time.monotonic()
        first = first or (now, done)
        due = now - printed >= _SECONDS_BETWEEN_LINES and now - first[0] >= 1
        if total and first[1] < done < total and due:
            left = (now - first[0]) / (done - first[1]) * (total - done)
            note(f"{description}: {done / total:.0%}, {timedelta(seconds=round(left))} left")
            printed = now

    yield advance
