"""Authors' names, and the fields that a record has only by another way."""

import json

import pytest

from linktopics.reading.citations.authors import split_authors, standard_name


def wos(*records):
    return "".join(f"PT J\nTI Paper {n} on moss\n{one}\nER\n" for n, one in enumerate(records))


@pytest.mark.parametrize(
    ("field", "names"),
    [
        ("Kumar, BVKV; Kumar BVKV; KUMAR, BVKV", ["Kumar, BVKV"] * 3),
        ("Janssen AJEM; SMITH, JOHN", ["Janssen, AJEM", "Smith, John"]),
        ("Smith, JR; Smith JR; van Dyke JR", ["Smith, JR", "Smith, JR", "van Dyke, JR"]),
        ("Smith JR, Doe A", ["Smith, JR", "Doe, A"]),
        ("Smith, Al B., Jr.; SMITH AB JR", ["Smith, Al B.", "Smith, AB"]),
        ("Kumar, B. V. K. Vijaya", ["Kumar, B. V. K. Vijaya"]),
        ("王, 小明; 王, 小红", ["王, 小明", "王, 小红"]),
        ("MCCLINTOCK A; Jian-Ping Wang", ["McClintock, A", "Wang, Jian-Ping"]),
    ],
)
def test_a_name_keeps_all_that_the_file_says_of_it(field, names):
    assert list(map(standard_name, split_authors(field))) == names


def test_initials_take_a_full_name_only_where_one_person_fits(read, write):
    full = ["Shen, Yang", "Shen, Yan", "Roe, Ann B.", "Roe, Ann", "Wang, Jian", "Wang, Jian-Ping"]
    records = [f"AU X, X\nAF {name}" for name in full] + ["AU Shen, Y", "AU Roe, AB"]
    authors = read(write("a.txt", wos(*records))).corpus.metadata["authors"]
    full[3] = "Roe, Ann B."
    assert [name for (name,) in authors] == [*full, "Shen, Y", "Roe, Ann B."]


def test_a_name_that_holds_a_fraction_or_a_raised_digit_is_read(read, write):
    names = ["Roe, JÃ¼rgen", "Roe, Jo²"]  # A wrong encoding, and a footnote's mark.
    corpus = read(write("a.txt", wos(*(f"AU Roe, J\nAF {name}" for name in names)))).corpus
    assert corpus.metadata["authors"] == [[name] for name in names]


@pytest.mark.parametrize("full", ["", "Ardent, Kim (1); Birch, Lee M. (2)"])
def test_scopus_authors_with_leading_initials_are_read(read, write, full):
    table = "Authors,Author full names,Title,EID\n"
    table += f'"K., Ardent, Kim; L.M., Birch, Lee M.","{full}",Peat,2-s2.0-1\n'
    table += '"P., Corvo, Pia",,Bog,2-s2.0-2\n'
    authors = read(write("a.csv", table)).corpus.metadata["authors"]
    assert authors == [["Ardent, Kim", "Birch, Lee M."], ["Corvo, Pia"]]


@pytest.mark.parametrize(
    ("reference", "twice", "is_linked"),
    [
        ("Roe A.B., Li X., Phys. Tea Lett., 4, (2019)", False, True),
        ("Roe, A.B., (2019) Phys. Tea Lett., 4", False, True),
        ("Roe A.B., Li X., Phys. Tea Lett., 4, (2019)", True, False),
        ("Roe A.B., Poe X., Phys. Tea Lett., 4, (2019)", False, False),
        ("Roe A.B., Li X., Phys. Tea Lett., 5, (2019)", False, False),
        ("Roe A.B., Li X., J. Coffee, 4, (2019)", False, False),
        ("Roe A.B., Li X., Iron pans, Phys. Tea Lett., 4, (2019)", False, False),
    ],
)
def test_a_reference_with_no_page_means_the_one_record_that_fits(
    read, write, reference, twice, is_linked
):
    table = "Authors,Title,Year,Source title,Volume,Art. No.,References,EID\n"
    for n in range(1 + twice):
        table += f"Roe A.B.; Li X.,Kettle {n},2019,Physical Tea Letters,4,1440{n},,2-s2.0-1{n}\n"
    table += f'Tarn D.,Teapots,2021,Tea,6,,"{reference}",2-s2.0-2\n'
    assert read(write("a.csv", table)).links == (
        {("2-s2.0-2", "2-s2.0-10")} if is_linked else set()
    )


def test_a_paper_in_early_access_has_that_year(read, write):
    assert read(write("a.txt", wos("EY 2024", "EY 2020\nPY 2021"))).corpus.metadata["year"] == [
        2024,
        2021,
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_an_entry_inherits_from_its_crossref(read, write, order):
    entries = [
        "@proceedings{T, title={Tea Days}, year=2019}",
        "@misc{q, title={Pots}, crossref={t}}",
    ]
    corpus = read(write("a.bib", "\n".join(entries[::order]))).corpus
    row = corpus.ids.index("q")
    assert (corpus.metadata["year"][row], corpus.metadata["source"][row]) == (2019, "Tea Days")


@pytest.mark.parametrize(("day", "ids"), [(2, ["a"]), (16, ["a", "b"])])
def test_records_with_no_author_differ_by_their_dates(read, write, day, ids):
    title = "Heron v. Marsh County Water Board"
    rulings = [
        {"id": id_, "type": "legal_case", "title": title, "issued": {"date-parts": [[2009, 10, d]]}}
        for id_, d in (("a", 2), ("b", day))
    ]
    assert read(write("a.json", json.dumps(rulings))).ids == ids
