"""Reading precomputed distances, as users come by them: rounded, or with one triangle filled in."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, is_sparse
from ..slabs import slabs
from .inputs import clean_rows, read_table

# How far from zero rounding may leave a distance of zero, as a share of the terms that it came from, by
# the bytes in a value. That of float64 is wide enough for values that were once float32.
_ROUNDING = {8: 1e-6, 4: 1e-5, 2: 4e-3, 1: 0.0}
_SMALL_SHARE = 1e-3  # of a large distance: in any units, more than this is not rounding
_SAMPLED_ROWS = 256  # and as many columns, from which a matrix's scale and its kind are told
_SIMILAR_ODDS = 9  # pairs that speak for a similarity, for each that speaks against; noise gives 1


class Distances(NamedTuple):
    matrix: Array  # finite and not negative; condensed if it has one dimension
    shape: tuple[int, int]  # of the table that it stands for
    names: Array | None  # of a frame's columns


def read_distances(X: Any, are_new: bool = False) -> Distances:
    """The distances between the rows of a fit or, if they `are_new`, from other rows to those.

    What needs mending is mended in a copy.
    """
    if is_sparse(X):
        raise ValueError("Precomputed distances must be dense: a sparse matrix leaves most of them out.")
    table = read_table(X)
    is_condensed = table.values.ndim == 1
    given = table.values[None] if is_condensed else table.values
    matrix = clean_rows(given)
    is_square = not is_condensed and matrix.shape[0] == matrix.shape[1]
    if not (is_square or is_condensed or are_new):
        raise ValueError(f"A precomputed matrix must be square or condensed, not of shape {matrix.shape}.")
    matrix = _mended(matrix, is_square, are_new, is_private=matrix is not given)
    if not is_condensed:
        return Distances(matrix, matrix.shape, table.names)
    n = math.isqrt(2 * matrix.size) + 1
    if n * (n - 1) != 2 * matrix.size:
        raise ValueError(f"A condensed matrix holds n(n-1)/2 distances, and {matrix.size} is no such number.")
    return Distances(matrix[0], (n, n), None)


def _mended(matrix: Array, is_square: bool, are_new: bool, is_private: bool) -> Array:
    lowest = matrix.min()
    if not (lowest > -np.inf and matrix.max() < np.inf):
        raise ValueError(_first_below(matrix, -np.inf))
    has_diagonal = is_square and matrix.diagonal().any()
    is_triangle = is_square and _is_zero_below_diagonal(matrix) != _is_zero_below_diagonal(matrix.T)
    if lowest >= 0 and not has_diagonal and not is_triangle:
        return matrix

    sample = _sample(matrix)
    rounding = _ROUNDING[matrix.itemsize]
    tolerance = _tolerance(sample, rounding)
    faults = [_first_below(matrix, -tolerance)] if float(lowest) < -tolerance else []
    if is_square and not are_new and _is_similarity(sample, tolerance):
        faults.append(
            "The matrix looks like a similarity: its diagonal is larger than its other values, where "
            "distances would have zeros. Pass a dissimilarity, such as 1 - S, S.max() - S or -np.log(S)."
        )
    if faults:
        raise ValueError(" ".join(faults))
    if is_triangle:  # then its diagonal can only be rounding, though a square root may have enlarged that
        tolerance = _tolerance(sample, math.sqrt(rounding))
    is_self_distance = is_square and float(matrix.diagonal().max()) <= tolerance
    if is_triangle and not is_self_distance and not are_new:
        raise ValueError("A precomputed matrix with one triangle filled in must have zeros on its diagonal.")
    if lowest >= 0 and not is_self_distance:
        return matrix

    matrix = np.maximum(matrix, 0, out=matrix if is_private else None)
    if is_self_distance:
        np.fill_diagonal(matrix, 0)
    if is_self_distance and is_triangle:
        for rows in slabs(*matrix.shape):
            matrix[rows] = np.maximum(matrix[rows], matrix[:, rows].T)
    return matrix


def _first_below(matrix: Array, least: float) -> str:
    """The message for the first value that is below `least`, or is not finite. There must be one."""
    for rows in slabs(*matrix.shape):
        bad = ~np.isfinite(matrix[rows]) | (matrix[rows] < np.float64(least))
        if bad.any():
            break
    row, column = np.unravel_index(bad.argmax(), bad.shape)
    value = f"{matrix[rows][row, column]:g}".replace("nan", "NaN")
    return (
        "Precomputed distances must be finite and not negative, "
        f"but row {rows.start + row}, column {column} is {value}."
    )


def _is_zero_below_diagonal(matrix: Array) -> bool:
    return not any(matrix[row, :row].any() for row in reversed(range(len(matrix))))


def _sample(matrix: Array) -> Array:
    """Some rows and columns. Those of a square matrix are the same, so its diagonal stays a diagonal."""

    def choose(count: int) -> Array:
        return np.random.default_rng(0).choice(count, min(count, _SAMPLED_ROWS), replace=False)

    return matrix[np.ix_(*map(choose, matrix.shape))].astype(np.float64)


def _tolerance(sample: Array, rounding: float) -> float:
    """How far from zero a value may be, and still be a rounded zero. No one pair can sway it.

    The terms of a distance are about as large as a typical distance or, as in 1 - cos, about 1.
    """
    positive = np.sort(sample[sample > 0])
    if not len(positive):
        return 0.0
    distinct = np.unique(positive)
    typical = distinct[(len(distinct) - 1) // 2]
    large = positive[-3:][0]  # the largest, but for one pair
    return float(max(rounding * typical, min(rounding, _SMALL_SHARE * large)))


def _is_similarity(sample: Array, tolerance: float) -> bool:
    """Whether two rows mostly have higher values with themselves than with each other, as in any kernel."""
    quarters = sample / 4  # so that no sum overflows
    own = quarters.diagonal()
    excess = (own[:, None] + own) - (quarters + quarters.T)
    return bool((excess > tolerance).sum() > _SIMILAR_ODDS * (excess < -tolerance).sum())
