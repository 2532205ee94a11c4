"""What commands print. Results go to standard output; progress and warnings to standard error."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]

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
    """One line of a result, or `aside` from it. In a terminal, a click opens its `address`."""
    text, stream = printable(line), sys.stderr if aside else sys.stdout
    if address and stream.isatty() and os.environ.get("TERM") != "dumb":
        words = text.lstrip()
        text = f"{text.removesuffix(words)}\x1b]8;;{printable(address)}\x1b\\{words}\x1b]8;;\x1b\\"
    typer.secho(text, bold=bold or None, err=aside, nl=nl)


def note(message: str) -> None:
    """One line beside the results. It may quote users' text, so it cannot hold a second."""
    print(printable(message), file=sys.stderr)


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
