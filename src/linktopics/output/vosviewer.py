"""Map and network files for VOSviewer, as in chapter 4 of its manual.

The map of the documents has two networks: their links, and their bibliographic coupling. The most
cited works have a map of their own, whose network is co-citation.
"""

import html
import itertools
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.atomic import write_text
from linktopics.describing.cited_works import Citations, document_label
from linktopics.describing.layout import HEIGHT, WIDTH
from linktopics.model.fitted import FittedModel
from linktopics.naming.profiles import CommunityProfiles
from linktopics.output.model_tables import LinkTables
from linktopics.output.spreadsheets import defuse_formula
from linktopics.reading.citations.editions import label

_MOST_CLUSTERS = 1000  # VOSviewer's limit
_LONGEST_LABEL = 60  # characters. A longer label hides its neighbours on VOSviewer's map.
_MOST_COCITED = 1000  # works, about as many as one map can show
# A network of up to 1,000 items is whole. In a larger one, each keeps its strongest links.
_MOST_PAIRS, _FEWEST_PARTNERS = 1_000_000, 10
_COMMON = 1000  # A work with more citers says little of any two, and would take quadratic time.


def write_map(path: Path, tables: LinkTables) -> None:
    """Write a row for each document, numbered from 1."""
    fitted, layout, documents = tables.fitted, tables.layout, tables.fitted.documents
    fit, rows = fitted.fit, range(len(documents))
    groups, names = layout.groups, layout.names
    labels = [document_label(documents, row) for row in rows]
    x, y = ((layout.places - [WIDTH / 2, HEIGHT / 2]) / (WIDTH / 2)).round(5).T
    columns: dict[str, Iterable[object]] = {
        "id": (row + 1 for row in rows),
        "label": (_cell(_short_label(labels[row], documents.titles[row])) for row in rows),
        "description": (
            _description(labels[row], names[groups[row]], fitted.ids[row]) for row in rows
        ),
        "x": x,
        "y": y,
        "cluster": np.minimum(groups + 1, _MOST_CLUSTERS),
        "weight<Links>": CommunityProfiles(fit).degrees,
    }
    if urls := documents.urls:
        columns["url"] = (_cell(u) if u.startswith(("http://", "https://")) else "" for u in urls)
    if citations := documents.metadata.get("cited_by"):
        columns["weight<Citations>"] = (max(_number_or(one, 0), 0) for one in citations)
    for name, heading in ("year", "score<Pub. year>"), ("cited_by", "score<Citations>"):
        if values := documents.metadata.get(name):
            columns[heading] = [
                str(_number_or(one, np.nan)).replace("nan", "NaN") for one in values
            ]
    _write_tab_separated(path, [columns, *zip(*columns.values(), strict=True)])


def has_links(fitted: FittedModel) -> bool:
    """VOSviewer refuses an empty network file, and needs none."""
    return fitted.fit.links.nnz > 0


def write_network(path: Path, tables: LinkTables) -> None:
    """Write each linked pair once, with its greater weight: VOSviewer's links are undirected."""
    links = tables.fitted.fit.links
    _write_pairs(path, links)


def has_coupling(fitted: FittedModel) -> bool:
    return bool(fitted.references and (fitted.references.cited_by > 1).any())


def write_coupling(path: Path, tables: LinkTables) -> None:
    """Write another network for the documents' map: how many works each pair both cite."""
    _write_pairs(path, shared_counts(tables.citations.matrix))


def has_cocitation(fitted: FittedModel) -> bool:
    references = fitted.references
    return bool(references and (references.cites @ (references.cited_by > 1) > 1).any())


def write_cocitation_map(path: Path, tables: LinkTables) -> None:
    """Write the most cited works. VOSviewer lays out and clusters a map that has no places."""
    rows: list[Iterable[object]] = [
        ("id", "label", "description", "weight<Citations>", "url", "score<Pub. year>")
    ]
    for id_, number in enumerate(_cocited(tables.citations).tolist(), 1):
        work = tables.citations.work(number)
        name = label(work)
        short = name.partition("). ")[0] + ")" if "). " in name and work.author else name
        url = f"https://doi.org/{quote(work.doi, '/():;')}" if work.doi else ""
        cells = _cell(_short_label(short, "")), _description(name)
        rows.append(
            (id_, *cells, tables.citations.cited_by[number], _cell(url), work.year or "NaN")
        )
    _write_tab_separated(path, rows)


def write_cocitation(path: Path, tables: LinkTables) -> None:
    """Write how many documents cite both of each pair of those works."""
    cites = tables.citations.matrix[:, _cocited(tables.citations)]
    _write_pairs(path, shared_counts(sparse.csr_array(cites.T)))


def shared_counts(marks: Sparse) -> Sparse:
    """How many columns the rows of a 0/1 matrix share, for each row's strongest partners.

    The whole product is dense as soon as one column is in every row. So each row keeps its share
    of `_MOST_PAIRS`, and the commonest columns add to a pair's count but propose no pair.
    """
    n = marks.shape[0]
    uses, n_partners = marks.sum(axis=0), max(_MOST_PAIRS // n, _FEWEST_PARTNERS)
    is_common = uses > _COMMON
    telling, common = marks[:, ~is_common], marks[:, is_common]
    transposed, work = telling.T.tocsr(), np.cumsum(telling @ uses[~is_common])
    starts = np.unique(work // _MOST_PAIRS, return_index=True)[1].tolist()
    parts = []
    for start, end in itertools.pairwise([*starts, n]):
        pairs = (telling[start:end] @ transposed).tocoo()
        rows, columns, counts = (
            own[pairs.row + start != pairs.col] for own in (pairs.row, pairs.col, pairs.data)
        )
        # Ties go to the rows that follow, since the first rows would otherwise become hubs.
        order = np.lexsort(((columns - rows - start) % n, -counts, rows))
        order = order[
            np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < n_partners
        ]
        rows, columns, counts = rows[order], columns[order], counts[order]
        counts = counts + common[rows + start].multiply(common[columns]).sum(axis=1)
        parts.append(sparse.csr_array((counts, (rows, columns)), (end - start, n)))
    return sparse.vstack(parts, format="csr")


def _cocited(citations: Citations) -> IntArray:
    works = citations.ranked()[:_MOST_COCITED]
    return works[citations.cited_by[works] > 1]


def _write_pairs(path: Path, weights: Sparse) -> None:
    pairs = sparse.triu(weights.maximum(weights.T), format="csr").tocoo()
    strengths = (f"{weight:.2f}" for weight in pairs.data.tolist())
    ends = ((end + 1).tolist() for end in (pairs.row, pairs.col))
    _write_tab_separated(path, zip(*ends, strengths, strict=True))


def _number_or(value: object, unknown: float) -> float:
    return value if isinstance(value, int | float) else unknown


def _short_label(whole: str, title: str) -> str:
    """Shorten a paper to "Author (year)", as on VOSviewer's own maps."""
    short = whole.removesuffix(f". {title}")
    return short if len(short) <= _LONGEST_LABEL else f"{short[: _LONGEST_LABEL - 1]}…"


def _description(*lines: str) -> str:
    return _cell("<br>".join(map(html.escape, dict.fromkeys(lines))))


def _cell(text: str) -> str:
    """On one line and in quotes, without which a comma or a semicolon would end the cell."""
    return '"' + defuse_formula(" ".join(text.split())).replace('"', "'") + '"'


def _write_tab_separated(path: Path, rows: Iterable[Iterable[object]]) -> None:
    write_text(path, "".join("\t".join(map(str, row)) + "\r\n" for row in rows))
