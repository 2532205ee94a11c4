"""Clusters of the tests' own on the loopback address, parts of which are killed in mid-fit."""

import logging
import os
import subprocess
import sys

import pytest
from distributed import Client, LocalCluster

from linktopics import LinkTopicsError, LinkTopicsWarning
from linktopics.topics import shards
from linktopics.topics.dask_workers import cluster_map
from tests.linked_texts import linked_texts, write_files


@pytest.fixture(scope="module")
def one_worker():
    """Its nanny starts another in its place."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_stateless_tasks_outlive_the_only_worker_that_holds_their_data(one_worker, tmp_path):
    def doubled(item, marker=str(tmp_path / "died")):
        if item == 2 and not os.path.exists(marker):  # noqa: PTH110
            os.mkdir(marker)  # noqa: PTH102
            os._exit(1)
        return 2 * item

    with pytest.warns(LinkTopicsWarning, match="repeats its last step"):
        assert cluster_map(one_worker)(doubled, iter(range(4))) == [0, 2, 4, 6]


def test_a_tasks_own_error_is_not_taken_for_a_loss(one_worker):
    with pytest.raises(ZeroDivisionError):
        cluster_map(one_worker)(lambda item: 1 / item, [0])


def test_a_task_that_kills_every_worker_is_given_up(one_worker, monkeypatch):
    monkeypatch.setattr(shards, "_MAX_LOSSES_IN_A_ROW", 0)
    with pytest.raises(LinkTopicsError, match="workers' logs and memory"):
        cluster_map(one_worker)(os._exit, [1])


CLUSTER = """
import time
from distributed import LocalCluster
cluster = LocalCluster(
    n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
)
print(cluster.scheduler_address, flush=True)
time.sleep(300)
"""


@pytest.mark.slow
def test_a_lost_scheduler_gives_one_message_and_a_fit_to_resume(
    cli, before_sweep, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    files = write_files(tmp_path, linked_texts())
    fit = ["fit", *files, "--sweeps", 20, "--no-ranker", "--threads", 1, "-o"]
    with subprocess.Popen([sys.executable, "-c", CLUSTER], stdout=subprocess.PIPE) as cluster:
        try:
            address = cluster.stdout.readline().decode().strip()
            before_sweep(13, cluster.kill)
            lost = cli(*fit, tmp_path / "resumed.ltm", "--scheduler", address)
        finally:
            cluster.kill()
    assert lost.code == 1 and "worker was lost" not in lost.err
    assert not [record for record in caplog.records if record.name == "distributed.client"]
    assert "scheduler was lost" in lost.err.splitlines()[-1] and "--resume" in lost.err

    before_sweep(9, lambda: pytest.fail("the first ten sweeps were not kept"))
    assert cli(*fit, tmp_path / "resumed.ltm", "--resume").code == 0
