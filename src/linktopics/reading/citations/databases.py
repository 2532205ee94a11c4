"""Citation exports that are tables or JSON records.

Most are an `ExportLayout`, which maps the export's headings to the standard fields of a `Work`. To
add one, write its layout here and give it a row in `formats.FORMATS`.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from linktopics.corpus.references import CitedWork
from linktopics.files.cells import Table, as_text, key, literal
from linktopics.files.input_file import InputFile
from linktopics.reading.citations.authors import split_authors, standard_name, with_initials
from linktopics.reading.citations.work import (
    Style,
    Work,
    add_described,
    add_full,
    add_ids,
    at_path,
    dois,
    first_filled,
    first_page,
    first_year,
    table_fields,
    work_from,
)
from linktopics.reading.tables import json_records


@dataclass(frozen=True)
class ExportLayout:
    """How to recognise one export among tables, and where its fields are."""

    recognises: Callable[[Table], bool]
    headings: Mapping[str, str]
    """For each field of `work_from`, and `references`: its headings, with | between them."""
    add_references: Callable[[Work, Any], None] | None = None
    repairs: Mapping[str, Callable[[str], Any]] = field(default_factory=dict)
    """For fields that this export writes in a way of its own."""

    def works(self, table: Table) -> Iterator[Work]:
        headings = {name: usual.split("|") for name, usual in self.headings.items()}
        for _, fields in table_fields(table, headings):
            references = fields.pop("references", None)
            fields |= {name: repair(as_text(fields[name])) for name, repair in self.repairs.items()}
            work = work_from(fields)
            if self.add_references and references is not None:
                self.add_references(work, references)
            yield work


def _headed(*headings: str) -> Callable[[Table], bool]:
    """A recogniser of tables with these headings, and with no `text` column added by a user."""
    keys = set(map(key, headings))
    return lambda table: keys.issubset(table.keys) and "text" not in table.keys


# Databases that export references.

# Not a label such as [14C].
_TRANSLATION = re.compile(r"; \[| \[(?=[^\]]{12}|[^\]\x00-\x7f]{2})")
# Since 2025 Scopus writes an author as `K., Ardent, Kim`.
_LEADING_INITIALS = re.compile(r"(?:^|(?<=; ))(?:[^\W\d_]{1,2}\.[- ]?)+, (?=[^,;]+,)")
_PAPER_ID = re.compile(r"[\da-f]{40}")


def _is_scopus(table: Table) -> bool:
    keys = set(table.keys)
    signs = keys & {"eid", "authors", "sourcetitle", "authorsid", "citedby", "pagestart"}
    is_own = "id" in keys or ("eid" not in keys and not keys.isdisjoint({"text", "links"}))
    return len(signs) > 1 and not is_own and not keys.isdisjoint({"eid", "sourcetitle"})


def _untranslated(title: str) -> str:
    """The title without the translation that Scopus appends, which references leave out."""
    original = _TRANSLATION.split(title)[0] if title.endswith("]") else title
    return original if len(original) > len(title) / 3 else title


SCOPUS = ExportLayout(
    _is_scopus,
    {
        "title": "Title|Titles|Document Title",
        "abstract": "Abstract",
        "keywords": "Author Keywords",
        "accession": "EID",
        "doi": "DOI",
        "pmid": "PubMed ID",
        "url": "Link",
        "authors": "Author full names|Authors",
        "year": "Year",
        "source": "Source title",
        "volume": "Volume",
        "page": "Page start|Art. No.",
        "cited_by": "Cited by",
        "type": "Document Type",
        "references": "References",
    },
    add_full,
    {"title": _untranslated, "authors": lambda names: _LEADING_INITIALS.sub("", names)},
)

LENS = ExportLayout(
    _headed("Lens ID", "Author/s"),
    {
        "title": "Title",
        "abstract": "Abstract",
        "subjects": "Keywords|MeSH Terms",
        "accession": "Lens ID",
        "doi": "DOI",
        "pmid": "PMID",
        "url": "External URL",
        "authors": "Author/s",
        "year": "Publication Year",
        "source": "Source Title",
        "volume": "Volume",
        "page": "Start Page",
        "cited_by": "Citing Works Count",
        "type": "Publication Type",
        "references": "References",
    },
    add_ids,
)


def _cited(ids: list[str], authors: Any, year: str, *rest: str) -> CitedWork:
    author = with_initials(standard_name(next(iter(split_authors(authors)), "")))
    found = int(first_year(year) or 0) or None
    return CitedWork(tuple(id_.lower() for id_ in ids if id_), author, found, *rest)


def _add_dimensions(work: Work, field: Any) -> None:
    """`[Authors]|[their ids]|source|year|volume|issue|pages|DOI|id|times cited;[Authors]|…`"""
    cited = []
    for reference in re.split(r"(?<=[\d|]); ?(?=[\[|])", as_text(field)):
        parts = reference.split("|")
        ids = [*dois(reference.replace("|", " ")), *re.findall(r"\bpub\.\d+", reference)]
        if len(parts) < 10:
            cited += [CitedWork((id_,)) for id_ in ids]
            continue
        source, year, volume, _, pages = parts[-8:-3]
        cited.append(_cited(ids, parts[0].strip("[]"), year, "", source, volume, first_page(pages)))
    add_described(work, cited)


DIMENSIONS = ExportLayout(
    _headed("Publication ID", "Title", "PubYear"),
    {
        "title": "Title",
        "abstract": "Abstract",
        "subjects": "MeSH terms",
        "accession": "Publication ID",
        "key": "Publication ID",
        "doi": "DOI",
        "pmid": "PMID",
        "url": "Dimensions URL",
        "authors": "Authors",
        "year": "PubYear",
        "source": "Source title|Source title/Anthology title|Anthology title",
        "volume": "Volume",
        "page": "Pagination",
        "cited_by": "Times cited",
        "type": "Publication Type",
        "references": "Cited references",
    },
    _add_dimensions,
)


def _is_semantic_scholar(table: Table) -> bool:
    """Whether this is the API's nested JSON. A flat table with its ids is a user's own."""
    if not (_headed("paperId", "title")(table) and table.sample) or "links" in table.keys:
        return False
    has_id = _PAPER_ID.fullmatch(as_text(table.sample[0][table.keys.index("paperid")]))
    return bool(has_id) and any(isinstance(c, list | dict) for row in table.sample for c in row)


def _add_semantic_scholar(work: Work, papers: Any) -> None:
    def described(paper: Any) -> CitedWork:
        if not isinstance(paper, dict):
            return CitedWork((as_text(paper).lower(),))
        paths = (["paperId"], ["externalIds", "DOI"], ["year"], ["title"], ["venue"])
        id_, doi, *rest = (as_text(at_path(paper, path)) for path in paths)
        return _cited([doi, id_], paper.get("authors"), *rest)

    listed = papers if isinstance(papers, list) else _PAPER_ID.findall(as_text(papers))
    add_described(work, map(described, listed))


SEMANTIC_SCHOLAR = ExportLayout(
    _is_semantic_scholar,
    {
        "title": "title",
        "abstract": "abstract",
        "accession": "paperId",
        "key": "paperId",
        "doi": "externalIds.DOI|doi",
        "pmid": "externalIds.PubMed",
        "url": "url",
        "authors": "authors",
        "year": "year",
        "source": "journal.name|venue",
        "volume": "journal.volume",
        "page": "journal.pages",
        "cited_by": "citationCount",
        "references": "references",
    },
    _add_semantic_scholar,
)


# Search engines and reference managers, which export no references.

_RUN_TOGETHER = re.compile(r"(?<=[^\W\d_A-Z])(?<!\bMc)(?<!\bMac)(?<!\b[DL][aei])(?=[A-ZÀ-Þ])")


def _part_of_citation(pattern: str) -> Callable[[str], str]:
    """A function that takes one part from `J Bees. 2015 Mar 3;4(1):1-9. doi: …`."""
    return lambda citation: match[1] if (match := re.search(pattern, citation)) else ""


PUBMED = ExportLayout(
    _headed("PMID", "Title", "Journal/Book"),
    {
        "title": "Title",
        "abstract": "Abstract",
        "accession": "PMID",
        "pmid": "PMID",
        "doi": "DOI",
        "authors": "Authors",
        "year": "Publication Year",
        "source": "Journal/Book",
        "volume": "Citation",
        "page": "Citation",
    },
    repairs={"volume": _part_of_citation(r";(\w+)"), "page": _part_of_citation(r";[^:.]*:(\w+)")},
)

SPRINGER = ExportLayout(
    _headed("Item Title", "Item DOI"),
    {
        "title": "Item Title",
        "abstract": "Abstract",
        "doi": "Item DOI",
        "url": "URL",
        "authors": "Authors",
        "year": "Publication Year",
        "source": "Publication Title",
        "volume": "Journal Volume",
        "type": "Content Type",
    },
    repairs={"authors": lambda names: names if "," in names else _RUN_TOGETHER.split(names)},
)

SCHOLAR = ExportLayout(
    lambda table: (
        table.keys[:5] == ["authors", "title", "publication", "volume", "number"]
        and _headed("Pages", "Year")(table)
    ),
    {
        "title": "Title",
        "abstract": "Abstract",
        "authors": "Authors",
        "year": "Year",
        "source": "Publication",
        "volume": "Volume",
        "page": "Pages",
    },
)

REFWORKS = ExportLayout(
    _headed("Title Primary", "Authors, Primary"),
    {
        "title": "Title Primary",
        "abstract": "Abstract",
        "subjects": "Keywords",
        "doi": "DOI",
        "pmid": "PMID",
        "url": "URL|Links",
        "authors": "Authors, Primary",
        "year": "Pub Year",
        "source": "Periodical Full|Title Secondary|Periodical Abbrev",
        "volume": "Volume",
        "page": "Start Page",
        "type": "Reference Type",
    },
)

ZOTERO = ExportLayout(
    _headed("Key", "Item Type", "Title", "Author"),
    {
        "title": "Title",
        "abstract": "Abstract Note",
        "subjects": "Manual Tags|Automatic Tags",
        "key": "Key",
        "doi": "DOI",
        "url": "Url",
        "authors": "Author",
        "year": "Publication Year|Date",
        "source": "Publication Title",
        "volume": "Volume",
        "page": "Pages",
        "type": "Item Type",
    },
)


def _is_csl(table: Table) -> bool:
    if not _headed("type", "title", "issued")(table):
        return False
    return any(isinstance(row[table.keys.index("issued")], dict) for row in table.sample)


CSL = ExportLayout(
    _is_csl,
    {
        "title": "title",
        "abstract": "abstract",
        "subjects": "keyword",
        "key": "id",
        "doi": "DOI",
        "pmid": "PMID",
        "url": "URL",
        "authors": "author",
        "year": "issued",
        "source": "container-title",
        "volume": "volume",
        "page": "page",
        "type": "type",
    },
)


# OpenAlex works: pages of the API, JSON Lines of the snapshot, and the website's CSV.

_SIGN = re.compile(
    r'"(?:abstract_inverted_index|referenced_works)"\s*:|"id"\s*:\s*"https:\\?/\\?/openalex\.org\\?/W'
)
_WORK_ID = re.compile(r"[Ww](?<!\w.)\d+(?!\w)")
# Each field's places in the JSON, which are also the columns of the CSV, and its short headings.
_PLACES = {
    "accession": ("id", "Work ID"),
    "title": ("title", "display_name"),
    "abstract": ("abstract",),
    "index": ("abstract_inverted_index",),
    "doi": ("doi",),
    "pmid": ("ids.pmid",),
    "authors": ("authorships.author.display_name", "authors", "author"),
    "year": ("publication_year", "year"),
    "source": ("primary_location.source.display_name", "host_venue.display_name", "source"),
    "volume": ("biblio.volume",),
    "page": ("biblio.first_page",),
    "subjects": ("keywords.display_name", "keyword"),
    "cited_by": ("cited_by_count", "Citation count"),
    "type": ("type",),
    "references": ("referenced_works", "cites"),
}


def is_openalex(file: InputFile) -> bool:
    return json_records.recognises(file) and bool(_SIGN.search(file.head))


def is_openalex_table(table: Table) -> bool:
    if not {"referencedworks", "abstractinvertedindex"}.isdisjoint(table.keys):
        return True
    ids = [column for column, name in enumerate(table.keys) if name in ("id", "workid")]
    has_ids = any(
        "openalex.org/W" in (cell := as_text(row[c]))
        or (table.keys[c] == "workid" and _WORK_ID.fullmatch(cell))
        for row in table.sample[:1]
        for c in ids
    )
    return has_ids and "text" not in table.keys


def openalex_works(file: InputFile) -> Iterator[Work]:
    paths = {name: [place.split(".") for place in places] for name, places in _PLACES.items()}
    for line, record in json_records.records(file):
        fields = {n: first_filled(at_path(record, p) for p in each) for n, each in paths.items()}
        yield _work(fields, file, line)


def openalex_table_works(table: Table) -> Iterator[Work]:
    for row, fields in table_fields(table, _PLACES):
        yield _work(fields, table, row)


def _work(fields: dict[str, Any], place: InputFile | Table, row: int) -> Work:
    ids = _WORK_ID.findall(as_text(fields["accession"]))
    if not ids:
        raise place.error(
            "this record has no OpenAlex work id, such as W2741809807. Export works, with the "
            "field id; for another kind of table, give --format table.",
            row,
        )
    index, references, id_ = fields.pop("index"), fields.pop("references"), ids[0].upper()
    try:
        fields["abstract"] = as_text(fields["abstract"]) or _abstract(index)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        raise place.error(
            "its abstract_inverted_index does not map words to positions. Export it again.",
            row,
        ) from None
    work = work_from(fields | {"accession": id_, "url": f"https://openalex.org/{id_}"})
    work.cites(Style.ID, _WORK_ID.findall(as_text(references)))
    return work


def _abstract(index: Any) -> str:
    """The text, from each word's positions in it."""
    if isinstance(index, str):
        index = _parsed(index) if index.strip().startswith("{") else None
    if not index:
        return ""
    if isinstance(index, dict) and isinstance(index.get("InvertedIndex"), dict):
        index = index["InvertedIndex"]  # As Microsoft Academic wrapped it. It may also be a word.
    pairs = index if isinstance(index, list) else index.items()
    words = {int(position): word for word, positions in pairs for position in positions or ()}
    return as_text(" ".join(map(words.__getitem__, sorted(words))))


def _parsed(cell: str) -> Any:
    try:
        return json.loads(cell)
    except ValueError:
        return literal(cell)  # pandas writes a dictionary as Python does.
