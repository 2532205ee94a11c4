"""Where a link could go, and which names are mentioned there."""

import random
import re

import pytest

from linktopics.files.context import Context
from linktopics.notes import names_in_prose
from linktopics.notes.names_in_prose import MentionFinder
from linktopics.notes.page import Page
from linktopics.reading.folders import open_pages

MARKDOWN = """---
title: no
---
# no
é🐝 yes `no` *yes* [no](b.md) [[b|no]] $no$ <!-- no --> %%no%% yes
https://no.example #no <a href="b.md">no</a> {{< no >}} [no] ![no](x.png)

    no

> - yes

!!! note "no"
    yes

<div>
no
</div>

| yes |
|-----|
| [[b]] yes |
"""
ORG = (
    "#+title: no\n* no\nyes ~no~ [[file:b.org][no]] \\(no\\) yes\n#+begin_src\nno\n#+end_src\n# no"
)
RST = (
    "no\n==\n\nyes ``no`` :doc:`no <b>` `no <b.html>`_\nyes::\n\n  no\n\n.. no\n\n.. tip::\n\n  yes"
)


@pytest.fixture
def pages(folder):
    return lambda files: open_pages([folder(files)], Context())


@pytest.mark.parametrize(("name", "text"), [("a.md", MARKDOWN), ("a.org", ORG), ("a.rst", RST)])
def test_prose_is_every_plain_word_and_nothing_else(pages, name, text):
    (page,) = pages({name: "\ufeff" + text.replace("\n", "\r\n")}).pages.values()
    prose = " ".join(page.source[span.start : span.end] for span in page.prose)
    assert page.source == text
    assert re.findall("[a-z]+", prose) == ["yes"] * text.count("yes")


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("a.md", "---\nup: '[[x]]'\n---\né\n\n[[x]]\n<a href='x.md'>y</a>\n[y][z]\n\n[z]: x.md",
         [2, 6, 7, 8]),
        ("pages/a.md", "- a\n\t\t- b\n\t\t\t- [[a]]", [3]),
        ("a.rst", "a\n\nb\n:doc:`x`\n\n.. toctree::\n\n   y", [4, 8]),
        ("a.org", "a\n\n[[file:x.org]]", [3]),
        ("a.html", "<p>\n<a href='x.html'>y</a>\n\n<a\nhref=x.html>y</a>", [2, 4]),
    ],
)  # fmt: skip
def test_a_link_knows_its_line(pages, name, text, lines):
    (page,) = pages({name: text}).pages.values()
    assert sorted(link.line for link in page.links) == lines


def test_a_page_is_known_by_its_title_its_aliases_and_in_a_vault_its_name(pages):
    linked = pages(
        {"a.md": "[[b|drones]] [[b|drones]]", "b.md": "---\ntitle: Bees\nalias: Apis\n---"}
    )
    assert linked.names("b") == ["Bees", "Apis", "b"]


def mentioned(text, names, language="en"):
    page = Page("self", source=text, prose_ranges=[(0, len(text), 0)])
    found = MentionFinder({name: [name] for name in names}, [language]).find(page)
    return [(text[mention.span.start : mention.span.end], mention.target) for mention in found]


@pytest.mark.parametrize(
    ("text", "name", "words", "language"),
    [
        ("Two Honey-bees' wings", "honey bee", "Honey-bees", "en"),
        ("one colony", "Colonies", "colony", "en"),
        ("the caches", "Cache", "caches", "en"),
        ("by composting it", "Compost", "composting", "en"),
        ("in C++, too", "C++", "C++", "en"),
        ("use node.js.", "Node.js", "node.js", "en"),
        ("in den Gärten", "Garten", "Gärten", "de"),
        ("我喜欢蜜蜂和花", "蜜蜂", "蜜蜂", "zh"),
    ],
)
def test_a_name_is_found_in_its_inflected_forms(text, name, words, language):
    assert mentioned(text, [name], language) == [(words, name)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("a beet", "Bee"),
        ("honey, bee", "Honey bee"),
        ("the universe", "University"),
        ("set it", "Settings"),
        ("a cap", "CAP"),
        ("about it", "About"),
        ("see bee.png", "Bee"),
        ("self help", "self"),
    ],
)
def test_what_only_resembles_a_name_is_no_mention(text, name):
    assert mentioned(text, [name]) == []


def test_the_longest_name_wins_and_then_the_exact_one():
    names = ["Red clover", "Clover", "Seed", "Seeds"]
    assert mentioned("red clover seeds", names) == [
        ("red clover", "Red clover"),
        ("seeds", "Seeds"),
    ]


def test_an_entity_for_a_private_use_character_is_no_mask(read, folder):
    notes = {"a.md": '&#xF0001; icon &#983040; <a href="b.md">bee</a>', "b.md": "other"}
    result = read(folder(notes), min_documents=1, max_share=1)
    assert result.bags[0] == {"icon": 1, "bee": 1} and not result.findings.left_out


def test_names_in_many_texts_are_those_that_trying_each_position_finds(monkeypatch):
    monkeypatch.setattr(names_in_prose, "_LINES_AT_ONCE", 7)
    rng, words = random.Random(0), ["oak", "elm", "fir", "yew", "añil"]
    names = {" ".join(rng.choices(words, k=rng.randint(2, 4))) for _ in range(30)} | {"yew"}
    texts = [" ".join(rng.choices([*words, "\n", ","], k=rng.randrange(40))) for _ in range(50)]

    def tried(text):
        rest = text.split(" ")
        while rest:
            length = next((n for n in (4, 3, 2, 1) if " ".join(rest[:n]) in names), 0)
            yield from [" ".join(rest[:length])] * bool(length)
            rest = rest[length or 1 :]

    finder = MentionFinder({}, ["en"]).with_names({name: [name] for name in names})
    found = finder.targets(texts)
    assert found == [list(tried(text)) for text in texts] and sum(map(len, found)) > 100
    assert list(finder.stems_in(texts)) == [set(text.split()) for text in texts]
