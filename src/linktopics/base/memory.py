"""Refusing, before it starts, a job that needs more memory than is free."""

import math
import os
from contextlib import suppress

import psutil

from linktopics.base.cgroups import memory_left
from linktopics.base.errors import LinkTopicsError

_OVERRIDE = "LINKTOPICS_MEMORY_GB"


def check_memory(needed: int, job: str, remedy: str) -> None:
    """Refuse a `job` that needs more bytes than are free."""
    if needed > (free := available_bytes()):
        raise LinkTopicsError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are "
            f"free. {remedy} To try anyway, set the environment variable "
            f"{_OVERRIDE}={math.ceil(needed / 1e9)}."
        )


def available_bytes() -> float:
    """What the machine and this process's control groups have free, or what the user says."""
    if not (stated := os.environ.get(_OVERRIDE)):
        return min(psutil.virtual_memory().available, memory_left())
    with suppress(ValueError):
        if (gigabytes := float(stated)) > 0:
            return gigabytes * 1e9
    raise LinkTopicsError(
        f"{_OVERRIDE} is {stated!r}, which is not a number of gigabytes. Use one such as 16."
    )
