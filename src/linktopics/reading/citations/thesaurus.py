"""A thesaurus in VOSviewer's format, which merges or drops works, authors, sources and keywords.

The file has the columns `label` and `replace by` (VOSviewer's manual, section 4.3), and an empty
replacement drops the label. As there, letter case does not matter, and one file serves every kind
of item. A work is named by its DOI, as `cited` prints it, or as a reference of the export.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np

from linktopics.corpus.references import CitedWork, CitedWorks, References, regrouped
from linktopics.corpus.table import Value
from linktopics.files.context import Context, Documents
from linktopics.files.findings import Tally, quoted
from linktopics.files.input_file import InputFile
from linktopics.reading.citations.authors import bare, with_initials
from linktopics.reading.citations.editions import Editions, label
from linktopics.reading.citations.matching import parse
from linktopics.reading.citations.pooling import EVIDENCE, matches, pooled
from linktopics.reading.citations.work import Style, dois

_HEADER = re.compile(r'(?i)\s*"?label"? *([\t,;]) *"?replace by"?[\s,;]*')
_OUR_LABEL = re.compile(r"(?P<author>[^,]+) \((?:(?P<year>\d{4})|n\.d\.)\)\. (?P<title>.+)")
_IN_FULL = re.compile(r"\(\d{4}\)")


def apply_thesaurus(documents: Documents, context: Context) -> None:
    """Change the metadata, references and links of `documents` as `options.thesaurus` says."""
    assert context.options.thesaurus
    # The options of the collection, such as its encoding, are not this file's.
    file = InputFile(context.options.thesaurus, Context(findings=context.findings))
    rules = _Rules(file)
    for name in documents.metadata.keys() & {"authors", "source", "keywords"}:
        documents.metadata[name] = _corrected_column(documents.metadata[name], name, rules)
    documents.metadata = {n: c for n, c in documents.metadata.items() if c.count(None) < len(c)}
    if before := documents.references:
        documents.references = _corrected_works(before, rules, context)
        ids, new = documents.ids, (documents.references.links() > before.links()).nonzero()
        more = [(ids[source], ids[target], None) for source, target in zip(*new, strict=True)]
        documents.links = chain(documents.links, more)
    unused = [own for key, own in rules.labels.items() if key not in rules.used]
    if unused and not context.options.for_model:
        say = context.findings.note if rules.used else context.findings.warn
        say(f"{file} has {Tally('labels that match nothing', len(unused), unused)}.")


class _Rules:
    """The rows of a thesaurus, by the keys of their labels. A chain is followed to its end."""

    def __init__(self, file: InputFile) -> None:
        self.labels: dict[str, str] = {}
        self.replacements: dict[str, str] = {}
        self.used: set[str] = set()
        for row, own, replacement in _rows(file):
            if _key(self.replacements.setdefault(_key(own), replacement)) != _key(replacement):
                raise file.error(f"{quoted(own)} has two replacements. Keep one of them.", row)
            self.labels[_key(own)] = own
        self.replacements = {key: self._end(key, file) for key in self.replacements}

    def _end(self, key: str, file: InputFile) -> str:
        seen, text = {key}, self.replacements[key]
        while _key(text) != key and (key := _key(text)) in self.replacements:
            if key in seen:
                raise file.error(f"{quoted(text)} is replaced in a circle. Remove one of its rows.")
            seen.add(key)
            text = self.replacements[key]
        return text


def _rows(file: InputFile) -> Iterator[tuple[int, str, str]]:
    """The number, label and replacement of each row."""
    lines = (line for line in enumerate(file.lines(), 1) if line[1].strip())
    row, first = next(lines, (1, ""))
    if not (header := _HEADER.fullmatch(first)):
        message = 'a thesaurus starts with the headings "label" and "replace by". Add that line.'
        raise file.error(message, row)
    for row, line in lines:
        cells = next(csv.reader([line.rstrip("\r\n")], delimiter=header[1], skipinitialspace=True))
        own, replacement, *rest = (cell.strip() for cell in [*cells, ""])
        if any(rest):
            raise file.error("it has over two cells. Put each label in double quotes.", row)
        if _key(own):
            yield row, own, replacement


def _key(text: str) -> str:
    return bare(text.replace(",", ""))


def _corrected_column(column: list[Value], name: str, rules: _Rules) -> list[Value]:
    """Each item replaced, in the collection's own spelling of the replacement if it has one."""
    cells = (value if isinstance(value, list) else [value] for value in column)
    texts = list(dict.fromkeys(text for cell in cells for text in cell if isinstance(text, str)))
    named, by_initials = defaultdict(list), defaultdict(list)
    for text in texts:
        named[_key(text)].append(text)
        if name == "authors":
            by_initials[_key(with_initials(text))].append(text)
    named = by_initials | named  # Initials mean those who have them, unless someone has no more.
    changes: dict[str, str] = {}
    for key in rules.replacements.keys() & named.keys():
        rules.used.add(key)
        replacement = rules.replacements[key]
        known = named.get(_key(replacement), []) if _key(replacement) != key else []
        new = _as_author(replacement) if name == "authors" else replacement
        changes |= dict.fromkeys(named[key], known[0] if len(known) == 1 else new)

    def corrected(value: Value) -> Value:
        if not isinstance(value, list):
            return changes.get(value, value) or None if isinstance(value, str) else value
        items = list(filter(None, (changes.get(text, text) for text in value)))
        return (items if name == "authors" else list(dict.fromkeys(items))) or None

    return list(map(corrected, column))


def _corrected_works(references: References, rules: _Rules, context: Context) -> References:
    """The references with works merged and dropped, and their authors and sources replaced."""
    given = list(references.works)
    works = _with_names_replaced(given, rules)
    columns, rows = np.arange(len(works)), references.documents
    find = _finder(references, works, rules)
    renamed: dict[str, list[int]] = {}
    for key, replacement in rules.replacements.items():
        if not (members := find(rules.labels[key])):
            continue
        rules.used.add(key)
        target = find(replacement)[:1] if _key(replacement) != key else []
        if replacement and not target:  # A new name, which other rows may share.
            target = renamed.setdefault(_key(replacement), members[:1])
            if rows[target[0]] < 0:
                own = works[target[0]]
                works[target[0]] = _as_work(replacement, own)._replace(ids=own.ids)
        # A record stays, so it takes in the outside work, whichever of the two is the label.
        joined = sorted({*members, *target}, key=lambda c: (rows[c] < 0, c not in target))
        if (rows[joined] >= 0).sum() > bool(target):
            context.findings.warn(
                f"The thesaurus cannot merge or drop the record {quoted(rules.labels[key])}. "
                "Leave it out with --where, as in id!=ID."
            )
            continue
        columns[np.isin(columns, columns[joined])] = columns[joined[0]] if target else -1
    cites = regrouped(references.cites, columns, len(works))
    corrected = References(cites, CitedWorks.of(works), rows).pruned()
    return (
        pooled(corrected)[0]
        if works != given or (columns != np.arange(len(works))).any()
        else references
    )


def _with_names_replaced(works: list[CitedWork], rules: _Rules) -> list[CitedWork]:
    """To drop an author or a source does not drop the works that have it."""

    def replacements(texts: Iterable[str]) -> dict[str, str]:
        keys = {text: _key(text) for text in set(texts)}
        found = {text: new for text, key in keys.items() if (new := rules.replacements.get(key))}
        rules.used.update(keys[text] for text in found)
        return found

    authors = {old: _as_author(new) for old, new in replacements(w.author for w in works).items()}
    sources = replacements(work.source for work in works)
    return [
        work._replace(
            author=authors.get(work.author, work.author),
            source=sources.get(work.source, work.source),
        )
        for work in works
    ]


def _as_author(name: str) -> str:
    """VOSviewer writes names in lower case, in which `roe, ab` has two initials."""
    surname, comma, given = name.partition(",")
    if not name.islower():
        return name
    return surname.title() + comma + (given.upper() if len(bare(given)) <= 3 else given.title())


def _finder(
    references: References, works: list[CitedWork], rules: _Rules
) -> Callable[[str], list[int]]:
    """A function from a label or a replacement to the columns that it names, the work's own first.

    A row of `cited` stands for all its editions, and a replacement in that form which is no row is
    a new name. Any other text means what it would as a reference.
    """
    names = set(filter(_OUR_LABEL.fullmatch, rules.replacements.values()))
    texts = [*rules.labels.values(), *rules.replacements.values()]
    texts = [text for text in texts if re.search(r"\d|\(n\.d\.\)", text)]  # A year or an id.
    found: dict[str, list[int]] = {}
    if texts:
        editions, keys = Editions(references), set(map(_key, texts))
        for column in np.flatnonzero(editions.leaders == np.arange(len(works))).tolist():
            own = editions.of(column)
            whole = list(dict.fromkeys([column, *chain.from_iterable(one[1] for one in own)]))
            named = [*own, (editions.described(column), whole), (works[column], whole)]
            for work, members in named:
                if (key := _key(label(work))) in keys:
                    found[key] = members
        found = _as_references(references, [t for t in texts if t not in names]) | found
    return lambda text: found.get(_key(text), [])


def _as_references(references: References, texts: list[str]) -> dict[str, list[int]]:
    """The most cited work that each text fits, by the strongest evidence that finds one."""
    citers = references.cited_by
    fits = matches([_as_work(text, CitedWork()) for text in texts], references.works, EVIDENCE)
    best_last = sorted(fits, key=lambda fit: (fit[0], -citers[fit[2]], fit[2]), reverse=True)
    return {_key(texts[place]): [column] for _, place, column in best_last}


def _as_work(text: str, known: CitedWork) -> CitedWork:
    """The work that a label describes. One that is only a title gets the rest from `known`."""
    if ours := _OUR_LABEL.fullmatch(text):
        is_same = known.author.startswith(f"{ours['author']},")
        year = int(ours["year"]) if ours["year"] else None
        return CitedWork((), known.author if is_same else ours["author"], year, ours["title"])
    if " " not in text and re.search(r"\d", text):
        return known._replace(ids=tuple(dois(text)) or (text.lower(),))
    if _IN_FULL.search(text):
        # In lower case, initials are told from words by their full stops.
        return parse(Style.FULL, re.sub(r"\b\w\.", lambda initial: initial[0].upper(), text))
    if re.search(r"(?:^|, )\d{4}(?:, |$)", text):
        return parse(Style.ABBREVIATED, text.upper())
    return known._replace(title=text)
