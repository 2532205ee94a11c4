"""Bringing the ranker up to date after a change to the collection."""

from collections.abc import Callable
from dataclasses import replace

from linktopics.base.arrays import IntArray, Sparse
from linktopics.corpus.references import References
from linktopics.ranking.index.mentions import Mentions
from linktopics.ranking.index.projection import WordToGraphProjection, prefix_stems
from linktopics.ranking.ranker import FEWEST_LINKS, Ranker
from linktopics.ranking.stored_embeddings import StoredEmbeddings
from linktopics.ranking.training import train
from linktopics.topics.fit import LinkFit

# An update keeps the network until the number of links has changed by this factor. Training itself
# hides over a third of the links, so a smaller change is within what it has met.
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
    old_columns: IntArray,
    n_jobs: int | None,
) -> Ranker:
    """The ranker for an updated fit, with the same network unless that is stale.

    With `keeps_projection`, the words keep what was learned of them. `old_columns` gives each
    word's earlier column, or -1 for a new one.
    """
    mentions = find_mentions()
    if _is_stale(previous, fit, titles, references):
        return train.train_ranker(
            fit,
            vocabulary=vocabulary,
            titles=titles,
            embedded=embedded,
            references=references,
            mentions=mentions,
            n_jobs=n_jobs,
        )
    kept = replace(previous, mentions=mentions, embedded=embedded)
    if previous.projection is None:
        return kept
    if keeps_projection:
        projection = previous.projection.reindexed(old_columns, vocabulary)
    else:
        projection = WordToGraphProjection.of_fit(fit, prefix_stems(vocabulary), n_jobs)
    return replace(kept, projection=projection, titles=titles)


def _is_stale(
    previous: Ranker, fit: LinkFit, titles: Sparse | None, references: References | None
) -> bool:
    """Whether the number of links, or the kinds of side information, differ from training's."""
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
