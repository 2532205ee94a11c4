"""Moving about a report in a browser."""

from urllib.parse import quote

PHONE = {"viewport": {"width": 360, "height": 740}}


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def names_in(region):
    return region.locator(".row bdi").all_text_contents()


def go(page, *parts):
    """Change the fragment, and wait until the view has been drawn."""
    script = """(fragment) => new Promise((done) => {
        addEventListener("hashchange", () => done(), { once: true });
        location.hash = fragment;
    })"""
    page.evaluate(script, "#/" + "/".join(quote(str(part), safe="") for part in parts))
