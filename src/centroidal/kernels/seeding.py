"""Drawing rows, and the greedy choice of new centers among them."""

import numpy as np

from ..arrays import Array
from .cpu import ROWS
from .jit import inline, kernel
from .layout import weight_of
from .simd.memory import load, load_head
from .simd.vector import cast, fill, fma, maximum, minimum, total


@inline
def _gain(table: Array, p: int, costs: Array, weights: Array) -> float:
    n = len(costs)
    gains = cast(fill(0.0, ROWS), costs)
    for i in range(0, n - n % ROWS, ROWS):
        gains = fma(
            maximum(load(costs, i, ROWS) - load(table, p * n + i, ROWS), 0), load(weights, i, ROWS), gains
        )
    i, rest = n - n % ROWS, n % ROWS
    saved = maximum(load_head(costs, i, ROWS, rest) - load_head(table, p * n + i, ROWS, rest), 0)
    return np.float64(total(fma(saved, load_head(weights, i, ROWS, rest), gains)))


@kernel
def pick_greedily(table: Array, weights: Array, costs: Array, gains: Array, picks: Array) -> None:
    """Pick, one by one, the candidates that lower the cost most, and lower `costs` to match.

    `table` is (candidates, rows). A gain never grows, so only the leader's is worked out again.
    """
    for p in range(len(table)):
        gains[p] = _gain(table, p, costs, weights)
    for place in range(len(picks)):
        best, checked = 0, -1
        while True:
            for p in range(len(table)):
                if gains[p] > gains[best]:
                    best = p
            if best == checked or place == 0:
                break
            gains[best], checked = _gain(table, best, costs, weights), best
        picks[place], gains[best] = best, -1.0
        for i in range(len(costs)):
            costs[i] = minimum(table[best, i], costs[i])


@kernel
def draw_by_cost(weights: Array, costs: Array, places: Array, rows: Array) -> None:
    """Draw rows by weighted cost, at sorted `places` in [0, 1)."""
    whole = running = 0.0
    for i in range(len(costs)):
        whole += np.float64(weights[i]) * costs[i]
    i = -1
    for p in range(len(places)):
        while running <= places[p] * whole and i + 1 < len(costs):
            i += 1
            running += np.float64(weights[i]) * costs[i]
        rows[p] = i


@kernel
def draw_by_mass(
    weights: Array, costs: Array, labels: Array, per_cost: float, per_row: Array, marks: Array, rows: Array
) -> None:
    """The rows at sorted `marks` along the running total of `weight * (cost * per_cost + per_row[label])`."""
    i, running = -1, 0.0
    for p in range(len(marks)):
        while running <= marks[p] and i + 1 < len(costs):
            i += 1
            running += weight_of(weights, i) * (costs[i] * per_cost + per_row[np.uint32(labels[i])])
        rows[p] = i
