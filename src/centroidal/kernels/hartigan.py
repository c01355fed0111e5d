"""Hartigan's moves: a row changes cluster whenever that lowers the cost, and both means follow.

A row of weight w, at squared distance D from the mean of a cluster of weight W, adds
w D W / (W + w) by joining it and saves w D W / (W - w) by leaving it. That ends in minima that
Lloyd's iteration cannot leave (Telgarsky and Vattani 2010). Each row tries only its listed centers.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .cpu import SPAN
from .jit import inline, kernel
from .layout import place_row, weight_of
from .simd.memory import gather, load, store
from .simd.vector import (
    bits,
    cast,
    fill,
    first_bit,
    fma,
    four_totals,
    greatest,
    least,
    maximum,
    minimum,
    root,
    total,
    where,
)

_GAIN = 1 - 1e-5  # a move must gain more than float32's rounding could pretend


class Partition(NamedTuple):
    """Points are in the frame, padded with zeros to whole spans."""

    near: Array  # (n, a multiple of 4) the clusters that each row may join; it starts in the first
    labels: Array  # (n,)
    costs: Array  # (n,) each row's squared distance to its mean
    second_costs: Array  # (n,) and to the nearest other
    means: Array  # (k, width)
    sums: Array  # (k, width) float64
    weights: Array  # (k, 1) float64
    travels: Array  # (k, 1) how far each mean has moved, in all
    seen: Array  # (n,) the travel of a row's listed means, together, when it was last measured
    alarms: Array  # (n,) and that at which it might gain by a move


@inline
def _add_row(j: int, weight: float, row: Array, state: Partition) -> None:
    state.weights[j, 0] += weight
    for f in range(0, len(row), SPAN):
        at = j * len(row) + f
        store(state.sums, at, fma(cast(load(row, f, SPAN), np.float64), weight, load(state.sums, at, SPAN)))


@inline
def _set_mean(j: int, state: Partition) -> None:
    width, inverse = state.means.shape[1], 1 / maximum(state.weights[j, 0], 1e-300)
    for at in range(j * width, j * width + width, SPAN):
        store(state.means, at, load(state.sums, at, SPAN) * inverse)


@inline
def _four_costs(row: Array, near: Array, i: int, t: int, means: Array) -> Array:
    """The squared distances to the four means listed from `near[i, t]` on."""
    width = len(row)
    a = b = c = d = cast(fill(0.0, SPAN), row)
    for f in range(0, width, SPAN):
        x = load(row, f, SPAN)
        gap = x - load(means, np.uint32(near[i, t]) * width + f, SPAN)
        a = fma(gap, gap, a)
        gap = x - load(means, np.uint32(near[i, t + 1]) * width + f, SPAN)
        b = fma(gap, gap, b)
        gap = x - load(means, np.uint32(near[i, t + 2]) * width + f, SPAN)
        c = fma(gap, gap, c)
        gap = x - load(means, np.uint32(near[i, t + 3]) * width + f, SPAN)
        d = fma(gap, gap, d)
    return cast(four_totals(a, b, c, d), np.float64)


@kernel
def transfer_rows(
    X: Array, weights: Array, shift: Array, scale: float, row: Array, passes: int, state: Partition
) -> tuple[float, int]:
    """Make up to `passes` passes of moves. Return the cost, and how many rows were looked at."""
    labels, travels, listed = state.labels, state.travels, state.near.shape[1]
    for i in range(len(X)):
        labels[i], state.seen[i], state.alarms[i] = state.near[i, 0], -1.0, -1.0
        place_row(X, i, shift, scale, row)
        _add_row(np.uint32(labels[i]), weight_of(weights, i), row, state)
    for j in range(len(travels)):
        _set_mean(j, state)
    # A mean wanders, and in many columns mostly sideways to a row: little of its travel counts.
    nerve = 1 + X.shape[1] ** 0.5 / 2
    whole, visits, moves, measuring = 0.0, 0, 1, False
    while not measuring:
        measuring, whole, moves = not moves or not passes, 0.0, 0
        passes -= 1
        for i in range(len(X)):
            travel = 0.0
            for t in range(0, listed, 4):
                travel += total(gather(travels, state.near, i * listed + t, 0, 4))
            if travel > (state.seen[i] if measuring else state.alarms[i]):
                visits += 1
                place_row(X, i, shift, scale, row)
                own, weight = np.uint32(labels[i]), weight_of(weights, i)
                cost, spare, price, target = 0.0, np.inf, np.inf, 0
                for t in range(0, listed, 4):
                    costs = _four_costs(row, state.near, i, t, state.means)
                    sizes = gather(state.weights, state.near, i * listed + t, 0, 4)
                    is_own = load(state.near, i * listed + t, 4) == own
                    others = where(is_own, np.inf, costs)
                    prices = others * sizes / (sizes + weight)
                    cost, spare = (
                        maximum(greatest(where(is_own, costs, 0)), cost),
                        minimum(least(others), spare),
                    )
                    lowest = least(prices)
                    target = where(lowest < price, t + first_bit(bits(prices == lowest)), target)
                    price = minimum(lowest, price)
                size = state.weights[own, 0]
                saving = cost * size / (size - weight) if weight < size * _GAIN else 0.0
                state.costs[i], state.second_costs[i], state.seen[i] = cost, spare, travel
                state.alarms[i] = travel + nerve * maximum(root(price) - root(saving), 0)
                if price < saving * _GAIN and not measuring:
                    labels[i] = other = state.near[i, target]
                    travels[own, 0] += root(cost) * weight / (size - weight)
                    travels[other, 0] += root(spare) * weight / (state.weights[other, 0] + weight)
                    for j, signed in ((np.intp(own), -weight), (np.intp(other), weight)):
                        _add_row(j, signed, row, state)
                        _set_mean(j, state)
                    moves += 1
            if measuring:
                whole += weight_of(weights, i) * state.costs[i]
    return whole, visits
