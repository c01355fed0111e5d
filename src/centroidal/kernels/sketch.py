"""Sketches: a point's coordinates along a few axes, and last the length of what those leave out.

Let A hold the axes, and lengthen no vector. What it leaves of a point x has the length
r_x = sqrt(|x|^2 - |Ax|^2), and by Cauchy-Schwarz x.c <= Ax.Ac + r_x r_c. A sketch (Ax, r_x) is as long as
its point, so two sketches are no farther apart than their points. The nearer the axes are to the
principal ones, the less distance is lost.
"""

import numpy as np

from ..arrays import Array
from .cpu import SPAN, TILE_ROWS
from .distance_kinds import PRODUCTS
from .float_screen import FLOOR, UP, rounding
from .jit import inline, kernel
from .layout import Tile, fetch_ahead, fill_tile
from .simd.memory import load, store
from .simd.pairs import score_tile
from .simd.vector import cast, fill, fma, lane_numbers, maximum, minimum, root, total, where

MOST_COLUMNS = 2**13  # the second-order terms of `sketch_error` are covered below this


def sketch_error(d: int, axes: int) -> float:
    """The share E of |x|^2 + |c|^2, by which rounding may add to the squared distance of two sketches.

    With e from `rounding`, a float32 coordinate is off by at most e |x|, so Ax is off by g |x|, where
    g = e sqrt(axes). Then r_x^2 is off by at most (2g + 2e) |x|^2, and `sketch_rows` adds E / 2 of |x|^2 to
    it, so that r_x is never too short. A sketch's squared length is thus at most (E / 2 + 2e) |x|^2 too
    large, and twice the product of two is at most 2g (|x|^2 + |c|^2) too small. So E = 4g + 4e will
    do, and an eighth more covers the second-order terms.
    """
    return float(4.5 * (axes**0.5 + 1) * rounding(d))


@inline
def limit_for(cost: float, square: float, error: float) -> float:
    """How far from a row's sketch, squared, is that of any center which costs it no more than T, the `cost`.

    `square` is at least |x|^2. Such a center has |c|^2 <= 2 |x|^2 + 2T, so with E from `sketch_error` the
    limit is T + E (3 |x|^2 + 2T).
    """
    return (cost * (1 + 2 * error) + 3 * error * square) * UP + FLOOR


@kernel
def sketch_rows(X: Array, picks: Array, axes: Array, error: float, tile: Tile, out: Array) -> None:
    """Write the sketch of each picked row to `out`, which has one column more than there are `axes`."""
    values = tile.values
    d = X.shape[1]
    spare_line = d
    for at in range(0, len(picks), TILE_ROWS):
        fill_tile(X, picks, at, len(picks), tile)
        fetch_ahead(X, picks, at, len(picks))
        valid = minimum(len(picks) - at, TILE_ROWS)

        squares = fill(np.float32(0), TILE_ROWS)
        for f in range(d):
            column = load(values, f * TILE_ROWS, TILE_ROWS)
            squares = fma(column, column, squares)

        shown_squares = fill(np.float32(0), TILE_ROWS)
        axis = 0
        while axis < len(axes):
            for coordinate in score_tile(PRODUCTS, values, axes, axis, None):
                if axis >= len(axes):
                    break
                shown_squares = fma(coordinate, coordinate, shown_squares)
                store(values, spare_line * TILE_ROWS, coordinate)
                for lane in range(valid):
                    out[at + lane, axis] = values[spare_line, lane]
                axis += 1

        left_squares = squares - shown_squares + squares * (error / 2)
        # In this order of arguments a NaN stays, so that a bad row is left in doubt.
        store(values, spare_line * TILE_ROWS, root(maximum(0, left_squares) + FLOOR))
        for lane in range(valid):
            out[at + lane, axis] = values[spare_line, lane]


@kernel
def narrow_sketches(wide: Array, out: Array) -> None:
    """Sketch some sketches in turn, along their first SPAN - 1 axes. `out` is (points, SPAN).

    In float64, so that only the last coordinate's storing rounds. That adds at most 2^-23 of |x|^2 + |c|^2 to
    a squared distance, which the wide sketches' error has room for.
    """
    width = wide.shape[1]
    is_last = lane_numbers(SPAN) == SPAN - 1
    for i in range(len(wide)):
        head = cast(load(wide, i * width, SPAN), np.float64)
        squares = where(is_last, head * head, 0)
        for f in range(SPAN, width, SPAN):
            x = cast(load(wide, i * width + f, SPAN), np.float64)
            squares = fma(x, x, squares)
        store(out, i * SPAN, where(is_last, root(total(squares)), head))
