"""The trends in the report, and as figures."""

import pytest
from playwright.sync_api import expect

from linktopics import LinkTopicModel, export_files, make_report, read_corpus
from tests.report.driving import card

NAME = "<b>bees</b> at $5"


@pytest.fixture(scope="module")
def model():
    """Bees gain ten points a year. The paper of 1950 joins 2010 in the test, which makes it 9.6."""
    rows = [{"text": "bee hive honey", "year": year} for year in (None, 1950)]
    for step in range(8):
        rows += [{"text": "bee hive honey", "year": 2010 + step}] * (2 + 2 * step)
        rows += [{"text": "boat oar weir", "year": 2010 + step}] * (18 - 2 * step)
    model = LinkTopicModel(2, n_blocks=2, n_sweeps=10, ranker=False, random_state=0)
    model.fit(read_corpus(rows, language="en", max_share=1))
    return model.rename(communities={int(model.block_model_.labels_[0]): NAME})


def test_the_rising_community_comes_first_and_leads_to_its_own_trend(visit, model):
    page = visit(make_report(model).html, "#/trends")
    expect(page.locator(".heading")).to_contain_text("1 document without a year")
    first = page.locator(".trend-tile").first
    expect(first).to_contain_text(NAME)
    expect(first).to_contain_text("Rising: +9.6 points a year")
    expected = [f"{2010 + step}: {2 + 2 * step} of 20" for step in range(8)]
    expected[0] = "1950 to 2010: 3 of 21"
    assert first.locator("circle title").all_text_contents() == expected
    rising, fading = page.get_by_role("region", name="Communities").locator(".columns > *").all()
    expect(fading).to_contain_text("Fading: −9.6 points a year")
    assert rising.bounding_box()["y"] == fading.bounding_box()["y"]
    expect(first.locator("svg")).to_contain_text("2014")
    first.click()
    expect(card(page, "Over the years")).to_contain_text("Rising")


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
def test_a_filter_counts_an_unplaced_document_without_a_year_as_undated(visit):
    rows = [{"text": ("bee hive", "boat oar")[n % 2], "year": 2010 + n % 3} for n in range(30)]
    model = LinkTopicModel(2, n_blocks=2, n_sweeps=5, ranker=False, random_state=0)
    model.fit(read_corpus([*rows, {"text": "the", "year": None}], language="en", max_share=1))
    assert not model.community_placed_[-1]
    page = visit(make_report(model, suggest_for=0).html, "#/trends?where=id=*")
    expect(page.locator(".heading")).to_contain_text("1 document without a year")


def test_the_figures_give_each_trend_and_say_what_they_leave_out(model, tmp_path):
    names = {path.stem for path in export_files(model, tmp_path, only="figures")}
    assert names == {"map", "topic-words", "topic-trends", "community-trends"}
    drawn = (tmp_path / "community-trends.svg").read_text("utf-8")
    for text in (
        "rising, +9.6 points",
        "fading, −9.6 points",
        "&lt;b&gt;bees",
        "undated documents (1)",
    ):
        assert text in drawn
    assert ">Year<" in drawn and ">Share of documents<" in drawn and ">1950<" not in drawn
