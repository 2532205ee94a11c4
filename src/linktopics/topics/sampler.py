"""One step of the whole chain (Yang et al. 2016, supplement, Algorithms 1 and 2)."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import new_stream
from linktopics.base.lanes import aligned_zeros, padded
from linktopics.base.sparse_rows import Operator, product
from linktopics.base.subspace import principal_axes
from linktopics.base.tfidf import inverse_document_frequency, word_vectors
from linktopics.base.threads import Map
from linktopics.communities.block_model import (
    Partition,
    as_modelled,
    by_size,
    entries,
    exposures,
    matched_prior,
)
from linktopics.communities.block_sampler import BlockChain
from linktopics.communities.clustering import means, tightest, unit_rows
from linktopics.communities.levels import Communities
from linktopics.topics import state as priors
from linktopics.topics.link_regression import LinkRegression, lexical_terms
from linktopics.topics.link_score import (
    LinkWeights,
    Pairs,
    block_terms,
    list_ends,
    sample_pairs,
    zero_weights,
)
from linktopics.topics.settings import MOST_SWEEPS, Settings, averaged_sweeps
from linktopics.topics.shards import Runner, Shard, SweepInputs, cut_shards, shard_count
from linktopics.topics.state import (
    Average,
    LinkFactor,
    Purpose,
    State,
    Tokens,
    add_by_label,
    block_mass,
    count_tokens,
    document_lengths,
    expand_tokens,
    generator,
    scatter_topics,
)

# The first topics of the tuned form: each leans towards a cluster of like documents.
#
# From uniform topics a chain spends hundreds of sweeps in finding those clusters.

# The share of its tokens that start in a document's cluster. With many more, words that all
# clusters use would never get topics of their own.
LEANING = 0.3
_DIMENSIONS = 64
_MOST_CLUSTERED = 20_000
_FEW_TOPICS, _MOST_RUNS = 50, 4  # Among few topics, one that is misplaced costs much.
_EVEN = 0.03  # of the most that a word can say of the cluster, in nats
_MOST_COMPARED = 1_000
_CELLS_PER_TASK = 1_000_000


class Favoured(NamedTuple):
    by_document: IntArray
    by_word: IntArray  # or -1, where the document decides


def clusters(counts: Sparse, n_topics: int, rng: np.random.Generator, map_: Map) -> Favoured:
    """Spherical k-means on the latent semantic analysis of a sample, and then the nearest mean.

    Words that all clusters use favour the cluster that is least needed. Every topic would otherwise
    keep its share of them, and no token could leave for a background topic that is not yet there.
    """
    n, idf = counts.shape[0], inverse_document_frequency(counts)
    sampled = counts[np.sort(rng.permutation(n)[:_MOST_CLUSTERED])]
    sample = word_vectors(sampled, idf)
    axes = principal_axes(Operator(sample, map_), _DIMENSIONS, int(rng.integers(2**32)))
    points = unit_rows(product(sample, axes, map_))
    n_clusters = min(n_topics, len(points))
    labels = tightest(points, n_clusters, _MOST_RUNS if n_topics <= _FEW_TOPICS else 1, rng, map_)
    centres, step = means(points, labels, n_clusters), _CELLS_PER_TASK // n_topics

    def nearest(row: int) -> IntArray:
        points = product(word_vectors(counts[row : row + step], idf), axes)
        return (points @ centres.T).argmax(axis=1)

    by_word = np.where(_everywhere(sampled, labels), _least_needed(centres, labels), -1)
    return Favoured(np.concatenate(map_(nearest, range(0, n, step))), by_word)


def _everywhere(counts: Sparse, labels: IntArray) -> BoolArray:
    """The words whose tokens say next to nothing of their document's cluster."""
    members = np.ones(len(labels)), labels, np.arange(len(labels) + 1)
    table = sparse.coo_array(sparse.csr_array(members).T.tocsr() @ counts)
    sizes, totals = table.sum(axis=1), table.sum(axis=0)
    shares = table.data / totals[table.col]
    terms = shares * np.log(shares * sizes.sum() / sizes[table.row])
    return (totals > 0) & (np.bincount(table.col, terms, len(totals)) < _EVEN * np.log(len(sizes)))


def _least_needed(centres: FloatArray, labels: IntArray) -> int:
    """The smaller of the two that are most alike."""
    small = np.argsort(np.bincount(labels, minlength=len(centres)), kind="stable")[:_MOST_COMPARED]
    alike = centres[small] @ centres[small].T - 2 * np.tri(len(small))
    return int(small[alike.max(axis=1).argmax()])


# The steps of a fit that read the links: blocks, weights, and what they add to R.

# The weights are fitted on a sample of this many pairs, however many links there are.
_FITTED_PAIRS = 100_000
_REFITTED_PAIRS = 400_000
_REFIT_NEGATIVES = 10.0
_REFIT_STEPS = 7
_PAIRS_PER_TASK = 250_000
_ROWS_PER_PIECE = 20_000


class LinkSteps:
    def __init__(
        self,
        counts: Sparse,
        links: Sparse,
        settings: Settings,
        map_: Map,
        communities: Communities | None = None,
    ) -> None:
        self.communities = communities
        self.counts, self.settings, self.map = counts, settings, map_
        self.variant, self.form = settings.variant, settings.hyper
        used = links if self.variant.loss else sparse.csr_array(links.shape, dtype=np.int32)
        self.links = as_modelled(used, settings.directed)
        matched = matched_prior(self.links, self.form.a, self.form.gamma)
        self.prior = matched._replace(b=self.form.b or matched.b)
        self.exposure = exposures(self.links, settings.degree_corrected)
        self.pairs = self._sample(Purpose.SWEPT_PAIRS, settings.negative_ratio, None)
        self.chain: BlockChain | None = None
        self.fixed_labels = np.zeros(counts.shape[0], np.int32)
        self.n_blocks = 1
        if communities:
            self.n_blocks, self.fixed_labels = len(communities.stability), communities.labels
        elif self.variant.blocks == "components":
            found = connected_components(self.links, settings.directed, "strong")
            self.n_blocks, self.fixed_labels = found[0], by_size(found[1])
        elif self.variant.blocks and settings.n_blocks and self.links.nnz:
            self.n_blocks = settings.n_blocks
            self.chain = BlockChain(
                self.links,
                self.n_blocks,
                self.prior,
                directed=settings.directed,
                exposure=self.exposure,
                seed=settings.seed,
                exact=settings.exact,
                map_=map_,
            )

    @cached_property
    def words(self) -> Sparse:
        """w̄ of every document; all zero in a model without lexical weights."""
        if not self.variant.lexical:
            return sparse.csr_array(self.counts.shape, dtype=np.float32)
        idf = inverse_document_frequency(self.counts) if self.form.tuned else None
        return word_vectors(self.counts, idf)

    def first_labels(self) -> IntArray:
        return self.chain.even_start() if self.chain else self.fixed_labels

    def partition(self, labels: IntArray, n_blocks: int | None = None) -> Partition | None:
        if not self.variant.blocks:
            return None
        n_blocks = n_blocks or self.n_blocks
        if self.chain:
            return self.chain.partition(labels, n_blocks)
        directed = self.settings.directed
        return Partition.of(self.links, labels, n_blocks, self.prior, directed, self.exposure)

    def move_blocks(self, state: State, settle: bool) -> None:
        if self.chain and settle:
            state.labels = self.chain.settle(state.labels)
        elif self.chain:
            # Each block sweep of a fit has a number, and so a random stream, of its own.
            first = state.sweeps * -(-self.form.block_sweeps // self.form.update_every)
            for number in range(first, first + self.form.block_sweeps):
                state.labels = self.chain.sweep(state.labels, number)
        if self.chain and state.sweeps and not self.exposure.all():
            self._place_unlinked(state)

    def _place_unlinked(self, state: State) -> None:
        """Under degree correction only its topics say where a document without links belongs."""
        doc_topic, unlinked = state.counts.doc_topic, self.exposure == 0
        sums = np.zeros((self.n_blocks + 1, doc_topic.shape[1]), np.int64)
        add_by_label(doc_topic, np.where(unlinked, np.int32(self.n_blocks), state.labels), sums)
        used, n_topics = np.unique(state.labels[~unlinked]), self.settings.n_topics
        mass = block_mass(state.priors.alpha, sums[used, :n_topics], self.form.alpha_prime)
        log_pi = np.log(mass).T
        rows = np.flatnonzero(unlinked)
        for piece in np.array_split(rows, -(-len(rows) // _ROWS_PER_PIECE)):
            state.labels[piece] = used[(doc_topic[piece, :n_topics] @ log_pi).argmax(axis=1)]

    def fit_weights(self, state: State, lengths: IntArray, blocks: Partition | None) -> None:
        """Line 3 of Algorithms 1 and 2."""
        if self.links.nnz:
            stream = new_stream(self.settings.seed, Purpose.LAMBDAS, state.sweeps)
            hinge = (self.form.c, stream) if self.variant.loss == "hinge" else None
            doc_topic = state.counts.doc_topic
            state.weights = self._regression.update(
                state.weights, doc_topic, lengths, blocks, hinge=hinge
            )

    def offsets(self, weights: LinkWeights, blocks: Partition | None) -> FloatArray:
        """R without its topic term, for every pair that the sweeps see."""
        offsets = np.empty(len(self.pairs.sign), np.float32)
        terms = block_terms(weights, blocks, self.form.tuned) if blocks else None
        words, tau = self.words, weights.word

        def fill(first: int) -> None:
            span = slice(first, first + _PAIRS_PER_TASK)
            pairs = self.pairs.take(span)
            offsets[span] = lexical_terms(words, tau, pairs) + weights.intercept
            if blocks:
                labels = blocks.labels
                offsets[span] += entries(terms, labels[pairs.source], labels[pairs.target])

        self.map(fill, range(0, len(offsets), _PAIRS_PER_TASK))
        return offsets

    def refit_weights(
        self, doc_topic: FloatArray, lengths: IntArray, blocks: Partition | None, n_topics: int
    ) -> LinkWeights:
        """Weights for ranking: a logistic fit against many unlinked pairs that no sweep saw.

        The sweeps bend the topics to their own few negative pairs, and a margin between equal
        classes says little about the very top of a ranking.
        """
        weights = zero_weights(n_topics, self.counts.shape[1], blocks.n_blocks if blocks else 1)
        pairs = self._sample(Purpose.REFITTED_PAIRS, _REFIT_NEGATIVES, _REFITTED_PAIRS)
        regression = LinkRegression(pairs, self.words, self.form.weight_prior, True, self.map)
        return regression.update(weights, doc_topic, lengths, blocks, steps=_REFIT_STEPS)

    @cached_property
    def _regression(self) -> LinkRegression:
        pairs = self.pairs
        # The tuned form fits on negative pairs of its own, to which the topics were not bent.
        if self.form.tuned or len(pairs.sign) > _FITTED_PAIRS:
            pairs = self._sample(Purpose.FITTED_PAIRS, self.settings.negative_ratio, _FITTED_PAIRS)
        return LinkRegression(pairs, self.words, self.form.weight_prior, self.form.tuned, self.map)

    def _sample(self, purpose: Purpose, ratio: float, most: int | None) -> Pairs:
        return sample_pairs(self.links, ratio, generator(self.settings.seed, purpose), most)


# Algorithms 1 and 2 of Yang et al. 2016, supplement: one step of the whole chain.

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
