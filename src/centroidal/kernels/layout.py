"""Moving rows into the layouts that the kernels score."""

from typing import NamedTuple

import numpy as np

from ..arrays import CACHE_LINE, Array
from .cpu import SPAN, TILE_ROWS
from .jit import inline
from .simd.memory import gather, gather_four, load, load_head, prefetch, store
from .simd.vector import cast, lane_numbers, minimum

_LINES_AHEAD = 8  # cache lines fetched of each row; along a longer row the hardware takes over


class Tile(NamedTuple):
    """Scratch for TILE_ROWS rows, one to a lane, held as `(x - shift) * scale`."""

    values: Array  # (d, TILE_ROWS)
    rows: Array  # (TILE_ROWS,) int32: their row numbers
    shift: Array  # (d or more,), in the type that the arithmetic is to use
    scale: float


@inline
def pick_rows(picks: Array, at: int, stop: int, rows: Array) -> None:
    """A tile's rows: `picks[at:stop]`, or `at:stop` if there are no picks, repeating the last."""
    if len(picks) and at + TILE_ROWS <= stop:
        store(rows, 0, load(picks, at, TILE_ROWS))
    elif len(picks):
        for lane in range(TILE_ROWS):
            rows[lane] = picks[minimum(at + lane, stop - 1)]
    else:
        store(rows, 0, minimum(lane_numbers(TILE_ROWS) + np.int32(at), np.int32(stop - 1)))


@inline
def fetch_ahead(X: Array, picks: Array, at: int, stop: int) -> None:
    """Start to load the tile after that at `at`. Scattered rows escape the hardware's prefetcher."""
    d = X.shape[1]
    per_line = CACHE_LINE // X.itemsize
    if len(picks) and 2 * d >= per_line:  # narrower rows share their lines with their neighbors
        end = minimum(d, _LINES_AHEAD * per_line) + per_line - 1  # a row may start anywhere in a line
        for ahead in range(at + TILE_ROWS, minimum(at + 2 * TILE_ROWS, stop)):
            for f in range(0, end, per_line):
                prefetch(X, picks[ahead] * d + f)


@inline
def fill_tile(X: Array, picks: Array, at: int, stop: int, tile: Tile) -> None:
    """Load the rows that `pick_rows` gives."""
    values, rows, shift, scale = tile
    pick_rows(picks, at, stop, rows)
    d = X.shape[1]
    if d < 4:
        for f in range(d):
            column = gather(X, rows, 0, f, TILE_ROWS)
            store(values, f * TILE_ROWS, (cast(column, shift) - shift[f]) * scale)
        return
    for start in range(0, d, 4):
        f = minimum(start, d - 4)  # the last four columns may overlap those before
        for column in gather_four(X, rows, 0, f, TILE_ROWS):
            store(values, f * TILE_ROWS, (cast(column, shift) - shift[f]) * scale)
            f += 1


@inline
def place_row(X: Array, i: int, shift: Array, scale: float, out: Array) -> None:
    """Write `(X[i] - shift) * scale`. `shift` and `out` are padded with zeros to whole spans."""
    d = X.shape[1]
    whole = d - d % SPAN
    for f in range(0, whole, SPAN):
        store(out, f, (cast(load(X, i * d + f, SPAN), shift) - load(shift, f, SPAN)) * scale)
    if whole < d:
        x = cast(load_head(X, i * d + whole, SPAN, d - whole), shift)
        store(out, whole, (x - load(shift, whole, SPAN)) * scale)


@inline
def weight_of(weights: Array, i: int) -> float:
    """A single weight stands for every row, which spares an unweighted fit an array of ones."""
    return weights[minimum(i, len(weights) - 1)]
