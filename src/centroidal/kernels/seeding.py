"""The greedy choice of new centers among candidates, as in greedy k-means++."""

import numpy as np

from ..arrays import Array
from .cpu import TILE_ROWS
from .jit import inline, kernel
from .simd.memory import load, load_head
from .simd.vector import cast, fill, fma, maximum, minimum, total

_PICKED = -1.0  # the gain of a candidate that is taken: below any true gain


@inline
def _gain(table: Array, p: int, costs: Array, weights: Array) -> float:
    """How much candidate p would lower the weighted cost."""
    n = len(costs)
    rest = n % TILE_ROWS
    bulk = n - rest
    gains = cast(fill(0.0, TILE_ROWS), costs)
    for i in range(0, bulk, TILE_ROWS):
        saved = load(costs, i, TILE_ROWS) - load(table, p * n + i, TILE_ROWS)
        gains = fma(maximum(saved, 0), load(weights, i, TILE_ROWS), gains)
    saved = load_head(costs, bulk, TILE_ROWS, rest) - load_head(table, p * n + bulk, TILE_ROWS, rest)
    gains = fma(maximum(saved, 0), load_head(weights, bulk, TILE_ROWS, rest), gains)
    return np.float64(total(gains))


@kernel
def pick_greedily(table: Array, weights: Array, costs: Array, gains: Array, picks: Array) -> None:
    """Pick, one by one, the candidates that lower the cost most, and lower `costs` to match.

    `table` is (candidates, rows). A gain never grows, so only the leader's is worked out again:
    this is the lazy greedy algorithm.
    """
    for p in range(len(table)):
        gains[p] = _gain(table, p, costs, weights)
    for place in range(len(picks)):
        best = np.intp(0)
        refreshed = -1
        while True:
            for p in range(len(table)):
                if gains[p] > gains[best]:
                    best = p
            if best == refreshed or place == 0:  # before the first pick, every gain is fresh
                break
            gains[best] = _gain(table, best, costs, weights)
            refreshed = best
        picks[place] = best
        gains[best] = _PICKED
        for i in range(len(costs)):
            costs[i] = minimum(table[best, i], costs[i])
