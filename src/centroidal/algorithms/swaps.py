"""The best medoids among some candidates: swaps to a local optimum, then shaking and swapping again."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels.cpu import ROWS
from ..kernels.swaps import Medoids, Problem, swap_medoids
from ..rows.block import Block
from .stopping import Limits

_AFRESH = np.array([[-1, 0]])
import os

_SHAKEN = int(os.environ.get("SH", 6))  # the most medoids that a shake replaces


class Swapped(NamedTuple):
    picks: Array  # places among the candidates
    loss: float  # in units of its own
    first_loss: float  # in the same, before any swap
    passes: int
    converged: bool


def _pose(block: Block, points: Array, k: int) -> Problem:
    width = -(-block.n // ROWS) * ROWS
    table, weights = np.empty((len(points), width), np.float32), np.zeros(width)
    block.fill_table(points, 1, 0, block.n, table)
    table[:, block.n :], weights[: block.n] = 0, block.weights
    ceiling = float(table.max())
    if not 2.0**-60 < ceiling < np.inf and ceiling:
        raise ValueError("The distances are too large or too small for float32. Rescale them.")
    return Problem(table, weights, ceiling, np.empty(width + ROWS, np.int32), np.empty(-(-k // ROWS) * ROWS))


def swap(
    block: Block, points: Array, picks: Array, shakes: int, limits: Limits, rng: np.random.Generator
) -> Swapped:
    """Improve `picks` among the candidate `points`, until `shakes` in a row have failed."""
    k, count = len(picks), len(points)
    problem = _pose(block, points, k)
    shape = 2, len(problem.weights)
    best = Medoids(
        picks.astype(np.intp),
        np.full(len(problem.prices), np.inf),
        np.zeros(shape, np.int32),
        np.empty(shape, np.float32),
    )
    first_loss = swap_medoids(problem, best, _AFRESH, 0, 0)[0]
    loss, tried = swap_medoids(problem, best, _AFRESH, 0, limits.max_iter)
    passes, failures = -(-abs(tried) // count), 0
    while failures < shakes and 1 < k < count and loss > 0:
        limits.progress("Searching", failures, shakes)
        trial = Medoids(*(array.copy() for array in best))
        forced = (rng.random((2 + failures % (min(k, _SHAKEN) - 1), 2)) * (k, count)).astype(np.intp)
        result = swap_medoids(problem, trial, forced, int(forced[0, 1]), limits.max_iter)
        failures = 0 if result[0] < loss * (1 - 1e-9) else failures + 1
        if result[0] <= loss:  # moving along a plateau helps where distances are whole numbers
            best, (loss, tried) = trial, result
    return Swapped(best.chosen, loss, first_loss, passes, tried > 0)
