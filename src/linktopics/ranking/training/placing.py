"""Learning where words place a document in the graph: for a rehearsal, and for the final model."""

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.tfidf import word_vectors
from linktopics.base.threads import Map, single_threaded_blas, thread_map
from linktopics.corpus.splits import links_among
from linktopics.ranking.index.graph import WalkGraph
from linktopics.ranking.index.products import narrow
from linktopics.ranking.index.projection import WordToGraphProjection
from linktopics.ranking.training.sample import neighbourhoods
from linktopics.topics.fit import LinkFit

_PLACED = 150_000, 15_000_000  # The most documents and tokens.
_DIMENSIONS, _DIMENSIONS_WHEN_LARGE, _LARGE = 96, 48, 250_000


def final_projection(fit: LinkFit, stems: IntArray, n_jobs: int | None) -> WordToGraphProjection:
    rows = neighbourhoods(fit.counts, fit.links, *_PLACED, fit.settings.seed)
    counts, links = fit.counts[rows], links_among(fit.links, rows)
    with single_threaded_blas(), thread_map(n_jobs) as map_:
        return learn_projection(counts, links, fit.idf, stems, fit, map_).as_stored()


def learn_projection(
    counts: Sparse, links: Sparse, idf: FloatArray, stems: IntArray, whole: LinkFit, map_: Map
) -> WordToGraphProjection:
    """From a part of a collection. The `whole` decides only the seed and the dimensions."""
    dimensions = _DIMENSIONS if whole.n_documents <= _LARGE else _DIMENSIONS_WHEN_LARGE
    words, seed = narrow(word_vectors(counts, idf)), whole.settings.seed
    return WordToGraphProjection.learn(words, WalkGraph(links), stems, dimensions, seed, map_)
