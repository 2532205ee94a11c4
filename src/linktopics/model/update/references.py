"""The cited works after an update, and the links that they bring."""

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
    apart = given.beside(stored)
    references = pooled(apart)[0].pruned()
    return references, references.links() - apart.links()
