"""The best medoids among some candidates: swaps to a local optimum, then shaking and swapping again."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels.cpu import TILE_ROWS
from ..kernels.swaps import RANK_AFRESH, Medoids, Problem, interleave, swap_medoids
from ..rows.block import Block
from ..rows.frame import aligned, make_tile
from ..threads import spread
from .stopping import Limits

_SHAKEN = 10  # the most medoids that a shake replaces


class Swapped(NamedTuple):
    picks: Array  # places among the candidates
    loss: float  # in units of its own
    first_loss: float  # in the same, before any swap
    passes: int
    converged: bool


def _pose(block: Block, points: Array, k: int) -> Problem:
    n, count, tiles = block.n, len(points), -(-len(points) // TILE_ROWS)
    table, no_shift = aligned((tiles * TILE_ROWS, n), np.float32), np.zeros(n, np.float32)
    block.fill_table(points, 1, 0, n, table[:count])
    spread(
        lambda a, b: interleave(table, count, make_tile(no_shift, n, np.float32), a, b),
        tiles,
        table.size,
        block.n_jobs,
    )
    weights = (block.row_weights() / block.weights.max()).astype(np.float32)
    return Problem(table.reshape(tiles, n, TILE_ROWS), weights, aligned((k, TILE_ROWS), np.float32))


def swap(
    block: Block, points: Array, picks: Array, shakes: int, limits: Limits, rng: np.random.Generator
) -> Swapped:
    """Improve `picks` among the candidate `points`, until `shakes` in a row have failed."""
    k, count = len(picks), len(points)
    problem = _pose(block, points, k)
    best = Medoids(
        picks.astype(np.intp), np.zeros((block.n, 2), np.int32), np.empty((block.n, 2), np.float32)
    )
    first_loss = swap_medoids(problem, best, RANK_AFRESH, 0, 0)[0]
    if not first_loss < np.inf:
        raise ValueError("The distances are too large for float32. Rescale them.")
    loss, passes, converged = swap_medoids(problem, best, RANK_AFRESH, 0, limits.max_iter)
    failures = 0
    while failures < shakes and 1 < k < count and loss > 0:
        limits.progress("Searching", failures, shakes)
        trial = Medoids(*(array.copy() for array in best))
        forced = (rng.random((2 + failures % (min(k, _SHAKEN) - 1), 2)) * (k, count)).astype(np.intp)
        result = swap_medoids(problem, trial, forced, failures, limits.max_iter)
        failures = 0 if result[0] < loss * (1 - 1e-9) else failures + 1
        if result[0] <= loss:  # moving along a plateau helps where distances are whole numbers
            best, loss = trial, result[0]
    return Swapped(np.minimum(best.chosen, count - 1), loss, first_loss, passes, converged)
