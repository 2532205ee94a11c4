"""A table with a row for each document: its id, title and text, and perhaps links and metadata.

A column gets its role from an option, else from a usual heading (see `files.cells`), else from what
a sample of its cells holds. The choice is always reported.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from linktopics.files import cells as names
from linktopics.files import limits
from linktopics.files.cells import (
    Table,
    UniqueIds,
    as_id,
    as_list,
    as_text,
    as_title,
    is_number,
    key,
    plain_number,
)
from linktopics.files.context import Context, Documents, Link, numbered_ids, with_title
from linktopics.files.findings import quoted
from linktopics.reading.citations.work import clean_abstract
from linktopics.reading.tables.metadata import MetadataCollector

_NAMED_LIKE_AN_ID = re.compile(r"(?i:[\W_]id)$|[a-z]I[Dd]$")
_NAMED_LIKE_LINKS = re.compile(
    r"(?:references?|refs|(?<!back)(?<!in)(?<!incoming)links|cites)(?:ids|dois)?$"
)
# Thai to Myanmar, Khmer, kana and Han have no spaces. Three letters stand for a word.
_UNSPACED_WORD = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{3}")
_WORDS_IN_PROSE = 4  # A column with fewer words a cell holds names or labels.
_MOST_WORDS_IN_AN_ID = 10

_JATS_TAG = re.compile(r"(?:<|&lt;)jats:")
_NO_LINKS = frozenset({"", "-", "na", "n/a", "nan", "none", "null"})


class _DocumentColumns(NamedTuple):
    """The position of the column that has each role."""

    id: int | None
    title: int | None
    text: list[int]
    links: int | None
    url: int | None
    pretokenised: bool


def read(tables: Sequence[Table], context: Context) -> Documents:
    """The documents of these tables, in order. Their links are split out of the cells lazily."""
    layouts = [_find_columns(table, context) for table in tables]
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
            id_ = "" if layout.id is None else as_id(cells[layout.id])
            title = "" if layout.title is None else as_title(cells[layout.title])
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
            urls.append("" if layout.url is None else as_text(cells[layout.url]))
            links = None if layout.links is None else cells[layout.links]
            link_cells.append(None if links == [] else links)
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


def texts_by_row(table: Table, context: Context) -> list[str]:
    """The text that `read` gives each row. No row is left out, and ids may be missing or repeat."""
    layout = _find_columns(table, context)
    title = None if layout.pretokenised else layout.title
    return [
        with_title("" if title is None else as_title(cells[title]), _text(cells, layout))
        for _, cells in table.rows()
    ]


def _find_columns(table: Table, context: Context) -> _DocumentColumns:
    """Give the columns their roles, and note the choice."""
    options = context.options
    title, url = table.find(names.TITLE, options.title_column), _url(table)
    named = _present([table.find((), name) for name in options.text_columns])
    tokens = [] if named else [c for c in table.find_all(names.TOKENS) if not _is_numeric(table, c)]
    text = named or tokens[:1] or table.find_all(names.TEXT)
    id_ = table.find(names.CERTAIN_ID, options.id_column)
    if id_ is None:
        id_ = _likely_id(table, [*text, title], url)
    links = _links_column(table, options.links_column, url)
    if links is None and id_ is not None and not (options.links_column or options.links_given):
        links = _links_by_content(table, id_, [id_, title, url, *text], context)
    text = text or _unnamed_text(table, [id_, title, links, url], title, context)
    layout = _DocumentColumns(id_, title, text, links, url, options.pretokenised or bool(tokens))
    context.findings.note(_description(table, layout, options.first_id or 0))
    return layout


def _description(table: Table, layout: _DocumentColumns, first_id: int) -> str:
    roles = [
        ("id", layout.id),
        ("title", layout.title),
        *(("text", c) for c in layout.text),
        ("links", layout.links),
    ]
    used = ", ".join(
        f"{role} from {quoted(table.columns[c])}" for role, c in roles if c is not None
    )
    numbering = f" With no id column, documents are numbered from {first_id}."
    return f"Took {used}.{numbering if layout.id is None else ''}"


def _likely_id(table: Table, taken: Sequence[int | None], url: int | None) -> int | None:
    """The first of the likely columns whose values differ from row to row."""
    named = [0] if _NAMED_LIKE_AN_ID.search(table.columns[0]) else []
    named += table.find_all(names.ID)
    named = [c for c in named if c not in taken and _mean_words(table, c) < _MOST_WORDS_IN_AN_ID]
    row_names = 0 if table.keys[0] in names.ROW_NAMES else None
    likely = [*named, *_present([row_names, table.find(["name"]), url])]
    for column in likely:
        if _is_unique(table.sample, column) and _is_unique((c for _, c in table.rows()), column):
            return column
    # An id column with repeats is chosen all the same, so that they are reported.
    repeating = [column for column in named if table.keys[column].endswith("id")]
    return next(iter(repeating + [c for c in likely if _is_unique(table.sample, c)]), None)


def _is_unique(rows: Iterable[Sequence[Any]], column: int) -> bool:
    seen = {""}
    for cells in rows:
        if (id_ := as_id(cells[column])) in seen:
            return False
        seen.add(id_)
    return True


def _url(table: Table) -> int | None:
    column = table.find(names.URL)
    if column is None or table.keys[column] != "link":
        return column
    # "link" is as often the id of another document.
    return column if any("://" in as_text(cells[column]) for cells in table.sample) else None


def _links_column(table: Table, given: str | None, url: int | None) -> int | None:
    if given is not None:
        return None if given == "none" else table.find((), given)
    for column in table.find_all((*names.LINKS, "link")):
        is_count = table.keys[column] in ("citations", "cites") and _is_numeric(table, column)
        if not is_count and (url is None or table.keys[column] != "link"):
            return column
    return None


def _links_by_content(
    table: Table, id_: int, taken: Sequence[int | None], context: Context
) -> int | None:
    """A column whose cells are all other rows' ids, if its name says that they are links.

    Under another name, such as `parent` or `cited by`, it is only pointed out.
    """
    sampled = [as_id(cells[id_]) for cells in table.sample]
    ids, seen = None, set(sampled)
    for column in (c for c in range(len(table.columns)) if c not in taken):
        texts = [as_text(cells[column]) for cells in table.sample]
        is_named = _NAMED_LIKE_LINKS.search(table.keys[column])
        if not (is_named or seen & _parts(";".join(texts))):
            continue  # Without a pass over the whole table.
        ids = ids or {as_id(cells[id_]) for _, cells in table.rows()}
        targets = [{text} if text and text in ids else _parts(text) for text in texts]
        are_ids = all(own not in to and to <= ids for own, to in zip(sampled, targets, strict=True))
        if are_ids and not _is_numeric(table, column):
            if is_named:
                return column
            heading = quoted(table.columns[column])
            context.findings.warn(
                f"{table.name}: the cells of {heading} are all ids. If they are links from their "
                f"rows, give --links-column {heading}."
            )
    return None


def _parts(cell: str) -> set[str]:
    return {part.strip("[]'\" ") for part in re.split("[;|,\n]", cell)} - {""}


def _unnamed_text(
    table: Table, taken: Sequence[int | None], title: int | None, context: Context
) -> list[int]:
    """The text where no heading names it: the one column of prose, or none beside titles."""
    free = [column for column in range(len(table.columns)) if column not in taken]
    prose = [column for column in free if _mean_words(table, column) >= _WORDS_IN_PROSE]
    if table.header and any(len(table.columns[c].split()) > _WORDS_IN_PROSE for c in prose):
        raise table.error("its first row is not a header. Add one, such as id,title,text.")
    if len(prose) > 1 or (not prose and title is None):
        raise table.error(
            f"cannot tell which column holds the text among {table.listing()}. Name it text, or "
            "give --text-column."
        )
    taking = quoted(table.columns[prose[0]]) if prose else "the titles alone"
    context.findings.warn(
        f"{table.name}: no column is named text, so took {taking}. To choose, give --text-column."
    )
    return prose


def _present(columns: Sequence[int | None]) -> list[int]:
    return [column for column in columns if column is not None]


def _is_numeric(table: Table, column: int) -> bool:
    return all(is_number(cells[column]) or not as_text(cells[column]) for cells in table.sample)


def _mean_words(table: Table, column: int) -> float:
    texts = filter(None, (as_text(cells[column]) for cells in table.sample))
    lengths = [len(text.split()) + len(_UNSPACED_WORD.findall(text)) for text in texts]
    return sum(lengths) / max(1, len(lengths))


def _text(cells: Sequence[Any], layout: _DocumentColumns) -> str:
    if not layout.pretokenised:
        return "\n\n".join([text for column in layout.text if (text := _prose(cells[column]))])
    tokens = (
        t for c in layout.text for t in as_list(cells[c]) or as_text(cells[c]).strip("[]").split()
    )
    return " ".join("_".join(as_text(token).split()) for token in tokens)


def _prose(cell: Any) -> str:
    """A cell's text, without the JATS tags of an abstract from Crossref."""
    text = as_text(cell)
    return clean_abstract(text) if "jats:" in text and _JATS_TAG.search(text) else text


def _is_filler(id_: str, title: str, cells: Sequence[Any]) -> bool:
    """Whether this is a row of totals below the table."""
    first = next(filter(None, map(as_text, cells)), "")
    return key(first) in ("total", "totals", "grandtotal") and first in (id_ or first, title)


def _check(table: Table, layout: _DocumentColumns, row: int, id_: str, text: str) -> None:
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
    """The ids without ".0" if all end so, as whole numbers from a spreadsheet do."""
    if all(id_.endswith(".0") and id_[:-2].isdecimal() for id_ in ids):
        return [id_[:-2] for id_ in ids]
    return ids


def _aliases(ids: list[str], titles: list[str], urls: list[str]) -> dict[str, str]:
    """Title or URL → id, for those that only one document has. Links may use them."""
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
    """The ids in a cell, cut at the first of `separators` that it has, unless it is an id."""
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
