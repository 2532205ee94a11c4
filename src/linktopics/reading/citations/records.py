"""From the records of citation exports to documents, cited works and links.

`read` merges the records that overlapping exports repeat, gives each an id, and resolves their
references. A reference that matches a record (`matching`) is a link. The others are grouped into
cited works (`pooling`), which a model keeps.
"""

import itertools
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from urllib.parse import quote

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import IntArray
from linktopics.base.processes import workers
from linktopics.corpus.references import CitedWork, CitedWorks, References, regrouped
from linktopics.corpus.table import Metadata, Value, as_text, metadata_of
from linktopics.files.cells import as_id
from linktopics.files.context import Context, Documents, with_title
from linktopics.files.findings import Findings, Tally, quoted
from linktopics.reading.citations.authors import bare, fullest_forms
from linktopics.reading.citations.matching import Matcher, parse
from linktopics.reading.citations.pooling import is_identifiable, pooled
from linktopics.reading.citations.work import Style, Work, database_of, squashed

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
_MOST_NAMESAKES = 50  # Records compared under one key, which keeps the time linear.

_METHODS = ("", "id", "doi", "title", "author_year_page")

_METHOD_WORDING = {
    "id": "id",
    "doi": "DOI",
    "title": "title",
    "author_year_page": "author, year and page",
}
# Spellings are matched in batches, each of which carries the `Matcher` to a worker.
_MOST_BATCHES, _SMALLEST_BATCH, _BATCHES_FOR_WORKERS = 64, 4000, 12
_EXAMPLES = 3
_ALMOST_NONE = 0.001  # The share of matched references that gets a warning.
_SCOPUS_CUT = 10  # Some Scopus exports stop every list of references here.

_Matched = tuple[CitedWorks, IntArray, list[str]]
"""The spellings that name a work which is no record, each spelling's outcome, and some unmatched.

An outcome is the row that it matches or -1, the method, and whether it is among those works.
"""


def read(records: Iterable[Work], context: Context, *, can_cite: bool) -> Documents:
    """The documents of these records. `can_cite` says whether their format has references."""
    with progress.task("Reading records"):
        works = _deduplicated(_identified(records, context), context.findings)
    ids = _ids(works, context)
    _check_lengths(works, context.findings)
    names = list(dict.fromkeys([*ids, *context.options.known_ids]))
    uses, is_first = _distinct(works, len(names))
    batches = list(_batches(works, is_first))
    match = partial(_matched, Matcher(works, names, context.options.known_ids), len(ids))
    with workers() as pool:
        matched = pool.map(match, batches, len(batches) >= _BATCHES_FOR_WORKERS)
        metadata = _metadata(works)  # While the workers start on the references.
        spellings, outcomes, unmatched = _gathered(works, matched, len(batches))
        del batches, match, matched  # Pooling needs the memory.
        references, targets, methods, columns = _pooled(spellings, outcomes, uses, len(ids))
    if uses.nnz:
        _report(methods[uses.col], unmatched, context.findings)
        if n_outside := (references.documents < 0).sum():
            context.findings.note(f"Cited works that are not among the records: {n_outside:,}.")
        if n_vague := (columns[uses.col] < 0).sum():
            like = "a web page" if "papers" in context.findings.formats else "[No title captured]"
            context.findings.note(f"References that name no work, such as {like}: {n_vague:,}.")
    elif not context.options.links_given:
        _report_none(can_cite, context.findings)
    if n_bare := sum(not work.abstract for work in works):
        context.findings.note(f"Records with no abstract: {n_bare:,}.")
    links = regrouped(uses, targets, len(names)).tocoo()
    urls = [
        f"https://doi.org/{quote(work.doi, '/():;')}" if work.doi else work.url for work in works
    ]
    return Documents(
        ids,
        [work.title for work in works],
        [with_title(w.title, "\n\n".join(filter(None, (w.abstract, w.keywords)))) for w in works],
        urls=urls,
        links=((names[s], names[t], None) for s, t in zip(links.row, links.col, strict=True)),
        aliases={
            name: id_
            for id_, work in zip(ids, works, strict=True)
            for name in work.names
            if name != id_
        },
        metadata=metadata,
        references=references,
    )


def described(work: Work) -> CitedWork:
    """A record as the `CitedWork` that references to it would describe."""
    authors = work.metadata.get("authors")
    return CitedWork(
        tuple(name.lower() for name in work.names if " " not in name),
        authors[0] if isinstance(authors, list) else "",
        int(work.year) if work.year else None,
        work.title,
        as_text(work.metadata.get("source")) or work.abbreviation,
        work.volume,
        work.page,
    )


def _identified(records: Iterable[Work], context: Context) -> Iterator[Work]:
    for number, work in enumerate(records, 1):
        # A database's id has digits, which the "Total" that a spreadsheet adds has not.
        has_id = any(map(str.isdigit, work.accession)) if work.accession else work.key
        if work.title or work.abstract or has_id or work.doi:
            yield work
        else:
            context.findings.leave_out("rows", f"record {number}, with no title, abstract or id")


def _ids(works: list[Work], context: Context) -> list[str]:
    """Each record's id: the name that references will use, so later exports link to it."""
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


def _deduplicated(works: Iterable[Work], findings: Findings) -> list[Work]:
    """One record for each work, with the fullest version of each field."""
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
    """The keys under which to look for duplicates: its ids, and its title, year and author."""
    title = squashed(work.title)
    details = () if work.author or len(title) >= _DISTINCTIVE_TITLE else (work.key, work.page)
    described = (title, work.year, squashed(work.author), *details) if title else None
    return [identity for identity in (work.accession, work.doi, work.pmid, described) if identity]


def _are_one(work: Work, other: Work) -> bool:
    """Whether two records that share a key are of the same work."""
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
    if not work.author and work.date and other.date and work.date != other.date:
        return bool(work.doi and other.doi)  # Two rulings in one case share a title.
    places = ((work.volume, other.volume), (work.page, other.page))
    return bool(work.doi and other.doi) or all(a == b or not (a and b) for a, b in places)


def _database(work: Work) -> str:
    return work.accession and (database_of(work.accession) or "another")


def _absorb(work: Work, repeat: Work) -> None:
    """Fill in `work` from its duplicate."""
    work.other_ids += [n for n in (repeat.accession, repeat.key) if n and n not in work.names]
    for name in _FIELDS:
        setattr(work, name, getattr(work, name) or getattr(repeat, name))
    if work.title.isupper() and repeat.title != repeat.title.upper():
        work.title = repeat.title  # bibliometrix and older records write capitals.
    work.abstract = max(work.abstract, repeat.abstract, key=len)
    for name, value in repeat.metadata.items():
        work.metadata[name] = max(work.metadata.get(name, value), value, key=_fullness)
    for style, references in repeat.references.items():
        work.references[style] = max(work.references.get(style, b""), references, key=len)


def _fullness(value: Value) -> tuple[float, int]:
    """A sort key that prefers fuller lists, higher counts, and text that is not all capitals."""
    if isinstance(value, list):
        return len(value), sum(map(len, value))
    if isinstance(value, str):
        return not value.isupper(), len(value)
    return value or 0, 0


def _metadata(works: Sequence[Work]) -> Metadata:
    """The records' metadata, with one spelling of each author, source and keyword."""
    metadata = metadata_of(
        {"year": int(work.year) if work.year else None, **work.metadata, "doi": work.doi}
        for work in works
    )
    for name in metadata.keys() & {"authors", "source", "keywords"}:
        metadata[name] = _spelled_alike(metadata[name], people=name == "authors")
    return metadata


def _spelled_alike(column: list[Value], *, people: bool) -> list[Value]:
    """Give each text its best spelling. `people` get their fullest name, and may repeat."""
    uses = Counter(
        text
        for value in column
        if value
        for text in (value if isinstance(value, list) else [value])
    )
    best: dict[str, str] = {}
    spelling = {}
    # Web of Science drops accents and writes capitals, so the other spelling knows more.
    for text in sorted(map(str, uses), key=lambda t: (t.isupper(), t.isascii(), -uses[t])):
        spelling[text] = best.setdefault(bare(text), text)
    if people:
        fullest = fullest_forms(best.values())
        spelling = {text: fullest.get(name, name) for text, name in spelling.items()}

    def respelled(value: Value) -> Value:
        if not isinstance(value, list):
            return spelling[value] if isinstance(value, str) else value
        texts = [spelling[text] for text in value]
        return texts if people else list(dict.fromkeys(texts))

    return list(map(respelled, column))


def _matched(matcher: Matcher, n_records: int, batch: list[tuple[Style, bytes]]) -> _Matched:
    outside, outcomes, unmatched = [], array("i"), []
    for style, lines in batch:
        for text in lines.decode().split("\n"):
            work, row, method = parse(style, text), -1, 0
            if match := matcher.match(style, text, work):
                row, method = match[0], _METHODS.index(match[1])
            else:
                unmatched.append(text)
            if is_outside := not 0 <= row < n_records and is_identifiable(work):
                outside.append(work.to_line())
            outcomes.extend((row, method, is_outside))
    return CitedWorks.of_lines(outside), np.reshape(outcomes, (-1, 3)), unmatched[:_EXAMPLES]


def _gathered(works: Sequence[Work], batches: Iterable[_Matched], n_batches: int) -> _Matched:
    """The batches as one, with the records themselves ahead of the outside works."""
    texts, outcomes, unmatched = [CitedWorks.of(map(described, works)).text], [], []
    with progress.task("Matching references", n_batches) as advance:
        for outside, its_outcomes, its_unmatched in batches:
            texts.append(outside.text)
            outcomes.append(its_outcomes)
            unmatched += its_unmatched
            advance(1)
    return CitedWorks(np.concatenate(texts)), np.concatenate(outcomes), unmatched[:_EXAMPLES]


def _pooled(
    spellings: CitedWorks, outcomes: IntArray, uses: sparse.coo_array, n_records: int
) -> tuple[References, IntArray, IntArray, IntArray]:
    """The references; and each spelling's matched row, its method, and its place in `spellings`."""
    targets, methods, is_outside = outcomes.T
    columns = np.where(targets < n_records, targets, -1)
    columns[is_outside > 0] = np.arange(n_records, len(spellings))
    rows = np.arange(len(spellings), dtype=np.int32)
    rows[n_records:] = -1
    cites = regrouped(uses, columns, len(spellings))[:n_records]
    references, pools = pooled(References(cites, spellings, rows))
    # One spelling can vouch for another, as one with both a DOI and a page does.
    records = np.append(references.documents[pools], -1)[columns]
    for number in np.flatnonzero((records >= 0) & (targets < 0)):
        has_title = spellings[columns[number]].title
        methods[number] = _METHODS.index("title" if has_title else "author_year_page")
        targets[number] = records[number]
    return references, targets, methods, columns


def _distinct(works: Sequence[Work], n_rows: int) -> tuple[sparse.coo_array, np.ndarray]:
    """Which record uses which spelling, and whether each reference is its spelling's first.

    A spelling is parsed and matched once, however many records have it.
    """
    lengths = [sum(text.count(b"\n") + 1 for text in work.references.values()) for work in works]
    lists = (text.split(b"\n") for work in works for text in work.references.values())
    hashes = np.fromiter(map(hash, itertools.chain.from_iterable(lists)), np.int64, sum(lengths))
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    is_first = np.zeros(len(hashes), bool)
    is_first[firsts] = True
    spellings = (np.cumsum(is_first, dtype=np.int32) - 1)[firsts[groups]]
    ends = np.repeat(np.arange(len(works), dtype=np.int32), lengths), spellings
    return sparse.coo_array((np.ones(len(hashes), bool), ends), (n_rows, len(firsts))), is_first


def _batches(works: Sequence[Work], is_first: np.ndarray) -> Iterator[list[tuple[Style, bytes]]]:
    """The first use of each spelling, one a line. Each record's list is freed once it is read."""
    size, flags = max(_SMALLEST_BATCH, is_first.sum() // _MOST_BATCHES), iter(is_first.data)
    batch, count = [], 0
    for work in works:
        for style, text in work.references.items():
            if firsts := list(itertools.compress(text.split(b"\n"), flags)):
                batch.append((style, b"\n".join(firsts)))
                count += len(firsts)
        work.references.clear()
        if count >= size:
            yield batch
            batch, count = [], 0
    yield batch


def _check_lengths(works: list[Work], findings: Findings) -> None:
    """Warn if the export seems to have cut every list of references short."""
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
    if findings.formats == ["papers"]:
        findings.note("No file has a list of references, so there are no links.")
    elif can_cite:
        findings.warn(
            "The records list no references, so there are no links. Export them again with "
            "their cited references, or give --links."
        )
    else:
        findings.note(
            "This kind of export has no references, so there are no links. Give --links, or add "
            "an export of the same works from OpenAlex, Lens, Scopus or Web of Science."
        )


def _report(used: IntArray, unmatched: list[str], findings: Findings) -> None:
    """Say how the references matched, from the number in `_METHODS` of each."""
    counts = np.bincount(used, minlength=len(_METHODS)).tolist()
    methods = +Counter(dict(zip(_METHODS[1:], counts[1:], strict=True)))
    findings.references, findings.matched_references = len(used), dict(methods)
    summary = f"{methods.total():,} of {len(used):,} references match a record"
    if not methods and findings.formats == ["papers"]:
        findings.note(f"None of {len(used):,} references is to another of the papers.")
    elif methods.total() <= _ALMOST_NONE * len(used):
        examples = ", ".join(map(quoted, unmatched))
        findings.warn(
            f"Only {summary}. The others are such as {examples}. Export records that cite one "
            "another, such as a whole field over many years."
        )
    else:
        ways = ", ".join(
            f"{count:,} by {_METHOD_WORDING[way]}" for way, count in methods.most_common()
        )
        findings.note(f"{summary} ({ways}).")
