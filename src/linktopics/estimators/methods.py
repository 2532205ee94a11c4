"""Names that have moved."""

from typing import Any

import numpy as np

from linktopics.estimators.loading import fitted_of
from linktopics.suggestions.recommender import Recommender, fallback
from linktopics.suggestions.suggestion import Suggestion

__all__ = ["Suggestion", "fallback", "fitted_of"]


def suggest_for_rows(fitted: Any, rows: Any, n: int, unasked: bool = False, n_jobs: Any = 1) -> Any:
    return Recommender(fitted, n_jobs=n_jobs).suggest(np.asarray(rows), n, unasked=unasked)


def place_when_asked(fitted: Any, suggestions: Any) -> None:
    from linktopics.estimators import link_topic_model

    link_topic_model.place_when_asked(fitted, suggestions)
