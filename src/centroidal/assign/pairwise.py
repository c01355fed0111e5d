"""The assigner for a metric that gives only tables of distances."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from ..arrays import Array
from ..blocks.block import Block
from ..blocks.members import group_rows
from ..kernels.cpu import TILE_ROWS
from ..slabs import runs
from .assigner import Assigner, Distance, Quantity

_SLAB_VALUES = 2**18  # distances worked out at a time: few, so that slow ones do not hold up Ctrl-C
_LEAST_SLAB_ROWS = 16  # enough for a user's function to be tried for compiling


class PairwiseDistance(Distance, Protocol):
    """See `metrics.pairwise.Pairwise`."""

    pair_work: float
    scale: float

    def in_scale(self, distances: Array, power: int) -> Array: ...

    def table(self, X: Array, points: Array, n_jobs: int | None) -> Array: ...


class PairError(Exception):
    """Carries the place of a failed distance to the assigner, which knows the rows' numbers."""

    def __init__(self, row: int, point: int, error: Exception) -> None:
        self.row = row
        self.point = point
        self.error = error


class PairwiseAssigner(Assigner):
    """Its costs are in the metric's scale, whatever the frame. Labels go by the distances themselves."""

    metric: PairwiseDistance
    rough_type = np.float64

    def __init__(self, block: Block, metric: PairwiseDistance) -> None:
        super().__init__(block, metric)
        block.measure()  # no kernel will check the values in passing
        self._lengths = np.empty(0)  # under the last labels

    @property
    def unit(self) -> float:
        return 1 / self.metric.scale

    @property
    def exact_type(self) -> type:
        return np.float64

    @property
    def slab_jobs(self) -> int:
        return 1  # a table calls the user's code, or uses threads itself

    def sweep_work(self, k: int) -> float:
        return self.block.n * k * (self.metric.pair_work + 2 * self.block.d)

    def differs(self, labels: Array, centers: Array) -> Array:
        return np.zeros(self.block.n, bool)  # rows at distance zero are one row to this metric

    def kept_arrays(self) -> list[Any]:
        return [*super().kept_arrays(), self._lengths]

    def resolves(self, points: Array) -> bool:
        return False  # nothing is known of the distances until they are measured

    def nearest(self, centers: Array, m: int) -> tuple[Array, Array]:
        labels = np.empty((self.block.n, m), np.int32)
        distances = np.empty((self.block.n, m))
        for part, table in self._tables(centers, range(self.block.n)):
            labels[part] = table.argsort(axis=1, kind="stable")[:, :m]
            distances[part] = np.take_along_axis(table, labels[part], 1)
        return labels, distances

    def lengths(self, centers: Array) -> Array:
        self.labels(centers, False)
        return self._lengths.copy()

    def lengths_under(self, labels: Array, points: Array) -> Array:
        lengths = np.empty(self.block.n)
        for j, members in enumerate(group_rows(labels, len(points))):
            for part, table in self._tables(points[j : j + 1], members):
                lengths[members[part]] = table[:, 0]
        return lengths

    def costs_under(self, labels: Array, centers: Array, scale: float | None = None) -> Array:
        return self.metric.in_scale(self.lengths_under(labels, centers), self.metric.power)

    def write_distances(self, out: Array, points: Array) -> None:
        self.fill_table(out.T, points, Quantity.EXACT_DISTANCE)

    def _label(self, centers: Array, repeated: bool) -> Array:
        n = self.block.n
        labels = np.zeros(n + TILE_ROWS, np.int32)[:n]  # the kernels for means load whole tiles
        lengths = np.empty(n)
        for part, table in self._tables(centers, range(n)):
            labels[part] = table.argmin(axis=1)
            lengths[part] = table[np.arange(len(table)), labels[part]]
        self._lengths = lengths
        self._costs = self.metric.in_scale(lengths, self.metric.power)
        return labels

    def _fill_costs(self, out: Array, points: Array, rows: slice) -> None:
        self._fill_distances(out, points, rows, self.metric.power)

    def _fill_distances(self, out: Array, points: Array, rows: slice, power: int) -> None:
        for part, table in self._tables(points, range(rows.start, rows.stop)):
            out[:, part] = self.metric.in_scale(table, power).T

    def _fill_exact_distances(self, out: Array, points: Array, rows: slice) -> None:
        for part, table in self._tables(points, range(rows.start, rows.stop)):
            out[:, part] = table.T

    def _tables(self, points: Array, rows: Array | range) -> Iterator[tuple[slice, Array]]:
        """The (rows, points) distances for some rows, with the part of `rows` that each slab is for."""
        block = self.block
        length = max(_LEAST_SLAB_ROWS, _SLAB_VALUES // max(len(points), block.d))
        for part in runs(0, len(rows), length):
            chosen = rows[part]
            X = block.X[chosen.start : chosen.stop] if isinstance(chosen, range) else block.X[chosen]
            try:
                yield part, self.metric.table(X, points, block.n_jobs)
            except PairError as failure:
                raise self._explain(failure.error, chosen[failure.row], points[failure.point]) from None

    def _explain(self, error: Exception, row: int, point: Array) -> Exception:
        """Name the rows in the error's message where it has one, and otherwise in a note."""
        block = self.block
        equal = np.flatnonzero((point == block.X).all(axis=1))[:1]
        other = f"row {block.row_numbers(equal)[0]}" if len(equal) else f"the point {point}"
        place = f"between row {block.row_numbers(np.array([row]))[0]} and {other}"
        if len(error.args) == 1 and str(error) == error.args[0]:
            error.args = (f"{error} (for the distance {place})",)
        else:
            error.add_note(f"It came from the distance {place}.")
        return error
