"""Each test renames something in Numba, as a later version might, and then runs a kernel."""

import importlib.util
import sys

import numpy as np
import pytest
from numba.core import caching, config, cpu, runtime

from linktopics.base import kernel

HELPER = """
from linktopics.base.kernel import kernel

@kernel(inline=True)
def helper(values):
    return values[0] + {}
"""
CALLER = """
from linktopics.base.kernel import kernel
from linktopics.trial_helper import helper

@kernel(allocates=False)
def caller(values):
    return helper(values)
"""


@pytest.fixture
def new_process(tmp_path, monkeypatch):
    """Import afresh a kernel whose helper, in another file, adds `step`."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "caller.py").write_text(CALLER)

    def imported(name, path):
        spec = importlib.util.spec_from_file_location(name, path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, name, module)
        spec.loader.exec_module(module)
        return module

    def start(step):
        (tmp_path / "helper.py").write_text(HELPER.format(step))
        for module in (kernel, kernel):
            imported(module.__name__, module.__file__)
        imported("linktopics.trial_helper", tmp_path / "helper.py")
        return imported("linktopics.trial_caller", tmp_path / "caller.py").caller

    return start


def test_a_kernel_is_loaded_from_disk_until_its_helper_changes(new_process):
    for step, hits in ((1, 0), (1, 1), (2, 0)):
        caller = new_process(step)
        assert sys.modules[kernel.__name__].could_be_cached(caller) == (not hits)
        assert caller(np.ones(1)) == 1 + step
        assert sum(caller.stats.cache_hits.values()) == hits


def test_this_numba_has_the_options_that_make_kernels_quick():
    options = {"no_cfunc_wrapper": True, "no_cpython_wrapper": True, "_nrt": False}
    assert kernel.known_options(**options) == options


def test_a_helper_is_compiled_for_python_only_when_python_calls_it(new_process, tmp_path):
    assert new_process(1)(np.ones(1)) == 2
    assert not list(tmp_path.rglob("helper*.nbc"))
    assert sys.modules["linktopics.trial_helper"].helper(np.ones(1)) == 2
    assert list(tmp_path.rglob("helper*.nbc"))


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (caching, "FunctionCache"),
        (runtime, "rtsys"),
        *((caching.Cache, name) for name in ("_index_key", "_load_overload", "_save_overload")),
        (cpu.CPUTargetOptions, "no_cfunc_wrapper"),
    ],
)
def test_kernels_are_right_without_a_private_name(new_process, monkeypatch, owner, name):
    new_process(1)(np.ones(1))
    if name == "no_cfunc_wrapper":  # Numba lists its options once, and they are inherited.
        monkeypatch.setattr(cpu, "CPUTargetOptions", type("Options", (), {}))
    else:
        monkeypatch.delattr(owner, name)
    caller = new_process(2)
    assert caller(np.ones(1)) == 3
    assert name not in caller.targetoptions


def test_no_cache_is_used_once_numba_would_bypass_our_key(new_process, monkeypatch):
    for owner in (caching.Cache, caching._Cache):
        monkeypatch.delattr(owner, "load_overload")
    caller = new_process(1)
    assert caller(np.ones(1)) == 2
    assert caller.stats.cache_path is None


@pytest.mark.parametrize("kind", ["*.nbc", "*.nbi"], ids=["code", "index"])
def test_a_damaged_cache_costs_only_one_compilation(new_process, tmp_path, kind):
    new_process(1)(np.ones(1))
    files = list(tmp_path.rglob(kind))
    assert files
    for file in files:
        file.write_bytes(file.read_bytes()[:30])
    for hits in (0, 1):
        caller = new_process(1)
        assert caller(np.ones(1)) == 2
        assert sum(caller.stats.cache_hits.values()) == hits


def test_code_that_was_saved_under_the_key_of_other_types_is_not_run(new_process, tmp_path):
    caller = new_process(1)
    assert caller(np.ones(1)) == caller(np.ones(1, np.int32)) == 2
    one, other = tmp_path.rglob("caller*.nbc")
    one_code, other_code = one.read_bytes(), other.read_bytes()
    one.write_bytes(other_code)
    other.write_bytes(one_code)
    assert new_process(1)(np.ones(1)) == 2
