"""The float32 screen: rows across the lanes, with a pair of bounds carried for each row.

Lengths here are in the frame, where the data is shifted and scaled. A row whose bounds
cannot prove its label is handed back to be labeled exactly.

The pair are Hamerly's bounds (Hamerly 2010): an upper one on the distance to the row's own center,
and a lower one on the distance to any other. While the first is the less, the row is not scored.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .costs import pair_cost
from .cpu import POINTS_AT_ONCE, TILE_ROWS
from .distance_kinds import DistanceKind
from .jit import inline, kernel
from .layout import Tile, fetch_ahead, fill_tile
from .simd.memory import append_lanes, gather_four, load, store
from .simd.pairs import add_gap, fold, is_product, is_squared, score_tile
from .simd.vector import bits, fill, first_bit, maximum, minimum, root, where

Leaders = tuple[Array, Array, Array]  # for each lane: the lowest score, the next, and the lowest's center

# These cover the rounding of a few float32 steps on a bound.
UP = 1 + 2.0**-21
DOWN = 1 - 2.0**-21
FLOOR = 2.0**-100  # covers all that underflow can lose from a sum
CEILING = 2.0**100  # squared lengths below this cannot overflow in any score
_OWN_MOVE, _OTHERS_MOVE, _SHARE, _LEAST_GAP = range(4)  # the columns of a table of moves


def rounding(d: int) -> float:
    """The relative error `e` of a float32 score over d columns.

    With u = 2^-24, placing a point in the frame moves it by at most 2u of its length, which
    changes a squared distance by 4u (|x| + |c|)^2. The d products and the two norms add at most
    (d + 4)u of the same. Eight more u, and a tenth of the whole, cover second-order terms, the
    arithmetic on the bounds, and the float64 definition's own rounding, while d is below 2^17.
    """
    return 1.1 * (d + 16) * 2.0**-24


class Targets(NamedTuple):
    """The centers, as the screen reads them."""

    points: Array  # (k, d) float32; times -2 for PRODUCTS
    starts: Array  # their squared lengths or zeros, then infinities up to a multiple of POINTS_AT_ONCE
    error: float  # `rounding(d)`


class Bounds(NamedTuple):
    """For each row, padded by a tile. `upper` and `lower` are empty when none are kept."""

    labels: Array
    upper: Array  # on the distance to its own center
    lower: Array  # on the distance to any other


@inline
def _enclose(kind: DistanceKind, best: Array, second: Array, length: Array, e: float) -> tuple[Array, Array]:
    """Bound the true distances from two scores and the row's own score against the origin, its `length`.

    A center at distance r has |c| <= |x| + r, so the error depends on the row alone, and a far
    center loosens nothing. Products err by e (|x| + |c|)^2 <= e (4.5|x|^2 + 9r^2) in r^2, and
    differences by e (2|x| + 2r) in r.
    """
    if is_product(kind):
        slack = length * (4.5 * e) + FLOOR
        upper = root((best + length + slack) * (1 / (1 - 9 * e)))
        lower = root(maximum(second + length - slack, 0) * (1 - 9 * e))
        return upper, lower
    if is_squared(kind):
        best = root(best)
        second = root(second)
        length = root(length)
    slack = length * (2 * e) + FLOOR**0.5
    upper = (best + slack) * (1 / (1 - 2 * e))
    lower = (second - slack) * (1 - 2 * e)
    return upper, lower


@inline
def rank(score: Array, j: int, leaders: Leaders, _: None) -> Leaders:
    """The leaders after one more center."""
    best, second, nearest = leaders
    new_best = minimum(score, best)
    new_second = minimum(maximum(score, best), second)
    return new_best, new_second, where(score < best, j, nearest)


@inline
def record(
    found: tuple[Array, Array, Array],
    sure: Array,
    valid: int,
    tile: Tile,
    bounds: Bounds,
    doubts: Array,
    count: int,
) -> int:
    """Store what was `found` for a tile's `valid` rows: their labels, upper bounds and lower bounds.

    Append those not `sure` to the `count` rows in `doubts`, and return the new count.
    """
    labels, uppers, lowers = bounds
    values = tile.values
    rows = tile.rows
    nearest = found[0]
    upper = where(sure, found[1], np.inf)
    lower = where(sure, found[2], 0)
    doubted = ~bits(sure) & ((1 << valid) - 1)
    while doubted:
        doubts[count] = rows[first_bit(doubted)]
        count += 1
        doubted &= doubted - 1
    # Picks rise, so the rows are consecutive if the first and the last lie this close.
    if valid == TILE_ROWS and rows[TILE_ROWS - 1] - rows[0] == TILE_ROWS - 1:
        store(labels, rows[0], nearest)
        if len(uppers):
            store(uppers, rows[0], upper)
            store(lowers, rows[0], lower)
        return count
    store(values, 0, nearest)
    store(values, TILE_ROWS, upper)
    store(values, 2 * TILE_ROWS, lower)
    for lane in range(valid):
        i = np.uint32(rows[lane])
        labels[i] = values[0, lane]
        if len(uppers):
            uppers[i] = values[1, lane]
            lowers[i] = values[2, lane]
    return count


@kernel
def screen_rows(
    kind: DistanceKind,
    X: Array,
    picks: Array,
    span: tuple[int, int],
    targets: Targets,
    tile: Tile,
    bounds: Bounds,
    doubts: Array,
) -> int:
    """Label the picked rows. Write those in doubt to `doubts`, and return their number."""
    values = tile.values
    start, stop = span
    count: int = np.intp(0)
    for at in range(start, stop, TILE_ROWS):
        fill_tile(X, picks, at, stop, tile)
        fetch_ahead(X, picks, at, stop)

        even = odd = fill(np.float32(0), TILE_ROWS)  # two totals in turn hide the latency of the sum
        for f in range(X.shape[1]):
            even, odd = odd, add_gap(kind, even, load(values, f * TILE_ROWS, TILE_ROWS))
        length = even + odd

        far = fill(np.float32(np.inf), TILE_ROWS)
        leaders = far, far, fill(np.int32(0), TILE_ROWS)
        for j in range(0, len(targets.points), POINTS_AT_ONCE):
            scores = score_tile(kind, values, targets.points, j, targets.starts)
            leaders = fold(rank, scores, j, leaders, None)
        best, second, nearest = leaders

        upper, lower = _enclose(kind, best, second, length, targets.error)
        sure = (upper < lower) & (length < CEILING)
        valid = minimum(stop - at, TILE_ROWS)
        count = record((nearest, upper, lower), sure, valid, tile, bounds, doubts, count)
    return count


@inline
def _distance(kind: DistanceKind, a: Array, i: int, b: Array, j: int, scale: float) -> float:
    cost = pair_cost(kind, a, i, b, j, scale)
    return root(cost) if is_squared(kind) else cost


@kernel
def describe_moves(
    kind: DistanceKind, old: Array, new: Array, scale: float, with_gaps: bool, moves: Array
) -> None:
    """Fill the table that `loosen_bounds` reads, rounded outward. Gaps take k^2 distances."""
    k = len(new)
    longest = next_longest = 0.0
    for a in range(k):
        moves[a, _OWN_MOVE] = _distance(kind, new, a, old, a, scale) * UP
        move = moves[a, _OWN_MOVE]  # as rounded to float32
        next_longest = maximum(minimum(longest, move), next_longest)
        longest = maximum(longest, move)
    for a in range(k):
        if with_gaps:
            share = 0.0
            least_gap = np.inf
            for j in range(k):
                if j != a:
                    gap = _distance(kind, new, a, new, j, scale)
                    move = moves[j, _OWN_MOVE]
                    share = maximum(move / (gap + move), share)
                    least_gap = minimum(gap, least_gap)
        else:  # these hold whatever the gaps are
            share = 1.0
            least_gap = 0.0
        moves[a, _OTHERS_MOVE] = next_longest if moves[a, _OWN_MOVE] == longest else longest
        moves[a, _SHARE] = share * UP
        moves[a, _LEAST_GAP] = least_gap * DOWN


@kernel
def loosen_bounds(bounds: Bounds, moves: Array, start: int, stop: int, picks: Array) -> int:
    """Carry the bounds over a move of the centers, and pick the rows that they no longer settle.

    `start` is a multiple of TILE_ROWS. For each center a, `moves` (k, 4) holds how far it moved;
    the farthest that another moved; the largest share m_j / (g_j + m_j), where center j moved
    m_j and now lies g_j from a; and the least g_j.

    Center j is now at least max(l - m_j, g_j - u) from a row with bounds l and u. The mean of
    those two, weighted by g_j and m_j, is l - (u + l) m_j / (g_j + m_j): far centers count little.
    """
    labels, uppers, lowers = bounds
    count = 0
    for at in range(start, stop, TILE_ROWS):
        own_move, others_move, share, least_gap = gather_four(moves, labels, at, 0, TILE_ROWS)
        upper = (load(uppers, at, TILE_ROWS) + own_move) * UP
        lower = load(lowers, at, TILE_ROWS)
        lower = lower - minimum(share * (upper + lower), others_move)
        lower = maximum(least_gap - upper, lower)
        lower = maximum(lower, 0) * DOWN
        store(uppers, at, upper)
        store(lowers, at, lower)
        valid_lanes = (1 << minimum(stop - at, TILE_ROWS)) - 1
        count = append_lanes(picks, count, ~bits(upper < lower) & valid_lanes, at)
    return count
