"""The first stage in a large collection: the few targets that are worth scoring."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import squashed
from linktopics.ranking.index.nearest import NEAREST
from linktopics.ranking.index.products import strongest, top_product
from linktopics.ranking.index.profiles import Profiles
from linktopics.ranking.index.rows import divided, padded, sums, unpadded, with_values
from linktopics.ranking.search.restriction import UNRESTRICTED, Restriction
from linktopics.ranking.signals.coupling import coupled, has_references
from linktopics.ranking.signals.mentions import has_mentions, mentioned
from linktopics.ranking.signals.titles import has_titles, titled

# The weight and the scale of walks of one, two and three steps.
_TEXT_WALKS = ((0.4, 0.002), (0.2, 0.002), (0.2, 0.002))
_LINK_WALKS = ((0.5, 0.005), (0.4, 0.005), (0.2, 0.005))
_COUPLED = 1.0, 0.02  # Likewise, of the cosine of two lists of references.
_MENTIONED = 1.0, 0.02  # And of how sure a mention is.
_TEXT, _LEADERS, _LINK_BACK, _FILLER = 2.0, 0.3, 10.0, 1e-6
_CONTEXT, _DEGREE, _TITLED = 1.5, 0.3, 8.0


def candidates(
    queries: Queries, n: int, direction: str, restriction: Restriction = UNRESTRICTED
) -> tuple[IntArray, BoolArray]:
    """Up to `n` unlinked targets for each query, and which places of that rectangle hold one."""
    targets, weights = padded(_votes(queries, n, restriction))
    if queries.effort.weighs_votes:
        weights += _promise(queries, targets) * (weights > 0)
    weights[~restriction.allows(queries, targets, direction)] = 0
    targets, weights = padded(strongest(unpadded(targets, weights, queries.size), n))
    return targets, weights > 0


def _promise(queries: Queries, targets: IntArray) -> FloatArray:
    """More for a well linked target, and for one that lies where the query's words point."""
    near = queries.dots(queries.own(lambda side: side.expected), lambda side: side.context, targets)
    return _CONTEXT * near.clip(0) + _DEGREE * squashed(queries.trait(_degree, targets))


def _degree(side: Profiles) -> FloatArray:
    return side.links.degree


def _votes(queries: Queries, n: int, restriction: Restriction) -> Sparse:
    """Queries × all documents: a rough score from the text, the walks and the best linked."""
    index, nearest, n_queries = queries.index, queries.nearest, len(queries.rows)
    offered = restriction.offered
    close = nearest.cosines[:, :10].sum(axis=1) / (10 * _TEXT) + np.float32(1e-3)
    sources = [divided(unpadded(*nearest, len(index)), close)]
    walks = (
        *zip(queries.text_walks, _TEXT_WALKS, strict=False),
        *zip(queries.link_walks, _LINK_WALKS, strict=False),
    )
    sources += [with_values(w, weight * squashed(w.data, scale)) for w, (weight, scale) in walks]
    if index.has_fit and not queries.effort.weighs_votes:
        groups = (queries.documents.blocks, queries.documents.topics)
        for group, leaders in zip(groups, index.leaders, strict=True):
            famous = top_product(group, leaders, NEAREST)
            sources.append(divided(famous, sums(famous) / (NEAREST * _LEADERS)))
    if queries.effort.weighs_votes and has_titles(index):
        sources += [near * np.float32(_TITLED) for near in titled(queries, n)]
    if has_references(index):
        near = coupled(queries)
        sources.append(with_values(near, _COUPLED[0] * squashed(near.data, _COUPLED[1])))
    if has_mentions(index):
        near = mentioned(queries)
        sources.append(with_values(near, _MENTIONED[0] * squashed(near.data, _MENTIONED[1])))
    if index.directed or restriction.linked:
        sources.append(strongest(queries.own(lambda side: side.links.both), n // 4) * _LINK_BACK)
    # So that even an empty document gets a full list.
    by_degree = index.by_degree if offered is None else index.by_degree[offered[index.by_degree]]
    filler = np.tile(by_degree[:n], (n_queries, 1))
    sources.append(unpadded(filler, np.full(filler.shape, _FILLER, np.float32), len(index)))
    identity = sparse.eye_array(n_queries, dtype=np.float32, format="csr")
    adding = sparse.hstack([identity] * len(sources), format="csr")
    stacked = sparse.vstack(sources, format="csr")
    if offered is not None:
        stacked.data *= offered[stacked.indices]
        stacked.eliminate_zeros()
    votes = top_product(adding, stacked, 4 * n, np.inf)
    if queries.new is None:
        return votes
    alike = top_product(queries.own(lambda side: side.words), queries.new.by_word, NEAREST)
    near = top_product(votes, queries.new.stand_ins.T.tocsr(), NEAREST)
    return sparse.hstack([votes, divided(alike, close) + near * 0.5], format="csr")
