"""Training the ranking stage."""

from linktopics.arrays import IntArray
from linktopics.fitting.fit import LinkFit
from linktopics.ranking.ranker import Ranker


def check_embeddings(texts: list[str] | None) -> None:
    """Refuse, before the fit, embeddings that cannot be had."""


def train_ranker(
    fit: LinkFit, *, texts: list[str] | None, embeddings: bool, n_jobs: int | None
) -> Ranker | None:
    return None


def update_ranker(
    previous: Ranker,
    fit: LinkFit,
    *,
    old_rows: IntArray,
    texts: dict[int, str],
    n_jobs: int | None,
) -> Ranker | None:
    """The ranker for an updated fit.

    `old_rows` gives each document's row in the previous fit, or -1 if it is new or its text
    changed. `texts` holds the text of those, by row, where there is any.
    """
    return None
