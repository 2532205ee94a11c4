"""A line under "See also", for a pair with no words to link."""

import io

import pytest

from tests.model.editing.gardens import fit, write, written

VAULT = {".obsidian/app.json": "{}", "Vetch.md": "A climber.", "Clover.md": "A legume."}
SPHINX = {"conf.py": "", "index.rst": "Top\n===", "c.rst": "Clover\n======\n\nA legume."}
LOGSEQ = {"logseq/config.edn": "", "pages/Clover.md": "- A legume."}


@pytest.mark.parametrize(
    ("more", "path", "text", "added"),
    [
        (VAULT, "a.md", "Sow.@", "\n\n## See also\n\n- [[Clover]]"),
        (VAULT, "a.md", "# A\r\n### B\r\n* Sow.@\r\n", "\r\n\r\n### See also\r\n\r\n* [[Clover]]"),
        (VAULT, "a.md", "## Related\n\n+ [[Vetch]],\n  too@\n\n## End\n", "\n+ [[Clover]]"),
        (VAULT, "a.md", "**See also:**\n1. x\n2. [[Vetch]]@\n", "\n3. [[Clover]]"),
        (VAULT, "a.md", "Sow.\n\nSee also: [[Vetch]]@.\n\nEnd.", ", [[Clover]]"),
        (VAULT | {"b.md": "## Siehe auch\n"}, "a.md", "Sow.@", "\n\n## Siehe auch\n\n- [[Clover]]"),
        (SPHINX, "a.rst", "A\n===\n\nB\n~~~\n\nSow.@\n",
         "\n\nSee also\n~~~~~~~~\n\n- :doc:`Clover <c>`"),
        (SPHINX, "a.rst", ".. seealso::\n\n   * :doc:`index`@\n", "\n   * :doc:`Clover <c>`"),
        (LOGSEQ, "pages/a.md", "- Sow.@", "\n- See also\n\t- [[Clover]]"),
        ({"c.org": "#+title: Clover\nx"}, "a.org", "Sow.@\n",
         "\n\n* See also\n\n- [[file:c.org][Clover]]"),
    ],
)  # fmt: skip
def test_the_line_is_in_the_notes_own_style(tmp_path, more, path, text, added):
    files = {**more, path: text.replace("@", "")}
    assert written(tmp_path, files, path, "Clover", see_also=True) == text.replace("@", added)


@pytest.mark.parametrize("text", ["Sow.\n\n```\nopen", "Sow.\n\n<div>\n\nopen"])
def test_no_line_is_added_inside_something_left_open(tmp_path, text):
    with pytest.warns(match="no safe place"):
        assert written(tmp_path, {**VAULT, "a.md": text}, "a", "Clover", see_also=True) is None


@pytest.fixture
def model(tmp_path):
    fit(write(tmp_path / "v", {**VAULT, "a.md": "A legume, a climber.\n"})).save(tmp_path / "m.ltm")
    return tmp_path / "m.ltm"


def test_a_patch_holds_the_lines_only_on_request_and_counts_them(model, cli):
    plain = cli("suggest", model, "--id", "a", "--patch")
    assert plain.out == "" and "Left out 2 suggestions" in plain.err
    asked = cli("suggest", model, "--id", "a", "--patch", "--see-also")
    assert asked.out.count("+## See also") == 1 and asked.out.count("+- [[") == 2
    assert 'adds 2 links to 1 file, 2 of them under "See also"' in asked.err


def test_review_asks_before_it_adds_a_line(model, cli, monkeypatch, tmp_path):
    first, _ = cli("suggest", model, "--id", "a", "--json").json
    link = f"[[{first['target']}]]"
    assert first["place"] is None
    assert first["see_also"] == {"id": "a", "path": "a.md", "line": 5, "link": link}
    monkeypatch.setattr("sys.stdin", io.StringIO("a\ns\n"))
    shown = cli("review", model, "--id", "a").out
    assert f"Write {link} under “See also”?" in shown and "1 accepted, 1 skipped" in shown
    assert (tmp_path / "v/a.md").read_text().endswith(f"climber.\n\n## See also\n\n- {link}\n")
