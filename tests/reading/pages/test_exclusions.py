import pytest

NOTES = {"a.md": "apple [[b]]", "Old/b.md": "banana", "Old/c.md": "cherry"}


@pytest.mark.parametrize("pattern", ["Old/**", "Old", "Old/", "./Old", "[bc].md"])
def test_a_pattern_leaves_files_out_and_links_to_them_are_not_broken(read, folder, pattern):
    result = read(folder(NOTES), exclude=pattern)
    assert result.ids == ["a"] and result.left_out == {"excluded": 2, "excluded_links": 1}
    assert not result.findings.concerns()


def test_a_pattern_applies_to_named_files_too(read, folder):
    root = folder(NOTES)
    assert read([root / name for name in NOTES], exclude=["Old/c*"]).ids == ["a", "Old/b"]


def test_a_pattern_that_matches_nothing_is_warned_of(read, folder):
    assert '"notes/Old" matches no file' in read(folder(NOTES), exclude="notes/Old").said


@pytest.mark.parametrize(
    "files",
    [
        {".linktopicsignore": "# old\r\nx/\r\n", "x/b.md": "x"},
        {"linktopics.toml": 'exclude = ["x/**"]', "x/b.md": "x"},
        {".obsidian/app.json": '{"userIgnoreFilters": ["X/", "/^z+\\\\./"]}',
         "x/b.md": "", "zz.md": ""},
        {".obsidian/templates.json": '{"folder": "x"}', "x/b.md": "x"},
        {"logseq/config.edn": '{:hidden ["/x"]}', "logseq/bak/b.md": "x", "x/b.md": "x"},
        {"_config.yml": "exclude: [x]", "x/b.md": "", "_drafts/b.md": "", "vendor/b.md": ""},
        {"_config.yml": "", "b.md": "---\npublished: false\n---\n"},
        {"config/_default/hugo.toml": "", "themes/b.md": "", "b.md": "+++\ndraft = true\n+++\n"},
        {"docusaurus.config.js": "", "build/b.html": "x", "docs/_part.md": "x"},
        {"mkdocs.yml": "draft_docs: |\n  b*.md\n", "docs/b.md": "x"},
        {"b.md": "# Suggested links\n\n## [[a]]\n\n- [[c]]\n"},
    ],
    ids=lambda files: next(iter(files)),
)  # fmt: skip
def test_a_collections_own_settings_leave_files_out(read, folder, files):
    assert read(folder({"a.md": "apple", **files})).ids == ["a"]


def test_the_user_can_ask_for_what_a_tool_leaves_out(read, folder):
    root = folder({**NOTES, ".obsidian/templates.json": '{"folder": "Old"}'})
    assert read(root, exclude="!c.md").ids == ["Old/c", "a"]
    assert read(root / "Old").ids == ["b", "c"]


def test_rules_above_the_folder_apply_inside_it(read, folder):
    assert read(folder({**NOTES, ".linktopicsignore": "/Old/b.md"}) / "Old").ids == ["c"]


def test_settings_in_the_collection_give_way_to_options(read, folder):
    root = folder({"a.md": "apple pear", "linktopics.toml": 'stop-words = ["pear"]'})
    assert read(root).words == {"apple"} and read(root, stop_words=["apple"]).words == {"pear"}


@pytest.mark.parametrize(
    ("text", "message"),
    [("exclde = []", "no setting"), ("max_words = 'x'", "whole number"), ("=", "not valid TOML")],
)
def test_a_mistake_in_the_settings_is_named(refusal, folder, text, message):
    said = refusal(folder({"a.md": "apple", "linktopics.toml": text}))
    assert "linktopics.toml" in said and message in said
