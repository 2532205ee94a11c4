import copy
import os

import psutil
import pytest

from linktopics import LinkTopicsError, LinkTopicsWarning
from linktopics.topics.checkpoints import Checkpoint
from linktopics.topics.dask_workers import cluster_map
from tests.planted_links import plant, same_tree


def tokens_held(dask_worker):
    values = (getattr(parcel, "value", None) for parcel in list(dask_worker.data.values()))
    return sum(len(value.shard.tokens.words) for value in values if hasattr(value, "shard"))


def test_a_cluster_gives_the_model_of_threads_and_shares_the_tokens_out(
    fit, dask_client, before_sweep, tmp_path
):
    local, held = fit(), {}
    before_sweep(5, lambda: held.update(dask_client.run(tokens_held)))
    checkpoint = Checkpoint(tmp_path / "fit.checkpoint", resume=False)
    assert same_tree(local, fit(client=dask_client, checkpoint=checkpoint))
    assert len(held) == 2 and min(held.values()) > 0
    assert sum(held.values()) == plant().corpus.counts.sum()
    checkpoint.resume = True
    assert same_tree(local, fit(checkpoint=checkpoint))


def test_stateless_tasks_keep_their_order(dask_client):
    assert cluster_map(dask_client)(abs, [-3, 2, -1]) == [3, 2, 1]


@pytest.mark.parametrize("machine", ["scheduler", "worker"])
def test_a_machine_without_linktopics_is_named(dask_client, monkeypatch, machine):
    found = copy.deepcopy(dask_client.get_versions(packages=["linktopics"]))
    lacking = found["scheduler"] if machine == "scheduler" else found["workers"].popitem()[1]
    lacking["packages"]["linktopics"] = None
    found["workers"]["tcp://127.0.0.1:1"] = lacking
    monkeypatch.setattr(dask_client, "get_versions", lambda packages: found)
    with pytest.raises(LinkTopicsError, match=f"the {machine} .*does not have linktopics"):
        cluster_map(dask_client)(abs, [1])


@pytest.mark.slow
def test_a_killed_worker_rolls_the_fit_back_and_loses_nothing(fit, dask_client, before_sweep):
    local, victim = fit(), max(dask_client.run(os.getpid).values())
    before_sweep(33, psutil.Process(victim).kill)
    with pytest.warns(LinkTopicsWarning, match="goes back to sweep 30"):
        assert same_tree(local, fit(client=dask_client))
