"""Scoring and ranking the targets of given documents."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.arrays import FloatArray, IntArray, Sparse
from linktopics.fitting.fit import Documents, LinkFit
from linktopics.ranking.model_score import model_scores
from linktopics.ranking.ranker import Ranker
from linktopics.topics.word_vectors import word_vectors

SCORERS = ("ranker", "model", "text")


class Newcomers(NamedTuple):
    counts: Sparse
    out: Sparse
    into: Sparse
    among: Sparse
    texts: list[str] | None


class Evidence(NamedTuple):
    kind: str
    items: list[int]


class Search:
    def __init__(
        self,
        fit: LinkFit,
        ranker: Ranker | None,
        scorer: str,
        direction: str,
        new: Newcomers | None = None,
    ) -> None:
        self.fit, self.direction = fit, direction
        self.scorer = "model" if scorer == "ranker" else scorer
        self.documents, counts, links = fit.documents, fit.counts, fit.links
        if new is not None:
            placed = fit.infer(new.counts, new.out + new.into).documents
            parts = zip(fit.documents, placed, strict=True)
            self.documents = Documents(*(sparse.vstack(part, format="csr") for part in parts))
            counts = sparse.vstack([counts, new.counts], format="csr")
            links = sparse.block_array([[links, new.into.T], [new.out, new.among]], format="csr")
        self.words, self.size = word_vectors(counts, fit.idf), counts.shape[0]
        self.links = {"out": links, "in": links.T, "both": links + links.T}[direction].tocsr()
        self.batch_size = max(4_000_000 // self.size, 1)

    def scores(self, rows: IntArray) -> FloatArray:
        if self.scorer == "text":
            return (self.words[rows] @ self.words.T).toarray()
        return model_scores(self.fit, self.documents.take(rows), self.documents, self.direction)

    def best(self, rows: IntArray, n: int) -> tuple[IntArray, FloatArray]:
        scores = self.scores(rows)
        scores[self.links[rows].nonzero()] = scores[np.arange(len(rows)), rows] = -np.inf
        order = np.argsort(-scores, axis=1, kind="stable")[:, :n]
        return order, np.take_along_axis(scores, order, axis=1)

    def evidence(self, rows: IntArray, targets: IntArray) -> list[list[Evidence]]:
        shared = self.words[rows].multiply(self.words[targets]).tocsr()
        spans = map(slice, shared.indptr[:-1], shared.indptr[1:])
        tops = (shared.indices[span][np.argsort(-shared.data[span])[:4]].tolist() for span in spans)
        return [[Evidence("words", top)] if top else [] for top in tops]
