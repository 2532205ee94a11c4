import pickle
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from linktopics import LinkTopicModel, LinkTopicsError, LinkTopicsWarning, load
from linktopics.ranking import network
from linktopics.ranking.scorer import Item, PairScorer
from linktopics.suggestions.recommender import Recommender
from linktopics.suggestions.suggestion import ReasonWriter, Reference
from linktopics.topics.settings import MODELS
from tests.linked_texts import GROUPS, estimator, linked_model, linked_texts
from tests.saved_models import contents
from tests.small_models import KINDS, small_model

NEW = linked_texts(16, seed=1)


def row_of(id_):
    return int(id_[3:])


def test_a_new_document_is_sent_to_its_groups_hub_which_tfidf_misses():
    def found(scorer):
        records = linked_model().suggest(text=NEW.texts, n=1, scorer=scorer)
        return sum(r.target == f"doc{row % GROUPS}" for row, r in enumerate(records))

    assert found("ranker") >= 15 and found("text") <= 4


@pytest.mark.parametrize("scorer", ["ranker", "model", "text"])
def test_suggest_ranks_by_link_scores(scorer):
    model = linked_model()
    scores = model.link_scores(NEW.texts, scorer=scorer)
    assert scores.shape == (16, 216)
    assert np.array_equal(scores, model.link_scores(NEW.counts, scorer=scorer))
    np.fill_diagonal(scores[:, 200:], -np.inf)
    names = model.ids_ + [f"(new {row})" for row in range(16)]
    best = np.argsort(-scores, axis=1, kind="stable")[:, :5]
    records = model.suggest(text=NEW.texts, n=5, scorer=scorer)
    assert [r.target for r in records] == [names[column] for column in best.ravel()]
    assert [r.score for r in records] == np.take_along_axis(scores, best, 1).ravel().tolist()


def test_a_documents_scores_do_not_depend_on_its_batch():
    model = linked_model()
    alone, together = model.link_scores(NEW.texts[5]), model.link_scores(NEW.texts)
    np.testing.assert_allclose(alone[0, :200], together[5, :200], atol=1e-4)


def test_saving_and_pickling_change_no_score(tmp_path):
    model = linked_model(directed=True)
    model.save(tmp_path / "model.ltm")
    expected = model.suggest(["doc9", "doc0"])
    for copy in (load(tmp_path / "model.ltm"), pickle.loads(pickle.dumps(model))):
        assert copy.suggest(["doc9", "doc0"]) == expected
        assert np.array_equal(copy.link_scores(NEW.texts), model.link_scores(NEW.texts))


def test_every_unlinked_document_is_suggested_once_and_no_other():
    links = linked_texts().links.toarray()
    records = linked_model().suggest("doc3", n=1_000)
    unlinked = set(np.flatnonzero(links[3] + links[:, 3] == 0)) - {3}
    assert sorted(row_of(record.target) for record in records) == sorted(unlinked)
    assert list(pd.DataFrame(records)) == ["source", "target", "score", "reasons"]


def test_the_best_links_of_the_collection_are_the_best_of_its_documents():
    fitted, best = contents(linked_model()), {}
    for records in Recommender(fitted).suggest(np.arange(200), 30, reasons=False):
        for source, target, score, _ in records:
            pair = frozenset((source, target))
            best[pair] = max(best.get(pair, -np.inf), score)
    records = linked_model().suggest(n=30)
    assert [frozenset(r[:2]) for r in records] == sorted(best, key=best.get, reverse=True)[:30]
    sources = [record.source for record in Recommender(fitted).best_of_all(100, each=1)]
    assert len(sources) == len(set(sources)) == 100


@pytest.mark.parametrize("options", [{}, {"random_state": 1}])
def test_a_new_documents_links_steer_its_suggestions_and_are_left_out(options):
    model, own = linked_model(**options), ["doc13", "doc21", "doc29"]
    records = model.suggest(text="aaword", links=own, n=5)
    assert not {record.target for record in records} & set(own)
    # Having any links changes how far the text is trusted, so the control has as many, in group 3.
    others = ["doc11", "doc19", "doc27"]
    control, linked = (model.link_scores("aaword", links=links)[0, :200] for links in (others, own))
    by_group = (linked - control).reshape(-1, GROUPS).mean(axis=0)
    by_group -= np.delete(by_group, [3, 5]).mean()
    assert min(by_group[5], -by_group[3]) > 3 * np.abs(np.delete(by_group, [3, 5])).max()
    matrix = sparse.csr_array(np.isin(model.ids_, own)[None])
    assert model.suggest(text=["aaword"], links=matrix, n=5) == records


def test_should_link_to_and_should_be_linked_from_are_different_questions():
    model = linked_model(directed=True)
    to, from_ = (model.suggest(text=NEW.texts[10], n=1, direction=way)[0] for way in ("out", "in"))
    assert (to.source, to.target) == ("(new)", "doc2")
    assert from_.target == "(new)" and row_of(from_.source) % GROUPS == 2
    scores = {way: model.link_scores(NEW.texts, direction=way) for way in ("out", "in")}
    hubs = np.arange(16), np.arange(16) % GROUPS
    assert (scores["out"][hubs] > scores["in"][hubs] + 1).all()


def test_only_links_in_the_direction_asked_are_left_out():
    links = linked_texts().links.toarray()
    records = linked_model(directed=True).suggest("doc3", n=1_000, direction="out")
    assert {row_of(r.target) for r in records} == set(np.flatnonzero(links[3] == 0)) - {3}


def test_every_reason_is_true_of_its_pair():
    corpus, kinds = linked_texts(), set()
    linked, counts = (corpus.links + corpus.links.T).toarray() > 0, corpus.counts.toarray()
    labels = linked_model().block_model_.labels_
    for source, target, _, reasons in linked_model().suggest(corpus.ids, n=3):
        one, other = row_of(source), row_of(target)
        assert 1 <= len(reasons) <= 3
        for text in reasons:
            kind, _, items = text.partition(": ")
            rows = [int(number) for number in re.findall(r"“Title (\d+)”", items)]
            if kind == "shared words":
                columns = [corpus.vocabulary.index(word) for word in items.split(", ")]
                assert counts[[one, other]][:, columns].all()
            elif "in common" in kind:
                assert rows and linked[[one, other]][:, rows].all()
            elif kind.startswith("similar documents"):
                assert rows and kind.endswith(f"“Title {other}”")
                assert linked[other, rows].all() and (counts[rows] @ counts[one]).all()
            elif "many documents" in kind:
                assert kind.endswith(f"({linked[other].sum()})")
            elif kind == "same community":
                assert labels[one] == labels[other]
            kinds.add(kind.split()[0])
    assert {"shared", "similar"} <= kinds


def test_a_reasons_parts_spell_it_and_refer_to_what_it_names():
    fitted, kinds = contents(linked_model()), set()
    names = {"topic": fitted.names.topics, "community": fitted.names.communities}
    names["document"] = dict(zip(fitted.ids, fitted.titles, strict=True))
    found = Recommender(fitted).best_of_all(100)
    found += Recommender(fitted, scorer="model").suggest(np.array([9]), 200)[0]
    for why in (why for one in found for why in one.reasons):
        assert "".join(getattr(part, "label", part) for part in why.parts) == why
        for kind, key, label in (part for part in why.parts if isinstance(part, Reference)):
            assert label == names[kind][key]
            kinds.add(kind)
    assert kinds == set(names)
    assert {type(reason) for reason in linked_model().suggest("doc9")[0].reasons} == {str}


@pytest.mark.parametrize(
    ("id_", "title", "expected"),
    [("7", "7", "document 7"), ("a", "", "“a”"), ("a", "x\ny" + "z" * 99, f"“x y{'z' * 56}…”")],
)
def test_a_document_with_an_awkward_title_is_still_named_on_one_line(id_, title, expected):
    assert ReasonWriter(None, lambda row: (id_, title)).reason([Item("document", 0)]) == expected


@pytest.mark.parametrize("scorer", ["ranker", "model", "text"])
@pytest.mark.parametrize("direction", ["out", "in", "both"])
def test_given_pairs_get_the_scores_of_their_suggestions(direction, scorer):
    model, options = linked_model(directed=True), {"direction": direction, "scorer": scorer}
    records = [
        r for n in (1, 2, 3, 9, 40) for r in model.suggest([f"doc{n}", "doc7"], n, **options)
    ]
    records = [records[place] for place in np.random.default_rng(0).permutation(len(records))]
    found = model.score_pairs([record[:2] for record in records], **options)
    np.testing.assert_allclose(found, [record.score for record in records], atol=1e-4)
    assert np.array_equal(model.score_pairs(pd.DataFrame(records), **options), found)


def test_linked_pairs_are_scored_and_the_work_follows_the_number_of_pairs(monkeypatch):
    model, scored, inputs = linked_model(), [], PairScorer.features
    pairs = [(0, target) for target in range(200)] + [(source, 1) for source in range(1, 200)]
    expected = Recommender(contents(model)).scores(np.arange(200))[tuple(np.transpose(pairs))]
    monkeypatch.setattr(PairScorer, "features", lambda *a: scored.append(a[2].size) or inputs(*a))
    found = model.score_pairs((f"doc{source}", f"doc{target}") for source, target in pairs)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert sum(scored) == len(pairs) and model.score_pairs([]).shape == (0,)


@pytest.mark.parametrize("pairs", [("doc1", "doc2"), "ab", 3, [("doc1",)], [(1, 2, 3)]])
def test_what_is_not_a_list_of_pairs_is_refused(pairs):
    with pytest.raises(LinkTopicsError, match="is not a pair of ids"):
        linked_model().score_pairs(pairs)


def test_reasons_reuse_the_features_that_gave_the_scores(monkeypatch):
    model, scored, inputs = linked_model(), [], PairScorer.features
    monkeypatch.setattr(PairScorer, "features", lambda *a: scored.append(a[2].size) or inputs(*a))
    assert model.suggest("doc9")[0].reasons and model.suggest()[0].reasons
    assert scored == [199 - contents(model).index.links.degree[9], 200 * 200]


def test_a_hub_is_suggested_for_its_links_and_not_for_its_words():
    reasons = linked_model().suggest(text=NEW.texts[9], n=1)[0].reasons
    assert "linked with" in reasons[0]


@pytest.mark.parametrize("n_links", [0, 12])
def test_few_links_fall_back_on_tfidf_and_say_so(n_links):
    corpus = linked_texts()
    links = corpus.links.copy()
    links.data[n_links:] = 0
    model = estimator().fit(replace(corpus, links=links))
    with pytest.warns(LinkTopicsWarning, match=f"too few links to learn from .{n_links}.*TF-IDF"):
        assert model.suggest("doc9") == model.suggest("doc9", scorer="text")


def test_a_ranker_that_does_not_beat_tfidf_gives_way_to_it(monkeypatch):
    monkeypatch.setattr(network, "_STANDARD_ERRORS", 1_000)
    model = estimator(n_sweeps=10).fit(linked_texts())
    with pytest.warns(LinkTopicsWarning, match="did not teach the ranker.*TF-IDF"):
        assert model.suggest("doc9") == model.suggest("doc9", scorer="text")


def test_without_a_ranker_the_models_own_score_ranks_and_says_so():
    model = linked_model(ranker=False)
    with pytest.warns(LinkTopicsWarning, match="its own score"):
        assert model.suggest("doc9") == linked_model().suggest("doc9", scorer="model")


@pytest.mark.parametrize("options", [*({"model": m} for m in MODELS), {"form": "published"}])
def test_the_ranker_works_on_every_model(options):
    model = estimator(n_sweeps=3, directed=options.get("model") == "lch", **options)
    records = model.fit(linked_texts()).suggest(text=NEW.texts[9], n=2)
    assert records[0].target == "doc1" and records[0].reasons


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_odd_models_give_finite_scores(kind):
    model = small_model(kind)
    n, new = len(model.ids_), np.eye(2, len(model.vocabulary_), k=-1, dtype=int)
    for scorer in ("ranker", "model", "text"):
        assert np.isfinite(model.link_scores(new, scorer=scorer)).all()
        assert model.suggest(text=new, n=1, scorer=scorer)[-1].source == "(new 1)"
        assert len(model.suggest(n=3, scorer=scorer)) == (3 if n > 1 else 0)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
@pytest.mark.parametrize(("n", "n_wordy", "density"), [(7, 7, 1.0), (40, 1, 0.2), (60, 30, 0.1)])
def test_complete_graphs_and_empty_documents_train(n, n_wordy, density):
    rng = np.random.default_rng(0)
    counts = (1 + rng.poisson(1, (n, 3))) * (np.arange(n) < n_wordy)[:, None]
    links = (rng.random((n, n)) < density) & ~np.eye(n, dtype=bool)
    model = LinkTopicModel(2, n_sweeps=5, random_state=0).fit(counts, links=links)
    assert np.isfinite(model.link_scores(counts[:2])).all()
    assert len(model.suggest(n - 1, n=1)) == (density < 1)


def test_no_documents_give_no_rows():
    model = linked_model()
    assert model.suggest([]) == model.suggest(text=[]) == []
    assert model.link_scores([]).shape == (0, 200)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ids": "DOC17"}, r'no document with the id "DOC17". Close matches: "doc17" \(Title 17\)'),
        ({"ids": "itle 142"}, 'Close matches: "doc142"'),
        ({"ids": "dco55"}, 'Close matches: .*"doc55"'),
        ({"ids": "zzz"}, 'Its ids look like "doc0"'),
        ({"ids": "doc1", "text": "aaword"}, "both ids and text"),
        ({"ids": "doc1", "links": ["doc2"]}, "links= are those of new documents"),
        ({"ids": "doc1", "n": 0}, "the number of suggestions is 0"),
        ({"ids": "doc1", "scorer": "best"}, "no scorer 'best'"),
        ({"ids": "doc1", "direction": "up"}, "no direction 'up'"),
        ({"text": ["aaword", "abword"], "links": ["doc1", "doc2"]}, "a list of ids for each"),
        ({"text": "aaword", "links": np.ones((1, 3))}, "must be 1 × 200"),
    ],
)
def test_a_bad_question_gets_a_clear_message(arguments, message):
    with pytest.raises(LinkTopicsError, match=message):
        linked_model().suggest(**arguments)
