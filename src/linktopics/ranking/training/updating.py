"""Bringing the ranking stage up to date. Most updates train nothing, and load none of that code."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.corpus.references import References
from linktopics.ranking.index.mentions import Mentions
from linktopics.ranking.index.projection import WordToGraphProjection, stems_of
from linktopics.ranking.ranker import FEWEST_LINKS, Ranker
from linktopics.ranking.stored_embeddings import StoredEmbeddings
from linktopics.topics.fit import LinkFit

# An update keeps what training found until the number of links has changed by this factor.
_STALE = 1.25


def update_ranker(
    previous: Ranker,
    fit: LinkFit,
    *,
    vocabulary: list[str],
    titles: Sparse | None,
    embedded: StoredEmbeddings | None,
    references: References | None,
    find_mentions: Callable[[], Mentions | None],
    keeps_projection: bool,
    n_jobs: int | None,
) -> Ranker:
    """The ranker for an updated fit, with the same network and version unless they are stale."""
    if _is_stale(previous, fit, titles, references):
        from linktopics.ranking.training.train import train_ranker

        return train_ranker(
            fit,
            vocabulary=vocabulary,
            titles=titles,
            embedded=embedded,
            references=references,
            mentions=find_mentions(),
            n_jobs=n_jobs,
        )
    mentions = find_mentions() if previous.version > 1 else None
    kept = replace(previous, mentions=mentions, embedded=embedded)
    if previous.projection is None:
        return kept
    if keeps_projection:
        return replace(kept, projection=_widened(previous.projection, vocabulary), titles=titles)
    from linktopics.ranking.training.placing import final_projection

    projection = final_projection(fit, stems_of(vocabulary), n_jobs)
    return replace(kept, projection=projection, titles=titles)


def _is_stale(
    previous: Ranker, fit: LinkFit, titles: Sparse | None, references: References | None
) -> bool:
    if (
        previous.n_links < FEWEST_LINKS
        or not 1 / _STALE < fit.links.nnz / previous.n_links < _STALE
    ):
        return True
    if previous.network is None:  # About as many links would teach no more than before.
        return False
    reads_references = "query.references" in previous.network.names
    has_references = bool(references and references.cites.nnz)
    return (titles is None) != (previous.titles is None) or reads_references != has_references


def _widened(projection: WordToGraphProjection, vocabulary: list[str]) -> WordToGraphProjection:
    """A word that has just joined moves no document, and says as much of links as most do."""
    if not (added := len(vocabulary) - len(projection.lift)):
        return projection

    def padded(table: FloatArray) -> FloatArray:
        return np.pad(table, ((0, added), (0, 0)))

    return replace(
        projection,
        axes=padded(projection.axes),
        ridge=padded(projection.ridge),
        lift=np.pad(projection.lift, (0, added), "median"),
        stems=stems_of(vocabulary),
    )
