"""Whole jobs against the real server, among over 1,000 notes, on a desktop and on a phone."""

import os

import pytest
from playwright.sync_api import expect

from linktopics import load
from tests.model.editing import gardens
from tests.report.browser import EXECUTABLE, chromium
from tests.report.driving import card, names_in
from tests.report.test_jobs import open_tab, thousand_notes
from tests.server.serving import serving
from tests.vaults import fitted_vault, mentioning_vault, write

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
_TEXT = "We walked from [[amber barn]] over to the {} and back by [[ambre brook]], for honey.\n"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    vault = write(tmp_path_factory.mktemp("live") / "vault", mentioning_vault())
    fitted_vault(gardens.write(vault, thousand_notes())).save(model := vault.parent / "notes.ltm")
    return vault, model


@pytest.fixture(scope="module")
def server(files):
    with serving(files[1]) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    if EXECUTABLE is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def open_page(browser, server):
    """Opens a tab. The test fails on any console error, or any request to another place."""
    faults, context = [], browser.new_context()
    context.set_default_timeout(60_000)
    context.on("console", lambda message: faults.append(message.text))
    context.on("weberror", lambda fault: faults.append(fault.error.stack))
    context.on("request", lambda r: r.url.startswith(server.address) or faults.append(r.url))

    def new_tab(width, fragment=""):
        (page := context.new_page()).set_viewport_size({"width": width, "height": 720})
        page.goto(server.address + fragment)
        return page

    yield new_tab
    context.close()
    assert faults == []


def _offer(page, target):
    return page.locator(".offer", has=page.locator("mark", has_text=target))


def test_the_pane_alone_has_no_report_built(open_page):
    page = open_page(360)
    page.locator(".offer").first.wait_for()
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.reload()
    page.locator(".offer").first.wait_for()
    assert not any(url.endswith("/rebuild") for url in asked)


def test_missing_links_arrive_by_themselves_under_a_tab_that_is_in_view(open_page):
    page = open_page(360, "#/suggestions")
    page.locator(".pair").first.wait_for()
    expect(page.locator("#tabs [aria-current]")).to_be_in_viewport(ratio=0.9)


@pytest.mark.parametrize(("width", "target"), [(1280, "sable heath"), (360, "olive grove")])
def test_a_writer_links_searches_filters_and_renames(open_page, files, width, target):
    page, file, title = open_page(width), files[0] / f"trip{width}.md", f"<img src=x> trip {width}"
    file.write_text(text := f"---\ntitle: {title}\n---\n" + _TEXT.format(target))
    page.get_by_role("heading", name=title).wait_for()
    card(page, "Broken links").get_by_text("ambre brook").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    offer = _offer(page, target)
    for key, written in (("a", f"the [[{target}]]"), ("s", f"- [[{target}]]"), ("d", text)):
        place = offer.evaluate("li => [...li.parentNode.children].indexOf(li)")
        page.keyboard.type("k" * 6 + "j" * place + key)
        offer.wait_for(state="detached")
        page.locator(".live:not([aria-busy])").wait_for()
        assert written in file.read_text()
        page.keyboard.press("u")
        offer.wait_for()
        page.locator(".live:not([aria-busy])").wait_for()
        assert file.read_text() == text

    open_tab(page, "Draft")
    page.get_by_role("textbox", name="Draft").fill("All about honey on the coral ridge.")
    page.get_by_role("button", name="Suggest").click()
    card(page, "Suggestions").get_by_text("coral ridge", exact=True).wait_for()

    def shows_only_what_passes(name):
        card(page, name).get_by_role("link").first.wait_for()
        assert {int(own.removeprefix("n")) % 30 for own in names_in(card(page, name))} == {9}

    page.locator("summary").click()
    for condition in ("folder=bees", "folder!=bees/wild", "year=2024"):
        page.get_by_label("Add a condition").press_sequentially(f"{condition}\n")
        expect(page.locator(".filter .chips")).to_contain_text(condition)
    shows_only_what_passes("Suggestions")
    page.get_by_role("searchbox").fill("honey")
    shows_only_what_passes("Best matches")
    expect(page.locator(".caution")).to_have_count(0)  # It waits for no new report.
    open_tab(page, "This note")
    offer.wait_for(state="detached")
    shows_only_what_passes("Links that it lacks")
    page.get_by_role("link", name="Clear all").click()
    offer.wait_for()

    page = open_page(width, "#/topic/0")
    page.get_by_role("button", name="Rename").click()
    page.keyboard.type(f"Days out at {width}\n")
    page.get_by_role("heading", name=f"Days out at {width}", level=1).wait_for()
    assert load(files[1]).topics()[0]["name"] == f"Days out at {width}"
    # The report's views catch up with the new note.
    page.get_by_role("button", name="Reload").wait_for()
    with page.expect_event("load"):
        page.get_by_role("link", name="Documents", exact=True).click()
    page.get_by_role("searchbox").fill(f"trip {width}")
    card(page, "Documents").get_by_text(title).wait_for()


def test_two_tabs_follow_each_others_steps(open_page, files):
    one, other = open_page(1280), open_page(360)
    (file := files[0] / "shared.md").write_text(text := _TEXT.format("lilac ridge"))
    _offer(other, "lilac ridge").wait_for()
    _offer(one, "lilac ridge").get_by_role("button", name="Accept").click()
    _offer(other, "lilac ridge").wait_for(state="detached")
    assert file.read_text().count("[[lilac ridge]]") == 1
    (files[0] / "next.md").write_text("Another note.")
    other.get_by_text("Wrote [[lilac ridge]], in shared").wait_for()
    other.get_by_role("button", name="Undo").click()
    _offer(one, "lilac ridge").wait_for()
    assert file.read_text() == text
