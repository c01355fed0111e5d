"""The frames and series of pandas, Polars and Arrow, as arrays of numbers.

narwhals says whose a frame is, and collects a lazy one. The values then come from that library's own
conversion, because wrapping a small frame takes longer than predicting for it does.
"""

import itertools
import os
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any

import numpy as np

from ..arrays import Array, is_dask, native_type
from ..slabs import runs
from .cells import check_lengths, read_array, wrong_type

_NEVER_FRAMES = np.ndarray, list, tuple, int, float, str, os.PathLike  # these do not pay to import narwhals
_JOINED_ROWS = 2048  # at a time: enough to hide the cost of a call, while the rows written stay in the cache


class Library(ABC):
    """How to read one library's frames. A *plain* column is one that its `to_numpy` gets right."""

    @abstractmethod
    def names(self, frame: Any) -> list[Hashable]: ...

    @abstractmethod
    def parts(self, frame: Any) -> list[tuple[int, Any]]:
        """From left to right: arrays for runs of plain columns, and series, each with its first place."""

    @abstractmethod
    def read_series(self, series: Any, owner: str) -> Array:
        """Numbers in one dimension, or vectors in two."""

    @abstractmethod
    def cells(self, frame: Any) -> list[list[Any]]:
        """Each column, as Python's objects."""


class _Pandas(Library):
    def names(self, frame: Any) -> list[Hashable]:
        return list(frame.columns.tolist())

    def parts(self, frame: Any) -> list[tuple[int, Any]]:
        dtypes = frame.dtypes.tolist()
        distinct = set(dtypes)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in distinct):
            return [(0, frame.to_numpy())]
        if all(dtype.kind in "biuf" for dtype in distinct):
            return [(0, frame.to_numpy(np.float64, na_value=np.nan))]
        parts = []
        for are_plain, places in _runs_of([dtype.kind in "biuf" for dtype in dtypes]):
            if are_plain:
                parts.append((places.start, self.parts(frame.iloc[:, places.start : places.stop])[0][1]))
            else:
                parts += [(place, frame.iloc[:, place]) for place in places]
        return parts

    def read_series(self, series: Any, owner: str) -> Array:
        dtype = series.dtype
        if dtype.kind in "biuf":
            return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
        if isinstance(dtype, _modules().get_pandas().ArrowDtype):
            return ARROW.read_series(_modules().get_pyarrow().chunked_array(series), owner)
        if str(dtype) not in ("object", "category"):
            raise wrong_type(owner, dtype)
        return read_array(series.to_numpy(object), owner)

    def cells(self, frame: Any) -> list[list[Any]]:
        return [series.tolist() for _, series in frame.items()]


class _Polars(Library):
    def names(self, frame: Any) -> list[Hashable]:
        return list(frame.columns)

    def parts(self, frame: Any) -> list[tuple[int, Any]]:
        kinds = list(map(type, frame.dtypes))
        if all(map(self._is_plain, set(kinds))):
            return [(0, frame.to_numpy())]
        return list(enumerate(frame.get_columns()))

    def _is_plain(self, kind: Any) -> bool:
        """NumPy has no integers of 128 bits."""
        return kind.__name__ == "Boolean" or (kind.is_numeric() and not kind.__name__.endswith("128"))

    def read_series(self, series: Any, owner: str) -> Array:
        polars = _modules().get_polars()
        dtype = series.dtype
        if isinstance(dtype, polars.List | polars.Array):
            return self._read_vectors(series, owner)
        if dtype.is_decimal() or dtype == polars.Null:
            return np.asarray(series.cast(polars.Float64).to_numpy())
        if self._is_plain(type(dtype)) or dtype == polars.Object:
            return read_array(series.to_numpy(), owner)
        if dtype.is_integer():
            return np.asarray(series.cast(polars.Float64).to_numpy())
        raise wrong_type(owner, dtype)

    def _read_vectors(self, series: Any, owner: str) -> Array:
        if series.dtype.inner.is_nested():
            raise wrong_type(owner, series.dtype)
        vectors = series.list if isinstance(series.dtype, _modules().get_polars().List) else series.arr
        width = check_lengths(vectors.len().cast(int).fill_null(-1).to_numpy(), owner)
        return self.read_series(vectors.explode(), owner).reshape(len(series), width)

    def cells(self, frame: Any) -> list[list[Any]]:
        return [series.to_list() for series in frame.get_columns()]


class _Arrow(Library):
    def names(self, frame: Any) -> list[Hashable]:
        return list(frame.schema.names)

    def parts(self, frame: Any) -> list[tuple[int, Any]]:
        return list(enumerate(frame.columns))

    def read_series(self, series: Any, owner: str) -> Array:
        import pyarrow as pa

        kind = series.type
        if pa.types.is_floating(kind) or pa.types.is_integer(kind):
            return np.asarray(series.to_numpy(zero_copy_only=False))
        if pa.types.is_decimal(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
            return self.read_series(series.cast(pa.float64()), owner)
        if pa.types.is_dictionary(kind):
            return self.read_series(series.cast(kind.value_type), owner)
        if isinstance(kind, pa.FixedShapeTensorType):
            return self.read_series(series.cast(kind.storage_type), owner)
        lists = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType
        if isinstance(kind, lists) and not pa.types.is_nested(kind.value_type):
            return self._read_vectors(series, owner)
        raise wrong_type(owner, kind)

    def _read_vectors(self, series: Any, owner: str) -> Array:
        from pyarrow import compute

        width = check_lengths(np.asarray(compute.list_value_length(series).fill_null(-1)), owner)
        return self.read_series(compute.list_flatten(series), owner).reshape(len(series), width)

    def cells(self, frame: Any) -> list[list[Any]]:
        return [series.to_pylist() for series in frame.columns]


PANDAS = _Pandas()
POLARS = _Polars()
ARROW = _Arrow()


def _modules() -> Any:
    """narwhals' view of the libraries that are imported already."""
    import narwhals.dependencies

    return narwhals.dependencies


def _runs_of(flags: list[bool]) -> list[tuple[bool, range]]:
    found = []
    start = 0
    for flag, run in itertools.groupby(flags):
        stop = start + len(list(run))
        found.append((flag, range(start, stop)))
        start = stop
    return found


def _frame_library(X: Any) -> Library | None:
    modules = _modules()
    if modules.is_polars_dataframe(X):
        return POLARS
    if modules.is_pandas_like_dataframe(X):
        return PANDAS
    arrow = modules.get_pyarrow()
    return ARROW if arrow and isinstance(X, arrow.Table | arrow.RecordBatch) else None


def series_library(X: Any) -> Library | None:
    """The library whose series `X` is, if it is one."""
    if isinstance(X, _NEVER_FRAMES):
        return None
    modules = _modules()
    if modules.is_polars_series(X):
        return POLARS
    if modules.is_pandas_like_series(X):
        return PANDAS
    arrow = modules.get_pyarrow()
    return ARROW if arrow and isinstance(X, arrow.Array | arrow.ChunkedArray) else None


def is_dataframe(X: Any) -> bool:
    """Whether `X` is a frame, eager or lazy. One of Dask's is not: that has a source of its own."""
    if isinstance(X, _NEVER_FRAMES):
        return False
    return _frame_library(X) is not None or (not is_dask(X) and _needs_narwhals(X))


def is_pandas(X: Any) -> bool:
    return not isinstance(X, _NEVER_FRAMES) and PANDAS in (_frame_library(X), series_library(X))


def _needs_narwhals(X: Any) -> bool:
    return bool(_modules().is_into_lazyframe(X) or _modules().is_narwhals_dataframe(X))


def open_dataframe(X: Any) -> tuple[Library, Any] | None:
    """If `X` is a frame: its library, and its columns in memory."""
    if isinstance(X, _NEVER_FRAMES):
        return None
    library = _frame_library(X)
    if library is ARROW:
        return library, _without_index(X)
    if library is not None:
        return library, X
    if series_library(X) or not is_dataframe(X):
        return None
    return open_dataframe(_collect(X))


def _collect(X: Any) -> Any:
    import narwhals

    try:
        frame = narwhals.from_native(X)
        return (frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame).to_native()
    except MemoryError:
        raise
    except Exception as error:  # each engine has errors of its own
        raise ValueError(f"The {type(X).__name__} could not be collected. {error}") from error


def _without_index(table: Any) -> Any:
    """An Arrow table that was made from a pandas frame holds that frame's index as columns."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    stored = [name for name in index if isinstance(name, str) and name in table.schema.names]
    return table.drop_columns(stored) if stored else table


def read_dataframe(library: Library, frame: Any) -> tuple[Array, list[Hashable]]:
    """The numbers, and a name for each column of them. Element j of a column of vectors is `name[j]`."""
    given = library.names(frame)
    if not given:
        return np.empty((len(frame), 0)), given
    parts = library.parts(frame)
    if len(parts) == 1 and isinstance(parts[0][1], np.ndarray):  # the usual case, quickly
        return read_array(parts[0][1], "X"), given
    arrays = []
    names: list[Hashable] = []
    for place, part in parts:
        if isinstance(part, np.ndarray):
            arrays.append(part)
            names += given[place : place + part.shape[1]]
            continue
        name = given[place]
        values = library.read_series(part, f"Column {name!r}")
        arrays.append(values[:, None] if values.ndim == 1 else values)
        names += [name] if values.ndim == 1 else [f"{name}[{j}]" for j in range(values.shape[1])]
    return _side_by_side(arrays), names


def _side_by_side(arrays: list[Array]) -> Array:
    """In the type and the order that kernels read, so that they are copied only once."""
    if len(arrays) == 1:
        return arrays[0]
    dtype = native_type(np.result_type(*{array.dtype for array in arrays}))
    n = len(arrays[0])
    if n <= _JOINED_ROWS:
        return np.concatenate(arrays, axis=1, dtype=dtype)
    out = np.empty((n, sum(array.shape[1] for array in arrays)), dtype)
    for rows in runs(0, n, _JOINED_ROWS):
        np.concatenate([array[rows] for array in arrays], axis=1, out=out[rows])
    return out
