"""The examples of all the rehearsals."""

import threading
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import IntArray
from linktopics.base.tfidf import inverse_document_frequency
from linktopics.base.threads import serial_map, single_threaded_blas, thread_map
from linktopics.corpus.splits import links_among, undirected
from linktopics.ranking.index.index import Index
from linktopics.ranking.index.inputs import OptionalInputs
from linktopics.ranking.training.examples import Examples, examples
from linktopics.ranking.training.placing import learn_projection
from linktopics.ranking.training.rounds import ROUNDS, Round, rehearse
from linktopics.ranking.training.sample import neighbourhoods
from linktopics.topics.fit import LinkFit

_REHEARSED = 30_000, 2_000_000  # The most documents and tokens.
_QUERIES_PER_ROUND = 600
# More queries than this teach hardly more, so a larger collection has fewer rounds.
_ENOUGH_QUERIES, _FEWEST_ROUNDS = 2_000, 2


def gather_examples(
    fit: LinkFit, stems: IntArray, optional: OptionalInputs, n_jobs: int | None
) -> Examples | None:
    """Every feature comes from a rehearsal. Of `fit`, only the data and the settings are read."""
    settings, cancelled = fit.settings, threading.Event()
    rows = neighbourhoods(fit.counts, fit.links, *_REHEARSED, settings.seed)
    counts, links, optional = fit.counts[rows], links_among(fit.links, rows), optional.take(rows)

    # A round asks about a fifth of the linked documents as new, and about as many as fitted.
    per_round = 2 * np.count_nonzero(np.diff(undirected(links).indptr)) / ROUNDS
    n_rounds = int(np.clip(np.rint(_ENOUGH_QUERIES / max(per_round, 1)), _FEWEST_ROUNDS, ROUNDS))

    def one_round(number: int) -> list[Examples]:
        round_ = rehearse(counts, links, settings.directed, settings.seed, number)
        batches = round_examples(round_, fit, stems, optional, number) if round_ else ()
        found = list(takewhile(lambda _: not cancelled.is_set(), batches))
        advance(1)
        return found

    with (
        progress.task("Rehearsing with hidden links", n_rounds) as advance,
        single_threaded_blas(),
        thread_map(n_jobs) as run,
    ):
        try:
            parts = [part for found in run(one_round, range(n_rounds)) for part in found]
        finally:
            cancelled.set()
    return Examples.joined(parts) if parts else None


def round_examples(
    round_: Round, fit: LinkFit, stems: IntArray, optional: OptionalInputs, number: int
) -> Iterator[Examples]:
    kept, held = map(optional.take, np.split(round_.order, [round_.counts.shape[0]]))
    if kept.mentions and held.mentions:
        # Else a name that is mentioned without its words would give a hidden link away.
        round_ = round_._replace(
            counts=round_.counts + kept.mentions.missing_words(round_.links),
            new_counts=round_.new_counts + held.mentions.missing_words(round_.links),
        )
    counts, links, idf = round_.counts, round_.links, inverse_document_frequency(round_.counts)
    projection = learn_projection(counts, links, idf, stems, fit, serial_map)
    index = Index(counts, links, fit.settings.directed, projection, kept)
    rng = np.random.default_rng([fit.settings.seed, number])
    return examples(round_, index, held, _QUERIES_PER_ROUND, rng)
