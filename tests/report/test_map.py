"""The map and the communities' levels, in a real browser."""

import re
from dataclasses import replace
from functools import cache
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

from linktopics import LinkTopicModel, make_report, plot_map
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
        "folder": [f"site/part{row % 2}/chapter{row % 5}" for row in rows],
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
        page.locator(f'.map .region[href="#/{fragment}"]').click()
        expect(page.locator("h1")).to_have_text(title)
    expect(page.get_by_role("navigation", name="Within")).to_contain_text(names[0][area])
    central = [int(one["id"][3:]) for one in model.communities()[community]["documents"]]
    assert names_in(card(page, "Documents"))[:3] == list(map(name_of, central))
    page.locator('.map a[href="#/document/doc5"]').click()
    expect(page.locator("h1")).to_have_text(name_of(5))
    assert names_in(card(page, "Community"))[:2] == [title for _, title in steps]
    for _, title in reversed(steps):
        page.go_back()
        expect(page.locator("h1")).to_have_text(title)


def test_the_keyboard_opens_a_region_and_back_returns_to_it(visit):
    model, html = papers()
    page = visit(html)
    page.locator(".map .stage").focus()
    page.keyboard.press("Tab")
    fragment = page.evaluate("document.activeElement.getAttribute('href')")
    page.keyboard.press("Enter")
    name = model.communities()[int(fragment.split("/")[2])]["name"]
    expect(page.locator("h1")).to_have_text(name)
    page.go_back()
    expect(page.locator(f'.region[href="{fragment}"]')).to_be_focused()


def places_of(page, model, rows):
    """Where the layout puts the documents on the screen, by the map's outermost outlines."""
    page.locator(".map .stage").scroll_into_view_if_needed()
    boxes = page.eval_on_selector_all(
        ".map .ground", "(all) => all.map((a) => a.getAttribute('d'))"
    )
    drawn = np.array(re.findall(r"-?[\d.]+", " ".join(boxes)), float).reshape(-1, 2)
    layout = lay_out(model._fitted)
    turn = [[0, 1], [1, 0]] if page.viewport_size == PHONE["viewport"] else [[1, 0], [0, -1]]
    corners = np.vstack([region.outline for region in layout.regions]) @ turn
    shares = (layout.places[rows] @ turn - corners.min(axis=0)) / np.ptp(corners, axis=0)
    stage = page.locator(".map .stage").bounding_box()
    return drawn.min(axis=0) + shares * np.ptp(drawn, axis=0) + [stage["x"], stage["y"]]


def bare_dots(page, model):
    """(row, x, y) of the documents in view that no name covers."""
    points = places_of(page, model, slice(None)).tolist()
    script = """(points) => points.map(([x, y]) =>
        Boolean(document.elementFromPoint(x, y)?.matches(".stage :not(a, a *)")))"""
    return [(row, *points[row]) for row in np.flatnonzero(page.evaluate(script, points))]


def painted(page, points):
    """The canvas's colour at each point of the screen, as [red, green, blue, alpha]."""
    script = """(canvas, points) => {
        const { x, y, width } = canvas.getBoundingClientRect(), ratio = canvas.width / width;
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return points.map(([across, down]) => {
            const [i, j] = [across - x, down - y].map((v) => Math.floor(ratio * v));
            return [...data.subarray(4 * (j * canvas.width + i)).slice(0, 4)];
        });
    }"""
    return np.array(page.eval_on_selector(".map canvas", script, points.tolist()))


def outline_box(page):
    """The first region's box, once the map is at rest."""
    expect(page.locator(".map .sheet")).to_have_css("transform", "none")
    script = "(a) => { const { x, y, width } = a.getBBox(); return [x, y, width]; }"
    return np.array(page.eval_on_selector(".map .ground", script))


def touch(page, *steps):
    """Put fingers down at the first step's points, move them through the others, and lift them."""
    session = page.context.new_cdp_session(page)
    kinds = ["touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"]
    for kind, points in zip(kinds, [*steps, []], strict=True):
        fingers = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(points)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    session.detach()


def middle_of(page):
    (stage := page.locator(".map .stage")).scroll_into_view_if_needed()
    box = stage.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.parametrize("options", [{}, PHONE])
def test_a_dot_is_where_the_layout_puts_it_and_shows_its_document_and_links(visit, options):
    model, html = papers()
    page = visit(html, **options)
    dots, popup = bare_dots(page, model), page.locator(".map .popup bdi")
    for row, x, y in dots[::12]:
        page.mouse.move(x, y)
        expect(popup).to_have_text(name_of(row))
    page.mouse.click(x, y)
    page.mouse.move(0, 0)
    links = plant().corpus.links
    lines = page.locator(".map .lines").get_attribute("d")
    assert lines.count("L") == np.count_nonzero((links + links.T).toarray()[row]) > 0
    popup.click()
    expect(page.locator("h1")).to_have_text(name_of(row))


def test_the_wheel_a_drag_the_keys_and_the_buttons_move_the_map_and_back_keeps_the_view(visit):
    page = visit(papers()[1])
    whole = outline_box(page)
    page.get_by_role("button", name="Zoom in").click()
    assert (zoomed := outline_box(page))[2] == pytest.approx(1.8 * whole[2], abs=0.5)
    x, y = middle_of(page)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y - 30, steps=2)
    page.mouse.up()
    assert outline_box(page) - zoomed == pytest.approx([60, -30, 0], abs=0.5)
    page.locator(".map .stage").press("ArrowRight")
    assert (left := outline_box(page)) - zoomed == pytest.approx([-20, -30, 0], abs=0.5)
    go(page, "topics")
    page.go_back()
    assert outline_box(page) == pytest.approx(left, abs=0.5)
    page.get_by_role("button", name="Fit the whole map").click()
    assert outline_box(page) == pytest.approx(whole)
    page.mouse.move(*middle_of(page))
    page.keyboard.down("Control")  # Without it, a wheel just after scrolling is the page's.
    page.mouse.wheel(0, -20)
    page.keyboard.up("Control")
    expect(page.locator(".map .stage.zoomed")).to_be_visible()


def test_two_fingers_zoom_and_one_pans(visit):
    page = visit(papers()[1], **PHONE)
    (x, y), whole = middle_of(page), outline_box(page)
    touch(page, *([(x - gap, y), (x + gap, y)] for gap in (30, 50, 70, 90)))
    expect(page.locator(".map .stage.zoomed")).to_be_visible()
    assert (zoomed := outline_box(page))[2] == pytest.approx(3 * whole[2], rel=0.05)
    touch(page, [(x, y)], [(x, y + 30)], [(x, y + 60)])
    assert outline_box(page) - zoomed == pytest.approx([0, 60, 0], abs=1)


def test_on_a_phone_every_name_is_the_link_to_what_it_names(visit):
    page = visit(make_report(small_model("components"), suggest_for=0).html, **PHONE)
    script = """(names) => names.map((name) => {
        name.scrollIntoView({ block: "center" });
        const { left, right, y, height } = name.getBoundingClientRect();
        return [left + 1, right - 1].every((x) =>
            document.elementFromPoint(x, y + height / 2).closest("a") === name.parentNode);
    })"""
    assert page.eval_on_selector_all(".map .name", script) == [True] * 21


def test_each_community_has_its_own_colour_on_the_map_and_in_lists(visit):
    model, html = papers()
    page = visit(html, "#/communities")
    labels = model.block_model_.labels_
    rows = [np.flatnonzero(labels == number)[-1] for number in range(8)]
    dots = painted(page, places_of(page, model, rows))[:, :3]
    assert len(np.unique(dots, axis=0)) == 8
    go(page, "community", 0)
    badges = page.eval_on_selector_all(
        ".index .badge", "(all) => all.map((a) => getComputedStyle(a).boxShadow)"
    )
    listed = np.array([re.findall(r"\d+", shadow)[:3] for shadow in badges], int)
    assert dots == pytest.approx(listed, abs=3)
    printed = 255 * plot_map(model).axes[0].collections[0].get_facecolors()[rows, :3]
    assert printed == pytest.approx(255 - 0.8 * (255 - listed), abs=1)  # as opaque as on the page


def test_the_map_follows_the_filter(visit):
    model, html = papers()
    page = visit(html, "#/?where=year%3D2001")
    alphas = painted(page, places_of(page, model, slice(None)))[:, 3]
    assert np.flatnonzero(alphas).tolist() == list(range(1, 120, 3))
    expect(page.locator(".map")).to_contain_text("The dots are 40 of its 120 documents.")


def test_the_strongest_bridge_joins_the_two_communities_with_most_links_between_them(visit):
    model, html = papers()
    page = visit(html)
    member = np.eye(8)[model.block_model_.labels_] * (np.arange(120) > 0)[:, None]
    links = plant().corpus.links
    most = int(np.triu(member.T @ ((links + links.T).toarray() > 0) @ member, 1).max())
    expect(page.locator(".map .bridge").first).to_contain_text(f": {most} links")
    expect(page.locator(".map .ground.unstable")).to_have_count(1)
    page.get_by_label("Strongest bridges").uncheck()
    expect(page.locator(".map .bridge")).to_have_count(0)


@pytest.mark.parametrize("options", [{}, PHONE])
def test_the_map_and_a_chart_download_as_svg_and_png(visit, options):
    page = visit(papers()[1], **options)

    def saved(figure, kind):
        with page.expect_download() as download:
            figure.get_by_role("button", name=f"Download as {kind}").click()
        return download.value.path()

    for figure in (card(page, "Map"), page.locator(".figure:has(.trace)")):
        root = ElementTree.parse(saved(figure, "SVG")).getroot()
        assert figure.locator("text").first.text_content() in "".join(root.itertext())
        assert all(re.fullmatch("#[0-9a-f]{6}|none", e.get("fill", "none")) for e in root.iter())
        pixels = imread(saved(figure, "PNG"), "png")
        assert pixels.shape[1] == 3 * int(root.get("width"))
        assert (np.abs(255 * pixels[..., :3] - [0, 0x72, 0xB2]).max(axis=2) < 55).any()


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
    go(page, "communities")
    legend = page.eval_on_selector_all(
        ".map .legend .bullet",
        "(all) => all.map((b) => [b.parentNode.innerText, getComputedStyle(b).backgroundColor])",
    )
    assert [year for year, _ in legend] == ["2000", "2001", "2002"]
    colours = np.array([re.findall(r"\d+", colour) for _, colour in legend], int)
    dots = painted(page, places_of(page, papers()[0], slice(None)))[:, :3]
    assert dots == pytest.approx(colours[np.arange(120) % 3], abs=3)
    menu.select_option(label="folder")
    folders = page.locator(".map .legend bdi").all_text_contents()
    assert sorted(folders) == ["site/part0", "site/part1"]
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
    expect(page.locator(".lead")).to_contain_text(f"{authors[0]['documents']} of 120")


def test_a_background_topic_is_set_apart(visit, monkeypatch):
    background = np.array([True, False, False, False])
    monkeypatch.setattr("linktopics.naming.profiles.TopicProfiles.background", background)
    page, name = visit(make_report(small_model()).html), small_model().topics()[0]["name"]
    assert len(main := names_in(card(page, "Main topics"))) == 3 and name not in main
    go(page, "topics")
    expect(card(page, "Background").locator(".tile bdi")).to_have_text([name])
