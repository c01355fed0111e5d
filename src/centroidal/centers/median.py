"""The median of each column, which minimizes a sum of absolute differences."""

from typing import Any

import numpy as np

from ..arrays import CACHE_LINE, Array, float_type, plain
from ..blocks.block import Block
from ..kernels.medians import find_medians
from ..slabs import runs
from ..threads import spread
from .rule import CenterFinder, CenterRule, Sweep

_SORTED_VALUES = 2**20  # at a time by one thread


class SortedColumns(CenterFinder):
    """It sorts each column once, and then finds every cluster's median in one walk along it."""

    def __init__(self, block: Block) -> None:
        super().__init__(block)
        X = block.X
        self._orders = np.empty((block.d, block.n), np.int32)

        def job(first: int, last: int) -> None:
            for columns in runs(first, last, max(1, _SORTED_VALUES // block.n)):
                self._orders[columns] = X[:, columns].T.astype(float_type(X), order="C").argsort()

        spread(job, block.d, 60 * X.size, block.n_jobs)

    def kept_arrays(self) -> list[Any]:
        return [self._orders]

    def find(self, labels: Array, weights: Array, k: int) -> Sweep:
        block = self.block
        view = plain(block.X)
        totals: Array
        if len(weights) == block.n:
            totals = np.bincount(labels, weights, k)
        else:
            totals = np.bincount(labels, minlength=k) * weights
        centers = np.zeros((k, block.d))

        def job(first: int, last: int) -> None:
            scratch = np.empty(k + CACHE_LINE // 8)  # the spare line keeps threads apart
            halves = np.concatenate([totals / 2, scratch])
            find_medians(view, self._orders, labels, weights, halves, (first, last), centers)

        spread(job, block.d, 4 * self._orders.size, block.n_jobs)
        return Sweep(centers, totals)


class Median(CenterRule):
    def finder(self, block: Block) -> CenterFinder:
        return SortedColumns(block)
