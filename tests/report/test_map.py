"""The map and the communities' levels, in a real browser."""

import re
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

from linktopics import LinkTopicModel, make_report
from linktopics.describing.layout import lay_out
from tests.planted_links import plant
from tests.report.driving import PHONE, card, go, names_in
from tests.small_models import small_model


@cache
def papers():
    """Eight communities in areas. The first is unstable, and paper 0 is a stray."""
    rows = range(120)
    metadata = {
        "authors": [[f"Roe{row % 2}, A"] for row in rows],
        "year": [2000 + row % 3 for row in rows],
        "source": [f"Journal {row % 9}" for row in rows],
    }
    model = LinkTopicModel(4, n_blocks=8, n_sweeps=20, ranker=False, random_state=0)
    found = model.fit(replace(plant().corpus, metadata=metadata))._fitted.fit.communities
    assert found.level == 1
    found.stability[:] = np.where(np.arange(len(found.stability)), 0.9, 0.3)
    found.strays[:], found.by_text[:] = np.arange(120) == 0, np.arange(120) == 1
    return model, make_report(model).html


def name_of(row):
    return f"Roe{row % 2} ({2000 + row % 3}). Title {row}"


def key_of(page):
    return page.get_by_role("navigation", name="Key to the map")


def test_the_map_opens_from_an_area_to_a_community_to_a_document_and_back(visit):
    model, html = papers()
    page, names = visit(html, **PHONE), model._fitted.names.levels
    area, community = model.community_levels_[5, :2]
    steps = [
        (f"community/{area}/0", names[0][area]),
        (f"community/{community}", names[1][community]),
    ]
    for fragment, title in steps:
        page.locator(f'.map .region[href="#/{fragment}"]').click(force=True)
        expect(page.locator("h1")).to_have_text(title)
    expect(page.get_by_role("navigation", name="Within")).to_contain_text(names[0][area])
    central = [int(one["id"][3:]) for one in model.communities()[community]["documents"]]
    assert names_in(card(page, "Documents"))[:3] == list(map(name_of, central))
    page.locator('.map a[href="#/document/doc5"] circle').click(force=True)
    expect(page.locator("h1")).to_have_text(name_of(5))
    assert names_in(card(page, "Community"))[:2] == [title for _, title in steps]
    for _, title in reversed(steps):
        page.go_back()
        expect(page.locator("h1")).to_have_text(title)


def test_the_keyboard_opens_a_region_and_back_returns_to_it(visit):
    model, html = papers()
    page = visit(html)
    page.get_by_role("combobox", name="Colour by").focus()
    page.keyboard.press("Tab")
    fragment = page.evaluate("document.activeElement.getAttribute('href')")
    page.keyboard.press("Enter")
    name = model.communities()[int(fragment.split("/")[2])]["name"]
    expect(page.locator("h1")).to_have_text(name)
    page.go_back()
    expect(page.locator(f'.region[href="{fragment}"]')).to_be_focused()


def test_the_dots_are_where_the_layout_puts_them(visit):
    model, html = papers()
    dots = visit(html, "#/community/0").eval_on_selector_all(
        ".map circle",
        """(all) => all.map(({ parentNode, cx, cy }) =>
            [parentNode.href.baseVal, cx.baseVal.value, cy.baseVal.value])""",
    )
    rows = [int(href.rpartition("doc")[2]) for href, *_ in dots]
    assert sorted(rows) == np.flatnonzero(model.block_model_.labels_ == 0).tolist()
    drawn, places = np.array([dot[1:] for dot in dots]), lay_out(model._fitted).places[rows]
    assert np.allclose(np.corrcoef(drawn.T, places.T)[[0, 1], [2, 3]], [1, -1], atol=1e-4)


@pytest.mark.parametrize("options", [{}, PHONE])
def test_every_group_is_named_and_no_two_labels_overlap(visit, options):
    model = small_model("components")
    page = visit(make_report(model).html, **options)
    assert names_in(key_of(page)) == [one["name"] for one in model.communities()]
    boxes = page.eval_on_selector_all(
        ".map .name", "(all) => all.map((a) => a.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) == 21
    for one, other in combinations(boxes, 2):
        assert any(
            a[start] + a[size] <= b[start]
            for a, b in ((one, other), (other, one))
            for start, size in (("x", "width"), ("y", "height"))
        )


def test_groups_past_the_limit_share_a_region_and_keep_their_pages(visit, monkeypatch):
    monkeypatch.setattr("linktopics.describing.layout.MAX_REGIONS", 5)
    page = visit(make_report(model := small_model("components"), suggest_for=0).html)
    expect(key_of(page).locator(".row", has_text="Smaller groups")).to_contain_text("16 documents")
    go(page, "community", 20)
    expect(page.locator("h1")).to_have_text(model.communities()[20]["name"])


def test_the_colours_follow_the_legend_and_the_choice_is_kept_between_views(visit):
    page = visit(papers()[1])
    menu = page.get_by_role("combobox", name="Colour by")
    menu.select_option(label="source")
    assert len(page.locator(".map .legend bdi").all()) == 7
    menu.select_option(label="year")
    go(page, "community", 0)
    legend = dict(
        page.eval_on_selector_all(
            ".map .legend .bullet",
            "(all) => all.map((b) => [b.classList[1], b.parentNode.innerText])",
        )
    )
    dots = page.eval_on_selector_all(
        ".map .document", "(all) => all.map((a) => [a.classList[1], a.textContent])"
    )
    assert len(dots) > 3 and all(f"({legend[colour]})" in title for colour, title in dots)
    for index in range(menu.locator("option").count()):
        menu.select_option(index=index)
        assert not re.search("NaN|undefined", page.inner_html(".map"))


def test_doubts_about_documents_and_communities_are_shown(visit):
    model, html = papers()
    page = visit(html, "#/communities")
    expect(page.get_by_text("Does not survive another start")).to_have_count(1)
    page.get_by_role("link", name="1 document fits none").click()
    expect(page.locator("main .row bdi")).to_have_text([name_of(0)])
    go(page, "community", 0)
    expect(page.locator(".caution")).to_contain_text("30%")
    go(page, "document", "doc1")
    expect(card(page, "Community")).to_contain_text(
        f"Confidence {model.community_confidence_[1]:.0%}. Placed by its text alone."
    )


def test_a_communitys_leading_author_leads_to_their_papers(visit):
    model, html = papers()
    page, authors = visit(html, "#/community/1"), model.communities()[1]["authors"]
    assert names_in(card(page, "Leading authors")) == [one["name"] for one in authors]
    card(page, "Leading authors").get_by_role("link").first.click()
    expect(page.locator(".lead")).to_contain_text("60 of 120")


def test_a_background_topic_is_set_apart(visit, monkeypatch):
    background = np.array([True, False, False, False])
    monkeypatch.setattr("linktopics.naming.profiles.TopicProfiles.background", background)
    page, name = visit(make_report(small_model()).html), small_model().topics()[0]["name"]
    assert len(main := names_in(card(page, "Main topics"))) == 3 and name not in main
    go(page, "topics")
    expect(card(page, "Background").locator(".tile bdi")).to_have_text([name])
