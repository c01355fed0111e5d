"""Cholesky's factor of a symmetric matrix, with its inverse. Unlike LAPACK's, no thread can change a bit."""

from typing import NamedTuple

from ..arrays import Array
from .cpu import TILE_ROWS
from .jit import kernel
from .simd.memory import load, store
from .simd.vector import fill, fma, maximum, root, total


class Factors(NamedTuple):
    lower: Array  # times its own transpose, it is the matrix
    inverse: Array  # of that
    pivots: Array  # what the earlier rows left of each diagonal entry


@kernel
def factor_rows(rows: Array, floor: float, start: int, out: Factors) -> None:
    """Extend the factors, which begin as zeros, by some `rows` of the matrix, the first of them row `start`.

    This is Gram and Schmidt's process, with the matrix as the inner product. A pivot below `floor` is
    raised to it. `rows` and the inverse are padded with zeros to a multiple of TILE_ROWS.
    """
    lower, inverse, pivots = out
    width = rows.shape[1]
    for j in range(start, start + len(rows)):
        pivot = rows[j - start, j]
        inverse[j, j] = 1
        for i in range(j):
            products = fill(0.0, TILE_ROWS)
            for f in range(0, i + 1, TILE_ROWS):
                earlier = load(inverse, i * width + f, TILE_ROWS)
                products = fma(earlier, load(rows, (j - start) * width + f, TILE_ROWS), products)
            share = total(products)
            for f in range(0, i + 1, TILE_ROWS):
                earlier = load(inverse, i * width + f, TILE_ROWS)
                store(inverse, j * width + f, fma(earlier, -share, load(inverse, j * width + f, TILE_ROWS)))
            lower[j, i] = share
            pivot -= share * share
        pivots[j] = pivot
        lower[j, j] = root(maximum(pivot, floor))
        scale = 1 / lower[j, j]
        for f in range(0, j + 1, TILE_ROWS):
            store(inverse, j * width + f, load(inverse, j * width + f, TILE_ROWS) * scale)
