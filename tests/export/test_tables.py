import csv

import numpy as np
import pytest

from linktopics.export.tables import write_csv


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
