"""The best medoids among some candidates: swaps to a local optimum, then shaking and swapping again.

The swaps are FasterPAM's, and the shaking is variable neighborhood search (Hansen and Mladenović 1997).
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, aligned
from ...assign.assigner import Quantity
from ...blocks.tiles import make_tile
from ...data.rows import MemoryRows
from ...kernels.cpu import TILE_ROWS
from ...kernels.swaps import RANK_AFRESH, Medoids, Problem, interleave, swap_medoids
from ...slabs import ceil_div
from ...threads import spread
from ..options import Limits

_LEAST_SHAKEN = 2  # medoids that a shake replaces: swaps have tried every single one
_MOST_SHAKEN = 10
_GAIN = 1 - 1e-9  # a shake has succeeded if it gains more than the rounding of the loss


class Swapped(NamedTuple):
    picks: Array  # places among the candidates
    loss: float  # in units of its own
    first_loss: float  # in the same, before any swap
    passes: int
    converged: bool


def _pose(rows: MemoryRows, candidates: Array, k: int) -> Problem:
    """The whole table from the candidates to the rows, whose size the plan bounds."""
    n = rows.n
    tiles = ceil_div(len(candidates), TILE_ROWS)
    table = aligned((tiles * TILE_ROWS, n), np.float32)
    rows.fill_table_of(table[: len(candidates)], candidates, Quantity.DISTANCE)

    def job(first: int, last: int) -> None:
        interleave(table, len(candidates), make_tile(np.zeros(n, np.float32), n, np.float32), first, last)

    spread(job, tiles, table.size, rows.block.n_jobs)
    weights = (rows.block.row_weights() / rows.block.weights.max()).astype(np.float32)
    return Problem(table.reshape(tiles, n, TILE_ROWS), weights, aligned((k, TILE_ROWS), np.float32))


def swap(
    rows: MemoryRows, candidates: Array, picks: Array, shakes: int, limits: Limits, rng: np.random.Generator
) -> Swapped:
    """Improve `picks` among the `candidates`, which are rows, until `shakes` in a row have failed."""
    k = len(picks)
    problem = _pose(rows, candidates, k)
    best = Medoids(picks.astype(np.intp), np.zeros((rows.n, 2), np.int32), np.empty((rows.n, 2), np.float32))
    first_loss, _, _ = swap_medoids(problem, best, RANK_AFRESH, 0, 0)
    loss, passes, converged = swap_medoids(problem, best, RANK_AFRESH, 0, limits.max_iter)
    failures = 0
    while failures < shakes and 1 < k < len(candidates) and loss > 0:
        limits.progress("Searching", failures, shakes)
        trial = Medoids(*(array.copy() for array in best))
        forced = _shake(k, len(candidates), failures, rng)
        trial_loss, _, _ = swap_medoids(problem, trial, forced, failures, limits.max_iter)
        failures = 0 if trial_loss < loss * _GAIN else failures + 1
        if trial_loss <= loss:  # moving along a plateau helps where distances are whole numbers
            best = trial
            loss = trial_loss
    picks = np.minimum(best.chosen, len(candidates) - 1)  # the last candidate repeats to fill a tile
    return Swapped(picks, loss, first_loss, passes, converged)


def _shake(k: int, candidates: int, failures: int, rng: np.random.Generator) -> Array:
    """Swaps at random, as (medoid, candidate): one more after each failure, and then few again."""
    sizes = min(k, _MOST_SHAKEN) - _LEAST_SHAKEN + 1
    count = _LEAST_SHAKEN + failures % sizes
    return (rng.random((count, 2)) * (k, candidates)).astype(np.intp)
