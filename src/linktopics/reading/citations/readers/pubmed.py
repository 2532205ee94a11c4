"""PubMed: the MEDLINE format that its website saves, and the XML of its API."""

import re
from collections.abc import Iterator
from typing import Any

from linktopics.corpus.references import CitedWork
from linktopics.reading.citations.fields import work_from
from linktopics.reading.citations.readers import tagged, xml_fields
from linktopics.reading.citations.references.lists import add_described
from linktopics.reading.citations.references.parsing import parse
from linktopics.reading.citations.work import Style, Work, dois
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.files.xml_elements import elements

_MEDLINE_START = re.compile(r"\s*PMID- ?\d")
_XML_START = re.compile(r"\s*<(?:[^<]*<){0,5}?Pubmed(?:Book)?Article(?:Set)?[\s>]")
_TAG_LINE = re.compile(r"\ufeff?(?=[A-Z ]{4}-)([A-Z]{2,4}) *-")
_TAGS = {
    "title": "TI BTI TT",
    "abstract": "AB OAB",
    "subjects": "MH",
    "pmid": "PMID",
    "authors": "FAU AU CN",
    "year": "DP",
    "source": "JT TA",
    "volume": "VI",
    "page": "PG",
}
_ARTICLE = "(MedlineCitation/Article|BookDocument)"
_PATHS = {
    "title": f"({_ARTICLE}/ArticleTitle|*[not(ArticleTitle)]/Book/BookTitle)",
    "abstract": f"{_ARTICLE}/Abstract/AbstractText",
    "keywords": "*/KeywordList/Keyword",
    "subjects": "*/MeshHeadingList/MeshHeading/DescriptorName",
    "pmid": "*/PMID",
    "doi": f"*/ArticleIdList/ArticleId[@IdType='doi']|{_ARTICLE}/ELocationID[@EIdType='doi']",
    "year": f"{_ARTICLE}//PubDate/*",
    "source": f"{_ARTICLE}/Journal/Title",
    "volume": f"{_ARTICLE}/Journal/JournalIssue/Volume",
    "page": f"{_ARTICLE}/Pagination/*",
}


def recognises_medline(file: InputFile) -> bool:
    return bool(_MEDLINE_START.match(file.head))


def medline_works(file: InputFile) -> Iterator[Work]:
    for record in tagged.records(file, _TAG_LINE, "PMID", closed=False):
        fields = tagged.fields(record, _TAGS)
        fields["subjects"] = [heading.partition("/")[0] for heading in fields["subjects"]]
        fields["keywords"] = record.get("OT")
        ids = (*record.get("LID", ()), *record.get("AID", ()))
        fields["doi"] = next((id_ for id_ in ids if id_.endswith("[doi]")), " ".join(ids))
        yield _work(fields)


def recognises_xml(file: InputFile) -> bool:
    return bool(_XML_START.match(file.head))


def xml_works(file: InputFile) -> Iterator[Work]:
    for record in elements(file, "PubmedArticle", "PubmedBookArticle"):
        authors = [
            ", ".join(xml_fields.texts(author, "LastName|ForeName|CollectiveName"))
            for author in record.xpath(f"{_ARTICLE}/AuthorList/Author")
        ]
        work = _work(xml_fields.fields(record, _PATHS) | {"authors": authors})
        add_described(work, map(_cited, record.iter("Reference")))
        yield work


def _work(fields: dict[str, Any]) -> Work:
    # PubMed ends every title with a full stop, and brackets those that it translated.
    title = re.sub(r"^\[([^\[\]]*)\]$", r"\1", fields["title"].removesuffix("."))
    url = f"https://pubmed.ncbi.nlm.nih.gov/{fields['pmid']}/"
    return work_from(fields | {"title": title, "accession": fields["pmid"], "url": url})


def _cited(reference: Any) -> CitedWork:
    citation = next(reference.iter("Citation"), None)
    cited = parse(
        Style.FULL, "" if citation is None else " ".join("".join(citation.itertext()).split())
    )
    ids = list(cited.ids)
    for id_ in reference.iter("ArticleId"):
        text = (id_.text or "").strip()
        ids += [f"pmid:{text}"] if id_.get("IdType") == "pubmed" and text else dois(text)
    return cited._replace(ids=tuple(dict.fromkeys(ids)))
