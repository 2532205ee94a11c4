"""Connecting a command to a Dask scheduler."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli.help import LONG_FITS

Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Run on a Dask cluster that you trust.",
        rich_help_panel=LONG_FITS,
    ),
]
_SECONDS_TO_CONNECT = 5


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client for the scheduler at `address`, or None without one."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise LinkTopicsError(
            "a cluster needs Dask. Install linktopics with its `cluster` extra."
        ) from error
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LinkTopicsError(
            f"no Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints."
        ) from error
    # The client logs tracebacks of a lost scheduler, which the fit reports in one message.
    log = logging.getLogger("distributed.client")
    was_disabled, log.disabled = log.disabled, True
    try:
        with client:
            yield client
    finally:
        log.disabled = was_disabled
