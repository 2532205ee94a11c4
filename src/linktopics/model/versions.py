"""A document with a known id is a new version of it. `suggest` and `update` agree on that here."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.corpus.corpus import Corpus
from linktopics.model.fitted import FittedModel


def earlier_rows(fitted: FittedModel, corpus: Corpus) -> IntArray:
    """For each document, the model's row with the same id, or -1."""
    return np.array([fitted.rows.get(id_, -1) for id_ in corpus.ids], np.int64)


def lasting_links(fitted: FittedModel, corpus: Corpus, *, whole: bool = False) -> Sparse:
    """The model's links that outlast these versions.

    A version keeps its outgoing links unless it lists its own, or the corpus has the `whole`
    collection's: an edge list or a citation export may hold only some of a document's links.
    """
    if not (corpus.own_links or whole):
        return fitted.fit.links
    rows, kept = earlier_rows(fitted, corpus), np.ones(len(fitted.ids), np.int32)
    kept[rows[rows >= 0]] = 0
    return sparse.diags_array(kept, dtype=np.int32, format="csr") @ fitted.fit.links
