"""Halving cells of weighted rows along their main axes, which is how a stream is summarized.

Each cell measures lengths at a scale of its own. A half takes over its parent's, and gets its mean
and cost from sums about its parent's mean. Where those lose their digits, as they do beside a far
row, the half is measured afresh.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .jit import inline, kernel, seldom
from .nearest import scale_for
from .simd.memory import load, store
from .simd.vector import fill, fma, greatest, magnitude, maximum, minimum, root, total, where

COLUMNS_AT_ONCE = 4  # rows are padded with zeros to a multiple of this
_AXIS_ROWS = 10  # about as many rows as a cell's axis is estimated from: a rough axis splits well enough
_LEAST_WEIGHT = 1e-300  # stands in for the weight of an empty half, whose mean is then the cell's
# A cost is found by subtraction from a sum of squares. Above this share of that sum, it keeps about
# eight digits, and the mean is right to about twelve digits of the cell's own radius.
_CANCELLED = 1e-8
_FADED = 1e-100  # a scaled cost below this is near enough to underflow to need a new scale
LARGEST_ROOT = float(np.finfo(np.float64).max)  # stands in for the root of a cost that overflows
_GAP, _AXIS, _LOW_SUM, _HIGH_SUM = range(4)  # the lines of the scratch `work`


class Cells(NamedTuple):
    order: Array  # (n,) the rows, cell by cell
    spare: Array  # (n,) scratch
    spans: Array  # (cells, 2) each cell's stretch of `order`
    means: Array  # (cells, width)
    weights: Array  # (cells,) zero for a half that came out empty
    roots: Array  # (cells,) the root of the weighted squared distances to the mean, in the rows' units
    scales: Array  # (cells,) the power of two on the lengths within each


def empty_cells(n: int, room: int, width: int) -> Cells:
    """With `room` for so many cells, of n rows in all. The caller sets the span, mean and scale of each."""
    return Cells(
        order=np.arange(n, dtype=np.int32),
        spare=np.empty(n, np.int32),
        spans=np.empty((room, 2), np.intp),
        means=np.empty((room, width)),
        weights=np.zeros(room),
        roots=np.zeros(room),
        scales=np.empty(room),
    )


class _Half(NamedTuple):
    line: int  # of `work`, which holds its weighted gaps from the mean of the whole cell
    start: int  # in `order`
    rows: int
    weight: float
    squares: float  # weighted, about the mean of the whole cell


@inline
def _project(X: Array, i: int, cells: Cells, cell: int, scale: float, work: Array) -> tuple[float, float]:
    """Put a row's scaled gap from the mean in `work`. Return its product with the axis, and its square."""
    width = work.shape[1]
    products = squares = fill(0.0, COLUMNS_AT_ONCE)
    for f in range(0, width, COLUMNS_AT_ONCE):
        x = load(X, i * width + f, COLUMNS_AT_ONCE)
        gap = (x - load(cells.means, cell * width + f, COLUMNS_AT_ONCE)) * scale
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
def _clear(work: Array, line: int) -> None:
    width = work.shape[1]
    for f in range(0, width, COLUMNS_AT_ONCE):
        store(work, line * width + f, fill(0.0, COLUMNS_AT_ONCE))


@inline
def _find_axis(X: Array, weights: Array, cells: Cells, cell: int, work: Array) -> None:
    """The axis starts at the first of a few rows, and is turned toward their spread as they pass."""
    start = cells.spans[cell, 0]
    stop = cells.spans[cell, 1]
    scale = cells.scales[cell]
    _clear(work, _AXIS)
    for at in range(start, stop, (stop - start) // _AXIS_ROWS + 1):
        i = np.uint32(cells.order[at])
        product = _project(X, i, cells, cell, scale, work)[0]
        _add_gap(work, _AXIS, where(product < 0, -weights[i], weights[i]))


@seldom
def _aim_at_farthest(X: Array, cells: Cells, cell: int, work: Array) -> None:
    """Turn the axis to the row farthest from the mean, which a few rows can miss."""
    scale = cells.scales[cell]
    farthest = np.uint32(0)
    largest = -1.0
    for at in range(cells.spans[cell, 0], cells.spans[cell, 1]):
        i = np.uint32(cells.order[at])
        square = _project(X, i, cells, cell, scale, work)[1]
        if square > largest:
            farthest = i
            largest = square
    _project(X, farthest, cells, cell, scale, work)
    _clear(work, _AXIS)
    _add_gap(work, _AXIS, 1.0)


@inline
def _partition(X: Array, weights: Array, cells: Cells, cell: int, work: Array) -> tuple[_Half, _Half]:
    """Order a cell's rows so that those on the low side of its mean come first, and sum each side.

    A row's side is a coin toss, so for speed it enters by arithmetic and never by a branch.
    """
    order = cells.order
    spare = cells.spare
    start = cells.spans[cell, 0]
    scale = cells.scales[cell]
    _clear(work, _LOW_SUM)
    _clear(work, _HIGH_SUM)
    low_rows = high_rows = 0
    low_weight = high_weight = low_squares = high_squares = 0.0
    for at in range(start, cells.spans[cell, 1]):
        i = np.uint32(order[np.uint64(at)])
        product, square = _project(X, i, cells, cell, scale, work)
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
    low = _Half(_LOW_SUM, start, low_rows, low_weight, low_squares)
    high = _Half(_HIGH_SUM, start + low_rows, high_rows, high_weight, high_squares)
    return low, high


@inline
def _move_mean(cells: Cells, old: int, new: int, weight: float, work: Array, line: int) -> float:
    """Set the mean of `new` from a `line` of gaps, summed about that of `old`. Return the move's square."""
    width = work.shape[1]
    inverse = 1 / maximum(weight, _LEAST_WEIGHT)
    unit = 1 / cells.scales[old]
    squares = fill(0.0, COLUMNS_AT_ONCE)
    for f in range(0, width, COLUMNS_AT_ONCE):
        offset = load(work, line * width + f, COLUMNS_AT_ONCE) * inverse
        squares = fma(offset, offset, squares)
        old_mean = load(cells.means, old * width + f, COLUMNS_AT_ONCE)
        store(cells.means, new * width + f, fma(offset, unit, old_mean))
    return total(squares)


@inline
def _set_cost(cells: Cells, cell: int, cost: float) -> None:
    cells.roots[cell] = minimum(root(cost) / cells.scales[cell], LARGEST_ROOT)


@inline
def _put_on_first_row(X: Array, cells: Cells, cell: int) -> None:
    width = X.shape[1]
    i = cells.order[cells.spans[cell, 0]]
    for f in range(0, width, COLUMNS_AT_ONCE):
        store(cells.means, cell * width + f, load(X, i * width + f, COLUMNS_AT_ONCE))
    cells.roots[cell] = 0


@seldom
def _measure(X: Array, weights: Array, cells: Cells, cell: int, work: Array, line: int) -> None:
    """Find the scale, mean and cost of a cell whose mean is, so far, one of its rows."""
    width = X.shape[1]
    rows = cells.order[cells.spans[cell, 0] : cells.spans[cell, 1]]
    reach = fill(0.0, COLUMNS_AT_ONCE)
    for i in rows:
        for f in range(0, width, COLUMNS_AT_ONCE):
            x = load(X, i * width + f, COLUMNS_AT_ONCE)
            reach = maximum(magnitude(x - load(cells.means, cell * width + f, COLUMNS_AT_ONCE)), reach)
    if greatest(reach) == 0:  # equal rows
        return
    scale = scale_for(greatest(reach))
    cells.scales[cell] = scale

    _clear(work, line)
    for i in rows:
        _project(X, np.uint32(i), cells, cell, scale, work)
        _add_gap(work, line, weights[i])
    _move_mean(cells, cell, cell, cells.weights[cell], work, line)

    cost = 0.0
    for i in rows:
        cost += weights[i] * _project(X, np.uint32(i), cells, cell, scale, work)[1]
    _set_cost(cells, cell, cost)


@inline
def _make_cell(X: Array, weights: Array, cells: Cells, cell: int, new: int, half: _Half, work: Array) -> None:
    """Make a half of `cell` into the cell `new`."""
    cells.spans[new, 0] = half.start
    cells.spans[new, 1] = half.start + half.rows
    cells.weights[new] = half.weight
    cells.scales[new] = cells.scales[cell]
    cost = half.squares - half.weight * _move_mean(cells, cell, new, half.weight, work, half.line)
    if half.rows > 1 and cost > maximum(_CANCELLED * half.squares, _FADED):
        _set_cost(cells, new, cost)
    elif half.rows:
        _put_on_first_row(X, cells, new)
        if half.rows > 1:
            _measure(X, weights, cells, new, work, half.line)
    else:
        cells.roots[new] = 0


@kernel
def halve_cells(X: Array, weights: Array, cells: Cells, chosen: Array, first_new: int, work: Array) -> None:
    """Split each chosen cell at its mean. One half keeps its number; the others count from `first_new`.

    `work` is (4, width): a gap, the axis, and the sum of each half.
    """
    for place in range(len(chosen)):
        cell = chosen[place]
        _find_axis(X, weights, cells, cell, work)
        is_rough = True
        while True:
            low, high = _partition(X, weights, cells, cell, work)
            if (low.rows and high.rows) or not is_rough:
                break
            _aim_at_farthest(X, cells, cell, work)
            is_rough = False
        # The low half comes last, since it overwrites the cell that both are made from.
        _make_cell(X, weights, cells, cell, first_new + place, high, work)
        _make_cell(X, weights, cells, cell, cell, low, work)
