"""The protocol that holds out the newest documents."""

from dataclasses import replace

import numpy as np
import pytest

from linktopics import LinkTopicModel, LinkTopicsError, evaluate, load
from linktopics.evaluation.link_ranking import held_out_years, recall_of_lists, true_ranks
from tests import cited_papers
from tests.linked_texts import linked_texts
from tests.saved_models import contents


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return cited_papers.read(tmp_path_factory.mktemp("export"))


def test_the_newest_fifth_is_held_out_without_links_or_references(corpus):
    years = [None, *corpus.metadata["year"][1:]]
    trial = held_out_years(replace(corpus, metadata={"year": years}))
    assert sorted(set(trial.new.metadata["year"])) == list(range(2014, 2020))
    assert max(trial.training.metadata["year"]) == 2013 and 0 not in trial.order
    assert trial.new.links.nnz == 0 and trial.new.references is None
    expected = corpus.links.toarray()[np.ix_(trial.order, trial.order)] > 0
    expected[: len(trial.training)] = False
    np.testing.assert_array_equal(trial.hidden.toarray(), expected)


def test_a_later_document_is_neither_a_rival_nor_a_link_to_find(corpus):
    trial = held_out_years(replace(corpus, links=corpus.links + corpus.links.T))
    rows, columns = trial.hidden.nonzero()
    assert (trial.years[columns] <= trial.years[rows]).all()
    newest_first = trial.years + np.arange(len(trial.years)) / 1000
    ranks = true_ranks(trial, np.unique(rows), lambda own: np.tile(newest_first, (len(own), 1)))
    ahead = (newest_first > newest_first[columns, None]) & (trial.years <= trial.years[rows, None])
    ahead[np.arange(len(rows)), rows] = False
    np.testing.assert_array_equal(ranks, 1 + ahead.sum(axis=1))


def test_works_that_only_the_newest_cite_count_as_missed(tmp_path):
    """The newest cite their theme's first classic, and one new work that they all share."""
    papers = [
        paper._replace(cites=[cited_papers.classics(n % 3)[0], 900]) if n % 30 >= 24 else paper
        for n, paper in enumerate(cited_papers.papers())
    ]
    papers[29].cites.append(27)  # held out too
    corpus = cited_papers.read(tmp_path, papers)
    found = recall_of_lists(corpus, held_out_years(corpus), seed=0)
    assert (found["papers"], found["references"]) == (18, 37)
    recalls = {one["method"]: one["recall_at_20"]["mean"] for one in found["methods"]}
    assert recalls.pop("tfidf") < 0.2
    assert recalls == pytest.approx(dict.fromkeys(recalls, (17 / 2 + 1 / 3) / 18))


def test_the_command_measures_stores_and_prints_both_tables(cli, corpus, tmp_path):
    model = LinkTopicModel(3, model="lda", n_sweeps=2, ranker=False, random_state=0)
    model.fit(corpus).save(path := tmp_path / "model.ltm")
    out = cli("evaluate", "--store", path, "--protocol", "time").out
    assert "Held out 18 documents from 2014 on" in out and "72 references of 18 papers" in out
    stored = contents(load(path)).evaluation
    assert stored == evaluate(corpus, protocol="time", model=model)
    assert [(one["protocol"], one["ranked_links"]) for one in stored["protocols"]] == [("time", 36)]


def test_without_years_the_protocol_is_refused():
    with pytest.raises(LinkTopicsError, match="at least two years"):
        evaluate(linked_texts(), protocol="time")
