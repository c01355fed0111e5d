"""Metrics known only by the distances that they give: no kernel form, and no embedding."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..arrays import Array
from ..threads import spread
from .metric import Metric

_ROUNDING = -1e-6  # a distance such as 1 - cos may round to a little below zero


class PairError(Exception):
    """Carries the place of a failed distance to the caller, who knows the rows' numbers."""

    def __init__(self, row: int, point: int, error: Exception) -> None:
        self.row, self.point, self.error = row, point, error


def bad_distance(row: int, point: int, value: float) -> PairError:
    return PairError(
        row, point, ValueError(f"A distance must be finite and not negative, but the metric gave {value}")
    )


class Pairwise(Metric, ABC):
    """Its cost is the squared distance, in the user's own units."""

    power, descends, is_flat = 0, False, False
    pair_work = 30.0  # cycles for one distance, beside those for its columns

    @abstractmethod
    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        """The (rows, points) table, unchecked."""

    def table(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        table = self.measure(X, points, n_jobs)
        if table.size and not (table.min() >= 0 and table.max() < np.inf):
            if len(bad := np.argwhere(~((table >= _ROUNDING) & (table < np.inf)))):
                row, point = bad[0].tolist()
                raise bad_distance(row, point, table[row, point])
            np.maximum(table, 0, out=table)
        return table

    def distance_of(self, costs: Array, scale: float) -> Array:
        return self.report(np.sqrt(costs))

    def between(self, a: Array, b: Array, scale: float) -> Array:
        try:
            return np.array([self.table(x[None], y[None], 1).item() for x, y in zip(a, b, strict=True)]) ** 2
        except PairError as failure:
            failure.error.add_note("It came from the distance between two centers.")
            raise failure.error from None


class FromScipy(Pairwise):
    def __init__(self, name: str, params: dict[str, Any]) -> None:
        self.name, self.params = name, params

    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        from scipy.spatial.distance import cdist

        out = np.empty((len(X), len(points)))

        def job(start: int, stop: int) -> None:
            rows = X[start:stop].astype(np.float64, copy=False)
            out[start:stop] = cdist(rows, points, self.name, **self.params)

        spread(job, len(X), out.size * X.shape[1] * (40 if self.name == "minkowski" else 2), n_jobs)
        return out

    def state(self) -> dict[str, Any]:
        return self.params


class Precomputed(Pairwise):
    """A row is its own number, in one column. `matrix` is square, or condensed as `pdist` gives it.

    Tables are in multiples of `unit`, a power of two near the largest distance.
    """

    name, pair_work = "precomputed", 3.0

    def __init__(self, matrix: Array, n: int, unit: float) -> None:
        self.matrix, self.n, self.unit = matrix, n, unit

    def table(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        return self.measure(X, points, n_jobs)  # the matrix was checked as a whole

    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        found = self._look_up(X[:, 0].astype(np.intp), points[:, 0].astype(np.intp))
        return np.divide(found, self.unit, dtype=np.float64)

    def report(self, lengths: Array) -> Array:
        return lengths * self.unit

    def _look_up(self, i: Array, j: Array) -> Array:
        if self.matrix.ndim == 1:
            low, high = np.minimum(i[:, None], j), np.maximum(i[:, None], j)
            places = low * (2 * self.n - low - 3) // 2 + high - 1
            return np.where(low == high, 0, self.matrix[places])
        if (np.diff(i) == 1).all():
            return self.matrix[i[0] : i[-1] + 1].take(j, axis=1)
        return self.matrix[i[:, None], j]
