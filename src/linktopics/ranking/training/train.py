"""Training the ranker of a fitted model."""

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import Sparse
from linktopics.base.threads import single_threaded_blas
from linktopics.corpus.references import References
from linktopics.ranking.index.mentions import Mentions
from linktopics.ranking.index.products import masked_product
from linktopics.ranking.index.projection import WordToGraphProjection, prefix_stems
from linktopics.ranking.ranker import FEWEST_LINKS, Ranker, side_information
from linktopics.ranking.signals.text import COSINE
from linktopics.ranking.stored_embeddings import StoredEmbeddings
from linktopics.ranking.training.holdout import training_examples
from linktopics.ranking.training.loss import train_network
from linktopics.topics.fit import LinkFit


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
        return Ranker(None, None, None, embedded, n_links, mentions=mentions)
    projection = WordToGraphProjection.of_fit(fit, stems, n_jobs)
    return Ranker(network, projection, titles, embedded, n_links, mentions=mentions)


def _if_learnable(mentions: Mentions | None, fit: LinkFit) -> Mentions | None:
    """A network can weigh mentions only if enough of the links go with one."""
    if mentions is None:
        return None
    named = np.count_nonzero(masked_product(fit.links, mentions.names, mentions.found).data)
    return mentions if named + len(mentions.labels.source) >= FEWEST_LINKS else None
