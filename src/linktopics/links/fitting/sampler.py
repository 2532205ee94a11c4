"""Algorithms 1 and 2 of Yang et al. 2016, supplement: one step of the whole chain."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.kernel import new_stream
from linktopics.base.lanes import aligned_zeros, padded
from linktopics.base.threads import Map
from linktopics.links.blocks.partition import Partition
from linktopics.links.communities.communities import Communities
from linktopics.links.fitting.link_steps import LinkSteps
from linktopics.links.fitting.runners.shards import (
    Runner,
    Shard,
    SweepInputs,
    cut_shards,
    shard_count,
)
from linktopics.links.fitting.schedule import MOST_SWEEPS, averaged_sweeps
from linktopics.links.fitting.settings import Settings
from linktopics.links.fitting.state import Average, Purpose, State, count_tokens, generator
from linktopics.links.topics import priors
from linktopics.links.topics.start import LEANING, Favoured, clusters
from linktopics.links.topics.state import (
    LinkFactor,
    Tokens,
    add_by_label,
    document_lengths,
    expand_tokens,
    scatter_topics,
)
from linktopics.links.topics.weights.link_weights import zero_weights
from linktopics.links.topics.weights.pairs import list_ends

# The tuned form learns nothing from topics that are still noise. They would teach the priors to be
# flat, and give η a random sign that the sweeps then confirm.
WARM_UP = 10
# The sum of α that learning starts from. From a much larger one it falls only slowly.
_FIRST_CONCENTRATION = 7.0


class Sampler:
    """The parts of a fit that follow from the data and the settings. What moves is in `State`."""

    state: State
    shards: list[Shard]

    def __init__(
        self,
        counts: Sparse,
        links: Sparse,
        settings: Settings,
        runner: Runner,
        map_: Map,
        communities: Communities | None = None,
        fresh: bool = True,
    ) -> None:
        self.counts, self.settings, self.runner, self.map = counts, settings, runner, map_
        self.fresh = fresh
        self.warm_up = WARM_UP if settings.hyper.tuned and fresh else 0
        self.seconds: dict[str, float] = defaultdict(float)
        self.lengths = document_lengths(counts)
        self.links = LinkSteps(counts, links, settings, map_, communities)
        self.ends = list_ends(self.links.pairs, self.lengths)

    @property
    def sampled_after(self) -> range | None:
        """The sweeps that are averaged, the last first; None until the chain has settled."""
        n_tokens = len(self.state.tokens.words)
        return averaged_sweeps(self.settings.n_sweeps, n_tokens, self.state.trace)

    @property
    def last_sweep(self) -> int | None:
        return sweeps[0] if (sweeps := self.sampled_after) else None

    @property
    def n_lambdas(self) -> int:
        """How many λ the state holds. This sampler draws each just before it is used."""
        return 0

    def _first_labels(self) -> IntArray:
        return self.links.first_labels()

    def first_state(self) -> State:
        settings, form, n_words = self.settings, self.settings.hyper, self.counts.shape[1]
        with self.timed("blocks"):
            labels = self._first_labels()
        with self.timed("start"):
            tokens = self._first_tokens()
        alpha = np.full(settings.n_topics, form.alpha)
        if form.tuned and settings.alpha is None:
            alpha = alpha.clip(max=_FIRST_CONCENTRATION / settings.n_topics)
        return State(
            tokens,
            count_tokens(tokens, n_words, settings.n_topics),
            labels,
            priors.Priors(alpha, form.beta),
            zero_weights(settings.n_topics, n_words, self.links.n_blocks),
            lambdas=np.ones(self.n_lambdas),
        )

    def _first_tokens(self) -> Tokens:
        seed, n_topics = self.settings.seed, self.settings.n_topics
        tokens, leaning = expand_tokens(self.counts), 0.0
        favoured = Favoured(*(np.zeros(size, np.int64) for size in self.counts.shape))
        if self.settings.hyper.tuned:
            rng = generator(seed, Purpose.FIRST_TOPICS)
            favoured, leaning = clusters(self.counts, n_topics, rng, self.map), LEANING
        scatter_topics(tokens, n_topics, *favoured, leaning, new_stream(seed, Purpose.START))
        return tokens

    def attach(self, state: State) -> None:
        self.state = state
        n_shards = shard_count(len(state.tokens.words), state.counts.word_topic.size)
        self.shards = cut_shards(state.tokens, self.ends, 1 if self.settings.exact else n_shards)
        self.runner.attach(state, self.shards)
        if state.sweeps % self.settings.hyper.update_every:
            self._send_offsets(self.links.partition(state.labels))

    def step(self) -> None:
        """One topic sweep, with the updates that are due before it."""
        self._sweep()
        self.state.sweeps += 1
        if self.state.sweeps in (self.sampled_after or ()):
            with self.timed("averaging"):
                self._add_sample()

    def _sweep(self) -> None:
        if self.state.sweeps % self.settings.hyper.update_every == 0:
            self._update()
        with self.timed("topics" if self.state.sweeps >= self.warm_up else "warm-up"):
            self.runner.sweep(self._orders())

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[step] += time.perf_counter() - start

    def _update(self) -> None:
        state, form = self.state, self.settings.hyper
        # A block pulls its documents' topics its way, and a document with few links could be in
        # several. So the paper's blocks move on while the topics are averaged, as in Algorithm 2.
        sweeps_left = (self.sampled_after or [MOST_SWEEPS])[-1 if form.tuned else 0] - state.sweeps
        with self.timed("blocks"):
            last = 0 < sweeps_left <= form.update_every
            if self.fresh and sweeps_left > 0:
                self.links.move_blocks(state, settle=last)
            elif not self.fresh and (last or not state.sweeps):
                # Sampling would let whole communities drift from one number to another.
                self.links.move_blocks(state, settle=True)
            blocks = self.links.partition(state.labels)
        with self.timed("priors"):
            self._learn_priors()
        with self.timed("weights"):
            if state.sweeps >= self.warm_up:
                self.links.fit_weights(state, self.lengths, blocks)
                self._send_offsets(blocks)

    def _send_offsets(self, blocks: Partition | None) -> None:
        self.runner.set_offsets(self.links.offsets(self.state.weights, blocks))

    def _learn_priors(self) -> None:
        state, settings = self.state, self.settings
        (alpha, beta), (doc_topic, word_topic, totals) = state.priors, state.counts
        histogram = priors.word_histogram(word_topic, totals, self.map)
        if settings.hyper.tuned and state.sweeps >= self.warm_up:
            if settings.alpha is None:
                block_topic, prime = self._block_topic(), settings.hyper.alpha_prime
                alpha = priors.learn_alpha(
                    alpha, doc_topic, self.lengths, state.labels, block_topic, prime
                )
            if settings.beta is None:
                beta = priors.learn_beta(beta, histogram)
            state.priors = priors.Priors(alpha, beta)
        state.trace.append((state.sweeps, priors.word_log_likelihood(histogram, beta)))

    def _orders(self) -> SweepInputs:
        state, settings = self.state, self.settings
        eta = aligned_zeros((padded(settings.n_topics),), np.float32)
        eta[: settings.n_topics] = state.weights.topic
        factor = LinkFactor(eta, settings.variant.loss == "hinge", settings.hyper.c)
        prior = priors.document_prior(
            state.priors.alpha, state.labels, self._block_topic(), settings.hyper.alpha_prime
        )
        return SweepInputs(prior, factor, state.priors.beta, settings.seed, state.sweeps)

    def _block_topic(self) -> IntArray | None:
        """The topic counts of each block, in a model that has blocks."""
        if not self.settings.variant.blocks:
            return None
        doc_topic, labels = self.state.counts.doc_topic, self.state.labels

        def count(shards: list[Shard]) -> IntArray:
            sums = np.zeros((self.links.n_blocks, doc_topic.shape[1]), np.int64)
            rows = slice(shards[0].first, shards[-1].stop)
            add_by_label(doc_topic[rows], labels[rows], sums)
            return sums

        # A few tasks only: with components for blocks, one table is as large as N_dk.
        size = -(-len(self.shards) // 4)
        groups = [self.shards[first : first + size] for first in range(0, len(self.shards), size)]
        return np.sum(self.map(count, groups), axis=0)

    def _add_sample(self) -> None:
        state = self.state
        doc_topic, word_topic, _ = state.counts
        average = state.average = state.average or Average(
            np.zeros(doc_topic.shape, np.float32), np.zeros(word_topic.shape, np.float32)
        )

        def add(part: int) -> None:
            for sums, counts in ((average.doc_topic, doc_topic), (average.word_topic, word_topic)):
                rows = slice(*(len(sums) * cut // len(self.shards) for cut in (part, part + 1)))
                np.add(sums[rows], counts[rows], out=sums[rows], dtype=np.float32)

        self.map(add, range(len(self.shards)))
        average.samples += 1
