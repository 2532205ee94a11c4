"""An export reads the same in many small batches and in other processes."""

import pickle

import pytest

from linktopics.base.processes import WorkerProcesses
from linktopics.corpus import references
from linktopics.reading.citations import pooling, records

EXPORT = """FN X
VR 1.0
PT J
AU Roe, A
TI Bees of heath {n}
PY 200{n}
VL 4
BP 7
CR Roe A, 2001, HIVE, V4, P7
   Ash B, 1970, HIVE CRISIS, P{n}
   Elm E, 1990, STAR NEWS, V1, P2, DOI 10.5555/{n}{n}
   [Anonymous], 199{n}, THESIS
   ASH B, 1970, HIVE CRIS
UT WOS:{n}
ER
"""


@pytest.fixture
def outcome(read, write):
    paths = [write(f"{n}.txt", EXPORT.format(n=n)) for n in range(1, 4)]
    paths[1].write_bytes(b"\xef\xbb\xbf" + paths[1].read_bytes().replace(b"heath", b"h\xe9ath"))

    def run():
        result = read(paths)
        cited = result.corpus.references
        return result.findings, result.weights, list(cited.works), cited.cites.toarray().tolist()

    return run


def test_small_batches_through_pickles_change_nothing(outcome, monkeypatch):
    findings, links, *_ = here = outcome()
    assert findings.encodings.count == 1 and len(links) == 2

    def elsewhere(self, function, items, is_long=True):
        copies = pickle.loads(pickle.dumps((function, items)))
        return iter(pickle.loads(pickle.dumps(list(map(*copies)))))

    monkeypatch.setattr(WorkerProcesses, "map", elsewhere)
    monkeypatch.setattr(records, "_SMALLEST_BATCH", 1)
    monkeypatch.setattr(references, "_BATCH", 2)
    assert outcome() == here


def test_a_blocking_key_is_the_same_in_any_batch_and_0_if_empty():
    alone, among = pooling._hashes(["roe"]), pooling._hashes(["a longer name", "", "roe", "ore"])
    assert among[2] == alone[0] != among[3]
    assert among[1] == 0
