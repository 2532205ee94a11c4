"""A fitted model as pandas frames, and as pyLDAvis's arguments."""

from types import NoneType
from typing import Any

import numpy as np

from linktopics.base.checks import check_choice
from linktopics.base.errors import LinkTopicsError
from linktopics.estimators.describing import fitted_of
from linktopics.export.link_tables import TABLES, LinkTables
from linktopics.model.fitted import FittedModel
from linktopics.model.public import public_view


def to_frame(model: Any, table: str, *, n_suggestions: int = 5) -> Any:
    """One of a model's tables as a pandas frame, with the columns of its CSV export.

    If the documents came from a pandas frame or series, "documents" has its index, so a column
    can be assigned back to it.

    Parameters
    ----------
    model : a fitted `LinkTopicModel`.
    table : "topics", "documents" (with their metadata), "communities" or "suggestions".
    n_suggestions : the most rows of suggestions for each document.

    Examples
    --------
    >>> import numpy as np
    >>> from linktopics import LinkTopicModel
    >>> counts = np.kron(np.eye(2, dtype=int), np.full((5, 3), 4))
    >>> model = LinkTopicModel(2, n_sweeps=10, ranker=False, random_state=0).fit(counts)
    >>> to_frame(model, "documents").tokens.tolist()[:3]
    [12, 12, 12]
    """
    check_choice("table", table, TABLES)
    fitted = fitted_of(model)
    try:
        import pandas as pd
    except ImportError as error:
        raise LinkTopicsError("frames need pandas. Install it: pip install pandas") from error
    header, rows = TABLES[table](LinkTables(fitted, n_suggestions, model.n_jobs))
    frame = pd.DataFrame(rows, columns=list(header))
    if table == "documents":
        metadata = fitted.documents.metadata
        for name, column in zip(reversed(header), reversed(metadata.values()), strict=False):
            if set(map(type, column)) in ({int, NoneType}, {bool, NoneType}):
                frame[name] = pd.Series(column, dtype=object).convert_dtypes()  # Not 2021.0.
        if fitted.documents.frame_index:
            frame.index = fitted.documents.frame_index.to_pandas()
    return frame


def to_pyldavis(model: Any, *, include_private: bool = False) -> dict[str, Any]:
    """The arguments of `pyLDAvis.prepare`, set so that the topics keep their order.

    Circle 1 is topic 0. pyLDAvis's page must count from 1: from 0, it shows a word in the circle
    of the wrong topic.

    Parameters
    ----------
    model : a fitted `LinkTopicModel`.
    include_private : whether to include the documents that hold anything private.

    Examples
    --------
    >>> import numpy as np
    >>> from linktopics import LinkTopicModel
    >>> counts = np.kron(np.eye(2, dtype=int), np.full((5, 3), 4))
    >>> model = LinkTopicModel(2, n_sweeps=10, ranker=False, random_state=0).fit(counts)
    >>> to_pyldavis(model)["topic_term_dists"].shape
    (2, 6)
    """
    shared = public_view(fitted_of(model), include_private, model.n_jobs)
    return {**pyldavis_arrays(shared), "sort_topics": False, "start_index": 1}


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
