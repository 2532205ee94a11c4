"""`thesaurus` and `where`: what a user corrects and leaves out, and that a model remembers both."""

import pandas as pd
import pytest

from linktopics import load, read_corpus
from linktopics.describing.cited_works import Citations
from tests.saved_models import contents

FRENCH, ENGLISH = "Roe A, 1975, MOUSSE DES MURS", "Roe A, 1977, WALL GARDENS"
HEADER = "label\treplace by\n"


def record(n, author, year, kind, *references):
    cited = "CR " + "\n   ".join(references) + "\n" if references else ""
    return (
        f"PT J\nAF {author}\nTI Paper {n} on moss\nSO WALLS {'AB'[n % 2]}\nDT {kind}\n"
        f"DE moss; Mosses; study\n{cited}PY {year}\nDI 10.5555/{n}\nUT WOS:{n}\nER\n"
    )


RECORDS = [
    record(0, "Poe, Ann B.", 2001, "Article", FRENCH, ENGLISH),
    record(1, "Poe-Li, Ann", 2002, "Review", FRENCH.replace("1975", "1990")),
    record(2, "Shen, Yu", 2003, "Article; Early Access", FRENCH, "X Y, 2002, DOI 10.5555/1"),
    record(3, "Shen, Yan", 2004, "Article", ENGLISH, "Poe A, 1999, DRAFT NOTES"),
]


@pytest.fixture
def export(write):
    return write("export/savedrecs.txt", "".join(RECORDS))


def ranking(corpus):
    citations = Citations(corpus._table, corpus.links, corpus.references)
    return {one["label"]: one["cited_by"] for one in map(citations.record, citations.ranked())}


@pytest.mark.parametrize(
    ("row", "citers"),
    [
        ("Roe (1975). MOUSSE DES MURS\tRoe (1977). WALL GARDENS", {"Roe (1977). WALL GARDENS": 4}),
        (
            f"{FRENCH.lower()}\t{ENGLISH.lower()}",
            {"Roe (1977). WALL GARDENS": 3, "Roe (1990). MOUSSE DES MURS": 1},
        ),
        ("roe (1975). mousse des murs\t", {"Roe (1977). WALL GARDENS": 2}),
        (
            "Roe (1975). MOUSSE DES MURS\tRoe (1975). Moss\n"
            "Roe (1977). WALL GARDENS\tRoe (1975). Moss",
            {"Roe (1975). Moss": 4},
        ),
        (
            "Roe (1975). MOUSSE DES MURS\tRoe (1977). Wall Gardens of France",
            {"Roe (1977). Wall Gardens of France": 4},
        ),
    ],
)
def test_works_are_merged_renamed_and_dropped(read, write, export, row, citers):
    found = ranking(read(export, thesaurus=write("t.txt", HEADER + row)).corpus)
    assert {label: count for label, count in found.items() if label.startswith("Roe")} == citers


@pytest.mark.parametrize("order", [1, -1])
def test_a_work_merged_with_a_record_becomes_a_link(read, write, export, order):
    row = "\t".join(["Poe (1999). DRAFT NOTES", "10.5555/0"][::order])
    result = read(export, thesaurus=write("t.txt", HEADER + row))
    assert result.links == {("10.5555/2", "10.5555/1"), ("10.5555/3", "10.5555/0")}


def test_a_record_is_not_dropped_and_unused_labels_are_named(read, write, export):
    result = read(export, thesaurus=write("t.txt", HEADER + "10.5555/1\t\nlichen\tmoss"))
    assert len(result.ids) == 4
    assert "cannot merge or drop" in result.said
    assert "labels that match nothing: 1 (such as lichen)" in result.said


@pytest.mark.parametrize(
    ("separator", "encoding"), [("\t", "utf-16"), (",", "utf-8-sig"), (";", "cp1252")]
)
def test_authors_sources_and_keywords_are_corrected(read, write, export, separator, encoding):
    rows = [
        ("Label", "Replace by"),
        ('"poe, a.b."', '"poe-li, a"'),
        ('"shen, yu"', '"shen-li, y"'),
        ("walls b", "walls a"),
        ("mosses", "bryophytes"),
        ("bryophytes", "moss"),
        ("study", ""),
    ]
    file = write("export/thesaurus.txt", "\r\n".join(map(separator.join, rows)), encoding)
    metadata = read(export.parent, thesaurus=file).corpus.metadata
    assert metadata["authors"] == [["Poe-Li, Ann"]] * 2 + [["Shen-Li, Y"], ["Shen, Yan"]]
    assert (metadata["source"], metadata["keywords"]) == (["WALLS A"] * 4, [["moss"]] * 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("moss\tfern", "row 1: a thesaurus starts with"),
        (HEADER + "a\tb\na\tc", 'row 3: "a" has two replacements'),
        (HEADER + "a\tb\nb\ta", "in a circle"),
        ("label,replace by\nroe, a,roe, b", "row 2: it has over two cells"),
    ],
)
def test_a_faulty_thesaurus_is_refused(refusal, write, export, text, message):
    assert message in refusal(export, thesaurus=write("t.txt", text))


def test_a_record_that_is_left_out_is_still_cited_by_its_title(read, export):
    result = read(export, where=["type=article", "year<2004"])
    assert (result.ids, result.links) == (["10.5555/0", "10.5555/2"], set())
    assert ranking(result.corpus)["Poe-Li (2002). Paper 1 on moss"] == 1
    assert (result.left_out, result.findings.concerns()) == ({"unmet": 2}, [])


def test_a_condition_that_nothing_meets_is_refused(refusal, export):
    assert "none of the 4 documents meets" in refusal(export, where="year>2020")


def test_a_frame_keeps_the_index_and_links_of_the_rows_that_stay(read):
    columns = {"id": [*"abc"], "text": ["bee hive"] * 3, "year": [2001, 1990, 2002]}
    frame = pd.DataFrame(columns, index=[7, 8, 9])
    result = read(frame, [("a", "b"), ("a", "c")], where="year>2000")
    assert (result.corpus.frame_index.labels, result.links) == ([7, 9], {("a", "c")})
    assert result.findings.concerns() == []


def test_a_model_remembers_both_and_a_sync_equals_a_fresh_reading(cli, write, export, tmp_path):
    file, path = write("t.txt", f"{HEADER}study\t\n"), tmp_path / "model.ltm"
    options = ("--thesaurus", file, "--where", "type!=review", "--max-share", 1)
    assert cli("fit", export, "-o", path, "--sweeps", 2, "--no-ranker", *options).code == 0
    more = record(4, "Li, Xu", 2005, "Review") + record(5, "Li, Xu", 2005, "Article", FRENCH)
    export.write_text("".join(RECORDS) + more)
    file.write_text(f"{HEADER}study\t\n{FRENCH}\t{ENGLISH}\n")
    assert cli("update", path, "--sync").code == 0
    model = load(path)
    fresh = read_corpus(export, thesaurus=file, where="type!=review", max_share=1)
    assert model.ids_ == fresh.ids == [f"10.5555/{n}" for n in (0, 2, 3, 5)]
    assert contents(model).documents.metadata == fresh.metadata
    assert {work["label"]: work["cited_by"] for work in model.cited()["works"]} == ranking(fresh)
    assert ranking(fresh)["Roe (1977). WALL GARDENS"] == 4
