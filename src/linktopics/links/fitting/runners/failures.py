"""What can go wrong on a cluster, in terms that need no Dask."""

from linktopics.base.errors import LinkTopicsError

_MOST_LOSSES_IN_A_ROW = 5


class WorkerLostError(Exception):
    """A worker took its data with it. What it held must be sent again."""


class ClusterLostError(LinkTopicsError):
    """The cluster cannot finish this fit."""


def check_losses(in_a_row: int) -> None:
    if in_a_row > _MOST_LOSSES_IN_A_ROW:
        raise ClusterLostError(
            f"the cluster lost a worker {in_a_row} times without the fit getting further. "
            "Check the workers' logs and memory."
        )
