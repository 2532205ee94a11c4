import math
import os

import pytest

from linktopics.base import resources
from linktopics.base.threads import thread_count

UNLIMITED = "9223372036854771712"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Lay out /proc/self and the groups' files. A mount is (root, folder, system, options)."""

    def lay_out(membership, mounts, files):
        table = "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n" + "".join(
            f"30 22 0:26 {root} {tmp_path / folder} rw shared:4 - {system} cgroup rw,{options}\n"
            for root, folder, system, options in mounts
        )
        for name, text in {"cgroup": membership, "mountinfo": table, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(resources, "_PROCESS", tmp_path)
    return lay_out


def test_the_tightest_group_above_holds_in_version_2(machine, monkeypatch):
    machine(
        "0::/slurm/job/step",
        [("/", "all", "cgroup2", "nsdelegate")],
        {
            "all/slurm/job/step/cpu.max": "max 100000",
            "all/slurm/job/cpu.max": "250000 100000",
            "all/slurm/cpu.max": "800000 100000",
            "all/slurm/job/step/memory.max": "max",
            "all/slurm/job/step/memory.current": 100,
            "all/slurm/job/memory.max": 1000,
            "all/slurm/job/memory.current": 900,
            "all/slurm/job/memory.stat": "anon 600\nactive_file 100\ninactive_file 200",
            "all/slurm/memory.max": 5000,
            "all/slurm/memory.current": 2000,
        },
    )
    assert (resources.cpu_quota(), resources.memory_left()) == (2.5, 400)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert [thread_count(n_jobs) for n_jobs in (-1, -2, 8)] == [3, 2, 8]


def test_a_group_inside_a_container_is_found_in_version_1(machine):
    machine(
        "5:cpuset:/other\n4:memory:/docker/abc/job\n2:cpu,cpuacct:/docker/abc/job\n0::/",
        [("/docker/abc", "mem", "cgroup", "memory"), ("/docker/abc", "c", "cgroup", "cpu,cpuacct")],
        {
            "c/job/cpu.cfs_quota_us": -1,
            "c/job/cpu.cfs_period_us": 100000,
            "c/cpu.cfs_quota_us": 50000,
            "c/cpu.cfs_period_us": 100000,
            "mem/memory.limit_in_bytes": UNLIMITED,
            "mem/memory.usage_in_bytes": 800,
            "mem/job/memory.limit_in_bytes": 1000,
            "mem/job/memory.usage_in_bytes": 700,
            "mem/job/memory.stat": "inactive_file 1\ntotal_inactive_file 50",
        },
    )
    assert (resources.cpu_quota(), resources.memory_left()) == (0.5, 350)
    assert thread_count(-1) == 1


def test_nothing_is_limited_without_control_groups(machine):
    assert (resources.cpu_quota(), resources.memory_left()) == (math.inf, math.inf)
