"""VOSviewer's map and network files (its manual, chapter 4). Items are numbered from 1."""

import html
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy import sparse

from linktopics.export.link_tables import LinkTables
from linktopics.export.tables import inert
from linktopics.model.describe.profiles import CommunityProfiles
from linktopics.model.fitted import FittedModel
from linktopics.model.layout.layout import HEIGHT, WIDTH
from linktopics.model.literature.labels import document_label
from linktopics.storage.atomic import write_text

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
