"""Taking a small change into a fit without running the sampler.

A model file holds expected counts and no token's topic, so a patch works with expectations too:

1. Each token that has gone is subtracted from N_dk and N_kv in proportion to θ_dk φ_kv.
2. Each token that has come gets its topics by fold-in, given the rest of its document.
3. A new or rewritten document joins its most probable block, by its topics and its links.

Everything else stays as it is, so unrelated documents keep their topics and suggestions. The error
grows with each patch. `Backlog` adds the changes up, and `patch_fit` declines once they are too
large.
"""

from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    Sparse,
    canonical,
    selection_matrix,
)
from linktopics.base.fields import Array, Range
from linktopics.communities.block_model import Partition, exposures, symmetric_unless_directed
from linktopics.communities.stubs import MIN_STUB_CONFIDENCE, find_stubs
from linktopics.corpus.word_counts import widened
from linktopics.topics.fit import LinkFit
from linktopics.topics.fold_in import block_prior, fold_in, place
from linktopics.topics.priors import block_mass

# Once this share of the collection has changed, all of it is sampled again.
_MAX_SHARE = 0.1
# A topic that loses more than this share of its tokens may no longer suit its name.
_MAX_TOPIC_LOSS = 1 / 3
# Responsibilities below this share of a word's largest are dropped, to keep the counts sparse.
_NEGLIGIBLE = 0.01
_EPSILON = np.float32(1e-6)  # of a token: in effect none, but safe to divide by
_CELLS_PER_BATCH = 2_000_000  # This bounds the dense arrays.


class Backlog(NamedTuple):
    """How much has been patched in since the sampler last went over the whole collection."""

    share: Annotated[float, Range(0, 1)]  # the sum of `_share_changed` over the patches
    placed: Annotated[BoolArray, Array(np.bool_, "D")]  # a patch chose its community


class _TopicCounts(NamedTuple):
    """The expected topic counts of some tokens."""

    by_document: Sparse  # N_dk, shape (D, K)
    by_word: Sparse  # N_kv, shape (V, K)


class _Placement(NamedTuple):
    """The communities of the documents after a patch. Each array has shape (D,)."""

    like: IntArray  # an earlier document that has the same community at every level
    confidence: FloatArray  # of a new document, the probability of its block
    by_text: BoolArray  # of a new document, whether it has no link with an earlier one


def patch_fit(
    previous: LinkFit, backlog: Backlog | None, rows: IntArray, counts: Sparse, links: Sparse
) -> tuple[LinkFit, Backlog] | None:
    """Patch a fit to match its changed collection, or return None if that needs the sampler.

    Parameters
    ----------
    backlog : that of `previous`, if it has been patched before.
    rows : shape (D,), each document's row in `previous`, or -1.
    counts : shape (D, V), the whole collection. The vocabulary may have grown at its end.
    links : shape (D, D).
    """
    settings, moved = previous.settings, selection_matrix(rows, previous.n_documents)
    before = widened(previous.counts, counts.shape[1])
    kept = (moved @ before).minimum(counts)
    lost, gained = (canonical(m, np.int32) for m in (before - moved.T @ kept, counts - kept))
    share = _share_changed(previous, moved, lost, gained, links) + (backlog.share if backlog else 0)
    # Components follow from all the links, and the paper's own algorithms have no update.
    if share > _MAX_SHARE or settings.variant.blocks == "components" or settings.form == "literal":
        return None

    by_word = previous.topic_word.T.tocsr()
    by_word.resize(counts.shape[1], settings.n_topics)
    gone = _lost_topics(previous, by_word, lost)
    if (gone.by_word.sum(axis=0) > _MAX_TOPIC_LOSS * by_word.sum(axis=0) + 1).any():
        return None
    by_word = _subtract(by_word, gone.by_word, kept.sum(axis=0))
    left = _subtract(previous.doc_topic, gone.by_document, moved.T @ kept.sum(axis=1))
    left = sparse.csr_array(moved @ left, dtype=np.float32)

    is_new = (rows < 0) | (gained.sum(axis=1) > kept.sum(axis=1))  # or mostly rewritten
    touched = is_new | (np.diff(gained.indptr) > 0) | (np.diff(lost.indptr)[rows] > 0)
    touched |= _degrees(links) != _degrees(previous.links)[rows]
    if previous.communities:  # An unplaced document has no community to keep.
        is_new |= touched & ~previous.communities.placed[rows]
    added, placed = _fold_in_gained(previous, gained, left, np.where(is_new, -1, rows), links)
    finest = previous.levels[:, -1]
    if len(np.unique(finest[placed.like])) < len(np.unique(finest)):
        return None  # A community has lost its last member.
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
    return _with_blocks(fit, placed, is_new, touched), Backlog(share, is_new | was_placed)


def _degrees(links: Sparse) -> IntArray:
    return np.diff(links.indptr) + np.bincount(links.indices, minlength=links.shape[0])


def _share_changed(
    previous: LinkFit, moved: Sparse, lost: Sparse, gained: Sparse, links: Sparse
) -> float:
    """The share of the tokens, of the links or of the documents that changed: the largest.

    `moved`, shape (D, earlier D), has a 1 for each document that stays.
    """
    was, now = previous.links.astype(bool), links.astype(bool)
    lasting = (moved @ was @ moved.T).multiply(now).count_nonzero()
    return float(
        max(
            max(lost.sum(), gained.sum()) / previous.counts.sum(),
            (max(was.nnz, now.nnz) - lasting) / max(was.nnz, 1),
            (max(moved.shape) - moved.nnz) / previous.n_documents,
        )
    )


def _lost_topics(fit: LinkFit, word_topic: Sparse, lost: Sparse) -> _TopicCounts:
    """Share out the tokens `lost`, shape (earlier D, V), in proportion to θ_dk φ_kv.

    Neither factor is smoothed by its prior, so a token leaves only topics that can have held it.
    `word_topic` is N_kv, shape (V, K).
    """
    n_topics, parts = fit.settings.n_topics, []
    totals = fit.topic_word.sum(axis=1) + np.float32(fit.priors.beta * lost.shape[1])
    for rows in _batches(np.diff(lost.indptr) * n_topics):
        batch = lost[rows]
        theta = np.repeat(fit.doc_topic[rows].toarray(), np.diff(batch.indptr), axis=0) + _EPSILON
        phi = (word_topic[batch.indices].toarray() + _EPSILON) / totals
        parts.append(_sparse_shares(theta * phi))
    return _sum_shares(lost, parts, n_topics)


def _fold_in_gained(
    fit: LinkFit, gained: Sparse, known: Sparse, rows: IntArray, links: Sparse
) -> tuple[_TopicCounts, _Placement]:
    """The topics of the tokens that have come, and the communities of the new documents.

    Parameters
    ----------
    gained : shape (D, V), those tokens.
    known : shape (D, K), N_dk of each document's other tokens.
    rows : shape (D,), each document's row in `fit`; -1 for one that needs a community.
    links : shape (D, D).
    """
    is_new, (n_blocks, n_topics) = rows < 0, fit.block_mass.shape
    staying = selection_matrix(rows, fit.n_documents)
    out, back = (sparse.csr_array(way @ staying) for way in (links, links.T))
    if not fit.settings.directed:
        out, back = out.maximum(back), sparse.csr_array(out.shape)
    by_text = np.diff((out + back).indptr) == 0
    placed = _Placement(rows.copy(), np.ones(len(rows), np.float32), by_text)

    phi, parts = fit.extended_word_probability(gained.shape[1]), []
    # A block is chosen from topics that no block's own prior has yet pulled its way.
    sizes = np.bincount(fit.labels, minlength=n_blocks)
    mean_mass = (sizes @ fit.block_mass / sizes.sum())[None]
    n_entries = np.diff(gained.indptr)
    changed = is_new | (n_entries > 0)
    for batch in _batches(changed * ((n_entries + 1) * n_topics + n_blocks)):
        new = batch[is_new[batch]]
        if len(new):
            prior = block_prior(fit.partition, (len(new), n_blocks), out[new], back[new])
            others, one_block = known[new].toarray(), np.ones((len(new), 1))
            topics, _ = fold_in(gained[new], phi, mean_mass, one_block, known=others)
            probability = place(topics, fit.block_mass, prior)
            placed.like[new] = _representatives(fit, topics, probability.argmax(axis=1))
            placed.confidence[new] = probability.max(axis=1)
        # The topics that are kept are those under the document's own block.
        own_block = (
            selection_matrix(fit.labels[placed.like[batch]], n_blocks).toarray().astype(np.float64)
        )
        tokens, others = gained[batch], known[batch].toarray()
        shares = np.empty((tokens.nnz, n_topics), np.float32)
        fold_in(tokens, phi, fit.block_mass, own_block, known=others, responsibilities=shares)
        parts.append(_sparse_shares(shares))
    return _sum_shares(gained, parts, n_topics), placed


def _representatives(fit: LinkFit, doc_topic: FloatArray, blocks: IntArray) -> IntArray:
    """For each new document, a fitted one from the most probable finest community in its block.

    `doc_topic` is the new documents' N_dk, shape (n, K), and `blocks` has shape (n,).
    """
    _, members, finest = np.unique(fit.levels[:, -1], return_index=True, return_inverse=True)
    finest_topic = (selection_matrix(finest, len(members)).T @ fit.doc_topic).toarray()
    mass = block_mass(fit.priors.alpha, finest_topic, fit.settings.hyper.alpha_prime)
    inside = fit.labels[members] == blocks[:, None]
    return members[place(doc_topic, mass, inside.astype(np.float64)).argmax(axis=1)]


def _with_blocks(fit: LinkFit, placed: _Placement, new: BoolArray, touched: BoolArray) -> LinkFit:
    """The fit with its blocks and communities brought into line with `placed`.

    Whether a document is unplaced is judged again only if its words or links were `touched`.
    """
    if (old := fit.partition) is None:
        return fit
    like, links = placed.like, symmetric_unless_directed(fit.links, old.directed)
    exposure = exposures(links, fit.settings.degree_corrected)
    partition = Partition.of(
        links, old.labels[like], old.n_blocks, old.prior, old.directed, exposure
    )
    if (found := fit.communities) is None:
        return replace(fit, partition=partition)
    confidence, by_text, strays = found.confidence[like], found.by_text[like], found.strays[like]
    confidence[new], by_text[new] = placed.confidence[new], placed.by_text[new]
    strays[new] = placed.by_text[new] & (np.diff(fit.counts.indptr)[new] == 0)
    is_stub, is_blank = find_stubs(fit.counts, fit.links)
    is_sure = ~is_blank & (confidence > MIN_STUB_CONFIDENCE)
    found = replace(
        found,
        placed=np.where(touched, ~is_stub | is_sure, found.placed[like]),
        levels=found.levels[like],
        restarts=np.where(new[:, None], -1, found.restarts[like]),
        confidence=confidence,
        by_text=by_text,
        strays=strays,
        # Only removals count here. New documents count at the next sampling.
        changes=found.changes + max(len(old.labels) - len(like), 0),
    )
    return replace(fit, partition=partition, communities=found)


def _subtract(counts: Sparse, lost: Sparse, totals: IntArray) -> Sparse:
    """`counts` less `lost`. A row that loses anything is clipped at 0, and scaled to its total."""
    left = sparse.csr_array((counts - lost).maximum(0))
    scale = np.where(np.diff(lost.indptr) > 0, totals / np.maximum(left.sum(axis=1), _EPSILON), 1)
    left.data *= np.repeat(scale.astype(np.float32), np.diff(left.indptr))
    left.data[left.data < _EPSILON] = 0
    left.eliminate_zeros()
    return left


def _batches(cells: IntArray) -> list[IntArray]:
    """The rows that need any `cells` of working memory, cut into batches of bounded size."""
    rows = np.flatnonzero(cells)
    numbers = np.cumsum(cells[rows], dtype=np.int64) // _CELLS_PER_BATCH
    return np.split(rows, np.flatnonzero(np.diff(numbers)) + 1) if len(rows) else []


def _sparse_shares(weights: FloatArray) -> Sparse:
    """Each row without its negligible entries, scaled to sum to 1."""
    large = weights * (weights >= _NEGLIGIBLE * weights.max(axis=1, keepdims=True))
    return sparse.csr_array(large / large.sum(axis=1, keepdims=True))


def _sum_shares(tokens: Sparse, parts: list[Sparse], n_topics: int) -> _TopicCounts:
    """Sum topic shares by document and by word. `parts` has a row for each entry of `tokens`."""
    shares = sparse.vstack([sparse.csr_array((0, n_topics), dtype=np.float32), *parts], "csr")
    (n, n_words), times, each = tokens.shape, tokens.data.astype(np.float32), np.arange(tokens.nnz)
    by_document = sparse.csr_array((times, each, tokens.indptr), (n, tokens.nnz))
    by_word = sparse.csr_array((times, (tokens.indices, each)), (n_words, tokens.nnz))
    return _TopicCounts(by_document @ shares, by_word @ shares)
