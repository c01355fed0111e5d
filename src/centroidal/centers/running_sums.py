"""The running sums behind a dense block's means. `kernels/sums.py` explains them."""

import numpy as np

from ..arrays import Array, aligned, plain
from ..blocks.block import Block
from ..kernels import sums
from ..kernels.cpu import TILE_ROWS
from ..slabs import round_up
from ..threads import count_stripes, spread
from .rule import Sweep

# Stripes let threads share the work, but each adds k x d numbers to merge.
_MOST_STRIPES = 32
_LEAST_STRIPE_ROWS_A_CENTER = 24  # so that merging takes little time beside summing
_LEAST_STRIPE_WORK = 2**16  # values: enough to hand to a thread

_LEAST_ALIGNED_WIDTH = 16  # narrower rows gain less by alignment than it takes to arrange
_MOVES_LISTED = 1024  # at a time, so that their rows can be fetched ahead


def _zeros(*shape: int) -> Array:
    if shape[-1] < _LEAST_ALIGNED_WIDTH:
        return np.zeros(shape)
    array = aligned(shape, np.float64)
    array.fill(0)
    return array


class RunningSums:
    """Each cluster's mean under the labels last given, at the cost of the rows that moved."""

    def __init__(self, block: Block, weights: Array, k: int) -> None:
        n, d = block.X.shape
        self.k = k
        self.weights = weights
        self._view = plain(block.X)
        self._n_jobs = block.n_jobs
        width = round_up(d, sums.COLUMNS_AT_ONCE)
        worth_merging = n // (_LEAST_STRIPE_ROWS_A_CENTER * k)
        worth_sharing = n * (d + 8) // _LEAST_STRIPE_WORK
        stripes = count_stripes(_MOST_STRIPES, worth_merging, worth_sharing)
        self._sums = sums.Sums(
            labels=np.empty(n + TILE_ROWS, np.int32),
            anchors=_zeros(k, width),
            offsets=_zeros(stripes, k, width),
            flows=np.zeros((stripes, k, 2, 2)),
            stale=np.ones(k, bool),
            scale=block.frame.scale,
        )
        self._is_first = True
        self._moves = n  # rows that changed cluster in the last call

    def kept_arrays(self) -> list[Array]:
        return [self._sums.labels, self._sums.anchors, self._sums.offsets, self._sums.flows]

    def update(self, labels: Array) -> Sweep:
        if not self._is_first:
            sweep, is_stale = self._follow(labels)
            if not is_stale:
                return sweep
            self._sums.offsets[:, self._sums.stale] = 0
            self._sums.flows[:, self._sums.stale] = 0
        self._is_first = False
        sums.restart_stale(self._view, labels, self._sums, np.zeros(self.k, bool))
        return self._follow(labels)[0]

    def _follow(self, labels: Array) -> tuple[Sweep, bool]:
        """Move the rows whose labels changed. Also says whether any cluster must be summed afresh."""
        n, d = self._view.shape
        k = self.k

        def job(first: int, last: int) -> int:
            moved = np.empty(_MOVES_LISTED, np.int32)
            return int(sums.move_rows(self._view, self.weights, labels, self._sums, first, last, moved))

        cycles = n / 2 + self._moves * (2 * d + 30)
        self._moves = sum(spread(job, len(self._sums.offsets), cycles, self._n_jobs))
        means = np.empty(k * d + sums.COLUMNS_AT_ONCE)[: k * d].reshape(k, d)  # the last store overshoots
        weights = np.empty(k)
        cost, is_stale = sums.find_means(self._sums, means, weights)
        return Sweep(means, weights, cost), is_stale
