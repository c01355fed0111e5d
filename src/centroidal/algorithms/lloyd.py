"""Lloyd's iteration."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..rows import steps
from ..rows.block import Sweep
from ..rows.rows import Rows
from .momentum import Momentum
from .repair import refill
from .stopping import Limits, Yardstick
from .summary import hold


class Run(NamedTuple):
    centers: Array
    n_iter: int
    converged: bool


def lloyd(
    rows: Rows, centers: Array, limits: Limits, soft_sweep: Callable[[Array], Sweep] | None = None
) -> Run:
    """Assign rows and move centers, until the cost stops falling."""
    if rows.metric.uses_median and rows.block is None:  # medians do not merge across blocks
        rows = hold(rows, len(centers), 50_000, np.random.default_rng(0))
    metric, wanders = rows.metric, not rows.metric.descends and not soft_sweep
    yardstick = Yardstick(rows, limits.tol, by_movement=bool(wanders or soft_sweep))
    momentum = Momentum(rows, bool(soft_sweep)) if limits.hurry and limits.tol and metric.power == 2 else None
    best, lowest, converged, moved = centers, np.inf, False, centers
    for n_iter in range(1, limits.max_iter + 1):
        sweep = soft_sweep(centers) if soft_sweep else rows.reduce(steps.sweep, centers)
        if wanders and sweep.old_cost < lowest:
            best, lowest = centers, sweep.old_cost
        moved = metric.center(sweep.centers, centers)
        moved = moved if soft_sweep else rounded(rows, moved)
        repaired = not sweep.weights.all() and refill(rows, centers, moved, sweep.weights)
        shifts = metric.between(moved, centers, rows.frame.scale)
        limits.progress("Sweeping", n_iter, limits.max_iter)
        if converged := bool((wanders or not shifts.any()) and np.array_equal(moved, centers)):
            break
        before = centers
        centers, shifts = (
            momentum.lead(centers, moved, shifts, sweep.weights) if momentum else (moved, shifts)
        )
        if converged := not repaired and yardstick.is_settled(shifts, sweep, before, moved):
            break
    if wanders and lowest < rows.reduce(steps.tally, moved).costs.sum() * (1 - 1e-12):
        moved = best  # the mean need not lower a user's distance, so keep the best state seen
    return Run(moved, n_iter, converged)


def rounded(rows: Rows, centers: Array) -> Array:
    """Round centers, in place, to the type of the rows, so that a fixed point survives it."""
    if rows.center_type is not np.float64:
        np.positive(centers, out=centers, dtype=rows.center_type)
    return centers
