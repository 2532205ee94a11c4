"""What commands print. Results go to standard output; progress and warnings to standard error.

Users' text passes through `printable`, so that a title cannot send escape codes to the terminal.
"""

import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.progress import Advance, Reporter

if TYPE_CHECKING:
    from rich.progress import Progress

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]

_SECONDS_BETWEEN_LINES = 5.0  # Of progress in a log, which should show life but stay short.
# Control characters, and the marks that reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Users' text on one line, with terminal escapes spelled out instead of obeyed."""
    spaced = re.sub(r"[\t\r\n]+", " ", text)
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], spaced)


def say(
    line: str = "",
    *,
    bold: bool = False,
    address: str | None = None,
    aside: bool = False,
    nl: bool = True,
) -> None:
    """Print a line of results, to standard error if `aside`. A click on it opens `address`."""
    text, stream = printable(line), sys.stderr if aside else sys.stdout
    if address and stream.isatty() and os.environ.get("TERM") != "dumb":
        words = text.lstrip()
        text = f"{text.removesuffix(words)}\x1b]8;;{printable(address)}\x1b\\{words}\x1b]8;;\x1b\\"
    typer.secho(text, bold=bold or None, err=aside, nl=nl)


def note(message: str) -> None:
    """Print a message to standard error, always as one line, since it may quote users' text."""
    print(printable(message), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    """Such as "1 link" or "1,200 links"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2, allow_nan=False, default=lambda value: value.tolist()))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], align: str = "") -> None:
    """Columns that line up and are never cut. `align` has `<` (the default) or `>` for each."""
    from rich.cells import cell_len

    lines = [list(header), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = []
        for cell, width, side in zip(line, widths, align.ljust(len(header), "<"), strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(cell + padding if side == "<" else padding + cell)
        say("  ".join(cells).rstrip(), bold=number == 0)


def reporter() -> Reporter:
    """Progress with the time left: bars on a terminal, an occasional line in a log."""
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
