from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from linktopics import LinkTopicsError
from linktopics.base import resources
from linktopics.base.threads import thread_map
from linktopics.topics.sampler import Sampler
from linktopics.topics.settings import Settings
from linktopics.topics.shards import LocalRunner
from linktopics.topics.state import count_tokens
from tests.planted_links import plant, same_tree


@pytest.mark.parametrize("settings", [{}, {"model": "lda"}, {"model": "lbs", "n_topics": 200}])
def test_any_number_of_threads_gives_the_same_model(fit, settings):
    one = fit(settings=settings)
    assert all(same_tree(one, fit(settings=settings, n_jobs=jobs)) for jobs in (2, 3))
    assert not same_tree(one["doc_topic"], fit(settings={**settings, "seed": 1})["doc_topic"])


@pytest.mark.parametrize(("exact", "n_shards"), [(False, 8), (True, 1)])
def test_merged_counts_are_those_of_the_tokens(small_shards, exact, n_shards):
    corpus = plant().corpus
    with thread_map(3) as map_:
        settings = Settings(4, 4, "lch", exact=exact)
        sampler = Sampler(corpus.counts, corpus.links, settings, LocalRunner(map_, 3), map_)
        sampler.attach(sampler.first_state())
        for _ in range(25):
            sampler.step()
    assert len(sampler.shards) == n_shards
    assert all(map(np.array_equal, sampler.state.counts, count_tokens(sampler.state.tokens, 40, 4)))


def test_fits_can_run_side_by_side(fit):
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda _: fit(n_jobs=2), range(2))
    assert same_tree(one, other)


def test_a_fit_too_large_for_memory_is_refused_with_the_estimate(fit, monkeypatch):
    monkeypatch.setattr(resources, "available_bytes", lambda: 1000)
    with pytest.raises(LinkTopicsError, match=r"needs about [\d.]+ GB of memory"):
        fit()
