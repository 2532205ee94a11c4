"""Training the ranking stage."""

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import Sparse
from linktopics.base.threads import single_threaded_blas
from linktopics.corpus.references import References
from linktopics.ranking.index.mentions import Mentions
from linktopics.ranking.index.products import masked_product
from linktopics.ranking.index.projection import stems_of
from linktopics.ranking.ranker import FEWEST_LINKS, Ranker, optional_inputs
from linktopics.ranking.stored_embeddings import StoredEmbeddings
from linktopics.ranking.training.gathering import gather_examples
from linktopics.ranking.training.learning import learn
from linktopics.ranking.training.placing import final_projection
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
    """A ranker of the newest version. `titles` holds the word counts of the documents' titles."""
    network, stems = None, stems_of(vocabulary)
    optional = optional_inputs(titles, embedded, references, _if_instructive(mentions, fit))
    if fit.links.nnz >= FEWEST_LINKS and (found := gather_examples(fit, stems, optional, n_jobs)):
        with progress.task("Training the ranker"), single_threaded_blas():
            network = learn(found, fit.settings.seed)
    if network is None:
        return Ranker(None, None, None, embedded, fit.links.nnz, mentions=mentions)
    projection = final_projection(fit, stems, n_jobs)
    return Ranker(network, projection, titles, embedded, fit.links.nnz, mentions=mentions)


def _if_instructive(mentions: Mentions | None, fit: LinkFit) -> Mentions | None:
    """A network can weigh mentions only if enough of the links go with one."""
    if mentions is None:
        return None
    named = np.count_nonzero(masked_product(fit.links, mentions.names, mentions.found).data)
    return mentions if named + len(mentions.labels.source) >= FEWEST_LINKS else None
