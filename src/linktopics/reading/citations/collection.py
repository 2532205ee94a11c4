"""From the records of citation exports to `Documents`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from linktopics.base import progress
from linktopics.reading.citations.abstracts import clean_abstract, clean_title
from linktopics.reading.citations.matching import Matcher
from linktopics.reading.citations.merging import merge
from linktopics.reading.citations.work import Work
from linktopics.reading.documents import Documents, Link, with_title
from linktopics.reading.findings import Tally, quoted
from linktopics.reading.options import Context
from linktopics.reading.tables.cells import as_id

_METHODS = {"id": "id", "doi": "DOI", "title": "title", "author_year_page": "author, year and page"}
_ALMOST_NONE = 0.001


def read(records: Iterable[Work], context: Context) -> Documents:
    with progress.task("Reading records"):
        works = merge(_cleaned(records, context), context.findings)
    ids = _ids(works, context)
    links = _match_references(works, ids, context)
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
        links=links,
        aliases={
            name: id_
            for id_, work in zip(ids, works, strict=True)
            for name in (work.doi, work.accession, work.key, *work.other_ids)
            if name and name != id_
        },
    )


def _cleaned(records: Iterable[Work], context: Context) -> Iterator[Work]:
    for number, work in enumerate(records, 1):
        work.title, work.abstract = clean_title(work.title), clean_abstract(work.abstract)
        if work.title or work.abstract or work.accession or work.key or work.doi:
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


def _match_references(works: list[Work], ids: list[str], context: Context) -> list[Link]:
    matcher = Matcher(works, ids, context.options.known_ids)
    links: list[Link] = []
    methods, unmatched = Counter[str](), Tally("")
    with progress.task("Matching references", len(works)) as advance:
        for id_, work in zip(ids, works, strict=True):
            cited = dict.fromkeys(_cited(work, matcher, methods, unmatched))
            links += [(id_, target, None) for target in cited]
            work.references.clear()
            advance(1)
    _report(methods, unmatched, context)
    return links


def _cited(work: Work, matcher: Matcher, methods: Counter[str], unmatched: Tally) -> Iterator[str]:
    for style, references in work.references.items():
        for reference in references.decode().split("\n"):
            if match := matcher.match(style, reference):
                methods[match[1]] += 1
                yield match[0]
            else:
                unmatched.add(reference)


def _report(methods: Counter[str], unmatched: Tally, context: Context) -> None:
    findings, matched = context.findings, methods.total()
    findings.references, findings.matched_references = matched + unmatched.count, dict(methods)
    if not findings.references:
        if not context.options.links_given:
            findings.warn(
                "The records list no references, so there are no links. Export them again with "
                "their cited references, or give --links."
            )
        return
    summary = f"{matched:,} of {findings.references:,} references match a record"
    if matched <= _ALMOST_NONE * findings.references:
        examples = ", ".join(map(quoted, unmatched.examples[:3]))
        findings.warn(
            f"Only {summary}. The others are such as {examples}. Export records that cite one "
            "another, such as a whole field over many years."
        )
        return
    ways = ", ".join(f"{count:,} by {_METHODS[method]}" for method, count in methods.most_common())
    findings.note(f"{summary} ({ways}).")
