"""The screen of `float_screen.py` on the 16-bit codes of `int_screen.py`, with two columns to a lane.

That doubles the products in an instruction. It keeps Hamerly's pair of bounds, and is for data on which
bounds on groups of centers would rule out too few.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .cpu import POINTS_AT_ONCE, TILE_ROWS
from .distance_kinds import PRODUCTS
from .float_screen import DOWN, UP, Bounds, Leaders, rank, record
from .int_screen import BASE, SLACK, SLACK_CEILING, STEP
from .jit import inline, kernel
from .layout import Tile, fetch_ahead, pick_rows
from .simd.memory import gather, gather_four, store
from .simd.pairs import fold, score_tile
from .simd.vector import cast, fill, fma, maximum, minimum, root


class Int16Codes(NamedTuple):
    codes: Array  # (points, a multiple of 4) int32
    stats: Array  # as in `Codes`, with POINTS_AT_ONCE lines to spare; a center's STEP is times -2


@inline
def _rank_product(product: Array, j: int, leaders: Leaders, terms: tuple[Array, Array]) -> Leaders:
    """`rank` for the product of codes. The score is a lower bound, less the row's BASE."""
    row_steps, stats = terms
    center = np.uint32(j)
    score = fma(cast(product, np.float32) * row_steps, stats[center, STEP], stats[center, BASE])
    return rank(score, j, leaders, None)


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
    lanes, tile = scratch
    start, stop = span
    count: int = np.intp(0)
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

        store(lanes, 0, nearest)  # `gather` reads its row numbers from memory
        center_slack = gather(centers.stats, lanes, 0, SLACK, TILE_ROWS)
        upper = root(best + base + (slack + center_slack) * 2) * UP
        lower = root(maximum(second + base, 0)) * DOWN
        sure = (upper < lower) & (slack < SLACK_CEILING)
        valid = minimum(stop - at, TILE_ROWS)
        count = record((nearest, upper, lower), sure, valid, tile, bounds, doubts, count)
    return count
