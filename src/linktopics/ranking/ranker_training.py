"""Training the ranker of a fitted model, and bringing it up to date."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.threads import single_threaded_blas
from linktopics.corpus.references import References
from linktopics.ranking.embeddings import StoredEmbeddings
from linktopics.ranking.holdout_rounds import training_examples
from linktopics.ranking.mention_index import Mentions
from linktopics.ranking.projection import WordToGraphProjection, prefix_stems
from linktopics.ranking.ranker import Ranker, side_information
from linktopics.ranking.ranking_loss import train_network
from linktopics.ranking.search_index import FEWEST_LINKS
from linktopics.ranking.signals.text_signals import COSINE
from linktopics.ranking.sparse_products import masked_product
from linktopics.topics.fit import LinkFit

# Training the ranker of a fitted model.


def train_ranker(
    fit: LinkFit,
    *,
    vocabulary: list[str],
    titles: Sparse | None,
    embedded: StoredEmbeddings | None,
    references: References | None = None,
    mentions: Mentions | None = None,
    n_jobs: int | None,
) -> Ranker:
    """A ranker, which has a network only if that beats TF-IDF on held-out links.

    `titles` holds the word counts of the documents' titles, (documents, words).
    """
    network, stems, n_links = None, prefix_stems(vocabulary), fit.links.nnz
    side_info = side_information(titles, embedded, references, _if_learnable(mentions, fit))
    if n_links >= FEWEST_LINKS and (examples := training_examples(fit, stems, side_info, n_jobs)):
        with progress.task("Training the ranker"), single_threaded_blas():
            network = train_network(examples, {COSINE: 1.0}, fit.settings.seed)
    if network is None:
        return Ranker(None, None, None, n_links, mentions=mentions)
    projection = WordToGraphProjection.of_fit(fit, stems, n_jobs)
    return Ranker(network, projection, titles, n_links, mentions=mentions)


def _if_learnable(mentions: Mentions | None, fit: LinkFit) -> Mentions | None:
    """A network can weigh mentions only if enough of the links go with one."""
    if mentions is None:
        return None
    named = np.count_nonzero(masked_product(fit.links, mentions.names, mentions.found).data)
    return mentions if named + len(mentions.labels.source) >= FEWEST_LINKS else None


# Bringing the ranker up to date after a change to the collection.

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
        return train_ranker(
            fit,
            vocabulary=vocabulary,
            titles=titles,
            embedded=embedded,
            references=references,
            mentions=mentions,
            n_jobs=n_jobs,
        )
    kept = replace(previous, mentions=mentions)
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
