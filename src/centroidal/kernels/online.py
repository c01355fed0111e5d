"""Sequential k-means (MacQueen 1967), one row at a time, on the state of `online_state.py`.

These kernels keep the GIL, which makes each call atomic. Each call writes the whole row in hand
before it reads any, so threads that only label rows can share a state.

A *journal* keeps each center as it was before a batch first moved it. It holds the number of
features to keep, the length filled so far, the place of each center's entry (0 if it has none), and
the entries: a coordinate and its weight for each feature.
"""

import functools

import numpy as np

from ..arrays import Array
from .cpu import SPAN
from .jit import inline, kernel, seldom
from .nearest import LARGEST_SCALE
from .online_state import (
    COST_SCALE,
    EXCESS,
    FEATURES,
    RATE,
    REVIVED,
    ROWS_SEEN,
    RUNNING_MEAN,
    SURPRISE,
    UNPROVEN,
    USUAL,
    K,
    find_nearest,
    layout,
    record_at,
)
from .reach import LIMIT
from .revival import QUICK_RATE, find_stranded, is_waiting, note_win, revive
from .simd.memory import load, packed_item, store
from .simd.vector import fill, lane_numbers, maximum, minimum, where

# Places in a journal.
KEPT_FEATURES = 0
_FILLED = 1
ENTRY_PLACES = 2

_PACKED_BYTES = 8  # of a float64

_atomic = functools.partial(kernel, nogil=False)


@seldom
def _write_entry(state: Array, j: int, journal: Array) -> None:
    lanes, first, step = layout(state)
    features = int(journal[KEPT_FEATURES])
    entry = ENTRY_PLACES + int(state[K]) + int(journal[_FILLED])
    for f in range(features):
        journal[np.uint64(entry + 2 * f)] = state[np.uint64(first + f * step + j)]
        journal[np.uint64(entry + 2 * f + 1)] = state[np.uint64(first + f * step + lanes + j)]
    journal[ENTRY_PLACES + j] = entry
    journal[_FILLED] += 2 * features


@inline
def _keep_center(state: Array, j: int, journal: Array | None) -> None:
    """An empty journal, like None, keeps nothing."""
    if journal is not None and len(journal) and not journal[np.uint64(ENTRY_PLACES + j)]:
        _write_entry(state, j, journal)


@inline
def _toward(old: Array, x: float, share: float) -> Array:
    return (x - old) * share + old if share != 1 else fill(x, SPAN)


@seldom
def _compounded(rate: float, weight: float) -> float:
    """The share of the way that `weight` equal rows would move a center.

    The test of the weight keeps the compiler from working out the power ahead of time, for every row.
    """
    return 1 - (1 - rate) ** weight if weight != 1 else rate


@inline
def _move_center(
    state: Array,
    label: int,
    weight: float,
    rate: float,
    averages: bool | np.bool_,
    numbers: Array,
    count: int,
) -> float:
    """Move a center a share `rate` of the way to the row in hand.

    If it `averages`, a feature moves further where that keeps it a running mean, as it always does
    under RUNNING_MEAN, which is negative. Returns the last share that was found in that way.
    """
    lanes, first, step = layout(state)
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
            old = load(state, line + span, SPAN)
            if averages and rate * state[seen] < weight:
                share = weight / state[seen]
                new = _toward(old, x, share)
            else:
                new = _toward(old, x, rate)
            store(state, line + span, where(is_own_lane, new, old))
    return share


@inline
def _note_cost(state: Array, weight: float, score: float, scale: float) -> None:
    """Add what a row has cost beyond the usual. One too large for a float makes the surprise infinite."""
    factor = minimum(state[COST_SCALE] / scale, LARGEST_SCALE)
    state[EXCESS] += weight * (score * factor * factor - state[USUAL])
    state[SURPRISE] = maximum(state[EXCESS], state[SURPRISE])


@inline
def _step(state: Array, weight: float, numbers: Array, count: int, journal: Array | None) -> int:
    """Label the row in hand and, with a positive weight, learn its `count` features.

    Those are the features in `numbers` or, if that is empty, the first `count`.
    """
    label, score, scale = find_nearest(state)
    if not weight > 0 or not count:
        return label
    state[ROWS_SEEN] += 1
    _keep_center(state, label, journal)
    waits = False
    if state[UNPROVEN]:
        stranded = find_stranded(state, score, scale)
        if stranded >= 0:
            _keep_center(state, stranded, journal)
            revive(state, stranded, label, weight)
            label = stranded
        else:
            waits = is_waiting(state, label)
        note_win(state, label, not waits)
    rate = state[RATE]
    if rate == RUNNING_MEAN:
        share = _move_center(state, label, weight, rate, np.bool_(True), numbers, count)
        if state[COST_SCALE]:
            _note_cost(state, weight, score * (1 - share), scale)
        return label
    # A revived center starts from one noisy row, which a low rate would be slow to forget.
    averages = 0 < rate < QUICK_RATE and state[record_at(state, REVIVED, label)] != 0 and not waits
    if weight != 1:
        rate = _compounded(rate, weight)
    _move_center(state, label, 0.0 if waits else weight, rate, averages, numbers, count)
    return label


@_atomic
def step_packed(state: Array, values: bytes, weight: float) -> int:
    """One row that has every feature, in order. Returns -1, changing nothing, for a bad value."""
    lanes, first, step = layout(state)
    count = len(values) // _PACKED_BYTES
    for f in range(count):
        x = packed_item(values, f)
        if abs(x) > LIMIT:
            return -1
        state[np.uint64(first + f * step + 2 * lanes)] = x
    return _step(state, weight, state[:0], count, None)


@_atomic
def step_rows(state: Array, X: Array, numbers: Array, weights: Array, journal: Array, labels: Array) -> None:
    """Rows that have the features of these `numbers`. The others count as 0 and do not move."""
    lanes, first, step = layout(state)
    for f in range(int(state[FEATURES])):
        state[np.uint64(first + f * step + 2 * lanes)] = 0
    for i in range(len(X)):
        for place in range(len(numbers)):
            state[np.uint64(first + int(numbers[place]) * step + 2 * lanes)] = X[i, place]
        labels[i] = _step(state, weights[i], numbers, len(numbers), journal)
