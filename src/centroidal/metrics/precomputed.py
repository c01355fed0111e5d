"""Distances that the user has worked out already."""

import numpy as np

from ..arrays import Array
from .metric import Entry
from .pairwise import Pairwise

_NO_MATRIX = np.zeros((0, 0))


class Precomputed(Pairwise):
    """A row is its own number, in one column.

    `matrix` has a column for each of the `n` rows of the fit, or is condensed as `pdist` gives it.
    """

    pair_work = 3.0

    def __init__(self, entry: Entry, matrix: Array = _NO_MATRIX, n: int = 0) -> None:
        super().__init__(entry)
        self.matrix = matrix
        self.n = n

    def for_model(self) -> Precomputed:
        return Precomputed(self.entry)

    def table(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        return self.measure(X, points, n_jobs)  # the matrix was checked as a whole

    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        found = self._look_up(X[:, 0].astype(np.intp), points[:, 0].astype(np.intp))
        return found.astype(np.float64, copy=False)

    def _look_up(self, rows: Array, columns: Array) -> Array:
        if self.matrix.ndim == 1:
            low = np.minimum(rows[:, None], columns)
            high = np.maximum(rows[:, None], columns)
            places = low * (2 * self.n - low - 3) // 2 + high - 1
            return np.where(low == high, 0, self.matrix[places])
        if (np.diff(rows) == 1).all():  # a slice is much quicker
            return self.matrix[rows[0] : rows[-1] + 1].take(columns, axis=1)
        return self.matrix[rows[:, None], columns]
