"""A summary of bounded size: rows are replaced by the means of small cells."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels.bisect import COLUMNS_AT_ONCE, Cells, halve_cells
from ..rows.frame import frame_of
from ..threads import spread

_BAND = 6  # a round splits every cell within this factor of the costliest
_MOST_ROUNDS = 400


class Weighted(NamedTuple):
    points: Array
    weights: Array
    lost: float = 0.0  # the root of the cost inside the points, which no centers can change


def condense(rows: Weighted, size: int) -> Weighted:
    """At most `size` points of the same total weight and mean, by halving the costliest cells.

    A far row ends up in a cell of its own, wherever it came in the stream.
    """
    n, d = rows.points.shape
    X = rows.points if d % COLUMNS_AT_ONCE == 0 else np.pad(rows.points, [(0, 0), (0, -d % COLUMNS_AT_ONCE)])
    unit, room = rows.weights.max(), 2 * size + 1
    weights, scale = rows.weights / unit, frame_of(X).scale
    cells = Cells(
        np.arange(n, dtype=np.int32),
        np.empty(n, np.int32),
        np.empty((room, 2), np.intp),
        np.empty((room, X.shape[1])),
        np.zeros(room),
        np.zeros(room),
        scale,
    )
    cells.spans[0], cells.means[0], cells.costs[0], used = (0, n), X[0], 1, 1
    for _ in range(_MOST_ROUNDS):
        costs = cells.costs[:used]
        chosen = np.flatnonzero(costs > costs.max() / _BAND)
        spare = min(size - max(1, int(np.count_nonzero(cells.weights[:used]))), room - used)
        if not len(chosen) or not spare:
            break
        if len(chosen) > spare:
            chosen = chosen[np.argpartition(-costs[chosen], spare)[:spare]]
        _halve(X, weights, cells, chosen, used)
        used += len(chosen)
    kept = np.flatnonzero(cells.weights)
    lost = float(np.hypot(rows.lost, np.sqrt(cells.costs.sum()) * np.sqrt(unit) / scale))
    return Weighted(cells.means[kept, :d], cells.weights[kept] * unit, lost)


def _halve(X: Array, weights: Array, cells: Cells, chosen: Array, first_new: int) -> None:
    def job(a: int, b: int) -> None:
        halve_cells(X, weights, cells, chosen[a:b], first_new + a, np.empty((4, X.shape[1])))

    spread(job, len(chosen), np.diff(cells.spans[chosen]).sum() * (20 + X.shape[1]), None)
