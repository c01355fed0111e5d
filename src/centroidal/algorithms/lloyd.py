"""Lloyd's iteration, and the last touches that make its result keep the promises."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..rows import steps
from ..rows.rows import Rows
from .stopping import Limits, Yardstick


class Run(NamedTuple):
    centers: Array
    n_iter: int
    converged: bool


class Clustering(NamedTuple):
    published: Array  # the centers as the user gets them
    centers: Array  # exactly those, in the metric's coordinates
    tally: steps.Tally


def lloyd(rows: Rows, centers: Array, limits: Limits) -> Run:
    """Assign rows and move centers, until the cost stops falling."""
    yardstick = Yardstick(rows, limits.tol)
    for n_iter in range(1, limits.max_iter + 1):
        sweep = rows.reduce(steps.sweep, centers)
        moved = rounded(rows, rows.metric.center(sweep.centers, centers))
        repaired = not sweep.weights.all() and refill(rows, centers, moved, sweep.weights == 0)
        shifts = rows.metric.between(moved, centers, rows.frame.scale)
        limits.progress("Sweeping", n_iter, limits.max_iter)
        if not shifts.any() and np.array_equal(moved, centers):
            return Run(centers, n_iter, True)
        if not repaired and yardstick.is_settled(shifts, sweep, moved):
            return Run(moved, n_iter, True)
        centers = moved
    return Run(centers, limits.max_iter, False)


def rounded(rows: Rows, centers: Array) -> Array:
    """Round centers, in place, to the type of the rows, so that a fixed point survives it."""
    if rows.center_type is not np.float64:
        centers[:] = centers.astype(rows.center_type)
    return centers


def refill(rows: Rows, centers: Array, moved: Array, empty: Array) -> bool:
    """Put the empty clusters of `moved` on the costliest rows. Say whether there were any such.

    Clusters left over double an occupied one, so that no center is invented.
    """
    holes = np.flatnonzero(empty)
    moved[holes] = moved[empty.argmin()]
    points = rows.reduce(steps.farthest, centers, moved, len(holes)).points
    moved[holes[: len(points)]] = points
    return len(points) > 0


def finish(rows: Rows, centers: Array, dtype: type, by_size: bool) -> Clustering:
    """Tally the rows at the centers as returned, with none empty and the largest first."""
    metric, k = rows.metric, len(centers)

    def settle(centers: Array) -> Clustering:
        published = metric.restore(centers).astype(dtype)
        embedded = np.asarray(metric.embed(published), np.float64)
        centers = centers if np.array_equal(embedded, centers) else embedded
        return Clustering(published, centers, rows.reduce(steps.tally, centers))

    result = settle(centers)
    # A repair puts a center on a row for good, so k of them are enough.
    for _ in range(k):
        if result.tally.weights.all():
            break
        moved = result.centers.copy()
        found = refill(rows, result.centers, moved, result.tally.weights == 0)
        result = settle(moved)
        if not found:
            break
    # A tie goes to the lower number, so renumbering can only make a larger cluster larger.
    while by_size and (result.tally.weights[1:] > result.tally.weights[:-1]).any():
        order = np.argsort(-result.tally.weights, kind="stable")
        centers = result.centers[order]
        rows.renumber(order, centers)
        before, result = (
            result.tally,
            Clustering(result.published[order], centers, rows.reduce(steps.tally, centers)),
        )
        if np.count_nonzero(result.tally.weights) < np.count_nonzero(before.weights):
            return finish(rows, centers, dtype, by_size)
    return result
