"""From what a reader returns to a `Corpus`."""

from collections.abc import Iterable
from typing import cast

import numpy as np

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.corpus import Corpus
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
) -> Corpus:
    """`name` is the documents' place, and each of `more_links` comes after its own."""
    if not documents.ids:
        raise LinkTopicsError(f"{name}: it holds no documents. Check the path, or export it again.")
    # Links first: a mistake in them should not wait for the words to be counted.
    matrix, outside_links = _collect_links(documents, more_links, context)
    (counts, vocabulary), spare, tokeniser, _ = count_words(documents, context)
    if counts.nnz == 0 and context.options.vocabulary is None:
        raise _no_words(name, context)
    if earlier := context.options.earlier:
        counts = counts + earlier.counts_of(documents.ids, documents.unchanged)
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
        origin=documents.origin,
        link_labels=documents.link_labels,
        unchecked_links=documents.unchecked_links,
        unchanged=documents.unchanged,
        account=context.findings.account(),
    )


def _collect_links(
    documents: Documents, more_links: Iterable[tuple[str, Iterable[Link]]], context: Context
) -> tuple[Sparse, list[tuple[str, str, int]]]:
    collector = LinkCollector(documents, context)
    collector.add(documents.links)
    for origin, links in more_links:
        collector.add(links, origin)
    return collector.finish()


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
