"""`topics`, `communities` and `rename`."""

import subprocess
import sys

import pytest

from linktopics import load
from linktopics.cli import describe_commands
from tests.named_subjects import subject_model
from tests.small_models import KINDS, small_model


@pytest.fixture
def saved(tmp_path):
    def save(kind="plain"):
        small_model(kind).save(path := tmp_path / "model.ltm")
        return path

    return save


@pytest.mark.parametrize("kind", KINDS)
def test_the_commands_print_what_the_library_returns(cli, saved, kind):
    path, model = saved(kind), small_model(kind)
    for command, records in ("topics", model.topics()), ("communities", model.communities()):
        assert cli(command, path, "--json").json == {command: records}
        printed = cli(command, path).out
        for number, one in enumerate(records):
            assert (f" {number}: {one['name']}" in printed) == (one.get("size") != 0)


def test_listing_topics_does_not_import_scikit_learn(saved):
    command = [sys.executable, "-X", "importtime", "-m", "linktopics", "topics", saved()]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Topic 0" in run.stdout
    assert "sklearn" not in run.stderr


@pytest.mark.parametrize("command", ["topics", "communities"])
def test_terminal_escapes_are_spelled_out(cli, saved, command):
    printed = cli(command, saved("awkward"), "--documents", 120).out
    assert "\\x1b[31mred" in printed
    assert not {"\x1b", "\x07"} & set(printed)


def test_one_topic_can_be_asked_for_and_a_missing_one_is_refused(cli, saved):
    (only,) = cli("topics", saved(), "--topic", 2, "--words", 4, "--json").json["topics"]
    assert (only["topic"], len(only["words"])) == (2, 4)
    assert cli("topics", saved(), "--topic", 4) == (
        1,
        "",
        "Error: there is no topic 4. Use a number from 0 to 3.\n",
    )


def test_a_long_list_of_communities_says_where_it_stops(cli, saved, monkeypatch):
    monkeypatch.setattr(describe_commands, "_MOST_PRINTED", 3)
    cut = cli("communities", saved("components"))
    assert cut.out.count("Community ") == 3
    assert "first 3 of 21" in cut.err
    assert cli("communities", saved("components"), "--all").out.count("Community ") == 21


def test_a_model_without_communities_says_so(cli, saved):
    assert "no communities" in cli("communities", saved("lda")).err


def test_rename_changes_the_names_in_the_file(cli, saved):
    outcome = cli("rename", path := saved(), "--topic", "1=a = {b}", "--community", "0=Ours")
    assert 'to "a = {b}"' in outcome.out
    assert (load(path).topics()[1]["name"], load(path).communities()[0]["name"]) == (
        "a = {b}",
        "Ours",
    )


@pytest.mark.parametrize("given", [[], ["--topic", "Mine"], ["--topic", "9=x"], ["--topic", "0="]])
def test_a_bad_renaming_leaves_the_file_as_it_was(cli, saved, given):
    before = (path := saved()).read_bytes()
    outcome = cli("rename", path, *given)
    assert (outcome.code, outcome.err[:6], path.read_bytes()) == (1, "Error:", before)


@pytest.fixture
def papers(tmp_path):
    subject_model().save(path := tmp_path / "papers.ltm")
    return path


def test_a_background_topic_is_marked_and_listed_last_under_its_own_number(cli, papers):
    (number,) = (topic["topic"] for topic in subject_model().topics() if topic["background"])
    *others, last = (line for line in cli("topics", papers).out.splitlines() if line[:5] == "Topic")
    assert last.startswith(f"Topic {number}:") and last.endswith(", background)")
    assert number < len(others) and not any("background" in line for line in others)


def test_a_community_is_shown_with_its_area_people_years_and_papers(cli, papers):
    printed = cli("communities", papers).out
    for part in (
        "Within: ",
        "Authors: Lead0, A (40); ",
        "Years: 2003 to 2004",
        "occur in at least",
    ):
        assert part in printed
    assert printed.endswith("Unplaced: 1 document with too little to go by\n  odd\n")
    assert "links  Lead2 (200" in printed and "links  10.1/" not in printed


def test_a_level_can_be_listed_and_renamed(cli, papers):
    assert cli("rename", papers, "--level", 0, "--community", "1=Ours").code == 0
    areas = cli("communities", papers, "--level", 0)
    assert areas.out.count("Community ") == 2 and "Community 1: Ours" in areas.out
    assert "--level 1 has 4" in areas.err
    assert cli("communities", papers, "--level", -1).err.startswith("Error: there is no level -1")
