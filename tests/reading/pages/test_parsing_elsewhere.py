"""What a worker process parses comes back whole."""

import pickle
import warnings

import pytest

from linktopics import check
from linktopics.base import processes
from linktopics.base.processes import WorkerProcesses

NOTES = {
    "Bees.md": "---\ntags: [insects]\n---\n# Bees\n\nSee [[Clover]], [[Heath]] and a meadow.",
    "Clover.md": b"A legume, \xe9 with ![a picture](none.png), for bees.",
    "Meadow.org": "#+title: Meadow\nGrass and [[file:Clover.md][clover]].",
    "Binary.md": b"\0\1\2\3" * 50,
    ".obsidian/app.json": "{}",
}


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.fixture
def outcomes(read, folder):
    root = folder(NOTES)

    def run():
        result = read(root, min_documents=1, max_share=1)
        with warnings.catch_warnings(record=True, action="always") as caught:
            found = check(root)
        said = [str(warning.message) for warning in caught]
        return result.bags, result.weights, result.corpus.origin, result.findings, found, said

    return run


def test_reading_and_checking_are_the_same_through_pickles(outcomes, monkeypatch):
    here = outcomes()
    *_, findings, found, _ = here
    assert findings.encodings.count == findings.left_out["files"].count == 1
    assert found["mentions"] and len(found["broken"]) == 2

    def elsewhere(self, function, items, is_long):
        return iter([pickled(pickled(function)(pickled(item))) for item in items])

    monkeypatch.setattr(WorkerProcesses, "map", elsewhere)
    assert outcomes() == here


@pytest.mark.parametrize("command", ["check", "inspect"])
def test_one_thread_starts_no_process(command, cli, folder, monkeypatch):
    monkeypatch.setattr(processes, "BYTES_FOR_WORKERS", 0)
    monkeypatch.setattr(processes, "_BYTES_A_BATCH", 1)
    monkeypatch.setattr(processes, "started_pool", lambda *_: pytest.fail("It started."))
    cli(command, folder({"a.md": "bees [[b]]", "b.md": "clover"}), "--threads", 1)
