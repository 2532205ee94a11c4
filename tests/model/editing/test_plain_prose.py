"""A link is written in plain prose, and nowhere else."""

import pytest

from tests.model.editing.gardens import written

SITES = {
    "md": {".obsidian/app.json": "{}", "Kettle.md": "It boils."},
    "rst": {"conf.py": "", "index.rst": "Top\n===", "k.rst": "Kettle\n======\n\nIt boils."},
    "org": {"k.org": "#+title: Kettle\nIt boils."},
}
PROSE = {
    "md": [
        "A kettle.",
        "- one\n  - a *hot* kettle & `{x}`, [in](https://example.org/{a}) C++ at $x_1$",
        "> A quoted\n> **kettle**: 5% hot!",
        "> [!tip] Tea\n> Use a kettle. ^block-1",
        ":::tip\n\nUse a kettle.\n\n:::",
        "<div>\n\nx\n\n</div>\n\n```\n<div> {\n```\n\nA kettle.\n\n`}`",
        "{{< figure >}}\n\nA kettle.",
        "Note: é🐝 “kettle”—hot",
    ],
    "rst": [
        "A kettle, ``{x}``, :func:`f` and `a link <https://example.org>`_::\n\n   code",
        "- one\n\n  - the (kettle)",
        ".. note::\n\n   A kettle.",
        ".. autosummary::\n\n   x\n\nA kettle.",
    ],
    "org": ["* Tea\nA *hot* kettle, =x_{1}=.", "#+begin_quote\nA kettle.\n#+end_quote"],
}
NOT_PROSE = {
    "md": [
        "# A kettle",
        "`a kettle` [a kettle](x.png)\n\n    a kettle",
        "| a kettle |\n|-|",
        "A kettle\n: a term",
        "Title: a kettle\nAuthor: me",
        "kettle:: copper",
        "Use a kettle (heat:: 5)",
        'Now <% ask("a kettle") %>',
        "<%*\nlet x\n\nfor a kettle\n\n%>",
        r"So \( a kettle \).",
        "\\[\n\na kettle\n\n\\]",
        "\\begin{align}\n\na kettle\n\n\\end{align}",
        "$$\n\na kettle\n\n$$",
        "::: kettle",
        "::: grid\n\n:::note\n\nA kettle\n\n:::\n\n:::",
        "/// tab\n\nA kettle\n\n///",
        '<div class="a">\n\n<div>x</div>\n\nA kettle.\n\n</div>',
        "<div>\n\nA kettle.",
        "<Tabs>\n\nA kettle.\n\n</Tabs>",
        "A <b>hot</b> kettle",
        "{% raw %}\n\nA kettle.\n\n{% endraw %}",
        "{{< mermaid >}}\n\nA kettle.\n\n{{< /mermaid >}}",
        "export const a = {\n\nkettle : 1\n\n}",
        "export const a = `\n\nA kettle.\n\n`;",
        "{::comment}\n\nA kettle.\n\n{:/comment}",
        "{::nomarkdown}\n\nA kettle.\n\n{:/}",
        "A kettle {#id}",
        "A kettle @cite",
        "Oh!kettle, a/kettle, size=kettle, the kettle(s), the kettle's lid",
        "[Tea] kettle\n\n[Tea]: x.png",
        "```{glossary}\nkettle\n```",
    ],
    "rst": [
        "Set size=kettle now.",
        ".. autosummary::\n\n   kettle",
        ".. note::\n\n   .. unknown::\n\n      x\n\n      A kettle.",
        "- .. unknown::\n\n     A kettle.",
        ":field: a kettle",
        "A |name| kettle",
        "A *hot kettle*",
        "蜜kettle蜂",
    ],
    "org": [
        "* A kettle",
        "#+begin_verse\n\nA kettle\n\n#+end_verse",
        ":NOTES:\n\nA kettle\n\n:END:",
        "A {{{macro(x)}}} kettle",
    ],
}


def edited(tmp_path, suffix, text):
    return written(tmp_path, {**SITES[suffix], f"a.{suffix}": f"Tea.\n\n{text}\n"}, "a", "Kettle")


@pytest.mark.parametrize(("suffix", "text"), [(s, text) for s in PROSE for text in PROSE[s]])
def test_a_link_is_written_in_plain_prose(tmp_path, suffix, text):
    link = {"md": "[[kettle]]", "rst": ":doc:`kettle <k>`", "org": "[[file:k.org][kettle]]"}[suffix]
    assert edited(tmp_path, suffix, text) == f"Tea.\n\n{text.replace('kettle', link)}\n"


@pytest.mark.parametrize(("suffix", "text"), [(s, t) for s in NOT_PROSE for t in NOT_PROSE[s]])
def test_nothing_is_written_in_or_beside_other_syntax(tmp_path, suffix, text):
    with pytest.warns(match="no plain prose names the target"):
        assert edited(tmp_path, suffix, text) is None
