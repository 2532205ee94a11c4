"""The usual names of columns, as `table.key` spells them. Earlier names win."""


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ROW_NAMES = ("", "unnamed0")
"""What R and pandas write above a column of row names."""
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
    "year": (*_names("year publicationyear pubyear jahr année año"), *DATE),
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
