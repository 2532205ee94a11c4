"""The works outside the collection that two papers both cite (Kessler's bibliographic coupling)."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.ranking.features.evidence import ExplainedPairs, Phrases
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Columns, Signal, squashed
from linktopics.ranking.index.index import Index
from linktopics.ranking.index.nearest import NEAREST
from linktopics.ranking.index.products import narrow, top_product
from linktopics.ranking.index.profiles import Profiles, kept
from linktopics.ranking.index.rows import lengths, unit_rows, with_values


@kept
def _cited(side: Profiles) -> Sparse:
    """A new document has an empty row."""
    if side.optional.references is not None:
        return narrow(side.optional.references)
    return narrow(sparse.csr_array((len(side), _cited(side.index).shape[1])))


@kept
def _rarity(side: Profiles) -> FloatArray:
    cited = _cited(side)
    return np.log((1 + len(side)) / np.bincount(cited.indices, minlength=cited.shape[1]).clip(1))


@kept
def _weighted(side: Profiles) -> Sparse:
    return unit_rows(with_values(_cited(side), _rarity(side.index)[_cited(side).indices]))


@kept
def _citers(side: Profiles) -> Sparse:
    return narrow(_weighted(side).T.tocsr())


@kept
def _length(side: Profiles) -> FloatArray:
    return np.log1p(lengths(_cited(side)))


def has_references(index: Index) -> bool:
    return index.optional.references is not None


def coupled(queries: Queries) -> Sparse:
    """Each query's most coupled other documents. A very much cited work is passed over."""
    found = top_product(queries.own(_weighted), _citers(queries.index), NEAREST)
    return with_values(found, found.data * (found.indices != queries.rows[found.tocoo().row]))


def _features(queries: Queries, targets: IntArray) -> Columns:
    yield "coupling.shared", squashed(queries.alike(_cited, targets))
    yield "coupling.cosine", squashed(queries.alike(_weighted, targets), 0.02)
    near = coupled(queries)
    for way in ("out", "in"):
        votes = queries.walk(with_values(near, near.data**2), queries.index.links.towards(way))
        yield f"coupling.{way}", squashed(queries.reached(votes, targets), 0.002)
    yield "target.references", queries.trait(_length, targets)
    yield "query.references", queries.own_trait(_length)


def _explain(pairs: ExplainedPairs) -> Phrases:
    counts = np.diff(pairs.shared(_cited).indptr).tolist()
    return [[f"cite {count:,} of the same works"] if count else None for count in counts]


COUPLING = Signal(_features, ("coupling",), _explain, has_references)
