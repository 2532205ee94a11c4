import math
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse, stats

from linktopics import LinkTopicsError, topic_coherence
from linktopics.evaluation.coherence import word_list_coherence
from tests.planted_links import plant
from tests.small_models import small_model


def npmi(table):
    joint, first, second = np.array([table[0, 0], table[0].sum(), table[:, 0].sum()]) / table.sum()
    return math.log(joint / (first * second)) / -math.log(joint)


ORACLES = {
    "npmi": npmi,
    "fisher": lambda table: stats.fisher_exact(table, alternative="greater").pvalue,
    "llr": lambda table: stats.chi2_contingency(table, False, "log-likelihood").statistic,
}


def table_of(one, other):
    return np.array([[np.sum(a & b) for b in (other, ~other)] for a in (one, ~one)])


@pytest.mark.parametrize("measure", ORACLES)
def test_coherence_is_the_mean_over_the_tables_of_pairs(measure):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(1.0, size=(200, 1)) * rng.uniform(0.3, 1, 9))
    lists = [np.array([7, 0, 3, 4]), np.array([8, 3])]
    expected = [
        np.mean([ORACLES[measure](table_of(*pair)) for pair in combinations(counts.T[own] > 0, 2)])
        for own in lists
    ]
    assert word_list_coherence(lists, sparse.csr_array(counts), measure) == pytest.approx(expected)


def test_npmi_at_its_extremes():
    counts = sparse.csr_array([[1, 1, 0, 1, 1, 0], [0, 0, 1, 1, 1, 0]])
    pairs = {
        "always": [0, 1],
        "never": [0, 2],
        "everywhere": [3, 4],
        "absent": [0, 5],
        "alone": [0],
    }
    scores = word_list_coherence(map(np.array, pairs.values()), counts, "npmi")
    never = math.log(1e-12 / 0.25) / -math.log(1e-12)  # as gensim smooths it
    assert scores == pytest.approx([1, never, 0, 0, np.nan], nan_ok=True)


def test_planted_topics_are_coherent_in_their_documents_and_not_in_shuffled_ones():
    model, counts = small_model(), plant().corpus.counts.toarray()
    shuffled = np.random.default_rng(0).permuted(counts, axis=0)
    assert topic_coherence(model).min() > 0.3
    assert np.abs(topic_coherence(model, reference=shuffled)).max() < 0.1
    assert topic_coherence(model, measure="fisher", n_words=10).max() < 0.01


@pytest.mark.parametrize("options", [{"measure": "umass"}, {"n_words": 0}, {"reference": ["zzz"]}])
def test_a_senseless_request_is_refused(options):
    with pytest.raises(LinkTopicsError):
        topic_coherence(small_model(), **options)
