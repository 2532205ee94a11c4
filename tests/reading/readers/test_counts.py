import pandas
import pytest

BAGS = [{"the": 2, "Plum": 1}, {}, {"7": 5}]
VOCAB = "the\n7\nPlum\nunused\n"


@pytest.mark.parametrize(
    "content",
    [
        "2 0:2 2:1\n0\n1 1:5\n",
        "3 0:2 2:1\n0\n5 1:5",
        "2\t2:1  0:2.0 \r\n \r\n0\r\n2 1:3 1:2\r\n\r\n",
    ],
    ids=["distinct words first", "tokens first", "untidy"],
)
def test_ldac_is_read_whole_with_the_files_beside_it(read, write, content):
    write("vocab.txt", VOCAB), write("titles.txt", "One\n\nThree\n")
    result = read(write("counts.dat", content))
    assert result.bags == BAGS and result.corpus.vocabulary == VOCAB.split()
    assert (result.ids, result.corpus.titles) == (["0", "1", "2"], ["One", "1", "Three"])
    assert "vocab.txt" in result.said and "titles.txt" in result.said


def test_a_given_vocabulary_beats_the_one_beside_the_counts(read, write):
    write("vocab.txt", VOCAB)
    assert read(write("a.ldac", "1 0:1"), vocab=write("mine.txt", "oak\n")).words == {"oak"}


def test_counts_without_a_vocabulary_have_numbered_words(read, write):
    assert read(write("a.ldac", "1 1:3")).corpus.vocabulary == ["word0", "word1"]


def test_counts_are_pruned_when_the_user_asks(read, write):
    write("vocab.txt", VOCAB)
    assert read(write("a.ldac", "3 0:1 1:1 2:1"), language="en", min_documents=1).words == {
        "7",
        "Plum",
    }


def test_titles_that_do_not_fit_are_left_out(read, write):
    write("titles.txt", "One\nTwo\n")
    result = read(write("a.ldac", "1 0:1"))
    assert result.corpus.titles == ["0"] and "2 titles for 1 documents" in result.said


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 0:1.5", 'row 2: "0:1.5" is not LDA-C'),
        ("1 0:-1", 'row 2: "0:-1" is not LDA-C'),
        ("0:1 1:1", 'row 2: "0:1" is not LDA-C'),
        ("7 0:1 1:1", "row 2: it starts with 7, but has 2 words and 2 tokens"),
        ("1 999999999:1", "row 2: a word number is over 10,000,000"),
        ("1 9:1", "vocab.txt: it has 4 words"),
    ],
)
def test_bad_ldac_is_refused_with_its_row(refusal, write, line, cause):
    write("vocab.txt", VOCAB)
    assert cause in refusal(write("a.ldac", f"1 0:1\n{line}\n"))


def test_linqs_files_are_joined_and_links_run_from_the_citing_page(read, folder):
    root = folder(
        {
            "b.content": "z\t0\t1\tcourse\n",
            "b.cites": "x z\n",
            "a.content": "x\t1\t0\tstaff\ny\t1\t1\tstaff\n",
            "a.cites": "x\ty\n",
        }
    )
    result = read(root)
    assert result.ids == ["x", "y", "z"] and result.links == {("y", "x"), ("z", "x")}
    assert result.corpus.counts.toarray().tolist() == [[1, 0], [1, 1], [0, 1]]
    assert read(root / "a.content", root / "a.cites").weights == {("y", "x"): 1}


def test_a_ragged_linqs_line_is_refused(refusal, write):
    assert "row 2: it has 3 fields, not 4" in refusal(
        write("a.content", "x 1 0 staff\ny 1 staff\n")
    )


@pytest.mark.parametrize(
    "content",
    [
        "sample,text,Title,OTU.3\ns1,2,0,1\ns2,0,,1200\n",
        'Counts by sample\n\n,text,Title,OTU.3,\ns1,2.0,0,1,\ns2,0,0,"1,200",\nTotal,2,0,1201,\n',
        "text;Title;OTU.3;id\n2;0;1;s1\n0;0;1200;s2\n",
        "text\tTitle\tOTU.3\ns1\t2\t0\t1\ns2\t0\t0\t1200\n",
        "document,term,count\ns1,text,2\ns1,Title,0\ns2,OTU.3,1200\ns1,OTU.3,1\n",
    ],
    ids=["plain", "decorated", "id last", "R's row names", "long"],
)
def test_a_table_of_counts_is_read_whatever_its_words_are(read, write, content):
    result = read(write("counts.csv", content))
    assert result.ids == ["s1", "s2"] and result.corpus.vocabulary == ["text", "Title", "OTU.3"]
    assert result.corpus.counts.toarray().tolist() == [[2, 0, 1], [0, 0, 1200]]
    assert result.corpus.tokeniser.split("OTU.3 Title") == ["OTU.3", "Title"]


@pytest.mark.parametrize(
    "content",
    [
        "basket,item,quantity\n1,whole milk,2\n1,eggs,1\n2,eggs,1\n",
        "Order ID,Product\n1,whole milk\n1,eggs\n1,whole milk\n2,eggs\n",
    ],
)
def test_baskets_are_read(read, write, content):
    assert read(write("baskets.csv", content)).bags == [{"whole milk": 2, "eggs": 1}, {"eggs": 1}]


def test_a_frame_of_counts_is_read(read):
    assert read(pandas.DataFrame({"oak": [1, 0], "elm": [2, 3]})).bags == [
        {"oak": 1, "elm": 2},
        {"elm": 3},
    ]


@pytest.mark.parametrize("cell", ["0.25", "-1", "n/a"])
def test_a_cell_that_is_no_count_is_refused_with_its_row(refusal, write, cell):
    path = write("counts.csv", f"id,oak,elm,ash\na,1,2,3\nb,1,{cell},3\nc,0,0,1\n")
    assert refusal(path).startswith(f'{path}, row 3: the count "{cell}" is')
