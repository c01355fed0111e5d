"""The definition of the nearest center, which every faster path must agree with.

1. A center's score is a float64 sum with one term for each column, in column order and rounded at
   each step: `add_term`. For a tile of rows, PLAIN_SQUARES or ABSOLUTES stands for its power.
2. The lowest score wins, and the lowest-numbered center wins a tie: `keep_nearer`.
3. The lowest score must lie well inside float64's range: `is_trusted`. If it does not, and the row
   is not equal to that center, the gaps are multiplied by `scale_for` and summed again.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .cpu import TILE_ROWS
from .distance_kinds import ABSOLUTES, PLAIN_SQUARES, DistanceKind
from .jit import inline, kernel
from .layout import Tile, fill_tile
from .reach import LIMIT
from .simd.memory import item, load, store
from .simd.pairs import add_gap, is_squared, score_tile
from .simd.vector import (
    bits,
    fill,
    first_bit,
    lane_numbers,
    magnitude,
    maximum,
    minimum,
    raised,
    reinterpret,
    root,
    where,
)

# A term that underflows is below 1e-307, which is far below the last digit of a sum above this.
SMALLEST_TRUSTED = 1e-270
LARGEST_TRUSTED = 1e300  # a rival that overflowed is, beyond doubt, farther than this
LARGEST_SCALE = 2.0**1023  # the largest power of two in float64
TIE = 1 + 2.0**-33  # float64 sums of up to 2^17 terms differ by less than this, in any order

FRACTION_BITS = 52  # of a float64, below its exponent field
_BIAS = 1023  # the exponent field of 1.0


class Leaders(NamedTuple):
    """For each row, the nearest centers so far, in order."""

    centers: Array  # int32
    costs: Array  # float64, and infinite at first


class Ranking(NamedTuple):
    """Each is (rows, m), with the nearest first."""

    labels: Array  # int32
    lengths: Array  # in the embedding; NaN where one is too long or too short to have been seen


@inline
def add_term(score: Array, gap: Array, power: float) -> Array:
    """Add |gap|^power to a score. Both are scalars, or both are vectors."""
    if power == 2:
        return add_gap(PLAIN_SQUARES, score, gap)
    if power == 1:
        return add_gap(ABSOLUTES, score, gap)
    if power == 3:
        return add_gap(ABSOLUTES, score, gap * gap * gap)
    return score + raised(magnitude(gap), power)


@inline
def keep_nearer(score: Array, j: int, best: Array, nearest: Array) -> tuple[Array, Array]:
    """The lowest score and its center, after center j. Centers come in order, so a tie keeps the first."""
    return minimum(score, best), where(score < best, j, nearest)


@inline
def is_trusted(best: Array) -> Array:
    """Whether the lowest score is safe from underflow and overflow. NaN is not."""
    return (SMALLEST_TRUSTED < best) & (best < LARGEST_TRUSTED)  # noqa: SIM300 (vectors have no `>`)


@inline
def scale_for(least_gap: Array) -> Array:
    """The power of two that brings `least_gap` into [1/2, 1), or the closest that is a normal float.

    `least_gap` is the least, over the centers, of a row's largest gap in any column. Scaled, the
    lowest score is then between 2^-power and the number of columns.
    """
    field = reinterpret(least_gap, np.int64) >> FRACTION_BITS
    opposite = maximum(2 * _BIAS - 1 - field, 1)
    return reinterpret(opposite << FRACTION_BITS, np.float64)


@inline
def _are_equal(X: Array, i: int, centers: Array, j: int) -> bool:
    d = X.shape[1]
    for f in range(d):  # noqa: SIM110 (kernels have no generators)
        if item(X, i * d + f) != centers[j, f]:
            return False
    return True


@kernel
def label_exactly(
    kind: DistanceKind,
    X: Array,
    picks: Array,
    start: int,
    stop: int,
    centers: Array,
    tile: Tile,
    labels: Array,
) -> int:
    """Label the picked rows. Those that need rescaling, or are not finite, get -1 and are counted."""
    untrusted = 0
    for at in range(start, stop, TILE_ROWS):
        fill_tile(X, picks, at, stop, tile)
        best = fill(np.inf, TILE_ROWS)
        nearest = fill(0.0, TILE_ROWS)
        j = np.intp(0)
        while j < len(centers):
            for score in score_tile(kind, tile.values, centers, j, None):
                best, nearest = keep_nearer(score, j, best, nearest)
                j += 1
        trusted = bits(is_trusted(best))
        store(tile.values, 0, nearest)
        for lane in range(minimum(stop - at, TILE_ROWS)):
            i = tile.rows[lane]
            j = int(tile.values[0, lane])
            labels[i] = j
            if not (trusted >> lane) & 1 and not _are_equal(X, i, centers, j):
                labels[i] = -1
                untrusted += 1
    return untrusted


@inline
def _least_gaps(values: Array, centers: Array) -> Array:
    """What `scale_for` takes, for each row of a tile."""
    least_gaps = fill(np.inf, TILE_ROWS)
    for j in range(len(centers)):
        largest = fill(0.0, TILE_ROWS)
        for f in range(centers.shape[1]):
            gap = load(values, f * TILE_ROWS, TILE_ROWS) - centers[j, f]
            largest = maximum(magnitude(gap), largest)
        least_gaps = minimum(largest, least_gaps)
    return least_gaps


@kernel
def label_rescaled(
    kind: DistanceKind,
    X: Array,
    picks: Array,
    start: int,
    stop: int,
    centers: Array,
    tile: Tile,
    labels: Array,
) -> int:
    """Label the picked rows, each at its own scale. This is for those that `label_exactly` left.

    A row gets -1, and is counted, if it has a value that is not finite or is past LIMIT, or if no
    center gives it a finite score.
    """
    values = tile.values
    d = X.shape[1]
    refused = 0
    for at in range(start, stop, TILE_ROWS):
        fill_tile(X, picks, at, stop, tile)
        scales = scale_for(_least_gaps(values, centers))
        best = fill(np.inf, TILE_ROWS)
        nearest = fill(-1.0, TILE_ROWS)
        for j in range(len(centers)):
            score = fill(0.0, TILE_ROWS)
            for f in range(d):
                gap = load(values, f * TILE_ROWS, TILE_ROWS) - centers[j, f]
                score = add_gap(kind, score, gap * scales)
            best, nearest = keep_nearer(score, j, best, nearest)
        for f in range(d):
            is_allowed = magnitude(load(values, f * TILE_ROWS, TILE_ROWS)) <= LIMIT
            nearest = where(is_allowed, nearest, -1)
        store(values, 0, nearest)
        for lane in range(minimum(stop - at, TILE_ROWS)):
            label = int(values[0, lane])
            labels[tile.rows[lane]] = label
            refused += label < 0
    return refused


@inline
def insert_leader(i: int, center: int, cost: float, spare: int, leaders: Leaders) -> None:
    """A center takes its place among row i's leaders, behind any equals.

    The leader at the place `spare` drops out: it is the last, or else no center has reached it yet.
    """
    centers, costs = leaders
    one = np.uint64(1)
    place = np.uint64(spare)
    while place and cost < costs[i, place - one]:
        costs[i, place] = costs[i, place - one]
        centers[i, place] = centers[i, place - one]
        place -= one
    costs[i, place] = cost
    centers[i, place] = center


@inline
def is_order_sure(i: int, costs: Array) -> bool:
    """Whether each of row i's leaders is nearer than the next, in whatever order their terms are summed."""
    is_sure = True
    for place in range(costs.shape[1] - 1):
        is_sure &= costs[i, place] * TIE + SMALLEST_TRUSTED < costs[i, place + 1]
    return is_sure


@kernel
def rank_exactly(
    kind: DistanceKind, X: Array, picks: Array, centers: Array, tile: Tile, leaders: Leaders
) -> None:
    """Find the leaders of the picked rows. The caller must see that their costs are trusted."""
    values = tile.values
    score_line = X.shape[1]
    bar_line = score_line + 1  # each row's last cost
    last = leaders.costs.shape[1] - 1
    for at in range(0, len(picks), TILE_ROWS):
        fill_tile(X, picks, at, len(picks), tile)
        is_valid = lane_numbers(TILE_ROWS) < len(picks) - at
        store(values, bar_line * TILE_ROWS, where(is_valid, fill(np.inf, TILE_ROWS), 0))
        j = np.intp(0)
        while j < len(centers):
            for score in score_tile(kind, values, centers, j, None):
                lanes = bits(score < load(values, bar_line * TILE_ROWS, TILE_ROWS))
                store(values, score_line * TILE_ROWS, score)
                while lanes and j < len(centers):
                    lane = first_bit(lanes)
                    insert_leader(at + lane, j, values[score_line, lane], last, leaders)
                    values[bar_line, lane] = leaders.costs[at + lane, last]
                    lanes &= lanes - 1
                j += 1


@kernel
def record_leaders(
    kind: DistanceKind, X: Array, picks: Array, centers: Array, scale: float, leaders: Leaders, out: Ranking
) -> None:
    """Write the picked rows of `out`, from costs that were found with all the values times `scale`.

    A cost that is too small to trust is still right if the row is equal to that center.
    """
    unit = 1 / scale
    for place in range(len(picks)):
        i = np.uint32(picks[place])
        for rank in range(out.labels.shape[1]):
            j = leaders.centers[place, rank]
            cost = leaders.costs[place, rank]
            length = (root(cost) if is_squared(kind) else cost) * unit
            if not is_trusted(cost):
                length = 0 if cost == 0 and _are_equal(X, i, centers, j) else np.nan
            out.labels[i, rank] = j
            out.lengths[i, rank] = length
