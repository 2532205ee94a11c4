"""Writing a graph as GraphML, which Gephi, Cytoscape, yEd and NetworkX read.

The XML is written line by line, so that a large graph needs no tree in memory.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from numbers import Integral, Real
from os import PathLike
from typing import Any, NamedTuple
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from linktopics.base.atomic import atomic_write

# Characters that XML 1.0 cannot hold, even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CACHED_TEXTS = 2**15  # Names and labels repeat from node to node.


class Node(NamedTuple):
    id: str
    attributes: Mapping[str, Any]


class Edge(NamedTuple):
    source: str
    target: str
    attributes: Mapping[str, Any]


def write_graphml(
    path: str | PathLike[str], nodes: Iterable[Node], edges: Iterable[Edge], *, directed: bool
) -> None:
    """Write the file atomically. An attribute's type follows its values, and None is omitted."""
    with atomic_write(path) as file:
        file.writelines(f"{line}\n".encode() for line in _lines([*nodes], [*edges], directed))


def _escaped(text: str) -> str:
    """Users' text, escaped for use between tags."""
    return escape(_legal(text), {"\r": "&#13;"})


def _legal(text: str) -> str:
    # Spelled out rather than replaced, so that different ids stay different.
    return _FORBIDDEN.sub(lambda match: ascii(match[0])[1:-1], text)


def _quoted(text: str) -> str:
    return quoteattr(_legal(text))


def _lines(nodes: list[Node], edges: list[Edge], directed: bool) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    keys: dict[tuple[str, str], str] = {}
    for owner, items in (("node", nodes), ("edge", edges)):
        for name, kind in _types(item.attributes for item in items).items():
            key = keys[owner, name] = f"d{len(keys)}"
            yield f'  <key id="{key}" for="{owner}" attr.name={_quoted(name)} attr.type="{kind}"/>'

    text, quoted = lru_cache(_CACHED_TEXTS)(_escaped), cache(_quoted)

    def value(one: Any) -> str:
        if type(one) in (int, float):
            return str(one)
        return str(one).lower() if isinstance(one, bool | np.bool_) else text(str(one))

    def data(owner: str, attributes: Mapping[str, Any]) -> str:
        present = [(name, one) for name, one in attributes.items() if one is not None]
        return "".join([f'<data key="{keys[owner, n]}">{value(v)}</data>' for n, v in present])

    yield f'  <graph edgedefault="{"directed" if directed else "undirected"}">'
    for node in nodes:
        yield f"    <node id={quoted(node.id)}>{data('node', node.attributes)}</node>"
    for edge in edges:
        ends = f"source={quoted(edge.source)} target={quoted(edge.target)}"
        yield f"    <edge {ends}>{data('edge', edge.attributes)}</edge>"
    yield "  </graph>"
    yield "</graphml>"


def _types(records: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """The narrowest type that holds all of an attribute's values."""
    types: dict[str, str] = {}
    for record in records:
        for name, value in record.items():
            if value is not None and (kind := _type(value)) != types.setdefault(name, kind):
                types[name] = "double" if {kind, types[name]} == {"long", "double"} else "string"
    return types


def _type(value: Any) -> str:
    if isinstance(value, str | float):  # Far quicker to tell than the abstract kinds.
        return "string" if isinstance(value, str) else "double"
    if isinstance(value, bool | np.bool_):
        return "boolean"
    if isinstance(value, int | Integral):
        return "long" if abs(int(value)) < 2**63 else "string"
    return "double" if isinstance(value, Real) else "string"
