"""The report of a word model, in a real browser."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from linktopics import LPMRFMixture, LPMRFTopicModel, make_report
from tests.planted_links import plant

pytestmark = pytest.mark.usefixtures("few_chains")


@pytest.fixture(scope="module")
def model():
    corpus = plant(n=200, groups=2, length=12).corpus
    corpus = replace(corpus, vocabulary=["</script>/<b>", *corpus.vocabulary[1:]])
    return LPMRFMixture(
        method="capped", penalty=0.01, length_factor=2, cap=0.1, random_state=0
    ).fit(corpus)


def test_attracting_and_excluding_pairs_differ_in_dashes_as_well_as_colour(visit, model):
    page = visit(make_report(model).html, "#/component/0")
    page.get_by_role("slider").press("Home")
    styles = []
    for kind in ("attract", "exclude"):
        edges = page.locator(f".figure .{kind}")
        expect(edges).to_have_count(5)
        styles.append(
            edges.first.evaluate(
                "(e) => ['stroke', 'strokeDasharray'].map((p) => getComputedStyle(e)[p])"
            )
        )
    assert all(one != other for one, other in zip(*styles, strict=True))


def test_a_word_is_found_and_shows_its_neighbours_in_phi(visit, model):
    page = visit(make_report(model).html, viewport={"width": 360, "height": 740})
    page.get_by_role("searchbox").fill("</script>")
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator("h1")).to_have_text("</script>/<b>")
    weights = model.distributions_[0].phi.toarray()[0]
    for title, word in ("Attract", weights.argmax()), ("Exclude", weights.argmin()):
        listed = page.get_by_role("region", name=title).locator("bdi").first.text_content()
        assert weights[model.vocabulary_.index(listed)] == pytest.approx(weights[word])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_each_topic_of_a_model_without_pairs_or_names_has_a_view(visit, cli, tmp_path):
    counts = np.random.default_rng(0).poisson(2, (30, 6))
    LPMRFTopicModel(2, method="multinomial", random_state=0).fit(counts).save(tmp_path / "w.ltm")
    assert cli("report", tmp_path / "w.ltm", "-o", tmp_path / "w.html").code == 0
    page = visit((tmp_path / "w.html").read_text("utf-8"))
    page.get_by_role("link", name="Open").nth(1).click()
    expect(page.locator(".eyebrow")).to_contain_text("Topic 1")
    expect(page.locator(".figure")).to_contain_text("No words depend on each other")


@pytest.fixture(scope="module")
def mixture():
    """Tea is the smaller group's word, and in that group it comes with milk."""
    random = np.random.default_rng(0)
    X = random.poisson([[1.5] * 6 + [0.02] * 6] * 300 + [[0.02] * 6 + [0.8] * 6] * 200)
    X[:, 11] = X[:, 10]
    return LPMRFMixture(2, max_iter=1).fit(X, vocabulary=[*"abcdefghij", "tea", "milk"])


def test_a_search_opens_the_component_where_the_word_matters(visit, mixture):
    page = visit(make_report(mixture).html)
    page.get_by_role("searchbox").fill("tea")
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator(".eyebrow")).to_contain_text("Component 1")
    (pair,) = mixture.word_graph(1, component=1, word="tea").positive
    first = page.get_by_role("region", name="Attract").locator(".row").first
    expect(first).to_contain_text(f"milkTogether in {pair.together} documents")


def test_a_collapsed_fit_is_flagged_on_every_page(visit, mixture):
    expect(visit(make_report(mixture).html).get_by_role("note")).to_have_count(0)
    collapsed = deepcopy(mixture)
    collapsed.collapsed_shares_[1] = 0.9
    html = make_report(collapsed).html
    for fragment in ("#/", "#/component/0", "#/word/1/tea", "#/search/t"):
        expect(visit(html, fragment).get_by_role("note")).to_contain_text(
            "Component 1 has collapsed"
        )
