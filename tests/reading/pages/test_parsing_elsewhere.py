"""What a worker process parses comes back whole."""

import pickle
import warnings

import pytest

from linktopics import check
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
