"""The one rule for outputs, through every command that writes a file."""

import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from linktopics import LPMRFMixture, load
from linktopics.base import atomic
from linktopics.cli.terminal import note
from tests.planted_links import plant
from tests.small_models import small_model

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links and modes")

CHOOSE = "choose docs.csv --topics 2 --blocks 2 --seeds 2 --sweeps 1 --threads 1 -o out.svg"
FIT = "fit docs.csv --sweeps 1 --no-ranker --threads 1 -o out"
WORDS_FIT = "words fit docs.csv --method multinomial --threads 1 -o out"
UPDATE = "update m.ltm --remove doc3 --sweeps 1 --threads 1 -o out"
PLAIN = [
    "words sample w.ltm --csv out",
    "words score w.ltm docs.csv --csv out",
    "words graph w.ltm --csv out",
    "words graph w.ltm --graphml out",
    "words normaliser w.ltm --plot out",
    "report w.ltm -o out.html",
    CHOOSE,
]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, corpus = tmp_path_factory.mktemp("originals"), plant(24).corpus
    rows = (f"d{n},{text},d{(n + 4) % 24}\n" for n, text in enumerate(corpus.texts))
    (folder / "docs.csv").write_text("id,text,links\n" + "".join(rows))
    (folder / "notes").mkdir()
    for n, text in enumerate(corpus.texts):
        (folder / "notes" / f"{n}.md").write_text(text)
    small_model("directed").save(folder / "m.ltm")
    LPMRFMixture(1, method="multinomial").fit(corpus).save(folder / "w.ltm")
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "copy"))


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", PLAIN)
def test_another_file_is_kept_and_our_own_is_replaced(cli, command):
    (output := Path(command.split()[-1])).write_text("id,text\n1,mine\n")
    Path(f"{output}.previous").write_text("older")
    before = files()
    first, second = cli(*command.split()), cli(*command.split())
    assert (first.code, second.code) == (0, 0)
    assert f"kept as {output}.previous-2" in first.err and "kept" not in second.err
    after = files()
    assert after.pop(str(output)) != before[str(output)]
    before[f"{output}.previous-2"] = before.pop(str(output))
    assert after == before


@pytest.mark.parametrize(
    ("command", "other"), [(FIT, "w.ltm"), (UPDATE, "w.ltm"), (WORDS_FIT, "m.ltm")]
)
def test_a_model_replaces_only_a_model_of_its_kind(cli, command, other):
    shutil.copy("docs.csv", "out")
    assert "not a linktopics model" in cli(*command.split()).err
    shutil.copy(other, "out")
    assert "kept as out.previous" in cli(*command.split()).err
    assert cli(*command.split()).code == 0
    assert [name for name in sorted(files()) if "out" in name] == ["out", "out.previous"]
    assert files()["out.previous"] == files()[other]
    assert type(load("out")) is not type(load(other))


@pytest.mark.parametrize(
    ("command", "held"), [(FIT, "out"), (FIT, "out.checkpoint"), (WORDS_FIT, "out")]
)
def test_a_fit_waits_its_turn_before_it_reads(cli, monkeypatch, command, held):
    other = FileLock(f".{held}.lock")
    other.acquire()
    monkeypatch.setattr(atomic, "warn", lambda message: (note(message), other.release()))
    outcome = cli(*command.split())
    assert outcome.code == 0 and outcome.err.index("Waiting") < outcome.err.index("Read 24")
    assert [name for name in files() if "out" in name] == ["out"]


def test_one_output_of_ours_does_not_replace_another_kind(cli):
    cli("words", "graph", "w.ltm", "--csv", "out")
    assert "kept as" in cli("words", "sample", "w.ltm", "--csv", "out").err


@pytest.mark.parametrize(
    "command", [*PLAIN, FIT, WORDS_FIT, UPDATE, "rename --topic 0=x out", "evaluate --store out"]
)
def test_a_read_only_file_is_refused(cli, command):
    Path(shutil.copy("m.ltm", command.split()[-1])).chmod(0o444)
    before, outcome = files(), cli(*command.split())
    assert outcome.code == 1 and "read-only" in outcome.err and files() == before


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(
    ("command", "used"),
    [
        ("words sample w.ltm --csv out", "w.ltm"),
        ("words score w.ltm docs.csv --csv out", "docs.csv"),
        ("words score w.ltm notes --csv out", "notes/3.md"),
        ("choose notes -o out.svg", "notes/3.md"),
        ("report m.ltm -o out.html", "m.ltm"),
        (FIT, "docs.csv"),
        ("update m.ltm docs.csv -o out", "docs.csv"),
    ],
)
def test_an_input_is_refused_under_any_name(cli, command, used, link):
    link(used, command.split()[-1])
    before, outcome = files(), cli(*command.split())
    assert outcome.code == 1 and "already uses" in outcome.err and files() == before


def test_an_output_may_lie_among_notes_but_not_be_one(cli):
    assert "already uses" in cli("words", "score", "w.ltm", "notes", "--csv", "notes/3.md").err
    for _ in range(2):
        assert cli("words", "score", "w.ltm", "notes", "--csv", "notes/scores.csv").code == 0
    assert len(list(Path("notes").iterdir())) == 25


def test_a_newline_in_users_text_forges_no_line(cli):
    forged = "x\nError: forged\r\x85\u2028\x0b"
    Path("odd.csv").write_text(f'id,text\n"{forged}y",zzz\nb,aworda awordb\n', "utf-8")
    for command in (
        ["words", "score", "w.ltm", "odd.csv"],
        ["update", "m.ltm", "odd.csv", "--sweeps", 1],
        ["rename", "m.ltm", "--topic", f"0={forged}y"],
        ["suggest", "m.ltm", "--id", f"{forged}z"],
        ["topics", forged],
    ):
        _, out, err = cli(*command)
        lines = (out + err).splitlines()
        assert not any(line.startswith("Error: forged") for line in lines)
        assert "forged" in out + err or command[0] == "update"
