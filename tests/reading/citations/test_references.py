"""Which references mean one work."""

import pytest

from linktopics.corpus.references import CitedWork
from linktopics.reading.citations.matching import parse
from linktopics.reading.citations.work import Style
from tests.reading import writers
from tests.reading.writers import Paper

TITLE = "Moss, lichen and ferns on old stone walls"
SHORT = "Roe AB, 2001, J WALL PLANT, V12, P345"
FULL = f"Roe A.B., Li X., {TITLE}, Journal of Wall Plants, 12, 3, pp. 345-350, (2001)"
BOOK = "Roe A.B., The Handbook of Wall Plants, (1999)"


def style_of(reference):
    return Style.FULL if "(" in reference or ";" in reference else Style.ABBREVIATED


@pytest.mark.parametrize(
    "reference",
    [
        FULL,
        f"Roe, A.B., Li, X., {TITLE} (2001) Journal of Wall Plants, 12 (3), pp. 345-350. , May",
        f"Roe A.B.; Li X.; et al., {TITLE}, Journal of Wall Plants, 12, pp. 345-350, (2001)",
        f"Roe A B, Li X, {TITLE}, Journal of Wall Plants, 12, pp. 345-350, (2001)",
        f"Roe, Ann B., {TITLE}, Journal of Wall Plants, 12, 3, pp. 345-350, (2001)",
        f"Roe AB; Li X-Y; Poe CD, {TITLE}, Journal of Wall Plants, 12, 3, pp. 345-350, (2001)",
        f"Roe A.B., {TITLE}, Journal of Wall Plants, 12, 3 SUPPL., pp. 345-350, (2001)",
        f"Roe A.B., {TITLE}, Journal of Wall Plants, 12, SUMMER, pp. 345-350, (2001)",
        f"Roe AB, Li X. {TITLE}. Journal of Wall Plants. 2001 May;12(3):345-50.",
    ],
)
def test_a_full_reference_is_taken_apart(reference):
    expected = CitedWork((), "Roe, AB", 2001, TITLE, "Journal of Wall Plants", "12", "345")
    assert parse(Style.FULL, reference) == expected


@pytest.mark.parametrize(
    ("reference", "parts"),
    [
        (
            f"{SHORT}, DOI 10.5555/X",
            (("10.5555/x",), "Roe, AB", 2001, "", "J WALL PLANT", "12", "345"),
        ),
        ("ROE A, 2001, P IEEE, pR19", ((), "Roe, A", 2001, "", "P IEEE", "", "R19")),
        ("Roe Ann, 2001, VISION, PLANTS", ((), "Roe, A", 2001, "", "VISION, PLANTS", "", "")),
        ("Roe A., WALLS IN PRESS", ((), "Roe, A", None, "", "WALLS IN PRESS", "", "")),
        ("[Anonymous], 2001, WALL TIMES", ((), "", 2001, "", "WALL TIMES", "", "")),
    ],
)
def test_a_short_reference_is_taken_apart_whatever_it_lacks(reference, parts):
    assert parse(Style.ABBREVIATED, reference) == parts


@pytest.mark.parametrize(
    ("author", "title", "source"),
    [
        ("de Roe", "Moss", "Walls"),
        ("Roe Poe", "Moss", "Walls"),
        ("Roe", "Moss", "Walls, Roofs and Society"),
        ("Roe", "Moss", "Journal of Walls, Roofs and Floors"),
        ("Roe", "Moss, Lichen and Ferns", "Walls and Roofs"),
        ("Roe", "A Theory of Moss, Lichen and Ferns", ""),
    ],
)
def test_a_comma_or_a_space_inside_a_part_does_not_end_it(author, title, source):
    place = source and f"{source}, 12, pp. 3-9, "
    work = parse(Style.FULL, f"{author}, Ann, {title}, {place}(2001)")
    assert (work.author, work.title, work.source) == (f"{author}, A", title, source)


@pytest.fixture
def citers(read, tmp_path):
    """How many papers cite each outside work, when each paper has one of the references."""

    def run(references):
        rows = [["X Y", f"Paper {n}", f"WOS:{n}", cited] for n, cited in enumerate(references)]
        path = writers.write_rows(tmp_path / "a.csv", ["AU", "TI", "UT", "CR"], rows)
        found = read(path, language="en").corpus.references
        return sorted(found.cited_by[found.documents < 0].tolist())

    return run


@pytest.mark.parametrize(
    "references",
    [
        (SHORT, "ROE A. B., 2001, J WALL PLANTS, V12, P0345"),
        (SHORT, FULL),
        (f"{SHORT}, DOI 10.5555/x", "Roe A., 2001, J WALL PLANT, V12"),
        (f"{SHORT}, DOI 10.5555/x", "Row AB, 2001, J WALL PLANT, V12, P345, DOI 10.5555/X"),
        (FULL, f"Roe, A., {TITLE.upper()} (2001) J. Wall Plant."),
        (BOOK, "Roe A., 1999, HDB WALL PLANTS"),
        (BOOK, "Roe, A.B., (1999) The handbook of wall plants, , Leeds: Wall Press"),
        (SHORT, FULL, f"Roe A., {TITLE}, (2001)"),
        (BOOK, "Roe, Ann, Li, Xu, Poe, Cy, (1999) The handbook of wall plants, , Leeds"),
    ],
)
def test_spellings_of_one_work_are_pooled_in_either_order(citers, references):
    assert citers(references) == citers(references[::-1]) == [len(references)]


@pytest.mark.parametrize(
    "references",
    [
        (SHORT, SHORT.replace("P345", "P346")),
        (SHORT, SHORT.replace("V12", "V13")),
        (SHORT, SHORT.replace("2001", "2002")),
        (SHORT, SHORT.replace("AB", "C")),
        (SHORT, SHORT.replace("J WALL PLANT", "PHYS REV")),
        (SHORT, "Roe AB, 2001, J WALL PLANT"),
        (f"{SHORT}, DOI 10.5555/x", f"{SHORT}, DOI 10.5555/y"),
        (f"{SHORT}, DOI 10.5555/j", "Li X, 1990, NATURE, V1, P2, DOI 10.5555/j"),
        (SHORT, SHORT.replace("P345", "P400"), "Roe AB, 2001, J WALL PLANT, V12"),
        ("Roe A, 2001, NATURE, V1, P2", "Roe A, 2001, NAT PHYS, V1, P2"),
        (BOOK, BOOK.replace("1999", "2010")),
        (BOOK, BOOK.replace("Roe", "Poe")),
        (FULL, f"Roe A.B., {TITLE}, Proceedings of Walls, pp. 7-9, (2001)"),
        ("Li X., Moss, Walls, 9, pp. 1-9, (2020)", "Li X., Ferns, Walls, 9, pp. 1-12, (2020)"),
    ],
)
def test_different_works_stay_apart_and_so_does_a_reference_that_fits_two(citers, references):
    assert citers(references) == [1] * len(references)


@pytest.mark.parametrize(
    "second", [FULL, FULL.replace(", Li", "; Li"), f"Roe, A.B., {TITLE} (2001) J. Wall Plant."]
)
def test_a_reference_with_no_year_does_not_swallow_the_next(citers, second):
    assert citers([f"{BOOK}; Poe C., Annual report; {second}", FULL]) == [1, 1, 2]


def test_references_that_name_nothing_are_not_one_much_cited_work(citers):
    assert citers(["[Anonymous], NO TITLE CAPTURED"] * 2 + ["[Anonymous], 2012, THESIS"] * 2) == []


@pytest.mark.parametrize("writer", writers.EXPORTS)
def test_every_export_keeps_who_cites_each_outside_work(read, tmp_path, writer):
    lists = [[1, 4, 5], [2, 4], [4, 6, 7], [0, 7]]
    papers = [Paper(n, f"A study of insect number {n}", "bees", c) for n, c in enumerate(lists)]
    corpus = read(writer(tmp_path, papers).docs, language="en").corpus
    references = corpus.references
    columns = references.outside.T.tolil().rows
    assert sorted(filter(None, columns)) == [[0], [0, 1, 2], [2], [2, 3]]
    assert (references.links() != corpus.links).nnz == 0

    some = corpus[[3, 0]].references
    assert some.works is references.works
    assert (some.cites != references.cites[[3, 0]]).nnz == 0
    assert some.links().toarray().tolist() == [[0, 1], [0, 0]]
    assert some.outside.sum(axis=1).tolist() == [1, 3]
