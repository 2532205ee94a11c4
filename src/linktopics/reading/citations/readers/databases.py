"""The tables that databases with references export."""

import re
from typing import Any

from linktopics.corpus.references import CitedWork
from linktopics.reading.citations.authors import split_authors, standard_name
from linktopics.reading.citations.fields import at_path
from linktopics.reading.citations.readers.layout import ExportLayout, headed
from linktopics.reading.citations.references.lists import add_described, add_full, add_ids
from linktopics.reading.citations.work import Work, dois, first_page, first_year
from linktopics.reading.tables.cells import as_text
from linktopics.reading.tables.table import Table

# Not a label such as [14C].
_TRANSLATION = re.compile(r"; \[| \[(?=[^\]]{12}|[^\]\x00-\x7f]{2})")
_PAPER_ID = re.compile(r"[\da-f]{40}")


def _is_scopus(table: Table) -> bool:
    keys = set(table.keys)
    signs = keys & {"eid", "authors", "sourcetitle", "authorsid", "citedby", "pagestart"}
    is_own = "id" in keys or ("eid" not in keys and not keys.isdisjoint({"text", "links"}))
    return len(signs) > 1 and not is_own and not keys.isdisjoint({"eid", "sourcetitle"})


def _untranslated(title: str) -> str:
    """References give a title in one language, without the translation that Scopus appends."""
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
        "authors": "Authors",
        "year": "Year",
        "source": "Source title",
        "volume": "Volume",
        "page": "Page start|Art. No.",
        "cited_by": "Cited by",
        "type": "Document Type",
        "references": "References",
    },
    add_full,
    {"title": _untranslated},
)

LENS = ExportLayout(
    headed("Lens ID", "Author/s"),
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
    author = standard_name(next(iter(split_authors(authors)), ""))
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
    headed("Publication ID", "Title", "PubYear"),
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
    """The API's JSON. A flat table of its ids is someone's own."""
    if not (headed("paperId", "title")(table) and table.sample) or "links" in table.keys:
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
