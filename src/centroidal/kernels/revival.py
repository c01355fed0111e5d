"""Finding the centers that a random start has stranded, and moving them to the rows.

A stranded center is first put on a badly served row, which finds a cluster that has no center. In
many columns that can fail: most of a row is noise, so a mean of rows is nearer to all the others
than any one row is. A center that is stranded again therefore splits a crowded cluster, by
starting from that cluster's own center (Linde, Buzo and Gray 1980).
"""

import numpy as np

from ..arrays import Array
from .jit import inline, seldom
from .nearest import LARGEST_SCALE, add_term
from .online_state import (
    FEATURES,
    LAST_WIN,
    POWER,
    RATE,
    REVIVED,
    ROWS_SEEN,
    RUNNING_MEAN,
    UNPROVEN,
    WATCHED,
    WINS,
    WORST,
    K,
    largest_gap,
    layout,
    record_at,
)
from .simd.vector import maximum, minimum, raised, root

_PROVEN = 8  # rows that a center must win before it is no longer called stranded
_WATCH = 10  # rows that are watched for the worst cost, and then tried against it
_NEARLY_WORST = 0.7  # a row at this share of the worst cost is badly served; it need not set a record
# A center with a fair share wins one row in k, and so idles for 5k rows with a chance of about e^-5.
# The further rows make that rarer still where k is small.
_IDLE_PER_CENTER = 5
_IDLE_EXTRA = 10
# The rows that each half of a split counts as having seen. With 10 or fewer, one half of a cluster of
# hundreds of columns often starves. With the whole cluster's rows, the halves are slow to part.
_SPLIT_ROWS = 16
QUICK_RATE = 0.5  # from here on, a center moves at least as far as a running mean of its rows would
_ON_ITS_WAY = 0.1  # a center has not arrived while its start is worth this share of a row's gap


@inline
def _distance(score: float, scale: float, power: float) -> float:
    """In the rows' own units, where a score would overflow or underflow. It is always finite."""
    scaled = root(score) if power == 2 else raised(score, 1 / power)
    return minimum(scaled / scale, LARGEST_SCALE)


@inline
def _patience(state: Array) -> float:
    """The rows for which a center that has never won may idle."""
    return _IDLE_PER_CENTER * state[K] + _IDLE_EXTRA


@inline
def find_stranded(state: Array, score: float, scale: float) -> int:
    """A center to revive with the row in hand, or -1. The row must be about the worst served of late."""
    distance = _distance(score, scale, state[POWER])
    state[WATCHED] += 1
    if state[WATCHED] <= _WATCH:
        state[WORST] = maximum(distance, state[WORST])
        return -1
    is_badly_served = add_term(0.0, distance / state[WORST], state[POWER]) > _NEARLY_WORST
    if is_badly_served or state[WATCHED] == 2 * _WATCH:
        state[WATCHED] = 0
        state[WORST] = 0
    if not is_badly_served:
        return -1
    patience = _patience(state)
    for j in range(int(state[K])):
        wins = state[record_at(state, WINS, j)]
        idle = state[ROWS_SEEN] - state[record_at(state, LAST_WIN, j)]
        if wins < _PROVEN and idle > patience * (1 + wins):
            return j
    return -1


@inline
def is_waiting(state: Array, j: int) -> bool:
    """Whether center j is to stay near the row that it was put on, until the others have had their turn.

    Were it to average its rows at once, it would settle between clusters, and hide which of them has
    no center. Its wins prove nothing yet, and add nothing to the weight that it has seen.
    """
    is_first_round = state[ROWS_SEEN] <= _patience(state) + 2 * _WATCH * state[K]
    return is_first_round and 0 <= state[RATE] < QUICK_RATE and state[record_at(state, REVIVED, j)] != 0


@inline
def note_win(state: Array, j: int, counts: bool) -> None:
    state[record_at(state, LAST_WIN, j)] = state[ROWS_SEEN]
    if counts:
        wins = record_at(state, WINS, j)
        state[wins] += 1
        if state[wins] == _PROVEN:
            state[UNPROVEN] -= 1


@inline
def _share_of_start(state: Array, j: int) -> float:
    """How much of center j is still its random start, in the feature that it has seen most."""
    if state[RATE] == RUNNING_MEAN or state[record_at(state, REVIVED, j)]:
        return 0.0
    lanes, first, step = layout(state)
    seen = 0.0
    for line in range(first, first + int(state[FEATURES]) * step, step):
        seen = maximum(state[np.uint64(line + lanes + j)], seen)
    return raised(1 - state[RATE], seen)


@inline
def _void_early_wins(state: Array, stranded: int, nearest: int) -> None:
    """A center that is still on its way to the rows won only for want of a rival, and now gets one.

    The starts are all drawn alike, so the stranded center shows how far off they were.
    """
    start_gap = largest_gap(state, stranded)
    row_gap = largest_gap(state, nearest)
    for j in range(int(state[K])):
        wins = record_at(state, WINS, j)
        if state[wins] and _share_of_start(state, j) * start_gap > _ON_ITS_WAY * row_gap:
            state[UNPROVEN] += state[wins] >= _PROVEN
            state[wins] = 0


@inline
def _put_on_row(state: Array, stranded: int, nearest: int) -> None:
    lanes, first, step = layout(state)
    for line in range(first, first + int(state[FEATURES]) * step, step):
        x = state[line + 2 * lanes]
        state[line + stranded] = x if x == x else state[line + nearest]
        state[line + lanes + stranded] = 0


@inline
def _split(state: Array, stranded: int, nearest: int, weight: float) -> None:
    """Make the two centers twins. Learning the row in hand then parts them."""
    lanes, first, step = layout(state)
    for line in range(first, first + int(state[FEATURES]) * step, step):
        seen = minimum(state[line + lanes + nearest], _SPLIT_ROWS * weight)
        state[line + stranded] = state[line + nearest]
        state[line + lanes + stranded] = seen
        state[line + lanes + nearest] = seen


@seldom
def revive(state: Array, stranded: int, nearest: int, weight: float) -> None:
    """Move a stranded center to where it can take the row in hand from the nearest."""
    revived = record_at(state, REVIVED, stranded)
    is_crowded = state[record_at(state, WINS, nearest)] * state[K] >= state[ROWS_SEEN]
    _void_early_wins(state, stranded, nearest)
    if state[revived] and is_crowded:
        _split(state, stranded, nearest, weight)
    else:
        _put_on_row(state, stranded, nearest)
    state[revived] = 1
