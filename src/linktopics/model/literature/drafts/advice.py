"""What a draft should cite, as plain records."""

from numbers import Integral
from typing import Any

import numpy as np

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.model.describe.summaries import Record, check_lengths
from linktopics.model.fitted import FittedModel
from linktopics.model.literature.citations import Citations
from linktopics.model.literature.drafts.bibliography import match_works
from linktopics.model.literature.drafts.signals import CitationIndex, Draft
from linktopics.model.literature.drafts.training import draft_scorer, rank_works
from linktopics.model.literature.labels import document_label, label
from linktopics.model.suggest.wording import ReasonWriter
from linktopics.reading.companions.drafts import read_bibliography, read_draft


def draft_records(
    fitted: FittedModel, text: Any, bibliography: Any, n: int, outside: bool, year: int | None
) -> Record:
    """The result of `LinkTopicModel.draft`, which describes the arguments."""
    check_lengths(n=n)
    if not isinstance(year, Integral | None):
        raise LinkTopicsError(f"the year is {year!r}. Use a whole number, such as 2020.")
    counts = fitted.lexicon.count([read_draft(text)])
    own, citations = read_bibliography(bibliography), Citations.of(fitted)
    matched = match_works(own, citations)
    cited = np.array(sorted(set().union(*matched)), int)
    if not counts.nnz and not len(cited):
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

    index = CitationIndex(citations, fitted.fit.counts, fitted.lexicon)
    draft = Draft(index, index.tfidf(counts), cited, visible, latest)
    unknown = [label(work) for work, numbers in zip(own, matched, strict=True) if not numbers]
    return {
        "works": _best_works(fitted, draft, n, outside),
        "bibliography": {"works": len(own), "unknown": unknown},
    }


def _best_works(fitted: FittedModel, draft: Draft, n: int, outside: bool) -> list[Record]:
    scorer = draft_scorer(draft.index, with_bibliography=len(draft.cited) > 0)
    works, scores, features = rank_works(draft, scorer, n, outside)
    if not len(works := works[:n]):
        return []
    # A reason's share is measured from a work that has the least of each kind of evidence.
    assert scorer.network
    scorer = scorer._replace(network=scorer.network.compared_with(features.min(axis=1)))
    phrases = scorer.reasons(draft, np.zeros_like(works), works, features[:, :n])
    writer = ReasonWriter(fitted, lambda d: (fitted.ids[d], document_label(fitted.documents, d)))
    reasons = ([str(writer.reason(phrase)) for phrase in own] for own in phrases)
    return [
        {**draft.index.citations.record(work), "score": score, "reasons": own}
        for work, score, own in zip(works.tolist(), scores[:n].tolist(), reasons, strict=True)
    ]
