"""A model as it may be shared: without its private documents, and with only some front matter."""

import re
from collections.abc import Iterable
from dataclasses import replace

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.privacy import note_flags, private_rows
from linktopics.corpus.table import KNOWN_NAMES, DocumentTable, Value, as_text
from linktopics.model.fitted import FittedModel

# An address with no query and no login, either of which may hold a key, and then any fragment.
_PLAIN_ADDRESS = re.compile(r"(https?://[^/?#@;]+(?:/[^?#;]*)?)(?:#.*)?")
_REMEDY = "Add --include-private (include_private=True in Python) to include them."
_LOCAL_PATH = re.compile(
    r"""(?:^|[\s(<\["'])(?:file:|~[\w.-]*[/\\]|[a-z]:[/\\]|\\\\\w|/[^\s/]+/)""", re.I
)


def public_view(
    fitted: FittedModel, include_private: bool = False, n_jobs: int | None = 1
) -> FittedModel:
    """The model as an update that removed its private documents would leave it.

    Hiding their rows would not be enough: their words are in the topics, names and reasons.
    """
    rows = [] if include_private else withheld_rows(fitted)
    if not rows:
        return fitted
    if fitted.fit.counts[rows].nnz == fitted.fit.counts.nnz:
        raise LinkTopicsError(
            f"all the documents that have words are private, so nothing was written. {_REMEDY}"
        )
    from linktopics.model.update.updating import without_documents  # Slow to import.

    ids = [fitted.ids[row] for row in rows]
    try:
        # Held-out figures are of the whole model, which keeps them.
        view = without_documents(replace(fitted, evaluation=None), ids, n_jobs)
    except LinkTopicsError as error:
        raise LinkTopicsError(
            f"the private documents cannot be left out, so nothing was written: {error} {_REMEDY}"
        ) from error
    warn_of_private(len(rows))
    return view


def withheld_rows(fitted: FittedModel, *, reread: bool = True) -> list[int]:
    """The documents that the model knows to be private, and those that a sync would find so.

    Without `reread`, no note is opened to look for a new mark.
    """
    known = private_rows(fitted.documents)
    if not ((origin := fitted.origin) and origin.root.is_dir()):
        return known
    from linktopics.notes.private_pages import now_private  # The parsers are slow to import.

    sources = [path for one in fitted.sources.readings for path in one.docs if path.exists()]
    ids = now_private(origin, fitted.documents, sources, reread)
    return sorted({*known, *(fitted.rows[id_] for id_ in ids)})


def warn_of_private(n_left_out: int) -> None:
    warn(f"Left out documents that hold something private: {n_left_out:,}. {_REMEDY}")


def checked_fields(documents: DocumentTable, fields: str | Iterable[str]) -> list[str]:
    """The metadata's own spellings of the names that a user gave."""
    spellings = {name.lower(): name for name in documents.metadata}
    names = [fields] if isinstance(fields, str) else list(map(str, fields))
    for name in names:
        if name.lower() not in spellings:
            remedy = f"Use one of: {', '.join(documents.metadata)}." if spellings else "Omit it."
            raise LinkTopicsError(f'no document has the field "{name}". {remedy}')
    return [spellings[name.lower()] for name in names]


def with_shared_fields(fitted: FittedModel, fields: Iterable[str]) -> FittedModel:
    """With only the front matter that has a known name, or one in `fields`.

    Front matter holds whatever its author found handy, such as addresses and passwords. A table's
    columns were chosen for the collection, so they all stay. A note's `url` stays if it is plain:
    without its query, it would often lead to another page.
    """
    documents, named = fitted.documents, {*fields, "path", "folder"}
    if not any(is_note := note_flags(documents)):
        return fitted
    metadata = {}
    for name, column in documents.metadata.items():
        if name not in named:
            column = [
                (_without_local_paths(value) if name in KNOWN_NAMES else None) if note else value
                for value, note in zip(column, is_note, strict=True)
            ]
        if column.count(None) < len(column):
            metadata[name] = column
    if (urls := documents.urls) and "url" not in named:
        urls = [_if_plain(url) if note else url for url, note in zip(urls, is_note, strict=True)]
    return replace(fitted, documents=replace(documents, metadata=metadata, urls=urls))


def _if_plain(url: str) -> str:
    return plain[1] if (plain := _PLAIN_ADDRESS.fullmatch(url)) else ""


def _without_local_paths(value: Value) -> Value:
    """A note's `source` is often the file that it was made from."""
    if isinstance(value, list):
        return [item for item in value if not _LOCAL_PATH.search(item)] or None
    return None if _LOCAL_PATH.search(as_text(value)) else value
