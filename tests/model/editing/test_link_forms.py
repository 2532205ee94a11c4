"""The form of a new link, and the files that may be edited and linked to."""

import pytest

from tests.model.editing.gardens import written

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")

VAULT, HUGO = {".obsidian/app.json": "{}"}, {"hugo.toml": ""}
JEKYLL, DOCUSAURUS = {"_config.yml": ""}, {"docusaurus.config.js": ""}
SPHINX = {"conf.py": "", "index.rst": "Top\n==="}


def book(*chapters):
    return {"book.toml": "", "src/SUMMARY.md": "".join(f"- [c]({path})\n" for path in chapters)}


def page(path, title, body, fields=""):
    return {
        "md": f"---\ntitle: {title}\n{fields}---\n{body}",
        "rst": f"{title}\n==========\n\n{body}",
        "org": f"{fields}#+title: {title}\n{body}",
        "txt": body,
    }[path.rpartition(".")[2]]


def link(tmp_path, source, target, more, fields=""):
    files = {
        source: page(source, "Tea", "Sow red clover now."),
        target: page(target, "Red clover", "A legume.", fields),
        **{p: page(p, "Other", t) if p.endswith("other.md") else t for p, t in more.items()},
    }
    text = written(tmp_path, files, source, target)
    return text and text.partition("Sow ")[2].removesuffix(" now.")


@pytest.mark.parametrize(
    ("source", "target", "more", "expected"),
    [
        ("a.md", "x/Red clover.md", VAULT, "[[red clover]]"),
        ("a.md", "x/b.md", {**VAULT, "y/b.md": "Vetch"}, "[[x/b|red clover]]"),
        ("a.md", "b [1].md", VAULT, "[red clover](b%20%5B1%5D.md)"),
        ("a.md", "b.md", {".obsidian/app.json": '{"useMarkdownLinks": true}'},
         "[red clover](b.md)"),
        ("content/a.md", "content/go/b.md", HUGO, '[red clover]({{< relref "/go/b" >}})'),
        ("_posts/2020-01-02-a.md", "b.md", JEKYLL, "[red clover]({% link b.md %})"),
        ("a.md", "b.md", {"_config.yml": "baseurl: /shop"},
         "[red clover]({{ '/b.html' | relative_url }})"),
        ("docs/a.md", "docs/1-b.md", DOCUSAURUS, "[red clover](./1-b.md)"),
        ("blog/2020-01-02-a.md", "docs/1-b.md", DOCUSAURUS, "[red clover](/docs/b)"),
        ("src/a.md", "src/b/README.md", book("a.md", "b/README.md"), "[red clover](b/index.html)"),
        ("docs/y/a.md", "docs/é (b).md", {"mkdocs.yml": ""}, "[red clover](../é%20%28b%29.md)"),
        ("pages/a.md", "pages/b.md", {"logseq/config.edn": ""}, "[[red clover]]"),
        ("a.md", "x.b.md", {"dendron.yml": ""}, "[[red clover|x.b]]"),
        ("y/a.rst", "b.rst", SPHINX, ":doc:`red clover <../b>`"),
        ("a.org", "x/b.org", {}, "[[file:x/b.org][red clover]]"),
    ],
)  # fmt: skip
def test_with_no_link_to_copy_the_configured_tools_own_form_is_used(
    tmp_path, source, target, more, expected
):
    assert link(tmp_path, source, target, more) == expected


@pytest.mark.parametrize(
    ("folder", "marks", "existing", "expected"),
    [
        ("content", {}, "[[a]]", "[[b|red clover]]"),
        ("notes", {}, "[[notes/x/a]]", "[[notes/y/b|red clover]]"),
        ("notes", VAULT, "[a](a.md)", "[red clover](../y/b.md)"),
        ("notes", {}, "[a][1]\n\n[1]: ./a.md", "[red clover](../y/b.md)"),
        ("content", HUGO, "[a](/x/a/#top)", "[red clover](/y/b/)"),
        ("content", HUGO, '[a]({{% ref "/x/a" %}})', '[red clover]({{% ref "/y/b" %}})'),
        ("content", HUGO, "[a](a.md)", '[red clover]({{< relref "/y/b" >}})'),
        ("p", JEKYLL, "[a]({{ site.baseurl }}/p/x/a.html)",
         "[red clover]({{ site.baseurl }}/p/y/b.html)"),
        ("src/content/docs", {"astro.config.mjs": ""}, "[a](../a/)", "[red clover](../../y/b/)"),
        ("p", {"myst.yml": ""}, "{doc}`a`", "{doc}`red clover <../y/b>`"),
    ],
)  # fmt: skip
def test_the_form_of_a_working_link_is_copied(tmp_path, folder, marks, existing, expected):
    more = {**marks, f"{folder}/x/other.md": existing}
    assert link(tmp_path, f"{folder}/x/a.md", f"{folder}/y/b.md", more) == expected


@pytest.mark.parametrize(
    ("source", "target", "more", "fields", "reason"),
    [
        ("a.md", "b.md", {}, "", "how to write a link"),
        ("content/a.md", "content/b.md", {}, "", "how to write a link"),
        ("a.rst", "b.rst", {}, "", "how to write a link"),
        ("a.md", "b.md", {"other.md": "[x](gone.md) [a](/site/a/)"}, "", "how to write a link"),
        ("a.txt", "b.md", {"other.md": "[[b]]"}, "", "how to write a link"),
        ("content/a.md", "content/b.md", HUGO, "date: 2999-01-01\n", "leaves the target out"),
        ("src/a.md", "src/b.md", book("a.md"), "", "leaves the target out"),
        ("README.md", "docs/b.md", {**DOCUSAURUS, "docs/other.md": ""}, "", "does not render"),
        ("v1/a.md", "v2/b.md", {**VAULT, "v1/b.md": "Old", "v2/a.md": "New"}, "", "or version"),
    ],
)
def test_without_proof_there_is_no_edit_and_a_reason(
    tmp_path, source, target, more, fields, reason
):
    with pytest.warns(match=reason):
        assert link(tmp_path, source, target, more, fields) is None


def test_a_public_note_never_gains_a_link_to_a_private_one(tmp_path):
    files = {**VAULT, "a.md": "Sow clover.", "Clover.md": "---\nprivate: true\n---\nSecret."}
    with pytest.warns(match="private note"):
        assert written(tmp_path, files, "a", "Clover", include_private=True) is None


def test_a_wiki_with_no_mark_gets_the_label_first_as_its_links_have_it(tmp_path):
    text = link(tmp_path, "a.md", "Red-clover.md", {"Home.md": "[[Sowing|a]]"})
    assert text == "[[red clover|Red-clover]]"


def test_a_text_file_is_edited_only_where_text_files_have_links(tmp_path):
    assert link(tmp_path, "a.txt", "b.md", {"c.txt": "[[b]]"}) == "[[b|red clover]]"
