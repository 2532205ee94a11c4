"""A word model's pairs as CSV and GraphML, and the plot of its normaliser."""

from collections.abc import Iterator, Mapping
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING

from linktopics.base.arrays import IntArray
from linktopics.base.atomic import atomic_write
from linktopics.base.plot import BLUE, GREEN, GREY, ORANGE, render
from linktopics.output.graphml import Edge, Node, write_graphml
from linktopics.output.spreadsheets import write_csv
from linktopics.words.distribution import NormaliserTable
from linktopics.words.word_graph import LinkedWords, WordGraph

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Graphs = Mapping[int, WordGraph]

# A column of the table, its entry in the legend, its colour and matplotlib's format for it.
_SERIES = (
    ("eigenvalue_bound", "Upper bound, eigenvalue (eq 13)", GREY, ":"),
    ("upper_bound", "Upper bound, largest entry", GREY, "--"),
    ("lower_bound", "Lower bound", GREEN, "--"),
    ("local_curve", "Published curve, a·ω(L)·L²", ORANGE, "-"),
    ("local_estimate", "Annealed from one start", ORANGE, "o"),
)


def write_pairs_csv(path: str | PathLike[str], graphs: Graphs) -> None:
    """Write a row for each pair of words. `graphs` maps a component's number to its pairs."""
    rows = ((number, *pair, kind) for number, kind, pair in _pairs(graphs))
    write_csv(path, ("component", *LinkedWords._fields, "kind"), rows)


def write_pairs_graphml(
    path: str | PathLike[str], graphs: Graphs, columns: Mapping[str, int], totals: IntArray
) -> None:
    """Write a separate subgraph for each component.

    `totals` (components, words) counts each word's uses, and `columns` gives a word's place in it.
    An edge's `weight` is |Φ|, since graph layouts refuse negative weights.
    """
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


def write_normaliser_plot(path: str | PathLike[str], table: NormaliserTable) -> None:
    """Plot the log normaliser and its bounds against length (Inouye et al. 2015, Figure 5)."""
    content = render(partial(_draw, table), path, "normaliser plot")
    with atomic_write(path) as file:
        file.write(content)


def _draw(table: NormaliserTable, figure: "Figure") -> None:
    figure.set_figheight(3.6)
    figure.set_layout_engine("constrained")
    axes = figure.add_subplot(xlabel="Length L", ylabel="nats (logarithmic beyond ±1)")
    for name, label, colour, format_ in _SERIES:
        values = getattr(table, name)
        axes.plot(table.length, values, format_, color=colour, label=label, lw=1, mfc="none")
    axes.errorbar(
        table.length,
        table.estimate,
        2 * table.standard_error,
        fmt="o",
        color=BLUE,
        markersize=2.5,
        label="Estimate, ± 2 SE",
        gid="estimate",
    )
    axes.set_yscale("symlog", linthresh=1)  # The bounds dwarf the estimates.
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.set_title("Log partition function, less that without pairs", loc="left", weight="bold")
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
