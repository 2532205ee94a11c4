import csv
import socket
import subprocess
import sys

import pytest

from linktopics import LinkTopicModel, load
from linktopics.topics.parameters import Parameters
from linktopics.topics.sampler import Sampler
from tests.linked_texts import linked_model
from tests.planted_links import plant

pytestmark = pytest.mark.usefixtures("few_starts")
CORPUS = plant(60).corpus
QUICK = ("--topics", 4, "--blocks", 4, "--sweeps", 30, "--no-ranker")


def write(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def documents(path, rows):
    cells = ((CORPUS.ids[row], CORPUS.texts[row]) for row in rows)
    return write(path, [("id", "text"), *cells])


@pytest.fixture
def model(tmp_path):
    return tmp_path / "m.ltm"


@pytest.fixture
def fit(cli, tmp_path, model):
    pairs = zip(*CORPUS.links[:50, :50].nonzero(), strict=True)
    rows = [("source", "target"), *((CORPUS.ids[s], CORPUS.ids[t]) for s, t in pairs)]
    files = documents(tmp_path / "docs.csv", range(50)), write(tmp_path / "links.csv", rows)
    return lambda *more: cli("fit", files[0], "--links", files[1], "-o", model, *QUICK, *more)


def test_fit_writes_a_model_and_leaves_nothing_else(fit, model):
    summary = fit("--json").json
    assert (summary["documents"], summary["topics"], summary["communities"]) == (50, 4, 4)
    assert load(model).ids_ == CORPUS.ids[:50]
    assert {path.name for path in model.parent.iterdir()} == {"m.ltm", "docs.csv", "links.csv"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("-o", "no/such/folder/m.ltm"), "folder does not exist"),
        (("-o", "docs.csv"), "already uses that file"),
        (("--model", "lsa"), "Use one of"),
        (("--topics", 10**6), "from 1 to 10,000"),
        (("--threads", 0), "not a number of threads"),
    ],
)
def test_a_bad_option_is_refused_before_reading(fit, model, monkeypatch, options, message):
    monkeypatch.chdir(model.parent)
    outcome = fit(*options)
    assert outcome.code == 1 and message in outcome.err and "Read " not in outcome.err


def test_an_interrupted_fit_resumes_to_the_same_file(fit, model, monkeypatch):
    fit()
    unbroken, step = model.read_bytes(), Sampler.step

    def interrupted(sampler):
        if sampler.state.sweeps == 23:
            raise KeyboardInterrupt
        step(sampler)

    with monkeypatch.context() as patch:
        patch.setattr(Sampler, "step", interrupted)
        stopped = fit("--checkpoint-every", 0)
    assert stopped.code == 130 and "--resume" in stopped.err
    model.unlink()
    assert "unfinished fit" in fit().err
    assert "seed = 0, not 1" in fit("--resume", "--seed", 1).err
    assert fit("--resume", "--threads", 1).code == 0
    assert model.read_bytes() == unbroken


@pytest.mark.slow
def test_a_scheduler_gives_the_same_file(fit, model, dask_client):
    fit()
    local = model.read_bytes()
    assert fit("--scheduler", dask_client.scheduler.address).code == 0
    assert model.read_bytes() == local


def test_a_port_that_is_open_but_silent_is_no_scheduler(fit, monkeypatch):
    monkeypatch.setattr("linktopics.cli.options._SECONDS_TO_CONNECT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        run = fit("--scheduler", f"127.0.0.1:{silent.getsockname()[1]}")
    assert run.code == 1 and "no Dask scheduler answers" in run.err


def test_update_adds_removes_and_syncs(fit, cli, model, tmp_path):
    def update(*arguments):
        summary = cli("update", model, *arguments, "--sweeps", 5, "--json").json
        return [summary[key] for key in ("added", "changed", "removed", "documents", "links")]

    links = fit("--json").json["links"]
    new = write(tmp_path / "new.csv", [("source", "target"), ("doc50", "doc2"), ("doc1", "doc51")])
    more = documents(tmp_path / "more.csv", range(50, 55))
    assert update(more, "--links", new) == [5, 0, 0, 55, links + 2]
    assert update("--remove-links", new) == [0, 0, 0, 55, links]
    assert update("--links", new, "--remove", "doc54") == [0, 0, 1, 54, links + 2]
    assert update(documents(tmp_path / "all.csv", range(20, 60)), "--sync")[:4] == [6, 0, 20, 40]
    assert sorted(load(model).ids_) == sorted(CORPUS.ids[20:])
    assert "nothing to update" in cli("update", model).err


def test_update_reports_links_and_follows_a_notes_own(cli, model, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    for name, text in {"a": "oak [[b]] [[c]]", "b": "elm [[c]]", "c": "ash"}.items():
        (notes / f"{name}.md").write_text(text)
    cli("fit", notes, "-o", model, *QUICK)
    (notes / "a.md").write_text("oak birch")
    outcome = cli("update", model, notes / "a.md", "--json")
    assert (outcome.json["links_removed"], outcome.json["links"]) == (2, 1)
    assert "birch" in load(model).vocabulary_ and "not seen" not in outcome.err
    assert "settled by the fit" in cli("update", model, notes, "--min-documents", 1).err
    for command in (("update", model, notes), ("fit", notes)):
        assert "is not a linktopics model" in cli(*command, "-o", notes / "c.md").err
    assert (notes / "c.md").read_text() == "ash"


def test_update_does_not_guess_the_numbers_of_documents_without_ids(cli, model, tmp_path):
    (counts := tmp_path / "corpus.ldac").write_text("2 0:3 1:1\n1 2:4\n2 0:1 2:2\n")
    cli("fit", counts, "-o", model, *QUICK)
    assert "--first-id 3" in cli("update", model, counts).err
    assert cli("update", model, counts, "--first-id", 3, "--json").json["documents"] == 6


def test_help_imports_no_numerical_library():
    program = (
        "import sys, linktopics.cli.app\n"
        "linktopics.cli.app.application()\n"
        "print(*{'numpy', 'scipy', 'numba', 'sklearn'} & sys.modules.keys())"
    )
    assert not subprocess.check_output([sys.executable, "-c", program]).strip()


def test_the_commands_defaults_are_the_estimators():
    assert list(Parameters().as_dict().items()) == list(LinkTopicModel().get_params().items())


@pytest.mark.parametrize(
    "command", [["topics"], ["suggest", "--id", "doc3"], ["related", "--id", "doc3"]]
)
def test_asking_a_model_imports_neither_scikit_learn_nor_the_parsers(command, tmp_path):
    linked_model().save(path := tmp_path / "m.ltm")
    program = [sys.executable, "-X", "importtime", "-m", "linktopics", *command, path]
    log = subprocess.run(program, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "numpy" in imported and not imported & {"sklearn", "lxml", "pyromark", "matplotlib"}
