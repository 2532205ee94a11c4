from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, stats

from linktopics import LinkTopicModel, LinkTopicsError, evaluate
from linktopics.corpus.references import CitedWork, CitedWorks, References
from linktopics.evaluation import link_ranking
from linktopics.evaluation.link_ranking import evaluate_links
from linktopics.ranking import retrieval
from linktopics.suggestions.recommender import Recommender
from tests.linked_texts import estimator, linked_texts
from tests.saved_models import contents

pytestmark = pytest.mark.usefixtures("few_starts")
FOLDS = np.arange(200) // 67


def means(result, metric):
    return {method["method"]: method[metric]["mean"] for method in result["methods"]}


def scores_of(trial):
    fitted = contents(estimator(n_sweeps=2).fit(trial.training))
    assert fitted.ranker.network
    suggester = Recommender(fitted, new=trial.new)
    return suggester.scores(suggester.new_rows if trial.new else np.arange(200))


def test_changing_the_links_of_held_out_documents_changes_no_score():
    corpus, folds = linked_texts(), (np.arange(200) < 170).astype(int)
    held = (folds == 0)[:, None] | (folds == 0)
    noise = (np.random.default_rng(0).random((200, 200)) < 0.1) & ~np.eye(200, dtype=bool)
    changed = replace(corpus, links=sparse.csr_array(np.where(held, noise, corpus.links.toarray())))
    one, other = (next(link_ranking.held_out_documents(c, folds)) for c in (corpus, changed))
    assert (one.hidden != other.hidden).nnz > 100
    assert np.array_equal(scores_of(one), scores_of(other))


def test_turning_and_reweighing_the_hidden_links_changes_no_score():
    corpus = linked_texts()
    one = next(link_ranking.held_out_links(corpus, 1, 0))
    links = one.training.links + 3 * corpus.links.multiply(one.hidden).T
    other = next(link_ranking.held_out_links(replace(corpus, links=sparse.csr_array(links)), 1, 0))
    assert one.hidden.nnz and one.known.multiply(one.hidden).nnz == 0
    assert np.array_equal(scores_of(one), scores_of(other))


@pytest.mark.parametrize("protocol", link_ranking.PROTOCOLS)
def test_only_references_to_outside_works_reach_a_fold(protocol):
    corpus, works = linked_texts(), CitedWorks.of([CitedWork(year=year) for year in range(201)])
    cites = sparse.csr_array(sparse.hstack([corpus.links, np.ones((200, 1), np.int32)]))
    corpus = replace(corpus, references=References(cites, works, np.append(np.arange(200), -1)))
    corpus = replace(corpus, metadata={"year": list(range(1800, 2000))})
    training = next(iter(link_ranking.make_trials(corpus, protocol, 2, 0)[0])).training
    assert training.references.cites.indices.tolist() == [200] * len(training)


def test_the_protocol_equals_a_plain_transcription():
    corpus, model = linked_texts(), estimator(ranker=False, n_sweeps=5)
    linked, figures = (corpus.links + corpus.links.T).toarray() > 0, []
    for fold in range(3):
        kept, held = np.flatnonzero(fold != FOLDS), np.flatnonzero(fold == FOLDS)
        model.fit(corpus.counts[kept], links=corpus.links[kept][:, kept])
        order, ranks = np.concatenate([kept, held]), []
        for row, scores in zip(
            held, model.link_scores(corpus.counts[held], scorer="model"), strict=True
        ):
            others = order != row
            ranks += list(stats.rankdata(-scores[others])[linked[row, order[others]]])
        figures.append([np.mean(x) for x in (ranks, np.less_equal(ranks, 10), np.divide(1, ranks))])
    result = evaluate_links(corpus, model, folds=FOLDS, baselines=False)
    found = [means(result, metric)["model"] for metric in ("plr", "hits_at_10", "mrr")]
    assert found == pytest.approx(np.mean(figures, axis=0))
    assert result["ranked_links"] == linked.sum()


@pytest.mark.parametrize("directed", [False, True])
def test_each_direction_equals_a_plain_transcription(directed):
    corpus, model = linked_texts(), estimator(ranker=False, directed=directed, n_sweeps=10)
    links = corpus.links.toarray() > 0
    result = evaluate_links(corpus, model, folds=FOLDS)
    assert [one["direction"] for one in result["directions"]] == ["out", "in"]
    kept, held = np.flatnonzero(FOLDS != 0), np.flatnonzero(FOLDS == 0)
    model.fit(corpus.counts[kept], links=corpus.links[kept][:, kept])
    order = np.concatenate([kept, held])
    for found, true in zip(result["directions"], (links, links.T), strict=True):
        own = model.link_scores(corpus.counts[held], scorer="model", direction=found["direction"])
        degrees = (true if directed else links | links.T)[kept].sum(axis=0) * (FOLDS != 0)
        methods = {method["method"]: method["plr"]["folds"][0] for method in found["methods"]}
        for name, table in (("model", own), ("degree", [degrees[order]] * len(held))):
            ranks = [
                stats.rankdata(-scores[order != row])[true[row, order[order != row]]]
                for row, scores in zip(held, table, strict=True)
            ]
            assert methods[name] == pytest.approx(np.concatenate(ranks).mean())
        assert found["ranked_links"] == links.sum()


def test_links_that_all_go_both_ways_have_no_directions():
    corpus = replace(linked_texts(), links=linked_texts().links + linked_texts().links.T)
    assert evaluate_links(corpus, estimator(ranker=False, n_sweeps=2), folds=2)["directions"] == []


def test_a_grown_model_is_measured_with_the_numbers_that_it_has():
    corpus, options = linked_texts(), {"n_sweeps": 5, "ranker": False, "random_state": 3}
    model = LinkTopicModel(**options).fit(corpus[:25])
    model.update(corpus, n_sweeps=2)
    same = LinkTopicModel(len(model.topics()), n_blocks=len(model.communities()), **options)
    stored = evaluate(model=model, n_folds=2, store=True)
    assert stored == contents(model).evaluation == evaluate(corpus, model=same, n_folds=2)
    assert stored != evaluate(corpus, model=model, n_folds=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "no collection to measure"),
        ({"corpus": "notes/"}, "Pass a Corpus"),
        ({"corpus": linked_texts(), "model": "lda"}, "takes a LinkTopicModel"),
        ({"corpus": linked_texts(), "protocol": "links", "folds": FOLDS}, "holds documents out"),
    ],
)
def test_a_bad_call_gets_a_clear_message(arguments, message):
    with pytest.raises(LinkTopicsError, match=message):
        evaluate(**arguments)


def test_the_ranker_beats_the_baselines_on_planted_missing_links():
    result = evaluate_links(linked_texts(), estimator(n_sweeps=5), protocol="links", folds=3)
    mrr = means(result, "mrr")
    assert list(mrr) == [
        "ranker",
        "model",
        "tfidf",
        "adamic_adar",
        "pagerank",
        "lsa",
        "degree",
        "spread_tfidf",
    ]
    assert mrr["ranker"] > max(mrr["tfidf"], mrr["adamic_adar"], mrr["lsa"], mrr["degree"])


def test_hits_depend_on_the_candidates_and_ranks_do_not(monkeypatch):
    def measured():
        return evaluate_links(linked_texts(), estimator(ranker=False), folds=FOLDS, baselines=False)

    whole = measured()
    monkeypatch.setattr(retrieval, "EXHAUSTIVE", 80)
    monkeypatch.setattr(retrieval, "CANDIDATES", 80)
    stage = retrieval.generate_candidates
    monkeypatch.setattr(
        retrieval, "generate_candidates", lambda queries, n, *rest: stage(queries, 20, *rest)
    )
    cut = measured()
    assert means(cut, "plr") == means(whole, "plr")
    assert means(cut, "hits_at_10")["model"] <= cut["candidate_recall"]
    assert means(cut, "hits_at_10") != means(whole, "hits_at_10")
    assert cut["candidate_recall"] < 0.9 and whole["candidate_recall"] == 1


def test_hidden_links_do_not_push_each_other_out_of_the_top_ten():
    listed = np.array([9, 10, 12, 99]), np.arange(13), -np.arange(13.0)
    assert link_ranking._in_top(*listed, apart=True).tolist() == [True, True, False, False]
    assert link_ranking._in_top(*listed, apart=False).tolist() == [True, False, False, False]


def test_the_fallback_on_text_is_counted_and_gains_nothing_from_ties():
    corpus = linked_texts(24)
    counts = sparse.csr_array(np.kron(np.ones((6, 1), np.int32), np.eye(4, 160, dtype=np.int32)))
    few = replace(corpus, counts=counts, links=sparse.csr_array(np.eye(24, k=1, dtype=np.int32)))
    result = evaluate_links(few, estimator(n_sweeps=2), folds=2)
    ours, _, tfidf, *_ = result["methods"]
    assert result["text_folds"] == 2 and ours["hits_at_10"] == tfidf["hits_at_10"]


def test_a_collection_without_links_is_refused():
    corpus = replace(linked_texts(), links=sparse.csr_array((200, 200), dtype=np.int32))
    with pytest.raises(LinkTopicsError, match="no links to hold out"):
        evaluate_links(corpus, estimator())
