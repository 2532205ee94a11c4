"""A model's links after an update: those that were read, and those given or removed by hand."""

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.gate.matrices import as_links, whole_matrix
from linktopics.corpus.table import DocumentTable
from linktopics.model.fitted import FittedModel
from linktopics.model.sources import OtherLinks, links_at, no_links, overlaid, without_links
from linktopics.model.versions import lasting_links
from linktopics.reading.findings import Tally

if TYPE_CHECKING:
    from linktopics.model.update.changes import Changes


def changed_links(
    fitted: FittedModel, changes: "Changes", documents: DocumentTable, moved: Sparse, cited: Sparse
) -> tuple[Sparse, OtherLinks]:
    """`moved` is new rows × old rows. `cited` are the links between stored and given records."""
    rows, corpus, n = documents.rows, changes.corpus, len(documents)
    before = links = moved @ fitted.fit.links @ moved.T
    listed, added, removed, untraced = fitted.sources.links.moved(moved)
    if corpus:
        own, given = OtherLinks.of(corpus, rows), _given_links(corpus, documents)
        has_files = any(reading.docs for reading in fitted.sources.readings)
        if changes.sync and (given.nnz or corpus.own_links or (has_files and changes.readings)):
            links, listed, removed = given, own.listed, removed.multiply(given.astype(bool))
        else:
            lasting = moved @ lasting_links(fitted, corpus) @ moved.T
            links = overlaid(overlaid(listed, lasting), given)
            listed = overlaid(listed, own.listed)
        untraced = without_links(untraced, given)
        if untraced.nnz:
            kept = before.multiply(_from_an_edge_list(fitted, changes, documents, untraced))
            kept.eliminate_zeros()
            links, untraced = overlaid(kept, links), untraced.multiply(kept.astype(bool))
            if changes.sync:
                added, untraced = overlaid(kept, added), no_links(n)
                _warn_of_untraced(kept, documents.ids)
        added = overlaid(without_links(added, own.removed), own.added)
        removed = overlaid(without_links(removed, own.added), own.removed)
    by_file, by_hand = (
        _link_matrix(changes.listed_links, rows),
        _link_matrix(changes.add_links, rows),
    )
    listed, added = overlaid(listed, by_file), overlaid(without_links(added, by_file), by_hand)
    removed = without_links(removed, by_file + by_hand)
    links = without_links(overlaid(overlaid(links, by_file), added).maximum(cited), removed)
    if unwanted := changes.remove_links:
        gone = _present(_link_matrix(unwanted, rows), links, fitted.fit.settings.directed)
        links, added = without_links(links, gone), without_links(added, gone)
        removed = overlaid(removed, gone)
    others = (sparse.csr_array(one) for one in (listed, added, removed, untraced))
    return as_links(links, n), OtherLinks(*others)


def _given_links(corpus: Corpus, documents: DocumentTable) -> Sparse:
    rows = documents.rows
    outside = [link for link in corpus.outside_links if link[0] in rows and link[1] in rows]
    given = links_at(corpus.links, corpus.ids, rows) + _link_matrix(outside, rows)
    return given.maximum(_link_matrix(_looked_up(corpus, documents), rows))


def _looked_up(corpus: Corpus, documents: DocumentTable) -> list[tuple[str, str]]:
    """Links to notes whose files were not at hand, found by their stored titles and aliases."""
    if not corpus.unchecked_links:
        return []
    from linktopics.reading.pages.resolver import stored_resolver

    find, lost = stored_resolver(documents), Tally("links that match no document")
    links = set[tuple[str, str]]()
    for source, target in corpus.unchecked_links:
        if (found := find(source, target)) is None:
            lost.add(f"{source} → {target}")
        elif found != source:
            links.add((source, found))
    if lost.count:
        doubt = (
            " The model holds no aliases, and the other notes' files were not found, so these "
            "links could not be checked. Update from the notes' own folder."
        )
        paths = documents.metadata.get("path", ())
        has_aliases = sum(path is not None for path in paths) > len(corpus)
        warn(f"Left out {lost}.{'' if has_aliases else doubt}")
    return sorted(links)


def _from_an_edge_list(
    fitted: FittedModel, changes: "Changes", documents: DocumentTable, untraced: Sparse
) -> Sparse:
    """Which of an older model's links to keep, of those that this reading does not give.

    A link that its note never had, or whose note is unchanged, shows that there was an edge list.
    If none does, the author has deleted them.
    """
    corpus, readings = changes.corpus, changes.readings or ()
    assert corpus
    if changes.sync and (not readings or any(one.docs and one.links for one in readings)):
        return no_links(len(documents))  # The caller has given the links of the whole collection.
    read = np.array(list(map(set(corpus.ids).__contains__, documents.ids)))
    if fitted.origin and corpus.origin:
        old, new = fitted.origin.digests, corpus.origin.digests
        edited = np.array([id_ in new and new[id_] != old.get(id_) for id_ in documents.ids])
        entries = untraced.tocoo()
        kept = ~edited | ((entries.data > 1) | (read & ~edited)[entries.row]).any()
    else:  # A table's rows leave no evidence. One that is given alone lists its links anew.
        kept = ~read | changes.sync | (not corpus.own_links)
    return sparse.csr_array(untraced.astype(bool).multiply(kept[:, None]))


def _warn_of_untraced(kept: Sparse, ids: list[str]) -> None:
    if count := kept.count_nonzero():
        sources, targets = (ends[:3].tolist() for ends in kept.nonzero())
        examples = [f"{ids[s]} → {ids[t]}" for s, t in zip(sources, targets, strict=True)]
        warn(
            f"Kept {Tally('links that the files do not give', count, examples)}. They may be from "
            "an edge list, which an earlier version did not record. --remove-links removes any."
        )


def _present(unwanted: Sparse, links: Sparse, directed: bool) -> Sparse:
    """Those of `links` that are `unwanted`, in either direction unless the model is directed."""
    unwanted = unwanted.astype(bool)
    found = (links if directed else links + links.T).multiply(unwanted).count_nonzero()
    if absent := unwanted.nnz - found:
        warn(f"Links to remove that the model does not have: {absent:,}.")
    return sparse.csr_array(links.multiply(unwanted if directed else unwanted + unwanted.T))


def _link_matrix(links: Sequence[tuple[Any, ...]], rows: dict[str, int]) -> Sparse:
    ends: list[tuple[int, int]] = []
    for link in links:
        shaped = not isinstance(link, str) and hasattr(link, "__len__") and len(link) in (2, 3)
        if not shaped or not all(isinstance(weight, Real) for weight in link[2:]):
            raise LinkTopicsError(f"{link!r} is not a link. Use (source id, target id[, weight]).")
        for id_ in map(str, link[:2]):
            if id_ not in rows:
                raise LinkTopicsError(
                    f"the link from {link[0]!r} to {link[1]!r} names no document {id_!r}. Check "
                    "the id; the links of a removed document go with it."
                )
        ends.append((rows[str(link[0])], rows[str(link[1])]))
    weights = np.array([link[2] if len(link) == 3 else 1 for link in links], float)
    places = np.array(ends, int).reshape(-1, 2).T
    matrix = sparse.csr_array((weights, tuple(places)), (len(rows), len(rows)))
    return whole_matrix(matrix, "link weight", "Round the weights, or leave them out.")
