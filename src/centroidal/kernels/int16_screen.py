"""The screen of `float_screen.py` on the 16-bit codes of `int_screen.py`, with two columns to a lane.

That doubles the products in an instruction, where bounds on groups of centers would rule out too few.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .cpu import POINTS_AT_ONCE, TILE_ROWS
from .distance_kinds import PRODUCTS
from .float_screen import CEILING, DOWN, UP, Bounds, Leaders, rank, record
from .int_screen import BASE, SLACK, STEP
from .jit import inline, kernel
from .layout import Tile, fetch_ahead, pick_rows
from .simd.memory import gather, gather_four, store
from .simd.pairs import fold, score_tile
from .simd.vector import cast, fill, fma, maximum, minimum, root


class Int16Codes(NamedTuple):
    codes: Array  # (points, a multiple of 4) int32
    stats: Array  # as in `Codes`, with a block of lines to spare; a center's STEP is times -2


@inline
def _rank_product(product: Array, j: int, leaders: Leaders, terms: tuple[Array, Array]) -> Leaders:
    (step, stats), at = terms, np.uint32(j)
    return rank(fma(cast(product, np.float32) * step, stats[at, STEP], stats[at, BASE]), j, leaders, None)


@kernel
def screen_int16(
    rows: Int16Codes,
    picks: Array,
    span: tuple[int, int],
    centers: Int16Codes,
    scratch: tuple[Array, Tile],
    bounds: Bounds,
    doubts: Array,
) -> int:
    """As `screen_rows`. The scratch begins with int32 room for a tile of codes."""
    (lanes, tile), (start, stop), count = scratch, span, 0
    for at in range(start, stop, TILE_ROWS):
        pick_rows(picks, at, stop, tile.rows)
        for first in range(0, len(lanes), 4):
            f = first
            for column in gather_four(rows.codes, tile.rows, 0, first, TILE_ROWS):
                store(lanes, f * TILE_ROWS, column)
                f += 1
        step, base, slack, _ = gather_four(rows.stats, tile.rows, 0, 0, TILE_ROWS)
        fetch_ahead(rows.codes, picks, at, stop)
        far = fill(np.float32(np.inf), TILE_ROWS)
        leaders = far, far, fill(np.int32(0), TILE_ROWS)
        for j in range(0, len(centers.codes), POINTS_AT_ONCE):
            products = score_tile(PRODUCTS, lanes, centers.codes, j, None)
            leaders = fold(_rank_product, products, j, leaders, (step, centers.stats))
        best, second, nearest = leaders
        store(lanes, 0, nearest)
        upper = root(best + base + (slack + gather(centers.stats, lanes, 0, SLACK, TILE_ROWS)) * 2) * UP
        lower = root(maximum(second + base, 0)) * DOWN
        sure = (upper < lower) & (slack < CEILING * 2.0**-24)
        count = record(
            (nearest, upper, lower), sure, minimum(stop - at, TILE_ROWS), tile, bounds, doubts, count
        )
    return count
