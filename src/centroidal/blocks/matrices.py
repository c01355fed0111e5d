"""Products and factors of matrices. Unlike those of BLAS and LAPACK, they give the same bits on any number
of threads, and Ctrl-C stops them."""

import numpy as np

from ..arrays import Array, plain
from ..kernels.cholesky import Factors, factor_rows
from ..kernels.cpu import TILE_ROWS
from ..kernels.distance_kinds import PRODUCTS
from ..kernels.distances import tabulate
from ..slabs import round_up, runs
from ..threads import spread
from .tiles import make_tile

_TERMS_A_CALL = 2**27  # of a factor, between which Ctrl-C is noticed
_TERMS_A_CYCLE = 4  # of a product


def product(
    left: Array, right: Array, n_jobs: int | None, origin: Array | None = None, dtype: type = np.float64
) -> Array:
    """`(left - origin) @ right`, worked out in float64. A row's result does not depend on the other rows."""
    n, d = left.shape
    rows = plain(np.ascontiguousarray(left))
    columns = np.ascontiguousarray(right.T)
    shift = np.zeros(d) if origin is None else origin
    out: Array = np.empty((n, len(columns)), dtype)

    def job(start: int, stop: int) -> None:
        tile = make_tile(shift, d, np.float64, rows=stop - start)
        tabulate(PRODUCTS, rows, (start, stop), columns, tile, 1.0, False, True, out)

    spread(job, n, out.size * (1 + d / _TERMS_A_CYCLE), n_jobs, TILE_ROWS)
    return out


def cholesky(matrix: Array, floor: float) -> Factors:
    """For a symmetric matrix with no diagonal entry above 1. A pivot below `floor` is raised to it."""
    d = len(matrix)
    width = round_up(d, TILE_ROWS)
    out = Factors(np.zeros((d, d)), np.zeros((d, width)), np.empty(d))
    for rows in runs(0, d, max(1, _TERMS_A_CALL // d**2)):
        factor_rows(np.pad(matrix[rows], [(0, 0), (0, width - d)]), floor, rows.start, out)
    return out._replace(inverse=out.inverse[:, :d])


def pivoted_cholesky(matrix: Array, least_pivot: float) -> Array:
    """A (d, rank) factor of a semidefinite matrix. Taking the largest pivot first keeps it stable."""
    pivots = matrix.diagonal().copy()
    columns = np.empty(matrix.shape)
    rank = 0
    while pivots.max() > least_pivot:
        j = pivots.argmax()
        column = matrix[j] - np.einsum("i,ij->j", columns[:rank, j], columns[:rank])
        columns[rank] = column / pivots[j] ** 0.5
        pivots -= columns[rank] ** 2
        pivots[j] = -np.inf
        rank += 1
    return columns[:rank].T
