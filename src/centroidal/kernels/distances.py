"""Distances from rows to points: all of them, or each row's nearest few."""

import numpy as np

from ..arrays import Array
from .cpu import TILE_ROWS
from .distance_kinds import DistanceKind
from .jit import inline, kernel
from .layout import Tile, fill_tile
from .simd.memory import store
from .simd.pairs import fold, score_tile
from .simd.vector import cast, fill, maximum, minimum, reinterpret, root

LISTED = 4  # centers that `list_nearest` gives for a row
_LAST_KEY = 2**31 - 1  # sorts after the key of any point


@kernel
def tabulate(
    kind: DistanceKind,
    X: Array,
    span: tuple[int, int],
    points: Array,
    tile: Tile,
    factor: float,
    take_root: bool,
    by_row: bool,
    out: Array,
) -> None:
    """Write the scores between rows and points, or their roots, times a positive `factor`.

    The points are in the tile's frame. `out` is (n, k) if `by_row`, and otherwise (k, n).
    """
    start, stop = span
    values = tile.values
    spare_line = X.shape[1]
    # For speed, the root is taken in a loop of 0 or 1 turns: given an `if`, LLVM would take every
    # root just in case. The factor's sign is always 1, but keeps LLVM from seeing through the loop.
    roots = take_root * np.int64(np.sign(factor))
    for at in range(start, stop, TILE_ROWS):
        fill_tile(X, tile.rows[:0], at, stop, tile)
        valid = minimum(stop - at, TILE_ROWS)
        j = 0
        while j < len(points):
            for score in score_tile(kind, values, points, j, None):
                if j >= len(points):
                    break
                value = score
                for _ in range(roots):
                    value = root(value)
                value = value * factor
                if valid == TILE_ROWS and not by_row:
                    store(out, j * out.shape[1] + at, value)
                else:
                    store(values, spare_line * TILE_ROWS, value)
                    for lane in range(valid):
                        if by_row:
                            out[at + lane, j] = values[spare_line, lane]
                        else:
                            out[j, at + lane] = values[spare_line, lane]
                j += 1


@inline
def _insert(score: Array, j: int, lowest: tuple[Array, ...], sizes: tuple[int, int]) -> tuple[Array, ...]:
    """The four lowest keys, in order, after point j. Each line below is a compare-and-swap."""
    first, second, third, fourth = lowest
    number_mask, count = sizes
    score_bits = reinterpret(cast(score, np.float32), np.int32) & ~number_mask
    key = score_bits | (j if j < count else _LAST_KEY)
    first, key = minimum(key, first), maximum(key, first)
    second, key = minimum(key, second), maximum(key, second)
    third, key = minimum(key, third), maximum(key, third)
    return first, second, third, minimum(key, fourth)


@kernel
def list_nearest(
    kind: DistanceKind, X: Array, start: int, stop: int, points: Array, tile: Tile, near: Array
) -> None:
    """Write roughly the LISTED nearest points of each row, in order. The nearest fills spare places.

    A point's *key* is its float32 score with its number in the low bits, so that sorting moves both.
    """
    number_mask = 1
    while number_mask < len(points):
        number_mask = 2 * number_mask + 1
    for at in range(start, stop, TILE_ROWS):
        fill_tile(X, tile.rows[:0], at, stop, tile)
        last = fill(np.int32(_LAST_KEY), TILE_ROWS)
        lowest = last, last, last, last
        j = 0
        while j < len(points):
            scores = score_tile(kind, tile.values, points, j, None)
            lowest = fold(_insert, scores, j, lowest, (number_mask, len(points)))
            j += len(scores)
        place = 0
        for keys in lowest:
            listed = keys if place < len(points) else lowest[0]
            store(tile.rows, 0, listed & number_mask)
            for lane in range(minimum(stop - at, TILE_ROWS)):
                near[at + lane, place] = tile.rows[lane]
            place += 1  # noqa: SIM113 (enumerate would lengthen the first compile)
