import itertools
import json
import random

import pytest
from typer.testing import CliRunner

from linktopics import LinkTopicsError, check
from linktopics.checking.hints import LEAST_SIMILARITY, near_duplicates
from linktopics.cli.app import application

LONG = "Turn the heap every week and keep it as damp as a sponge that was wrung out by hand"
NOTES = {
    "index.md": "[[Bees]] and [[Compost]]",
    "Bees.md": "They visit\n[[Red clovre]] and [[Zebra]].\nThey like compost. Compost is warm.",
    "Compost.md": f"{LONG}. [[Bees]], and more bees.",
    "old/Heap.md": f"{LONG}, and more bees. [x](../gone/Compost.md) [y](../old)",
    "Red clover.md": "A legume.",
}


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            (path := tmp_path / "notes" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")

    write(NOTES)
    return write


def cells(findings, *names):
    return [tuple(finding[name] for name in names) for finding in findings]


def test_each_kind_of_finding_is_listed_with_its_place(notes):
    found = check("notes")
    assert cells(found["broken"], "path", "line", "target", "likely") == [
        ("Bees.md", 2, "Red clovre", "Red clover"),
        ("Bees.md", 2, "Zebra", None),
        ("old/Heap.md", 1, "../gone/Compost.md", "Compost"),
    ]
    assert cells(found["orphans"], "id") == [("Red clover",), ("old/Heap",)]
    assert cells(found["duplicates"], "id", "other") == [("old/Heap", "Compost")]
    assert sorted(cells(found["mentions"], "id", "line", "column", "text", "target")) == [
        ("Bees", 3, 11, "compost", "Compost"),
        ("Compost", 1, 10, "heap", "old/Heap"),
        ("old/Heap", 1, 95, "bees", "Bees"),
    ]


def test_a_baseline_survives_moved_lines_but_not_a_new_break(notes):
    assert not check("notes", baseline="known.json", update_baseline=True)["failed"]
    notes({"Bees.md": "A new line.\n\n" + NOTES["Bees.md"]})
    again = check("notes", baseline="known.json", fail_on="all")
    assert not again["failed"] and again["known"] == 9
    notes({"Bees.md": NOTES["Bees.md"] + "\n[[Zebra]]"})
    assert cells(check("notes", baseline="known.json")["broken"], "line") == [(4,)]


def test_one_file_of_a_vault_is_checked_against_the_whole(notes):
    notes({".obsidian/app.json": "{}", "old/Heap.md": "[[Bees]] [[Wasps]]"})
    found = check("notes/old/Heap.md", baseline="known.json", update_baseline=True)
    assert found["documents"] == 1 and not check("notes", baseline="known.json")["failed"]
    assert cells(check("notes/old")["broken"], "path", "target") == [("old/Heap.md", "Wasps")]


def test_a_link_to_an_excluded_notes_alias_is_not_broken(notes):
    notes({"old/Heap.md": "---\naliases: [Zebra]\n---\n"})
    assert cells(check("notes", exclude="old")["broken"], "target") == [("Red clovre",)]


@pytest.mark.parametrize(
    ("docs", "options", "message"),
    [
        ("missing", {}, "no such file"),
        ("notes/a.csv", {}, "no notes or pages"),
        ("notes", {"baseline": "none.json"}, "--update-baseline"),
        ("notes", {"baseline": "notes/a.csv"}, "not a baseline"),
        ("notes", {"baseline": "notes/Bees.md", "update_baseline": True}, "already uses"),
        ("notes", {"fail_on": "typos"}, "no finding"),
    ],
)
def test_bad_input_is_refused(notes, docs, options, message):
    notes({"a.csv": "id,text\n"})
    with pytest.raises(LinkTopicsError, match=message):
        check(docs, **options)


def test_the_command_fails_on_broken_links_and_can_annotate_them(notes):
    def run(*arguments):
        return CliRunner().invoke(application(), ["check", "notes", *arguments])

    notes({"a,b.md": "[[50%]]"})
    assert 'notes/Bees.md:2: broken link to "Red clovre". Did you mean' in run().stdout
    assert '::error file=notes/a%2Cb.md,line=1::broken link to "50%25".' in run("--github").stdout
    assert json.loads(run("--json").stdout) == check("notes")
    assert (run().exit_code, run("--fail-on", "none").exit_code) == (1, 0)


def test_near_duplicates_are_those_that_comparing_all_pairs_finds():
    rng = random.Random(0)
    originals = [[f"w{rng.randrange(500)}" for _ in range(80)] for _ in range(40)]
    copies = [
        [word if rng.random() > n / 400 else "edit" for word in words]
        for n, words in enumerate(originals)
    ]
    runs = [set(zip(w, w[1:], w[2:], strict=False)) for w in originals + copies]
    shares = {
        (later, first): len(runs[first] & runs[later]) / len(runs[first] | runs[later])
        for first, later in itertools.combinations(range(len(runs)), 2)
    }
    right = {pair: share for pair, share in shares.items() if share >= LEAST_SIMILARITY}
    found = near_duplicates([" ".join(words) for words in originals + copies])
    assert {(row, other): share for row, other, share in found} == right and 10 < len(right) < 40
