"""A table with a row for each document: id, title, text, and perhaps a column of links."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

from linktopics.corpus import limits
from linktopics.corpus.documents import Documents, Link, numbered_ids, with_title
from linktopics.corpus.findings import quoted
from linktopics.corpus.options import Context
from linktopics.corpus.readers.unique_ids import UniqueIds
from linktopics.corpus.tables import names
from linktopics.corpus.tables.cells import (
    as_id,
    as_list,
    as_text,
    as_title,
    is_number,
    plain_number,
)
from linktopics.corpus.tables.table import Table, key

_WORDS_IN_PROSE = 4
_NO_LINKS = frozenset({"", "-", "na", "n/a", "nan", "none", "null"})


class _Layout(NamedTuple):
    id: int | None
    title: int | None
    text: list[int]
    links: int | None
    url: int | None
    pretokenised: bool


def read(tables: Sequence[Table], context: Context) -> Documents:
    layouts = [_layout(table, context) for table in tables]
    ids, titles, texts, urls, link_cells = UniqueIds(), [], [], [], []
    for table, layout in zip(tables, layouts, strict=True):
        if (layout.id is None) != (layouts[0].id is None):
            raise table.error(
                f"only one of this and {tables[0].name} has ids. Give both an id column."
            )
        for row, cells in table.rows():
            id_, title = as_id(_cell(cells, layout.id)), as_title(_cell(cells, layout.title))
            text = _text(cells, layout)
            if not text and _is_filler(id_, title, cells):
                context.findings.leave_out("rows", f"{table.name}, row {row}")
                continue
            _check(table, layout, row, id_, text)
            if layout.id is not None:
                ids.add(id_, table.name, row)
            titles.append(title)
            texts.append(text if layout.pretokenised else with_title(title, text))
            urls.append(as_text(_cell(cells, layout.url)))
            link_cells.append(_cell(cells, layout.links))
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
        aliases=aliases,
    )


def _cell(cells: Sequence[Any], column: int | None) -> Any:
    return None if column is None else cells[column]


def _text(cells: Sequence[Any], layout: _Layout) -> str:
    if not layout.pretokenised:
        return "\n\n".join(filter(None, (as_text(cells[column]) for column in layout.text)))
    tokens = (
        t for c in layout.text for t in as_list(cells[c]) or as_text(cells[c]).strip("[]").split()
    )
    return " ".join("_".join(as_text(token).split()) for token in tokens)


def _is_filler(id_: str, title: str, cells: Sequence[Any]) -> bool:
    """A row of totals below the table."""
    first = next(filter(None, map(as_text, cells)), "")
    return key(first) in ("total", "totals", "grandtotal") and first in (id_ or first, title)


def _check(table: Table, layout: _Layout, row: int, id_: str, text: str) -> None:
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
    if text.startswith("[[") and (wikilinks := re.findall(r"\[\[([^\[\]]+)\]\]", text)):
        return wikilinks
    parts = [part.strip() for part in text.strip("[]").split(separators[0])]
    if plain_number(text) in known and not all(part in known for part in parts):
        return [text]
    if separators[0] == " " and not any(part in known or is_number(part) for part in parts):
        return [text.strip("[]")]
    return [id_ for part in parts for id_ in _split(part, known, separators[1:])]


def _layout(table: Table, context: Context) -> _Layout:
    options = context.options
    title, url = table.find(names.TITLE, options.title_column), _url_column(table)
    text = [c for name in options.text_columns if (c := table.find((), name)) is not None]
    tokens = None if text else table.find(names.TOKENS)
    if tokens is not None and _holds_words(table, tokens):
        text = [tokens]
    text = text or [c for name in names.TEXT if (c := table.find([name])) is not None]
    id_ = _id_column(table, [*text, title], url, context)
    links = _links_column(table, context)
    text = text or _unnamed_text(table, [id_, title, links, url], title, context)
    layout = _Layout(id_, title, text, links, url, options.pretokenised or text == [tokens])
    roles: dict[str, Sequence[int | None]] = {
        "id": [id_],
        "title": [title],
        "text": text,
        "links": [links],
    }
    used = [
        f"{role} from {quoted(table.columns[c])}"
        for role, cs in roles.items()
        for c in cs
        if c is not None
    ]
    first = options.first_id or 0
    numbering = f" With no id column, documents are numbered from {first}." if id_ is None else ""
    context.findings.note(f"Took {', '.join(used)}.{numbering}")
    return layout


def _id_column(
    table: Table, taken: list[int | None], url: int | None, context: Context
) -> int | None:
    if context.options.id_column:
        return table.find((), context.options.id_column)
    if (column := table.find(names.ID[:3])) is not None:
        return column
    # A first column named like "Lens ID", or else one that R or pandas wrote for the row names.
    named = [0] if re.search(r"(?i:[\W_]id)$|[a-z]I[Dd]$", table.columns[0]) else []
    unnamed = [0] if table.keys[0] in ("", "unnamed0") else []
    usual = [table.find([name]) for name in names.ID]
    found = [
        c
        for c in (*named, *usual)
        if c is not None and c not in taken and _mean_words(table, c) < 10
    ]
    fallbacks = [c for c in (*unnamed, table.find(["name"]), url) if c is not None]
    # One that is not unique is chosen last, for the sake of the message about its repeated ids.
    repeated = [column for column in found if table.keys[column].endswith("id")]
    return next(
        (c for c in (*found, *fallbacks) if _is_unique(table, c)), next(iter(repeated), None)
    )


def _url_column(table: Table) -> int | None:
    column = table.find(names.URL)
    if column is None or table.keys[column] != "link":
        return column
    # "link" is as often the id of another document.
    return column if any("://" in as_text(cells[column]) for cells in table.sample) else None


def _links_column(table: Table, context: Context) -> int | None:
    given = context.options.links_column
    if given is not None:
        return None if given == "none" else table.find((), given)
    singular = ["link"] if _url_column(table) is None else []
    for column in (table.find([name]) for name in (*names.LINKS, *singular)):
        # "citations" is as often a count of them.
        if column is not None and not (
            table.keys[column] in ("citations", "cites")
            and all(
                is_number(cells[column]) or not as_text(cells[column]) for cells in table.sample
            )
        ):
            return column
    return None


def _unnamed_text(
    table: Table, taken: list[int | None], title: int | None, context: Context
) -> list[int]:
    """With no usual name to go by: the one column of prose, or else the titles alone."""
    free = [column for column in range(len(table.columns)) if column not in taken]
    prose = [column for column in free if _mean_words(table, column) >= _WORDS_IN_PROSE]
    headless = table.header is not None and any(
        len(table.columns[c].split()) > _WORDS_IN_PROSE for c in prose
    )
    if headless:
        raise table.error("its first row is not a header. Add one, such as id,title,text.")
    if len(prose) > 1 or not (prose or title is not None):
        raise table.error(
            f"cannot tell which column holds the text among {table.listing()}. Name it text, or "
            "give --text-column."
        )
    taking = quoted(table.columns[prose[0]]) if prose else "the titles alone"
    context.findings.warn(
        f"{table.name}: no column is named text, so took {taking}. To choose, give --text-column."
    )
    return prose


def _holds_words(table: Table, column: int) -> bool:
    return any(as_text(cells[column]) and not is_number(cells[column]) for cells in table.sample)


def _mean_words(table: Table, column: int) -> float:
    lengths = [len(text.split()) for cells in table.sample if (text := as_text(cells[column]))]
    return sum(lengths) / max(1, len(lengths))


def _is_unique(table: Table, column: int) -> bool:
    return len({as_id(cells[column]) for cells in table.sample} - {""}) == len(table.sample)
