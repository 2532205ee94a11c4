"""One step of the fast sampler, and the rule for when its chain stops.

A step follows Algorithms 1 and 2 of Yang et al. 2016, supplement:

1. Redraw the blocks (eq 13 or 22), in a form that samples them.
2. Learn α and β, in the tuned form.
3. Update the link weights (eq 58 or 66).
4. Redraw every token's topic (eq 31, times eq 39 or 43).

The paper redraws a document's block just before its topics. Doing all blocks first is equivalent,
since eq 13 ignores the topics. The tuned form makes steps 2 and 3 only every tenth sweep.

The estimates are means of the counts over the last sweeps. Which sweeps those are follows from the
settings and the likelihood trace alone, so it is the same on any number of threads and after
resuming.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.kernel import new_stream
from linktopics.base.lanes import aligned_zeros, padded
from linktopics.base.threads import Map
from linktopics.communities.block_model import Partition
from linktopics.communities.levels import Communities
from linktopics.topics.initialisation import cluster_topics, initial_tokens
from linktopics.topics.link_score import adjacency_lists, zero_weights
from linktopics.topics.link_steps import LinkSteps
from linktopics.topics.priors import (
    Priors,
    document_prior,
    learn_alpha,
    learn_beta,
    word_histogram,
    word_log_likelihood,
)
from linktopics.topics.settings import MAX_SWEEPS, Settings
from linktopics.topics.shards import Runner, Shard, SweepInputs, cut_shards, shard_count
from linktopics.topics.state import (
    Counts,
    CountSums,
    State,
    StreamId,
    Tokens,
    add_by_label,
    count_tokens,
    document_lengths,
)
from linktopics.topics.sweep import LinkFactor

# The tuned form learns nothing in its first sweeps, while the topics are still noise. They would
# teach the priors to be flat, and give η a random sign that later sweeps then confirm.
WARM_UP = 10
# The Σα that learning starts from. From a much larger one it falls only slowly.
_FIRST_CONCENTRATION = 7.0

# A chain has converged when this many consecutive points of its trace lie within a band this wide,
# in nats per token. Two points could be level just where the trace turns.
_LEVEL_POINTS, _LEVEL_BAND = 3, 0.03
# The burn-in ends here in any case, which leaves a third of `MAX_SWEEPS` for averaging.
MAX_BURN_IN = 200
# The least length of the burn-in, and then of the averaging. A small collection gets more sweeps,
# up to so many draws, since its trace can be level by chance and its sweeps cost little.
_MIN_SWEEPS = 40
_MIN_TOKEN_DRAWS = 5_000_000
_AVERAGED_SHARE = 0.2  # of a given number of sweeps
MAX_SAMPLES = 20  # Consecutive samples are correlated, so more would add cost and little else.


class Sampler:
    """Advances a `State`, one sweep at a time: call `attach`, then `step` until `last_sweep`.

    Parameters
    ----------
    counts : shape (D, V).
    links : shape (D, D), weights from row to column.
    runner : sweeps the shards, on threads or on a cluster.
    map_ : runs all other parallel work, on this machine's threads.
    communities : the blocks, where they were found before the chain.
    fresh : False when the chain continues an earlier fit, and so needs no warm-up.
    seeds : shape (seeded topics, V), pseudo-counts that the state's N_kv and N_k then include.

    Attributes
    ----------
    seconds : the time spent so far in each kind of step.
    """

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
        seeds: Sparse | None = None,
    ) -> None:
        self.counts, self.settings, self.runner, self.map = counts, settings, runner, map_
        self.fresh, self.seeds = fresh, seeds
        self.warm_up = WARM_UP if settings.hyper.tuned and fresh else 0
        self.seconds: dict[str, float] = defaultdict(float)
        self.lengths = document_lengths(counts)
        self.links = LinkSteps(counts, links, settings, map_, communities)
        self.ends = adjacency_lists(self.links.pairs, self.lengths)

    @property
    def n_tokens(self) -> int:
        return len(self.state.tokens.words)

    @property
    def averaged(self) -> range | None:
        """The sweeps that are averaged, the last first; None until the chain has converged."""
        return averaged_sweeps(self.settings.n_sweeps, self.n_tokens, self.state.trace)

    @property
    def last_sweep(self) -> int | None:
        """The sweep at which the chain stops; None until it has converged."""
        return sweeps[0] if (sweeps := self.averaged) else None

    @property
    def n_lambdas(self) -> int:
        """How many λ the state holds. This sampler draws each just before it is used."""
        return 0

    def _first_labels(self) -> IntArray:
        return self.links.first_labels()

    def _first_topics(self) -> tuple[Tokens, Counts]:
        settings, stream = self.settings, new_stream(self.settings.seed, StreamId.START)
        clusters = cluster_topics(self.counts, settings, self.map, self.seeds)
        tokens = initial_tokens(self.counts, settings, clusters, self.map, stream)
        return tokens, count_tokens(tokens, self.counts.shape[1], settings.n_topics)

    def first_state(self) -> State:
        """Line 1: the state before the first sweep."""
        settings, form, n_words = self.settings, self.settings.hyper, self.counts.shape[1]
        with self.timed("blocks"):
            labels = self._first_labels()
        with self.timed("start"):
            tokens, counts = self._first_topics()
        alpha = np.full(settings.n_topics, form.alpha)
        if form.tuned and settings.alpha is None:
            alpha = alpha.clip(max=_FIRST_CONCENTRATION / settings.n_topics)
        return State(
            tokens,
            counts,
            labels,
            Priors(alpha, form.beta),
            zero_weights(settings.n_topics, n_words, self.links.n_blocks),
            lambdas=np.ones(self.n_lambdas),
        )

    def attach(self, state: State) -> None:
        """Take up a new or a restored state, and hand its shards to the runner."""
        self._take_up(state)
        n_shards = shard_count(len(state.tokens.words), state.counts.word_topic.size)
        self.shards = cut_shards(state.tokens, self.ends, 1 if self.settings.exact else n_shards)
        self.runner.attach(state, self.shards)
        if state.sweeps % self.settings.hyper.update_every:
            self._send_offsets(self.links.partition(state.labels))

    def step(self) -> None:
        """Make one topic sweep, after any updates that are due."""
        if self.state.sweeps % self.settings.hyper.update_every == 0:
            self._update()
        with self.timed("topics" if self.state.sweeps >= self.warm_up else "warm-up"):
            self.runner.sweep(self._sweep_inputs())
        self._finish_sweep()

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        """Add the time spent in the `with` block to `seconds[step]`."""
        start = time.perf_counter()
        yield
        self.seconds[step] += time.perf_counter() - start

    def _take_up(self, state: State) -> None:
        """Adopt a state whose counts are those of its tokens, and add the seeds to them."""
        self.state = state
        if self.seeds is not None:
            state.counts.word_topic[:, : self.seeds.shape[0]] += self.seeds.T.toarray()
            state.counts.totals[: self.seeds.shape[0]] += self.seeds.sum(axis=1)

    def _finish_sweep(self) -> None:
        self.state.sweeps += 1
        if self.state.sweeps in (self.averaged or ()):
            with self.timed("averaging"):
                self._add_sample()

    def _update(self) -> None:
        """Update the blocks, the Dirichlet priors and the link weights."""
        state = self.state
        with self.timed("blocks"):
            # A document with few links could be in several blocks, each of which pulls its topics
            # another way. So the blocks move on during averaging, and find a mode only at the end.
            last = state.sweeps + 1 == self.last_sweep
            if self.fresh:
                self.links.move_blocks(state, greedy=last)
            elif last or not state.sweeps:
                # Sampling would let an earlier fit's blocks drift from one number to another.
                self.links.move_blocks(state, greedy=True)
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
        """Update α and β where they are learned, and add a point to the likelihood trace."""
        state, settings = self.state, self.settings
        (alpha, beta), (doc_topic, word_topic, totals) = state.priors, state.counts
        histogram = word_histogram(word_topic, totals, self.map)
        if settings.hyper.tuned and state.sweeps >= self.warm_up:
            if settings.alpha is None:
                block_topic, prime = self._block_topic(), settings.hyper.alpha_prime
                alpha = learn_alpha(
                    alpha, doc_topic, self.lengths, state.labels, block_topic, prime
                )
            if settings.beta is None:
                beta = learn_beta(beta, histogram)
            state.priors = Priors(alpha, beta)
        state.trace.append((state.sweeps, word_log_likelihood(histogram, beta)))

    def _sweep_inputs(self) -> SweepInputs:
        state, settings = self.state, self.settings
        eta = aligned_zeros((padded(settings.n_topics),), np.float32)
        eta[: settings.n_topics] = state.weights.topic
        factor = LinkFactor(eta, settings.variant.loss == "hinge", settings.hyper.c)
        prior = document_prior(
            state.priors.alpha, state.labels, self._block_topic(), settings.hyper.alpha_prime
        )
        return SweepInputs(prior, factor, state.priors.beta, settings.seed, state.sweeps)

    def _block_topic(self) -> IntArray | None:
        """The tokens of each block in each topic, shape (L, padded K); None without blocks."""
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
        """Add the present counts to the sums whose means become the estimates."""
        state = self.state
        doc_topic, word_topic, _ = state.counts
        average = state.average = state.average or CountSums(
            np.zeros(doc_topic.shape, np.float32), np.zeros(word_topic.shape, np.float32)
        )

        def add(part: int) -> None:
            for sums, counts in ((average.doc_topic, doc_topic), (average.word_topic, word_topic)):
                rows = slice(*(len(sums) * cut // len(self.shards) for cut in (part, part + 1)))
                np.add(sums[rows], counts[rows], out=sums[rows], dtype=np.float32)

        self.map(add, range(len(self.shards)))
        if self.seeds is not None:
            average.word_topic[:, : self.seeds.shape[0]] -= self.seeds.T.toarray()
        average.samples += 1


def averaged_sweeps(
    n_sweeps: int | None, n_tokens: int, trace: Sequence[tuple[int, float]]
) -> range | None:
    """The sweeps whose counts are averaged, from the chain's last one backwards.

    Parameters
    ----------
    n_sweeps : the length of the chain, or None to run until it has converged.
    trace : pairs of a sweep's number and log P(w | z) per token.

    Returns
    -------
    sweeps : None while a chain without `n_sweeps` is still burning in.
    """
    if n_sweeps is not None:
        return _thinned(n_sweeps, max(round(n_sweeps * _AVERAGED_SHARE), 1))
    least = max(_MIN_SWEEPS, _MIN_TOKEN_DRAWS // max(n_tokens, 1))
    for stop, (sweep, _) in enumerate(trace, 1):
        values = [value for _, value in trace[max(stop - _LEVEL_POINTS, 0) : stop]]
        if sweep >= MAX_BURN_IN or (sweep >= least and np.ptp(values) < _LEVEL_BAND):
            last = min(sweep + least, MAX_SWEEPS)
            return _thinned(last, last - sweep)
    return None


def _thinned(last: int, span: int) -> range:
    """Evenly spaced sweeps among the `span` that end at `last`."""
    return range(last, last - span, -span // MAX_SAMPLES)
