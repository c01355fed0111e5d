"""Input that is not a table of features: precomputed distances, and arbitrary objects.

Each item becomes a row of one column, which holds its number; the metric looks the items up.
"""

from typing import Any

import numpy as np

from ..arrays import Array, is_dask, is_sparse, to_host
from ..metrics.metric import Metric
from .cells import NotNumbersError, read_array
from .dataframes import ARROW, is_dataframe, open_dataframe, series_library
from .inputs import Table, as_names, read_table
from .source import MemorySource
from .stores import is_store


def as_items(numbers: Array) -> Array:
    return numbers.astype(np.float64)[:, None]


class ItemSource(MemorySource):
    """The first `n` items that `metric` knows. If they came as a frame, `item_names` are its columns'."""

    def __init__(
        self, n: int, metric: Metric, sample_weight: Any, n_jobs: int | None, item_names: Array | None = None
    ) -> None:
        super().__init__(as_items(np.arange(n)), sample_weight, n_jobs)
        self.metric = metric
        self.item_names = item_names


def _is_always_rows(X: Any) -> bool:
    if isinstance(X, list | tuple):  # names in a list are objects, even those of files
        return False
    return isinstance(X, Table) or is_sparse(X) or is_dask(X) or is_store(X)


def as_rows(X: Any) -> Any | None:
    """`X`, or the table that it was read as; or None if it is not equally long rows of numbers."""
    if _is_always_rows(X):
        return X
    if is_dataframe(X):
        try:
            return read_table(X)
        except NotNumbersError:
            return None
    try:
        array = np.asarray(to_host(X))
    except ValueError:  # ragged
        return None
    return X if array.ndim == 2 and array.dtype.kind in "biuf" else None


def read_objects(X: Any) -> tuple[list[Any], Array | None]:
    """The objects, and a frame's names. A frame's row is a read-only array of its cells."""
    if is_dask(X):
        raise ValueError("Objects must be in memory. Pass X.compute().")
    names = None
    if opened := open_dataframe(X):
        library, frame = opened
        names = as_names(library.names(frame))
        rows = zip(*library.cells(frame), strict=True)
        objects = [_read_only(np.fromiter(row, object, len(row))) for row in rows]
    elif series_library(X) is ARROW:  # whose own items are wrappers
        objects = list(X.to_numpy(zero_copy_only=False))
    else:
        objects = list(X) if np.iterable(X) and not isinstance(X, str | bytes) else []
    if not objects:
        raise ValueError(f"X must be a sequence of at least one object, not {X!r}.")
    return objects, names


def read_other_lengths(X: Any, d: int) -> list[Array] | None:
    """If `X` holds series of numbers that are not all `d` long: each, as a function is given rows.

    A frame's columns are held to those of the fit. So is a single column, which NumPy would broadcast.
    """
    if _is_always_rows(X) or is_dataframe(X) or not np.iterable(X):
        return None
    if isinstance(X, np.ndarray) and X.shape[1:] == (d,):  # the usual case, quickly
        return None
    try:
        series = [read_array(item, "X") for item in read_objects(to_host(X))[0]]
    except ValueError:  # the reader of rows says what is wrong, and where
        return None
    shapes = {item.shape for item in series}
    if shapes in ({(d,)}, {(1,)}) or any(len(shape) != 1 for shape in shapes):
        return None
    return list(map(as_series, series))


def as_series(values: Array) -> Array:
    return _read_only(values.astype(np.float64))


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
