"""Halving cells of weighted rows along their main axes, which is how a stream is summarized."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .jit import inline, kernel
from .simd.memory import load, store
from .simd.vector import fill, fma, maximum, total, where

COLUMNS_AT_ONCE = 4  # rows are padded with zeros to whole steps of columns
_JURY = 10  # rows that a cell's axis is estimated from


class Cells(NamedTuple):
    order: Array  # (n,) the rows, cell by cell
    spare: Array  # (n,) scratch
    spans: Array  # (cells, 2) each cell's stretch of `order`
    means: Array  # (cells, width)
    weights: Array  # (cells,) zero for a half that came out empty
    costs: Array  # (cells,) the weighted squared distances to the mean, scaled
    scale: float


@inline
def _along(X: Array, i: int, cells: Cells, cell: int, work: Array) -> tuple[float, float]:
    """Put a row's scaled gap from the mean in `work[0]`. Return its product with the axis, and its square."""
    width = X.shape[1]
    products = squares = fill(0.0, COLUMNS_AT_ONCE)
    for f in range(0, width, COLUMNS_AT_ONCE):
        gap = (
            load(X, i * width + f, COLUMNS_AT_ONCE) - load(cells.means, cell * width + f, COLUMNS_AT_ONCE)
        ) * cells.scale
        store(work, f, gap)
        products, squares = fma(gap, load(work, width + f, COLUMNS_AT_ONCE), products), fma(gap, gap, squares)
    return total(products), total(squares)


@inline
def _add_gap(work: Array, line: int, factor: float) -> None:
    width = work.shape[1]
    for f in range(0, width, COLUMNS_AT_ONCE):
        store(
            work,
            line * width + f,
            fma(load(work, f, COLUMNS_AT_ONCE), factor, load(work, line * width + f, COLUMNS_AT_ONCE)),
        )


@kernel
def halve_cells(X: Array, weights: Array, cells: Cells, chosen: Array, first_new: int, work: Array) -> None:
    """Split each chosen cell at its mean. One half keeps its number; the others count from `first_new`.

    `work` is (4, width): a gap, the axis, and the sum of each half.
    """
    order, spare, width = cells.order, cells.spare, X.shape[1]
    for place in range(len(chosen)):
        cell = chosen[place]
        start, stop = cells.spans[cell, 0], cells.spans[cell, 1]
        for f in range(width, 4 * width, COLUMNS_AT_ONCE):
            store(work, f, fill(0.0, COLUMNS_AT_ONCE))
        # The axis starts at a row of a few, and is turned toward their spread as they pass.
        for at in range(start, stop, (stop - start) // _JURY + 1):
            product = _along(X, order[at], cells, cell, work)[0]
            _add_gap(work, 1, where(product < 0, -weights[order[at]], weights[order[at]]))
        low = high = 0
        light = heavy = near = far = 0.0
        for at in range(start, stop):
            i = np.uint32(order[at])
            product, square = _along(X, i, cells, cell, work)
            side, weight = np.intp(product > 0), weights[i]
            _add_gap(work, 2 + side, weight)
            order[np.uint64(start + low)] = spare[np.uint64(start + high)] = i
            low, high, beyond = low + 1 - side, high + side, weight * side
            light, heavy = light + (weight - beyond), heavy + beyond
            near, far = near + (weight - beyond) * square, far + beyond * square
        for at in range(high):
            order[np.uint64(start + low + at)] = spare[np.uint64(start + at)]
        for side in range(1, -1, -1):
            half, weight, squares = (first_new + place, heavy, far) if side else (cell, light, near)
            lengths = fill(0.0, COLUMNS_AT_ONCE)
            for f in range(0, width, COLUMNS_AT_ONCE):
                offset = load(work, (2 + side) * width + f, COLUMNS_AT_ONCE) * (1 / maximum(weight, 1e-300))
                lengths = fma(offset, offset, lengths)
                store(
                    cells.means,
                    half * width + f,
                    fma(offset, 1 / cells.scale, load(cells.means, cell * width + f, COLUMNS_AT_ONCE)),
                )
            cells.spans[half, 0], cells.spans[half, 1] = (start + low, stop) if side else (start, start + low)
            cost = squares - weight * total(lengths)
            if low and high:  # a cost lost to cancellation is worked out again at the next split
                cost = maximum(cost, 1e-13 * squares) if (high if side else low) > 1 else 0.0
            elif not cost > 1e-13 * squares:  # equal rows
                cost = 0.0
            cells.weights[half], cells.costs[half] = weight, cost
