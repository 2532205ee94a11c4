import warnings

import numpy as np
import pytest
from scipy import sparse

from linktopics import BlockModel, LinkTopicModel, LinkTopicsWarning
from linktopics.communities.block_model import BlockPrior, Partition, warn_if_degenerate


def graph(sizes, rates, spread=0.0):
    """Planted blocks. With `spread`, each node's rates are scaled by a log-normal factor."""
    random, blocks = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    theta = random.lognormal(-(spread**2) / 2, spread, len(blocks))
    return np.triu(random.poisson(np.array(rates)[blocks][:, blocks] * np.outer(theta, theta)), 1)


HUBS = graph([100, 100], [[0.1, 0.02], [0.02, 0.1]], spread=1.2)
SOUND = {
    "communities": ([50] * 4, 0.01 + 0.2 * np.eye(4)),
    "faint communities": ([50] * 4, 0.05 + 0.1 * np.eye(4)),
    "one much larger": ([180, 20], [[0.2, 0.005], [0.005, 0.3]]),
    "one much denser": ([70, 130], [[0.4, 0.01], [0.01, 0.06]]),
    "two sides": ([20, 180], [[0, 0.2], [0.2, 0]]),
    "most without links": ([15, 15, 600], [[0.6, 0.2, 0], [0.2, 0.6, 0], [0, 0, 0]]),
    "one block asked for": ([50], [[0.2]]),
    "no links": ([9, 1], np.zeros((2, 2))),
}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("name", SOUND)
def test_planted_blocks_give_no_warning(name, directed):
    (sizes, _), upper = SOUND[name], graph(*SOUND[name])
    links, labels = sparse.csr_array(upper + upper.T), np.repeat(range(len(sizes)), sizes)
    partition = Partition.of(links, labels, len(sizes), BlockPrior(1, 1, 1), directed)
    with warnings.catch_warnings(action="error"):
        warn_if_degenerate(partition, links, len(sizes), "")


def test_blocks_that_sort_by_degree_are_warned_of_and_the_remedy_works():
    with pytest.warns(LinkTopicsWarning, match="how many links .* degree_corrected=True"):
        BlockModel(2, random_state=0).fit(HUBS)
    with warnings.catch_warnings(action="error"):
        labels = BlockModel(2, degree_corrected=True, random_state=0).fit(HUBS).labels_
    assert abs(labels[:100].mean() - labels[100:].mean()) > 0.6


def test_one_block_that_holds_nearly_all_is_warned_of():
    with pytest.warns(LinkTopicsWarning, match="one block holds .* leave b out"):
        BlockModel(4, b=1, random_state=0).fit(graph([200], [[0.01]]))


@pytest.mark.parametrize("form", ["tuned", "published", "literal"])
def test_a_link_model_warns_where_its_blocks_are_the_papers(form):
    model = LinkTopicModel(2, n_blocks=2, form=form, n_sweeps=10, ranker=False, random_state=0)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(np.ones((200, 3), int), links=HUBS)
    assert any("how many links" in str(one.message) for one in caught) == (form != "tuned")
