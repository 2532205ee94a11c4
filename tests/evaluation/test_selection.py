from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import sparse

from benchmarks.synthetic import generate
from linktopics import LinkTopicsError, LinkTopicsWarning, choose_numbers
from linktopics.evaluation import model_selection
from linktopics.evaluation.model_selection import Comparison, NumberScores, NumberSearch, hide_links
from tests.planted_links import plant


def scores(likelihood, coherence=0.2, link_rank=100.0, stability=0.5):
    return NumberScores(
        *(np.full(3, value) for value in (likelihood, coherence, link_rank, stability))
    )


@pytest.mark.slow
def test_planted_numbers_are_recommended_within_a_fifth():
    choice = choose_numbers(generate(600, n_topics=6, n_blocks=10, n_words=500), n_sweeps=100)
    assert choice.n_topics == pytest.approx(6, rel=0.2)
    assert choice.n_blocks == pytest.approx(10, rel=0.2)


@pytest.mark.parametrize("truth", [2, 3, 7, 19, 30, 44, 90, 130])
def test_the_search_finds_a_knee_in_a_few_tries(truth):
    def planted(n):
        return scores(min(n / truth, 1), coherence=0.3 * min(truth / n, 1))

    comparison = NumberSearch("topics", planted, Comparison({}, 1, True)).around(30, 2, 1_000)
    assert comparison.recommended() == pytest.approx(truth, rel=0.15)
    assert len(comparison.scores) <= 11


def test_the_search_ends_even_if_more_is_always_better():
    search = NumberSearch("topics", lambda n: scores(n, coherence=n), Comparison({}, 1, True))
    comparison = search.around(30, 2, 10_000)
    assert comparison.recommended() == max(comparison.scores) < 200


@pytest.mark.parametrize("sign", [1, -1])
def test_where_the_likelihood_keeps_rising_the_fewest_coherent_topics_are_recommended(sign):
    measured = {
        2: (0.2, 0.3),
        6: (0.4, 0.22),
        13: (0.55, 0.26),
        22: (0.64, 0.265),
        42: (0.72, 0.26),
    }
    tried = {n: scores(gain, sign * coherence) for n, (gain, coherence) in measured.items()}
    comparison = Comparison(tried, sign, True)
    assert (comparison.knee(), comparison.recommended()) == (42, 13)
    tried[70] = scores(0.71, sign * 0.15)
    assert comparison.recommended() == 42


@pytest.mark.parametrize(
    ("larger", "sign", "expected"),
    [
        (scores(1.005), 1, 10),
        (scores(1.1), 1, 20),
        (scores(1.0, coherence=0.3), 1, 10),
        (scores(1.0, coherence=0.3, link_rank=50), 1, 20),
        (scores(1.0, coherence=0.3, link_rank=50), -1, 10),
        (scores(0.9, coherence=0.3, link_rank=50, stability=0.9), 1, 10),
    ],
)
def test_a_larger_number_needs_the_likelihood_or_two_other_measures(larger, sign, expected):
    assert Comparison({10: scores(1.0), 20: larger}, sign, True).knee() == expected


@pytest.mark.parametrize("directed", [False, True])
def test_a_hidden_link_is_never_among_the_seen(directed):
    links = plant().corpus.links
    seen, hidden = (part.toarray() > 0 for part in hide_links(links, directed, 0))
    whole = links.toarray() > 0
    assert not (seen & hidden).any()
    assert np.array_equal(seen | hidden, whole if directed else whole | whole.T)


def test_no_fit_sees_a_held_out_document(monkeypatch):
    """Each document has a word of its own, which gives away whether it was fitted."""
    corpus, fitted = plant().corpus, []
    counts, fit_topic_model = (
        sparse.hstack([corpus.counts, np.eye(120)]),
        model_selection.fit_topic_model,
    )

    def spy(counts, *others, **options):
        fitted.append(tuple(np.unique(counts[:, 40:].indices)))
        return fit_topic_model(counts, *others, **options)

    monkeypatch.setattr(model_selection, "fit_topic_model", spy)
    choose_numbers(counts, links=corpus.links, topics=[2, 4], blocks=[4], n_sweeps=5)
    assert len(fitted) == 6
    assert [len(rows) for rows in set(fitted)] == [96]


def test_trials_stop_when_settled_and_search_for_each_seeds_communities_once(monkeypatch):
    corpus, given, fit_topic_model = plant().corpus, [], model_selection.fit_topic_model

    def spy(counts, links, settings, **options):
        given.append((settings.n_sweeps, options["communities"] is not None))
        return fit_topic_model(counts, links, settings, **options)

    monkeypatch.setattr(model_selection, "fit_topic_model", spy)
    assert choose_numbers(corpus, topics=[2, 4], n_seeds=2).n_blocks == 4
    assert given == [(None, False)] * 2 + [(None, True)] * 2


def test_topics_agree_fully_with_themselves_in_another_order():
    topics = sparse.csr_array(plant().topics)
    assert model_selection.topic_agreement(topics, 3 * topics[[2, 0, 3, 1]]) == pytest.approx(1)
    assert model_selection.topic_agreement(topics, topics[[0, 0, 2, 3]]) == pytest.approx(0.75)


def test_without_links_only_topics_are_compared_and_plotted(tmp_path):
    with pytest.warns(LinkTopicsWarning, match="no number of blocks"):
        choice = choose_numbers(plant().corpus.counts, topics=[1, 4, 8], n_sweeps=50)
    assert (choice.n_topics, choice.n_blocks, choice.topics[0]["link_rank"]) == (4, None, None)
    choice.save_plot(tmp_path / "plot.svg")
    text = " ".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    assert "topics: 4 is recommended" in text
    assert "Not measurable" in text


@pytest.mark.parametrize(
    "options", [{"topics": []}, {"blocks": [0]}, {"n_seeds": 1}, {"coherence": "x"}, {"model": "x"}]
)
def test_a_senseless_option_is_refused(options):
    with pytest.raises(LinkTopicsError):
        choose_numbers(plant().corpus, **options)


def test_too_few_documents_are_refused():
    with pytest.raises(LinkTopicsError, match="at least 20"):
        choose_numbers(plant(n=12).corpus)
