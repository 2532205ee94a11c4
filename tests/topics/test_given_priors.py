"""A prior that a user gives changes the fit, or the user is told."""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from linktopics import LinkTopicModel, LinkTopicsError, load
from linktopics.topics.parameters import PRIORS
from linktopics.topics.settings import FORMS, resolve_settings
from linktopics.topics.training import fit_topic_model
from tests.planted_links import plant

CORPUS = plant(n=40, length=12).corpus
# With a third of the links, the blocks are in doubt, and their priors have something to decide.
CORPUS = replace(CORPUS, links=sparse.csr_array(CORPUS.links.toarray() * (np.arange(40) < 13)))
IDLE = {
    "lda": {"alpha_prime", "nu", "c", "a", "b", "gamma"},
    "rtm": {"alpha_prime", "c", "a", "b", "gamma"},
    "lbs": {"c"},
    "lbh": set(),
    "lch": {"gamma"},
}


def estimator(form, model="lbh", **priors):
    # The tuned form has no weights before its 20th sweep.
    how = {"n_sweeps": 22 if form == "tuned" else 4, "ranker": False, "random_state": 0}
    return LinkTopicModel(3, n_blocks=3, form=form, model=model, **how, **priors)


def fit_of(model):
    settings = resolve_settings(model.get_params(), len(CORPUS))
    settings.warn_of_idle_priors(has_links=True)
    return fit_topic_model(CORPUS.counts, CORPUS.links, settings)


@cache
def outcome(form, model="lbh", **priors):
    """What the chain drew and learned, and the priors that it warned of."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit = fit_of(estimator(form, model, **priors))
    drawn = np.concatenate([fit.doc_topic.toarray().ravel(), fit.labels, fit.weights.eta])
    assert np.isfinite(drawn).all()
    messages = [str(warning.message) for warning in caught]
    return drawn.tolist(), [text.split()[0] for text in messages if "does not change" in text]


@pytest.mark.parametrize("model", IDLE)
@pytest.mark.parametrize("form", FORMS)
def test_each_prior_changes_the_chain_or_is_said_not_to(form, model):
    idle = IDLE[model] | ({"gamma"} if form == "tuned" else set())
    for name in PRIORS:
        drawn, warned = outcome(form, model, **{name: 40.0})
        assert warned == [name] * (name in idle)
        assert (drawn == outcome(form, model)[0]) == (name in idle), name


@pytest.mark.parametrize("form", ["published", "literal"])
def test_the_papers_values_are_the_defaults(form):
    assert outcome(form, **dict.fromkeys(PRIORS, 1) | {"beta": 0.1}) == outcome(form)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("value", [1e-6, 1e6])
def test_the_ends_of_each_range_give_a_model_that_opens(tmp_path, form, value):
    for name in PRIORS:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", RuntimeWarning)
            estimator(form, **{name: value}).fit(CORPUS).save(tmp_path / "model.ltm")
        assert load(tmp_path / "model.ltm").transform(CORPUS[:2]).sum() == pytest.approx(2)


@pytest.mark.parametrize("value", [0, -1, float("nan"), 1e20, "1"])
@pytest.mark.parametrize("name", PRIORS)
def test_a_prior_out_of_range_is_refused_by_name(name, value):
    with pytest.raises(LinkTopicsError, match=f"^{name} is .* Use a number from"):
        estimator("tuned", **{name: value}).fit(CORPUS)


def test_priors_are_cloned_stored_and_used_for_new_documents(tmp_path):
    given = {name: number + 2.0 for number, name in enumerate(PRIORS)}
    clone(estimator("published", **given)).fit(CORPUS).save(tmp_path / "model.ltm")
    model = load(tmp_path / "model.ltm")
    assert given.items() <= model.get_params().items()
    blocks, fit = model.block_model_, fit_of(model)
    assert (blocks.a, blocks.b, blocks.gamma) == (given["a"], given["b"], given["gamma"])
    pi = fit.block_topic + given["alpha_prime"]
    assert fit.block_mass == pytest.approx(3 * given["alpha"] * pi / pi.sum(axis=1, keepdims=True))


def test_each_prior_is_a_flag_of_fit_and_evaluate(cli, tmp_path):
    (tmp_path / "docs.txt").write_text("\n".join(CORPUS.texts))
    given = {name: number + 2.0 for number, name in enumerate(PRIORS)}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
    path, quick = tmp_path / "model.ltm", ["--form=literal", "--sweeps=2", "--no-ranker"]
    fitted = cli("fit", tmp_path / "docs.txt", "-o", path, *quick, *options)
    assert fitted.code == 0 and "nu does not change this fit: there are no links" in fitted.err
    assert given.items() <= load(path).get_params().items()
    refused = cli("evaluate", "--store", path, "--alpha-prime=9")
    assert refused.code and "not fitted with that --alpha-prime" in refused.err


def test_help_lists_the_priors_last_under_their_own_heading(cli):
    everyday, paper = cli("fit", "--help").out.split("The paper's models, forms and priors:")
    assert "--topics" in everyday and "--topics" not in paper
    assert all(f"--{name.replace('_', '-')} X" in paper for name in PRIORS)
