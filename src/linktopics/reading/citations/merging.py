"""One record for each work, from exports that overlap."""

import re
from collections.abc import Iterable

from linktopics.reading.citations.work import Work, squashed
from linktopics.reading.findings import Findings

_FIELDS = (
    "title",
    "keywords",
    "accession",
    "key",
    "doi",
    "url",
    "author",
    "year",
    "source",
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
    return [identity for identity in (work.accession, work.doi, described) if identity]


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
    places = ((work.volume, other.volume), (work.page, other.page))
    return bool(work.doi and other.doi) or all(a == b or not (a and b) for a, b in places)


def _database(work: Work) -> str:
    """The start of an accession: `WOS:`, `2-` for Scopus, `W` for OpenAlex."""
    return re.split(r"(?<=[:-])|(?<=^W)(?=\d)", work.accession)[0]


def _absorb(work: Work, repeat: Work) -> None:
    work.other_ids += {repeat.accession, repeat.key} - {
        "",
        work.accession,
        work.key,
        *work.other_ids,
    }
    for name in _FIELDS:
        setattr(work, name, getattr(work, name) or getattr(repeat, name))
    work.abstract = max(work.abstract, repeat.abstract, key=len)
    for style, references in repeat.references.items():
        work.references[style] = max(work.references.get(style, b""), references, key=len)
