import errno
import os
import signal

import pytest

from linktopics import LinkTopicsError, LinkTopicsWarning, load
from linktopics.base.container import read_container
from linktopics.topics.checkpoints import Checkpoint
from tests.planted_links import plant, same_tree


class Killed(BaseException):
    pass


def kill():
    raise Killed


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.checkpoint"


def sweeps_in(path):
    return read_container(path).tree["state"]["sweeps"]


@pytest.mark.parametrize(
    "settings", [{}, {"form": "published", "directed": True}, {"model": "lch"}]
)
def test_a_fit_killed_again_and_again_equals_an_unbroken_one(fit, path, before_sweep, settings):
    unbroken = fit(settings=settings)
    # In the warm-up, at and between updates, and while averaging.
    for number, sweep in enumerate((3, 20, 27, 41)):
        before_sweep(sweep, kill)
        with pytest.raises(Killed):
            fit(settings=settings, checkpoint=Checkpoint(path, resume=number > 0, every=0))
        assert sweeps_in(path) == sweep
    (half_written := path.with_name(f".{path.name}.0123abcd.partial")).touch()
    for _ in range(2):  # The second time, every sweep is already done.
        assert same_tree(unbroken, fit(settings=settings, checkpoint=Checkpoint(path, resume=True)))
    assert not half_written.exists()


def test_ctrl_c_finishes_the_sweep_and_keeps_the_work(fit, path, before_sweep):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    before_sweep(24, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoint=Checkpoint(path, resume=False), n_jobs=2)
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler
    assert sweeps_in(path) == 25
    assert same_tree(fit(), fit(checkpoint=Checkpoint(path, resume=True)))


def test_resuming_with_other_data_or_settings_is_refused(fit, path):
    fit(checkpoint=Checkpoint(path, resume=False))
    other = plant(seed=1).corpus
    for changed, message in (
        ({"counts": other.counts}, "other documents or links"),
        ({"links": other.links}, "other documents or links"),
        ({"settings": {"n_topics": 5}}, "n_topics = 4, not 5"),
    ):
        with pytest.raises(LinkTopicsError, match=message):
            fit(checkpoint=Checkpoint(path, resume=True), **changed)
    with pytest.raises(LinkTopicsError, match="unfinished fit"):
        load(path)


def test_resuming_without_a_checkpoint_says_so_and_starts_afresh(fit, path):
    with pytest.warns(LinkTopicsWarning, match="starts afresh"):
        assert same_tree(fit(), fit(checkpoint=Checkpoint(path, resume=True)))


def test_a_full_disk_leaves_the_last_checkpoint_whole(fit, path, before_sweep, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before_sweep(12, lambda: monkeypatch.setattr(os, "fsync", full))
    with pytest.warns(LinkTopicsWarning, match="no space left"):
        fit(checkpoint=Checkpoint(path, resume=False, every=0))
    assert sweeps_in(path) == 12
    assert list(path.parent.iterdir()) == [path]
