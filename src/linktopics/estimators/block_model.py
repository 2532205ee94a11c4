"""The weighted stochastic block model, on its own."""

from os import PathLike
from typing import Any, Self

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from linktopics.base import progress
from linktopics.base.arrays import FloatArray
from linktopics.base.checks import as_seed
from linktopics.base.errors import LinkTopicsError
from linktopics.base.threads import single_threaded_blas, thread_map
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.gate.labels import square_links
from linktopics.corpus.gate.training import storable
from linktopics.links.blocks.chain import BlockChain
from linktopics.links.blocks.counts import as_modelled, exposures, matched_prior
from linktopics.links.blocks.partition import Partition, by_size
from linktopics.links.fitting.settings import (
    MAX_BLOCKS,
    check_count,
    check_positive,
    default_blocks,
)
from linktopics.storage.container import Tree, write_container


class BlockModel(ClusterMixin, BaseEstimator):
    """Groups the nodes of a graph so that link weights depend only on the two ends' groups.

    Parameters
    ----------
    n_blocks : the most blocks to use; by default 0.7 √nodes, up to 100.
    directed : whether a link from one node to another differs from the link back.
    degree_corrected : scale each node's rates by its degree, so that hubs join their communities
        instead of each other. Ω is then the rate between nodes of average degree.
    n_sweeps : passes of the sampler over the nodes.
    a, b : the Gamma prior on each link rate; by default a / b is the graph's density.
    gamma : the Dirichlet prior on the blocks' sizes.
    random_state, n_jobs : as in scikit-learn. The result does not depend on `n_jobs`.

    Attributes
    ----------
    labels_ : each node's block. Blocks are numbered from the largest, and empty ones are dropped.
    omega_ : Ω, the expected weight of a link from a node of one block to a node of another.
    """

    def __init__(
        self,
        n_blocks: int | None = None,
        *,
        directed: bool = False,
        degree_corrected: bool = False,
        n_sweeps: int = 100,
        a: float = 1.0,
        b: float | None = None,
        gamma: float = 1.0,
        random_state: Any = None,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_blocks = n_blocks
        self.directed = directed
        self.degree_corrected = degree_corrected
        self.n_sweeps = n_sweeps
        self.a = a
        self.b = b
        self.gamma = gamma
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a square matrix of whole-number weights, or the links of a Corpus."""
        directed = bool(self.directed)
        links = as_modelled(square_links(X.links if isinstance(X, Corpus) else X, None), directed)
        if not links.shape[0]:
            raise LinkTopicsError("the graph has no nodes. Pass at least one.")
        n_blocks = default_blocks(links.shape[0]) if self.n_blocks is None else self.n_blocks
        check_count("the number of blocks", n_blocks, MAX_BLOCKS)
        check_count("the number of sweeps", self.n_sweeps, 10**9)
        for name, value in (
            ("a", self.a),
            ("b", 1 if self.b is None else self.b),
            ("gamma", self.gamma),
        ):
            check_positive(name, value, 1e-9, 1e15)
        prior = matched_prior(links, float(self.a), float(self.gamma))
        prior = prior._replace(b=float(self.b or prior.b))
        seed, exposure = as_seed(self.random_state), exposures(links, self.degree_corrected)
        with single_threaded_blas(), thread_map(self.n_jobs) as map_:
            chain = BlockChain(
                links,
                int(n_blocks),
                prior,
                directed=directed,
                exposure=exposure,
                seed=seed,
                map_=map_,
            )
            labels = chain.start()
            with progress.task("Sampling blocks", self.n_sweeps) as advance:
                for sweep in range(self.n_sweeps):
                    labels = chain.sweep(labels, sweep)
                    advance(1)
            labels = by_size(chain.settle(labels))
        return self._adopt(chain.partition(labels, int(labels.max()) + 1))

    @property
    def omega_(self) -> FloatArray:
        check_is_fitted(self)
        return self._partition.omega()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, atomically, for `linktopics.load`."""
        check_is_fitted(self)
        parameters = storable(self.get_params())
        tree = {"parameters": parameters, "partition": self._partition.to_tree()}
        write_container(path, "BlockModel", tree)

    @classmethod
    def _from_tree(cls, tree: Tree) -> Self:
        return cls(**tree["parameters"])._adopt(Partition.from_tree(tree["partition"]))

    def _adopt(self, partition: Partition) -> Self:
        self._partition, self.labels_ = partition, partition.labels
        self.n_features_in_ = len(partition.labels)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.pairwise = tags.input_tags.positive_only = True
        return tags
