"""The word graphs in a link model's report."""

from dataclasses import replace
from string import ascii_lowercase

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import sparse

from linktopics import LinkTopicModel, make_report
from linktopics.output.report import group_data
from linktopics.words.word_graph import glimpse
from tests.planted_links import plant


@pytest.fixture(scope="module")
def model():
    """The first two words always come together, and so do the next two."""
    corpus = plant(n=200, groups=2, length=8).corpus
    counts = corpus.counts.toarray()
    counts[:, [1, 3]] = counts[:, [0, 2]]
    corpus = replace(corpus, counts=sparse.csr_array(counts), texts=None)
    corpus = replace(corpus, vocabulary=["salt", "pepper", *corpus.vocabulary[2:]])
    return LinkTopicModel(2, n_blocks=2, n_sweeps=20, ranker=False, random_state=0).fit(corpus)


def test_a_topic_and_a_community_show_the_words_that_go_together(visit, model):
    html = make_report(model, suggest_for=0).html
    topic, labels = model.components_[:, 0].argmax(), model.block_model_.labels_
    for fragment in (f"#/topic/{topic}", f"#/community/{np.bincount(labels[::2]).argmax()}"):
        card = visit(html, fragment).get_by_role("region", name="Word graph")
        expect(card.locator(".figure")).to_contain_text("salt")
        expect(card.locator(".figure")).to_contain_text("pepper")


@pytest.mark.parametrize(("n_pairs", "why"), [(0, "no two clearly"), (1, "only “")])
def test_a_graph_of_under_two_pairs_is_told_and_not_drawn(visit, model, monkeypatch, n_pairs, why):
    def few(counts, words, most):
        graph = glimpse(counts, words, most)
        pairs = [pair for pair in graph.positive if "salt" in (pair.first, pair.second)][:n_pairs]
        return graph._replace(positive=pairs, negative=[])

    monkeypatch.setattr(group_data, "glimpse", few)
    page = visit(
        make_report(model, suggest_for=0).html, f"#/topic/{model.components_[:, 0].argmax()}"
    )
    card = page.get_by_role("region", name="Word graph")
    expect(card).to_contain_text(why)
    expect(card.locator(".figure")).to_have_count(0)


def test_words_that_meet_only_through_a_third_are_not_joined():
    random = np.random.default_rng(0)
    counts = random.random((400, 26)) < 0.3
    counts[:, 1:3] = random.random((400, 2)) < np.where(counts[:, :1], 0.75, 0.1)
    graph = glimpse(sparse.csr_array(counts.astype(int)), ascii_lowercase, 20)
    pairs = {pair.first + pair.second for pair in graph.positive}
    assert pairs & {"ab", "ac", "bc"} == {"ab", "ac"}


def test_independent_words_give_under_one_pair_a_graph():
    tables = np.random.default_rng(0).poisson(0.4, (20, 300, 26))
    graphs = [glimpse(sparse.csr_array(counts), ascii_lowercase, 20) for counts in tables]
    assert sum(len(pairs) for graph in graphs for pairs in graph) < len(graphs)
