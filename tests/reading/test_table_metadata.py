import pytest
from hypothesis import given
from hypothesis import strategies as st

from linktopics import LinkTopicModel, load, read_corpus
from linktopics.files.cells import as_list

TABLE = """id,title,text,links,Date,Author,Journal,Tags,Times Cited,DOI,room,score,open,$array
a,Bees,bees fly,b,2019-04-02,"Smith, Jo; Doe, Al",Apis,"x, y","1,200",https://doi.org/10.1/A,007,1.5,TRUE,1
b,Wax,wax melts,,3 May 2021,"Jo Smith, Al Doe",,x,0,,12,2,false,NA
c,Ants,ants dig,,,"van Berg, J. A.",Formica,,,doi:10.1/c,,,,3
"""
METADATA = {
    "year": [2019, 2021, None],
    "authors": [["Smith, Jo", "Doe, Al"], ["Jo Smith", "Al Doe"], ["van Berg, J. A."]],
    "source": ["Apis", None, "Formica"],
    "cited_by": [1200, 0, None],
    "doi": ["10.1/a", None, "10.1/c"],
    "tags": [["x", "y"], ["x"], None],
    "Date": ["2019-04-02", "2021-05-03", None],
    "room": ["007", "12", None],
    "score": [1.5, 2.0, None],
    "open": [True, False, None],
    "$array": [1, None, 3],
}


def test_other_columns_become_metadata_and_are_not_counted(read, write):
    result = read(write("docs.csv", TABLE))
    assert result.corpus.metadata == METADATA
    assert result.words == {"bees", "fly", "wax", "melts", "ants", "dig"}
    assert result.corpus.links.nnz == 1 and not result.findings.concerns()


def test_a_cell_that_does_not_fit_a_known_name_is_kept(read, write):
    result = read(write("docs.csv", "id,text,year\na,bees,2001\nb,wax,in press\n"))
    assert result.corpus.metadata == {"year": [2001, None], "year as written": ["2001", "in press"]}


@pytest.mark.parametrize("heading", ["Published Year", "year_published", "Year of publication"])
def test_a_year_of_publication_is_the_year(read, write, heading):
    result = read(write("docs.csv", f"id,text,{heading}\na,bees,2001\n"))
    assert result.corpus.metadata == {"year": [2001]}


def test_tables_with_different_columns_are_joined(read, write):
    first = write("a.csv", "id,text,shelf,shelf\na,bees,1,2\n")
    second = write("b.jsonl", '{"id": "b", "text": "wax", "authors": [{"name": "Jo"}], "k": [1]}')
    assert read([first, second]).corpus.metadata == {
        "shelf": [1, None],
        "shelf (2)": [2, None],
        "authors": [None, ["Jo"]],
        "k": [None, ["1"]],
    }


def test_a_second_text_is_not_carried_into_the_model(read, write):
    result = read(write("docs.csv", f"id,text,draft\na,bees,{'word ' * 300}\n"))
    assert result.corpus.metadata == {} and "too long for metadata" in str(result.findings.notes)


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
def test_metadata_follows_its_documents_through_a_file_and_an_update(cli, write, tmp_path):
    corpus, path = read_corpus(docs := write("docs.csv", TABLE)), tmp_path / "m.ltm"
    assert corpus.summary() == cli("inspect", docs, "--json").json
    LinkTopicModel(1, n_sweeps=2, ranker=False).fit(corpus).save(path)
    assert load(path).metadata_ == METADATA
    more = write("more.csv", "id,text,year,shelf\nd,bees,1999,top\nb,wax melts,2022,\n")
    assert cli("update", path, more, "--remove", "a", "--sweeps", 1).code == 0
    model = load(path)
    assert model.ids_ == ["b", "c", "d"] and "tags" not in model.metadata_
    assert model.metadata_["year"] == [2022, None, 1999]
    documents = cli("topics", path, "--json").json["topics"][0]["documents"]
    assert {"year": 1999, "shelf": "top"} in [document["metadata"] for document in documents]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("inner", ",;\t|")
@pytest.mark.parametrize("quote", ['"', ""])
def test_text_in_a_cell_never_decides_the_separator(read, write, separator, inner, quote):
    quote = '"' if separator == inner else quote
    text = f" {inner} ".join(["Jobs", "Title", "Description", "Text", "ID", "done"])
    text += f"\n{text}" * len(quote)
    rows = [("id", "text"), ("1", f"{quote}{text}{quote}"), ("2", "Bees fly."), ("3", "Wax.")]
    result = read(write("docs.csv", "\n".join(map(separator.join, rows))))
    assert result.corpus.texts == [text, "Bees fly.", "Wax."]


@given(st.lists(st.text('ab ,"\\[]\n\0é', max_size=4), max_size=4))
def test_a_list_of_texts_is_read_back_from_what_python_prints(items):
    assert as_list(repr(items)) == items
