"""Whole jobs in the saved report, at the widths of a desktop and a phone."""

import random
import re

import pytest
from playwright.sync_api import expect

from linktopics import LinkTopicModel, make_report
from linktopics.output.report import document_data
from tests import cited_papers
from tests.model.editing.gardens import read, write
from tests.reading import writers
from tests.report.driving import PHONE, card, go, names_in
from tests.report.test_map import papers as papers_in_areas

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
either_width = pytest.mark.parametrize("screen", [{}, PHONE], ids=["desktop", "phone"])

N = 1_020
FOLDERS = ["bees", "bees/wild", "beeswax"]
OPTIONS = {"n_blocks": 3, "n_sweeps": 5, "ranker": False, "random_state": 0}


def thousand_notes():
    """Note n is in folder n % 3, of the year 2015 + n % 10, and links to note n + 3."""
    rng, files = random.Random(0), {}
    for n in range(N):
        words = " ".join(rng.choices(cited_papers.THEMES[n % 3], k=12))
        front = f"date: {2015 + n % 10}-01-01\ntags: [{'odd' if n % 2 else 'even'}]"
        files[f"{FOLDERS[n % 3]}/n{n}.md"] = f"---\n{front}\n---\n{words}. [[n{(n + 3) % N}]]"
    files["C++.md"] = "Templates and compilers.\n\nIt borrows from the Zebra calculus."
    files["Zebra calculus.md"] = "Templates and compilers."
    files["C#.md"] = files["Vitamin C.md"] = "Oranges. [[Zebra calculus]]"
    return files


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("jobs") / "vault", thousand_notes())
    model = LinkTopicModel(4, **OPTIONS).fit(read(folder))
    return make_report(model, base_url="https://example.org/").html


@pytest.fixture(scope="module")
def papers(tmp_path_factory):
    corpus = cited_papers.read(tmp_path_factory.mktemp("papers"))
    corpus.metadata["authors"] = [[["Roe, A", "ROE, A", "Poe, B"][n // 30]] for n in range(90)]
    model = LinkTopicModel(3, **OPTIONS).fit(corpus)
    return model, make_report(model).html


def open_tab(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()
    expect(page.locator("#tabs [aria-current]")).to_have_text(name)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def amounts_in(region):
    texts = region.locator(".row .amount, .tile .amount").all_text_contents()
    return [int(re.search(r"\d+", text)[0]) for text in texts]


@either_width
def test_one_filter_governs_every_view_and_survives_reload_and_back(visit, vault, screen):
    page = visit(vault, **screen)
    passing = {n for n in range(N) if n % 3 < 2 and n % 10 >= 5 and n % 2}
    page.locator("summary").click()
    for label, value in ("Folder", "bees"), ("From year", "2020"), ("Tag", "odd"):
        page.get_by_label(label, exact=True).select_option(value)
        expect(page.locator(".filter .chips")).to_contain_text(f"={value}")
    page.reload()
    links = sum((n + 3) % N in passing for n in passing)
    expect(page.locator(".facts")).to_contain_text(f"documents{len(passing)}links{links}")
    open_tab(page, "Communities")
    assert sum(amounts_in(page.locator(".tiles"))) == len(passing)
    open_tab(page, "Trends")
    told = page.locator(".trend-tile").first.locator("circle title").all_text_contents()
    assert [text[:4] for text in told] == ["2020", "2022", "2024"]
    assert sum(int(text.split()[-1]) for text in told) == len(passing)
    for name in "Missing links", "Documents":
        open_tab(page, name)
        listed = {int(title[1:]) for title in names_in(page.locator("main"))}
        assert listed and listed <= passing
    page.get_by_role("link", name="Clear all").click()
    expect(page.locator(".lead")).to_contain_text("1,024, the most linked")
    page.go_back()
    expect(page.locator(".lead")).to_contain_text(f"{len(passing)} of 1,024")
    expect(page.get_by_label("From year")).to_have_value("2020")


def test_an_old_address_filters_and_a_slash_can_be_typed_in_a_condition(visit, vault):
    page = visit(vault, "#/documents/year>=2020")
    expect(page.locator(".lead")).to_contain_text("510 of")
    page.locator("summary").click()
    page.get_by_label("Add a condition").press_sequentially("folder=bees/wild\n")
    expect(page.locator(".lead")).to_contain_text("170 of")
    page.get_by_role("searchbox").fill("toner")
    found = {int(title[1:]) for title in names_in(card(page, "Documents"))}
    assert found and all(n % 3 == 1 and n % 10 >= 5 for n in found)


def test_every_view_is_drawn_when_nothing_passes(visit, papers):
    page = visit(papers[1])
    views = "topics", "topic/0", "communities", "community/0", "matrix", "trends", "cited", "work/0"
    for view in (*views, f"document/{papers[0].ids_[0]}", "suggestions", "search/bee", ""):
        page.goto(f"{page.url.split('#')[0]}#/{view}?where=year>=3000")
        expect(page.locator("summary")).to_contain_text("0 of 90")
        assert not re.search("Not in this|NaN|undefined|null|false|∞", page.inner_text("main"))


@either_width
def test_a_search_leads_to_a_missing_link_and_its_place_among_a_thousand(visit, vault, screen):
    page = visit(vault, **screen)
    page.get_by_role("searchbox").fill("C++")
    expect(page.get_by_role("status")).to_contain_text("Found 1 document,")
    page.keyboard.press("Enter")
    line = card(page, "Suggested links").locator("li li", has_text="line 3: link “Zebra calculus”")
    expect(line.get_by_role("link", name="Open on the site")).to_be_visible()
    open_tab(page, "Missing links")
    expect(page.get_by_role("link", name="Open on the site")).to_have_count(25)


@either_width
def test_the_most_cited_work_leads_to_a_paper_and_all_that_it_cites(visit, papers, screen):
    model, html = papers
    page, works = visit(html, **screen), model.cited(n=8)["works"]
    assert amounts_in(card(page, "Most cited works")) == [work["cited_by"] for work in works]
    open_tab(page, "Cited")
    page.locator("main a.row").first.click()
    expect(page.locator("h1")).to_have_text(works[0]["label"])
    expect(card(page, "Cited by").locator("header .amount")).to_have_text(f"{works[0]['cited_by']}")
    go(page, "document", model.ids_[15])
    expect(card(page, "Cites").locator(".row")).to_have_count(4)
    expect(card(page, "Cites").get_by_text("Outside the collection")).to_have_count(2)
    for title, is_later in ("Should cite", False), ("Later papers that could cite it", True):
        years = [1990 + int(name.split()[-1]) % 30 for name in names_in(card(page, title))]
        assert {year > 2005 for year in years} == {is_later}


@either_width
def test_a_community_has_its_works_and_its_author_opens_as_many_papers(visit, papers, screen):
    model, html = papers
    page = visit(html, "#/community/0", **screen)
    works = model.cited(n_per_community=8)["communities"][0]["works"]
    cited = card(page, "Most cited works")
    assert amounts_in(cited) == [work["cited_by_community"] for work in works]
    assert all(
        work["label"].endswith(name) for work, name in zip(works, names_in(cited), strict=True)
    )
    assert amounts_in(card(page, "Leading authors")) == [20, 10]
    card(page, "Leading authors").get_by_role("link").first.click()
    expect(page.locator(".lead")).to_contain_text("20 of 90")


def test_a_paper_counts_the_references_that_the_report_has_no_room_for(visit, papers, monkeypatch):
    monkeypatch.setattr(document_data, "MOST_WORKS", 0)
    page = visit(make_report(papers[0], suggest_for=0).html)
    go(page, "document", papers[0].ids_[15])
    expect(card(page, "Cites").locator("header")).to_contain_text("4")
    expect(card(page, "Cites")).to_contain_text("This page lists 2.")


def test_a_search_finds_an_area_by_its_name(visit):
    page = visit(papers_in_areas()[1], "#/community/0/0")
    name = page.inner_text("h1")
    page.get_by_role("searchbox").fill(name)
    card(page, "Areas").get_by_role("link", name=name).first.click()
    expect(page.locator(".eyebrow")).to_contain_text("Area 0")


def test_a_paper_is_offered_the_outside_work_that_goes_with_its_references(visit, tmp_path):
    given = cited_papers.papers()
    first, second = cited_papers.classics(0)[:2]
    given[0] = given[0]._replace(cites=[first])
    model = LinkTopicModel(3, **OPTIONS).fit(cited_papers.read(tmp_path, given))
    page = visit(make_report(model).html)
    go(page, "document", model.ids_[60])
    both = set(names_in(card(page, "Cites")))
    go(page, "document", model.ids_[0])
    (lacked,) = both - set(names_in(card(page, "Cites")))
    offered = card(page, "Should cite, outside the collection")
    assert names_in(offered) == [lacked] and str(writers.year(second)) in lacked
    expect(offered).to_contain_text("cited together with 1 of its references")


def test_later_papers_do_not_crowd_out_what_a_paper_should_cite(visit, papers):
    page = visit(papers[1])
    go(page, "document", papers[0].ids_[9])
    assert len(names_in(card(page, "Should cite"))) == 5


def test_a_missing_citation_reads_from_the_later_paper_to_the_earlier(visit, papers):
    pairs = visit(papers[1], "#/suggestions").locator(".pair")
    expect(pairs.locator("> .muted")).to_have_text(["should cite"] * 25)
    years = [int(name.split()[-1]) % 30 for name in names_in(pairs)]
    assert all(citing >= cited for citing, cited in zip(years[::2], years[1::2], strict=True))


def test_the_filter_leaves_a_phones_screen_to_the_documents(visit, vault):
    page = visit(vault, "#/documents", **PHONE)
    expect(page.get_by_label("Add a condition")).to_be_hidden()
