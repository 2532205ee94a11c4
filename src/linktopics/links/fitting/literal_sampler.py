"""The chain of `form="literal"`: Algorithms 1 and 2, inside the loop that all forms share."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray
from linktopics.base.kernel import new_stream
from linktopics.links.blocks.counts import build_graph, count_blocks
from linktopics.links.blocks.partition import Partition
from linktopics.links.fitting.runners.shards import cut_shards
from linktopics.links.fitting.sampler import Sampler
from linktopics.links.fitting.state import Purpose, State, generator
from linktopics.links.literal.algorithm import optimise, visit_documents
from linktopics.links.literal.symbols import Given, Latent, Optimised
from linktopics.links.topics.state import add_by_label
from linktopics.links.topics.weights.losses import HingeLoss, SigmoidLoss
from linktopics.links.topics.weights.newton import Objective
from linktopics.links.topics.weights.regression import LinkRegression

# A sweep can take minutes, and Python sees a second Ctrl-C only between two calls of a kernel.
_DOCUMENTS_PER_CALL = 500


class LiteralSampler(Sampler):
    @property
    def n_lambdas(self) -> int:
        return len(self.links.pairs.sign) if self.settings.variant.loss == "hinge" else 0

    def _first_labels(self) -> IntArray:
        """Line 1 gives the blocks no start, so theirs is uniform like the topics'."""
        if self.links.chain is None:
            return self.links.first_labels()
        random = generator(self.settings.seed, Purpose.FIRST_BLOCKS)
        return random.integers(self.links.n_blocks, size=len(self.lengths), dtype=np.int32)

    def attach(self, state: State) -> None:
        settings, form, links = self.settings, self.settings.hyper, self.links
        self.state, self.shards = state, cut_shards(state.tokens, self.ends, 1)
        self.regression = LinkRegression(links.pairs, links.words, form.weight_prior, scaled=False)
        self.given = Given(
            build_graph(links.links, settings.directed, links.exposure),
            links.pairs,
            self.ends,
            self.lengths,
            int(settings.n_topics),
            float(state.priors.alpha.sum()),
            form.alpha_prime,
            state.priors.beta,
            form.c,
            links.prior,
            hinge=settings.variant.loss == "hinge",
            has_blocks=settings.variant.blocks is not None,
            draws_blocks=links.chain is not None,
        )
        block_topic = np.zeros((links.n_blocks, state.counts.doc_topic.shape[1]), np.int64)
        add_by_label(state.counts.doc_topic, state.labels, block_topic)
        # Components are too many for a table of S_w, and no step here would read it.
        counted = state.labels if links.chain else np.zeros_like(state.labels)
        self.latent = Latent(
            state.tokens,
            state.labels,
            state.lambdas,
            *state.counts,
            block_topic,
            block_topic.sum(axis=1),
            count_blocks(self.given.graph, counted, links.n_blocks if links.chain else 1),
        )

    def _sweep(self) -> None:
        state, n = self.state, len(self.lengths)
        self._learn_priors()  # This form learns none, and only extends the trace.
        with self.timed("weights"):
            blocks = self.links.partition(state.labels)
            if self.links.links.nnz:
                self._optimise(blocks)
            weights = self.optimised(blocks)
        with self.timed("topics"):
            stream = new_stream(self.settings.seed, Purpose.TOPICS, state.sweeps)
            for first in range(0, n, _DOCUMENTS_PER_CALL):
                stop = min(first + _DOCUMENTS_PER_CALL, n)
                visit_documents(self.given, self.latent, weights, first, stop, stream)

    def _optimise(self, blocks: Partition | None) -> None:
        state, given = self.state, self.given
        problem = self.regression.problem(
            state.weights, state.counts.doc_topic, self.lengths, blocks
        )
        loss = HingeLoss(state.lambdas, given.c) if given.hinge else SigmoidLoss()
        objective = Objective(problem.design, given.pairs.sign, problem.precision, loss)
        state.weights = problem.unpack(optimise(objective, problem.start), state.weights, blocks)

    def optimised(self, blocks: Partition | None) -> Optimised:
        """The state's weights, as a sweep reads them."""
        weights, drawn = self.state.weights, self.given.draws_blocks
        rho = weights.rho if drawn else sparse.csr_array((1, 1))
        fixed = self.links.offsets(weights, None if drawn else blocks)
        return Optimised(weights.eta, rho.toarray(), fixed)
