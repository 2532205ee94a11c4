import os

import pytest

from linktopics import check

PUBLIC = {"a.md": "apple", "b.md": "banana"}
REPOSITORY = {".git/HEAD": "ref: refs/heads/main\n"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps the global excludes of whoever runs the tests out of them."""
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)


def marked(result):
    flags = result.corpus.metadata.get("is_private", [])
    return {id_ for id_, flag in zip(result.ids, flags, strict=False) if flag}


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ({".gitignore": "x/"}, "x/c x/d x/y/e"),
        ({**REPOSITORY, ".gitignore": "x/\r\n"}, ""),
        ({**REPOSITORY, ".gitignore": "\ufeff/x/y\n[unclosed\nc.md"}, "x/d"),
        ({**REPOSITORY, ".gitignore": "x/\n!x/c.md"}, ""),
        ({**REPOSITORY, ".gitignore": "x/*\n!x/c.md"}, "x/c"),
        ({**REPOSITORY, ".gitignore": "*\n!*/\n![abe].md"}, "x/y/e"),
        ({**REPOSITORY, ".gitignore": "[cd].md", "x/.gitignore": "!c.md"}, "x/c x/y/e"),
        ({**REPOSITORY, ".git/info/exclude": "[cd].md", ".gitignore": "!d.md"}, "x/d x/y/e"),
        ({**REPOSITORY, "../home/.config/git/ignore": "y/"}, "x/c x/d"),
        ({**REPOSITORY, "x/.git/HEAD": "", ".gitignore": "c.md"}, "x/c x/d x/y/e"),
        ({**REPOSITORY, "x/.gitignore": "[cd].md", ".ignore": "!c.md"}, "x/c x/y/e"),
        ({".ignore": "[cd].md", ".rgignore": "!d.md\ny"}, "x/d"),
        ({"../.git/HEAD": "", "../.gitignore": "/notes/x/y/"}, "x/c x/d"),
    ],
)
def test_ignore_files_are_obeyed_as_by_ripgrep(read, folder, files, kept):
    notes = {"x/c.md": "cherry", "x/d.md": "damson", "x/y/e.md": "elder"}
    root = folder({**PUBLIC, **notes, **files})
    assert read(root).ids == ["a", "b", *kept.split()]
    assert marked(read(root, include_private=True)) == {"x/c", "x/d", "x/y/e"} - {*kept.split()}


@pytest.mark.parametrize("pattern", ["x", "x/", "x/*", "/x/**", "*"])
def test_an_ignored_folder_or_file_is_read_when_named(read, folder, pattern):
    root = folder({**REPOSITORY, ".gitignore": pattern, "x/c.md": "cherry", "x/d.md": "damson"})
    assert read(root / "x").ids == read([root / "x/c.md", root / "x/d.md"]).ids == ["c", "d"]


def test_an_ignore_file_that_ripgrep_would_read_in_part_is_refused(refusal, folder):
    root = folder({**PUBLIC, ".ignore": "x\n# privé\nb.md".encode("latin-1")})
    assert ".ignore: line 2 is not UTF-8" in refusal(root)


def test_symbolic_links_do_not_lead_outside_or_into_ignored_folders(read, folder):
    root = folder({**PUBLIC, ".ignore": "/x", "x/c.md": "cherry", ".store/f.md": "fig"})
    outside = folder({"in/d.md": "damson", "e.md": "elder"}, "outside")
    targets = {"in": outside / "in", "e.md": outside / "e.md", "c.md": "x/c.md"}
    for name, target in {**targets, "f.md": ".store/f.md"}.items():
        (root / name).symlink_to(target)
    result = read(root)
    assert result.ids == ["a", "b", "f"]
    assert result.left_out == {"outside": 2, "ignored": 2, "folders": 1}
    assert marked(read(root, include_private=True)) == {"e", "in/d", "x/c"}
    assert read(root / "in").ids == ["d"]


@pytest.mark.parametrize(
    ("name", "header"),
    [
        *(
            ("s.md", f"---\ntitle: S\n{line}\n---\n")
            for line in (
                *("publish: false", "Publish: No", "published: off", "dg-publish: false"),
                *("draft: True", 'draft: "true"', "draft: yes # for now", "draft:true"),
                *("private: 1", "  private: true", '"private": true', "private:\n  - true"),
                *("subtitle: Part 1: Basics\nprivate: 'yes' # mine", "params:\n  private: true"),
                *("draft: true\ndraft: false", "private : true", "\tdraft: true"),
            )
        ),
        ("s.md", "\ufeff---\r\nprivate: true\r\n---\r\n"),
        ("s.md", "---\nprivate: true\n\n"),
        ("s.md", "---\n{title: S, draft: true}\n---\n"),
        ("s.md", "+++\ndraft = true\n+++\n"),
        ("s.md", "+++\ntitle = unquoted\n[extra]\nprivate = True\n+++\n"),
        ("s.md", '{"title": "S", "draft": true}\n'),
        ("s.md", '{\n  "title": "S",\n  "draft": true,\n}\n'),
        ("s.md", ';;;\n"title": "S",\n"draft": true\n;;;\n'),
        ("s.md", "title:: S\npublic:: false\n\n- "),
        ("s.md", "- type:: note\n  private:: true\n- "),
        ("s.md", "# S\n\nprivate:: true\n\n"),
        ("s.md", "Title: S\nDraft: yes\n\n"),
        ("s.html", "---\npublished: false\n---\n"),
        ("s.rst", ":private: true\n\n"),
        ("s.org", "#+TITLE: S\n#+HUGO_DRAFT: true\n"),
        ("s.org", "#+publish: nil\n"),
        ("s.org", ":PROPERTIES:\n:PRIVATE: t\n:END:\n"),
        ("s.org", "#+PROPERTY: private t\n"),
        ("s.org", "#+filetags: :work:noexport:\n"),
        ("s.org", "* COMMENT All of it\n"),
    ],
)
def test_a_marked_note_is_left_out_or_else_flagged(read, folder, name, header):
    root = folder({**PUBLIC, name: f"{header}secret"})
    result = read(root)
    assert result.ids == ["a", "b"] and result.left_out == {"private": 1}
    assert len(marked(read(root, include_private=True))) == 1


@pytest.mark.parametrize(
    "text",
    [
        "---\npublish: true\ndraft: false\nprivate: no\npublished: 2021-01-01\ndraft-of: true\n---",
        "---\ndraft: 2\ntitle: 'private: true'\n# draft: true\nprivate:\n---",
        "---\ncomments:\n  public: false\nexample: |\n  draft: true\nmore: {draft: true}\n---",
        "+++\ndraft = false\n[comments]\npublic = false\n+++",
        '{"title": "S", "comments": {"public": false}}',
        "Write this:\n\n```\ndraft: true\n```",
        "---\ntitle: S\n---\ndraft: true",
        "Draft: no one has read it",
    ],
)
def test_a_note_that_only_looks_marked_is_read(read, folder, text):
    assert read(folder({**PUBLIC, "s.md": f"{text}\nwords"})).ids == ["a", "b", "s"]


def test_a_marked_note_that_is_named_is_read_and_flagged(read, folder):
    root = folder({**PUBLIC, "s.md": "---\ndraft: true\n---\nsecret"})
    assert marked(read(sorted(root.iterdir()))) == {"s"}


def test_a_folder_of_nothing_public_is_refused_with_the_remedy(refusal, folder):
    assert "--include-private" in refusal(folder({"s.md": "---\ndraft: true\n---\nsecret"}))
    assert "--include-private" in refusal(folder({"s.md": "secret", ".ignore": "*"}, "other"))


ORG = """#+title: Garden
#+exclude_tags: mine
* Apples
** TODO [#A] COMMENT Hidden
:PROPERTIES:
:ID: inner
:END:
alpha [[file:b.org][bravo]]
*** Deeper
#+begin_src
charlie
#+end_src
** Pears, with no COMMENT
* Kept back :work:noexport:
delta
* Others :mine:
echo
* More
:PROPERTIES:
:PRIVATE: t
:END:
foxtrot
* COMMENTARY
plums
"""


def test_subtrees_that_org_would_not_export_are_left_out(read, folder):
    root = folder({"a.org": ORG, "b.org": "banana [[id:inner][golf]]"})
    options = {"language": "none", "min_documents": 1, "max_share": 1}
    result = read(root, **options)
    assert result.words == {
        *("garden", "apples", "pears", "with", "no", "comment", "commentary", "plums", "banana")
    }
    assert not result.links and result.left_out == {"private_sections": 1, "private_links": 1}
    whole = read(root, include_private=True, **options)
    assert {"alpha", "charlie", "delta", "echo", "foxtrot"} <= whole.words
    assert whole.links == {("a", "b"), ("b", "a")} and marked(whole) == {"a"}


@pytest.mark.parametrize(
    ("place", "mark"), [("x/Zulu plan.md", ""), ("y/Zulu plan.md", "private: true\n")]
)
def test_a_link_to_a_private_note_is_not_broken_and_does_not_name_it(read, folder, place, mark):
    text = (
        '---\nauthor: "[[Zulu plan]]"\n---\n# Apple [[Zulu plan]]\n\n'
        f"pear [[Yankee]], [[Zulu plan|xray]] and [whiskey]({place.replace(' ', '%20')}) [[b]]"
    )
    secret = f"---\naliases: [Yankee]\n{mark}---\nsecret"
    root = folder({**PUBLIC, "a.md": text, place: secret, ".ignore": "x/"})
    result = read(root)
    assert result.bags[0] == {"apple": 1, "pear": 1} and result.corpus.titles[0] == "Apple"
    assert "unknown_links" not in result.left_out and result.links == {("a", "b")}
    assert "zulu" not in f"{result.corpus.summary()}{result.corpus.origin}".lower()
    assert check(root)["broken"] == []
    whole = read(root, include_private=True)
    assert whole.bags[0] == result.bags[0] and ("a", place[:-3]) in whole.links


def test_an_ignored_tree_is_not_listed_unless_a_link_may_lead_there(read, folder, monkeypatch):
    root = folder({**PUBLIC, "a.md": "apple [[b]]", ".ignore": "x", "x/y/c.md": "cherry"})
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(str(path)) or scandir(path))
    assert read(root).left_out == {"ignored": 1}
    assert listed == [str(root)]


def test_ignored_files_are_warned_of_if_they_outnumber_those_read(read, folder):
    root = folder({"a.md": "apple", "b.md": "banana", "c.md": "cherry", ".ignore": "c.md"})
    assert not read(root).findings.concerns()
    (root / ".ignore").write_text("[bc].md")
    assert "--include-private would read: 2" in read(root).findings.concerns()[0]


def test_a_user_s_file_that_resembles_our_output_is_read(read, folder):
    notes = folder({**PUBLIC, "c.md": "# Suggested links\n\nSome good reading."})
    assert read(notes).ids == ["a", "b", "c"]
    files = {"docs.csv": "id,text\n1,apple\n2,pear\n", "links.tsv": "1\t2\t3.00\r\n"}
    files["links.html"] = '<!doctype html>\n<meta name="generator" content="linktopics">'
    result = read(folder(files, "data"))
    assert result.weights == {("1", "2"): 3} and result.left_out == {"outputs": 1}


@pytest.mark.parametrize("hiding", [{"x/plan.md": "---\ndraft: true\n---\n"}, {".ignore": "x/p*"}])
@pytest.mark.parametrize("link", ["[xray](plan.md)", "[xray](plan)", "[xray](/x/plan.md)"])
def test_a_link_to_a_private_note_does_not_go_to_a_public_namesake(read, folder, hiding, link):
    notes = {"x/a.md": f"apple {link}", "x/plan.md": "secret", "plan.md": "public"}
    result = read(folder({**notes, **hiding}))
    assert result.links == set() and "xray" not in result.words
    assert result.left_out["private_links"] == 1


@pytest.mark.parametrize(("name", "header"), [("y/plan.md", ""), ("b.md", "title: Plan")])
def test_a_wikilink_chooses_among_private_and_public_namesakes_alike(read, folder, name, header):
    private = {"a.md": "apple [[plan|xray]]", "plan.md": "---\nprivate: true\n---\nsecret"}
    result = read(folder({**private, name: f"---\n{header}\n---\npublic"}))
    assert result.links == set() and "xray" not in result.words


def test_an_ignored_copy_takes_no_link_from_a_public_note(read, folder):
    notes = {"a.md": "[[plan|xray]] [[missing]]", "y/plan.md": "public", "x/plan.md": "public"}
    result = read(folder({**notes, ".ignore": "x"}))
    assert result.links == {("a", "y/plan")} and "xray" in result.words


@pytest.mark.parametrize("part", ["new/c.md", "new"])
@pytest.mark.parametrize(("place", "mark"), [("x/plan.md", ""), ("y/plan.md", "private: true\n")])
def test_reading_a_part_for_a_model_sees_the_private_notes_of_its_folder(
    read, folder, part, place, mark
):
    notes = {
        "new/c.md": "cherry [[plan|xray]] [[Yankee|zulu]] [[a|pear]]",
        place: f"---\naliases: [Yankee]\n{mark}---\nsecret",
    }
    root = folder({**PUBLIC, **notes, ".ignore": "x/"})
    result = read(root / part, known_ids=["a", "b"])
    assert result.ids == ["new/c"] and result.bags == [{"cherry": 1, "pear": 1}]
    assert result.left_out == {"private_links": 2}


def test_a_note_that_is_excluded_too_is_still_private(read, folder):
    notes = {"a.md": "apple [[plan|xray]] [[list|pear]]", "x/list.md": "shopping"}
    root = folder({**PUBLIC, **notes, "x/plan.md": "---\nprivate: true\n---\nsecret"})
    for include in (False, True):
        result = read(root, exclude="x", include_private=include)
        assert result.bags[0] == {"apple": 1, "pear": 1}


def test_a_pasted_key_is_no_word_even_where_rare_words_are_kept(read, folder):
    keys = "AKIAQ7ZXM4PLW9RT2KDN ghp_Zx81kLmQw92nBvTy37Hs 9f86d081884c7d659a2feaa0c55ad015"
    names = {"resnet50v2", "sha256withrsaencryption", "x86_64_linux_gnu_gcc12"}
    result = read(folder({"a.md": f"{keys} {' '.join(sorted(names))}", "b.md": keys}))
    assert result.words == names
