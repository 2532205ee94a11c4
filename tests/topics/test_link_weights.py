import numpy as np
import pytest
from scipy import integrate, optimize, sparse, stats

from linktopics.base.kernel import new_stream
from linktopics.base.sparse_rows import inverse_document_frequency, word_vectors
from linktopics.base.threads import serial_map, thread_map
from linktopics.communities.block_model import BlockPrior, Partition, symmetric_unless_directed
from linktopics.topics import link_regression
from linktopics.topics.link_regression import LinkRegression, Objective, lexical_terms, maximise
from linktopics.topics.link_score import (
    HingeLoss,
    Pairs,
    SigmoidLoss,
    block_terms,
    draw_lambdas,
    sample_pairs,
    zero_weights,
)
from linktopics.topics.settings import WeightPrior
from tests import link_oracles as oracle

NU, C, N_TOPICS, N_WORDS = 3.0, 0.7, 18, 5


class Case:
    """A published-form regression, beside the same objective written out plainly."""

    def __init__(self, hinge, directed):
        rng = np.random.default_rng(0)
        self.counts = rng.integers(1, 5, (10, N_WORDS)) * (rng.random((10, N_WORDS)) < 0.8)
        self.lengths = self.counts.sum(axis=1)
        self.doc_topic = rng.multinomial(self.lengths, np.ones(N_TOPICS) / N_TOPICS)
        weights = (rng.random((10, 10)) < 0.2) * (1 - np.eye(10, dtype=np.int32))
        links = symmetric_unless_directed(sparse.csr_array(weights), directed)
        self.blocks = Partition.of(links, np.arange(10) % 2, 2, BlockPrior(1, 1, 1), directed)
        self.pairs = sample_pairs(links, 1.0, rng)
        self.words = word_vectors(sparse.csr_array(self.counts), None)
        self.regression = LinkRegression(self.pairs, self.words, WeightPrior(NU, NU, NU, 0), False)
        padded = np.pad(self.doc_topic, ((0, 0), (0, 14))).astype(np.uint16)
        self.arguments = zero_weights(N_TOPICS, N_WORDS, 2), padded, self.lengths, self.blocks
        self.problem = self.regression.problem(*self.arguments)
        self.lambdas = rng.uniform(0.2, 2, len(self.pairs.sign)) if hinge else None
        loss = HingeLoss(self.lambdas, C) if hinge else SigmoidLoss()
        self.objective = Objective(
            self.problem.design, self.pairs.sign, self.problem.precision, loss
        )
        self.size = len(self.problem.start) - 4

    def scores(self, eta, tau, rho):
        data = self.doc_topic, self.counts, self.blocks.labels, self.blocks.omega()
        ends = zip(self.pairs.source, self.pairs.target, strict=True)
        return [oracle.link_score(*pair, *data, eta, tau, rho) for pair in ends]

    def plain(self, vector):
        eta, tau, own = np.split(vector, [N_TOPICS, N_TOPICS + N_WORDS])
        rho = np.zeros((2, 2))
        rho[self.problem.block_pairs] = own
        if not self.blocks.directed:
            rho[1, 0] = rho[0, 1]
        scores = self.scores(eta, tau, rho)
        return oracle.weight_objective(scores, self.pairs.sign, vector, NU, self.lambdas, C)


@pytest.fixture(params=["sigmoid", "hinge", "sigmoid directed", "hinge directed"])
def case(request):
    return Case("hinge" in request.param, "directed" in request.param)


def test_gradient_matches_finite_differences(case):
    assert case.size == N_TOPICS + N_WORDS + (4 if case.blocks.directed else 3)
    at = np.random.default_rng(1).normal(0, 3, case.size)
    steps = 1e-5 * np.eye(case.size)
    differences = [(case.plain(at + step) - case.plain(at - step)) / 2e-5 for step in steps]
    gradient, _ = case.objective.derivatives(np.pad(at, (0, 4)))
    assert gradient[: case.size] == pytest.approx(differences, abs=1e-5)


def test_newton_reaches_the_maximum_that_lbfgs_finds(case):
    ours = maximise(case.objective, case.problem.start, steps=6, products=50)
    best = optimize.minimize(lambda v: -case.plain(v), np.zeros(case.size), method="L-BFGS-B")
    assert ours[: case.size] == pytest.approx(best.x, abs=5e-3)
    assert not ours[case.size :].any()


def test_offsets_are_the_lexical_and_block_terms_of_the_link_score(case):
    weights = case.regression.update(*case.arguments, steps=3)
    terms, labels = block_terms(weights, case.blocks, False).toarray(), case.blocks.labels
    ours = lexical_terms(case.words, weights.word, case.pairs)
    ours += terms[labels[case.pairs.source], labels[case.pairs.target]]
    exact = case.scores(np.zeros(N_TOPICS), weights.tau, weights.rho.toarray())
    assert np.ptp(exact) > 0.01 and ours == pytest.approx(exact, abs=1e-6)
    assert case.blocks.directed or np.array_equal(terms, terms.T)


@pytest.mark.parametrize("zeta", [0.0, 1e-9, 0.05, 1.0, -3.0, 40.0])
def test_lambda_follows_the_integrand_of_eq_42(zeta):
    drawn = np.empty(50_000)
    draw_lambdas(np.full(len(drawn), 1 - zeta), C, new_stream(0), drawn)
    # In terms of √λ the density has no pole at 0.
    roots = np.linspace(1e-6, 10, 200_001)
    density = np.exp(-((C * zeta + roots**2) ** 2) / (2 * roots**2))
    cumulative = integrate.cumulative_trapezoid(density, roots, initial=0)
    test = stats.kstest(np.sqrt(drawn), lambda x: np.interp(x, roots, cumulative / cumulative[-1]))
    assert test.pvalue > 0.001


def test_word_products_hold_for_unsorted_pairs_and_empty_documents_in_any_pieces(monkeypatch):
    rng = np.random.default_rng(0)
    dense = rng.random((9, 40), np.float32) * (rng.random((9, 40)) < 0.4)
    dense[[0, 8]] = 0
    pairs = Pairs(*rng.integers(9, size=(2, 60), dtype=np.int32), np.ones(60, np.int8))
    for entries in (10**6, 20):
        monkeypatch.setattr(link_regression, "_ENTRIES_PER_PIECE", entries)
        products = link_regression.word_products(sparse.csr_array(dense), pairs)
        assert np.array_equal(products.toarray(), dense[pairs.source] * dense[pairs.target])
        assert products.data.all()


def test_tuned_word_vectors_are_scikit_learns_sublinear_tfidf():
    from sklearn.feature_extraction.text import TfidfTransformer

    counts = sparse.csr_array(np.random.default_rng(0).poisson(0.7, (20, 6)).astype(np.int32))
    ours = word_vectors(counts, inverse_document_frequency(counts)).toarray()
    theirs = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    assert ours == pytest.approx(theirs, abs=1e-6)


def test_a_regression_in_pieces_reaches_the_same_weights_on_any_threads(monkeypatch):
    def weights(map_):
        case = Case(hinge=False, directed=True)
        own = LinkRegression(case.pairs, case.words, case.regression.prior, False, map_)
        return np.concatenate(own.update(*case.arguments, steps=3)[:2])

    whole = weights(serial_map)
    monkeypatch.setattr(link_regression, "_PAIRS_PER_PIECE", 7)
    with thread_map(2) as threads:
        assert np.array_equal(weights(threads), weights(serial_map))
    assert whole.any() and weights(serial_map) == pytest.approx(whole)
