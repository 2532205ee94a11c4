import gzip
import warnings

import networkx
import pandas
import pytest
from scipy import sparse

from linktopics import LinkTopicsError, LinkTopicsWarning, read_corpus

DOCS = {"a": "apple", "b": "banana", "12": "cherry"}


@pytest.mark.parametrize(
    "content",
    [
        "source,target,weight\na,b,1200\nb,12,\n",
        "Weight;To;From\r\n1 200;b;a\r\n1,0;12;b\r\n;;\r\n",
        'Links of my notes\n\nciting, cited, count\na, b, "1,200"\nb, 12, １\n',
        "a\tb\t1.2e3\nb\t12\t1\n",
        "# From a tool\n% with comments, too\na   b 1200\nb 12 1\n",
        "# Nodes: 3\n# FromNodeId\tToNodeId\tWeight\na\tb\t1200\nb\t12\t1\n",
        "a b {'weight': 1200}\nb 12 {}\n",
        '{"source": "a", "target": "b", "weight": 1200.0}\n{"source": "b", "target": 12.0}\n',
        '[["a", "b", 1200], ["b", 12]]',
        gzip.compress(b"a,b,1200\nb,12,1", mtime=0),
    ],
)
def test_edge_lists_in_their_usual_shapes_give_the_same_links(read, write, content):
    result = read(DOCS, write("links.txt", content))
    assert result.weights == {("a", "b"): 1200, ("b", "12"): 1}
    assert not result.findings.concerns()


@pytest.mark.parametrize(
    "links",
    [
        [("a", "b", 3), ("b", 12)],
        [{"source": "a", "target": "b", "weight": 3}, {"source": "b", "target": 12.0}],
        pandas.DataFrame({"from": ["a", "b"], "to": ["b", "12"], "weight": [3, None]}),
        networkx.DiGraph([("a", "b", {"weight": 3}), ("b", 12)]),
        sparse.csr_array([[0, 3, 0], [0, 0, 1], [0, 0, 0]]),
    ],
)
def test_links_may_be_python_objects(read, links):
    assert read(DOCS, links).weights == {("a", "b"): 3, ("b", "12"): 1}


def test_what_does_not_fit_is_counted_and_warned_of(write, monkeypatch):
    links = write("links.csv", "source,target\na,b\na,b\nb,a\na,a\na,zz\nb,\n")
    monkeypatch.chdir(links.parent)
    with pytest.warns(LinkTopicsWarning) as caught:
        corpus = read_corpus(DOCS, links=links.name)
    assert corpus.links.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    assert sorted(str(warning.message) for warning in caught) == [
        "Left out links from a document to itself: 1 (such as a).",
        "Left out links to or from no document read: 1 (such as a → zz).",
        f"Left out links with no source or no target: 1 (such as {links.name}, row 7).",
        "Left out repeats of a link, merged into it: 1 (such as a → b).",
    ]


def test_clean_input_gives_no_warning():
    with warnings.catch_warnings(action="error"):
        assert read_corpus(DOCS, links=[("a", "b")]).links.nnz == 1


def test_given_weights_add_up_and_zero_is_no_link(read):
    result = read(DOCS, [("a", "b", 2), ("a", "b", 3), ("b", "a", 0)])
    assert result.weights == {("a", "b"): 5}
    assert result.left_out == {"repeated_links": 1, "zero_links": 1}


@pytest.mark.parametrize(
    ("weight", "cause"),
    [
        ("many", "is not a number"),
        ("NaN", "is not a number"),
        ("-2", "is negative"),
        ("0.5", "is not a whole number"),
        ("1.200", "is either a fraction or has a point between thousands"),
        ("1e999999999", "is over the limit"),
    ],
)
def test_a_bad_weight_is_refused_with_its_row(read, refusal, write, weight, cause):
    links = write("links.csv", f"source,target,weight\na,b,1\n\nb,a,{weight}\n")
    assert refusal(DOCS, links).startswith(f'{links}, row 4: the weight "{weight}" {cause}')
    assert read(DOCS, links, weight_column="none").weights == {("a", "b"): 1, ("b", "a"): 1}


def test_ids_spelled_another_way_match_with_a_warning(read):
    result = read({**DOCS, "007": "bond"}, [("A", "12.0"), ("a", "7")])
    assert result.links == {("a", "12")}
    assert '"12.0" for "12"' in result.said and result.left_out == {"unknown_links": 1}


def test_links_that_match_nothing_are_refused_with_examples_of_both(refusal, write):
    message = refusal(DOCS, write("links.csv", "source,target\nx1,x2\nx3,x1\n"))
    assert "0 of 2 links match" in message and '"x1", "x3"' in message and '"a", "b"' in message


def test_links_that_hardly_match_are_warned_of(read):
    result = read(DOCS, [("a", "b"), *(("a", f"x{n}") for n in range(30))])
    assert "only 1 of 31 links match" in result.said


def test_unknown_column_names_are_a_guess_or_a_refusal(read, refusal, write):
    result = read(DOCS, write("two.csv", "page,mentions\na,b\n"))
    assert result.links == {("a", "b")} and 'from "page" to "mentions"' in result.said
    wide = write("wide.csv", "author,page,mentions\n12,a,b\n")
    assert "cannot tell which columns" in refusal(DOCS, wide)
    assert read(DOCS, wide, source_column="mentions", target_column="page").links == {("b", "a")}


def test_links_that_count_from_one_are_not_joined_to_the_wrong_documents(read, refusal, write):
    docs, links = write("a.ldac", "1 0:1\n" * 3), write("links.tsv", "1\t2\n2\t3\n")
    assert "--first-id 1" in refusal(docs, links)
    assert read(docs, links, first_id=1).corpus.links.toarray().tolist() == [
        [0, 1, 0],
        [0, 0, 1],
        [0, 0, 0],
    ]


@pytest.mark.parametrize("content", ["", "source,target\n", "[]"])
def test_an_edge_list_may_be_empty(read, write, content):
    assert read(DOCS, write("links.csv", content)).links == set()


def test_links_to_known_ids_are_kept_apart(read):
    links = [("a", "old", 2), ("older", "b"), ("a", "b"), ("old", "older"), ("a", "nowhere")]
    result = read(DOCS, links, known_ids=["old", "older", "b"])
    assert result.links == {("a", "b")}
    assert sorted(result.corpus.outside_links) == [
        ("a", "old", 2),
        ("old", "older", 1),
        ("older", "b", 1),
    ]
    assert result.left_out == {"unknown_links": 1}


def test_a_folder_of_edge_lists_is_read_as_a_cluster_reads_it(tmp_path):
    with pytest.raises(LinkTopicsError, match="holds no list of links"):
        read_corpus(DOCS, links=tmp_path)
    for name, row in {"part-0.csv": "a,b", "part-1.csv": "b,12", "_SUCCESS": "12,a"}.items():
        (tmp_path / name).write_text(f"source,target\n{row}\n")
    links = read_corpus(DOCS, links=tmp_path).links
    assert links.toarray().tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
