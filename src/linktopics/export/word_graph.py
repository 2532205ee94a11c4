"""Pairs of words, by component, as CSV and GraphML."""

from collections.abc import Mapping, Sequence
from os import PathLike

from linktopics.base.arrays import IntArray
from linktopics.export.graphml import Edge, Node, write_graphml
from linktopics.export.tables import write_csv
from linktopics.words.distribution.graph import WordPair

PairsByComponent = Mapping[int, Sequence[WordPair]]


def write_pairs_csv(path: str | PathLike[str], pairs: PairsByComponent, words: list[str]) -> None:
    rows = (
        (number, words[first], words[second], weight)
        for number, own in pairs.items()
        for first, second, weight in own
    )
    write_csv(path, ("component", "first", "second", "weight"), rows)


def write_pairs_graphml(
    path: str | PathLike[str], pairs: PairsByComponent, words: list[str], totals: IntArray
) -> None:
    """One island for each component. `weight` is |Φ|, since layouts refuse negative weights."""
    nodes, edges = {}, []
    for number, own in pairs.items():
        for first, second, phi in own:
            for word in (first, second):
                facts = {"label": words[word], "component": number, "count": totals[number, word]}
                nodes[number, word] = Node(f"c{number}w{word}", facts)
            facts = {"weight": abs(phi), "phi": phi, "sign": "positive" if phi > 0 else "negative"}
            edges.append(Edge(nodes[number, first].id, nodes[number, second].id, facts))
    write_graphml(path, nodes.values(), edges, directed=False)
