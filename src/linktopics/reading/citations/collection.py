"""From the records of citation exports to `Documents`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from linktopics.base import progress
from linktopics.reading.citations import metadata
from linktopics.reading.citations.abstracts import clean_abstract, clean_title
from linktopics.reading.citations.merging import merge
from linktopics.reading.citations.references.resolving import Resolution
from linktopics.reading.citations.work import Style, Work
from linktopics.reading.documents import Documents, with_title
from linktopics.reading.findings import Findings, Tally, quoted
from linktopics.reading.options import Context
from linktopics.reading.tables.cells import as_id

_METHODS = {"id": "id", "doi": "DOI", "title": "title", "author_year_page": "author, year and page"}
_ALMOST_NONE = 0.001
_SCOPUS_CUT = 10


def read(records: Iterable[Work], context: Context, *, can_cite: bool) -> Documents:
    """`can_cite` says whether this kind of export has a place for references."""
    with progress.task("Reading records"):
        works = merge(_cleaned(records, context), context.findings)
    ids = _ids(works, context)
    _check_lengths(works, context.findings)
    resolution = Resolution(works, ids, context.options.known_ids)
    if len(resolution):
        _report(resolution, context.findings)
    elif not context.options.links_given:
        _report_none(can_cite, context.findings)
    if bare := sum(not work.abstract for work in works):
        context.findings.note(f"Records with no abstract: {bare:,}.")
    urls = [
        f"https://doi.org/{quote(work.doi, '/():;')}" if work.doi else work.url for work in works
    ]
    return Documents(
        ids,
        [work.title for work in works],
        [with_title(w.title, "\n\n".join(filter(None, (w.abstract, w.keywords)))) for w in works],
        urls=urls,
        links=resolution.links(),
        aliases={
            name: id_
            for id_, work in zip(ids, works, strict=True)
            for name in work.names
            if name != id_
        },
        metadata=metadata.collect(works),
        references=resolution.references,
    )


def _cleaned(records: Iterable[Work], context: Context) -> Iterator[Work]:
    for number, work in enumerate(records, 1):
        work.title, work.abstract = clean_title(work.title), clean_abstract(work.abstract)
        # A database's id has digits, which the "Total" that a spreadsheet adds has not.
        has_id = any(map(str.isdigit, work.accession)) if work.accession else work.key
        if work.title or work.abstract or has_id or work.doi:
            yield work
        else:
            context.findings.leave_out("rows", f"record {number}, with no title, abstract or id")


def _ids(works: list[Work], context: Context) -> list[str]:
    """The name by which references will cite a record, so that later exports link to it."""
    uses, ids = Counter[str](), dict[str, None]()
    renamed = Tally("records whose id another record has")
    for work in works:
        names = [work.key, work.doi, work.accession]
        if work.accession[1:].isdecimal():
            names.insert(0, work.accession)
        names = [as_id(name) for name in names if name] or [f"{work.author or 'record'}{work.year}"]
        id_ = names[0] if work.key else next((name for name in names if name not in ids), names[0])
        while id_ in ids:
            uses[names[0]] += 1
            id_ = f"{names[0]}-{uses[names[0]] + 1}"
        if work.key and id_ != names[0]:
            renamed.add(id_)
        ids[id_] = None
    if renamed.count:
        context.findings.warn(f"Numbered {renamed}.")
    return list(ids)


def _check_lengths(works: list[Work], findings: Findings) -> None:
    lists = (work.references.get(Style.FULL) for work in works)
    lengths = Counter(references.count(b"\n") + 1 for references in lists if references)
    if max(lengths, default=0) == _SCOPUS_CUT and lengths[_SCOPUS_CUT] > max(
        1, lengths.total() / 2
    ):
        findings.warn(
            f"Every list of references stops at {_SCOPUS_CUT}, so the export seems to have cut "
            "them short, and most links are missing. Export it again, or in another format."
        )


def _report_none(can_cite: bool, findings: Findings) -> None:
    if can_cite:
        findings.warn(
            "The records list no references, so there are no links. Export them again with "
            "their cited references, or give --links."
        )
    else:
        findings.note(
            "This kind of export has no references, so there are no links. Give --links, or add "
            "an export of the same works from OpenAlex, Lens, Scopus or Web of Science."
        )


def _report(resolution: Resolution, findings: Findings) -> None:
    methods = resolution.methods()
    findings.references, findings.matched_references = len(resolution), dict(methods)
    summary = f"{methods.total():,} of {len(resolution):,} references match a record"
    if methods.total() <= _ALMOST_NONE * len(resolution):
        examples = ", ".join(map(quoted, resolution.unmatched))
        findings.warn(
            f"Only {summary}. The others are such as {examples}. Export records that cite one "
            "another, such as a whole field over many years."
        )
    else:
        ways = ", ".join(f"{count:,} by {_METHODS[way]}" for way, count in methods.most_common())
        findings.note(f"{summary} ({ways}).")
    if outside := int((resolution.references.documents < 0).sum()):
        findings.note(f"Cited works that are not among the records: {outside:,}.")
    if vague := resolution.n_unidentified:
        findings.note(f"References that name no author, title or id: {vague:,}.")
