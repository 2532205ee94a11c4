"""The weighted stochastic block model, on its own."""

from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Any, Self

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from linktopics.base.arrays import FloatArray
from linktopics.base.container import Tree, write_container
from linktopics.base.fields import from_tree, to_tree
from linktopics.communities.block_model import Partition
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.inputs import square_links
from linktopics.corpus.training_data import storable
from linktopics.model.fitting import fit_blocks


@dataclass(eq=False, repr=False)
class BlockModel(ClusterMixin, BaseEstimator):
    """Groups the nodes of a graph so that link weights depend only on the two ends' groups.

    This is the weighted stochastic block model of Yang, Boyd-Graber and Resnik (2016): each weight
    is Poisson, with a rate Ω for each pair of blocks.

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

    Examples
    --------
    >>> import numpy as np
    >>> two_cliques = np.kron(np.eye(2, dtype=int), 1 - np.eye(6, dtype=int))
    >>> labels = BlockModel(2, random_state=0).fit(two_cliques).labels_
    >>> len(set(labels[:6])), len(set(labels))
    (1, 2)
    """

    n_blocks: int | None = None
    _: KW_ONLY
    directed: bool = False
    degree_corrected: bool = False
    n_sweeps: int = 100
    a: float = 1.0
    b: float | None = None
    gamma: float = 1.0
    random_state: Any = None
    n_jobs: int | None = 1

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the blocks.

        Parameters
        ----------
        X : nodes × nodes, whole-number weights from row to column; or a Corpus, for its links.
            The columns of a labelled frame are matched to its rows.
        y : ignored.
        """
        graph = square_links(X.links if isinstance(X, Corpus) else X, None)
        return self._adopt(fit_blocks(graph, **self.get_params()))

    @property
    def omega_(self) -> FloatArray:
        check_is_fitted(self)
        return self._partition.omega()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path`, atomically, for `linktopics.load`."""
        check_is_fitted(self)
        parameters = storable(self.get_params())
        tree = {"parameters": parameters, "partition": to_tree(self._partition)}
        write_container(path, "BlockModel", tree)

    @classmethod
    def _from_tree(cls, tree: Tree) -> Self:
        return cls(**tree["parameters"])._adopt(from_tree(Partition, tree["partition"]))

    def _adopt(self, partition: Partition) -> Self:
        self._partition, self.labels_ = partition, partition.labels
        self.n_features_in_ = len(partition.labels)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.pairwise = tags.input_tags.positive_only = True
        return tags
