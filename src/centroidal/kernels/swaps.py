"""Medoid swaps over a rectangular, weighted table, as in FasterPAM (Schubert and Rousseeuw 2021).

One pass over the rows prices a tile of candidates, one to a lane, against every medoid at once.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .cpu import ROWS
from .jit import inline, kernel
from .layout import Tile, fill_tile
from .simd.memory import load, store
from .simd.vector import bits, fill, first_bit, fma, least, maximum, minimum

_GAIN = 1 - 2e-6  # a swap must gain more than float32 sums could pretend


class Problem(NamedTuple):
    table: Array  # (tiles, rows, ROWS) float32: candidate c is lane c % ROWS of tile c // ROWS
    weights: Array  # (rows,) float32
    prices: Array  # scratch, (k, ROWS) float32


class Medoids(NamedTuple):
    chosen: Array  # (k,) candidates
    ranks: Array  # (rows, 2) int32: each row's nearest medoid, and its second
    distances: Array  # (rows, 2) float32: to those


@kernel
def interleave(table: Array, count: int, tile: Tile, first: int, last: int) -> None:
    """Turn tiles of a (candidates, rows) table into lanes, in place. The last candidate repeats."""
    size = table.shape[1] * ROWS
    for t in range(first, last):
        fill_tile(table, tile.rows[:0], t * ROWS, count, tile)
        for at in range(0, size, ROWS):
            store(table, t * size + at, load(tile.values, at, ROWS))


@inline
def _replace(slot: int, candidate: int, problem: Problem, state: Medoids) -> float:
    """Put a candidate in a slot, or with slot -1 rank every row afresh. Return the loss."""
    table, (chosen, ranks, distances) = problem.table, state
    if slot >= 0:
        chosen[slot] = candidate
    loss = 0.0
    for i in range(table.shape[1]):
        first, second, start, stop = distances[i, 0], distances[i, 1], slot, slot + 1
        if slot < 0 or ranks[i, 0] == slot or ranks[i, 1] == slot:
            first = second = distances[i, 1] = np.float32(np.inf)
            start, stop = 0, len(chosen)
        for j in range(start, stop):
            c = np.uint64(chosen[np.uint64(j)])
            distance = table[c // np.uint64(ROWS), i, c % np.uint64(ROWS)]
            if distance < second:
                ranks[i, 0], ranks[i, 1] = (
                    (np.int32(j), ranks[i, 0]) if distance < first else (ranks[i, 0], np.int32(j))
                )
                first, second = minimum(distance, first), maximum(distance, first)
                distances[i, 0], distances[i, 1] = first, second
        loss += np.float64(problem.weights[i]) * first
    return loss


@inline
def _best_swap(t: int, problem: Problem, state: Medoids) -> tuple[int, int]:
    """The slot and the candidate of the best swap in a tile. The slot is -1 if none gains.

    A candidate gains from every row that it is nearest to. The price of the medoid that leaves
    is what that medoid's other rows lose. Both are sums of positive terms, so neither cancels.
    """
    table, weights, prices = problem
    n, gains = table.shape[1], fill(np.float32(0), ROWS)
    for j in range(len(prices)):
        store(prices, j * ROWS, gains)
    for i in range(n):
        first, at = state.distances[i, 0], state.ranks[i, 0] * ROWS
        beyond = minimum(load(table, (t * n + i) * ROWS, ROWS), state.distances[i, 1]) - first
        gains = gains + minimum(beyond, 0) * weights[i]
        store(prices, at, fma(maximum(beyond, 0), weights[i], load(prices, at, ROWS)))
    lowest = fill(np.float32(np.inf), ROWS)
    for j in range(len(prices)):
        lowest = minimum(load(prices, j * ROWS, ROWS), lowest)
    changes = fma(gains, _GAIN, lowest)
    lane, slot = first_bit(bits(changes == least(changes))), -1
    for j in range(len(prices) if least(changes) < 0 else 0):
        slot = j if slot < 0 or prices[j, lane] < prices[slot, lane] else slot
    return slot, t * ROWS + lane


@kernel
def swap_medoids(
    problem: Problem, state: Medoids, forced: Array, start: int, passes: int
) -> tuple[float, int]:
    """Make the `forced` swaps, as (slot, candidate), then the best of each tile from `start` on.

    Returns the loss, and the passes begun; their number is negative if `passes` ran out.
    """
    loss, count = 0.0, len(problem.table)
    tried = since = step = 0
    while since < count:
        if step < len(forced):
            slot, candidate = forced[step, 0], forced[step, 1]
            step += 1
        elif tried == passes * count:
            return loss, -passes
        else:
            slot, candidate = _best_swap((start + tried) % count, problem, state)
            tried, since = tried + 1, since + 1
            if slot < 0:
                continue
        before, loss = loss, _replace(slot, candidate, problem, state)
        since = 0 if loss < before else since  # a gain that was only rounding does not count
    return loss, -(-tried // count)
