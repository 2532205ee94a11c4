"""Each step that the tuned form adds to the paper's earns its place: without it, a test fails."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from linktopics import LinkTopicModel
from linktopics.topics.settings import MODELS, Settings
from linktopics.topics.training import fit_topic_model
from tests.planted_links import plant

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
PLANTED = plant()
CORPUS = PLANTED.corpus


def estimator(n_topics=4, **options):
    return LinkTopicModel(
        n_topics, **{"n_sweeps": 60, "ranker": False, "random_state": 0} | options
    )


def fitted(counts=CORPUS.counts, links=CORPUS.links, **settings):
    return fit_topic_model(
        counts, links, Settings(**{"n_topics": 4, "n_blocks": 4, "n_sweeps": 60} | settings)
    )


def test_the_clustered_start_finds_the_topics_within_a_few_sweeps():
    planted = plant(groups=12)
    topics = estimator(12, model="lda", n_sweeps=4).fit(planted.corpus).components_
    distance = abs(topics[:, None] - planted.topics).sum(axis=2) / 2
    assert distance[linear_sum_assignment(distance)].mean() < 0.2


@pytest.mark.parametrize(("prior", "first_value"), [("alpha", 0.5), ("beta", 0.05)])
def test_a_learned_prior_predicts_new_words_better_than_its_first_value(prior, first_value):
    """Each document has one topic, and each topic has few tokens for its many words."""
    rng = np.random.default_rng(0)
    topics = np.kron(np.eye(4), np.ones(60)) / 60 * 0.8 + 0.2 / 240
    seen, new = (rng.multinomial(12, topics[np.arange(n) % 4]) for n in (120, 400))
    learned = estimator(model="lda").fit(seen).score(new)
    held = estimator(model="lda", **{prior: first_value}).fit(seen).score(new)
    assert learned > held + 0.005


def test_nothing_is_learned_from_the_first_sweeps_and_many_topics_start_from_a_small_alpha():
    priors = fitted(model="lda", n_topics=70, n_sweeps=10).priors
    assert (priors.alpha.sum(), priors.beta) == pytest.approx((7, 0.05))


def test_averaged_proportions_differ_little_between_seeds():
    """A word that all topics share leaves half of each document's tokens in doubt."""
    counts = sparse.hstack([CORPUS.counts, np.full((120, 1), 40)])
    options = {"model": "lda", "alpha": 0.5, "n_sweeps": 200}
    one, other = (estimator(**options, random_state=s).fit(counts).doc_topics_ for s in (0, 1))
    distance = abs(one[:, :, None] - other[:, None]).mean(axis=0)
    assert distance[linear_sum_assignment(distance)].mean() < 0.013


def test_the_final_score_is_the_log_odds_of_a_link_among_ten_unlinked_pairs():
    scores = estimator(model="rtm").fit(CORPUS).link_scores(plant(seed=1).corpus.counts)
    assert expit(scores[:, :120]).mean() == pytest.approx(1 / 11, abs=0.03)


def test_a_rare_word_predicts_a_link_even_if_no_linked_pair_has_it():
    """Documents 2i and 2i + 1 share word i. The last ten such pairs have no link yet."""
    own = np.eye(60, dtype=int).repeat(2, axis=0)
    counts = np.hstack([np.random.default_rng(0).poisson(4, (120, 20)), own])
    links = sparse.csr_array((np.ones(50, int), np.arange(100).reshape(50, 2).T), (120, 120))
    model = estimator(2, n_blocks=1).fit(counts, links=links)
    scores = model.link_scores(counts[100::2])[:, :120]
    partners = expit(scores[np.arange(10), np.arange(101, 120, 2)])
    assert (partners > 3 / 11).all()  # Three times the probability of a random pair.


def test_the_block_term_counts_but_stays_small_beside_the_text():
    terms = fitted(model="bs").block_terms.diagonal()
    assert (terms > 0.01).all() and (terms < 0.5).all()


def test_the_prior_on_link_rates_has_the_graphs_density_as_its_mean():
    blocks = estimator(n_blocks=4, n_sweeps=1).fit(CORPUS).block_model_
    links = CORPUS.links.maximum(CORPUS.links.T)
    assert blocks.a / blocks.b == pytest.approx(links.sum() / (120 * 119), rel=0.02)
    assert blocks.degree_corrected


@pytest.mark.parametrize("form", ["tuned", "published"])
@pytest.mark.parametrize("model", MODELS)
def test_each_model_has_the_weights_of_its_own_parts(model, form):
    weights = fitted(model=model, form=form, n_sweeps=20).weights
    assert weights.word.any() == (model in ("lbs", "lbh", "lch"))
    assert (weights.intercept != 0) == (form == "tuned" and model != "lda")


@pytest.mark.parametrize("model", MODELS)
def test_shared_topics_raise_the_score_where_no_other_term_can_explain_the_links(model):
    """One block says nothing, and the published form's lexical features are too small to count."""
    weights = fitted(model=model, form="published", n_blocks=1, seed=1).weights
    assert (weights.topic > 0.5).all()
