"""The float32 screen: rows across the lanes, with a pair of bounds carried for each row.

Lengths here are in the frame, where the data is shifted and scaled. A row whose bounds
cannot prove its label is handed back to be labeled exactly.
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

Leaders = tuple[Array, Array, Array]
UP, DOWN = 1 + 2.0**-21, 1 - 2.0**-21  # cover the rounding of a few float32 steps on a bound
FLOOR = 2.0**-100  # covers all that underflow can lose from a sum
CEILING = 2.0**100  # squared lengths below this cannot overflow in any score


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

    points: Array  # (k, d) float32; times -2 for the kind of products
    starts: Array  # their squared lengths or zeros, then infinities up to a whole block
    error: float  # `rounding(d)`


class Bounds(NamedTuple):
    """For each row, padded by a tile. `upper` and `lower` are empty when none are kept."""

    labels: Array
    upper: Array  # on the distance to its own center
    lower: Array  # on the distance to any other


@inline
def _enclose(kind: DistanceKind, best: Array, second: Array, length: Array, e: float) -> tuple[Array, Array]:
    """Bound the true distances from two scores and the row's own length under the kind.

    A center at distance r has |c| <= |x| + r, so the error depends on the row alone, and a far
    center loosens nothing. Products err by e (|x| + |c|)^2 <= e (4.5|x|^2 + 9r^2) in r^2, and
    differences by e (2|x| + 2r) in r.
    """
    if is_product(kind):
        slack = length * (4.5 * e) + FLOOR
        upper = root((best + length + slack) * (1 / (1 - 9 * e)))
        return upper, root(maximum(second + length - slack, 0) * (1 - 9 * e))
    if is_squared(kind):
        best, second, length = root(best), root(second), root(length)
    slack = length * (2 * e) + FLOOR**0.5
    return (best + slack) * (1 / (1 - 2 * e)), (second - slack) * (1 - 2 * e)


@inline
def rank(score: Array, j: int, leaders: Leaders, _: None) -> Leaders:
    """The lowest score, the next, and the center of the lowest, after one more center."""
    best, second, nearest = leaders
    return minimum(score, best), minimum(maximum(score, best), second), where(score < best, j, nearest)


@inline
def record(
    found: Leaders, sure: Array, valid: int, tile: Tile, bounds: Bounds, doubts: Array, count: int
) -> int:
    """Store the labels and bounds of a tile's `valid` rows. Append those not `sure` to `doubts`."""
    (labels, uppers, lowers), (values, rows, _, _) = bounds, tile
    nearest, upper, lower = found[0], where(sure, found[1], np.inf), where(sure, found[2], 0)
    doubted = ~bits(sure) & (1 << valid) - 1
    while doubted:
        doubts[count] = rows[first_bit(doubted)]
        count += 1
        doubted &= doubted - 1
    if rows[TILE_ROWS - 1] - rows[0] == valid - 1 == TILE_ROWS - 1:  # picks rise, so these are consecutive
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
    values, d, count = tile.values, X.shape[1], 0
    start, stop = span
    for at in range(start, stop, TILE_ROWS):
        fill_tile(X, picks, at, stop, tile)
        fetch_ahead(X, picks, at, stop)
        even = odd = fill(np.float32(0), TILE_ROWS)
        for f in range(d):  # two totals in turn hide the latency of the sum
            even, odd = odd, add_gap(kind, even, load(values, f * TILE_ROWS, TILE_ROWS))
        length, far = even + odd, fill(np.float32(np.inf), TILE_ROWS)
        leaders = far, far, fill(np.int32(0), TILE_ROWS)
        for j in range(0, len(targets.points), POINTS_AT_ONCE):
            leaders = fold(
                rank, score_tile(kind, values, targets.points, j, targets.starts), j, leaders, None
            )
        upper, lower = _enclose(kind, leaders[0], leaders[1], length, targets.error)
        sure = (upper < lower) & (length < CEILING)
        count = record(
            (leaders[2], upper, lower), sure, minimum(stop - at, TILE_ROWS), tile, bounds, doubts, count
        )
    return count


@inline
def _length(kind: DistanceKind, a: Array, i: int, b: Array, j: int, scale: float) -> float:
    cost = pair_cost(kind, a, i, b, j, scale)
    return root(cost) if is_squared(kind) else cost


@kernel
def describe_moves(
    kind: DistanceKind, old: Array, new: Array, scale: float, with_gaps: bool, moves: Array
) -> None:
    """Fill the table that `loosen_bounds` reads, rounded outward. Gaps take k^2 distances."""
    most = next_most = 0.0
    for a in range(len(new)):
        moves[a, 0] = _length(kind, new, a, old, a, scale) * UP
        most, next_most = maximum(most, moves[a, 0]), maximum(minimum(most, moves[a, 0]), next_most)
    for a in range(len(new)):
        share, least_gap = (0.0, np.inf) if with_gaps else (1.0, 0.0)
        for j in range(len(new) if with_gaps else 0):
            if j != a:
                gap = _length(kind, new, a, new, j, scale)
                share, least_gap = (
                    maximum(moves[j, 0] / (gap + moves[j, 0]), share),
                    minimum(gap, least_gap),
                )
        moves[a, 1] = next_most if moves[a, 0] == most else most
        moves[a, 2], moves[a, 3] = share * UP, least_gap * DOWN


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
        own, farthest, share, gap = gather_four(moves, labels, at, 0, TILE_ROWS)
        upper, lower = (load(uppers, at, TILE_ROWS) + own) * UP, load(lowers, at, TILE_ROWS)
        lower = maximum(gap - upper, lower - minimum(share * (upper + lower), farthest))
        lower = maximum(lower, 0) * DOWN
        store(uppers, at, upper)
        store(lowers, at, lower)
        count = append_lanes(
            picks, count, ~bits(upper < lower) & (1 << minimum(stop - at, TILE_ROWS)) - 1, at
        )
    return count
