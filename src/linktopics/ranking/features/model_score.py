"""The model's own link score R (Yang et al. 2016, supplement, eq 52)."""

import numpy as np

from linktopics.base.arrays import FloatArray
from linktopics.topics.fit import LinkFit, ScoredDocuments

DIRECTIONS = ("out", "in", "both")


def weighted_documents(fit: LinkFit, queries: ScoredDocuments, direction: str) -> ScoredDocuments:
    """The queries times the weights, so that each term of R is a plain dot product with a target.

    Only the block term of a directed model tells "out" (query to target) from "in".
    """
    table = fit.block_terms
    table = {"out": table, "in": table.T, "both": (table + table.T) / 2}[direction]
    return ScoredDocuments(
        queries.topics.multiply(fit.weights.topic.astype(np.float32)).tocsr(),
        queries.words.multiply(fit.weights.word.astype(np.float32)).tocsr(),
        (queries.blocks @ table.astype(np.float32)).tocsr(),
    )


def model_scores(
    fit: LinkFit, queries: ScoredDocuments, targets: ScoredDocuments, direction: str
) -> FloatArray:
    """R, of shape (queries, targets)."""
    scores = np.full((queries.words.shape[0], targets.words.shape[0]), fit.weights.intercept)
    for query, target in zip(weighted_documents(fit, queries, direction), targets, strict=True):
        scores += (target @ query.T.tocsr()).T.toarray()
    return scores
