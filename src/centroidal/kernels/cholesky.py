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
def factor_rows(matrix: Array, floor: float, drops: bool, start: int, stop: int, out: Factors) -> None:
    """Write some rows of the factors, which start as zeros, once the earlier rows are done.

    This is Gram and Schmidt's process, with the matrix as the inner product. A pivot below `floor` is
    raised to it or, if it `drops`, gets a zero row in the inverse, so that no later row leans on it.
    The rows of every table are padded with zeros to a multiple of TILE_ROWS.
    """
    lower, inverse, pivots = out
    width = matrix.shape[1]
    for j in range(start, stop):
        pivot = matrix[j, j]
        inverse[j, j] = 1
        for i in range(j):
            products = fill(0.0, TILE_ROWS)
            for f in range(0, i + 1, TILE_ROWS):
                earlier = load(inverse, i * width + f, TILE_ROWS)
                products = fma(earlier, load(matrix, j * width + f, TILE_ROWS), products)
            share = total(products)
            for f in range(0, i + 1, TILE_ROWS):
                earlier = load(inverse, i * width + f, TILE_ROWS)
                store(inverse, j * width + f, fma(earlier, -share, load(inverse, j * width + f, TILE_ROWS)))
            lower[j, i] = share
            pivot -= share * share
        pivots[j] = pivot
        lower[j, j] = root(maximum(pivot, floor))
        scale = 0.0 if drops and pivot < floor else 1 / lower[j, j]
        for f in range(0, j + 1, TILE_ROWS):
            store(inverse, j * width + f, load(inverse, j * width + f, TILE_ROWS) * scale)
