import numpy as np
import pytest
from scipy import sparse

from linktopics.evaluation.model_selection import link_log_likelihood
from linktopics.model.fitting import predictive_log_likelihood, split_tokens
from tests.planted_links import plant
from tests.saved_models import contents
from tests.small_models import small_model


def test_the_halves_share_out_every_token():
    counts = plant().corpus.counts
    read, hidden = split_tokens(counts, np.random.default_rng(0))
    assert np.array_equal((read + hidden).toarray(), counts.toarray())
    assert hidden.data.min() > 0
    assert read.sum() == pytest.approx(counts.sum() / 2, rel=0.05)


def test_word_likelihood_equals_the_dense_product():
    rng = np.random.default_rng(0)
    theta, phi, counts = (
        rng.dirichlet([1] * 3, 8),
        rng.dirichlet([1] * 6, 3),
        rng.poisson(1, (8, 6)),
    )
    expected = (counts * np.log(theta @ phi)).sum() / counts.sum()
    assert predictive_log_likelihood(theta, phi.T, sparse.csr_array(counts)) == pytest.approx(
        expected
    )


def test_the_chances_of_all_targets_add_up_to_one():
    partition = contents(small_model("gaps")).fit.partition
    links = (sparse.csr_array(([1], ([30], [target])), (120, 120)) for target in range(120))
    chances = np.exp([link_log_likelihood(partition, link) for link in links])
    assert chances.sum() == pytest.approx(1)
    assert chances.min() > 0
    assert chances[partition.labels == partition.labels[30]].sum() > 0.7
