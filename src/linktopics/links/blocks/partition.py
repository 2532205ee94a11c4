"""Blocks and the links between them, as a fit leaves them."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.links.blocks.counts import BlockPrior, exposure_sums, possible_links


@dataclass(frozen=True, eq=False)
class Partition:
    """S_w is sparse, because connected components can be as many as the documents."""

    labels: IntArray  # y
    weight: Sparse  # S_w
    prior: BlockPrior
    directed: bool
    exposure: FloatArray  # θ

    @classmethod
    def of(
        cls,
        links: Sparse,
        labels: IntArray,
        n_blocks: int,
        prior: BlockPrior,
        directed: bool,
        exposure: FloatArray | None = None,
    ) -> Self:
        """Count modelled links into the given blocks."""
        n = len(labels)
        exposure = np.ones(n) if exposure is None else exposure
        members = sparse.csr_array((np.ones(n, np.int64), labels, np.arange(n + 1)), (n, n_blocks))
        weight = sparse.coo_array(members.T.tocsr() @ links @ members)
        if not directed:
            weight.data[weight.row == weight.col] //= 2
        return cls(labels.astype(np.int32), weight.tocsr(), prior, directed, exposure)

    @property
    def n_blocks(self) -> int:
        return int(self.weight.shape[0])

    @property
    def size(self) -> IntArray:
        return np.bincount(self.labels, minlength=self.n_blocks)

    @cached_property
    def _exposure_sums(self) -> list[np.ndarray]:
        return exposure_sums(self.exposure, self.labels, self.n_blocks)

    def pairs(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """S_e of the given pairs of blocks."""
        exposure, square = self._exposure_sums
        return possible_links(exposure, square, rows, columns, self.directed)

    def rates(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """Ω = (S_w + a) / (S_e + b) of the given pairs of blocks."""
        weight = entries(self.weight, rows, columns)
        return (weight + self.prior.a) / (self.pairs(rows, columns) + self.prior.b)

    def omega(self, blocks: IntArray | None = None) -> FloatArray:
        """Ω as a dense table, among the given blocks or among all."""
        blocks = np.arange(self.n_blocks) if blocks is None else blocks
        rows, columns = np.repeat(blocks, len(blocks)), np.tile(blocks, len(blocks))
        return self.rates(rows, columns).reshape(len(blocks), len(blocks))

    def to_tree(self) -> dict[str, Any]:
        tree = {field.name: getattr(self, field.name) for field in fields(self)}
        return {**tree, "prior": self.prior._asdict()}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        partition = cls(**{**tree, "prior": BlockPrior(**tree["prior"])})
        if len(partition.size) != partition.weight.shape[1]:
            raise ValueError("a label names no block")
        return partition


def entries(matrix: Sparse, rows: IntArray, columns: IntArray) -> FloatArray:
    """`matrix[rows, columns]`, as a flat array even when there are none."""
    return np.asarray(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0)


def by_size(labels: IntArray) -> IntArray:
    """The same groups, numbered from the largest, with no number left unused."""
    order = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(order).astype(np.int32)[labels]
