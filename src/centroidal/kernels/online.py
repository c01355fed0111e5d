"""Sequential k-means, one row at a time.

A call must cost well under a microsecond, so the whole state is one float64 array: a header,
two numbers for each center, and then a line for each feature. A line holds the feature's
coordinate in every center, the weight that each of those has seen, and the row in hand.
These kernels keep the GIL, which makes each call atomic.
"""

import functools

import numpy as np

from ..arrays import Array
from .cpu import SPAN
from .exact import LIMIT
from .jit import inline, kernel
from .simd.memory import load, packed_item, store
from .simd.vector import (
    bits,
    fill,
    first_bit,
    lane_numbers,
    least,
    magnitude,
    maximum,
    minimum,
    raised,
    where,
)

# The header. RATE is negative for running means. EXCESS sums the cost that rows add beyond
# USUAL for each unit of weight, and SURPRISE is the most that it has been.
K, LANES, FEATURES, RATE, POWER, ROWS_SEEN, UNPROVEN, WATCHED, WORST, USUAL, EXCESS, SURPRISE = range(12)
HEADER = 16
PROVEN = 8  # rows that a center must win before it is never called stranded
_WATCH = 10  # rows that are watched for the worst distance, and then tried against it

_atomic = functools.partial(kernel, nogil=False)


@inline
def _layout(state: Array) -> tuple[int, int, int]:
    """The centers in whole spans, the first feature's line, and the length of a line."""
    lanes = int(state[LANES])
    return lanes, HEADER + 2 * lanes, 2 * lanes + SPAN


@inline
def _nearest(state: Array) -> tuple[int, float]:
    lanes, first, step = _layout(state)
    stop, power = first + int(state[FEATURES]) * step, state[POWER]
    label, best = 0, np.inf
    for j in range(0, lanes, SPAN):
        totals = where(lane_numbers(SPAN) < int(state[K]) - j, fill(0.0, SPAN), np.inf)
        for line in range(first, stop, step):
            x = state[np.uint64(line + 2 * lanes)]
            if x == x:
                gap = load(state, line + j, SPAN) - x
                if power == 2:
                    totals = totals + gap * gap
                elif power == 1 or power == 3:
                    totals = totals + magnitude(gap if power == 1 else gap * gap * gap)
                else:
                    totals = totals + raised(magnitude(gap), power)
        low = least(totals)
        label, best = where(low < best, j + first_bit(bits(totals == low)), label), minimum(low, best)
    return label, best


@inline
def _find_stranded(state: Array, distance: float) -> int:
    """A center to move onto this row, or -1. The row must be about the worst served of late."""
    lanes = int(state[LANES])
    state[WATCHED] += 1
    if state[WATCHED] <= _WATCH:
        state[WORST] = maximum(distance, state[WORST])
        return -1
    badly_served = distance > 0.7 * state[WORST]
    if badly_served or state[WATCHED] == 2 * _WATCH:
        state[WATCHED] = state[WORST] = 0
    for j in range(int(state[K]) if badly_served else 0):
        wins, idle = state[HEADER + j], state[ROWS_SEEN] - state[HEADER + lanes + j]
        if wins < PROVEN and idle > (5 * state[K] + 10) * (1 + wins):
            return j
    return -1


@inline
def _step(state: Array, weight: float, numbers: Array, count: int) -> int:
    """Label the row in hand and, with a positive weight, learn its `count` features."""
    label, distance = _nearest(state)
    if not weight > 0 or not count:
        return label
    lanes, first, step = _layout(state)
    state[ROWS_SEEN] += 1
    rate = state[RATE] if weight == 1 or state[RATE] < 0 else 1 - (1 - state[RATE]) ** weight
    if state[UNPROVEN]:
        stranded = _find_stranded(state, distance)
        if stranded >= 0:
            for line in range(first, first + int(state[FEATURES]) * step, step):
                x = state[line + 2 * lanes]
                state[line + stranded], state[line + lanes + stranded] = (
                    x if x == x else state[line + label],
                    0,
                )
            label = stranded
        state[HEADER + label] += 1
        state[HEADER + lanes + label] = state[ROWS_SEEN]
        state[UNPROVEN] -= state[HEADER + label] == PROVEN
    share = rate
    span, mask = label & -SPAN, lane_numbers(SPAN) == label & SPAN - 1
    for place in range(count):
        line = first + (int(numbers[place]) if len(numbers) else place) * step
        x = state[np.uint64(line + 2 * lanes)]
        if x == x:
            at = np.uint64(line + lanes + label)
            state[at] += weight
            share = weight / state[at] if rate < 0 else rate
            # A whole vector is stored, since the next row's load would wait on a single value.
            old = load(state, line + span, SPAN)
            store(
                state, line + span, where(mask, (x - old) * share + old if share != 1 else fill(x, SPAN), old)
            )
    state[EXCESS] += weight * (distance * (1 - share) - state[USUAL])
    state[SURPRISE] = maximum(state[EXCESS], state[SURPRISE])
    return label


@_atomic
def step_packed(state: Array, values: bytes, weight: float) -> int:
    """One row that has every feature, in order. Returns -1, changing nothing, for a bad value."""
    lanes, first, step = _layout(state)
    for f in range(len(values) // 8):
        x = packed_item(values, f)
        if abs(x) > LIMIT:
            return -1
        state[np.uint64(first + f * step + 2 * lanes)] = x
    return _step(state, weight, state[:0], len(values) // 8)


@_atomic
def step_rows(state: Array, X: Array, numbers: Array, weights: Array, labels: Array) -> None:
    """Rows that have the features of these `numbers`. The others count as 0 and do not move."""
    lanes, first, step = _layout(state)
    for f in range(int(state[FEATURES])):
        state[np.uint64(first + f * step + 2 * lanes)] = 0
    for i in range(len(X)):
        for place in range(len(numbers)):
            state[np.uint64(first + int(numbers[place]) * step + 2 * lanes)] = X[i, place]
        labels[i] = _step(state, weights[i], numbers, len(numbers))
