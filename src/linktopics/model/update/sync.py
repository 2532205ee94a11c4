"""Reading files for an update, with the options that the model remembers.

The command line calls `read_changes`. In Python the caller has already read a corpus, and
`as_remembered` reads its files again if the remembered options differ. A sync reads the whole
collection, and any other update only the given files. Both also work out the record of sources
afterwards, as `Changes.readings`.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from linktopics.base.errors import LinkTopicsError, file_error, warn
from linktopics.corpus.corpus import Corpus, SourceFiles
from linktopics.corpus.inputs import as_embeddings
from linktopics.corpus.word_counts import WordCounts, digests_of
from linktopics.files.context import SCOPES, Context, EarlierReading, Options, Scope
from linktopics.files.findings import Findings, Tally
from linktopics.files.walk import files_under
from linktopics.model.fitted import FittedModel
from linktopics.model.source_record import Sources, filed_ids, id_digests, with_options
from linktopics.model.update.changes import Changes
from linktopics.notes import exclusions
from linktopics.reading.formats import is_page
from linktopics.reading.read import read_links, read_together

_LINK_COLUMNS = ("source_column", "target_column", "weight_column")
_OF_ONE_FILE = ("sheet", "first_id")  # With another value, the same file gives other documents.


def read_changes(
    fitted: FittedModel,
    given: SourceFiles,
    changes: Changes,
    findings: Findings,
    unwanted_links: Sequence[Path] = (),
) -> Changes:
    """`changes`, with what the `given` files hold. A sync with no documents reads the model's own.

    `unwanted_links` are edge lists of links to remove.
    """
    fitted.check_whole("Updating")
    if changes.sync:
        changes = _sync(fitted, given, changes, findings)
    else:
        _check_word_options(fitted.sources, given)
        changes = _add_documents(fitted, given, changes, findings) if given.docs else changes
    if changes.corpus:  # Only the new patterns: what an earlier one named may have gone since.
        docs = given.docs or [path for one in changes.readings or () for path in one.docs]
        exclusions.check_patterns(given.options.get("exclude", ()), docs, findings)
    known = [*_staying(fitted, changes), *(changes.corpus.ids if changes.corpus else ())]
    if given.links and not changes.corpus:
        source = fitted.sources.completed(given)
        links = _links(source.links, source, known, findings)
        changes = changes._replace(listed_links=links, readings=_with_links(fitted.sources, source))
    if unwanted_links:
        unwanted = _links(unwanted_links, given, known, findings)
        changes = changes._replace(remove_links=[*changes.remove_links, *unwanted])
    return changes


def as_remembered(fitted: FittedModel, changes: Changes) -> Changes:
    """For changes made in Python, where the caller has read the corpus without the model.

    It is read again if the model's record would have read its files in another way.
    """
    fitted.check_whole("Updating")
    corpus, findings = changes.corpus, Findings()
    if corpus is None and changes.sync:
        changes = read_changes(fitted, SourceFiles(), changes, findings)
        for concern in findings.concerns():
            warn(concern)
        return changes
    if not (isinstance(corpus, Corpus) and (reading := corpus.reading)):
        return changes
    source = reading.source
    if not changes.sync:
        own = {n: value for n, value in source.options.items() if SCOPES[n] is not Scope.WORDS}
        source = _with_format(replace(source, options=own), corpus)
    if not source.docs:
        return changes
    if corpus.is_as_read and _needs_reading(fitted, corpus, source, changes.sync):
        return _with_extras_of(corpus, read_changes(fitted, source, changes, findings))
    if not changes.sync:
        return changes._replace(readings=_joined(fitted, fitted.sources.completed(source), corpus))
    is_fresh = corpus.is_as_read and not fitted.sources.keeps_columns
    return changes._replace(readings=_replaced(fitted.sources, source), is_fresh=is_fresh)


def would_add(fitted: FittedModel, file: Path, id_: str) -> bool:
    """Whether a sync is sure to read this new note, unless its text marks it as private."""
    home = fitted.sources.home_of(SourceFiles((file,)))
    if home is None or not fitted.sources.removed.isdisjoint(id_digests([id_])):
        return False
    context = exclusions.applied(home.docs, Context(Options(**home.options)))
    names, options = frozenset(file.parts), context.options
    walks = (
        files_under(top, replace(_OnlyThese.above(top, context), names=names), Findings())
        for top in home.docs
        if file.is_relative_to(top)
    )
    return not (options.where or options.exclude_from) and any(file in found for found in walks)


@dataclass(frozen=True)
class _OnlyThese(exclusions.Exclusions):
    """The usual rules, for a walk that goes straight to one file."""

    names: frozenset[str] = frozenset()

    def skips(self, name: str) -> bool:
        return name not in self.names or super().skips(name)


def _check_word_options(sources: Sources, given: SourceFiles) -> None:
    """Refuse an option that would change the vocabulary, which only a sync may do."""
    for name, value in given.options.items():
        if SCOPES[name] is Scope.WORDS and sources.word_options.get(name) != value:
            flag = name.replace("_", "-").replace("languages", "language")
            raise LinkTopicsError(
                f"--{flag} was settled by the fit, and holds for the whole collection. Leave it "
                "out, or add --sync."
            )


def _needs_reading(fitted: FittedModel, corpus: Corpus, source: SourceFiles, sync: bool) -> bool:
    """Whether reading the corpus's files by the model's record could give another result."""
    sources = fitted.sources
    assert corpus.reading
    if sources.removed and not sources.removed.isdisjoint(id_digests(corpus.ids)):
        return True
    if sync:
        return corpus.reading.for_model or _replaced(sources, source) != (source,)
    if _extends_exports(fitted, corpus, sources.readings):
        return True
    if corpus.origin and fitted.origin and _places(source) != {fitted.origin.root.resolve()}:
        return True  # Only the whole folder tells a part's ids, and which of its links are private.
    return sources.completed(source).options != with_options(sources.word_options, source.options)


def _with_extras_of(corpus: Corpus, changes: Changes) -> Changes:
    """Carry the links and embeddings that the caller gave in memory over to a second reading."""
    reading, again = corpus.reading, changes.corpus
    assert reading and again
    if reading.listed_in_memory and reading.listed is not None:
        ids, links = reading.ids, reading.listed.tocoo()
        present = set(again.ids).union(ids[len(corpus) :])
        listed = zip(links.row.tolist(), links.col.tolist(), links.data.tolist(), strict=True)
        own = [(ids[s], ids[t], weight) for s, t, weight in listed if {ids[s], ids[t]} <= present]
        changes = changes._replace(add_links=[*own, *changes.add_links])
    rows = corpus._table.rows
    if changes.embeddings is not None and rows.keys() >= set(again.ids):
        vectors = as_embeddings(changes.embeddings, corpus.ids)
        changes = changes._replace(embeddings=vectors[[rows[id_] for id_ in again.ids]])
    return changes


def _sync(fitted: FittedModel, given: SourceFiles, changes: Changes, findings: Findings) -> Changes:
    """Read the whole collection, refusing if a file is missing or documents would be lost."""
    sources = fitted.sources
    readings = _replaced(sources, given) if given.docs else _amended(sources, given)
    if not any(reading.docs for reading in readings):
        raise LinkTopicsError(
            "to sync needs the whole collection, and this model remembers no folder or file that "
            "holds it. Give its documents."
        )
    for path in (path for reading in readings for path in reading.paths):
        if path not in given.paths and not path.exists():
            raise file_error(
                path,
                "the model was read from this, but it is not there, so nothing was changed. If it "
                "has moved or is no longer wanted, name the whole collection: `linktopics update "
                "MODEL DOCS --sync`, with any --links or --stop-words.",
            )
    # To name a new table or export, and not one that has merely moved, is to want all of it.
    is_new = bool(given.docs) and not (sources.home_of(given) or any(map(Path.is_dir, given.docs)))
    is_new = is_new and all(path.exists() for one in sources.readings for path in one.docs)
    changes = _read_whole(fitted, readings, changes, findings, honours_removals=not is_new)
    if changes.corpus and not given.docs:
        read = {*changes.corpus.ids, *map(str, changes.remove)}
        flags = zip(fitted.ids, sources.without_file.tolist(), strict=True)
        if lost := [id_ for id_, has_none in flags if has_none and id_ not in read]:
            tally = Tally("documents that are in none of its files", len(lost), lost)
            raise LinkTopicsError(
                f"a sync would lose the model's {tally}. Give their files to `update` first, or "
                "remove them, or name the whole collection with --sync."
            )
    return changes


def _read_whole(
    fitted: FittedModel,
    readings: tuple[SourceFiles, ...],
    changes: Changes,
    findings: Findings,
    honours_removals: bool = True,
) -> Changes:
    is_fresh = fitted.tokeniser is not None and not fitted.sources.keeps_columns
    own = {"earlier": _earlier(fitted)} if is_fresh else _words_of(fitted)
    corpus, left_out = _read(fitted, readings, own, changes, findings, honours_removals)
    return changes._replace(
        corpus=corpus, sync=True, readings=readings, is_fresh=is_fresh, left_out=left_out
    )


def _add_documents(
    fitted: FittedModel, given: SourceFiles, changes: Changes, findings: Findings
) -> Changes:
    """Read only the given files, as additions or as new versions."""
    source, origin = fitted.sources.completed(given), fitted.origin
    own = _words_of(fitted) | {"known_ids": _staying(fitted, changes)}
    recorded = [path for reading in fitted.sources.readings for path in reading.docs]
    if recorded and all(map(Path.exists, recorded)):  # Otherwise the collection may have moved.
        own |= {"known_folders": [path for path in recorded if path.is_dir()]}
    if origin and all(path.is_dir() or is_page(path) for path in source.docs):
        settled = {"dialect": origin.dialect, "encoding": origin.encoding}
        own |= {name: value for name, value in settled.items() if name not in source.options}
    # To name a document's own file, or a table that holds it, is to want it back.
    in_folders = all(path.is_dir() for path in source.docs)
    corpus, left_out = _read(fitted, [source], own, changes, findings, in_folders)
    readings = _joined(fitted, source, corpus)
    if _extends_exports(fitted, corpus, readings) and changes.embeddings is None:
        # A vague reference is judged best among all the records, so they are read together, unless
        # an earlier file has been overwritten or a record would change its id.
        with suppress(LinkTopicsError):
            whole = _read_whole(fitted, readings, changes, Findings())
            if whole.corpus and set(whole.corpus.ids) == {*own["known_ids"], *corpus.ids}:
                return whole
    left_out += _withdrawn(fitted, source, corpus, changes)
    return changes._replace(corpus=corpus, readings=readings, left_out=left_out)


def _extends_exports(
    fitted: FittedModel, corpus: Corpus, readings: tuple[SourceFiles, ...]
) -> bool:
    """Whether the corpus has only new records, for a model whose own exports are still at hand."""
    sources = fitted.sources
    if not (fitted.references and corpus.references and filed_ids(corpus)):
        return False
    is_new = fitted.rows.keys().isdisjoint(corpus.ids) and not sources.removed & id_digests(
        corpus.ids
    )
    is_at_hand = all(path.exists() for reading in readings for path in reading.paths)
    return is_new and is_at_hand and not sources.without_file.any()


def _read(
    fitted: FittedModel,
    readings: Sequence[SourceFiles],
    own: dict[str, Any],
    changes: Changes,
    findings: Findings,
    honours_removals: bool,
) -> tuple[Corpus, list[str]]:
    """Read the files together, and return the corpus and the ids that were left out of it.

    `own` has the options that come from the model itself. If `honours_removals`, documents that
    were removed by hand are left out.
    """
    before, now, left_out = fitted.sources.removed, set(map(str, changes.remove)), list[str]()

    def removed_among(ids: list[str]) -> set[str]:
        if not (honours_removals and before):
            return now.intersection(ids) if honours_removals else set()
        digests = zip(ids, digests_of(ids).tolist(), strict=True)
        left_out.extend(id_ for id_, digest in digests if digest in before)
        return now.intersection(ids).union(left_out)

    corpus = read_together(readings, own, findings, removed_among)
    findings.left_out.pop("unseen_words", None)  # The update says which it cannot take in.
    if left_out:
        tally = Tally("documents that were removed from the model", len(left_out), left_out)
        warn(f"Left out {tally}. To have one back, give its file to `update` without --sync.")
    return corpus, left_out


def _withdrawn(
    fitted: FittedModel, source: SourceFiles, corpus: Corpus, changes: Changes
) -> list[str]:
    """The model's notes that are still in these folders, but are now private or excluded.

    A note whose file has gone stays until a sync, with a warning, since it may only be renamed.
    """
    origin, paths = fitted.origin, fitted.documents.metadata.get("path")
    if not (origin and paths and corpus.origin):
        return []
    root, read = origin.root.resolve(), {*corpus.ids, *map(str, changes.remove)}
    folders = [path.resolve() for path in source.docs if path.is_dir()]
    withdrawn, missing = list[str](), list[str]()
    for id_, path in zip(fitted.ids, paths, strict=True) if folders else ():
        if id_ not in read and id_ in origin.digests:
            file = root / str(path)
            if any(map(file.is_relative_to, folders)):
                (withdrawn if file.exists() else missing).append(id_)
    if missing:
        kept = Tally("notes that are no longer read from the folder", len(missing), missing)
        warn(f"Kept {kept}. To remove them, add --sync.")
    return withdrawn


def _earlier(fitted: FittedModel) -> EarlierReading | None:
    """What lets a reader skip the notes that have not changed."""
    if fitted.tokeniser is None:
        return None
    origin, kept = fitted.origin, WordCounts(fitted.fit.counts, fitted.vocabulary)
    records, languages = (origin.records, origin.languages) if origin else ({}, {})
    return EarlierReading(records, languages, fitted.rows, fitted.tokeniser, kept, fitted.spare)


def _words_of(fitted: FittedModel) -> dict[str, Any]:
    """The options with which a reader counts over the model's vocabulary."""
    words = {"vocabulary": fitted.vocabulary, "tokeniser": fitted.tokeniser}
    return words | {"earlier": _earlier(fitted)}


def _staying(fitted: FittedModel, changes: Changes) -> list[str]:
    """The ids that remain whatever is read."""
    gone = set(map(str, changes.remove))
    return [] if changes.sync else [id_ for id_ in fitted.ids if id_ not in gone]


def _links(
    paths: Sequence[Path], source: SourceFiles, known: list[str], findings: Findings
) -> list[tuple[str, str, int]]:
    return read_links(list(paths), Context(Options(**source.options, known_ids=known), findings))


def _replaced(sources: Sources, given: SourceFiles) -> tuple[SourceFiles, ...]:
    """The record once `given` names all the documents. Edge lists stay unless it has its own."""
    source, home = sources.completed(given), sources.home_of(given)
    if given.links or not sources.readings:
        return (source,)
    main = home or sources.readings[0]
    others = (replace(one, docs=()) for one in sources.readings if one.links and one is not main)
    return (replace(source, links=main.links), *others)


def _amended(sources: Sources, given: SourceFiles) -> tuple[SourceFiles, ...]:
    """The record with the options of `given` in every reading, and with its edge lists."""
    own = _LINK_COLUMNS if given.links else ()
    options = {name: value for name, value in given.options.items() if name not in own}
    readings = (
        replace(one, options=with_options(one.options, options)) for one in sources.readings
    )
    sources = replace(sources, readings=tuple(readings))
    return _with_links(sources, sources.completed(given)) if given.links else sources.readings


def _with_links(sources: Sources, source: SourceFiles) -> tuple[SourceFiles, ...]:
    """The record with any edge lists of `source` that it lacks."""
    known = {path.resolve() for reading in sources.readings for path in reading.links}
    new = tuple(path for path in source.links if path.resolve() not in known and path.is_file())
    return (*sources.readings, SourceFiles((), new, source.options)) if new else sources.readings


def _joined(fitted: FittedModel, source: SourceFiles, corpus: Corpus) -> tuple[SourceFiles, ...]:
    """The record with the files of an update that is not a sync, unless it covers them."""
    sources, old, new = fitted.sources, fitted.origin, corpus.origin
    if old and new and not old.root.is_dir():
        sources = sources.moved(old.root, new.root)
    if not all(path.is_dir() or path.is_file() for path in source.docs):
        return sources.readings
    source = _with_format(replace(source, links=tuple(filter(Path.is_file, source.links))), corpus)
    home, options = sources.home_of(source), source.options
    is_repeated = home is not None and _places(home) == _places(source)
    if home and is_repeated and all(home.options.get(n) == options.get(n) for n in _OF_ONE_FILE):
        changed = replace(home, options=options)
    elif home and not is_repeated and (new or not old):
        # Patterns hold from now on. Nothing else that was given for a part may widen to the whole.
        patterns = {"exclude": options.get("exclude", [])}
        changed = replace(home, options=with_options(home.options, patterns))
    elif old and new and old.root.resolve() == new.root.resolve() and (home := _of_notes(sources)):
        changed = replace(home, docs=tuple(dict.fromkeys((*home.docs, *source.docs))))
    else:
        known = {path.resolve() for reading in sources.readings for path in reading.links}
        links = tuple(path for path in source.links if path.resolve() not in known)
        return (*sources.readings, replace(source, links=links))
    readings = [changed if one is home else one for one in sources.readings]
    if is_repeated and not new:  # Its rows are now the latest versions.
        readings.sort(key=lambda one: one is changed or not one.docs)
    return _with_links(replace(sources, readings=tuple(readings)), source)


def _with_format(source: SourceFiles, corpus: Corpus) -> SourceFiles:
    """Record whether a lone text file was read as one document, or as one for each line."""
    formats = corpus.account.get("formats")
    if formats in (["text"], ["lines"]) and len(source.docs) == 1 and source.docs[0].is_file():
        return replace(source, options={**source.options, "format": formats[0]})
    return source


def _places(source: SourceFiles) -> set[Path]:
    return {path.resolve() for path in source.docs}


def _of_notes(sources: Sources) -> SourceFiles | None:
    """The reading of notes that were named one by one, or by several folders."""
    named = (
        r for r in sources.readings if r.docs and all(p.is_dir() or is_page(p) for p in r.docs)
    )
    return next(named, None)
