"""Condensing rows to a bounded number of points: each is the mean of a small cell of rows."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...blocks.frame import frame_of
from ...kernels.bisect import COLUMNS_AT_ONCE, LARGEST_ROOT, Cells, empty_cells, halve_cells
from ...threads import spread

_BAND = math.sqrt(6)  # a round splits every cell whose cost is within a factor of 6 of the highest


class Weighted(NamedTuple):
    points: Array
    weights: Array
    lost: float = 0.0  # the root of the cost inside the points, which no centers can change

    def copy(self) -> Weighted:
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
    while True:
        chosen = _costliest_cells(cells, used, size)
        if not len(chosen):
            break
        _halve(X, weights, cells, chosen, used)
        used += len(chosen)
    kept = np.flatnonzero(cells.weights)
    newly_lost = _root_of_total(cells.roots[:used]) * math.sqrt(unit)
    return Weighted(cells.means[kept, :d], cells.weights[kept] * unit, add_losses(rows.lost, newly_lost))


def add_losses(first: float, second: float) -> float:
    """The `lost` of two sets of points together. It is always finite."""
    return min(math.hypot(first, second), LARGEST_ROOT)


def _root_of_total(roots: Array) -> float:
    largest = float(roots.max())
    return largest * math.sqrt(np.square(roots / largest).sum()) if largest else 0.0


def _one_cell(X: Array, room: int) -> Cells:
    """All the rows. Any mean and positive cost will do, since the first split finds the true ones."""
    n, width = X.shape
    cells = empty_cells(n, room, width)
    cells.spans[0] = 0, n
    cells.means[0] = X[0]
    cells.roots[0] = 1
    cells.scales[0] = frame_of(X).scale
    return cells


def _costliest_cells(cells: Cells, used: int, size: int) -> Array:
    """Those to split next, as far as there is room."""
    roots = cells.roots[:used]
    chosen = np.flatnonzero(roots > roots.max() / _BAND)
    occupied = max(1, int(np.count_nonzero(cells.weights[:used])))
    room = min(size - occupied, len(cells.roots) - used)
    if len(chosen) > room:
        chosen = chosen[np.argpartition(-roots[chosen], room)[:room]]
    return chosen


def _halve(X: Array, weights: Array, cells: Cells, chosen: Array, first_new: int) -> None:
    def job(first: int, last: int) -> None:
        halve_cells(X, weights, cells, chosen[first:last], first_new + first, np.empty((4, X.shape[1])))

    spread(job, len(chosen), np.diff(cells.spans[chosen]).sum() * (20 + X.shape[1]), None)
