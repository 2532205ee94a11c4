import pytest

from linktopics import LinkTopicsError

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
    assert '"notes/New" matches no file' in read(folder(NOTES), exclude="notes/New").said


@pytest.mark.parametrize("pattern", ["{name}/Old", "{root}/Old/", "old", "Old/b", "Old\\b.md"])
def test_a_pattern_that_nearly_names_a_note_is_refused(read, folder, monkeypatch, pattern):
    monkeypatch.chdir((root := folder(NOTES)).parent)
    with pytest.raises(LinkTopicsError, match=r"b\.md: --exclude .* does not leave it out"):
        read(root.name, exclude=pattern.format(name=root.name, root=root))


def test_a_pattern_that_misses_a_table_is_refused(read, folder):
    root = folder({"a.csv": "id,text\n1,apple", "own.csv": "id,text\n2,banana"})
    with pytest.raises(LinkTopicsError, match="letter case"):
        read(root, exclude="Own.csv")
    with pytest.raises(LinkTopicsError, match="Name only the files to read"):
        read([root / "a.csv", root / "own.csv"], exclude="own.csv")


def test_a_pattern_that_another_takes_back_is_not_refused(read, folder):
    assert len(read(folder(NOTES), exclude=["b.md", "!Old/b.md"]).ids) == 3


def test_a_sync_refuses_a_new_pattern_that_misses_but_not_an_earlier_one(cli, folder, tmp_path):
    root, model = folder({**NOTES, "new/d.md": "date"}), tmp_path / "m.ltm"
    quick = ["--topics", 2, "--model", "lda", "--sweeps", 1, "--no-ranker"]
    assert cli("fit", root, "--exclude", "new", "-o", model, *quick).code == 0
    (root / "new").rename(root / "New")
    assert "does not leave it out" in cli("update", model, "--sync", "--exclude", root / "Old").err
    assert cli("update", model, "--sync").code == 0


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
