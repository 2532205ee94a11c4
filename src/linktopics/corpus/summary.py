"""A collection in figures: what `Corpus.summary` returns and `inspect --json` prints."""

from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from linktopics.corpus.corpus import Corpus

_FIRST_DOCUMENTS = 5
_TOP_WORDS = 15
_NOT_READ: dict[str, Any] = {
    "formats": [],
    "references": 0,
    "matched_references": 0,
    "matched_by": {},
    "left_out": {},
    "pruned": {},
    "notes": [],
    "warnings": [],
}


def summary_of(corpus: "Corpus") -> dict[str, Any]:
    lengths = corpus.counts.sum(axis=1, dtype=np.int64)
    commonest = np.argsort(-corpus.counts.sum(axis=0, dtype=np.int64), kind="stable")
    linked = corpus.links.astype(bool)
    pairs = linked + linked.T
    degrees = np.diff(pairs.tocsr().indptr)
    return {
        "documents": len(corpus),
        "empty_documents": int((lengths == 0).sum()),
        "unlinked_documents": int((degrees == 0).sum()),
        "words": len(corpus.vocabulary),
        "tokens": int(lengths.sum()),
        "links": corpus.links.nnz,
        "linked_pairs": pairs.nnz // 2,
        "link_weight": int(corpus.links.data.sum(dtype=np.int64)),
        "top_words": [corpus.vocabulary[word] for word in commonest[:_TOP_WORDS]],
        "metadata": {name: len(own) - own.count(None) for name, own in corpus.metadata.items()},
        "first_documents": [
            {**corpus._table.record(d), "tokens": int(lengths[d]), "neighbours": int(degrees[d])}
            for d in range(min(len(corpus), _FIRST_DOCUMENTS))
        ],
        **deepcopy(corpus.account or _NOT_READ),
    }
