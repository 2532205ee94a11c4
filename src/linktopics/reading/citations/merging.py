"""One record for each work, from exports that overlap."""

from collections.abc import Iterable

from linktopics.corpus.table import Value
from linktopics.reading.citations.work import Work, database_of, squashed
from linktopics.reading.findings import Findings

_FIELDS = (
    "title",
    "keywords",
    "accession",
    "key",
    "doi",
    "pmid",
    "url",
    "author",
    "year",
    "abbreviation",
    "volume",
    "page",
)
# Below this, titles such as "Editorial" and "Reply" need an author to identify a work.
_DISTINCTIVE_TITLE = 20
_MOST_NAMESAKES = 50


def merge(works: Iterable[Work], findings: Findings) -> list[Work]:
    kept: list[Work] = []
    by_identity: dict[object, list[Work]] = {}
    for work in works:
        identities = _identities(work)
        candidates = (other for identity in identities for other in by_identity.get(identity, ()))
        earlier = next((other for other in candidates if _are_one(work, other)), None)
        if earlier is None:
            kept.append(work)
        else:
            findings.leave_out("duplicate_records", work.title)
            _absorb(earlier, work)
        for identity in identities:
            namesakes = by_identity.setdefault(identity, [])
            if len(namesakes) < _MOST_NAMESAKES and (earlier or work) not in namesakes:
                namesakes.append(earlier or work)
    return kept


def _identities(work: Work) -> list[object]:
    title = squashed(work.title)
    details = () if work.author or len(title) >= _DISTINCTIVE_TITLE else (work.key, work.page)
    described = (title, work.year, squashed(work.author), *details) if title else None
    return [identity for identity in (work.accession, work.doi, work.pmid, described) if identity]


def _are_one(work: Work, other: Work) -> bool:
    if work.accession and work.accession in (other.accession, *other.other_ids):
        return True
    if work.doi and other.doi and work.doi != other.doi:
        return False
    if work.accession and _database(work) == _database(other):
        # One database lists both, as it does the chapters of a book that share its DOI.
        return (
            bool(work.doi)
            and work.doi == other.doi
            and squashed(work.title) == squashed(other.title)
        )
    if work.pmid and other.pmid:
        return work.pmid == other.pmid or bool(work.doi and other.doi)
    places = ((work.volume, other.volume), (work.page, other.page))
    return bool(work.doi and other.doi) or all(a == b or not (a and b) for a, b in places)


def _database(work: Work) -> str:
    return work.accession and (database_of(work.accession) or "another")


def _absorb(work: Work, repeat: Work) -> None:
    work.other_ids += [n for n in (repeat.accession, repeat.key) if n and n not in work.names]
    for name in _FIELDS:
        setattr(work, name, getattr(work, name) or getattr(repeat, name))
    work.abstract = max(work.abstract, repeat.abstract, key=len)
    for name, value in repeat.metadata.items():
        work.metadata[name] = max(work.metadata.get(name, value), value, key=_fullness)
    for style, references in repeat.references.items():
        work.references[style] = max(work.references.get(style, b""), references, key=len)


def _fullness(value: Value) -> tuple[float, int]:
    """The longer list, the higher count, and text that is not all capitals."""
    if isinstance(value, list):
        return len(value), 0
    if isinstance(value, str):
        return not value.isupper(), len(value)
    return value or 0, 0
