"""What a draft should cite, as plain records."""

from numbers import Integral
from typing import Any

import numpy as np

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.model.describe.summaries import Record, check_lengths
from linktopics.model.fitted import FittedModel
from linktopics.model.literature.citations import Citations
from linktopics.model.literature.drafts.bibliography import matches
from linktopics.model.literature.drafts.reasons import DraftReasons
from linktopics.model.literature.drafts.signals import Draft, WorkSignals
from linktopics.model.literature.drafts.weights import learn_weights, scores
from linktopics.model.literature.labels import label
from linktopics.reading.companions.drafts import read_bibliography, read_draft


def draft_records(
    fitted: FittedModel, text: Any, bibliography: Any, n: int, outside: bool, year: int | None
) -> Record:
    check_lengths(n=n)
    if not isinstance(year, Integral | None):
        raise LinkTopicsError(f"the year is {year!r}. Use a whole number, such as 2020.")
    counts = fitted.lexicon.count([read_draft(text)])
    own, citations = read_bibliography(bibliography), Citations.of(fitted)
    matched = matches(own, citations)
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

    signals = WorkSignals(citations, fitted.fit.counts, fitted.lexicon)
    draft = Draft(signals.vector(counts), cited, visible, latest)
    found, works = signals.candidates(draft, n, outside), []
    weights = learn_weights(signals, with_bibliography=len(cited) > 0)
    score, reasons = scores(found, weights), DraftReasons(signals, draft, found, fitted.vocabulary)
    for place in np.argsort(-score, kind="stable")[:n]:
        record = citations.record(int(found.works[place]))
        works.append(
            {**record, "score": float(score[place]), "reasons": reasons.of(place, weights)}
        )
    unknown = [label(work) for work, numbers in zip(own, matched, strict=True) if not numbers]
    return {"works": works, "bibliography": {"works": len(own), "unknown": unknown}}
