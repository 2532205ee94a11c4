"""A file in a format that we do not read is not taken for one text a line."""

import textwrap

import pytest

SENTENCES = "Moss grows on old walls. It needs damp stone and dim light to thrive there. " * 20


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ('<?xml version="1.0"?>\n<rss>\n<item>Moss</item>\n</rss>', "XML"),
        ("<records>\n  <record>Moss</record>\n</records>", "XML"),
        ("{\\rtf1\\ansi\nMoss}", "rich text"),
        ("% draft\n\\documentclass{article}\nMoss", "LaTeX"),
        ("AN  - 1\nTI  - Moss\n      on walls\nAB  - Damp\n\n", "records of tagged lines"),
        ("%A Roe\n%T Moss\n%D 2001\n\n" * 3, "records of tagged lines"),
        ("AN 1\nTI Moss\nAB Damp\n\n" * 3, "records of tagged lines"),
    ],
)
def test_it_is_refused_unless_lines_are_asked_for(read, refusal, write, content, kind):
    path = write("export.txt", content)
    assert f"this looks like {kind}" in refusal(path) and "--format lines" in refusal(path)
    forced = read(path, format="lines", language="en")
    assert forced.corpus.texts == [line.strip() for line in content.split("\n") if line]
    assert forced.findings.concerns() == []


@pytest.mark.parametrize(
    ("content", "doubt"),
    [
        ("Title: Moss\nAuthor: Roe\nAbstract: Damp stone\n\n" * 3, "tagged lines"),
        (textwrap.fill(SENTENCES, 72), "run on from line to line"),
    ],
)
def test_lines_that_are_not_documents_are_refused(refusal, write, content, doubt):
    message = refusal(write("export.txt", content))
    assert doubt in message and "--format lines" in message


@pytest.mark.parametrize(
    "lines",
    [
        SENTENCES.split(". ")[:-1],
        ["moss grows on old walls and needs damp stone and dim light to thrive"] * 20,
        ["US votes today", "EU agrees terms", "UK waits", "Moss returns", "AI writes"],
        ["Q: Why moss?", "A: Damp stone."] * 9,
        [f"{label}: some text" for label in "abcacbbdacdbadcabd"],
        ["<p><b>Moss</b> on walls</p>", "<p>Ferns in shade</p>"],
    ],
)
def test_one_text_a_line_is_read_without_a_word(read, write, lines):
    result = read(write("texts.txt", "\n".join(lines)), language="en")
    assert (result.corpus.texts, result.findings.concerns()) == (lines, [])
