"""Medoid swaps over a rectangular, weighted table, as in FasterPAM (Schubert and Rousseeuw 2021).

One pass over the rows prices the swap of a candidate against every medoid at once. Only rows
nearer to the candidate than to their second medoid take part, and a vector test finds those.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .cpu import ROWS
from .jit import inline, kernel
from .simd.memory import append_lanes, load, store
from .simd.vector import bits, fill, least, maximum, minimum

_GAIN = 1e-9  # a swap must lower the loss by this share of it


class Problem(NamedTuple):
    table: Array  # (candidates, rows padded with zeros to whole tiles) float32
    weights: Array  # (padded rows,)
    ceiling: float  # no distance exceeds this; it stands for a missing second medoid
    hits: Array  # scratch, (padded rows + ROWS,) int32
    prices: Array  # scratch, like `Medoids.losses`


class Medoids(NamedTuple):
    chosen: Array  # (k,) lines of the table
    losses: Array  # (k padded with infinities to whole tiles,) what removing each would cost
    ranks: Array  # (2, padded rows) int32: each row's nearest medoid, and its second
    distances: Array  # (2, padded rows) float32: to those


@inline
def _offer(i: int, j: int, distance: float, state: Medoids) -> None:
    ranks, distances = state.ranks, state.distances
    if distance < distances[0, i]:
        ranks[1, i], distances[1, i] = ranks[0, i], distances[0, i]
        ranks[0, i], distances[0, i] = j, distance
    elif distance < distances[1, i]:
        ranks[1, i], distances[1, i] = j, distance


@inline
def _replace(slot: int, candidate: int, problem: Problem, state: Medoids) -> float:
    """Put a candidate in a slot, or with slot -1 rank every row afresh. Return the loss."""
    table, (chosen, losses, ranks, distances) = problem.table, state
    if slot >= 0:
        chosen[slot] = candidate
    for j in range(len(chosen)):
        losses[j] = 0
    loss = 0.0
    for i in range(table.shape[1]):
        afresh = slot < 0 or ranks[0, i] == slot or ranks[1, i] == slot
        if afresh:
            ranks[0, i] = ranks[1, i] = 0
            distances[0, i] = distances[1, i] = problem.ceiling
        for j in range(0 if afresh else slot, len(chosen) if afresh else slot + 1):
            _offer(i, j, table[np.uint64(chosen[j]), i], state)
        loss += problem.weights[i] * distances[0, i]
        losses[np.uint32(ranks[0, i])] += problem.weights[i] * (np.float64(distances[1, i]) - distances[0, i])
    return loss


@inline
def _best_swap(candidate: int, problem: Problem, state: Medoids) -> float:
    """The least change in loss from swapping the candidate in. `prices` tells for which medoid."""
    table, hits, prices, distances = problem.table, problem.hits, problem.prices, state.distances
    n, count, gain = table.shape[1], 0, 0.0
    for j in range(0, len(prices), ROWS):
        store(prices, j, load(state.losses, j, ROWS))
    for i in range(0, n, ROWS):
        count = append_lanes(
            hits, count, bits(load(table, candidate * n + i, ROWS) < load(distances, n + i, ROWS)), i
        )
    for place in range(count):
        i = np.uint32(hits[place])
        distance, first = np.float64(table[candidate, i]), np.float64(distances[0, i])
        gain += problem.weights[i] * minimum(distance - first, 0)
        prices[np.uint32(state.ranks[0, i])] += problem.weights[i] * (
            maximum(distance, first) - distances[1, i]
        )
    low = fill(np.inf, ROWS)
    for j in range(0, len(prices), ROWS):
        low = minimum(load(prices, j, ROWS), low)
    return gain + least(low)


@kernel
def swap_medoids(
    problem: Problem, state: Medoids, forced: Array, start: int, passes: int
) -> tuple[float, int]:
    """Make the `forced` swaps, as (slot, candidate), then each good one, from candidate `start` on.

    Returns the loss, and the number of candidates tried; that is negative if `passes` ran out.
    """
    loss, count = 0.0, len(problem.table)
    tried = since = step = 0
    while since < count:
        if step < len(forced):
            slot, candidate = forced[step, 0], forced[step, 1]
            step += 1
        elif tried == passes * count:
            return loss, -tried
        else:
            slot, candidate = 0, (start + tried) % count
            tried, since = tried + 1, since + 1
            if not _best_swap(candidate, problem, state) < -_GAIN * loss:
                continue
            for j in range(len(state.chosen)):
                slot = j if problem.prices[j] < problem.prices[slot] else slot
        loss, since = _replace(slot, candidate, problem, state), 0
    return loss, tried
