import os
import subprocess
import sys

import pytest

from linktopics.cli import warming
from linktopics.topics import sweep

SAME_TYPES = """
from linktopics.cli.warming import run_later_kernels
from linktopics.topics.sweep import _sweep
from linktopics.ranking import sparse_products as products
from tests.linked_texts import linked_model

kernels = _sweep, products._top_product, products._add_sparse_dots, products._add_dense_dots
run_later_kernels()
ahead = [kernel.signatures for kernel in kernels]
linked_model()
assert all(ahead) and ahead == [kernel.signatures for kernel in kernels]
"""


def test_the_kernels_compiled_ahead_are_those_that_a_default_fit_runs(pytestconfig):
    subprocess.run([sys.executable, "-c", SAME_TYPES], check=True, cwd=pytestconfig.rootpath)


@pytest.mark.parametrize(("first_run", "threads"), [(True, 2), (True, 1), (False, 2)])
def test_a_second_process_lives_only_during_a_first_run_with_a_core_to_spare(
    monkeypatch, first_run, threads
):
    started, start = [], subprocess.Popen

    def recorded(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(sweep, "awaits_compiling", lambda: first_run)
    monkeypatch.setattr(subprocess, "Popen", recorded)
    with pytest.raises(KeyboardInterrupt), warming.compiling_ahead(threads):
        assert [process.poll() for process in started] == [None] * (first_run and threads > 1)
        raise KeyboardInterrupt
    assert all(process.poll() is not None for process in started)


def test_the_second_process_compiles_nothing_once_its_command_has_gone(tmp_path):
    command, cache = [sys.executable, "-m", warming.__name__], {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(command, input=b"", env=os.environ | cache, check=True)
    assert not list(tmp_path.rglob("*.nbc"))
