import json

import openpyxl
import pytest

from linktopics.reading.citations.work import clean_abstract
from tests.reading import writers
from tests.reading.writers import Paper

CITED = """PT J
AU van der Müller, JD
   Other, A
TI Sorting bees, wasps and ants: a long title
   that wraps
CR Nobody X, 1950, OLD BOOK
J9 J INSECT SCI
PY 2001
VL 12
BP 345
DI 10.5555/(SICI)1:2<3::AID>3.0.CO;2-X
UT WOS:1
ER
"""
DOI = "10.5555/(sici)1:2<3::aid>3.0.co;2-x"
TITLE = "Sorting bees, wasps and ants: a long title that wraps"
PROCEEDINGS = "Proceedings of the 9th International Conference on Insects"
SCOPUS_HEADER = [
    "Authors",
    "Title",
    "Year",
    "Source title",
    "Volume",
    "Page start",
    "References",
    "EID",
]


@pytest.mark.parametrize(
    ("reference", "method"),
    [
        (f"Wrong A, 1999, X, DOI {DOI.upper()}", "doi"),
        (f"Wrong A, 1999, X, DOI DOI {DOI}", "doi"),
        (f"Wrong A, 1999, X, DOI [10.5555/other, DOI {DOI}]", "doi"),
        (f"Wrong A, 1999, X, DOI [{DOI}, 10.5555/other]", "doi"),
        ("van der Muller JD, 2001, J INSECT SCI, V12, P345", "author_year_page"),
        ("VANDERMULLER J. D., 2001, J INSECT SCIENCE, V12, P345", "author_year_page"),
        ("van der Muller, JD, 2001, J INSECT SCI, V12, P345", "author_year_page"),
        ("van der Muller JD, 2001, J INSECT SCI, V12, P346", None),
        ("van der Muller JD, 2001, J INSECT SCI, V13, P345", None),
        ("van der Muller JD, 2002, J INSECT SCI, V12, P345", None),
        ("van der Mullers JD, 2001, J INSECT SCI, V12, P345", None),
        ("van der Muller JD, 2001, PHYS REV, V12, P345", None),
        ("van der Muller JD, 2001, J INSECT SCI, V12, P345, DOI 10.5555/another", None),
        ("[Anonymous], NO YEAR", None),
    ],
)
def test_a_web_of_science_reference_matches_by_doi_or_by_its_place(read, write, reference, method):
    citing = f"PT J\nTI Citing\nCR Early A, 1900, X\n   {reference}\nUT WOS:2\nER\n\nEF"
    result = read(write("savedrecs.txt", f"FN Clarivate\nVR 1.0\n{CITED}\n{citing}"))
    assert result.corpus.titles == [TITLE, "Citing"]
    assert result.links == ({("WOS:2", DOI)} if method else set())
    assert result.findings.references == 3
    assert result.findings.matched_references == ({method: 1} if method else {})


@pytest.mark.parametrize(
    ("references", "cited"),
    [
        (f"Müller, J., Other, A., {TITLE} (2001) J. Insect Sci., 12 (3), pp. 345-350", "1"),
        (f"Muller J., Other A., {TITLE.upper()}, J Insect Sci, (2002)", "1"),
        (f"Muller J.; Other A.; Third B., {TITLE}, J Insect Sci, 12, (2001)", "1"),
        ("Muller J., Sorting bees, wasps, and ants — a long-title that wraps?, (2001)", "1"),
        ("Müller, J., (2001) J. Insect Sci., 12, pp. 345-350", "1"),
        ("Rossi M., Ecology, Example Press, (1999)", "2"),
        ("Rossi M., Ecology, Example Press, (2010)", "3"),
        ("Rossi M., Ecology, Example Press, (2005)", None),
        ("Other A., On moths, Ecology, 4, pp. 1-9, (1999)", None),
        ("Rossi M., Ecology of moths, Example Press, (1999)", None),
        (
            (
                "Other A., On moths, Proceedings of the 9th "
                "International Conference on Insects, (2003)"
            ),
            None,
        ),
    ],
)
def test_a_scopus_reference_matches_by_a_title_that_author_and_year_bear_out(
    read, tmp_path, references, cited
):
    rows = [
        ["Müller J., Other A.", TITLE, 2001, "J Insect Sci", 12, 345, "", "2-s2.0-1"],
        ["Rossi, M.", "Ecology", 1999, "", "", "", "", "2-s2.0-2"],
        ["Rossi, M.", "Ecology", 2010, "", "", "", "", "2-s2.0-3"],
        [
            "[No author name available]",
            PROCEEDINGS,
            2003,
            "",
            "",
            "",
            "",
            "2-s2.0-4",
        ],
        [
            "Citer C.",
            "Citing",
            2020,
            "",
            "",
            "",
            f"Early A., First, (1900); {references}; Late Z., Last, (2019)",
            "2-s2.0-9",
        ],
    ]
    result = read(writers.write_rows(tmp_path / "scopus.csv", SCOPUS_HEADER, rows))
    assert result.links == ({("2-s2.0-9", f"2-s2.0-{cited}")} if cited else set())
    assert result.findings.references == 3


def test_a_reference_that_fits_two_records_matches_neither(read, write):
    twins = "".join(
        f"PT J\nAU Li, X\nTI Note {n}\nPY 2001\nVL 1\nBP 9\nUT WOS:{n}\nER\n" for n in (1, 2)
    )
    result = read(
        write("a.txt", f"{twins}PT J\nTI Citing\nCR Li X, 2001, J X, V1, P9\nUT WOS:3\nER\n")
    )
    assert len(result.ids) == 3 and result.links == set()
    assert (
        'Only 0 of 1 references match a record. The others are such as "Li X, 2001' in result.said
    )


@pytest.mark.parametrize(
    ("abstract", "text"),
    [
        ("[No abstract available]", ""),
        ("Bees sting. © 2019 Example Ltd. All rights reserved.", "Bees sting."),
        ("Bees sting. (C) 2001 Example Science B.V.", "Bees sting."),
        ("Bees sting. Copyright 2004 by the Society.", "Bees sting."),
        ("Bees sting. Crown Copyright © 2010 Published by Example.", "Bees sting."),
        ("© 2015 Example B.V. All rights reserved. Bees sting.", "Bees sting."),
        ("© 2015 The Authors.Bees sting.", "Bees sting."),
        ("Abstract <jats:p>CO<sub>2</sub> &amp; bees.</jats:p>", "CO2 & bees."),
        ("We ask (a) who, (b) why and (c) how copyright works.", None),
        ("Abstract algebra has x < y and y > z.", None),
    ],
)
def test_the_publishers_words_are_not_text(abstract, text):
    assert clean_abstract(abstract) == (abstract if text is None else text)


def test_overlapping_exports_of_several_databases_give_each_work_once(read, tmp_path):
    papers = [Paper(n, f"A study of insect number {n}", "bees", [(n + 1) % 6]) for n in range(6)]
    for number, writer in enumerate(
        [
            writers.wos_plain,
            writers.wos_tabs_utf16,
            writers.scopus_new,
            writers.ris,
            writers.openalex_json,
        ]
    ):
        (tmp_path / str(number)).mkdir()
        writer(tmp_path / str(number), papers[: 4 if number < 2 else 6])
    result = read(tmp_path)
    assert result.corpus.titles == [paper.title for paper in papers]
    assert result.weights == {(result.ids[n], result.ids[(n + 1) % 6]): 1 for n in range(6)}
    assert result.left_out == {"duplicate_records": 20}


@pytest.mark.parametrize("titles", [("BEES", "Bees"), ("Bees", "BEES")])
def test_a_merged_record_has_the_title_that_is_not_in_capitals(read, write, titles):
    export = "".join(f"PT J\nTI {title}\nUT WOS:1\nER\n" for title in titles)
    assert read(write("a.txt", export)).corpus.titles == ["Bees"]


def test_chapters_that_share_a_doi_stay_apart(read, write):
    chapters = "".join(f"PT B\nTI Chapter {n}\nDI 10.5555/book\nUT WOS:{n}\nER\n" for n in (1, 2))
    assert read(write("a.txt", chapters)).ids == ["10.5555/book", "WOS:2"]


def test_editorials_on_different_pages_stay_apart_and_their_repeats_merge(read, write):
    record = "TY  - JOUR\nAU  - Li, X\nTI  - Editorial\nPY  - 2001\nSP  - {}\nER  - \n"
    result = read(write("a.ris", "".join(map(record.format, [1, 90, 90, 1]))))
    assert result.ids == ["Li2001", "Li2001-2"]


def test_exports_joined_end_to_end_are_read(read, write):
    export = "\ufeffFN X\nVR 1.0\nPT J\nTI Bees\nUT WOS:{}\nER\n\nEF"
    assert read(write("all.txt", export.format(1) + export.format(2))).ids == ["WOS:1", "WOS:2"]


def test_the_excel_export_of_web_of_science_is_read(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(
        [
            "Authors",
            "Article Title",
            "Source Title",
            "Cited References",
            "Publication Year",
            "Volume",
            "Start Page",
            "UT (Unique WOS ID)",
        ]
    )
    book.active.append(["Li, X; Wu, Y", "Bees", "J", None, 2001, 1, 9, "WOS:1"])
    book.active.append(
        ["Wu, Y", "Ants", "J", "Old A, 1900, X; Li X, 2001, J, V1, P9", 2002, 2, 5, "WOS:2"]
    )
    book.save(tmp_path / "savedrecs.xlsx")
    assert read(tmp_path / "savedrecs.xlsx").links == {("WOS:2", "WOS:1")}


def test_an_openalex_abstract_is_rebuilt_in_order(read, write):
    index = {"bees": [1, 3], "sting": [2], "Big": [0], "far": [10**12]}
    work = {"id": "https://openalex.org/W7", "title": None, "abstract_inverted_index": index}
    corpus = read(write("work.json", json.dumps(work))).corpus
    assert (corpus.ids, corpus.texts) == (["W7"], ["Big bees sting bees far"])
    assert corpus.urls == ["https://openalex.org/W7"]


def test_an_export_without_references_says_how_to_get_links(read, write):
    result = read(write("works.csv", "id,display_name\nhttps://openalex.org/W1,Bees\n"))
    assert result.ids == ["W1"] and "list no references" in result.findings.concerns()[0]


def test_new_records_cite_a_fitted_models_records(read, write):
    work = {"id": "W2", "title": "Ants", "referenced_works": ["https://openalex.org/W1", "W9"]}
    result = read([work], known_ids=["W1"])
    assert result.corpus.outside_links == [("W2", "W1", 1)]
    citing = write("new.txt", "PT J\nTI Ants\nCR Li X, 2001, J, DOI 10.5555/ABC\nUT WOS:2\nER\n")
    assert read(citing, known_ids=["10.5555/abc"]).corpus.outside_links == [
        ("WOS:2", "10.5555/abc", 1)
    ]


def test_ris_takes_either_set_of_tags_and_wrapped_lines(read, write):
    content = (
        "Provider: Example\n\nTY  - JOUR\nT1  - Bees\nN2  - Honey\n"
        "and wax\nKW  - hive\nDO  - https://doi.org/10.5555/A\nER  -\n"
        "TY  - BOOK\nID  - ants99\nTI  - Ants\nCR  - Li X, 2001, J X, V1, DOI 10.5555/a\nER  - \n"
    )
    result = read(write("export.txt", content))
    assert result.bags[0] == {"bees": 1, "honey": 1, "wax": 1, "hive": 1}
    assert result.links == {("ants99", "10.5555/a")}


def test_bibtex_resolves_strings_accents_and_jabref_citations(read, write):
    content = r"""% Encoding: UTF-8
@string{bees = "Honey bees"}
@comment{ignored}
%@article{old, title = {Commented out}}
@Article{li2001, title = bees,
  abstract = "50% of {\"u}ber \emph{large hives} in Fran\c cais, $x$ \& a@b"}
@book{wu2002,
  Title = {{Ants} and {DNA}}, cites = {li2001,unknown},
}
@book{wu2002, title = {Wasps}, year = 2002}
"""
    result = read(write("library.bib", content))
    assert result.ids == ["li2001", "wu2002", "wu2002-2"]
    assert result.corpus.titles == ["Honey bees", "Ants and DNA", "Wasps"]
    assert result.corpus.texts[0].endswith("50% of über large hives in Français, x & a@b")
    assert result.links == {("wu2002", "li2001")}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.txt",
            f"FN X\nVR 1.0\n{CITED}PT J\nTI Cut",
            ", row 16: the record that starts here has no ER",
        ),
        (
            "a.ris",
            "TY  - JOUR\nTI  - One\nTY  - JOUR\nER  - \n",
            ", row 1: the record that starts here has no ER",
        ),
        ("a.ris", "Nothing here", ": it holds no records"),
        (
            "a.bib",
            "@book{a, title={A}}\n\n@book{b, title={B\n",
            ", row 3: this entry is not valid BibTeX",
        ),
        (
            "a.jsonl",
            '{"id": "W1", "abstract_inverted_index": {"a": 5}}',
            ", row 1: its abstract_inverted_index",
        ),
        (
            "a.jsonl",
            '{"id": "W1", "referenced_works": []}\n{"title": "x"}',
            ", row 2: this record has no OpenAlex",
        ),
    ],
)
def test_a_bad_export_is_refused_with_its_place(refusal, write, name, content, message):
    path = write(name, content)
    assert refusal(path).startswith(f"{path}{message}")
