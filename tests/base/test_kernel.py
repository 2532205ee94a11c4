import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from linktopics.base.kernel import below, new_stream, normal, random_bits, sources_digest, uniform


def test_the_stream_is_splitmix64():
    stream = np.zeros(1, np.uint64)
    assert [random_bits(stream) for _ in range(2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@pytest.mark.parametrize(("draw", "name"), [(uniform, "uniform"), (normal, "norm")])
def test_draws_have_their_distributions(draw, name):
    stream = new_stream(0)
    assert stats.kstest([draw(stream) for _ in range(20_000)], name).pvalue > 0.001
    assert {below(stream, 3) for _ in range(100)} == {0, 1, 2}


def test_the_cache_key_changes_with_a_helpers_file(tmp_path, monkeypatch):
    from linktopics.topics import link_score, sweep

    before = sources_digest.__wrapped__(sweep.__name__)
    (tmp_path / "losses.py").write_text("changed")
    monkeypatch.setattr(link_score, "__file__", str(tmp_path / "losses.py"))
    assert sources_digest.__wrapped__(sweep.__name__) != before


def test_kernels_run_where_no_cache_can_be_written():
    program = (
        "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
        "from linktopics.base.kernel import new_stream, uniform; print(uniform(new_stream(0)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert float(printed) == uniform(new_stream(0))
