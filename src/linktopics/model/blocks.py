"""Fitting the weighted stochastic block model to a graph alone."""

from linktopics.base import progress
from linktopics.base.arrays import Sparse
from linktopics.base.checks import as_seed
from linktopics.base.errors import LinkTopicsError
from linktopics.base.threads import single_threaded_blas, thread_map
from linktopics.communities.block_model import (
    Partition,
    as_modelled,
    by_size,
    exposures,
    matched_prior,
    warn_if_degenerate,
)
from linktopics.communities.block_sampler import BlockChain
from linktopics.topics.settings import MAX_BLOCKS, check_count, check_positive, default_blocks


def fit_blocks(
    graph: Sparse,
    *,
    n_blocks: int | None,
    directed: bool,
    degree_corrected: bool,
    n_sweeps: int,
    a: float,
    b: float | None,
    gamma: float,
    random_state: object,
    n_jobs: int | None,
) -> Partition:
    """Check the options, sample the blocks of `graph`, and climb to the nearest mode.

    `graph` is (n_nodes, n_nodes), with whole weights. The options are those of `BlockModel`.
    """
    links = as_modelled(graph, directed := bool(directed))
    if not links.shape[0]:
        raise LinkTopicsError("the graph has no nodes. Pass at least one.")
    n_blocks = default_blocks(links.shape[0]) if n_blocks is None else n_blocks
    check_count("the number of blocks", n_blocks, MAX_BLOCKS)
    check_count("the number of sweeps", n_sweeps, 10**9)
    for name, value in (("a", a), ("b", 1 if b is None else b), ("gamma", gamma)):
        check_positive(name, value, 1e-9, 1e15)

    prior = matched_prior(links, float(a), float(gamma))
    prior = prior._replace(b=float(b or prior.b))
    seed, exposure = as_seed(random_state), exposures(links, degree_corrected)
    with single_threaded_blas(), thread_map(n_jobs) as map_:
        chain = BlockChain(
            links, int(n_blocks), prior, directed=directed, exposure=exposure, seed=seed, map_=map_
        )
        labels = chain.start()
        with progress.task("Sampling blocks", n_sweeps) as advance:
            for sweep in range(n_sweeps):
                labels = chain.sweep(labels, sweep)
                advance(1)
        labels = by_size(chain.settle(labels))

    partition = chain.partition(labels, int(labels.max()) + 1)
    remedy = "The links may hold no groups" if degree_corrected else "Try degree_corrected=True"
    warn_if_degenerate(partition, links, n_blocks, f"{remedy}{', or leave b out' if b else ''}.")
    return partition
