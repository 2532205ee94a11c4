"""Training the ranking stage."""

import threading
from dataclasses import replace

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.base.threads import single_threaded_blas, thread_map
from linktopics.corpus.splits import links_among
from linktopics.links.fitting.fit import LinkFit
from linktopics.links.topics.weights.word_vectors import word_vectors
from linktopics.ranking.index.embeddings import encoder
from linktopics.ranking.index.graph import WalkGraph
from linktopics.ranking.index.index import Index
from linktopics.ranking.index.inputs import OptionalInputs
from linktopics.ranking.index.products import narrow
from linktopics.ranking.index.projection import WordToGraphProjection, stems_of
from linktopics.ranking.ranker import FEWEST_LINKS, Ranker, StoredEmbeddings, optional_inputs
from linktopics.ranking.training.examples import Examples, examples
from linktopics.ranking.training.learning import learn
from linktopics.ranking.training.rounds import ROUNDS, Round, rehearse
from linktopics.ranking.training.sample import neighbourhoods

# The most documents and tokens that the rehearsals, and the final projection, are made from.
_REHEARSED = 30_000, 2_000_000
_PLACED = 150_000, 15_000_000
_SIDE_BY_SIDE = 1_000_000  # Tokens.
_QUERIES_PER_ROUND = 600
_DIMENSIONS, _DIMENSIONS_WHEN_LARGE, _LARGE = 96, 48, 250_000
# An update keeps the network until the number of links has changed by this factor.
_STALE = 1.25


def check_embeddings(texts: list[str] | None) -> None:
    """Refuse, before the fit, embeddings that cannot be had."""
    if texts is None:
        raise LinkTopicsError(
            "sentence embeddings need the documents' text, and these are word counts. "
            "Give the text, or leave embeddings off."
        )
    encoder()


def train_ranker(
    fit: LinkFit,
    *,
    vocabulary: list[str],
    titles: Sparse | None,
    texts: list[str] | None,
    embeddings: bool,
    n_jobs: int | None,
) -> Ranker:
    """`titles` holds the word counts of the documents' titles."""
    embedded = None
    if embeddings:
        check_embeddings(texts)
        embedded = StoredEmbeddings(encoder().encode(texts or [], n_jobs), encoder().digest)
    return _trained(fit, stems_of(vocabulary), titles, embedded, n_jobs)


def update_ranker(
    previous: Ranker,
    fit: LinkFit,
    *,
    vocabulary: list[str],
    titles: Sparse | None,
    old_rows: IntArray,
    texts: dict[int, str],
    n_jobs: int | None,
) -> Ranker:
    """The ranker for an updated fit.

    `old_rows` gives each document's row in the previous fit, or -1 if it is new or its text
    changed. `texts` holds the text of those, by row, where there is any.
    """
    embedded = previous.embedded
    if embedded:
        vectors, fresh = embedded.vectors[old_rows], np.flatnonzero(old_rows < 0).tolist()
        if fresh:
            complete = all(row in texts for row in fresh)
            vectors[fresh] = embedded.more([texts[r] for r in fresh] if complete else None, n_jobs)
        embedded = embedded._replace(vectors=vectors)
    stems, alike = stems_of(vocabulary), (titles is None) == (previous.titles is None)
    if previous.network and alike and 1 / _STALE < fit.links.nnz / previous.n_links < _STALE:
        return replace(
            previous, projection=final_projection(fit, stems), titles=titles, embedded=embedded
        )
    return _trained(fit, stems, titles, embedded, n_jobs)


def gather_examples(
    fit: LinkFit, stems: IntArray, optional: OptionalInputs, n_jobs: int | None
) -> Examples | None:
    """Every feature comes from a rehearsal. Of `fit`, only the data and the settings are read."""
    rows = neighbourhoods(fit.counts, fit.links, *_REHEARSED, fit.settings.seed)
    counts, links = fit.counts[rows], links_among(fit.links, rows)
    optional = optional.take(rows)
    # A small fit cannot use several threads, so its rounds run side by side instead.
    outer, inner = (n_jobs, 1) if counts.sum() < _SIDE_BY_SIDE else (1, n_jobs)
    cancelled = threading.Event()

    def one_round(number: int) -> list[Examples]:
        with progress.reporting(progress.silent_until(cancelled)):
            round_ = rehearse(counts, links, fit.settings, number, inner)
        found = round_examples(round_, stems, optional, _dimensions(fit), number) if round_ else []
        advance(1)
        return found

    with (
        progress.task("Rehearsing with hidden links", ROUNDS) as advance,
        single_threaded_blas(),
        thread_map(outer) as run,
    ):
        try:
            parts = [part for found in run(one_round, range(ROUNDS)) for part in found]
        finally:
            cancelled.set()
    return Examples.joined(parts) if parts else None


def round_examples(
    round_: Round, stems: IntArray, optional: OptionalInputs, dimensions: int, number: int
) -> list[Examples]:
    fit, n = round_.fit, round_.fit.n_documents
    kept, held = map(optional.take, np.split(round_.order, [n]))
    index = Index(fit, _projection(fit, fit.counts, fit.links, stems, dimensions), kept)
    rng = np.random.default_rng([fit.settings.seed, number])
    return examples(round_, index, held, _QUERIES_PER_ROUND, rng)


def final_projection(fit: LinkFit, stems: IntArray) -> WordToGraphProjection:
    rows = neighbourhoods(fit.counts, fit.links, *_PLACED, fit.settings.seed)
    with single_threaded_blas():
        return _projection(
            fit, fit.counts[rows], links_among(fit.links, rows), stems, _dimensions(fit)
        )


def _trained(
    fit: LinkFit,
    stems: IntArray,
    titles: Sparse | None,
    embedded: StoredEmbeddings | None,
    n_jobs: int | None,
) -> Ranker:
    network = None
    enough = fit.links.nnz >= FEWEST_LINKS
    if enough and (
        gathered := gather_examples(fit, stems, optional_inputs(titles, embedded), n_jobs)
    ):
        with progress.task("Training the ranker"), single_threaded_blas():
            network = learn(gathered, fit.settings.seed)
    if network is None:
        return Ranker(None, None, None, embedded, fit.links.nnz)
    return Ranker(network, final_projection(fit, stems), titles, embedded, fit.links.nnz)


def _projection(
    fit: LinkFit, counts: Sparse, links: Sparse, stems: IntArray, dimensions: int
) -> WordToGraphProjection:
    words = narrow(word_vectors(counts, fit.idf))
    return WordToGraphProjection.learn(
        words, WalkGraph(links), stems, dimensions, fit.settings.seed
    )


def _dimensions(fit: LinkFit) -> int:
    return _DIMENSIONS if fit.n_documents <= _LARGE else _DIMENSIONS_WHEN_LARGE
