"""The mean, which minimizes a sum of squares."""

from typing import Any

import numpy as np

from ..arrays import Array, to_device
from ..blocks.block import Block, Storage
from ..blocks.dense import DenseBlock
from ..blocks.members import group_rows
from ..blocks.room import are_large, have_few_rows
from ..blocks.sparse import csr_arrays
from ..kernels.sparse import average_rows
from ..slabs import slabs
from ..threads import spread
from .rule import CenterFinder, CenterRule, Descent, Sweep
from .running_sums import RunningSums


class DenseMeans(CenterFinder):
    def __init__(self, block: Block) -> None:
        super().__init__(block)
        self._sums: RunningSums | None = None

    def find(self, labels: Array, weights: Array, k: int) -> Sweep:
        center_values = k * self.block.d
        if are_large(center_values) and have_few_rows(center_values, self.block.X.size):
            return self._find_afresh(labels, weights, k)
        if self._sums is None or self._sums.k != k or self._sums.weights is not weights:
            self._sums = RunningSums(self.block, weights, k)
        return self._sums.update(labels)

    def _find_afresh(self, labels: Array, weights: Array, k: int) -> Sweep:
        """A slab of columns at a time, since running sums are twice as large as the centers."""
        block = self.block
        means = np.empty((k, block.d))
        cost = 0.0
        for columns in slabs(block.d, max(block.n, k)):
            slab = DenseBlock(np.ascontiguousarray(block.X[:, columns]), weights, block.n_jobs, block.frame)
            sweep = RunningSums(slab, weights, k).update(labels)
            means[:, columns] = sweep.centers
            cost += sweep.cost
        return Sweep(means, sweep.weights, cost)

    def restart(self) -> None:
        self._sums = None

    def kept_arrays(self) -> list[Any]:
        return self._sums.kept_arrays() if self._sums else []


class SparseMeans(CenterFinder):
    def find(self, labels: Array, weights: Array, k: int) -> Sweep:
        block = self.block
        X = csr_arrays(block.X)
        members = group_rows(labels, k)
        totals = np.bincount(labels, np.broadcast_to(weights, block.n), k)
        means = np.empty((k, block.d))

        def job(first: int, last: int) -> None:
            for j in range(first, last):
                average_rows(X, weights, members[j], totals[j], means[j])

        spread(job, k, 4 * block.X.nnz + means.size, block.n_jobs)
        return Sweep(means, totals)


class GpuMeans(CenterFinder):
    def __init__(self, block: Block) -> None:
        super().__init__(block)
        self._sent: tuple[Array, Any] | None = None  # the last weights, and their copy on the device

    def find(self, labels: Any, weights: Array, k: int) -> Sweep:
        from ..kernels.gpu.calls import find_means  # imports PyTorch and Triton

        block = self.block
        if self._sent is None or self._sent[0] is not weights:
            self._sent = weights, to_device(weights, block.X).expand(block.n).contiguous()
        return Sweep(*find_means(block.X, self._sent[1], labels, k, block.frame.scale))

    def restart(self) -> None:
        self._sent = None

    def kept_arrays(self) -> list[Any]:
        return list(self._sent or ())


_FINDERS: dict[Storage, type[CenterFinder]] = {
    Storage.DENSE: DenseMeans,
    Storage.SPARSE: SparseMeans,
    Storage.GPU: GpuMeans,
}


class Mean(CenterRule):
    """Under a cost other than a sum of squares, its `descent` is not monotone."""

    is_mean = True

    def __init__(self, descent: Descent = Descent.QUADRATIC) -> None:
        self.descent = descent

    def finder(self, block: Block) -> CenterFinder:
        return _FINDERS[block.storage](block)

    def can_transfer(self, block: Block) -> bool:
        return self.descent is Descent.QUADRATIC and block.storage is Storage.DENSE
