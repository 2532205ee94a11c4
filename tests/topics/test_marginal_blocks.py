"""In the paper's forms, a new document's block has its topics summed out."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.special import gammaln

from linktopics import LinkTopicModel
from linktopics.topics.fold_in import marginal_block_posterior


def enumerated_posterior(words, phi, mass, prior):
    """P(l) Σ_z Π φ · Δ(N_d + απ_l) / Δ(απ_l), normalised. Every block has the same Σα."""
    odds = np.zeros(len(mass))
    for topics in product(range(phi.shape[1]), repeat=len(words)):
        counts = np.bincount(topics, minlength=phi.shape[1])
        ratio = np.exp((gammaln(counts + mass) - gammaln(mass)).sum(axis=1))
        odds += prior * phi[words, topics].prod() * ratio
    return odds / odds.sum()


@pytest.mark.parametrize(
    ("words", "tolerance"),
    [([3], 1e-6), ([0, 4], 1e-6), ([2, 2], 1e-6), ([0, 1, 1, 2, 4, 5], 0.03)],
)
def test_the_block_posterior_agrees_with_enumerating_the_topics(words, tolerance):
    phi = np.random.default_rng(0).dirichlet(np.ones(6), 4).T.astype(np.float32, order="C")
    mass = np.array([[1.0, 0.98, 0.01, 0.01], [0.01, 0.01, 0.5, 1.48], [0.5] * 4, [0.5] * 4])
    prior = np.array([0.5, 0.3, 0.2, 0.0])
    counts = sparse.csr_array(np.bincount(words, minlength=6)[None])
    found = marginal_block_posterior(counts, phi, mass, prior[None])[0]
    assert found == pytest.approx(enumerated_posterior(words, phi, mass, prior), abs=tolerance)


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
def test_a_new_page_links_to_its_sites_hub_and_is_not_taken_for_one():
    """Each of four sites has its own words, a few inner links, and a hub that all link to."""
    rng, site = np.random.default_rng(0), np.arange(240) % 4
    counts = rng.poisson(30 * rng.dirichlet(np.ones(150), 4)[site])
    links = np.triu(rng.random((200, 200)) < 0.1 * (site[:200, None] == site[:200]), 1).astype(int)
    links[np.arange(4, 200), site[4:200]] = 1
    options = {"model": "bs", "form": "published", "alpha": 0.05, "n_sweeps": 40, "ranker": False}
    model = LinkTopicModel(20, n_blocks=10, **options, random_state=0)
    model.fit(counts[:200], links=links)
    best = model.link_scores(counts[200:]).argmax(axis=1)
    assert np.mean(best == site[200:]) >= 0.9
