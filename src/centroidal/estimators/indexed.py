"""Input that is not a table of features: precomputed distances, and arbitrary objects.

Each item becomes a row of one column, which holds its number; the metric looks the items up.
"""

import math
from typing import Any

import numpy as np

from ..arrays import Array, is_dask, is_sparse, to_host
from ..metrics.pairwise import Precomputed
from .inputs import read_rows
from .stores import is_store


def numbered(stop: int, start: int = 0) -> Array:
    return np.arange(start, stop, dtype=np.float64)[:, None]


def are_objects(X: Any) -> bool:
    """Whether `X` is a sequence of things other than equally long rows of numbers."""
    if is_sparse(X) or hasattr(X, "columns") or is_dask(X) or is_store(X):
        return False
    try:
        array = np.asarray(to_host(X))
    except ValueError:  # ragged
        return True
    return array.ndim != 2 or array.dtype.kind not in "biuf"


def read_objects(X: Any) -> list[Any]:
    if isinstance(X, str | bytes) or not np.iterable(X) or not (objects := list(X)):
        raise ValueError(f"X must be a sequence of at least one object, not {X!r}.")
    return objects


def _read_distances(X: Any) -> Array:
    """A 2-D table of finite distances that are not negative."""
    table = read_rows(X)
    if is_sparse(table):
        raise ValueError("Precomputed distances must be dense: a sparse matrix leaves most of them out.")
    if not (table.min() >= 0 and table.max() < np.inf):
        row, column = np.argwhere(~((table >= 0) & (table < np.inf)))[0].tolist()
        raise ValueError(
            "Precomputed distances must be finite and not negative, "
            f"but row {row}, column {column} is {table[row, column]:g}.".replace("nan", "NaN")
        )
    return np.asarray(table)


def read_precomputed(X: Any, square: bool = True) -> Precomputed:
    if not is_sparse(X) and np.ndim(X) == 1:
        matrix = _read_distances(np.asarray(X)[None])[0]
        n = math.isqrt(2 * len(matrix)) + 1
        if n * (n - 1) != 2 * len(matrix):
            raise ValueError(
                f"A condensed matrix holds n(n-1)/2 distances, and {len(matrix)} is no such number."
            )
    else:
        matrix = _read_distances(X)
        if (n := matrix.shape[1]) != len(matrix) and square:
            raise ValueError(
                f"A precomputed matrix must be square or condensed, not of shape {matrix.shape}."
            )
    return Precomputed(matrix, n, 2.0 ** (math.frexp(matrix.max())[1] - 1))
