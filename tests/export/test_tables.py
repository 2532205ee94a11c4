import csv

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from linktopics.output.spreadsheets import write_csv


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_text_and_numbers_come_back_as_they_were(tmp_path):
    write_csv(tmp_path / "t.csv", ["a", "b", "c"], [['café, "x"\ny', np.float64(-0.25), None]])
    assert read(tmp_path / "t.csv") == [["a", "b", "c"], ['café, "x"\ny', "-0.25", ""]]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@sum", " =1", "\tx"])
def test_a_formula_stays_text(tmp_path, text):
    write_csv(tmp_path / "t.csv", [text], [[text]])
    assert read(tmp_path / "t.csv") == [[f"'{text}"]] * 2


def test_a_failure_halfway_leaves_the_earlier_file(tmp_path):
    write_csv(tmp_path / "t.csv", ["old"], [])
    with pytest.raises(ZeroDivisionError):
        write_csv(tmp_path / "t.csv", ["new"], ([1 / n] for n in (1, 0)))
    assert [read(path) for path in tmp_path.iterdir()] == [[["old"]]]


@given(st.lists(st.text(st.sampled_from('=-@a ;|\t\r\n",'), max_size=8), min_size=1, max_size=3))
@example(["a;=1+1", 'a;"=1+1"', "a\n=1+1", "a\t@b"])
@settings(max_examples=150)
def test_no_separator_makes_a_formula(tmp_path_factory, cells):
    write_csv(path := tmp_path_factory.getbasetemp() / "t.csv", ["id"], [cells, cells])
    with path.open(encoding="utf-8", newline="") as file:
        lines = file.readlines()
    path.unlink()
    for separator in ",;\t|":
        found = (cell for row in csv.reader(lines, delimiter=separator) for cell in row)
        assert not [cell for cell in found if cell.lstrip().startswith(("=", "-", "@"))]


def test_ordinary_cells_are_plain_utf_8(tmp_path):
    write_csv(tmp_path / "t.csv", ["a"], [["é; b-c; x=1", "a, -b", -1]])
    assert (tmp_path / "t.csv").read_bytes() == 'a\r\né; b-c; x=1,"a, -b",-1\r\n'.encode()
