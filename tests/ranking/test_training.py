import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from linktopics import load
from linktopics.base.container import write_container
from linktopics.base.fields import to_tree
from linktopics.corpus.corpus import links_among
from linktopics.ranking import projection, ranker_training
from linktopics.ranking.projection import prefix_stems
from linktopics.ranking.ranker import RANKER_VERSION
from linktopics.ranking.ranker_training import ROUNDS, hold_out
from linktopics.ranking.scorer import compute_features
from linktopics.ranking.search_index import SideInformation
from tests.linked_texts import GROUPS, estimator, linked_model, linked_texts
from tests.planted_links import same_tree
from tests.saved_models import contents

STEMS = prefix_stems(linked_texts().vocabulary)


@pytest.mark.parametrize("directed", [False, True])
def test_a_round_never_sees_a_link_that_it_hides(directed):
    fit, held = contents(linked_model(directed=directed)).fit, []
    for number in range(ROUNDS):
        round_ = hold_out(fit.counts, fit.links, directed, 0, number)
        seen = round_.links.copy()
        seen.resize(round_.hidden.shape)
        seen = seen + round_.shown
        assert (seen + round_.hidden != links_among(fit.links, round_.order)).nnz == 0
        assert round_.hidden.multiply(seen if directed else seen + seen.T).nnz == 0
        assert round_.shown.nnz and round_.hidden[:160, :160].nnz
        held += round_.order[round_.counts.shape[0] :].tolist()
    assert sorted(held) == list(range(200))


def test_an_interruption_stops_the_rounds_on_other_threads(monkeypatch):
    started, finished = threading.Event(), []

    def interrupted_in_round_zero(round_, fit, stems, optional, number):
        if number == 0:
            started.wait()
            raise KeyboardInterrupt
        started.set()
        for _ in range(2_000):
            time.sleep(0.005)
            yield None
        finished.append(number)

    fit = contents(linked_model()).fit
    monkeypatch.setattr(ranker_training, "round_examples", interrupted_in_round_zero)
    with pytest.raises(KeyboardInterrupt):
        ranker_training.training_examples(fit, STEMS, SideInformation(), 2)
    assert not finished


def test_the_final_fit_supplies_no_feature_that_the_ranker_trains_on():
    fit = contents(linked_model()).fit
    gutted = replace(fit, doc_topic=None, topic_word=None, partition=None, weights=None)
    one, other = (
        ranker_training.training_examples(each, STEMS, SideInformation(), 1)
        for each in (fit, gutted)
    )
    assert np.array_equal(one.features, other.features)


def test_a_pairs_training_features_do_not_depend_on_the_hidden_links(monkeypatch):
    fit = contents(linked_model()).fit
    round_, seen = hold_out(fit.counts, fit.links, False, 0, 0), []

    def of_every_pair(signals, queries, targets):
        whole = compute_features(
            signals, queries, np.tile(np.arange(queries.n_documents), (len(queries.rows), 1))
        )
        seen[-1].append(dict(whole, rows=queries.rows))
        return compute_features(signals, queries, targets)

    monkeypatch.setattr(ranker_training, "compute_features", of_every_pair)
    for hidden in (np.eye(200, k=1), np.eye(200, k=7)):
        seen.append([])
        changed = round_._replace(hidden=sparse.csr_array(hidden))
        list(ranker_training.round_examples(changed, fit, STEMS, SideInformation(), 0))
    assert len(seen[0]) == 3 and all(map(same_tree, seen[0][:2], seen[1]))


def test_the_model_file_is_the_same_for_any_number_of_threads(tmp_path):
    linked_model().save(tmp_path / "one.ltm")
    estimator(n_jobs=3).fit(linked_texts()).save(tmp_path / "three.ltm")
    assert (tmp_path / "one.ltm").read_bytes() == (tmp_path / "three.ltm").read_bytes()


def test_a_large_collection_trains_on_a_sample(monkeypatch):
    monkeypatch.setattr(ranker_training, "_SAMPLE_SIZE", (150, 10**9))
    monkeypatch.setattr(projection, "_SAMPLE_SIZE", (180, 10**9))
    corpus = linked_texts()
    fit = contents(linked_model()).fit
    assert ranker_training.training_examples(fit, STEMS, SideInformation(), 1).queries.max() < 150
    assert estimator().fit(corpus).suggest(text=corpus.texts[19], n=1)[0].target == "doc3"


def test_a_small_update_keeps_the_network_and_a_large_one_trains_it_again():
    corpus = linked_texts()
    model = estimator().fit(corpus[np.arange(190)])
    network = to_tree(contents(model).ranker)["network"]
    model.update(corpus[np.arange(190, 200)])
    assert network and same_tree(to_tree(contents(model).ranker)["network"], network)
    assert model.suggest("doc195", n=1)[0].target == "doc3"
    model.update(remove=corpus.ids[140:])
    retrained = to_tree(contents(model).ranker)["network"]
    assert retrained and not same_tree(retrained, network)


def test_an_outdated_ranker_is_trained_again_on_opening_and_keeps_its_embeddings(tmp_path):
    corpus, vectors = linked_texts(), np.random.default_rng(0).standard_normal((200, 4))
    model = estimator(n_sweeps=2).fit(corpus, embeddings=vectors)
    tree = contents(model).to_tree()
    network = tree["ranker"]["network"]
    network["names"] = ["gone.feature"] * len(network["names"])
    tree["ranker"]["version"] = RANKER_VERSION - 1
    write_container(tmp_path / "old.ltm", "LinkTopicModel", tree)
    question = {"text": corpus.texts[:3], "embeddings": vectors[:3]}
    assert load(tmp_path / "old.ltm").suggest(**question) == model.suggest(**question)


def test_a_model_that_fell_back_on_text_trains_again_only_after_a_large_update(monkeypatch):
    corpus, calls = linked_texts(), []
    monkeypatch.setattr(
        ranker_training, "training_examples", lambda *arguments: calls.append(arguments)
    )
    model = estimator(n_sweeps=2).fit(corpus[:190]).update(corpus[190:], n_sweeps=1)
    assert len(calls) == 1 and contents(model).ranker.network is None
    model.update(remove=corpus.ids[140:], n_sweeps=1)
    assert len(calls) == 2


@pytest.fixture(scope="module")
def examples():
    corpus = linked_texts()
    side_info = SideInformation(titles=corpus.counts)
    return ranker_training.training_examples(contents(linked_model()).fit, STEMS, side_info, 1)


def of_new_queries(examples, name):
    return examples.features[examples.is_new, 0, examples.names.index(name)]


def test_training_meets_new_documents_in_each_form_that_users_give(examples):
    n_words = np.expm1(of_new_queries(examples, "query.length")).round()
    all_words = np.diff(linked_texts().counts.indptr)[examples.queries[examples.is_new]]
    is_whole = n_words == all_words
    assert 0.1 < np.mean(~is_whole) < 0.2
    assert 0.15 < np.mean(of_new_queries(examples, "query.titled")[is_whole] == 0) < 0.4
    assert 0.05 < np.mean(of_new_queries(examples, "query.degree") > 0) < 0.25
    assert 0.2 < np.mean(~examples.is_new) < 0.6


def test_a_list_has_hard_negatives_and_its_weights_add_up_to_the_collection(examples):
    weights = examples.negatives[examples.is_new, 0]
    same_group = (examples.targets - examples.queries[:, None])[examples.is_new] % GROUPS == 0
    assert same_group[weights == 1].mean() > 0.5 > same_group[weights > 1].mean()
    assert weights.sum(axis=1).mean() == pytest.approx(200, rel=0.05)
    assert examples.positives.sum(axis=2).max() == 12 < linked_texts().links.sum(axis=0).max()


def test_a_changed_vocabulary_keeps_what_was_learned_of_each_surviving_word():
    before = contents(linked_model()).ranker.projection
    after = before.reindexed(np.array([5, 2, -1]), ["linked", "other", "linker"])
    assert np.array_equal(after.ridge[:2], before.ridge[[5, 2]]) and not after.ridge[2].any()
    assert np.array_equal(after.axes[:2], before.axes[[5, 2]]) and not after.axes[2].any()
    assert after.lift.tolist() == [*before.lift[[5, 2]], np.median(before.lift)]
    assert after.stems.tolist() == [0, 1, 0]
