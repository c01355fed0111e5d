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
_LEAST_WEIGHT = 1e-300  # stands in for the weight of an empty cluster, whose mean is then zero
_NEVER = -1.0  # below any travel, so that the row is measured when next met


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
        x = cast(load(row, f, SPAN), np.float64)
        store(state.sums, at, fma(x, weight, load(state.sums, at, SPAN)))


@inline
def _set_mean(j: int, state: Partition) -> None:
    width = state.means.shape[1]
    inverse = 1 / maximum(state.weights[j, 0], _LEAST_WEIGHT)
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


@inline
def _start(X: Array, weights: Array, shift: Array, scale: float, row: Array, state: Partition) -> None:
    """Put each row in the first cluster of its list, and find the means."""
    for i in range(len(X)):
        state.labels[i] = state.near[i, 0]
        state.seen[i] = state.alarms[i] = _NEVER
        place_row(X, i, shift, scale, row)
        _add_row(np.uint32(state.labels[i]), weight_of(weights, i), row, state)
    for j in range(len(state.means)):
        _set_mean(j, state)


@kernel
def transfer_rows(
    X: Array, weights: Array, shift: Array, scale: float, row: Array, passes: int, state: Partition
) -> tuple[float, int]:
    """Make up to `passes` passes of moves. Return the cost, and how many rows were looked at.

    One last pass moves nothing, and measures the rows whose means have moved since they were seen.
    """
    labels = state.labels
    travels = state.travels
    listed = state.near.shape[1]
    _start(X, weights, shift, scale, row, state)

    # A step in a random direction changes the distance to a row by about 1 / sqrt(d) of its length.
    # So a row is passed over until its means have traveled this many times its margin: an estimate
    # that may miss a move, and not a bound.
    travel_per_margin = 1 + X.shape[1] ** 0.5 / 2
    total_cost = 0.0
    visits = 0
    moves = 1  # in the pass before
    is_last = False
    while not is_last:
        is_last = not moves or not passes
        moves = 0
        passes -= 1
        for i in range(len(X)):
            travel = 0.0
            for t in range(0, listed, 4):
                travel += total(gather(travels, state.near, i * listed + t, 0, 4))
            if travel > (state.seen[i] if is_last else state.alarms[i]):
                visits += 1
                place_row(X, i, shift, scale, row)
                own = np.uint32(labels[i])
                weight = weight_of(weights, i)

                # Find the least price of joining another cluster, and its place in the row's list.
                # As a function of its own, this step runs slower.
                cost = 0.0
                second_cost = price = np.inf
                place = 0
                for t in range(0, listed, 4):
                    costs = _four_costs(row, state.near, i, t, state.means)
                    sizes = gather(state.weights, state.near, i * listed + t, 0, 4)
                    is_own = load(state.near, i * listed + t, 4) == own
                    others = where(is_own, np.inf, costs)
                    cost = maximum(greatest(where(is_own, costs, 0)), cost)
                    second_cost = minimum(least(others), second_cost)
                    prices = others * sizes / (sizes + weight)
                    lowest = least(prices)
                    place = where(lowest < price, t + first_bit(bits(prices == lowest)), place)
                    price = minimum(lowest, price)

                size = state.weights[own, 0]
                can_leave = weight < size * _GAIN  # a cluster's last row stays
                saving = cost * size / (size - weight) if can_leave else 0.0
                margin = maximum(root(price) - root(saving), 0)
                state.costs[i] = cost
                state.second_costs[i] = second_cost
                state.seen[i] = travel
                state.alarms[i] = travel + travel_per_margin * margin

                if price < saving * _GAIN and not is_last:
                    other = np.uint32(state.near[i, np.uint32(place)])
                    labels[i] = other
                    travels[own, 0] += root(cost) * weight / (size - weight)
                    travels[other, 0] += root(second_cost) * weight / (state.weights[other, 0] + weight)
                    for j, signed in ((own, -weight), (other, weight)):
                        _add_row(j, signed, row, state)
                        _set_mean(j, state)
                    moves += 1
            if is_last:
                total_cost += weight_of(weights, i) * state.costs[i]
    return total_cost, visits
