"""The running sums behind a dense block's means."""

import numpy as np

from ..arrays import Array
from ..kernels import sums
from ..kernels.cpu import TILE_ROWS
from ..threads import spread
from .block import Sweep
from .frame import aligned

_MOST_STRIPES = 32


def _zeros(*shape: int) -> Array:
    if shape[-1] < 16:
        return np.zeros(shape)
    (array := aligned(shape, np.float64)).fill(0)
    return array


class RunningMeans:
    """Each cluster's mean under the labels last given, at the cost of the rows that moved."""

    def __init__(self, view: Array, weights: Array, k: int, scale: float, n_jobs: int | None) -> None:
        self._view, self._weights, self._n_jobs = view, weights, n_jobs
        n, d = view.shape
        width = -(-d // sums.COLUMNS_AT_ONCE) * sums.COLUMNS_AT_ONCE
        # Stripes let threads share the work, but each adds k x d numbers to merge.
        stripes = 1 << max(0, min(_MOST_STRIPES, n // (24 * k), n * (d + 8) // 2**16).bit_length() - 1)
        self._sums = sums.Sums(
            labels=np.empty(n + TILE_ROWS, np.int32),
            anchors=_zeros(k, width),
            offsets=_zeros(stripes, k, width),
            flows=np.zeros((stripes, k, 2, 2)),
            stale=np.ones(k, bool),
            scale=scale,
        )
        self._fresh, self._moves = True, n

    def update(self, labels: Array) -> Sweep:
        state, (n, d) = self._sums, self._view.shape
        k = len(state.stale)
        means, weights = np.empty(k * d + sums.COLUMNS_AT_ONCE)[: k * d].reshape(k, d), np.empty(k)

        def job(first: int, last: int) -> int:
            return sums.move_rows(
                self._view, self._weights, labels, state, first, last, np.empty(1024, np.int32)
            )

        for restart in (True,) if self._fresh else (False, True):
            if restart:
                if not self._fresh:
                    state.offsets[:, state.stale] = state.flows[:, state.stale] = 0
                sums.restart_stale(self._view, labels, state, np.zeros(k, bool))
            cycles = n / 2 + (n if self._fresh else self._moves) * (2 * d + 30)
            self._moves = sum(spread(job, len(state.offsets), cycles, self._n_jobs))
            cost, stale = sums.find_means(state, means, weights)
            if not stale:
                break
        self._fresh = False
        return Sweep(means, weights, cost)
