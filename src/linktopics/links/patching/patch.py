"""A fit with a small change taken in. Only the tokens that came or went get topics anew."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, IntArray, Sparse, canonical, placement
from linktopics.communities.block_model import Partition, as_modelled, exposures
from linktopics.corpus.text.word_counts import widened
from linktopics.links.patching.backlog import MOST_SHARE, Backlog
from linktopics.links.patching.placing import Placed, place
from linktopics.links.patching.tokens import gained_topics, lost_topics, without
from linktopics.topics.fit import LinkFit

_LEAST_OF_A_TOPIC = 2 / 3  # With less of it left, its name may no longer suit.


def patched(
    previous: LinkFit, backlog: Backlog | None, rows: IntArray, counts: Sparse, links: Sparse
) -> tuple[LinkFit, Backlog] | None:
    """None if the change calls for the sampler. `rows` gives each document's earlier row, or -1.

    The vocabulary may have grown at its end.
    """
    settings, moved = previous.settings, placement(rows, previous.n_documents)
    before = widened(previous.counts, counts.shape[1])
    kept = (moved @ before).minimum(counts)
    lost, gained = (canonical(m, np.int32) for m in (before - moved.T @ kept, counts - kept))
    share = _share_changed(previous, moved, lost, gained, links) + (backlog.share if backlog else 0)
    # Components follow from all the links, and the paper's own algorithms have no update.
    if share > MOST_SHARE or settings.variant.blocks == "components" or settings.form == "literal":
        return None

    gone, by_word = lost_topics(previous, lost), previous.topic_word.T.tocsr()
    if (gone.by_word.sum(axis=0) > (1 - _LEAST_OF_A_TOPIC) * by_word.sum(axis=0) + 1).any():
        return None
    by_word.resize(gone.by_word.shape)
    by_word = without(by_word, gone.by_word, kept.sum(axis=0))
    left = without(previous.doc_topic, gone.by_document, moved.T @ kept.sum(axis=1))
    left = sparse.csr_array(moved @ left, dtype=np.float32)

    is_new = (rows < 0) | (gained.sum(axis=1) > kept.sum(axis=1))  # or rewritten
    like, new = np.where(is_new, -1, rows), np.flatnonzero(is_new)
    first_topics = gained_topics(previous, gained[new], left[new], like[new]).by_document
    staying = placement(like, previous.n_documents)
    placed = place(
        previous, left[new] + first_topics, links[new] @ staying, links.T.tocsr()[new] @ staying
    )
    like[new] = placed.like
    if len(np.unique(previous.levels[like, -1])) < len(np.unique(previous.levels[:, -1])):
        return None  # A community has gone.
    added = gained_topics(previous, gained, left, previous.labels[like])
    tau = np.pad(previous.weights.tau, (0, counts.shape[1] - previous.counts.shape[1]))
    fit = replace(
        previous,
        counts=counts,
        links=links,
        doc_topic=canonical(left + added.by_document, np.float32),
        topic_word=canonical((by_word + added.by_word).T, np.float32),
        weights=previous.weights._replace(tau=tau),
    )
    was_placed: BoolArray | bool = backlog.placed[rows] if backlog else False
    return _regrouped(fit, like, new, placed), Backlog(share, is_new | was_placed)


def _share_changed(
    previous: LinkFit, moved: Sparse, lost: Sparse, gained: Sparse, links: Sparse
) -> float:
    """Of the tokens, the links or the documents, whichever is largest."""
    was, now = previous.links.astype(bool), links.astype(bool)
    lasting = (moved @ was @ moved.T).multiply(now).count_nonzero()
    return float(
        max(
            max(lost.sum(), gained.sum()) / previous.counts.sum(),
            (max(was.nnz, now.nnz) - lasting) / max(was.nnz, 1),
            (max(moved.shape) - moved.nnz) / previous.n_documents,
        )
    )


def _regrouped(fit: LinkFit, like: IntArray, new: IntArray, placed: Placed) -> LinkFit:
    """Each document joins the communities of the earlier one that it is `like`."""
    if (old := fit.partition) is None:
        return fit
    links = as_modelled(fit.links, old.directed)
    exposure = exposures(links, fit.settings.degree_corrected)
    partition = Partition.of(
        links, old.labels[like], old.n_blocks, old.prior, old.directed, exposure
    )
    if (found := fit.communities) is None:
        return replace(fit, partition=partition)
    confidence, by_text, strays = found.confidence[like], found.by_text[like], found.strays[like]
    confidence[new], by_text[new] = placed.confidence, placed.by_text
    strays[new] = placed.by_text & (np.diff(fit.counts.indptr)[new] == 0)
    found = replace(
        found,
        levels=found.levels[like],
        confidence=confidence,
        by_text=by_text,
        strays=strays,
        # The others are counted when the sampler meets them.
        changes=found.changes + max(len(old.labels) - len(like), 0),
    )
    return replace(fit, partition=partition, communities=found)
