"""Sequential k-means (MacQueen 1967), one row at a time.

A call must cost well under a microsecond, so the whole state is one float64 array:

- the header;
- the rows that each center has won, and then the row at which each last won;
- a *line* for each feature: its coordinate in every center, the weight that each of those has
  seen, and its value in the row in hand.

Each list of centers is padded to LANES places. These kernels keep the GIL, which makes each call
atomic.
"""

import functools

import numpy as np

from ..arrays import Array
from .cpu import SPAN
from .jit import inline, kernel, seldom
from .nearest import add_term, is_trusted, keep_nearer, scale_for
from .reach import LIMIT
from .simd.memory import load, packed_item, store
from .simd.vector import bits, fill, first_bit, lane_numbers, least, magnitude, maximum, minimum, where

# Places in the header.
K = 0
LANES = 1  # k, rounded up to whole spans
FEATURES = 2
RATE = 3  # the share of the way that a center moves toward a row, or RUNNING_MEAN
POWER = 4  # of the Minkowski distance
ROWS_SEEN = 5
UNPROVEN = 6  # centers that may yet be called stranded
WATCHED = 7  # rows since the watch for a badly served one began
WORST = 8  # the highest cost in that watch
USUAL = 9  # the cost expected of a unit of weight
EXCESS = 10  # the sum of what rows have cost beyond that
SURPRISE = 11  # the most that EXCESS has been
HEADER = 16  # its length, in whole spans

RUNNING_MEAN = -1  # as the RATE: each center stays the mean of its rows
PROVEN = 8  # rows that a center must win before it is never called stranded
_WATCH = 10  # rows that are watched for the worst cost, and then tried against it
_NEARLY_WORST = 0.7  # a row at this share of the worst cost is badly served; it need not set a record
# A center with a fair share wins one row in k, and so idles for 5k rows with a chance of about e^-5.
# The further rows make that rarer still where k is small.
_IDLE_PER_CENTER = 5
_IDLE_EXTRA = 10
_LARGEST_SCALE = 2.0**1023  # the largest power of two in float64
_PACKED_BYTES = 8  # of a float64

_atomic = functools.partial(kernel, nogil=False)


@inline
def _layout(state: Array) -> tuple[int, int, int]:
    """The centers in whole spans, the first feature's line, and the length of a line."""
    lanes = int(state[LANES])
    return lanes, HEADER + 2 * lanes, 2 * lanes + SPAN


@inline
def _lowest_score(state: Array, scale: float) -> tuple[int, float]:
    """The center of lowest score for the row in hand, and that score. NaN cells are left out."""
    lanes, first, step = _layout(state)
    stop = first + int(state[FEATURES]) * step
    power = state[POWER]
    label = 0
    best = np.inf
    for j in range(0, lanes, SPAN):
        scores = where(lane_numbers(SPAN) < int(state[K]) - j, fill(0.0, SPAN), np.inf)
        for line in range(first, stop, step):
            x = state[np.uint64(line + 2 * lanes)]
            if x == x:
                scores = add_term(scores, (load(state, line + j, SPAN) - x) * scale, power)
        low = least(scores)
        best, label = keep_nearer(low, j + first_bit(bits(scores == low)), best, label)
    return label, best


@inline
def _largest_gap(state: Array, j: int) -> float:
    """Between the row in hand and center j, in any feature. `maximum` drops the NaN cells."""
    lanes, first, step = _layout(state)
    largest = 0.0
    for line in range(first, first + int(state[FEATURES]) * step, step):
        gap = state[np.uint64(line + j)] - state[np.uint64(line + 2 * lanes)]
        largest = maximum(magnitude(gap), largest)
    return largest


@seldom
def _nearest_rescaled(state: Array, label: int) -> int:
    """The nearest center, where the score of the one at `label` cannot be trusted."""
    if _largest_gap(state, label) == 0:
        return label
    least_gap = np.inf
    for j in range(int(state[K])):
        least_gap = minimum(_largest_gap(state, j), least_gap)
    scale = scale_for(least_gap)
    if not is_trusted(add_term(0.0, least_gap * scale, state[POWER])):
        # Powers in the hundreds underflow even from 1/2, so the gap is brought to 1 itself.
        scale = minimum(1 / least_gap, _LARGEST_SCALE)
    return _lowest_score(state, scale)[0]


@inline
def _nearest(state: Array) -> tuple[int, float]:
    """The nearest center, as `nearest.py` defines it, and the row's cost there, which is not rescaled."""
    label, cost = _lowest_score(state, 1.0)
    if not is_trusted(cost):
        label = _nearest_rescaled(state, label)
    return label, cost


@inline
def _find_stranded(state: Array, cost: float) -> int:
    """A center to move onto this row, or -1. The row must be about the worst served of late."""
    lanes = int(state[LANES])
    state[WATCHED] += 1
    if state[WATCHED] <= _WATCH:
        state[WORST] = maximum(cost, state[WORST])
        return -1
    is_badly_served = cost > _NEARLY_WORST * state[WORST]
    if is_badly_served or state[WATCHED] == 2 * _WATCH:
        state[WATCHED] = 0
        state[WORST] = 0
    if not is_badly_served:
        return -1
    patience = _IDLE_PER_CENTER * state[K] + _IDLE_EXTRA
    for j in range(int(state[K])):
        wins = state[HEADER + j]
        idle = state[ROWS_SEEN] - state[HEADER + lanes + j]
        if wins < PROVEN and idle > patience * (1 + wins):
            return j
    return -1


@inline
def _count_win(state: Array, label: int, cost: float) -> int:
    """Credit the row to its center, or to a stranded one that is first moved onto it. Return which."""
    lanes, first, step = _layout(state)
    stranded = _find_stranded(state, cost)
    if stranded >= 0:
        for line in range(first, first + int(state[FEATURES]) * step, step):
            x = state[line + 2 * lanes]
            state[line + stranded] = x if x == x else state[line + label]
            state[line + lanes + stranded] = 0
        label = stranded
    state[HEADER + label] += 1
    state[HEADER + lanes + label] = state[ROWS_SEEN]
    if state[HEADER + label] == PROVEN:
        state[UNPROVEN] -= 1
    return label


@inline
def _move_center(state: Array, label: int, weight: float, numbers: Array, count: int) -> float:
    """Move a center toward the row in hand. Return the share of the way that its last feature went."""
    lanes, first, step = _layout(state)
    rate = state[RATE]
    is_running_mean = rate == RUNNING_MEAN
    if weight != 1 and not is_running_mean:
        rate = 1 - (1 - rate) ** weight
    share = rate
    # A whole vector is stored, since the next row's load would wait on a single value.
    span = label & -SPAN
    is_own_lane = lane_numbers(SPAN) == (label & (SPAN - 1))
    for place in range(count):
        feature = int(numbers[place]) if len(numbers) else place
        line = first + feature * step
        x = state[np.uint64(line + 2 * lanes)]
        if x == x:
            seen = np.uint64(line + lanes + label)
            state[seen] += weight
            share = weight / state[seen] if is_running_mean else rate
            old = load(state, line + span, SPAN)
            new = (x - old) * share + old if share != 1 else fill(x, SPAN)
            store(state, line + span, where(is_own_lane, new, old))
    return share


@inline
def _step(state: Array, weight: float, numbers: Array, count: int) -> int:
    """Label the row in hand and, with a positive weight, learn its `count` features.

    Those are the features in `numbers` or, if that is empty, the first `count`.
    """
    label, cost = _nearest(state)
    if not weight > 0 or not count:
        return label
    state[ROWS_SEEN] += 1
    if state[UNPROVEN]:
        label = _count_win(state, label, cost)
    share = _move_center(state, label, weight, numbers, count)
    state[EXCESS] += weight * (cost * (1 - share) - state[USUAL])
    state[SURPRISE] = maximum(state[EXCESS], state[SURPRISE])
    return label


@_atomic
def step_packed(state: Array, values: bytes, weight: float) -> int:
    """One row that has every feature, in order. Returns -1, changing nothing, for a bad value."""
    lanes, first, step = _layout(state)
    count = len(values) // _PACKED_BYTES
    for f in range(count):
        x = packed_item(values, f)
        if abs(x) > LIMIT:
            return -1
        state[np.uint64(first + f * step + 2 * lanes)] = x
    return _step(state, weight, state[:0], count)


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
