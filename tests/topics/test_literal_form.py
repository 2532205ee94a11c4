"""The literal form as users meet it."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

from linktopics import LinkTopicModel, LinkTopicsError, LinkTopicsWarning, load
from linktopics.base.container import read_container, write_container
from linktopics.topics import literal as literal_sampler
from linktopics.topics import shards
from linktopics.topics.settings import MODELS, Settings
from linktopics.topics.training import fit_topic_model
from tests.marks import slow_but
from tests.planted_links import plant, same_tree

PLANTED = plant()
CORPUS = PLANTED.corpus


def literal(**options):
    usual = {"n_blocks": 4, "form": "literal", "n_sweeps": 12, "ranker": False, "random_state": 0}
    return LinkTopicModel(4, **usual | options)


def tree(model):
    return {
        "doc_topics": model.doc_topics_,
        "components": model.components_,
        "blocks": model.block_model_ and model.block_model_.labels_,
        "scores": model.link_scores(CORPUS.counts[:5], scorer="model"),
    }


@pytest.mark.parametrize("name", slow_but(["lda", "lbh"], MODELS))
def test_every_model_recovers_what_was_planted(name):
    # Any one chain may join two topics. From a random start it also joins blocks, without spares.
    how = {"model": name, "n_blocks": 8, "n_sweeps": 40}
    fits = (literal(random_state=seed, **how).fit(CORPUS) for seed in range(2))
    model = max(fits, key=lambda model: model.score(CORPUS))
    distance = abs(model.components_[:, None] - PLANTED.topics).sum(axis=2) / 2
    assert distance[linear_sum_assignment(distance)].max() < 0.1
    weights = fit_topic_model(
        CORPUS.counts, CORPUS.links, Settings(4, 8, name, "literal", n_sweeps=2)
    ).weights
    assert weights.word.any() == MODELS[name].lexical
    assert weights.rho.data.any() == bool(MODELS[name].blocks)
    if MODELS[name].blocks == "wsbm":
        assert adjusted_rand_score(PLANTED.blocks, model.block_model_.labels_) > 0.95


def test_threads_and_the_length_of_a_kernel_call_change_nothing(monkeypatch):
    whole = tree(literal().fit(CORPUS))
    monkeypatch.setattr(literal_sampler, "_DOCUMENTS_PER_CALL", 7)
    assert same_tree(whole, tree(literal(n_jobs=2).fit(CORPUS)))


@pytest.mark.parametrize("options", [{"directed": True}, {"model": "lch"}, {"model": "lbs"}])
def test_a_resumed_fit_equals_an_unbroken_one(tmp_path, monkeypatch, options):
    unbroken, step = tree(literal(**options).fit(CORPUS)), literal_sampler.LiteralSampler.step

    def stopping(sampler):
        if sampler.state.sweeps == 5:
            raise KeyboardInterrupt
        step(sampler)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(literal_sampler.LiteralSampler, "step", stopping)
        literal(**options).fit(CORPUS, checkpoint=tmp_path / "c", checkpoint_every=0)
    resumed = literal(**options).fit(CORPUS, checkpoint=tmp_path / "c", resume=True)
    assert same_tree(unbroken, tree(resumed))


@pytest.mark.parametrize("damage", [lambda kept: kept[1:], np.zeros_like])
def test_a_checkpoint_with_damaged_lambdas_is_refused(tmp_path, damage):
    literal(n_sweeps=2).fit(CORPUS, checkpoint=tmp_path / "c")
    kind, saved = read_container(tmp_path / "c")
    saved["state"]["lambdas"] = damage(saved["state"]["lambdas"])
    write_container(tmp_path / "c", kind, saved)
    with pytest.raises(LinkTopicsError, match="damaged"):
        literal(n_sweeps=2).fit(CORPUS, checkpoint=tmp_path / "c", resume=True)


def test_a_saved_model_suggests_and_is_updated_by_the_fast_sampler(tmp_path):
    literal(n_sweeps=40).fit(CORPUS).save(tmp_path / "model.ltm")
    model = load(tmp_path / "model.ltm")
    with pytest.warns(LinkTopicsWarning, match="without the ranker"):
        assert model.form == "literal" and len(model.suggest("doc0", n=3)) == 3
    before = model.block_model_.labels_
    with pytest.warns(LinkTopicsWarning, match="published form's sampler"):
        model.update(remove=["doc0"], n_sweeps=5)
    assert (model.block_model_.labels_ == before[1:]).mean() > 0.9


def test_a_cluster_is_refused():
    with pytest.raises(LinkTopicsError, match="cannot use a cluster"):
        literal().fit(CORPUS, client=object())


@pytest.mark.parametrize("name", ["lbh", "lch"])
def test_without_links_there_is_one_block_or_one_for_each_document(name):
    model = literal(model=name).fit(CORPUS.counts)
    assert model.doc_topics_.sum(axis=1) == pytest.approx(1)
    assert len(set(model.block_model_.labels_)) == (1 if name == "lbh" else len(CORPUS))


def test_the_memory_estimate_counts_the_regression_on_every_pair():
    published, own = (
        shards._estimate_bytes(CORPUS.counts, CORPUS.links, Settings(4, 4, form=form), 1)
        for form in ("published", "literal")
    )
    source, target = CORPUS.links.nonzero()
    assert own - published > 12 * CORPUS.counts[source].multiply(CORPUS.counts[target]).nnz
