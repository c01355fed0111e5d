"""The sorted columns behind a dense block's medians."""

import numpy as np

from ..arrays import Array, float_type, plain
from ..kernels.medians import find_medians
from ..threads import spread
from .block import Sweep

_SLAB = 2**20  # values sorted at a time by one thread


class Medians:
    def __init__(self, X: Array, n_jobs: int | None) -> None:
        (n, d), self._view, self._n_jobs = X.shape, plain(X), n_jobs
        self._orders, step = np.empty((d, n), np.int32), max(1, _SLAB // n)

        def job(first: int, last: int) -> None:
            for f in range(first, last, step):
                columns = slice(f, min(f + step, last))
                self._orders[columns] = X[:, columns].T.astype(float_type(X), order="C").argsort()

        spread(job, d, 60 * X.size, n_jobs)

    def under(self, labels: Array, weights: Array, k: int) -> Sweep:
        is_weighted, centers = len(weights) == len(labels), np.zeros((k, len(self._orders)))
        sizes = np.bincount(labels, weights, k) if is_weighted else np.bincount(labels, None, k) * weights

        def job(first: int, last: int) -> None:
            halves = np.concatenate([sizes / 2, np.empty(k + 8)])  # with a cache line to spare
            find_medians(self._view, self._orders, labels, weights, halves, (first, last), centers)

        spread(job, len(self._orders), 4 * self._orders.size, self._n_jobs)
        return Sweep(centers, sizes, np.inf)
