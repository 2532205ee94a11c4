"""Holding Ctrl-C back until the chain is between two sweeps."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def deferred_interrupt(wanted: bool) -> Iterator[threading.Event]:
    """An event that the first Ctrl-C sets. A second one interrupts at once, as usual."""
    pressed = threading.Event()
    in_charge = (
        wanted
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )

    def note(*_: Any) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    if in_charge:
        signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        if in_charge:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed.is_set():
        raise KeyboardInterrupt
