"""Every format, written by tests/corpus/writers.py and read back, whole and mangled."""

import contextlib
import os
import random
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from linktopics import LinkTopicsError
from tests.reading import writers
from tests.reading.writers import WRITERS, Paper

WORDS = ["graph", "topic", "naïve", "größe", "москва", "λόγος", "हिन्दी", "x86", "null", "nan"]
EVERY_WORD = {"language": "none", "min_documents": 1, "max_share": 1}
MANGLING_ROUNDS = int(os.environ.get("LINKTOPICS_MANGLING_ROUNDS", "60"))
DEBRIS = [b'"', b"\n", b"\r", b",", b"\t", b"\x00", b"\xff", b"{", b"}", b"[[", b"]]", b"<", b"\\"]
DEBRIS += [b":", b"-1", b"1e999", b"9" * 30, b"\nER\n", b"---\n", b"null", b"@", b"%", b"\\ud800"]


@st.composite
def collections(draw):
    size = draw(st.integers(2, 9))
    prose = st.lists(st.sampled_from(WORDS), min_size=2, max_size=12).map(" ".join)
    return [
        Paper(
            number,
            f"{draw(prose).capitalize()} study{number}",
            draw(prose),
            sorted(draw(st.sets(st.integers(0, size + 2), max_size=5)) - {number}),
        )
        for number in range(size)
    ]


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=15, phases=[Phase.generate])
@given(papers=collections())
def test_a_collection_is_read_back_as_it_was_written(name, papers, read):
    with tempfile.TemporaryDirectory() as folder:
        result = read(*WRITERS[name](Path(folder), papers), **EVERY_WORD)

    assert result.bags == [Counter(f"{p.title} {p.text}".lower().split()) for p in papers]
    ids = result.ids
    assert result.weights == {
        (ids[p.number], ids[n]): 1 for p in papers for n in p.cites if n < len(ids)
    }
    if WRITERS[name] in writers.TABLES:
        assert ids == [paper.id for paper in papers]
    if WRITERS[name] not in (*writers.COUNTS, writers.plain_text):
        assert result.corpus.titles == [paper.title for paper in papers]
    if WRITERS[name] in writers.EXPORTS:
        assert result.findings.references == sum(len(paper.cites) for paper in papers)
        assert sum(result.findings.matched_references.values()) == len(result.links)


def mangled(data, rng):
    for _ in range(rng.randint(1, 4)):
        at, length = rng.randrange(len(data) + 1), rng.choice([1, 3, 20, 200])
        head, part, tail = data[:at], data[at : at + length], data[at + length :]
        inserted = rng.choice([b"", part * 2, rng.choice(DEBRIS) + part, rng.randbytes(len(part))])
        data = head if rng.random() < 0.1 else head + inserted + tail
    return data


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", WRITERS)
def test_mangled_input_gives_a_sound_corpus_or_a_clear_error(name, tmp_path, read, capfd):
    papers = [
        Paper(n, f"Study {WORDS[n]}", " ".join(WORDS[n:]), [(n + 1) % 4, 7]) for n in range(4)
    ]
    written = WRITERS[name](tmp_path, papers)
    files = {path: path.read_bytes() for path in sorted(tmp_path.rglob("*")) if path.is_file()}
    rng = random.Random(name)
    for _ in range(MANGLING_ROUNDS):
        path = rng.choice(list(files))
        path.write_bytes(mangled(files[path], rng))
        with refusals_checked(tmp_path):
            corpus = read(*written).corpus
            size = len(set(corpus.ids))
            assert corpus.counts.shape == (size, len(set(corpus.vocabulary)))
            assert corpus.links.shape == (size, size) and not corpus.links.diagonal().any()
            assert (corpus.counts.data > 0).all() and (corpus.links.data > 0).all()
            "".join([*corpus.ids, *corpus.titles, *corpus.vocabulary]).encode()
        path.write_bytes(files[path])
    assert capfd.readouterr() == ("", "")


@contextlib.contextmanager
def refusals_checked(folder):
    try:
        yield
    except LinkTopicsError as error:
        assert str(error).startswith(str(folder))
        assert ". " in str(error), "a cause, and then a remedy"
