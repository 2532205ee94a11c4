"""Columns of metadata are compared as people typed them, or not at all."""

import datetime
import random

import pytest

from linktopics import LinkTopicsError, read_corpus
from linktopics.corpus.conditions import matching
from linktopics.corpus.table import DocumentTable

DAY_FIRST = ["31/01/2019", "01/02/2024", "05/06/2023", "25/12/2018"]
MONTH_FIRST = ["1/31/19", "1/2/24", "5/6/23", "12/25/18"]
EITHER = ["01/02/2024", "05/06/2023", "03/03/2019"]
YEARS = [2011, 2013, None]

# A column's name and cells, a condition, and the rows that meet it or a part of the refusal.
CASES = [
    ("date", DAY_FIRST, ">=2023-01-01", [1, 2]),
    ("date", DAY_FIRST, "=2024-02", [1]),
    ("date", DAY_FIRST, "<=2023", [0, 2, 3]),
    ("date", DAY_FIRST, "<2023", [0, 3]),
    ("date", DAY_FIRST, ">2023", [1]),
    ("date", DAY_FIRST, "=31/01/2019", [0]),
    ("date", DAY_FIRST, ">=01/02/2023", "is not a date"),
    ("date", MONTH_FIRST, "=2024-01-02", [1]),
    ("date", EITHER, ">=2023-01-01", [0, 1]),
    ("date", EITHER, ">=2023-06-01", "05/06/2023. may mean 2023-06-05 or 2023-05-06"),
    ("date", ["31/01/2019", "01/31/2019", "01/02/2019"], ">=2019-02", "01/02/2019. may mean"),
    ("date", ["2023", "2024-05-01"], ">=2023-01-01", [0, 1]),
    ("date", ["2023", "2024-05-01"], ">=2023-06-01", "2023. is less precise"),
    ("date", ["2020-01-01", "soon", "2024-01-01"], ">=2023", "soon. is not a date"),
    ("date", ["2020-01-01", "soon", "2024-01-01"], "=soon", [1]),
    ("date", [45292, 43466.5], ">=2024-01-01", [0]),
    ("due", ["Mar 3, 2021", "3rd April 2020", "1. März 2022", "31-Jan-24"], ">2021-03-03", [2, 3]),
    ("seen", ["2024-01-31T23:59:00+01:00", "2024-02-01 9:05 am"], "<=2024-01-31", [0]),
    ("seen", ["2024-01-31T23:59:00Z", "2024-02-01 9:05 pm"], ">2024-02-01T21:00", [1]),
    ("start", ["9:30", "4:10 PM", "12:15 am"], ">=9:00", [0, 1]),
    ("views", ["5", "900", "1,200", "25"], ">=100", [1, 2]),
    ("views", ["5", "900", "1,200", "n/a"], "=1,200", [2]),
    ("views", ["5", "900", "1.200"], ">=1000", [2]),
    ("views", ["5", "900", "1.234"], ">=100", "1.234. may mean 1.234 or 1234"),
    ("views", ["1.200,5", "1,200", "1 300"], ">=1000", [0, 2]),
    ("views", ["5", "many", "7"], ">=6", "many. is not a number"),
    ("views", ["few", "many", "7"], ">=6", "few. is not a number"),
    ("price", ["$1,200.50", "$90", "-$3"], ">100", [0]),
    ("price", ["$120", "€90", "$3"], ">100", "€90. is not a number"),
    ("share", ["9%", "12,5 %", "100%"], ">=10%", [1, 2]),
    ("share", ["9%", "12,5 %", "100%"], ">=0.1", "is not a percentage"),
    ("done", ["Yes", "no", True, None], "=true", [0, 2]),
    ("done", [True, False, None], "!=yes", [1, 2]),
    ("done", [True, False], "=maybe", "is not yes or no"),
    ("year", YEARS, "=2012-2014", "give two conditions"),
    ("year", YEARS, ">=abc", "abc. is not a number"),
    ("year", YEARS, "=2012", []),
    ("year", YEARS, "=201?", [0, 1]),
    ("name", ["Ash", "Élm", "oak"], ">=e", [1, 2]),
    ("tags", [["2020", "2021"], ["bees"], None], "=BEES", [1]),
]


def table_of(name, cells):
    ids = [f"d{row}" for row in range(len(cells))]
    return DocumentTable(ids, ids, metadata={name: cells})


@pytest.mark.parametrize(("name", "cells", "condition", "expected"), CASES)
def test_cells_stored_as_written_are_compared_by_meaning_or_refused(
    name, cells, condition, expected
):
    if isinstance(expected, str):
        with pytest.raises(LinkTopicsError, match=expected):
            matching(table_of(name, cells), name + condition)
    else:
        assert matching(table_of(name, cells), name + condition).nonzero()[0].tolist() == expected


def metadata_of_table(tmp_path, name, cells, separator=","):
    rows = [("text", name), *(("bees and clover", f'"{cell}"') for cell in cells)]
    (path := tmp_path / "docs.csv").write_text("\n".join(map(separator.join, rows)), "utf-8")
    return read_corpus(path).metadata


def metadata_of_notes(tmp_path, name, cells):
    for row, cell in enumerate(cells):
        (tmp_path / f"{row:02}.md").write_text(f"---\n{name}: '{cell}'\n---\nbees", "utf-8")
    return read_corpus(tmp_path).metadata


@pytest.mark.parametrize("metadata_of", [metadata_of_table, metadata_of_notes])
@pytest.mark.parametrize(
    "style",
    [
        lambda day: f"{day:%d/%m/%Y}",
        lambda day: f"{day.month}/{day.day}/{day:%y}",
        lambda day: f"{day:%d.%m.%y}",
        lambda day: f"{day:%d-%b-%y}",
        lambda day: f"{day:%A, %B} {day.day}th {day.year}",
        lambda day: f"{day:%Y%m%d}",
        lambda day: f"{day.year}年{day.month}月{day.day}日",
        lambda day: f"[[{day}]]",
        lambda day: (day - datetime.date(1899, 12, 30)).days,
        lambda day: (day - datetime.date(1970, 1, 1)).days * 86_400_000,
    ],
)
def test_dates_in_any_style_are_read_as_iso_dates_and_give_years(tmp_path, metadata_of, style):
    draws = random.Random(0).sample(range(15_000), 20)
    days = [datetime.date(1985, 1, 1) + datetime.timedelta(draw) for draw in draws]
    metadata = metadata_of(tmp_path, "date created", map(style, days))
    assert metadata["date created"] == list(map(str, days))
    assert metadata["year"] == [day.year for day in days]


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["5", "1,200"], ",", [5, 1200]),
        (["1.200,5", "7"], ";", [1200.5, 7.0]),
        (["5", "1.200"], ";", [5, 1200]),
        (["1.234", "2.345"], ",", [1.234, 2.345]),
        (["yes", "No", "-"], ",", [True, False, None]),
        (["1.234", "2.345"], ";", None),
        (["1,234", "2,345"], ";", None),
        (["5", "1.200"], ",", None),
        (["no", "no"], ",", None),
        (["007", "12"], ",", None),
        (["+44 123 456", "+1 555 010"], ",", None),
        (["1.2.10", "13.1.24"], ",", None),
        (EITHER, ",", None),
        (["31 Jan 2024 10:00 +0100"], ",", None),
    ],
)
def test_a_column_is_converted_only_where_that_is_certain_and_loses_nothing(
    tmp_path, cells, separator, expected
):
    assert metadata_of_table(tmp_path, "value", cells, separator)["value"] == (expected or cells)


def test_dates_whose_order_is_unknown_still_give_their_years(tmp_path):
    assert metadata_of_table(tmp_path, "date", ["1/2/24", "5/6/99"])["year"] == [2024, 1999]


def test_the_day_of_the_last_change_is_not_a_notes_year(tmp_path):
    assert "year" not in metadata_of_notes(tmp_path, "last-modified", ["2023-01-31"])
