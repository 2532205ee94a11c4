from playwright.sync_api import expect

from linktopics import make_report
from tests.linked_texts import linked_model
from tests.report.driving import card


def test_a_suggestion_shows_its_strength_and_what_that_means(visit):
    model = linked_model()
    suggested = card(visit(make_report(model).html, "#/document/doc17"), "Suggested links")
    shown = float(suggested.locator("[title^=Strength]").first.inner_text())
    assert abs(shown - model.suggest("doc17", 1)[0].strength) < 0.006
    expect(suggested).to_contain_text("own links that scored lower")
