"""Halving cells of weighted rows along their main axes, which is how a stream is summarized."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .jit import inline, kernel
from .simd.memory import load, store
from .simd.vector import fill, fma, maximum, total, where

COLUMNS_AT_ONCE = 4  # rows are padded with zeros to a multiple of this
_AXIS_ROWS = 10  # about as many rows as a cell's axis is estimated from: a rough axis splits well enough
_LEAST_WEIGHT = 1e-300  # stands in for the weight of an empty half, whose mean is then the cell's
_CANCELLED = 1e-13  # of the squares: a smaller cost, found by subtraction, may be only rounding
_GAP, _AXIS, _LOW_SUM, _HIGH_SUM = range(4)  # the lines of the scratch `work`


class Cells(NamedTuple):
    order: Array  # (n,) the rows, cell by cell
    spare: Array  # (n,) scratch
    spans: Array  # (cells, 2) each cell's stretch of `order`
    means: Array  # (cells, width)
    weights: Array  # (cells,) zero for a half that came out empty
    costs: Array  # (cells,) the weighted squared distances to the mean, scaled
    scale: float


class _Half(NamedTuple):
    rows: int
    weight: float
    squares: float  # weighted, about the mean of the whole cell


@inline
def _project(X: Array, i: int, cells: Cells, cell: int, work: Array) -> tuple[float, float]:
    """Put a row's scaled gap from the mean in `work`. Return its product with the axis, and its square."""
    width = work.shape[1]
    products = squares = fill(0.0, COLUMNS_AT_ONCE)
    for f in range(0, width, COLUMNS_AT_ONCE):
        x = load(X, i * width + f, COLUMNS_AT_ONCE)
        gap = (x - load(cells.means, cell * width + f, COLUMNS_AT_ONCE)) * cells.scale
        store(work, _GAP * width + f, gap)
        products = fma(gap, load(work, _AXIS * width + f, COLUMNS_AT_ONCE), products)
        squares = fma(gap, gap, squares)
    return total(products), total(squares)


@inline
def _add_gap(work: Array, line: int, factor: float) -> None:
    """Add a multiple of the last gap to a line of `work`."""
    width = work.shape[1]
    for f in range(0, width, COLUMNS_AT_ONCE):
        gap = load(work, _GAP * width + f, COLUMNS_AT_ONCE)
        at = line * width + f
        store(work, at, fma(gap, factor, load(work, at, COLUMNS_AT_ONCE)))


@inline
def _find_axis(X: Array, weights: Array, cells: Cells, cell: int, work: Array) -> None:
    """The axis starts at the first of a few rows, and is turned toward their spread as they pass."""
    start = cells.spans[cell, 0]
    stop = cells.spans[cell, 1]
    for at in range(start, stop, (stop - start) // _AXIS_ROWS + 1):
        i = np.uint32(cells.order[at])
        product = _project(X, i, cells, cell, work)[0]
        _add_gap(work, _AXIS, where(product < 0, -weights[i], weights[i]))


@inline
def _partition(X: Array, weights: Array, cells: Cells, cell: int, work: Array) -> tuple[_Half, _Half]:
    """Order a cell's rows so that those on the low side of its mean come first, and sum each side.

    A row's side is a coin toss, so for speed it enters by arithmetic and never by a branch.
    """
    order = cells.order
    spare = cells.spare
    start = cells.spans[cell, 0]
    low_rows = high_rows = 0
    low_weight = high_weight = low_squares = high_squares = 0.0
    for at in range(start, cells.spans[cell, 1]):
        i = np.uint32(order[np.uint64(at)])
        product, square = _project(X, i, cells, cell, work)
        is_high = np.intp(product > 0)
        weight = weights[i]
        _add_gap(work, _LOW_SUM + is_high, weight)
        order[np.uint64(start + low_rows)] = i
        spare[np.uint64(start + high_rows)] = i
        low_rows += 1 - is_high
        high_rows += is_high
        to_high = weight * is_high
        to_low = weight - to_high
        low_weight += to_low
        high_weight += to_high
        low_squares += to_low * square
        high_squares += to_high * square
    for at in range(high_rows):
        order[np.uint64(start + low_rows + at)] = spare[np.uint64(start + at)]
    return _Half(low_rows, low_weight, low_squares), _Half(high_rows, high_weight, high_squares)


@inline
def _make_cell(new: int, half: _Half, start: int, cells: Cells, cell: int, work: Array, line: int) -> None:
    """Make a half of `cell`, whose summed gaps are a `line` of `work`, into the cell `new`."""
    width = work.shape[1]
    inverse = 1 / maximum(half.weight, _LEAST_WEIGHT)
    offset_squares = fill(0.0, COLUMNS_AT_ONCE)
    for f in range(0, width, COLUMNS_AT_ONCE):
        offset = load(work, line * width + f, COLUMNS_AT_ONCE) * inverse
        offset_squares = fma(offset, offset, offset_squares)
        old_mean = load(cells.means, cell * width + f, COLUMNS_AT_ONCE)
        store(cells.means, new * width + f, fma(offset, 1 / cells.scale, old_mean))

    cost = half.squares - half.weight * total(offset_squares)
    noise = _CANCELLED * half.squares
    was_split = 0 < half.rows < cells.spans[cell, 1] - cells.spans[cell, 0]
    if was_split:  # a cost lost to cancellation is worked out again at the next split
        cost = maximum(cost, noise) if half.rows > 1 else 0.0
    elif not cost > noise:  # equal rows
        cost = 0.0
    cells.spans[new, 0] = start
    cells.spans[new, 1] = start + half.rows
    cells.weights[new] = half.weight
    cells.costs[new] = cost


@kernel
def halve_cells(X: Array, weights: Array, cells: Cells, chosen: Array, first_new: int, work: Array) -> None:
    """Split each chosen cell at its mean. One half keeps its number; the others count from `first_new`.

    `work` is (4, width): a gap, the axis, and the sum of each half.
    """
    width = X.shape[1]
    for place in range(len(chosen)):
        cell = chosen[place]
        for at in range(_AXIS * width, work.size, COLUMNS_AT_ONCE):
            store(work, at, fill(0.0, COLUMNS_AT_ONCE))
        _find_axis(X, weights, cells, cell, work)
        low, high = _partition(X, weights, cells, cell, work)
        start = cells.spans[cell, 0]
        # The low half comes last, since it overwrites the cell that both are made from.
        _make_cell(first_new + place, high, start + low.rows, cells, cell, work, _HIGH_SUM)
        _make_cell(cell, low, start, cells, cell, work, _LOW_SUM)
