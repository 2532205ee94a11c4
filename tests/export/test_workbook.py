import time
import zipfile

import openpyxl
import pandas as pd
import pytest

from linktopics import LinkTopicsError, LinkTopicsWarning, export_files, to_frame
from linktopics.output import spreadsheets
from linktopics.output.spreadsheets import OutputTable, write_workbook
from tests.small_models import small_model


def written(path, *cells):
    write_workbook(path, {"one": OutputTable(["cell"], [[cell] for cell in cells])})
    return [row[0] for row in openpyxl.load_workbook(path)["one"].iter_rows(min_row=2)]


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
def test_each_sheet_equals_its_frame(cli, tmp_path):
    (model := small_model("directed")).save(path := tmp_path / "m.ltm")
    (file,) = cli("export", path, "-o", tmp_path, "--only", "xlsx", "--json").json["files"]
    sheets = pd.read_excel(file, sheet_name=None, keep_default_na=False)
    assert list(sheets) == ["topics", "documents", "communities", "suggestions"]
    for name, sheet in sheets.items():
        blanked = to_frame(model, name).fillna("")  # What is unknown is an empty cell.
        pd.testing.assert_frame_equal(sheet, blanked, check_dtype=False)


def test_text_is_typed_as_text_and_is_unchanged(tmp_path):
    texts = ["=1+1", "{=A1}", "007", "naïve 文書 😀", " a\nb ", "#N/A", "https://a.b", "<r><x></r>"]
    cells = written(tmp_path / "t.xlsx", *texts, 10**17 + 1, -2, 0.5, True)
    assert [cell.value for cell in cells] == [*texts, "100000000000000001", -2, 0.5, True]
    assert "".join(cell.data_type for cell in cells) == "s" * 9 + "nnb"
    assert not any(cell.hyperlink for cell in cells)


def test_each_of_excels_limits_is_met_aloud(tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheets, "_MOST_ROWS", 3)
    with pytest.warns(LinkTopicsWarning) as warnings:
        long, odd = written(path := tmp_path / "t.xlsx", "a" + "😀" * 20_000, "\x1b\ud800", 3, 4, 5)
    assert (long.value, odd.value) == ("a" + "😀" * 16_382 + "…", "\\x1b\\ud800")
    assert [str(one.message).rpartition(": ")[2] for one in warnings] == ["1.", "1.", "2."]
    book = openpyxl.load_workbook(path)
    assert [*book["one 2"].values, *book["one 3"].values] == [
        ("cell",),
        (3,),
        (4,),
        ("cell",),
        (5,),
    ]
    with pytest.raises(LinkTopicsError, match="16,385 columns"):
        write_workbook(path, {"wide": OutputTable(["a"] * 16_385, [])})


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
def test_a_workbook_is_the_same_each_time_and_ours_until_it_is_edited(tmp_path):
    def export():
        return export_files(small_model("one topic"), tmp_path, only="xlsx", overwrite=True)[0]

    first = (path := export()).read_bytes()
    assert export().read_bytes() == first and list(tmp_path.iterdir()) == [path]
    with zipfile.ZipFile(path) as archive:
        assert {member.date_time[0] for member in archive.infolist()} == {1980}
        assert time.strftime("%Y-").encode() not in archive.read("docProps/core.xml")
    openpyxl.load_workbook(path).save(path)
    with pytest.raises(LinkTopicsError, match="not an export"):
        export()
