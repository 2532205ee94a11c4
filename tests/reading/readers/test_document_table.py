import json
import sys
import zipfile

import networkx
import openpyxl
import pandas
import pytest

from linktopics.files import limits

CLEAN = (
    'id,title,text,links\n007,Bees,"honey, wax",NA\nNA,Ants,nest,2101.10; 007\n2101.10,Empty,,\n'
)
FRAME = pandas.DataFrame({"id": [12, 13], "text": ["honey wax", "nest"], "links": [[13], []]})


def assert_is_clean(result):
    assert result.ids == ["007", "NA", "2101.10"]
    assert result.corpus.titles == ["Bees", "Ants", "Empty"]
    assert result.bags == [{"bees": 1, "honey": 1, "wax": 1}, {"ants": 1, "nest": 1}, {"empty": 1}]
    assert result.links == {("007", "NA"), ("NA", "007"), ("NA", "2101.10")}


def assert_is_frame(result):
    assert (result.ids, result.links) == (["12", "13"], {("12", "13")})
    assert result.bags == [{"honey": 1, "wax": 1}, {"nest": 1}]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "My export,,,\nTitle:,Insects\n\n" + CLEAN + ",,,\n   \n",
        "sep=,\n" + CLEAN,
        "```csv\n" + CLEAN + "```\n",
        CLEAN + "Total,,,\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", ", ").replace('" ', '"').replace('wax"', 'wax" '),
        (
            'Cites;Abstract ;Name;Doc ID\nNA;"honey;\nwax";Bees;007\n'
            "\"['2101.10', '007']\";nest;Ants;NA\n;;Empty;2101.10"
        ),
        (
            'id\ttitle\ttext\tlinks\n007\tBees\t"honey wax\tNA\n'
            'NA\tAnts\t"nest"\t2101.10|007\n2101.10\tEmpty\t\t\n'
        ),
        "id|title|body|links\n007|Bees|honey, wax|Ants\nNA|Ants|nest|2101.10 007\n2101.10|Empty\n",
        '// Insects\n[{"id": "007", "title": "Bees", "text": ["honey", "wax"], "links": "NA"},\n'
        '{"id": "NA", "title": "Ants", "text": "nest", "links": [2101.10, {"id": "007"}]},\n'
        '{"id": 2101.10, "title": "Empty", "text": null},\n]',
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, write, content):
    assert_is_clean(read(write("docs.csv", content)))


def test_a_cell_of_200_000_characters_is_read(read, write):
    assert read(write("docs.csv", f'id,text\na,"{"word " * 40_000}"\n')).bags == [{"word": 40_000}]


def test_ids_that_a_spreadsheet_made_decimal_are_whole_but_versions_are_not(read, write):
    assert read(write("a.csv", "id,text\n12.0,apple\n13.0,pear\n")).ids == ["12", "13"]
    assert read(write("b.csv", "id,text\n1.0,apple\n1.1,pear\n")).ids == ["1.0", "1.1"]


def test_columns_can_be_named(read, write):
    path = write("docs.csv", "Nr,Kopf,A,B,text,Siehe\nx,Bees,honey,wax,unused,y\ny,Ants,nest,,,\n")
    result = read(
        path, id_column="nr", title_column="Kopf", text_column=["A", "B"], links_column="Siehe"
    )
    assert result.links == {("x", "y")} and result.bags[0] == {"bees": 1, "honey": 1, "wax": 1}


def test_a_table_without_ids_is_numbered_and_one_column_keeps_its_commas(read, write):
    result = read(write("docs.csv", "text\nhoney, wax\nnest, queen\n"))
    assert result.ids == ["0", "1"] and result.bags[1] == {"nest": 1, "queen": 1}


def test_the_one_column_of_prose_is_taken_for_the_text_with_a_warning(read, write):
    result = read(write("docs.csv", "id,year,remarks\na,1999,bees make honey and wax\n"))
    assert "honey" in result.words and 'took "remarks"' in result.findings.concerns()[0]


def test_a_column_named_link_is_an_address_or_an_id(read, write):
    assert read(write("a.csv", "id,text,link\na,oak,b\nb,elm,\n")).links == {("a", "b")}
    result = read(
        write("b.csv", "id,text,link\na,oak,https://example.org/\nb,elm,javascript:go()\n")
    )
    assert result.corpus.urls == ["https://example.org/", ""]


def test_commas_in_a_cell_of_numbers_separate_ids_if_those_exist(read):
    def targets(ids):
        rows = [{"id": id_, "text": "oak"} for id_ in ids]
        return {target for _, target in read([*rows, {"id": "a", "links": "1,200"}]).links}

    assert targets([1, 200, 1200]) == {"1", "200"} and targets([1, 1200]) == {"1200"}


def test_a_count_of_citations_is_not_links(read, write):
    assert read(write("docs.csv", "id,text,citations\n1,apple,2\n2,pear,1\n")).links == set()


def test_a_key_that_only_a_late_record_has_is_read(read, write):
    lines = [json.dumps({"id": n, "text": "apple"}) for n in range(3000)]
    lines.append('{"id": "last", "text": "pear", "links": [5]}')
    assert read(write("docs.jsonl", "\n".join(lines))).links == {("last", "5")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\na,x\nb,y\na,z\n", ', row 4: the id "a" is also that of row 2. Remove'),
        ("id,text\na,x\n,y\n", ', row 3: it has no id in the column "id". Give'),
        ("id,year\na,1999\n", ': cannot tell which column holds the text among "id", "year".'),
        ("id,left,right\na,w w w w,x x x x\n", ": cannot tell which column holds the text"),
        ("id,text,Text\na,x,y\n", ': two columns are named "text". Rename'),
        ("id,text\na,one, two\n", ", row 2: it has 3 cells, but row 1 has 2. Put quotes"),
        ('id,text\na,"open\nb,"closed"\nc,z\n', ", row 2: a quote opens a cell and is not closed"),
        ('id,text\na,x\nb,"cut sh', ", row 3: a quote opens a cell and is not closed"),
        (
            "a,bees make honey and wax\nb,ants dig nests in soil\n",
            ": its first row is not a header.",
        ),
        ('{"id": 1, "text": "x"}\n{"id": 2, "text": x}\n', ", row 2: this is not valid JSON"),
        ('[{"id": 1, "text": "x"},\n', ", row 2: it ends before its closing ]"),
        ('[{"id": 1, "text": "x"},\n7]', ", row 2: this value is not a record"),
    ],
)
def test_a_bad_table_is_refused_with_its_place_and_cause(refusal, write, content, message):
    path = write("docs.csv", content)
    assert refusal(path).startswith(f"{path}{message}")


def test_a_named_column_that_is_missing_is_refused_with_those_that_exist(refusal, write):
    assert 'no column "body". Use one of "id", "title"' in refusal(
        write("a.csv", CLEAN), text_column="body"
    )


def test_an_id_repeated_across_files_names_both(refusal, write):
    first, second = write("a.csv", CLEAN), write("b.jsonl", '{"id": "NA", "text": "x"}')
    assert refusal([first, second]).startswith(
        f'{second}, row 1: the id "NA" is also that of {first}, row 3'
    )


@pytest.mark.parametrize("orient", ["records", "columns", "split", "index", "table"])
def test_json_in_the_layouts_of_pandas_is_read(read, write, orient):
    assert_is_frame(read(write("docs.json", FRAME.to_json(orient=orient))))


def test_frames_and_what_pandas_saves_are_read(read, tmp_path):
    FRAME.to_csv(tmp_path / "docs.csv")
    FRAME.set_index("id").to_parquet(tmp_path / "docs.parquet")
    frames = [FRAME, FRAME.set_index("id"), FRAME.astype({"id": float}), FRAME.to_dict("list")]
    for docs in [*frames, *tmp_path.iterdir()]:
        assert_is_frame(read(docs))


def test_missing_values_in_a_frame_are_empty(read):
    frame = pandas.DataFrame(
        {"text": ["apple", None], "title": [float("nan"), pandas.NA]}, ["x", "y"]
    )
    result = read(frame.convert_dtypes())
    assert result.bags == [{"apple": 1}, {}] and result.corpus.titles == ["x", "y"]


def test_a_graph_gives_documents_and_links_in_memory_and_as_json(read, write):
    graph = networkx.DiGraph([(12, 13)])
    networkx.set_node_attributes(graph, {12: "honey wax", 13: "nest"}, "text")
    assert_is_frame(read(graph))
    data = networkx.node_link_data(graph, edges="edges")
    for order in (["nodes", "edges"], ["edges", "nodes"], list(data)):
        assert_is_frame(read(write("graph.json", json.dumps({key: data[key] for key in order}))))


def test_something_that_is_no_table_is_refused(refusal):
    assert "docs cannot be read from this int" in refusal(7)
    assert "docs is empty" in refusal([])
    assert "no such file" in refusal(["my notes.csv", "more notes.csv"])


def test_a_list_of_texts_is_read(read):
    texts = ["Bees make honey.", "Ants dig nests.", "Wasps"]
    assert read(texts).corpus.texts == texts


def test_parquet_that_starts_with_readable_text_is_not_taken_for_csv(read, tmp_path):
    frame = pandas.DataFrame({"text": ["honey, wax\n" * 9000]})
    frame.to_parquet(tmp_path / "docs.parquet", compression=None)
    assert read(tmp_path / "docs.parquet").bags == [{"honey": 9000, "wax": 9000}]


def test_parquet_without_pyarrow_says_what_to_install(refusal, tmp_path, monkeypatch):
    FRAME.to_parquet(tmp_path / "docs.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install pyarrow" in refusal(tmp_path / "docs.parquet")


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheets = {
        "Insects": [
            ["Insects of 2020"],
            [],
            [None, "ID", "Text"],
            [None, 12.0, "honey_x000D_wax"],
            [],
            [None, 7, "nest"],
        ],
        "Plants": [["id", "text"], [12, "oak"], ["007", "elm"]],
        "Links": [["source", "target"], [12, "007"]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book["Insects"]["B6"].number_format = "000"
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def test_a_number_shown_with_trailing_zeros_keeps_them_as_an_id(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "text"], [2101.1, "oak"], [12.0, "elm"], [1.125, "ash"]):
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).number_format = "0.00"
    book.save(tmp_path / "book.xlsx")
    assert read(tmp_path / "book.xlsx").ids == ["2101.10", "12", "1.125"]


def test_a_workbook_gives_its_sheet_of_documents_and_its_sheet_of_links(read, workbook):
    for result in (read(workbook), read(workbook, workbook)):
        assert result.bags == [{"honey": 1, "wax": 1}, {"nest": 1}]
        assert result.links == {("12", "007")} and result.left_out == {"sheets": 2}


def test_a_sheet_can_be_named(read, refusal, workbook):
    assert read(workbook, sheet="plants").words == {"oak", "elm"}
    assert '"Insects", "Plants"' in refusal(workbook, sheet="Birds")


def test_a_workbook_that_expands_past_the_limit_is_refused(refusal, workbook, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FROM_BYTES", 2**20)
    with zipfile.ZipFile(workbook, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(2**25))
    assert "holds more than" in refusal(workbook)
