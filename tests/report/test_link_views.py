"""The report of a link topic model, in a real browser."""

import re
from functools import cache

import numpy as np
import pytest
from playwright.sync_api import expect

from linktopics import make_report
from linktopics.output.report import html_page, making
from linktopics.suggestions.recommender import Recommender
from linktopics.suggestions.suggestion import Reason, Reference, Suggestion
from tests.named_subjects import subject_model
from tests.planted_links import plant
from tests.report.driving import PHONE, card, go, names_in
from tests.small_models import AWKWARD_IDS, AWKWARD_TITLES, KINDS, small_model


@cache
def plain_report():
    return make_report(small_model())


def test_search_open_a_document_follow_a_suggestion_and_go_back(visit):
    model = small_model()
    page = visit(make_report(model).html)
    page.get_by_role("searchbox").press_sequentially("title 17")
    card(page, "Documents").get_by_role("link").first.click()
    expect(page.locator("h1")).to_have_text("Title 17")
    suggested = model.suggest("doc17", 5)
    titles = [one.target.replace("doc", "Title ") for one in suggested]
    assert names_in(card(page, "Suggested links")) == titles
    expect(card(page, "Suggested links")).to_contain_text(suggested[0].reasons[0])
    card(page, "Suggested links").get_by_role("link").first.click()
    expect(page.locator("h1")).to_have_text(titles[0])
    assert page.url.endswith(f"#/document/{suggested[0].target}")
    page.go_back()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("title 17")


def test_a_reason_links_to_the_documents_topics_and_communities_that_it_names(visit, monkeypatch):
    named = [("document", "doc7", "Title 7"), ("topic", 1, "Bees"), ("community", 2, "<b>")]
    reason = Reason.of(["near ", *(Reference(*one) for one in named)])

    def found(self, rows, *_, **__):
        fitted = self.fitted
        return [[Suggestion(fitted.ids[rows[0]], fitted.ids[rows[0] - 1], 1.0, [reason])]]

    monkeypatch.setattr(Recommender, "suggest", found)
    page = visit(make_report(small_model(), suggest_for=1).html, "#/suggestions")
    expect(page.locator(".reasons")).to_have_text(reason)
    links = page.locator(".reasons a").evaluate_all("(all) => all.map((a) => [a.hash, a.text])")
    assert links == [[f"#/{kind}/{key}", label] for kind, key, label in named]


def test_a_document_shows_its_topics_and_its_links_both_ways(visit):
    model, links = small_model(), plant().corpus.links.toarray()
    page = visit(make_report(model).html, "#/document/doc3")
    for title, others in ("Links to", links[3]), ("Linked from", links[:, 3]):
        assert set(names_in(card(page, title))) == {f"Title {row}" for row in others.nonzero()[0]}
    main = model.doc_topics_[3].argmax()
    assert names_in(card(page, "Topics"))[0] == model.topics()[main]["name"]
    expect(card(page, "Topics")).to_contain_text(f"{model.doc_topics_[3, main]:.0%}")


def test_the_slider_ranks_words_as_the_library_does_and_is_kept_in_the_address(visit):
    model = small_model()
    page = visit(make_report(model).html, "#/topic/2")
    orders = []
    for key, relevance in ("End", 1), ("Home", 0):
        page.get_by_role("slider", name="Relevance").press(key)
        orders.append(page.locator(".word").all_text_contents()[:10])
        assert orders[-1] == [w["word"] for w in model.topics(relevance=relevance)[2]["words"]]
    assert orders[0] != orders[1]
    page.reload()
    expect(page.get_by_role("slider")).to_have_value("0")


def test_lambda_goes_from_topic_to_topic_in_the_address(visit):
    page = visit(plain_report().html, "#/topic/0")
    index = page.get_by_role("navigation", name="Topics")
    index.get_by_role("link").nth(1).click()
    expect(page.locator(".eyebrow")).to_contain_text("Topic 1")
    page.get_by_role("slider").press("End")
    index.get_by_role("link").nth(2).click()
    expect(page).to_have_url(re.compile("#/topic/2/1$"))
    expect(page.get_by_role("slider")).to_have_value("1")
    page.go_back()
    page.go_back()
    expect(page.get_by_role("slider")).to_have_value("0.6")


def test_back_and_reload_return_to_the_scroll_the_focus_and_the_longer_list(visit):
    page = visit(plain_report().html, "#/documents")
    page.get_by_role("button", name="Show more").click()
    link = page.locator("main a.row").nth(90)
    link.scroll_into_view_if_needed()
    title, scroll = link.locator("bdi").text_content(), page.evaluate("scrollY")
    link.click()
    expect(page.locator("h1")).to_have_text(title)
    assert scroll > 1000 and page.evaluate("scrollY") == 0
    for step in page.go_back, page.reload:
        step()
        expect(link).to_be_focused()
        assert page.evaluate("scrollY") == scroll
    page.get_by_role("link", name="Topics", exact=True).click()
    page.get_by_role("link", name="Documents", exact=True).click()
    expect(page.locator("main a.row")).to_have_count(50)


def test_shares_are_those_that_the_terminal_prints(visit, cli, tmp_path):
    small_model().save(path := tmp_path / "model.ltm")
    page = visit(plain_report().html)

    def shares(text):
        return re.findall(r"[\d.]+%", text)

    for number in range(4):
        go(page, "topic", number)
        shown = page.inner_text(".eyebrow") + card(page, "Top documents").inner_text()
        assert shares(shown) == shares(
            cli("topics", path, "--topic", number, "--documents", 10).out
        )
        go(page, "community", number)
        printed = shares(cli("communities", path, "--community", number, "--topics", 4).out)
        assert shares(page.inner_text(".eyebrow")) == [printed.pop(0)]  # the name's coverage
        assert shares(card(page, "Topics").inner_text()) == [s for s in printed if s != "0%"]


def test_the_overview_adds_the_communities_links_up_to_the_collections(visit):
    model, links = small_model(), plant().corpus.links.toarray() > 0
    pairs, labels = np.triu(links | links.T), model.block_model_.labels_
    inside = (pairs & (labels[:, None] == labels)).sum()
    expect(card(visit(make_report(model).html), "Main communities")).to_contain_text(
        f"the {links.sum()} links make {pairs.sum()}: {inside} inside a community, "
        f"and {pairs.sum() - inside} between two"
    )


def test_the_arrow_keys_read_omega_from_row_to_column(visit):
    model = small_model("directed")
    page = visit(make_report(model).html, "#/matrix")
    page.get_by_role("application").press("ArrowDown")
    text = page.locator(".readout").inner_text()
    rate, row, column = re.search(r"Ω = ([\d.]+).*\n(\d) .* → (\d) ", text).groups()
    assert float(rate) == pytest.approx(model.block_model_.omega_[int(row), int(column)], rel=0.05)


def test_the_keyboard_alone_reaches_a_search_result_and_a_suggestion(visit):
    page = visit(plain_report().html)
    page.keyboard.type("/doc11")
    expect(page.get_by_role("status")).to_contain_text("11 documents")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Title 11")
    for _ in range(page.locator(".chips a").count() + 1):
        page.keyboard.press("Tab")
    expect(card(page, "Suggested links").get_by_role("link").first).to_be_focused()


@pytest.mark.parametrize("kind", KINDS)
def test_every_view_of_every_kind_of_model_fits_a_phone(visit, kind):
    model = small_model(kind)
    page = visit(make_report(model).html, "#/nowhere", **PHONE)
    views = ["topics", "topic/0", "documents", "suggestions", "search/a", ""]
    views += ["communities", "community/0", "matrix"] * (kind != "lda")
    for parts in [*(view.split("/") for view in views), ("document", model.ids_[0])]:
        go(page, *parts)
        assert not re.search("Not in this|NaN|undefined|null|false|∞", page.inner_text("main")), (
            parts
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, parts


@pytest.mark.parametrize("fragment", ["topic/9", "topic/length", "document/%", "constructor"])
def test_a_fragment_that_names_nothing_says_so(visit, fragment):
    page = visit(plain_report().html, f"#/{fragment}")
    expect(page.locator("h1")).to_have_text("Not in this report")


def test_users_text_stays_text_and_only_web_addresses_become_links(visit):
    model = small_model("awkward").rename(topics={0: "<img src=x>"}, communities={0: "</svg><b>"})
    page = visit(make_report(model, title="</title><b>").html)
    assert page.title() == "</title><b>"
    outward = []
    for id_, title in zip(AWKWARD_IDS, AWKWARD_TITLES, strict=True):
        go(page, "document", id_)
        assert page.text_content("h1") == title
        outward += [a.get_attribute("href") for a in page.locator('a:not([href^="#"])').all()]
    assert outward == ["https://example.org/a?b=1&c=2"]
    for parts in ["topic", 0], ["community", 0], ["search", "<"], ["suggestions"], ["matrix"]:
        go(page, *parts)
        assert page.locator("img, b, main script").count() == 0
    assert page.evaluate("window.ran") is None


def test_search_ignores_case_and_accents(visit):
    page = visit(make_report(small_model("awkward")).html, "#/search/CAFE naive")
    assert names_in(card(page, "Documents")) == [AWKWARD_TITLES[5]]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_the_contrast_that_wcag_asks_for(visit, scheme):
    page = visit(plain_report().html, color_scheme=scheme)

    def luminance(selector, part):
        colour = page.eval_on_selector(selector, f"(element) => getComputedStyle(element).{part}")
        channels = np.array(re.findall(r"\d+", colour), float) / 255
        return ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05

    grounds = ("body", ".card", ".badge:not(.round)")
    for ground in (luminance(one, "backgroundColor") for one in grounds):
        assert (ground < 0.5) == (scheme == "dark")
        for ink in (luminance(one, "color") for one in ("h1", ".hint", "a.more")):
            assert max(ink / ground, ground / ink) >= 4.5


def test_the_report_works_inside_a_notebook_without_touching_it(visit):
    page = visit(plain_report()._repr_html_())
    frame, address = page.frame_locator("iframe"), page.url
    frame.get_by_role("link", name="Topics", exact=True).click()
    frame.locator(".tile").nth(1).click()
    frame.get_by_role("slider").press("End")
    frame.get_by_role("searchbox").press_sequentially("doc42")
    frame.get_by_role("searchbox").press("Enter")
    expect(frame.locator("h1")).to_have_text("Title 42")
    assert page.url == address


def test_a_packed_and_cut_report_opens_and_says_what_it_left_out(visit, monkeypatch):
    monkeypatch.setattr(html_page, "_PACKED_FROM", 0)
    monkeypatch.setattr(making, "MOST_DOCUMENTS", 70)
    report = make_report(small_model(), suggest_for=4)
    page = visit(report.html)
    assert 'type="application/gzip"' in report.html
    expect(card(page, "What this page leaves out")).to_contain_text("70 of the 120 documents")
    go(page, "suggestions")
    page.locator(".pair a").nth(1).click()
    expect(card(page, "Links to")).to_contain_text("Among the links that this report lists")


def test_held_out_quality_is_shown_where_it_was_measured(visit, cli, tmp_path):
    corpus, model = plant().corpus, tmp_path / "model.ltm"
    rows = (
        f"{id_},{text},{';'.join(f'doc{target}' for target in links.nonzero()[0])}\n"
        for id_, text, links in zip(corpus.ids, corpus.texts, corpus.links.toarray(), strict=True)
    )
    (docs := tmp_path / "docs.csv").write_text("id,text,links\n" + "".join(rows))
    cli("fit", docs, "--max-share", 1, "--model", "lda", "--sweeps", 2, "-o", model)
    result = cli(
        "evaluate", docs, "--max-share", 1, "--n-folds", 2, "--store", model, "--json"
    ).json
    cli("report", model, "-o", tmp_path / "report.html")
    page = visit((tmp_path / "report.html").read_text("utf-8"))
    (protocol,) = result["protocols"]
    methods = [one for table in (*protocol["directions"], protocol) for one in table["methods"]]
    for method, row in zip(methods, page.locator("tbody tr").all(), strict=True):
        expect(row).to_contain_text(f"{method['mrr']['mean']:.3f}")


def test_an_unplaced_document_is_listed_apart_and_in_no_community(visit):
    model = subject_model()
    page = visit(make_report(model).html, "#/communities")
    page.get_by_role("link", name="1 document is unplaced.").click()
    expect(page.locator("main .card")).to_contain_text("odd")
    go(page, "document", "odd")
    expect(card(page, "Community")).to_contain_text("Unplaced")
    go(page, "community", int(model.block_model_.labels_[-1]))
    expect(page.locator(".eyebrow")).to_contain_text("40 documents")
