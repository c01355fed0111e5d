"""A block under a metric that gives only tables of distances."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..kernels.cpu import TILE_ROWS
from ..metrics.pairwise import PairError, Pairwise
from .block import Block, Sweep
from .dense import DenseBlock

_SLAB = 2**18  # distances worked out at a time


class PairwiseBlock(DenseBlock):
    metric: Pairwise
    rough_type = np.float64

    def _tables(self, points: Array, rows: Array | range) -> Iterator[tuple[slice, Array]]:
        """The distances from some rows to the points, a slab of the rows at a time."""
        step = max(16, _SLAB // max(len(points), self.d))
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            X = self.X[part.start : part.stop] if isinstance(part, range) else self.X[part]
            try:
                yield slice(start, start + len(part)), self.metric.table(X, points, self.n_jobs)
            except PairError as failure:
                raise self._explain(failure.error, part[failure.row], points[failure.point]) from None

    def _explain(self, error: Exception, row: int, point: Array) -> Exception:
        """Name the rows in the error's message where it has one, and otherwise in a note."""
        equal = np.flatnonzero((point == self.X).all(axis=1))[:1]
        other = f"row {self.row_numbers(equal)[0]}" if len(equal) else f"the point {point}"
        place = f"between row {self.row_numbers(np.array([row]))[0]} and {other}"
        if len(error.args) == 1 and str(error) == error.args[0]:
            error.args = (f"{error} (for the distance {place})",)
        else:
            error.add_note(f"It came from the distance {place}.")
        return error

    def _label(self, centers: Array, repeated: bool) -> Array:
        labels, costs = np.zeros(self.n + TILE_ROWS, np.int32)[: self.n], np.empty(self.n)
        for part, table in self._tables(centers, range(self.n)):
            labels[part] = own = table.argmin(axis=1)
            costs[part] = table[np.arange(len(own)), own] ** 2
        self._costs = costs
        return labels

    def sweep(self, centers: Array) -> Sweep:
        if self._job[0] != len(centers):
            self._means, self._job = None, (len(centers), True)
        return (
            super().sweep(centers)._replace(cost=np.inf, old_cost=(self.costs(centers) * self.weights).sum())
        )

    def costs_under(self, labels: Array, centers: Array) -> Array:
        costs = np.empty(self.n)
        for j in np.unique(labels):
            rows = np.flatnonzero(labels == j)
            for part, table in self._tables(centers[j : j + 1], rows):
                costs[rows[part]] = table[:, 0] ** 2
        return costs

    def differs(self, labels: Array, centers: Array) -> Array:
        return np.zeros(self.n, bool)  # rows at distance zero are one row to this metric

    def sweep_work(self, k: int) -> float:
        return self.n * k * (self.metric.pair_work + 2 * self.d)

    def fill_table(self, points: Array, power: int, start: int, stop: int, out: Array) -> Array:
        for part, table in self._tables(points, range(start, stop)):
            with np.errstate(over="ignore"):
                out[:, part] = table.T if power == 1 else table.T**power
        return out

    def rough_costs(self, points: Array) -> Array:
        return self.fill_table(points, 2, 0, self.n, np.empty((len(points), self.n)))

    def distances(self, points: Array) -> Array:
        return self.metric.report(self.fill_table(points, 1, 0, self.n, np.empty((self.n, len(points))).T).T)

    def nearest(self, centers: Array) -> Array:
        return Block.nearest(self, centers)
