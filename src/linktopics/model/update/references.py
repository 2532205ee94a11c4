"""The cited works after an update, and the links that they bring."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from linktopics.base.arrays import Sparse
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.references import References
from linktopics.model.fitted import FittedModel
from linktopics.reading.citations.references.pooling import pooled


def changed_references(
    fitted: FittedModel, corpus: Corpus | None, ids: list[str], *, sync: bool
) -> tuple[References | None, Sparse]:
    """Also the links that neither side had alone, so a link that was removed stays removed."""
    rows, n = {id_: row for row, id_ in enumerate(ids)}, len(ids)

    def placed(references: References | None, their_ids: list[str]) -> References | None:
        return references and references.moved(np.array([rows.get(i, -1) for i in their_ids]), n)

    stored = placed(fitted.references, fitted.ids)
    given = placed(corpus.references, corpus.ids) if corpus else None
    if not (given and stored) or sync:
        only = given or stored
        return only and only.pruned(), sparse.csr_array((n, n), dtype=np.int32)
    apart = _not_yet_in(stored, given).beside(stored)
    references = pooled(apart)[0].pruned()
    return references, references.links() - apart.links()


def _not_yet_in(stored: References, given: References) -> References:
    """Pooling would keep a reference twice if it is too vague to match even itself."""
    old, new = stored.outside, given.cites.copy()
    for row in np.flatnonzero((np.diff(old.indptr) > 0) & (np.diff(new.indptr) > 0)).tolist():
        held = {stored.works[work] for work in old.indices[old.indptr[row] : old.indptr[row + 1]]}
        own = slice(new.indptr[row], new.indptr[row + 1])
        new.data[own] = [given.works[work] not in held for work in new.indices[own]]
    new.eliminate_zeros()
    return replace(given, cites=new).pruned()
