"""A table with a row for each document: id, title, text, and perhaps links and metadata."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Any

from linktopics.reading.citations.abstracts import clean_abstract
from linktopics.reading.documents import Documents, Link, numbered_ids, with_title
from linktopics.reading.files import limits
from linktopics.reading.findings import quoted
from linktopics.reading.options import Context
from linktopics.reading.tables.cells import (
    as_id,
    as_list,
    as_text,
    as_title,
    is_number,
    plain_number,
)
from linktopics.reading.tables.document_columns import DocumentColumns, find_layout
from linktopics.reading.tables.metadata import MetadataCollector
from linktopics.reading.tables.table import Table, key
from linktopics.reading.tables.unique_ids import UniqueIds

_JATS_TAG = re.compile(r"(?:<|&lt;)jats:")
_NO_LINKS = frozenset({"", "-", "na", "n/a", "nan", "none", "null"})


def read(tables: Sequence[Table], context: Context) -> Documents:
    layouts = [find_layout(table, context) for table in tables]
    ids, titles, texts, urls, link_cells = UniqueIds(), [], [], [], []
    metadata = MetadataCollector(context.findings)
    for table, layout in zip(tables, layouts, strict=True):
        if (layout.id is None) != (layouts[0].id is None):
            raise table.error(
                f"only one of this and {tables[0].name} has ids. Give both an id column."
            )
        used = {layout.id, layout.title, layout.links, layout.url, *layout.text}
        metadata.start(table, [c for c in range(len(table.columns)) if c not in used], layout.id)
        for row, cells in table.rows():
            id_, title = as_id(_cell(cells, layout.id)), as_title(_cell(cells, layout.title))
            text = _text(cells, layout)
            if not text and _is_filler(id_, title, cells):
                context.findings.leave_out("rows", f"{table.name}, row {row}")
                table.skipped.add(row)
                continue
            _check(table, layout, row, id_, text)
            if layout.id is not None:
                ids.add(id_, table.name, row)
            titles.append(title)
            metadata.add(cells)
            texts.append(text if layout.pretokenised else with_title(title, text))
            urls.append(as_text(_cell(cells, layout.url)))
            link_cells.append(None if (cell := _cell(cells, layout.links)) == [] else cell)
    numbered = layouts[0].id is None
    found = (
        numbered_ids(len(texts), context.options.first_id) if numbered else _whole(ids.in_order())
    )
    aliases = (
        _aliases(found, titles, urls) if context.options.links_given or any(link_cells) else {}
    )
    return Documents(
        found,
        titles,
        texts,
        pretokenised=layouts[0].pretokenised,
        urls=urls,
        links=_links(found, link_cells, {*found, *aliases, *context.options.known_ids}),
        numbered=numbered,
        own_links=all(layout.links is not None for layout in layouts),
        aliases=aliases,
        metadata=metadata.finish(),
    )


def _cell(cells: Sequence[Any], column: int | None) -> Any:
    return None if column is None else cells[column]


def _text(cells: Sequence[Any], layout: DocumentColumns) -> str:
    if not layout.pretokenised:
        return "\n\n".join(filter(None, (_prose(cells[column]) for column in layout.text)))
    tokens = (
        t for c in layout.text for t in as_list(cells[c]) or as_text(cells[c]).strip("[]").split()
    )
    return " ".join("_".join(as_text(token).split()) for token in tokens)


def _prose(cell: Any) -> str:
    """Abstracts that came from Crossref are wrapped in its tags."""
    text = as_text(cell)
    return clean_abstract(text) if "jats:" in text and _JATS_TAG.search(text) else text


def _is_filler(id_: str, title: str, cells: Sequence[Any]) -> bool:
    """A row of totals below the table."""
    first = next(filter(None, map(as_text, cells)), "")
    return key(first) in ("total", "totals", "grandtotal") and first in (id_ or first, title)


def _check(table: Table, layout: DocumentColumns, row: int, id_: str, text: str) -> None:
    if layout.id is not None and not id_:
        raise table.error(
            f"it has no id in the column {quoted(table.columns[layout.id])}. Give it one, remove "
            "the row, or choose another column with --id-column.",
            row,
        )
    if len(text) > limits.DOCUMENT_CHARACTERS:
        limit = limits.DOCUMENT_CHARACTERS
        raise table.error(f"its text is over the limit of {limit:,} characters. Split it.", row)


def _whole(ids: list[str]) -> list[str]:
    """A column that is all `12.0`, `13.0` was numbers to a spreadsheet. `1.0`, `1.1` was not."""
    if all(id_.endswith(".0") and id_[:-2].isdecimal() for id_ in ids):
        return [id_[:-2] for id_ in ids]
    return ids


def _aliases(ids: list[str], titles: list[str], urls: list[str]) -> dict[str, str]:
    """Links may name a document by a title or an address that is its alone."""
    uses, taken = Counter((*titles, *urls)), set(ids)
    pairs = (*zip(titles, ids, strict=True), *zip(urls, ids, strict=True))
    return {
        n: id_ for n, id_ in pairs if uses[n] == 1 and n and n not in taken and not is_number(n)
    }


def _links(ids: list[str], cells: list[Any], known: Container[str]) -> Iterator[Link]:
    for source, cell in zip(ids, cells, strict=True):
        items = [] if cell is None else as_list(cell)
        for target in _split(as_id(cell), known) if items is None else map(as_id, items):
            if target in known or target.casefold() not in _NO_LINKS:
                yield source, target, None


def _split(text: str, known: Container[str], separators: Sequence[str] = "\n;|, ") -> list[str]:
    """The ids in a cell, cut at the strongest separator that it has, unless it is itself an id."""
    if text in known or not separators:
        return [text]
    if plain_number(text) in known and not all(p in known for p in re.split("[, ]", text)):
        return [text]  # 1,200 is one id, unless 1 and 200 are ids.
    if text.startswith("[[") and (wikilinks := re.findall(r"\[\[([^\[\]]+)\]\]", text)):
        return wikilinks
    parts = [part.strip() for part in text.strip("[]").split(separators[0])]
    if separators[0] == " " and not any(part in known or is_number(part) for part in parts):
        return [text.strip("[]")]
    return [id_ for part in parts for id_ in _split(part, known, separators[1:])]
