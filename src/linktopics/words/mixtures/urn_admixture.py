"""The topic model whose topics have repeats. It sums over splits, and so lets documents mix."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.batches import map_with_progress
from linktopics.words.distribution.field import to_rows
from linktopics.words.fitting.component import URN, Fitter
from linktopics.words.fitting.hold_out import fingerprints
from linktopics.words.mixtures.admixture import (
    Admixture,
    fit_length_prior,
    part_lengths,
)
from linktopics.words.mixtures.blend import BlendFit
from linktopics.words.mixtures.plsa import topics_from_words
from linktopics.words.mixtures.splitting import as_parts
from linktopics.words.mixtures.urn_splitting import UrnTopics, anneal_splits
from linktopics.words.polya.presence_law import PresenceLaw
from linktopics.words.polya.urn import fit_urn
from linktopics.words.polya.urn_law import UrnLaw

_SUM = np.linspace(0, 1, 49)
_DRAW = np.append(np.linspace(0, 1, 9), np.ones(3))
_MEAN = np.append(np.linspace(0, 1, 17), np.ones(32))
_BEST = np.append(np.linspace(0, 1, 17), np.geomspace(1.2, 20, 12))
_FEWEST_CHAINS, _MOST_CHAINS, _WORDS_IN_CHAINS = 3, 32, 150
_DOCUMENTS_PER_CHUNK = 16
_URN_ROUNDS = 4


class _Annealed(NamedTuple):
    logs: FloatArray
    parts: list[Sparse]
    lengths: FloatArray  # Documents × topics, in proportion to the parts' mean lengths.


class UrnAdmixture(Admixture):
    def part_sizes(self, counts: Sparse, run: Map) -> FloatArray:
        return self._anneal(counts, _MEAN, run).lengths

    def split(self, counts: Sparse, run: Map) -> list[Sparse]:
        return self._anneal(counts, _BEST, run).parts

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        if len(self.laws) == 1:
            return self.laws[0].log_probabilities(counts, run, rough)
        return np.minimum(self._anneal(counts, _SUM, run, rough).logs, 0.0)

    def draw_split(self, counts: Sparse, run: Map, number: int) -> list[Sparse]:
        """A split of each document from about its posterior. Each `number` gives another."""
        return self._anneal(counts, _DRAW, run, True, number).parts

    def _anneal(
        self, counts: Sparse, betas: FloatArray, run: Map, rough: bool = False, draw: int = 0
    ) -> _Annealed:
        """A document's seed comes from its counts, so its result does not depend on the others."""
        shape = counts.shape[0], len(self.laws)
        if not counts.nnz:
            return _Annealed(np.zeros(shape[0]), [counts] * shape[1], np.zeros(shape))
        topics = _pack(self.laws, self.weights, int(np.diff(counts.indptr).max()), run, rough)
        seeds, size = fingerprints(counts) ^ draw, _DOCUMENTS_PER_CHUNK
        firsts = range(0, len(seeds), size)
        chunks = [(counts[first : first + size], seeds[first : first + size]) for first in firsts]
        work = partial(_anneal_chunk, topics, betas, bool(draw))
        results = map_with_progress(work, chunks, run, "Splitting")
        logs, splits, lengths = zip(*(one for chunk in results for one in chunk), strict=True)
        return _Annealed(np.array(logs), as_parts(np.vstack(splits).T, counts), np.array(lengths))


def fit_urn_topics(counts: Sparse, n_topics: int, max_rounds: int, fitter: Fitter) -> BlendFit:
    """Stochastic EM (Celeux and Diebolt 1985): from PLSA, then without pairs, then with them.

    Fitting to each document's best split would drive every document into one topic.
    """
    urns = fit_urn(counts).sum() * np.exp(topics_from_words(counts, n_topics, fitter.seed))
    topics = UrnAdmixture([UrnLaw(urn) for urn in urns], np.ones(n_topics))
    rounds = max_rounds if n_topics > 1 else 1
    fitters = [fitter._replace(method=URN)] * _URN_ROUNDS * (n_topics > 1) + [fitter] * rounds
    components: list = []
    with progress.task("Fitting topics", len(fitters)) as advance:
        for number, one in enumerate(fitters):
            parts = topics.draw_split(counts, fitter.run, number + 1 + (fitter.seed << 16))
            previous = components if number > len(fitters) - rounds else [None] * n_topics
            components = list(map(one.fit, parts, previous))
            laws = [component.law for component in components]
            topics = UrnAdmixture(laws, fit_length_prior(part_lengths(parts)))
            advance(1)
    return BlendFit(topics, components, parts, rounds)


def _anneal_chunk(
    topics: UrnTopics, betas: FloatArray, one_chain: bool, chunk: tuple[Sparse, IntArray]
) -> list[tuple[float, IntArray, FloatArray]]:
    (counts, seeds), results = chunk, []
    words, times = counts.indices.astype(np.int64), counts.data.astype(np.int64)
    for first, end, seed in zip(counts.indptr, counts.indptr[1:], seeds.tolist(), strict=False):
        chains = min(
            max(_WORDS_IN_CHAINS // max(int(end - first), 1), _FEWEST_CHAINS), _MOST_CHAINS
        )
        own = words[first:end], times[first:end]
        results.append(anneal_splits(topics, *own, betas, 1 if one_chain else chains, seed))
    return results


def _pack(laws: list[Any], prior: FloatArray, largest: int, run: Map, rough: bool) -> UrnTopics:
    varieties, sums = np.zeros((len(laws), 5)), np.zeros((len(laws), largest + 1))
    on_presence = np.array([isinstance(law, PresenceLaw) for law in laws])
    for topic in np.flatnonzero(on_presence):
        varieties[topic] = laws[topic].variety
        sums[topic] = laws[topic].ladder.values(largest, run, rough)[: largest + 1]
    urns = np.array([law.urn for law in laws])
    return UrnTopics(
        on_presence,
        np.array([law.theta for law in laws]),
        urns,
        urns.sum(axis=1),
        to_rows(sparse.vstack([law.phi for law in laws], format="csr")),
        np.array([law.length_scale or np.inf for law in laws]),
        varieties,
        sums,
        prior,
    )
