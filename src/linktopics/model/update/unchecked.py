"""Links of updated notes to pages whose files were not at hand, looked up in the model instead."""

from linktopics.base.errors import warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.table import DocumentTable
from linktopics.reading.findings import Tally


def found_links(
    corpus: Corpus, documents: DocumentTable, rows: dict[str, int]
) -> list[tuple[str, str, int]]:
    """Those that name a title, alias, slug or permalink of `documents` that stay in `rows`."""
    if not corpus.unchecked_links:
        return []
    from linktopics.reading.pages.resolver import stored_resolver

    find, links, lost = stored_resolver(documents), {}, Tally("links that match no document")
    for source, target in corpus.unchecked_links:
        if (found := find(source, target)) is None or found not in rows:
            lost.add(f"{source} → {target}")
        elif found != source:
            links[source, found] = 1
    if lost.count:
        doubt = (
            " The model holds no aliases, and the other notes' files were not found, so these "
            "links could not be checked. Update from the notes' own folder."
        )
        warn(f"Left out {lost}.{'' if 'path' in documents.metadata else doubt}")
    return [(*pair, weight) for pair, weight in links.items()]
