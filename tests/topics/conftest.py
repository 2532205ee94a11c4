import pytest

from linktopics.base.fields import to_tree
from linktopics.communities import block_sampler
from linktopics.topics import shards
from linktopics.topics.settings import Settings
from linktopics.topics.training import fit_topic_model
from tests.planted_links import plant


@pytest.fixture
def small_shards(monkeypatch):
    """Cut the planted corpus as a large one would be: into eight shards."""
    monkeypatch.setattr(shards, "_MIN_SHARD_TOKENS", 500)
    monkeypatch.setattr(block_sampler, "_DOCUMENTS_PER_SHARD", 30)


@pytest.fixture
def fit(small_shards):
    corpus = plant().corpus

    def run(*, counts=corpus.counts, links=corpus.links, settings=None, **how):
        chosen = Settings(**{"n_topics": 4, "n_blocks": 4, "n_sweeps": 45, **(settings or {})})
        return to_tree(fit_topic_model(counts, links, chosen, **how))

    return run


@pytest.fixture
def before_sweep(monkeypatch):
    """`before_sweep(n, action)` runs `action` once, just before the sampler's sweep number n."""
    from linktopics.topics.sampler import Sampler

    step, actions = Sampler.step, {}

    def watched(sampler):
        actions.pop(sampler.state.sweeps, lambda: None)()
        step(sampler)

    monkeypatch.setattr(Sampler, "step", watched)
    return actions.__setitem__
