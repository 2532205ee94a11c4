import os

import pytest

from tests.report.browser import EXECUTABLE, chromium


@pytest.fixture(scope="module")
def browser():
    if EXECUTABLE is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("there is no chromium on PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page of HTML. The test fails on any console error, or any request for another file."""
    faults, pages = [], []

    def open_page(html, fragment="", **options):
        (path := tmp_path / f"page{len(pages)}.html").write_text(html, "utf-8")
        pages.append(page := browser.new_page(offline=True, **options))
        page.set_default_timeout(20_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or faults.append(r.url))
        page.goto(path.as_uri() + fragment)
        page.frames[-1].wait_for_selector("h1, iframe")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
