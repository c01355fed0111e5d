"""Distances from rows to points: all of them, or each row's nearest few."""

import numpy as np

from ..arrays import Array
from .cpu import ROWS
from .forms import Form
from .jit import inline, kernel
from .layout import Tile, fill_tile
from .simd.memory import store
from .simd.pairs import fold, score_tile
from .simd.vector import cast, fill, maximum, minimum, reinterpret, root

NEAR = 4  # centers that `list_nearest` gives for a row


@kernel
def tabulate(
    form: Form,
    X: Array,
    span: tuple[int, int],
    points: Array,
    tile: Tile,
    unit: float,
    by_row: bool,
    out: Array,
) -> None:
    """Write the form between rows and points, which are in the tile's frame.

    `out` is (n, k) if `by_row`, and otherwise (k, n). A positive `unit` multiplies the form;
    a negative one multiplies its root, by its size.
    """
    start, stop = span
    values, spare, roots = tile.values, X.shape[1], -np.int64(np.sign(unit))
    for at in range(start, stop, ROWS):
        fill_tile(X, tile.rows[:0], at, stop, tile)
        valid, j = minimum(stop - at, ROWS), 0
        while j < len(points):
            for score in score_tile(form, values, points, j, None):
                if j >= len(points):
                    break
                value = score
                for _ in range(roots):  # were this an `if`, LLVM would take every root just in case
                    value = root(value)
                value = value * abs(unit)
                if valid == ROWS and not by_row:
                    store(out, j * out.shape[1] + at, value)
                else:
                    store(values, spare * ROWS, value)
                    for lane in range(valid):
                        if by_row:
                            out[at + lane, j] = values[spare, lane]
                        else:
                            out[j, at + lane] = values[spare, lane]
                j += 1


@inline
def _insert(score: Array, j: int, lowest: tuple[Array, ...], sizes: tuple[int, int]) -> tuple[Array, ...]:
    (first, second, third, fourth), (mask, count) = lowest, sizes
    key = reinterpret(cast(score, np.float32), np.int32) & ~mask | (j if j < count else 2**31 - 1)
    first, key = minimum(key, first), maximum(key, first)
    second, key = minimum(key, second), maximum(key, second)
    return first, second, minimum(key, third), minimum(maximum(key, third), fourth)


@kernel
def list_nearest(form: Form, X: Array, start: int, stop: int, points: Array, tile: Tile, near: Array) -> None:
    """Write roughly the NEAR nearest points of each row, in order. The nearest fills spare places.

    A point's number replaces the low bits of its float32 score, so that sorting moves both.
    """
    mask = 1
    while mask < len(points):
        mask = 2 * mask + 1
    for at in range(start, stop, ROWS):
        fill_tile(X, tile.rows[:0], at, stop, tile)
        last, j = fill(np.int32(2**31 - 1), ROWS), 0
        lowest = last, last, last, last
        while j < len(points):
            scores = score_tile(form, tile.values, points, j, None)
            lowest, j = fold(_insert, scores, j, lowest, (mask, len(points))), j + len(scores)
        place = 0
        for keys in lowest:
            store(tile.rows, 0, (keys if place < len(points) else lowest[0]) & mask)
            for lane in range(minimum(stop - at, ROWS)):
                near[at + lane, place] = tile.rows[lane]
            place += 1  # noqa: SIM113 (enumerate would lengthen the first compile)
