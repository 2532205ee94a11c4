"""Where the published form's short cuts could part it from Algorithm 2."""

import numpy as np
import pytest

from linktopics import LinkTopicModel
from linktopics.topics.sampler import Sampler

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")


def fit(form, n, n_groups, n_sweeps):
    """Equal groups, in which a document has about three links."""
    random, groups = np.random.default_rng(0), np.arange(n) % n_groups
    rates = np.where(groups[:, None] == groups, 3 * n_groups / n, 0.3 / n)
    links = np.triu(random.random((n, n)) < rates, 1).astype(int)
    options = {"n_blocks": n_groups, "form": form, "n_sweeps": n_sweeps, "ranker": False}
    return LinkTopicModel(2, **options, random_state=0).fit(np.ones((n, 2), int), links=links)


@pytest.mark.parametrize("form", ["literal", "published"])
def test_the_topics_are_averaged_over_the_blocks_too(form, monkeypatch):
    samples = []
    add = Sampler._add_sample
    monkeypatch.setattr(
        Sampler, "_add_sample", lambda self: (samples.append(self.state.labels.copy()), add(self))
    )
    fit(form, 120, 4, 25)
    assert len(samples) == 5
    assert np.diff(samples, axis=0).any(axis=1).all()


def test_the_start_does_not_merge_most_of_a_sparse_graph_into_one_block():
    assert np.bincount(fit("published", 900, 45, 1).block_model_.labels_).max() < 200
