"""The frames and series of pandas, Polars and Arrow, as arrays of numbers.

narwhals says whose a frame is, and collects a lazy one. The values then come from that library's own
conversion, because wrapping a small frame takes longer than predicting for it does.
"""

import contextlib
import functools
import itertools
import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, is_dask, is_sparse, is_tensor, native_type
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
        if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes):
            return [(0, frame.to_numpy())]
        others = (frame.iloc[:, place] for place, dtype in enumerate(dtypes) if dtype.kind not in "biuf")
        if all(map(self._holds_numbers, others)):  # cutting a small frame costs more than converting it
            with contextlib.suppress(TypeError, OverflowError):  # at pd.NA, or at a huge integer
                return [(0, frame.to_numpy(np.float64, na_value=np.nan))]
        parts = []
        for are_plain, places in _runs_of([dtype.kind in "biuf" for dtype in dtypes]):
            if are_plain:
                parts.append((places.start, self.parts(frame.iloc[:, places.start : places.stop])[0][1]))
            else:
                parts += [(place, frame.iloc[:, place]) for place in places]
        return parts

    def _holds_numbers(self, series: Any) -> bool:
        """Whether a column of objects or categories holds nothing else."""
        values = series.dtype.categories if series.dtype.name == "category" else series
        kind = _modules().get_pandas().api.types.infer_dtype(values)
        return kind in ("floating", "integer", "mixed-integer-float", "decimal", "boolean")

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
        if all(map(self._is_plain, set(map(type, frame.dtypes)))):
            return [(0, frame.to_numpy())]
        return list(enumerate(frame.get_columns()))

    @staticmethod
    @functools.cache
    def _is_plain(kind: Any) -> bool:
        """NumPy has no integers of 128 bits."""
        return kind.__name__ == "Boolean" or (kind.is_numeric() and not kind.__name__.endswith("128"))

    def read_series(self, series: Any, owner: str) -> Array:
        polars = _modules().get_polars()
        dtype = series.dtype
        kind: Any = type(dtype)
        if isinstance(dtype, polars.List | polars.Array):
            return self._read_vectors(series, owner)
        if self._is_plain(kind) or dtype == polars.Object:
            return read_array(series.to_numpy(), owner)
        if dtype.is_integer() or dtype == polars.Null:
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


class _Kind(NamedTuple):
    """Whose frame, or whose series, an object is."""

    of_frame: Library | None = None
    of_series: Library | None = None
    is_wrapped: bool = False  # whether it is a frame that narwhals must collect or unwrap


_KINDS: weakref.WeakKeyDictionary[type, _Kind] = weakref.WeakKeyDictionary()  # asking takes microseconds


def _kind(X: Any) -> _Kind:
    kind = _KINDS.get(type(X))
    if kind is None:
        is_plain = isinstance(X, _NEVER_FRAMES) or is_tensor(X) or is_sparse(X)
        kind = _KINDS[type(X)] = _Kind() if is_plain else _ask_narwhals(X)
    return kind


def _ask_narwhals(X: Any) -> _Kind:
    modules = _modules()
    arrow = modules.get_pyarrow()
    if modules.is_narwhals_dataframe(X) or modules.is_narwhals_lazyframe(X):
        return _Kind(is_wrapped=True)
    if modules.is_narwhals_series(X):
        return _Kind()
    if modules.is_pandas_like_dataframe(X):
        return _Kind(of_frame=PANDAS)
    if modules.is_pandas_like_series(X):
        return _Kind(of_series=PANDAS)
    if modules.is_polars_dataframe(X):
        return _Kind(of_frame=POLARS)
    if modules.is_polars_series(X):
        return _Kind(of_series=POLARS)
    if arrow and isinstance(X, arrow.Table | arrow.RecordBatch):
        return _Kind(of_frame=ARROW)
    if arrow and isinstance(X, arrow.Array | arrow.ChunkedArray):
        return _Kind(of_series=ARROW)
    return _Kind(is_wrapped=modules.is_into_lazyframe(X) and not is_dask(X))


def series_library(X: Any) -> Library | None:
    """The library whose series `X` is, if it is one."""
    return _kind(X).of_series


def is_dataframe(X: Any) -> bool:
    """Whether `X` is a frame, eager or lazy. One of Dask's is not: that has a source of its own."""
    kind = _kind(X)
    return kind.of_frame is not None or kind.is_wrapped


def is_pandas(X: Any) -> bool:
    return PANDAS in _kind(X)


def open_dataframe(X: Any) -> tuple[Library, Any] | None:
    """If `X` is a frame: its library, and its columns in memory."""
    kind = _kind(X)
    if kind.is_wrapped:
        return open_dataframe(_collect(X))
    if kind.of_frame is None:
        return None
    return kind.of_frame, _without_index(X) if kind.of_frame is ARROW else X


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
