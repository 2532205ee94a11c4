"""A table of any kind: its usual column names, and what a cell means as an id, text or count.

CSV, spreadsheets, JSON and data frames all become a `Table`, whose cells keep the type that their
file gave them. The `as_...` functions convert a cell of any type.
"""

import ast
import datetime
import itertools
import re
import unicodedata
import warnings
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any, TypeAlias

from linktopics.base.errors import LinkTopicsError
from linktopics.files import limits
from linktopics.files.findings import quoted

Row: TypeAlias = tuple[int, Sequence[Any]]
"""A row's number, as the user's editor shows it, and its cells."""

_SAMPLED_ROWS = 200  # enough to tell what a column holds
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:([, '’.])\d{3})(?:\1\d{3})*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LIST_START = re.compile(r"\s*\[\s*['\"\]]")
_PLAIN_ITEM = r"'[^'\\\0-\x1f\ud800-\udfff]*+'"
_PLAIN_LIST = re.compile(rf"\[{_PLAIN_ITEM}(?:, {_PLAIN_ITEM})*+\]")
_INVISIBLE = "\ufeff\u200b\x00"

# The usual names of columns, as `key` spells them. Earlier names win.
ROW_NAMES = ("", "unnamed0")
"""What R and pandas write above a column of row names."""

ENDS = [
    ("source", "target"),
    ("sourceid", "targetid"),
    ("from", "to"),
    ("fromid", "toid"),
    ("fromnodeid", "tonodeid"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("source", "destination"),
    ("origin", "destination"),
    ("citing", "cited"),
    ("citingid", "citedid"),
    ("citingpaperid", "citedpaperid"),
    ("citingdoi", "citeddoi"),
    ("startid", "endid"),
    ("node1", "node2"),
    ("id1", "id2"),
]


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


CERTAIN_ID = _names("id docid documentid")
ID = CERTAIN_ID + _names(
    "paperid articleid pageid noteid postid nodeid itemid recordid identifier "
    "uid uuid guid key pmid arxivid doi paperdoi articledoi slug sampleid sample document doc "
    "node filename file path index"
)
TITLE = _names(
    "title documenttitle articletitle papertitle headline heading name subject label titel titre "
    "titulo título titolo заголовок 标题 タイトル"
)
TEXT = _names(
    "text fulltext bodytext body content contents abstract abstractnote summary description "
    "message texte texto testo inhalt текст 正文 内容 本文 摘要"
)
TOKENS = _names("tokens lemmas")
LINKS = _names(
    "links linksto outlinks outgoinglinks linkids references referenceids refs cites citedids "
    "outcitations citations related seealso neighbors neighbours"
)
URL = _names("url uri link permalink href")
WEIGHT = _names("weight weights count strength value")
WORD = _names("word term token feature")
COUNT = _names("count n freq frequency")
BASKET = _names(
    "basket basketid order orderid transaction transactionid invoice invoiceno receipt cart cartid"
)
ITEM = _names("item itemname product productname itemid productid sku taxon otu species")
QUANTITY = _names("quantity qty abundance reads")
DATE = _names(
    "date publicationdate published datepublished publishedat publishedon publisheddate pubdate "
    "publishdate created createdat createdon datecreated createddate creationdate createdtime "
    "datum fecha"
)
"""When a document was written or published, and never when it was last changed."""
METADATA = {
    "year": (
        *_names("year publicationyear pubyear publishedyear yearpublished yearofpublication"),
        *_names("jahr année año"),
        *DATE,
    ),
    "authors": _names("authors author authornames"),
    "source": _names("source journal venue sourcetitle publicationtitle"),
    "keywords": _names("keywords keyword authorkeywords"),
    "cited_by": _names("citedby citedbycount timescited citationcount numcitations citations"),
    "doi": _names("doi paperdoi articledoi"),
    "tags": _names("tags tag"),
    "folder": ("folder",),
    "path": ("path",),
}
"""The columns that give each known name of metadata, unless they have another role."""

ALL = frozenset(
    (
        *ID,
        *TITLE,
        *TEXT,
        *TOKENS,
        *LINKS,
        *URL,
        *WEIGHT,
        *WORD,
        *(end for pair in ENDS for end in pair),
    )
)


@dataclass(frozen=True)
class Table:
    """Named columns, and rows that can be read any number of times. `name` is for messages."""

    name: str
    columns: list[str]
    rows: Callable[[], Iterator[Row]]
    """Reads the rows afresh. Each has one cell for each column."""
    header: Row | None = None
    """The row that was taken for the names, in files where it might be data after all."""
    sheet: str | None = None
    english: bool = True
    """Whether 1.200 has a decimal point, as it may well not between semicolons."""
    skipped: set[int] = field(default_factory=set, compare=False)
    """The numbers of the rows that its reader found to hold no document."""

    @cached_property
    def sample(self) -> list[Sequence[Any]]:
        """The cells of the first rows."""
        return [cells for _, cells in itertools.islice(self.rows(), _SAMPLED_ROWS)]

    @cached_property
    def keys(self) -> list[str]:
        return [key(name) for name in self.columns]

    def error(self, message: str, row: int | None = None) -> LinkTopicsError:
        place = self.name if row is None else f"{self.name}, row {row}"
        return LinkTopicsError(f"{place}: {message}")

    def find(self, usual: Sequence[str], given: str | None = None) -> int | None:
        """The column that the user named, or else the one with the first of the usual names."""
        if given is not None and self.columns.count(given) == 1:
            return self.columns.index(given)
        for name in usual if given is None else [key(given)]:
            if self.keys.count(name) > 1:
                twice = quoted(self.columns[self.keys.index(name)])
                raise self.error(f"two columns are named {twice}. Rename or remove one.")
            if name in self.keys:
                return self.keys.index(name)
        if given is not None:
            raise self.error(f"there is no column {quoted(given)}. Use one of {self.listing()}.")
        return None

    def find_all(self, usual: Sequence[str]) -> list[int]:
        """The columns that have any of these usual names."""
        return [column for name in usual if (column := self.find([name])) is not None]

    def listing(self) -> str:
        """The first columns' names, for a message."""
        names = [quoted(name) for name in self.columns if name]
        return ", ".join(names[:12]) + (f" and {len(names) - 12:,} more" if names[12:] else "")


def key(name: object) -> str:
    """A column's name apart from letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def from_records(
    name: str, records: Callable[[], Iterable[tuple[int, Mapping[Any, Any]]]]
) -> Table:
    """A table with a column for every key of any record, which takes a pass of its own."""
    keys = list({key: None for _, record in records() for key in record})

    def rows() -> Iterator[Row]:
        for row, record in records():
            yield row, [record.get(key) for key in keys]

    return Table(name, [str(key) for key in keys], rows)


class BadCell(Exception):
    """Completes the sentence "the weight "x" ..."; the reader adds the file and the row."""


def as_text(cell: Any) -> str:
    """A cell as stripped text. A missing value is "", and a nested one has an item a line."""
    if type(cell) is str:
        return cell.strip() if cell.isascii() else _without_surrogates(cell).strip()
    if type(cell) is int:
        return str(cell)
    if cell is None or (isinstance(cell, float) and cell != cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "replace").strip()
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(cell, dict | list | tuple):
        return "\n".join(filter(None, map(as_text, _leaves(cell))))
    return as_text(str(cell))


def _without_surrogates(text: str) -> str:
    try:
        text.encode("utf-32")  # Ten times as fast as the search.
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def _leaves(nested: Any) -> Iterator[Any]:
    waiting = [nested]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict | list | tuple):
            waiting.extend(reversed(item.values() if isinstance(item, dict) else item))
        else:
            yield item


def as_id(cell: Any) -> str:
    """Text stays as typed, so `007` and `2101.10` survive. The number 12.0 is `12`."""
    if type(cell) is str and cell.isascii():
        return cell.strip(" \t\n\x00")
    if isinstance(cell, dict):
        cell = cell.get("id", cell.get("target", cell))
    return unicodedata.normalize("NFC", as_text(cell).strip(_INVISIBLE).strip())


def as_title(cell: Any) -> str:
    """A cell as one line of text, in Unicode NFC."""
    return unicodedata.normalize("NFC", " ".join(as_text(cell).replace("\x00", "").split()))


def as_list(cell: Any) -> list[Any] | None:
    """The items of a list, or of one written out as `["a", "b"]`. None for any other cell."""
    if isinstance(cell, list | tuple):
        return list(cell)
    if not (isinstance(cell, str) and _LIST_START.match(cell)):
        return None
    if _PLAIN_LIST.fullmatch(cell):  # Python's parser takes ten times as long.
        return cell[2:-2].split("', '")
    try:
        # NumPy prints arrays without commas, and Python would join such strings into one.
        items = literal(re.sub(r"(?<=[^,\s\[]')\s+(?=')", ",", cell))
    except ValueError:
        return None
    return items if isinstance(items, list) else None


def literal(text: str) -> Any:
    """A list or a dictionary as Python prints it. Nothing is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text.strip())
    except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError(text) from error


def is_number(cell: Any) -> bool:
    try:
        return not as_text(cell)[:1].isalpha() and _decimal(cell).is_finite()
    except InvalidOperation:
        return False


def as_count(cell: Any) -> int | None:
    """A whole number from 0 up, however a spreadsheet wrote it. None for an empty cell."""
    if type(cell) is str and len(cell) < 10 and cell.isdecimal():
        return int(cell)
    text = unicodedata.normalize("NFKC", as_text(cell))
    if not text:
        return None
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) and not text.endswith(".000"):
        raise BadCell("is either a fraction or has a point between thousands")
    try:
        number = _decimal(text)
    except InvalidOperation:
        raise BadCell("is not a number") from None
    if not number.is_finite():
        raise BadCell("is not a number")
    if number < 0:
        raise BadCell("is negative")
    if number > limits.COUNT:
        raise BadCell(f"is over the limit of {limits.COUNT:,}")
    if number != number.to_integral_value():
        raise BadCell("is not a whole number")
    return int(number)


def plain_number(text: str) -> str:
    """`12.0`, `1,200` and `1.2E+03` in digits alone. Any other text, `007` too, is unchanged."""
    if len(text) > 20 or not text[:1].isdigit() or (text.isascii() and text.isdigit()):
        return text
    try:
        return str(as_count(text))
    except BadCell:
        return text.replace(".", "") if _THOUSANDS.fullmatch(text) else text


def _decimal(cell: Any) -> Decimal:
    """A number with thousands separators, or with a decimal comma."""
    text = unicodedata.normalize("NFKC", as_text(cell))
    grouped = _THOUSANDS.fullmatch(text)
    if grouped and (grouped[1] != "." or text.count(".") > 1):
        return Decimal(text.replace(grouped[1], ""))
    return Decimal(text.replace(",", ".").replace("_", "?"))


class UniqueIds:
    """Collects ids, and refuses one that two rows share by naming both rows."""

    def __init__(self) -> None:
        self._files: dict[str, str] = {}
        self._rows = array("q")

    def add(self, id_: str, file: str, row: int) -> None:
        if id_ in self._files:
            first = f"row {self._rows[self.in_order().index(id_)]}"
            first = first if self._files[id_] == file else f"{self._files[id_]}, {first}"
            raise LinkTopicsError(
                f"{file}, row {row}: the id {quoted(id_)} is also that of {first}. Remove one of "
                "the two, or give each document its own id."
            )
        self._files[id_] = file
        self._rows.append(row)

    def in_order(self) -> list[str]:
        return list(self._files)
