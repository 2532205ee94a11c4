"""Blocks and the links between them, as a fit leaves them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.links.blocks.counts import BlockPrior, exposure_sums, possible_links
from linktopics.storage import fields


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
        tree = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return {**tree, "prior": self.prior._asdict()}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        n_blocks = tree["weight"].shape[0]
        labels = fields.array(tree["labels"], np.int32, (None,), 0, n_blocks - 1)
        fields.require(len(labels), "there is a document")
        prior = (
            fields.number(tree["prior"][name], fields.SMALL, 1e30) for name in BlockPrior._fields
        )
        return cls(
            labels,
            fields.matrix(tree["weight"], np.int64, (n_blocks, n_blocks), 0, ordered=False),
            BlockPrior(*map(float, prior)),
            fields.flag(tree["directed"]),
            fields.array(tree["exposure"], np.float64, labels.shape, 0, len(labels) + 1),
        )


def entries(matrix: Sparse, rows: IntArray, columns: IntArray) -> FloatArray:
    """`matrix[rows, columns]`, as a flat array even when there are none."""
    return np.asarray(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0)


def by_size(labels: IntArray) -> IntArray:
    """The same groups, numbered from the largest, with no number left unused."""
    order = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(order).astype(np.int32)[labels]
