import unicodedata

import pytest

TARGET = "---\ntitle: 'Coffee: a guide'\naliases:\n  - Java\n---\nbeans"
TARGET_ID = "drinks/Café au lait"
ADDRESS = "../drinks/Caf%C3%A9%20au%20lait.md"


@pytest.fixture
def note(read, folder):
    """Read a note that lies beside one target, whose file name is decomposed as on macOS."""

    def run(text):
        target = unicodedata.normalize("NFD", f"{TARGET_ID}.md")
        return read(folder({target: TARGET, "notes/source.md": text}), language="none")

    return run


@pytest.mark.parametrize(
    "link",
    [
        "[[Café au lait]]",
        "[[CAFÉ AU LAIT.md]]",
        "[[ Café au lait#Brewing time ]]",
        "[[Café au lait#^block]]",
        "[[Drinks/café au lait]]",
        "[[../drinks/Café au lait]]",
        "[[café-au-lait]]",
        "[[java]]",
        "[[Coffee: a guide]]",
        "![[Café au lait|300]]",
        "**[[Café au lait]]**",
        "- 1\n\t- [[Café au lait]]",
        "> [!note]\n> [[Café au lait]] ^a1b2c3",
        "|1|\n|-|\n|[[Café au lait\\|2]]|",
        '---\nup: "[[Café au lait]]"\n---\n',
        f'[[Café au lait]]\n\n[Café au lait]: {ADDRESS} "Coffee"',
        f"[1]({ADDRESS})",
        f'[1]({ADDRESS}#brewing "Hover")',
        f"[[1]]({ADDRESS})",
        f"[{ADDRESS}]({ADDRESS})",
        "[1](<../drinks/Café au lait.md>)",
        "[1](../drinks/Café au lait.md)",
        "[1](Caf%C3%A9%20au%20lait.md)",
        "[1](/drinks/caf%C3%A9%20au%20lait/)",
        "[1](../../drinks/Caf%C3%A9%20au%20lait/)",
        f"[1][Ref]\n\n[ref]: {ADDRESS}",
        f'<a class="wide" href="{ADDRESS}">1</a>',
        '[1]({{< relref "/drinks/Café au lait.md#brewing" >}})',
        f"!!! note\n\n    [1]({ADDRESS}){{: .button }}",
        f"1[^why]\n\n[^why]: [1]({ADDRESS})",
    ],
)
def test_a_link_in_any_dialect_resolves_and_adds_no_words(note, link):
    result = note(link)
    assert result.links == {("notes/source", TARGET_ID)}
    assert result.bags[1] == {"source": 1} and not result.findings.concerns()


@pytest.mark.parametrize(
    "text",
    [
        "`[[Java]]`",
        "``a ` [[Java]]``",
        f"```python\n[[Java]] [1]({ADDRESS})\n```",
        "~~~\n[[Java]]",
        "> ```\n> [[Java]]\n> ```",
        "text\n\n    [[Java]]",
        "<!-- [[Java]] -->",
        "\\[[Java]]",
        "$[[Java]]$",
        "[[#Heading]] [1](#heading)",
        "![[photo.png]] ![alt](photo.png) [1](paper.pdf)",
        "[1](https://example.org/drinks/Java.md) <mailto:a@example.org>",
        f"[unused]: {ADDRESS}",
    ],
)
def test_code_comments_attachments_and_other_sites_are_not_links(note, text):
    result = note(text)
    assert result.links == set() and result.left_out == {}


def test_labels_are_words_and_markup_is_not(note):
    text = (
        "---\nlayout: post\n---\n# Morning {#intro}\n\n"
        "_Strong_ [[Java|brew]] and [cup](https://example.org/x)"
        ' &amp; <span style="color:red">milk</span> ![](pics/mug.png) $\\alpha$\n\n'
        "```mermaid\ngraph\n```\n\n- [x] the <title> tag {{< figure src=x >}}"
    )
    assert note(text).bags[1] == dict.fromkeys(
        ["morning", "strong", "brew", "and", "cup", "milk", "the", "tag"], 1
    )


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("---\ntitle: 007\n---\n# Heading", "007"),
        ("\ufeff---\r\nTitle: >\r\n  Two\r\n  lines\r\n---\r\n", "Two lines"),
        ("---\ntitle: Part 1: Basics\n---\n", "Part 1: Basics"),
        ('+++\ntitle = "From Hugo"\n+++\n', "From Hugo"),
        ("---\ntitle: Deep\nx: " + "[" * 100_000 + "\n---\n", "Deep"),
        ("Underlined\n===\ntext", "Underlined"),
        ("text\n\n# Later heading", "source"),
    ],
    ids=lambda value: value[:20],
)
def test_the_title_is_from_front_matter_then_the_opening_heading_then_the_name(note, text, title):
    assert note(text).corpus.titles[1] == title


def test_text_between_two_rules_is_not_front_matter(note):
    assert "opening" in note("---\nAn opening thought\n\n---\nmore").words


def test_a_shared_name_means_the_nearest_note_and_is_warned_of(read, folder):
    files = {
        "a/plan.md": "x",
        "b/plan.md": "x",
        "b/c/near.md": "[[Plan]]",
        "exact.md": "[[a/plan]]",
    }
    result = read(folder(files))
    assert result.links == {("b/c/near", "b/plan"), ("exact", "a/plan")}
    assert "several notes share: 1 (such as [[Plan]] in b/c/near → b/plan)" in result.said


def test_files_that_would_share_an_id_are_both_kept(read, folder):
    result = read(folder({"a.md": "apple", "a.markdown": "apricot", "b.md": "[[a]]"}))
    assert result.ids == ["a", "a (2)", "b"]
    assert 'so this is "a (2)"' in result.said


def test_a_name_with_a_point_is_a_note_and_a_missing_note_is_reported(read, folder):
    result = read(folder({"Node.js.md": "[[v1.2]] [[Not yet]] [[v1.2]]", "v1.2.md": "[[node.js]]"}))
    assert result.weights == {("Node.js", "v1.2"): 1, ("v1.2", "Node.js"): 1}
    assert result.findings.concerns() == [
        "Left out links to or from no document read: 1 (such as Node.js → Not yet)."
    ]


def test_hugo_addresses_find_sections_bundles_and_aliases(read, folder):
    files = {
        "content/docs/_index.md": "[1](/posts/first/) [2](/old/place/)",
        "content/posts/first/index.md": "[1](/docs/)",
        "content/posts/second.md": "---\naliases: [/old/place/]\n---\nmoved",
    }
    docs, first, second = (name.removesuffix(".md") for name in files)
    assert read(folder(files)).links == {(docs, first), (docs, second), (first, docs)}


def test_a_new_note_links_to_a_fitted_models_notes_and_takes_an_id_like_theirs(read, folder):
    root = folder(
        {"a/Old.md": "x", "Older.md": "x", "b/new.md": "[[old]] [1](../Older.md) [[gone]]"}
    )
    result = read(root / "b/new.md", vocabulary=["apple"], known_ids=["a/Old", "Older"])
    assert sorted(result.corpus.outside_links) == [("b/new", "Older", 1), ("b/new", "a/Old", 1)]
    assert result.left_out["unknown_links"] == 1
