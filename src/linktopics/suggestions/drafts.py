"""What a draft should cite, learned from the collection's own reference lists.

`draft_records` matches the draft's bibliography to known works, trains a scorer by treating the
newest papers as drafts, and ranks the works that similar papers cite. The scorer, its loss and its
reasons are the link ranker's, and only the signals differ: see `draft_signals`.
"""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.base.threads import single_threaded_blas
from linktopics.corpus.inputs import as_embeddings
from linktopics.corpus.references import CitedWork
from linktopics.describing.cited_works import Citations, document_label, label
from linktopics.describing.summaries import Record, check_lengths
from linktopics.model.fitted import FittedModel
from linktopics.ranking.embeddings import check_takes_own_embeddings
from linktopics.ranking.network import Examples, Network, train_network
from linktopics.ranking.scorer import PairScorer
from linktopics.reading.citations.pooling import EVIDENCE, LONG_TITLE, matches
from linktopics.reading.citations.work import squashed
from linktopics.reading.companions import read_bibliography, read_draft
from linktopics.suggestions.draft_signals import (
    BIBLIOGRAPHY_SIGNALS,
    DRAFT_CANDIDATES,
    MEANING_SIGNAL,
    TEXT_SIGNALS,
    CitationIndex,
    Draft,
)
from linktopics.suggestions.suggestion import ReasonWriter

_DISTINCTIVE_TITLE = 30  # characters. A shorter one, like "Introduction", may be another work's.
_SAME_WORDS = 0.8  # of a document's, which its full text or a later version has nearly all of.
# The prior weights: rough means of those fitted to the earlier years of several real exports.
TEXT_PRIOR = {
    "similar.recent": 0.2,
    "similar.many": 0.0,
    "similar.focused": 0.2,
    "similar.lists": 0.25,
    "similar.mean": 0.7,
    "popular.all": 0.6,
    "popular.recent": 0.1,
    "words.own": 0.9,
    "words.title": 0.5,
    "kind.uncited": 1.8,
    "kind.cited_once": -0.5,
    "kind.last_cited": -0.1,
    "kind.inside": 0.4,
    "kind.titled": 0.0,
    "kind.age": -0.2,
    "kind.age_inside": -0.3,
}
BIBLIOGRAPHY_PRIOR = {"together.votes": 0.3, "together.mean": 1.0, "cites.own": 1.5}
MEANING_PRIOR = {"meaning.own": 0.9, "meaning.votes": 0.2}  # As for the words.
# Training runs at each call, so it takes only the newest papers, which cite most like a draft. The
# very first ones have too little before them to choose from.
_MOST_PAPERS, _FEWEST_EARLIER = 300, 20
_SHOWN_SHARE = 0.1, 0.7  # A draft's bibliography may be anything from just begun to nearly done.
_MOST_CITED = 12  # A review's hundreds of references should not outvote the other papers.


def draft_records(
    fitted: FittedModel,
    text: Any,
    bibliography: Any,
    n: int,
    outside: bool,
    year: int | None,
    embeddings: Any = None,
) -> Record:
    """The result of `LinkTopicModel.draft`, which describes the arguments."""
    fitted.check_whole("Finding what a draft should cite")
    check_lengths(n=n)
    if not isinstance(year, Integral | None):
        raise LinkTopicsError(f"the year is {year!r}. Use a whole number, such as 2020.")
    text, listed = read_draft(text)
    counts = fitted.lexicon.count([text])
    meaning = _meaning_of(fitted, text, embeddings)
    own = read_bibliography(bibliography)
    own += [work for work in listed if work not in own]
    citations = Citations.of(fitted)
    matched = _match_works(own, citations)
    cited = np.array(sorted(set().union(*matched)), int)
    if not counts.nnz and not len(cited) and (meaning is None or not meaning.any()):
        raise LinkTopicsError(
            "the draft has no word that the collection uses. Give more of its text, such as its "
            "title and abstract, in the collection's language."
        )
    if outside and not citations.cited_by[len(fitted.ids) :].any():
        warn("The model knows no outside works: it was not fitted on an export with references.")
    latest = np.inf if year is None else year
    visible = ~(citations.years[: len(fitted.ids)] > latest)
    if not visible.any():
        raise LinkTopicsError(f"every document is later than {year}. Give a later year, or none.")
    for row in _versions_of(text, counts, fitted):
        warn(f"The draft is in the collection, as {fitted.ids[row]}, which is left out.")
        visible[row] = False

    of_documents = None if meaning is None else fitted.index.meaning
    index = CitationIndex(citations, fitted.fit.counts, fitted.lexicon, of_documents)
    draft = Draft(index, index.tfidf(counts), cited, visible, latest, meaning)
    unknown = [label(work) for work, numbers in zip(own, matched, strict=True) if not numbers]
    return {
        "works": _best_works(fitted, draft, n, outside),
        "bibliography": {"works": len(own), "unknown": unknown},
    }


def _versions_of(text: str, counts: Sparse, fitted: FittedModel) -> list[int]:
    """The documents that are the draft. They have its title and, if that is short, its words."""
    title, _, rest = text.strip().partition("\n")
    if not rest or not (wanted := squashed(title)):
        return []  # A title alone asks for papers on that subject.
    rows = [row for row, own in enumerate(fitted.titles) if squashed(own) == wanted]
    if len(title) >= _DISTINCTIVE_TITLE:
        return rows
    has, theirs = counts.toarray()[0] > 0, fitted.fit.counts[rows].sign()
    shared = theirs @ has.astype(float)
    return np.compress(shared > _SAME_WORDS * theirs.sum(axis=1), rows).tolist()


def _meaning_of(fitted: FittedModel, text: str, own: Any) -> FloatArray | None:
    """The draft's centred embedding. With a caller's own vectors, only if its `own` is given."""
    if own is not None:
        check_takes_own_embeddings(fitted.embedded)
        own = as_embeddings(own, ["0"])
    if fitted.embedded is None or (own is None and fitted.embedded.encoder is None):
        return None
    return fitted.index.centred(fitted.embedded.more([text], own, 1))[0]


def _best_works(fitted: FittedModel, draft: Draft, n: int, outside: bool) -> list[Record]:
    scorer = draft_scorer(draft.index, with_bibliography=len(draft.cited) > 0)
    works, scores, features = rank_works(draft, scorer, n, outside)
    if not len(works := works[:n]):
        return []
    # A reason's share is measured from a work that has the least of each kind of evidence. That is
    # at most none, or evidence that all the candidates have, or a lone one has, would not count.
    least = features.min(axis=1)
    is_evidence = [not name.startswith("kind.") for name in scorer.names]
    least[is_evidence] = least[is_evidence].clip(max=0)
    assert scorer.network
    scorer = scorer._replace(network=scorer.network.compared_with(least))
    phrases = scorer.reasons(draft, np.zeros_like(works), works, features[:, :n])
    writer = ReasonWriter(fitted, lambda d: (fitted.ids[d], document_label(fitted.documents, d)))
    reasons = ([str(writer.reason(phrase)) for phrase in own] for own in phrases)
    return [
        {**draft.index.citations.record(work), "score": score, "reasons": own}
        for work, score, own in zip(works.tolist(), scores[:n].tolist(), reasons, strict=True)
    ]


def draft_scorer(index: CitationIndex, with_bibliography: bool) -> PairScorer[Draft]:
    """A network trained as the ranker's is. With next to no references, the prior weights."""
    signals = (*TEXT_SIGNALS, *(BIBLIOGRAPHY_SIGNALS if with_bibliography else ()))
    prior = TEXT_PRIOR | (BIBLIOGRAPHY_PRIOR if with_bibliography else {})
    if index.meaning is not None:
        signals, prior = (*signals, MEANING_SIGNAL), prior | MEANING_PRIOR
    scorer = PairScorer(signals, list(prior), network=Network.weighted_sum(prior))
    with progress.task("Learning how these papers cite"), single_threaded_blas():
        if lists := list(_reference_lists(index, scorer, with_bibliography)):
            # A few hundred lists seldom prove a gain, and a test would throw real ones away.
            network = train_network(Examples.concatenate(lists), prior, 0, must_beat_prior=False)
            return scorer._replace(network=network or scorer.network)
    return scorer


def rank_works(
    draft: Draft, scorer: PairScorer[Draft], n: int = 0, outside: bool = True
) -> tuple[IntArray, FloatArray, FloatArray]:
    """The candidates' numbers, scores and features (features, works), the best first."""
    works = draft.candidates(n, outside)
    features = scorer.features(draft, works[None])[:, 0]
    order = np.argsort(-(scores := scorer.scores(features)), kind="stable")
    return works[order], scores[order], features[:, order]


def _reference_lists(
    index: CitationIndex, scorer: PairScorer[Draft], with_bibliography: bool
) -> Iterator[Examples]:
    """Training examples: each of the newest papers as a draft that sees only earlier ones."""
    rng, n = np.random.default_rng(0), index.cites.shape[0]
    years = index.citations.years[:n]
    order = np.lexsort((rng.random(n), np.nan_to_num(years, nan=-np.inf)))
    places, later = np.argsort(order), order[_FEWEST_EARLIER:]
    for row in later[np.diff(index.cites.indptr)[later] > 0][-_MOST_PAPERS:]:
        cited = index.cites[row : row + 1].indices
        shown = cited[rng.random(len(cited)) < with_bibliography * rng.uniform(*_SHOWN_SHARE)]
        words = index.words[row : row + 1].toarray()[0]
        meaning = None if index.meaning is None else index.meaning[row]
        draft = Draft(index, words, shown, places < places[row], years[row], meaning)
        works = draft.candidates()
        is_cited = np.isin(works, cited)
        if is_cited.any() and with_bibliography == bool(len(shown)):
            # Lists have one length. A short one repeats its works, which then count for nothing.
            padded = np.resize(np.arange(len(works)), DRAFT_CANDIDATES)
            positives, negatives = np.zeros((2, 1, 1, DRAFT_CANDIDATES), np.float32)
            positives[..., rng.permutation(np.flatnonzero(is_cited))[:_MOST_CITED]] = 1
            negatives[..., : len(works)] = ~is_cited
            features = scorer.features(draft, works[None]).transpose(1, 2, 0)[:, padded]
            yield Examples(
                scorer.names,
                np.array([row]),
                works[None, padded],
                features.astype(np.float32),
                positives > 0,
                negatives,
                is_new=np.ones(1, bool),
            )


def _match_works(own: Sequence[CitedWork], citations: Citations) -> list[set[int]]:
    """For each of the draft's works, the numbers of those that may be the same."""
    found: list[set[int]] = [set() for _ in own]
    for _, place, column in matches(own, citations.works, (*EVIDENCE, LONG_TITLE)) if own else ():
        if citations.leaders[column] >= 0:
            found[place].add(int(citations.leaders[column]))
    return found
