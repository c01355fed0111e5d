"""The state of sequential k-means, and the nearest center to the row in hand.

A call must cost well under a microsecond, so the whole state is one float64 array:

- the header;
- three *records*, each with a number for every center;
- a *line* for each feature: its coordinate in every center, the weight that each of those has
  seen, and its value in the row in hand.

Each list of centers is padded to LANES places.
"""

import numpy as np

from ..arrays import Array
from .cpu import SPAN
from .jit import inline, seldom
from .nearest import LARGEST_SCALE, add_term, is_trusted, keep_nearer, scale_for
from .simd.memory import load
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
WORST = 8  # the greatest distance in that watch
COST_SCALE = 9  # the factor on every length in the next three, or 0 if they are not kept
USUAL = 10  # the squared distance expected of a row
EXCESS = 11  # the weighted sum of what rows have cost beyond that
SURPRISE = 12  # the most that EXCESS has been
HEADER = 16  # its length, in whole spans

# The records.
WINS = 0  # the rows that a center has won
LAST_WIN = 1  # ROWS_SEEN when it last won one
REVIVED = 2  # 1 once it has been moved from its random start
RECORDS = 3

RUNNING_MEAN = -1  # as the RATE: each center stays the mean of its rows


@inline
def layout(state: Array) -> tuple[int, int, int]:
    """The centers in whole spans, the first feature's line, and the length of a line."""
    lanes = int(state[LANES])
    return lanes, HEADER + RECORDS * lanes, 2 * lanes + SPAN


@inline
def record_at(state: Array, record: int, j: int) -> np.uint64:
    """The place of center j in a record."""
    return np.uint64(HEADER + record * int(state[LANES]) + j)


@inline
def _lowest_score(state: Array, scale: float) -> tuple[int, float]:
    """The center of lowest score for the row in hand, and that score. NaN cells are left out."""
    lanes, first, step = layout(state)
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
def largest_gap(state: Array, j: int) -> float:
    """Between the row in hand and center j, in any feature. `maximum` drops the NaN cells."""
    lanes, first, step = layout(state)
    largest = 0.0
    for line in range(first, first + int(state[FEATURES]) * step, step):
        gap = state[np.uint64(line + j)] - state[np.uint64(line + 2 * lanes)]
        largest = maximum(magnitude(gap), largest)
    return largest


@seldom
def _nearest_rescaled(state: Array, label: int) -> tuple[int, float, float]:
    """`find_nearest`, where the score of the center at `label` cannot be trusted."""
    if largest_gap(state, label) == 0:
        return label, 0.0, 1.0
    least_gap = np.inf
    for j in range(int(state[K])):
        least_gap = minimum(largest_gap(state, j), least_gap)
    scale = scale_for(least_gap)
    if not is_trusted(add_term(0.0, least_gap * scale, state[POWER])):
        # Powers in the hundreds underflow even from 1/2, so the gap is brought to 1 itself.
        scale = minimum(1 / least_gap, LARGEST_SCALE)
    label, score = _lowest_score(state, scale)
    return label, score, scale


@inline
def find_nearest(state: Array) -> tuple[int, float, float]:
    """The nearest center, as `nearest.py` defines it; its score; and the factor on that score's lengths."""
    label, score = _lowest_score(state, 1.0)
    if is_trusted(score):
        return label, score, 1.0
    return _nearest_rescaled(state, label)
