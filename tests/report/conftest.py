import os

import pytest

from tests.report.browser import EXECUTABLE, chromium

_DESKTOP = {"width": 1280, "height": 720}


@pytest.fixture(scope="package")
def tab():
    """One for all these tests, since starting a renderer takes longer than most of them."""
    if EXECUTABLE is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("there is no chromium on PATH")
    with chromium() as browser:
        page = browser.new_page(offline=True)
        page.set_default_timeout(20_000)
        yield page


@pytest.fixture
def visit(tab, tmp_path):
    """Open a page of HTML. The test fails on any console error, or any request for another file."""
    faults, opened = [], []
    listeners = {
        "console": lambda message: faults.append(message.text),
        "pageerror": lambda error: faults.append(error.stack),
        "request": lambda r: r.url.startswith(opened[-1]) or faults.append(r.url),
    }

    def open_page(html, fragment="", viewport=_DESKTOP, color_scheme="light"):
        (path := tmp_path / f"page{len(opened)}.html").write_text(html, "utf-8")
        opened.append(path.as_uri())
        tab.set_viewport_size(viewport)
        tab.emulate_media(color_scheme=color_scheme)
        tab.goto(path.as_uri() + fragment)
        tab.frames[-1].wait_for_selector("h1, iframe")
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
