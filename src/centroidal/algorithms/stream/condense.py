"""Condensing rows to a bounded number of points: each is the mean of a small cell of rows."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...blocks.frame import frame_of
from ...kernels.bisect import COLUMNS_AT_ONCE, Cells, halve_cells
from ...threads import spread

_BAND = 6  # a round splits every cell within this factor of the costliest
_MOST_ROUNDS = 400  # each lowers the largest cost by about that factor, so these span float64's range


class Weighted(NamedTuple):
    points: Array
    weights: Array
    lost: float = 0.0  # the root of the cost inside the points, which no centers can change

    def copy(self) -> "Weighted":
        return Weighted(self.points.copy(), self.weights.copy(), self.lost)


def condense(rows: Weighted, size: int) -> Weighted:
    """At most `size` points of the same total weight and mean, by halving the costliest cells.

    A far row ends up in a cell of its own, wherever it came in the stream.
    """
    d = rows.points.shape[1]
    padding = -d % COLUMNS_AT_ONCE
    X = np.pad(rows.points, [(0, 0), (0, padding)]) if padding else rows.points
    unit = rows.weights.max()
    weights = rows.weights / unit
    cells = _one_cell(X, room=2 * size + 1)  # a half may come out empty
    used = 1
    for _ in range(_MOST_ROUNDS):
        chosen = _costliest_cells(cells, used, size)
        if not len(chosen):
            break
        _halve(X, weights, cells, chosen, used)
        used += len(chosen)
    kept = np.flatnonzero(cells.weights)
    newly_lost = np.sqrt(cells.costs.sum()) * np.sqrt(unit) / cells.scale
    return Weighted(cells.means[kept, :d], cells.weights[kept] * unit, float(np.hypot(rows.lost, newly_lost)))


def _one_cell(X: Array, room: int) -> Cells:
    """All the rows. Any mean and positive cost will do, since the first split finds the true ones."""
    n, width = X.shape
    cells = Cells(
        order=np.arange(n, dtype=np.int32),
        spare=np.empty(n, np.int32),
        spans=np.empty((room, 2), np.intp),
        means=np.empty((room, width)),
        weights=np.zeros(room),
        costs=np.zeros(room),
        scale=frame_of(X).scale,
    )
    cells.spans[0] = 0, n
    cells.means[0] = X[0]
    cells.costs[0] = 1
    return cells


def _costliest_cells(cells: Cells, used: int, size: int) -> Array:
    """Those to split next, as far as there is room."""
    costs = cells.costs[:used]
    chosen = np.flatnonzero(costs > costs.max() / _BAND)
    occupied = max(1, int(np.count_nonzero(cells.weights[:used])))
    room = min(size - occupied, len(cells.costs) - used)
    if len(chosen) > room:
        chosen = chosen[np.argpartition(-costs[chosen], room)[:room]]
    return chosen


def _halve(X: Array, weights: Array, cells: Cells, chosen: Array, first_new: int) -> None:
    def job(first: int, last: int) -> None:
        halve_cells(X, weights, cells, chosen[first:last], first_new + first, np.empty((4, X.shape[1])))

    spread(job, len(chosen), np.diff(cells.spans[chosen]).sum() * (20 + X.shape[1]), None)
