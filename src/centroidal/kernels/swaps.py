"""Medoid swaps over a rectangular, weighted table, as in FasterPAM (Schubert and Rousseeuw 2021).

One pass over the rows prices a tile of candidates, one to a lane, against every medoid at once.
A *slot* is one of the k places that a medoid holds.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .cpu import TILE_ROWS
from .jit import inline, kernel
from .layout import Tile, fill_tile
from .simd.memory import load, store
from .simd.vector import bits, fill, first_bit, fma, least, maximum, minimum

_GAIN = 1 - 2e-6  # a swap must gain more than float32 sums could pretend
_NO_SLOT = -1

# As the `forced` swaps, this replaces no medoid, and works out every row's ranks and distances.
RANK_AFRESH = np.array([[_NO_SLOT, 0]])


class Problem(NamedTuple):
    """Candidate c is lane c % TILE_ROWS of tile c // TILE_ROWS."""

    table: Array  # (tiles, rows, TILE_ROWS) float32
    weights: Array  # (rows,) float32
    prices: Array  # scratch, (k, TILE_ROWS) float32


class Medoids(NamedTuple):
    chosen: Array  # (k,) candidates
    ranks: Array  # (rows, 2) int32: each row's nearest medoid, and its second
    distances: Array  # (rows, 2) float32: to those


@kernel
def interleave(table: Array, count: int, tile: Tile, first: int, last: int) -> None:
    """Turn tiles of a (candidates, rows) table into lanes, in place. The last candidate repeats."""
    size = table.shape[1] * TILE_ROWS
    for t in range(first, last):
        fill_tile(table, tile.rows[:0], t * TILE_ROWS, count, tile)
        for at in range(0, size, TILE_ROWS):
            store(table, t * size + at, load(tile.values, at, TILE_ROWS))


@inline
def _replace(slot: int, candidate: int, problem: Problem, state: Medoids) -> float:
    """Put a candidate in a slot, or with _NO_SLOT rank every row afresh. Return the loss."""
    table = problem.table
    chosen, ranks, distances = state
    if slot >= 0:
        chosen[slot] = candidate
    loss = 0.0
    for i in range(table.shape[1]):
        first = distances[i, 0]
        second = distances[i, 1]
        # A row need only meet the new medoid, unless it has lost one of its nearest two.
        start = slot
        stop = slot + 1
        if slot < 0 or ranks[i, 0] == slot or ranks[i, 1] == slot:
            first = second = distances[i, 1] = np.float32(np.inf)
            start = 0
            stop = len(chosen)
        for j in range(start, stop):
            c = np.uint64(chosen[np.uint64(j)])
            distance = table[c // np.uint64(TILE_ROWS), i, c % np.uint64(TILE_ROWS)]
            if distance < second:
                leader = ranks[i, 0]
                ranks[i, 0] = np.int32(j) if distance < first else leader
                ranks[i, 1] = leader if distance < first else np.int32(j)
                second = maximum(distance, first)
                first = minimum(distance, first)
                distances[i, 0] = first
                distances[i, 1] = second
        loss += np.float64(problem.weights[i]) * first
    return loss


@inline
def _best_swap(t: int, problem: Problem, state: Medoids) -> tuple[int, int]:
    """The slot and the candidate of the best swap in a tile. The slot is _NO_SLOT if none gains.

    A candidate gains from every row that it is nearest to. The price of the medoid that leaves
    is what that medoid's other rows lose. Both are sums of terms of one sign, so neither cancels.
    """
    table, weights, prices = problem
    n = table.shape[1]
    for j in range(len(prices)):
        store(prices, j * TILE_ROWS, fill(np.float32(0), TILE_ROWS))
    gains = fill(np.float32(0), TILE_ROWS)  # as changes in the loss, so negative
    for i in range(n):
        to_candidates = load(table, (t * n + i) * TILE_ROWS, TILE_ROWS)
        change = minimum(to_candidates, state.distances[i, 1]) - state.distances[i, 0]
        at = state.ranks[i, 0] * TILE_ROWS
        gains = gains + minimum(change, 0) * weights[i]
        store(prices, at, fma(maximum(change, 0), weights[i], load(prices, at, TILE_ROWS)))
    lowest = fill(np.float32(np.inf), TILE_ROWS)
    for j in range(len(prices)):
        lowest = minimum(load(prices, j * TILE_ROWS, TILE_ROWS), lowest)
    changes = fma(gains, _GAIN, lowest)
    best_change = least(changes)
    lane = first_bit(bits(changes == best_change))
    slot = _NO_SLOT
    if best_change < 0:
        slot = 0
        for j in range(1, len(prices)):
            if prices[j, lane] < prices[slot, lane]:
                slot = j
    return slot, t * TILE_ROWS + lane


@kernel
def swap_medoids(
    problem: Problem, state: Medoids, forced: Array, start: int, passes: int
) -> tuple[float, int, bool]:
    """Make the `forced` swaps, as (slot, candidate), then the best of each tile from `start` on.

    Returns the loss, the passes begun, and whether the swaps ended before `passes` ran out.
    """
    tiles = len(problem.table)
    loss = 0.0
    forced_done = 0
    tried = 0
    since_gain = 0
    while since_gain < tiles:
        if forced_done < len(forced):
            slot = forced[forced_done, 0]
            candidate = forced[forced_done, 1]
            forced_done += 1
        elif tried == passes * tiles:
            return loss, passes, False
        else:
            slot, candidate = _best_swap((start + tried) % tiles, problem, state)
            tried += 1
            since_gain += 1
            if slot == _NO_SLOT:
                continue
        before = loss
        loss = _replace(slot, candidate, problem, state)
        if loss < before:  # a gain that was only rounding does not count
            since_gain = 0
    passes_begun = (tried + tiles - 1) // tiles
    return loss, passes_begun, True
