"""A link model for other programs: GraphML, VOSviewer's files, and wikilinks."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape, quoteattr

import numpy as np
from scipy import sparse

from linktopics.base.atomic import atomic_write, write_text
from linktopics.base.errors import warn
from linktopics.describing.cited_works import document_label
from linktopics.describing.layout import HEIGHT, WIDTH
from linktopics.estimators.methods import Suggestion
from linktopics.model.fitted import FittedModel
from linktopics.naming.profiles import CommunityProfiles
from linktopics.output.model_tables import LinkTables
from linktopics.output.spreadsheets import inert

# Graphs as GraphML, which Gephi, Cytoscape, yEd and NetworkX read.

# Characters that XML 1.0 cannot hold, even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REMEMBERED = 2**15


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
    """Write whole or not at all. Attributes take their types from their values; None is absent."""
    with atomic_write(path) as file:
        file.writelines(f"{line}\n".encode() for line in _lines([*nodes], [*edges], directed))


def xml_text(text: str) -> str:
    """Users' text, safe between tags."""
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

    text, quoted = lru_cache(_REMEMBERED)(xml_text), cache(_quoted)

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


# VOSviewer's map and network files (its manual, chapter 4). Items are numbered from 1.

_MOST_CLUSTERS = 1000
_LONGEST_LABEL = 60


def write_vosviewer_map(path: Path, tables: LinkTables) -> None:
    fitted, layout, documents = tables.fitted, tables.layout, tables.fitted.documents
    fit, rows = fitted.fit, range(len(documents))
    groups = layout.labels
    names = fitted.names.topics if layout.by_topic else fitted.names.communities
    labels = [document_label(documents, row) for row in rows]
    x, y = ((layout.places - [WIDTH / 2, HEIGHT / 2]) / (WIDTH / 2)).round(5).T
    columns: dict[str, Iterable[object]] = {
        "id": (row + 1 for row in rows),
        "label": (_text(_short(labels[row], documents.titles[row])) for row in rows),
        "description": (
            _description(labels[row], names[groups[row]], fitted.ids[row]) for row in rows
        ),
        "x": x,
        "y": y,
        "cluster": np.minimum(groups + 1, _MOST_CLUSTERS),
        "weight<Links>": CommunityProfiles(fit).degrees,
    }
    if urls := documents.urls:
        columns["url"] = (_text(u) if u.startswith(("http://", "https://")) else "" for u in urls)
    if citations := documents.metadata.get("cited_by"):
        columns["weight<Citations>"] = (max(_number(one, 0), 0) for one in citations)
    for name, heading in ("year", "score<Pub. year>"), ("cited_by", "score<Citations>"):
        if values := documents.metadata.get(name):
            columns[heading] = [str(_number(one, np.nan)).replace("nan", "NaN") for one in values]
    _write(path, [columns, *zip(*columns.values(), strict=True)])


def has_links(fitted: FittedModel) -> bool:
    """VOSviewer refuses an empty network file, and needs none."""
    return fitted.fit.links.nnz > 0


def write_vosviewer_network(path: Path, tables: LinkTables) -> None:
    """Its links have no direction, so a pair is written once, with the greater weight."""
    links = tables.fitted.fit.links
    pairs = sparse.triu(links.maximum(links.T), format="csr").tocoo()
    strengths = (f"{weight:.2f}" for weight in pairs.data.tolist())
    _write(path, zip(pairs.row + 1, pairs.col + 1, strengths, strict=True))


def _number(value: object, unknown: float) -> float:
    return value if isinstance(value, int | float) else unknown


def _short(label: str, title: str) -> str:
    """A paper is "Author (year)", as on VOSviewer's own maps."""
    short = label.removesuffix(f". {title}")
    return short if len(short) <= _LONGEST_LABEL else f"{short[: _LONGEST_LABEL - 1]}…"


def _description(*lines: str) -> str:
    return _text("<br>".join(map(html.escape, dict.fromkeys(lines))))


def _text(text: str) -> str:
    """On one line and in quotes, without which a comma or a semicolon would end the cell."""
    return '"' + inert(" ".join(text.split())).replace('"', "'") + '"'


def _write(path: Path, rows: Iterable[Iterable[object]]) -> None:
    write_text(path, "".join("\t".join(map(str, row)) + "\r\n" for row in rows))


# Suggestions as a Markdown list of [[wikilinks]], for Obsidian and its kin.

_CONTROLS = "\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069"
# A wikilink has no escapes, and a viewer that does not know wikilinks reads HTML inside one.
_ENDS_A_LINK = re.compile(f"[][|<>\\\\`{_CONTROLS}]|%%")
_ENDS_A_NAME = re.compile(r"[#^]")
_MARKUP = re.compile(r"[][\\`*_{}<>#|~^$%=&!@]")
_BREAKS = re.compile(f"[{_CONTROLS}]+")
_LIST_MARK = re.compile(r"\d*(?=[-+.)](?:[- ]|$))")


def wikilink_list(groups: Iterable[Sequence[Suggestion]], titles: Mapping[str, str]) -> str:
    """A heading for each document that has suggestions, with a list under it."""
    unlinkable: set[str] = set()

    @cache
    def link(id_: str) -> str:
        title = titles[id_]
        if _ENDS_A_LINK.search(id_) or _ENDS_A_NAME.search(id_):
            unlinkable.add(id_)
            return plain(id_)
        if title in (id_, id_.rpartition("/")[2]):
            return f"[[{id_}]]"
        return f"[[{id_}]] {plain(title)}" if _ENDS_A_LINK.search(title) else f"[[{id_}|{title}]]"

    lines = ["# Suggested links"]
    for group in filter(None, groups):
        lines += ["", f"## {link(group[0].source)}", ""]
        for _, target, _, reasons in group:
            lines.append(f"- {link(target)}" + f" ({plain('; '.join(reasons))})" * bool(reasons))
    if unlinkable:
        warn(
            f"Ids that a wikilink cannot hold, such as {min(unlinkable)!r}, are written as plain "
            f"text: {len(unlinkable):,}."
        )
    return "\n".join(lines) + "\n"


def plain(text: str) -> str:
    """Users' text on one line, with nothing in it read as Markdown or HTML."""
    text = (text if text.isprintable() else _BREAKS.sub(" ", text)).strip()
    text = _MARKUP.sub(lambda mark: f"\\{mark[0]}", text).replace(":/", "\\:/")
    # A leading "-", "+" or "1." would start a list.
    start = _LIST_MARK.match(text)
    return f"{start[0]}\\{text[start.end() :]}" if start else text
