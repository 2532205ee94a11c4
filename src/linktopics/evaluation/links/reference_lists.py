"""How much of a held-out paper's whole reference list is found from its text alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.evaluation.links.protocols import Trial
from linktopics.evaluation.links.ranks import standard_error
from linktopics.model.literature.citations import Citations, years_of
from linktopics.model.literature.drafts.signals import CitationIndex, Draft
from linktopics.model.literature.drafts.training import draft_scorer, rank_works
from linktopics.ranking.scoring import PairScorer

TOP, _NEAREST, _MOST_PAPERS = 20, 10, 500


def recall_of_lists(corpus: Corpus, trial: Trial, seed: int) -> dict[str, Any] | None:
    """Every reference counts, even to a work that no earlier paper cites and no method can know."""
    if corpus.references is None:
        return None
    training, n = trial.training, len(trial.training)
    held, years = trial.order[n:], years_of(corpus._table)
    true, lengths = true_lists(corpus, trial)
    papers = np.random.default_rng(seed).permutation(np.flatnonzero(lengths))[:_MOST_PAPERS]
    if not len(papers):
        return None

    citations = Citations(training._table, training.links, training.references)
    index = CitationIndex(citations, training.counts, Lexicon(corpus.vocabulary, corpus.tokeniser))
    scorer = draft_scorer(index, with_bibliography=False)
    recalls: dict[str, list[float]] = {}
    with progress.task("Predicting reference lists", len(papers)) as advance:
        for paper in papers:
            words = index.tfidf(corpus.counts[[held[paper]]])
            draft = Draft(
                index, words, np.zeros(0, int), np.ones(n, bool), float(years[held[paper]])
            )
            for method, works in _lists(draft, scorer):
                found = np.isin(works, true[[paper]].indices).sum()
                recalls.setdefault(method, []).append(found / lengths[paper])
            advance(1)
    ours = np.array(recalls["draft"])
    return {
        "papers": len(papers),
        "references": int(lengths[papers].sum()),
        "methods": [
            {"method": method, "recall_at_20": _summary(np.array(own), ours)}
            for method, own in recalls.items()
        ],
    }


def true_lists(corpus: Corpus, trial: Trial) -> tuple[Sparse, IntArray]:
    """Held-out papers × works as training numbers them, and the lengths of their whole lists."""
    assert corpus.references
    kept, held = np.split(trial.order, [len(trial.training)])
    links, outside = corpus.links[held], corpus.references.outside[held]
    lengths = np.diff(links.indptr) + np.diff(outside.indptr)
    return sparse.hstack([links[:, kept], outside], format="csr"), lengths


def _lists(draft: Draft, scorer: PairScorer[Draft]) -> Iterator[tuple[str, IntArray]]:
    """Each method's best works. In a baseline, the more cited of two that tie comes first."""
    yield "draft", rank_works(draft, scorer)[0][:TOP]

    index = draft.index
    citations, cosines = index.citations, index.words @ draft.words
    known = np.union1d(np.arange(len(cosines)), np.flatnonzero(citations.cited_by))
    known = known[~(citations.years[known] > draft.year)]

    def best(values: FloatArray | IntArray) -> IntArray:
        own = values[known] + 1e-7 * citations.cited_by[known] / (1 + citations.cited_by.max())
        return known[np.argpartition(-own, min(TOP, len(own) - 1))[:TOP]]

    nearest = np.argsort(-cosines, kind="stable")[:_NEAREST]
    yield "most_cited", best(citations.cited_by)
    yield "tfidf", best(np.append(cosines, (index.titles @ draft.words)[len(cosines) :]))
    yield "nearest_texts", best(index.cites[nearest].sum(axis=0))
    yield "nearest_texts_weighted", best(cosines[nearest] ** 2 @ index.cites[nearest])


def _summary(own: FloatArray, ours: FloatArray) -> dict[str, float | None]:
    return {
        "mean": float(own.mean()),
        "standard_error": standard_error(own),
        "difference": float((own - ours).mean()),
        "paired_standard_error": standard_error(own - ours),
    }
