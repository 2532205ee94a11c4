"""The steps of a fit that read the links: blocks, weights, and what they add to R."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import new_stream
from linktopics.base.threads import Map
from linktopics.links.blocks.chain import BlockChain
from linktopics.links.blocks.counts import as_modelled, exposures, matched_prior
from linktopics.links.blocks.partition import Partition, by_size, entries
from linktopics.links.communities.communities import Communities
from linktopics.links.fitting.settings import Settings
from linktopics.links.fitting.state import Purpose, State, generator
from linktopics.links.topics.priors import block_mass
from linktopics.links.topics.state import add_by_label
from linktopics.links.topics.weights.features import lexical_terms
from linktopics.links.topics.weights.link_weights import LinkWeights, block_terms, zero_weights
from linktopics.links.topics.weights.pairs import Pairs, sample_pairs
from linktopics.links.topics.weights.regression import LinkRegression
from linktopics.links.topics.weights.word_vectors import inverse_document_frequency, word_vectors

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
