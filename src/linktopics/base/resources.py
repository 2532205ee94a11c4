"""The processors and the memory that this process may use, and refusing a job that won't fit.

In a container or under Slurm, Linux's control groups limit both. Groups nest, and the tightest
limit on the way to the root holds. joblib reads only the root's, so they are read here.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from linktopics.base.errors import LinkTopicsError

_OVERRIDE = "LINKTOPICS_MEMORY_GB"
_PROCESS = Path("/proc/self")
# The limit, the use, and the prefix of the totals in memory.stat: in version 2, then version 1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
# Each gives a quota and its period, between them.
_CPU_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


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
        import psutil  # Most commands never ask.

        return min(psutil.virtual_memory().available, memory_left())
    with suppress(ValueError):
        if (gigabytes := float(stated)) > 0:
            return gigabytes * 1e9
    raise LinkTopicsError(
        f"{_OVERRIDE} is {stated!r}, which is not a number of gigabytes. Use one such as 16."
    )


def cpu_quota() -> float:
    """How many cores' worth of time is allowed; infinite where nothing limits it."""
    cores = math.inf
    for group in _groups("cpu"):
        for names in _CPU_FILES:
            with suppress(OSError, ValueError):  # No such file, or a quota of "max".
                quota, period = (int(word) for name in names for word in _words(group / name))
                if quota > 0:
                    cores = min(cores, quota / period)
    return cores


def memory_left() -> float:
    """The bytes that can still be taken; infinite where nothing limits them."""
    left = math.inf
    for group in _groups("memory"):
        for limit, use, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                room = int((group / limit).read_text()) - int((group / use).read_text())
                left = min(left, max(0, room + _cached_files(group, prefix)))
    return left


def _cached_files(group: Path, prefix: str) -> int:
    """These bytes count as used, but are given up on demand."""
    with suppress(OSError):
        words = _words(group / "memory.stat")
        sizes = dict(zip(words[::2], words[1::2], strict=True))
        return sum(int(sizes.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
    return 0


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of the visible groups above it (cgroups(7))."""
    with suppress(OSError, ValueError):
        own = {}  # By controller. Version 2 has one tree for them all, whose name is empty.
        for line in (_PROCESS / "cgroup").read_text().splitlines():
            _, names, path = line.split(":", 2)
            own.update(dict.fromkeys(names.split(","), PurePosixPath(path)))
        for line in (_PROCESS / "mountinfo").read_text(errors="replace").splitlines():
            _, _, _, root, mount, *_, system, _, options = line.split(" ")
            tree = "" if system == "cgroup2" else controller
            if tree in own and (not tree or (system == "cgroup" and tree in options.split(","))):
                # A container mounts only its own part of the tree.
                inside = own[tree].relative_to(root if own[tree].is_relative_to(root) else "/")
                yield from (Path(mount, group) for group in (inside, *inside.parents))


def _words(file: Path) -> list[str]:
    return file.read_text().split()
