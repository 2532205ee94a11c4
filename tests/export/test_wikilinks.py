import html
import re

import pyromark
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linktopics import LinkTopicsWarning
from linktopics.output.export import escape_markdown, wikilink_list
from linktopics.suggestions.suggestion import Suggestion


def test_each_document_has_a_heading_and_a_list():
    groups = [[Suggestion("a", "notes/b", 2.0, ["x", "y"]), Suggestion("a", "c", 1.0, [])], []]
    text = wikilink_list(groups, {"a": "Ay", "notes/b": "b", "c": "See [1]"})
    assert text.splitlines() == [
        *("# Suggested links", "", "## [[a|Ay]]", ""),
        *("- [[notes/b]] (x; y)", r"- [[c]] See \[1\]"),
    ]


def test_an_id_that_would_break_out_of_a_wikilink_is_plain_text():
    bad = "x]]<script>"
    with pytest.warns(LinkTopicsWarning, match="plain text: 1"):
        text = wikilink_list([[Suggestion("a", bad, 0.0, ["<b>"])]], {"a": "<i>", bad: bad})
    assert set(re.findall(r"<(\w+)", pyromark.html(text))) == {"h1", "h2", "ul", "li"}


@given(st.text("a1 \\`*_[]()<>#!&;-+.|~:/@=", min_size=1).filter(str.strip))
def test_plain_text_renders_as_itself(text):
    rendered = pyromark.html(f"- {escape_markdown(text)}")
    assert html.unescape(rendered) == f"<ul>\n<li>{text.strip()}</li>\n</ul>\n"
