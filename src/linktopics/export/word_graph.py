"""Pairs of words, by component, as CSV and GraphML."""

from collections.abc import Iterator, Mapping
from os import PathLike

from linktopics.base.arrays import IntArray
from linktopics.export.graphml import Edge, Node, write_graphml
from linktopics.export.tables import write_csv
from linktopics.words.word_graph import LinkedWords, WordGraph

Graphs = Mapping[int, WordGraph]


def write_pairs_csv(path: str | PathLike[str], graphs: Graphs) -> None:
    rows = ((number, *pair, kind) for number, kind, pair in _pairs(graphs))
    write_csv(path, ("component", *LinkedWords._fields, "kind"), rows)


def write_pairs_graphml(
    path: str | PathLike[str], graphs: Graphs, columns: Mapping[str, int], totals: IntArray
) -> None:
    """One island for each component. `weight` is |Φ|, since layouts refuse negative weights."""
    nodes, edges = {}, []
    for number, kind, (first, second, phi, *support) in _pairs(graphs):
        for word in (first, second):
            facts = {"label": word, "component": number, "count": totals[number, columns[word]]}
            nodes[number, word] = Node(f"c{number}w{columns[word]}", facts)
        facts = {"weight": abs(phi), "phi": phi, "sign": "positive" if phi > 0 else "negative"}
        if None not in support:
            facts |= dict(zip(LinkedWords._fields[3:], support, strict=True), kind=kind)
        edges.append(Edge(nodes[number, first].id, nodes[number, second].id, facts))
    write_graphml(path, nodes.values(), edges, directed=False)


def _pairs(graphs: Graphs) -> Iterator[tuple[int, str, LinkedWords]]:
    for number, graph in graphs.items():
        for kind, pairs in graph._asdict().items():
            yield from ((number, kind, pair) for pair in pairs)
