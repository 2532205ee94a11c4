from concurrent.futures import ThreadPoolExecutor

import pytest
import sklearn.cluster  # noqa: F401  It loads both BLAS and OpenMP.
from threadpoolctl import threadpool_info, threadpool_limits

from linktopics.base.threads import single_threaded_blas, thread_map


def threads(api=None):
    return {each["num_threads"] for each in threadpool_info() if api in (None, each["user_api"])}


@pytest.fixture(autouse=True)
def three_threads():
    with threadpool_limits(3):
        if threads("blas") != {3}:
            pytest.skip("this BLAS's threads cannot be set")
        yield


def test_guards_that_overlap_hold_until_the_last_ends_and_then_restore():
    first, second = single_threaded_blas(), single_threaded_blas()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        assert other.submit(threads).result() == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert threads() == {3}


def test_the_guard_restores_after_an_error():
    with pytest.raises(KeyError), single_threaded_blas():
        assert threads() == {1}
        raise KeyError
    assert threads() == {3}


def test_the_guard_covers_the_pools_threads():
    with single_threaded_blas(), thread_map(2) as map_:
        assert map_(threads, [None, None]) == [{1}, {1}]
