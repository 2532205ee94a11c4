"""From a suggestion in the report to its note."""

from urllib.parse import unquote

import pytest

from linktopics import LinkTopicModel, make_report
from linktopics.editing.placing import places
from linktopics.output.report import document_data
from linktopics.output.report.making import report_of
from tests.model.editing.gardens import GARDEN, fit, read, write
from tests.report.driving import card, go

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")


def test_a_suggestion_leads_to_its_file_wherever_the_two_have_moved(tab, cli, tmp_path):
    # A browser may download Markdown, but it shows text.
    files = {"a #1?.txt": "Hives.\nBees visit clover.", "Clover.md": "Clover is a legume."}
    files["Vetch.txt"] = "Like [[Clover]]."
    fit(write(tmp_path / "private/notes", files)).save(model := tmp_path / "private/notes.ltm")
    assert cli("report", model, "-o", model.with_suffix(".html")).code == 0
    moved = (tmp_path / "private").rename(tmp_path / "moved")
    assert tmp_path.name not in (html := (moved / "notes.html").read_text("utf-8"))
    assert "Bees visit" not in html
    with tab.context.browser.new_context(offline=True) as context:
        (page := context.new_page()).goto((moved / "notes.html").as_uri())
        page.wait_for_selector("h1")
        go(page, "document", "a #1?.txt")
        place = "in a #1?, line 2: link “clover”"
        line = card(page, "Suggested links").locator("li li", has_text=place)
        with context.expect_page() as opened:
            line.get_by_role("link", name="Open the file").click()
        assert "Bees visit clover." in opened.value.inner_text("body")
        assert unquote(opened.value.url).endswith("/moved/notes/a #1?.txt")


def test_a_note_leads_to_obsidian_and_to_its_site(visit, tmp_path):
    model = fit(write(tmp_path / "garden", GARDEN))
    page = visit(make_report(model, base_url="https://example.org/").html)
    go(page, "document", "plants/Red clover")
    links = (page.get_by_role("link", name=f"Open {way}").first for way in ("on the", "in Obsid"))
    assert [link.get_attribute("href") for link in links] == [
        "https://example.org/plants/Red%20clover",
        "obsidian://open?vault=garden&file=plants%2FRed%20clover.md",
    ]
    assert page.get_by_role("link", name="Open the file").count() == 0


def test_a_link_is_placed_in_either_note_but_not_on_a_name_that_several_share(visit, tmp_path):
    files = {"Hive.md": "Bees visit clover and vetch in June. [[Wax]]", "Wax.md": "Candles burn."}
    files |= {"Clover.md": "A legume.", "a/Vetch.md": "Bees visit.", "b/Vetch.md": "Bees visit."}
    page = visit(make_report(fit(write(tmp_path / "notes", files)), folder=tmp_path).html)
    go(page, "document", "Clover")
    assert "in Hive, line 1: link “clover”" in card(page, "Suggested links").inner_text()
    go(page, "document", "Hive")
    assert "several notes have the target's name" in card(page, "Suggested links").inner_text()


def test_a_later_report_places_only_the_links_of_notes_that_changed(tmp_path, monkeypatch):
    files = {"Hive.md": "Bees visit clover in June. [[Wax]]", "Wax.md": "It smells of clover."}
    folder, known, asked = write(tmp_path / "notes", files | {"Clover.md": "A legume."}), {}, []

    def spied(fitted, pairs):
        asked.append({source for source, _ in pairs})
        return places(fitted, pairs)

    def report(model, known):
        return report_of(model._fitted, "", None, None, None, 1, known_places=known).html

    monkeypatch.setattr(document_data, "places", spied)
    options = {"n_topics": 2, "n_sweeps": 5, "random_state": 0}
    report(LinkTopicModel(**options).fit(read(folder)), known)
    (folder / "Hive.md").write_text("Hives.\n\n" + files["Hive.md"])
    model = LinkTopicModel(**options).fit(read(folder))
    assert '[3,"clover"]' in (html := report(model, known))
    assert asked == [{"Hive", "Wax"}, {"Hive"}] and html == report(model, None)
