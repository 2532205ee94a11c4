"""Accepting and dismissing, and finding the notes again."""

import gzip
import io
import os
import shutil

import pytest

from linktopics import LinkTopicsError, LinkTopicsWarning, load
from tests.model.editing.gardens import contents, fit, write

BOTH = b"Bees fly far. They visit [[red clover]] and [[compost]] heaps.\n"
VAULT = {".obsidian/app.json": "{}"}
DISMISSED = ".linktopics-dismissed"


@pytest.fixture
def review(cli, saved, monkeypatch):
    def run(answers, *more):
        monkeypatch.setattr(
            "sys.stdin", io.StringIO(answers) if isinstance(answers, str) else answers
        )
        return cli("review", saved, "--id", "Bees", *more)

    return run


def pairs(records):
    return [(one["source"], one["target"]) for one in records]


def test_only_accepted_links_are_written_and_nothing_is_left_behind(review, garden, saved, cli):
    (garden / "Bees.md").chmod(0o640)
    before = contents(garden)
    assert review("s\n").code == review("").code == review("q\na\n").code == 0
    assert cli("suggest", saved, "--patch").out and contents(garden) == before
    assert len(review("a\nY\n", "--json").json["accepted"]) == 2
    assert contents(garden) == before | {"Bees.md": BOTH}
    assert os.name == "nt" or (garden / "Bees.md").stat().st_mode & 0o777 == 0o640
    assert cli("suggest", saved, "--id", "Bees", "--json").json == []
    assert cli("update", saved, "--sync", "--sweeps", 1, "--json").json["links_added"] == 2


def test_a_note_that_changes_while_the_question_waits_is_not_written(review, garden):
    class Editing(io.StringIO):
        def readline(self):
            (garden / "Bees.md").write_text("Mine, with red clover and compost.")
            return super().readline()

    before, outcome = contents(garden), review(Editing("a\na\n"))
    assert outcome.code == 1 and "has just changed" in outcome.err and "2 failed" in outcome.out
    assert contents(garden) == before | {"Bees.md": b"Mine, with red clover and compost."}


def test_a_note_that_changed_since_the_fit_is_neither_patched_nor_written(
    review, garden, saved, cli
):
    write(garden, {"Bees.md": "More red clover."})
    assert "update" in review("a\na\n").err
    assert cli("suggest", saved, "--id", "Bees", "--patch").out == ""
    assert (garden / "Bees.md").read_text() == "More red clover."


def test_a_read_only_note_and_a_stray_answer_are_refused(review, garden):
    before = contents(garden)
    assert review("what\na\n").code == 1
    (garden / "Bees.md").chmod(0o444)
    assert "read-only" in review("a\n").err and contents(garden) == before


def test_the_library_accepts_one_link_after_another(garden):
    model = fit(garden)
    for one in sorted(model.suggest("Bees", scorer="text"), key=lambda one: one.place.column):
        assert model.accept(one) == [one]
    assert (garden / "Bees.md").read_bytes() == BOTH


def test_a_compressed_note_is_left_alone(tmp_path):
    model = fit(
        write(tmp_path, {**VAULT, "a.md.gz": gzip.compress(b"Sow clover."), "Clover.md": "Green."})
    )
    with pytest.warns(LinkTopicsWarning, match="compressed"):
        assert model.accept(model.suggest("a", scorer="text")) == []


def test_a_dismissal_lasts_and_makes_room_for_the_next(review, garden, saved, cli, tmp_path):
    first, second = pairs(cli("suggest", saved, "--id", "Bees", "--json").json)
    assert pairs(review("d\n", "--json").json["dismissed"]) == [first]
    assert (garden / DISMISSED).read_text().splitlines()[1:] == ["\t".join(first)]
    cli("update", saved, garden, "--sync", "--sweeps", 1)
    assert pairs(cli("suggest", saved, "--id", "Bees", "--top", 1, "--json").json) == [second]
    fit(garden).save(saved)
    assert len(load(saved).ids_) == 3
    assert set(first) not in map(set, pairs(cli("suggest", saved, "--json").json))
    assert first not in pairs(cli("suggest", saved, "--new", garden / "Bees.md", "--json").json)
    cli("export", saved, "-o", tmp_path / "out", "--only", "suggestions")
    rows = (tmp_path / "out/suggestions.csv").read_text().splitlines()
    ends = [{cell for cell in row.split(",") if cell in (*first, *second)} for row in rows]
    assert set(second) in ends and set(first) not in ends


def test_on_a_directed_model_a_dismissal_holds_one_way(garden):
    model = fit(write(garden, {DISMISSED: "\ufeffBees\tCompost\r\n\r\ngone\tBees"}), directed=True)
    for direction in ("out", "in"):
        found = model.suggest(["Bees", "Compost"], direction=direction, scorer="text")
        assert {("Bees", "Compost"), ("Compost", "Bees")} & {one[:2] for one in found} == {
            ("Compost", "Bees")
        }


def test_a_faulty_line_among_the_dismissals_is_named(garden):
    model = fit(write(garden, {DISMISSED: "# Mine\nBees Compost\n"}))
    with pytest.raises(LinkTopicsError, match="row 2: this is not two ids"):
        model.suggest(scorer="text")


def test_a_model_moves_with_its_notes_and_does_not_say_where_they_were(saved, cli, tmp_path):
    moved = shutil.move(saved.parent, tmp_path / "elsewhere")
    assert cli("suggest", moved / saved.name, "--id", "Bees", "--json").json[0]["place"]
    fit(moved / "garden").save(moved / "again.ltm")
    assert (moved / "again.ltm").read_bytes() == (moved / saved.name).read_bytes()


def test_notes_that_moved_alone_can_be_named(saved, garden, cli, tmp_path):
    moved = shutil.move(garden, tmp_path / "elsewhere")
    lost = cli("suggest", saved, "--id", "Bees", "--json")
    assert lost.json[0]["place"] is None and "--collection" in lost.err
    assert cli("suggest", saved, "--patch").code == cli("review", saved).code == 1
    assert cli("suggest", saved, "--id", "Bees", "--collection", moved, "--json").json[0]["place"]
    assert load(saved, collection=moved).suggest("Bees", scorer="text")[0].place
    cli("update", saved, moved, "--sync", "--sweeps", 1)
    assert cli("suggest", saved, "--id", "Bees", "--json").json[0]["place"]


def test_an_update_reads_the_notes_as_the_fit_did(garden, saved, cli):
    fit(garden, exclude="plants/").save(saved)
    write(garden, {"Worms.md": "Worms like compost.", "plants/Vetch.md": "A legume."})
    for docs in ([garden], []):
        assert cli("update", saved, *docs, "--sync", "--sweeps", 1).code == 0
        assert load(saved).ids_ == ["Bees", "Compost", "Worms"]
    write(garden, {"Worms.md": "Worms still like compost."})
    cli("update", saved, garden / "Worms.md", "--sweeps", 1)
    assert cli("suggest", saved, "--id", "Worms", "--json").json[0]["place"]["column"] == 18


def test_the_terminal_and_the_json_show_the_place_in_the_note_that_mentions_the_other(saved, cli):
    found = cli("suggest", saved, "--json").json
    assert set(pairs(found)) == {("Bees", "Compost"), ("Bees", "plants/Red clover")}
    assert {
        "id": "Bees",
        "path": "Bees.md",
        "link": "[[red clover]]",
        "line": 1,
        "column": 26,
        "text": "red clover",
        "sentence": "They visit red clover and compost heaps.",
    } in [one["place"] for one in found]
    assert "Bees.md:1:26: link “red clover” in" in cli("suggest", saved).out
