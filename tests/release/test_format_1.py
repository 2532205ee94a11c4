"""Files of format 1 open whole, answer as they did, and can be worked on."""

import json
import shutil
import zipfile

import numpy as np
import pytest

from linktopics import load, make_report
from tests.release.answers import FILES, UNFINISHED, answers, parameters, plain
from tests.saved_models import contents

RELEASED = json.loads((FILES / "answers.json").read_text())
# The one answer that has been corrected since, by at most 0.002: the paper's forms now sum out a
# new document's topics to find its block. tests/topics/test_marginal_blocks.py has the oracle.
RELEASED["models"]["published"]["transform"] = [
    [0.978315, 0.00514497, 0.0020374, 0.0145028],
    [0.0362159, 0.656514, 0.2003, 0.10697],
]
MODELS = list(RELEASED["models"])
LINK_MODELS = [name for name in MODELS if RELEASED["models"][name]["class"] == "LinkTopicModel"]
# Room for another processor's order of float32 sums.
CLOSE = {"rel": 2e-4, "abs": 2e-4}


def assert_holds(released, found, place=""):
    """Everything that the release said is still said. A record may have gained keys."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert_holds(value, found[key], f"{place}.{key}")
    elif isinstance(released, list):
        assert len(found) == len(released), place
        for number, pair in enumerate(zip(released, found, strict=True)):
            assert_holds(*pair, f"{place}[{number}]")
    else:
        expected = pytest.approx(released, **CLOSE) if isinstance(released, float) else released
        assert found == expected, place


@pytest.fixture
def copy_of(tmp_path):
    return lambda name: shutil.copy(FILES / name, tmp_path / name)


def test_the_files_are_those_of_format_version_1():
    files = list(FILES.glob("*.ltm*"))
    assert len(files) == len(MODELS) + 1
    for file in files:
        with zipfile.ZipFile(file) as archive:
            assert json.loads(archive.read("contents.json"))["version"] == 1


@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_as_it_did_and_again_once_saved(name, tmp_path):
    model = load(FILES / f"{name}.ltm")
    assert_holds(RELEASED["models"][name], answers(model))
    model.save(tmp_path / "again.ltm")
    assert_holds(RELEASED["models"][name], answers(load(tmp_path / "again.ltm")))


def test_a_stored_evaluation_outlives_a_rename(cli, copy_of):
    path = copy_of("named.ltm")
    assert cli("rename", path, "--topic", "0=Mine").code == 0
    model = load(path)
    assert_holds(RELEASED["evaluation"], plain(contents(model).evaluation))
    assert [topic["name"] for topic in model.topics()[:2]] == ["Mine", "Über loaves"]


@pytest.mark.parametrize("name", LINK_MODELS)
def test_an_updated_model_is_still_what_it_was(name, cli, copy_of):
    before, path = RELEASED["models"][name], copy_of(f"{name}.ltm")
    ids = before["ids"].split()
    # Without words or without the encoder, new text cannot be read.
    added = [] if name in ("bare-counts", "embedded") else [FILES / "later.csv"]
    summary = cli("update", path, *added, "--remove", ids[-1], "--sweeps", 10, "--json").json
    assert (summary["added"], summary["removed"]) == (4 * len(added), 1)
    model, old = load(path), slice(len(ids) - 1)
    assert model.ids_[old] == ids[old]
    assert_holds(before["parameters"], parameters(model))
    main_topics = np.argmax(before["doc_topics"], axis=1)
    assert np.mean(model.doc_topics_[old][::16].argmax(axis=1) == main_topics) > 0.8
    if before["blocks"]:
        assert np.mean(model.block_model_.labels_[old] == before["blocks"]["labels"][old]) > 0.8
    if name == "named":
        assert model.topics()[1]["name"] == "Über loaves"
        assert model.communities()[0]["name"] == "The first circle"
    assert len(cli("suggest", path, "--id", ids[9], "--top", 3, "--json").json) == 3


@pytest.mark.parametrize("name", [name for name in MODELS if not name.startswith("blocks")])
def test_a_model_can_be_reported_on(name):
    assert "<title>Kept</title>" in make_report(load(FILES / f"{name}.ltm"), title="Kept").html


def test_the_released_command_resumes_its_checkpoint(cli, copy_of, monkeypatch):
    from linktopics.topics.sampler import Sampler

    step, sweeps = Sampler.step, []
    monkeypatch.setattr(
        Sampler, "step", lambda self: (sweeps.append(self.state.sweeps), step(self))
    )
    output = copy_of("unfinished.ltm.checkpoint").with_suffix("")
    outcome = cli(*UNFINISHED, "-o", output, "--resume")
    assert outcome.code == 0, outcome.err
    assert sweeps[:20] == list(range(40, 60))
    model, released = load(output), RELEASED["resumed"]
    assert_holds(released["parameters"], parameters(model))
    # On another processor one draw may differ, and from there the chain takes its own path.
    assert np.mean(model.block_model_.labels_ == released["labels"]) > 0.95
    assert np.abs(model.doc_topics_ - released["doc_topics"]).mean() < 0.03
