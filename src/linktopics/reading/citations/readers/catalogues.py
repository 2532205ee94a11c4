"""The tables that search engines and reference managers export, which have no references."""

import re
from collections.abc import Callable

from linktopics.reading.citations.readers.layout import ExportLayout, headed
from linktopics.reading.tables.table import Table

_RUN_TOGETHER = re.compile(r"(?<=[^\W\d_A-Z])(?<!\bMc)(?<!\bMac)(?<!\b[DL][aei])(?=[A-ZÀ-Þ])")


def _part_of_citation(pattern: str) -> Callable[[str], str]:
    """From `J Bees. 2015 Mar 3;4(1):1-9. doi: …`."""
    return lambda citation: match[1] if (match := re.search(pattern, citation)) else ""


PUBMED = ExportLayout(
    headed("PMID", "Title", "Journal/Book"),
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
    headed("Item Title", "Item DOI"),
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
        and headed("Pages", "Year")(table)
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
    headed("Title Primary", "Authors, Primary"),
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
    headed("Key", "Item Type", "Title", "Author"),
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
    if not headed("type", "title", "issued")(table):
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
