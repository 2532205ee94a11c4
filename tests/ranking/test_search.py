import numpy as np
import pytest

from linktopics.ranking import retrieval
from linktopics.ranking.ranker import SCORERS
from linktopics.ranking.signals.untrained import model_scores
from linktopics.suggestions.recommender import Recommender
from tests.linked_texts import linked_model, linked_texts
from tests.saved_models import contents


@pytest.fixture
def staged(monkeypatch):
    """Treat the collection as large, with 40 candidates for a query."""
    return lambda: [
        monkeypatch.setattr(retrieval, name, 40) for name in ("EXHAUSTIVE", "CANDIDATES")
    ]


def pairs(records):
    return {(record.source, record.target): record.score for record in records}


@pytest.mark.parametrize("options", [{}, {"directed": True}])
@pytest.mark.parametrize("scorer", SCORERS)
def test_candidates_hold_the_best_targets_and_change_no_score(staged, scorer, options):
    model, corpus = linked_model(**options), linked_texts()
    questions = [{"ids": corpus.ids[:40]}, {"text": linked_texts(30, seed=1).texts}]
    exact = [pairs(model.suggest(n=3, scorer=scorer, **question)) for question in questions]
    staged()
    for question, expected in zip(questions, exact, strict=True):
        found = pairs(model.suggest(n=3, scorer=scorer, **question))
        common = found.keys() & expected.keys()
        assert len(found) == len(expected) and len(common) > 0.85 * len(expected)
        assert [found[p] for p in common] == pytest.approx([expected[p] for p in common], abs=1e-4)


def test_a_small_collection_is_staged_only_for_a_ranker(monkeypatch):
    monkeypatch.setattr(retrieval, "CANDIDATES", 40)
    fitted = contents(linked_model())

    widths = [Recommender(fitted, scorer=name).n_scored(10) for name in ("ranker", "text")]
    assert widths == [40, 200]


def test_candidates_leave_out_links_and_fill_the_list_of_a_document_without_words(staged):
    staged()
    model, links = linked_model(), linked_texts().links
    rows = [(int(r.source[3:]), int(r.target[3:])) for r in model.suggest(n=500)]
    assert len(rows) == 500 and not any(links[s, t] or links[t, s] or s == t for s, t in rows)
    assert len(model.suggest(text="", links=["doc199"], n=30)) == 30


def test_nothing_is_suggested_for_a_text_with_nothing_to_go_by():
    with pytest.warns(UserWarning, match=r"no word that the model knows: 1, such as \(new 0\)"):
        found = linked_model().suggest(text=["zzzz", "aaword"], n=3)
    assert [record.source for record in found] == ["(new 1)"] * 3


def test_a_document_linked_with_all_its_candidates_still_gets_a_full_list(staged):
    model = linked_model()
    question = {"text": linked_texts().texts[0], "links": model.ids_[:188]}
    expected = [record.target for record in model.suggest(**question)]
    staged()
    assert [record.target for record in model.suggest(**question)] == expected
    assert len(expected) == 10


@pytest.mark.parametrize("direction", ["out", "in", "both"])
def test_the_model_scorer_is_the_models_own_score(direction):
    fitted, rows = contents(linked_model(directed=True)), np.arange(20)
    documents = fitted.fit.documents
    expected = model_scores(fitted.fit, documents.take(rows), documents, direction)
    found = Recommender(fitted, scorer="model", direction=direction).scores(rows)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_small_batches_and_threads_change_no_suggestion(monkeypatch):
    fitted, rows = contents(linked_model()), np.arange(60)
    expected = Recommender(fitted).suggest(rows, 4)
    monkeypatch.setattr(retrieval, "PAIRS_PER_BATCH", 1_500)
    for found, own in zip(Recommender(fitted, n_jobs=3).suggest(rows, 4), expected, strict=True):
        assert [(r.target, r.reasons) for r in found] == [(r.target, r.reasons) for r in own]
