"""Input that is not a table of features: precomputed distances, and arbitrary objects.

Each item becomes a row of one column, which holds its number; the metric looks the items up.
"""

import math
from typing import Any

import numpy as np

from ..arrays import Array, is_dask, is_sparse, to_host
from ..metrics.metric import Metric
from ..metrics.precomputed import Precomputed
from ..metrics.table import PRECOMPUTED
from .inputs import read_rows
from .source import MemorySource
from .stores import is_store


def as_items(numbers: Array) -> Array:
    return numbers.astype(np.float64)[:, None]


class ItemSource(MemorySource):
    """The first `n` items that `metric` knows."""

    def __init__(self, n: int, metric: Metric, sample_weight: Any, n_jobs: int | None) -> None:
        super().__init__(as_items(np.arange(n)), sample_weight, n_jobs)
        self.metric = metric


def are_objects(X: Any) -> bool:
    """Whether `X` is a sequence of things other than equally long rows of numbers."""
    if is_sparse(X) or hasattr(X, "columns") or is_dask(X):
        return False
    if not isinstance(X, list | tuple) and is_store(X):  # names in a list are objects, even those of files
        return False
    try:
        array = np.asarray(to_host(X))
    except ValueError:  # ragged
        return True
    return array.ndim != 2 or array.dtype.kind not in "biuf"


def read_objects(X: Any) -> list[Any]:
    is_sequence = np.iterable(X) and not isinstance(X, str | bytes)
    objects = list(X) if is_sequence else []
    if not objects:
        raise ValueError(f"X must be a sequence of at least one object, not {X!r}.")
    return objects


def _read_distances(X: Any) -> Array:
    """A 2-D table of finite distances that are not negative."""
    table = read_rows(X)
    if is_sparse(table):
        raise ValueError("Precomputed distances must be dense: a sparse matrix leaves most of them out.")
    if not (table.min() >= 0 and table.max() < np.inf):
        row, column = np.argwhere(~((table >= 0) & (table < np.inf)))[0].tolist()
        value = f"{table[row, column]:g}".replace("nan", "NaN")
        raise ValueError(
            "Precomputed distances must be finite and not negative, "
            f"but row {row}, column {column} is {value}."
        )
    return np.asarray(table)


def read_precomputed(X: Any) -> tuple[Precomputed, int]:
    """The metric, and the number of rows that it has distances for."""
    if is_sparse(X) or np.ndim(X) != 1:
        matrix = _read_distances(X)
        return Precomputed(PRECOMPUTED, matrix, matrix.shape[1]), len(matrix)
    condensed = _read_distances(np.asarray(X)[None])[0]
    n = math.isqrt(2 * len(condensed)) + 1
    if n * (n - 1) != 2 * len(condensed):
        raise ValueError(
            f"A condensed matrix holds n(n-1)/2 distances, and {len(condensed)} is no such number."
        )
    return Precomputed(PRECOMPUTED, condensed, n), n
