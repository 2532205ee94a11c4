"""A fitted model as pandas frames, and as pyLDAvis's arguments."""

from typing import Any

import numpy as np

from linktopics.base.checks import check_choice
from linktopics.base.errors import LinkTopicsError
from linktopics.estimators.describing import fitted_of
from linktopics.export.link_tables import TABLES, LinkTables
from linktopics.model.fitted import FittedModel


def to_frame(model: Any, table: str, *, n_suggestions: int = 5) -> Any:
    """The "topics", "documents", "communities" or "suggestions" of a model, as a pandas frame.

    Each document has up to `n_suggestions` rows of suggestions.
    """
    check_choice("table", table, TABLES)
    fitted = fitted_of(model)
    try:
        import pandas as pd
    except ImportError as error:
        raise LinkTopicsError("frames need pandas. Install it: pip install pandas") from error
    header, rows = TABLES[table](LinkTables(fitted, n_suggestions, model.n_jobs))
    return pd.DataFrame(rows, columns=list(header))


def to_pyldavis(model: Any) -> dict[str, Any]:
    """The arguments of `pyLDAvis.prepare`, set so that the topics keep their numbers."""
    return {**pyldavis_arrays(fitted_of(model)), "sort_topics": False, "start_index": 0}


def pyldavis_arrays(fitted: FittedModel) -> dict[str, Any]:
    fit = fitted.fit
    phi = fit.word_probability.T.astype(np.float64)
    return {
        "topic_term_dists": phi / phi.sum(axis=1, keepdims=True),
        "doc_topic_dists": fit.proportions().astype(np.float64, copy=False),
        "doc_lengths": fit.counts.sum(axis=1),
        "vocab": list(fitted.vocabulary),
        "term_frequency": fit.counts.sum(axis=0),
    }
