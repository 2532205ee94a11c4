"""From what a reader returns to a `Corpus`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

import numpy as np

from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.sources import NO_FILES, Reading, SourceFiles
from linktopics.reading.assembly.counting import count_words
from linktopics.reading.assembly.links import LinkCollector
from linktopics.reading.documents import Documents, Link
from linktopics.reading.findings import Tally
from linktopics.reading.options import Context


def assemble(
    name: str,
    documents: Documents,
    context: Context,
    more_links: Iterable[tuple[str, Iterable[Link]]] = (),
    source: SourceFiles = NO_FILES,
    *,
    links_in_memory: bool = False,
) -> Corpus:
    """`name` is the documents' place, and each of `more_links` comes after its own."""
    if not documents.ids:
        raise LinkTopicsError(f"{name}: it holds no documents. Check the path, or export it again.")
    # Links first: a mistake in them should not wait for the words to be counted.
    collector = LinkCollector(documents, context)
    collector.add(documents.links)
    n_own = len(collector)
    for origin, links in more_links:
        collector.add(links, origin)
    matrix, outside_links = collector.finish()
    in_memory = links_in_memory and bool(source.docs)
    is_apart = len(collector) > n_own and (documents.own_links or in_memory)
    listed, for_model = collector.since(n_own) if is_apart else None, context.options.for_model
    reading = Reading(source, collector.names, matrix, listed, in_memory, for_model)
    del collector
    ((counts, vocabulary), spare, tokeniser, _), languages = count_words(documents, context)
    if counts.nnz == 0 and context.options.vocabulary is None:
        raise _no_words(name, context)
    empty = np.flatnonzero(np.diff(counts.indptr) == 0)
    if len(empty):
        tally = Tally("documents with no words", len(empty), [documents.ids[d] for d in empty[:3]])
        context.findings.note(f"Kept {tally}.")
    titles = [title or id_ for title, id_ in zip(documents.titles, documents.ids, strict=True)]
    urls = [url if url.startswith(("http://", "https://")) else "" for url in documents.urls]
    return Corpus(
        documents.ids,
        titles,
        vocabulary,
        counts,
        matrix,
        tokeniser,
        cast(list[str] | None, documents.texts),
        urls if any(urls) else None,
        outside_links,
        documents.own_links,
        documents.numbered and context.options.first_id is None,
        documents.metadata,
        spare=spare,
        references=documents.references,
        origin=documents.origin and replace(documents.origin, languages=languages),
        reading=reading,
        link_labels=documents.link_labels,
        unchecked_links=documents.unchecked_links,
        unchanged=documents.unchanged,
        account=context.findings.account(),
    )


def _no_words(name: str, context: Context) -> LinkTopicsError:
    if not context.findings.pruned:
        return LinkTopicsError(
            f"{name}: the documents have no words, so the vocabulary is empty. If the text is in "
            "another column, give --text-column."
        )
    dropped = ", and ".join(map(str, context.findings.pruned.values()))
    return LinkTopicsError(
        f"{name}: the vocabulary is empty after dropping {dropped}. Keep more with "
        "--min-documents 1, --max-share 1, --language none or --pretokenised."
    )
