from xml.etree import ElementTree

import numpy as np

from linktopics.output.graphml import Edge, Node, write_graphml


def written(tmp_path, nodes, edges):
    write_graphml(tmp_path / "g.graphml", nodes, edges, directed=True)
    return ElementTree.parse(tmp_path / "g.graphml")


def test_attributes_get_the_narrowest_type_that_holds_them(tmp_path):
    first = {"n": np.int32(1), "x": 1, "flag": np.True_, "mixed": 1, "gap": None}
    nodes = [Node("a", first), Node("b", {"x": np.float64(0.5), "mixed": "one"})]
    tree = written(tmp_path, nodes, [Edge("a", "b", {"n": "text"})])
    keys = [(k.get("for"), k.get("attr.name"), k.get("attr.type")) for k in tree.iterfind("{*}key")]
    assert keys == [
        ("node", "n", "long"),
        ("node", "x", "double"),
        ("node", "flag", "boolean"),
        ("node", "mixed", "string"),
        ("edge", "n", "string"),
    ]
    values = [data.text for data in tree.iterfind(".//{*}data")]
    assert values == ["1", "1", "true", "1", "0.5", "one", "text"]
    assert tree.find("{*}graph").get("edgedefault") == "directed"


def test_markup_stays_text_and_control_characters_are_spelled_out(tmp_path):
    text = "<a b=\"c\" d='e'>&é\r\n"
    tree = written(tmp_path, [Node(text, {text: text + "\x00"})], [Edge(text, text, {})])
    assert tree.find(".//{*}node").get("id") == tree.find(".//{*}edge").get("source") == text
    assert tree.find(".//{*}data").text == text + "\\x00"
