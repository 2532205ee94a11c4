"""Worker processes change nothing but the time."""

import multiprocessing
import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from linktopics.base import processes
from linktopics.base.processes import allowed_processes, started_pool, workers

PATIENCE = 60


@pytest.fixture(autouse=True)
def one_worker(monkeypatch):
    monkeypatch.setattr(processes, "allowed_processes", lambda: 2)


def visit(folder, caller, fate, item):
    """The caller stays on the first item until a worker has come to the second."""
    if os.getpid() != caller:
        (folder / ("1" if fate else str(item))).touch()
        if fate == "crash":
            os._exit(1)
    deadline = time.monotonic() + PATIENCE
    while item == 0 and not (folder / "1").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    if fate == "error" and item >= 3:
        raise ValueError(item)
    return item, os.getpid() == caller


def test_results_are_in_order_and_the_last_come_from_a_worker(tmp_path):
    with workers() as pool:
        results = list(pool.map(partial(visit, tmp_path, os.getpid(), ""), range(6)))
    assert [item for item, _ in results] == list(range(6))
    assert results[-1] == (5, False)


def test_the_caller_does_the_work_of_a_lost_worker(tmp_path):
    with workers() as pool:
        results = list(pool.map(partial(visit, tmp_path, os.getpid(), "crash"), range(6)))
    assert (tmp_path / "1").exists() and results == [(item, True) for item in range(6)]


def test_the_first_error_in_order_is_raised(tmp_path):
    with workers() as pool, pytest.raises(ValueError, match="3"):
        list(pool.map(partial(visit, tmp_path, os.getpid(), "error"), range(6)))
    assert (tmp_path / "1").exists()


@pytest.mark.parametrize("size, parent", [(10, None), (2**22, "a pool")])
def test_short_work_and_the_workers_of_other_pools_start_no_process(monkeypatch, size, parent):
    monkeypatch.setattr(processes, "started_pool", lambda *_, **__: pytest.fail("It started."))
    monkeypatch.setattr(multiprocessing, "parent_process", lambda: parent)
    with workers() as pool:
        assert list(pool.map_batched(list, [1, 2, 3], [size] * 3)) == [1, 2, 3]


def test_joblibs_variable_limits_the_processes(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert allowed_processes() == 1


def test_a_daemon_may_start_a_pool_and_stays_a_daemon(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    with started_pool(1) as pool:
        assert pool.submit(abs, -7).result() == 7
    assert multiprocessing.current_process().daemon


def test_a_worker_that_holds_much_data_is_not_replaced():
    hold = (
        "import os, time; os.held = b'x' * 320_000_000; time.sleep(1.1)"  # loky looks each second.
    )
    with started_pool(1) as pool:
        first = pool.submit(os.getpid).result()
        pool.submit(exec, hold).result()
        assert pool.submit(os.getpid).result() == first


def test_workers_end_when_their_parent_is_killed():
    script = (
        "import os, time\nfrom linktopics.base.processes import started_pool\n"
        "pool = started_pool(1)\nprint(pool.submit(os.getpid).result(), flush=True)\n"
        "time.sleep(600)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        try:
            parent.communicate(timeout=PATIENCE)  # The pipes close with their last holder.
        finally:
            with suppress(psutil.NoSuchProcess):
                worker.kill()


def test_neither_the_script_nor_a_module_of_the_working_folder_is_run_again(tmp_path):
    (notes := tmp_path / "notes").mkdir()
    (notes / "loky.py").write_text("print('a note ran')")
    (tmp_path / "unguarded.py").write_text(
        "import os\nfrom linktopics.base.processes import started_pool\n"
        "print(started_pool(1).submit(abs, -7).result(), os.environ.get('PYTHONSAFEPATH'))"
    )
    command = [sys.executable, tmp_path / "unguarded.py"]
    done = subprocess.run(command, cwd=notes, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("7 None\n", "")
