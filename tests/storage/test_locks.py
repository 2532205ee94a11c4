import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from linktopics import LinkTopicsWarning, load
from linktopics.base import atomic
from linktopics.base.atomic import atomic_write, keep_previous, sole_writer, write_text
from linktopics.model.fitted import FittedModel
from tests.small_models import small_model

STUCK_WRITER = """
import sys
from linktopics.base.atomic import atomic_write
with atomic_write(sys.argv[1]) as file:
    print("writing", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize(
    "command",
    [
        "rename --topic 1=Theirs",
        "update --remove doc3 --sweeps 1 --threads 1",
        "evaluate --n-folds 2 --threads 1 --store",
    ],
)
def test_a_command_waits_before_it_reads_so_both_changes_stay(cli, tmp_path, monkeypatch, command):
    (model := small_model("one topic" if "store" in command else "directed")).save(
        path := tmp_path / "m.ltm"
    )
    holding, waited, warn = threading.Event(), threading.Event(), atomic.warn
    monkeypatch.setattr(atomic, "warn", lambda message: (warn(message), waited.set()))

    def other_writer():
        with sole_writer(path):
            holding.set()
            waited.wait(30)
            model.rename(topics={0: "Mine"}).save(path)

    with ThreadPoolExecutor() as pool:
        pool.submit(other_writer)
        holding.wait()
        outcome = cli(*command.split(), path)
    assert outcome.code == 0 and "Waiting" in outcome.err
    fitted = FittedModel.open(path)
    assert fitted.names.topics[0] == "Mine"
    assert "Theirs" in fitted.names.topics or "doc3" not in fitted.ids or fitted.evaluation
    assert list(tmp_path.iterdir()) == [path]


def test_a_live_writer_is_waited_for_and_a_killed_one_is_cleared_away(tmp_path, monkeypatch):
    path, seen = tmp_path / "file", []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STUCK_WRITER, path], **pipes) as writer:
        writer.stdout.readline()
        write_text(other := tmp_path / "other", "")

        def kill(_):
            seen.extend(tmp_path.glob(".*.partial"))
            writer.kill()

        monkeypatch.setattr(atomic, "warn", kill)
        write_text(path, "done")
    assert len(seen) == 1 and sorted(tmp_path.iterdir()) == [path, other]


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
def test_removing_the_lock_file_never_lets_two_writers_in(tmp_path):
    (path := tmp_path / "count").write_text("0")

    def add(_):
        with sole_writer(path):
            path.write_text(str(int(path.read_text()) + 1))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, range(300)))
    assert path.read_text() == "300" and list(tmp_path.iterdir()) == [path]


def test_long_names_that_begin_alike_are_different_files(tmp_path):
    one, other = (tmp_path / ("é" * 120 + end) for end in "12")
    with atomic_write(one) as file:
        write_text(other, "2")
        file.write(b"1")
    assert (one.read_text(), other.read_text()) == ("1", "2")


def test_reading_takes_no_lock(cli, tmp_path):
    small_model("directed").save(path := tmp_path / "m.ltm")
    with sole_writer(path), ThreadPoolExecutor() as pool:
        assert pool.submit(cli, "topics", path).result(30).code == 0


def test_the_library_keeps_what_a_command_would_refuse(tmp_path):
    (path := tmp_path / "m.ltm").write_text("mine")
    with pytest.warns(LinkTopicsWarning, match=r"kept as .*m\.ltm\.previous"):
        small_model("directed").save(path)
    with warnings.catch_warnings(action="error"):
        small_model("lda").save(path)
    path.chmod(0o444)
    with pytest.warns(LinkTopicsWarning, match="previous-2"):
        small_model("directed").save(path)
    assert keep_previous(path).name == "m.ltm.previous-3"
    assert (tmp_path / "m.ltm.previous").read_text() == "mine"
    assert load(tmp_path / "m.ltm.previous-2").model == "lda"
