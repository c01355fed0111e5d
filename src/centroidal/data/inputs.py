"""Turning what users pass into arrays that kernels can read, or into a clear error."""

import contextlib
import itertools
import math
import struct
from typing import Any

import numpy as np

from ..arrays import Array, float_type, is_sparse, is_tensor, to_host
from ..blocks.values import BadValueError, check_values
from ..slabs import runs
from ..threads import spread

_NATIVE = {np.dtype(kind) for kind in (np.float64, np.float32, np.float16, np.uint8, np.int8)}

# Copying goes by slabs, which keeps the transposition of a frame's columns inside the cache.
_COPIED_VALUES = 2**15
_LEAST_COPIED_ROWS = 64
_ODD_STRIDE = 0b1001  # set in a slab's length, so that its columns start in different cache sets
_CLASHING_BYTES = 1024  # columns a multiple of this apart compete for the same sets


def column_names(X: Any) -> Array | None:
    """A frame's column names, if all are strings."""
    names = list(getattr(X, "columns", ()))
    return np.array(names, dtype=object) if names and all(isinstance(n, str) for n in names) else None


def _is_number(cell: Any) -> bool:
    try:
        return not isinstance(cell, str | bytes) and float(cell) is not None
    except (TypeError, OverflowError):
        return False


def dataframe_values(frame: Any) -> Any:
    """The values of a pandas or Polars frame, with missing cells as NaN."""
    for place, (name, dtype) in enumerate(zip(frame.columns, frame.dtypes, strict=True)):
        if hasattr(dtype, "is_numeric"):
            numeric = dtype.is_numeric() or str(dtype) == "Boolean"
        elif str(dtype) in ("object", "category"):
            numeric = all(map(_is_number, frame.iloc[:, place].dropna()))
        else:
            numeric = dtype.kind in "biufc"
        if not numeric:
            raise ValueError(
                f"Column {name!r} holds {dtype} values, not numbers. Drop it or encode it as numbers."
            )
    if not hasattr(frame, "iloc"):
        return frame.to_numpy()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iufc" for dtype in frame.dtypes):
        return frame.to_numpy()
    return frame.to_numpy(np.float64, na_value=np.nan)


def _read_lists(X: list[Any]) -> Any:
    """Rows of Python's own numbers, several times sooner than NumPy reads them. Others pass through."""
    if X and type(X[0]) in (list, tuple) and X[0] and type(X[0][0]) in (float, int):
        with contextlib.suppress(struct.error, TypeError):
            packed = b"".join(itertools.starmap(struct.Struct(f"{len(X[0])}d").pack, X))
            return np.frombuffer(packed).reshape(len(X), -1)
    return X


def read_rows(X: Any, n_jobs: int | None = 1) -> Any:
    """A C-ordered 2-D array of a type that the kernels read, copied only if it must be."""
    if is_sparse(X):
        return _read_sparse(X)
    X = _read_lists(X) if type(X) is list else to_host(X)
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf"):
        if hasattr(X, "columns") and hasattr(X, "dtypes"):
            return read_rows(dataframe_values(X), n_jobs)
        from sklearn.utils import check_array

        if isinstance(X, np.ma.MaskedArray):
            X = np.ma.filled(X.astype(np.float64), np.nan)
        X = check_array(X, ensure_all_finite=False, input_name="X")
    if X.dtype in _NATIVE and X.flags.c_contiguous and X.flags.aligned:
        return X
    return _copy_rows(X, native_type(X.dtype), n_jobs)


def native_type(dtype: np.dtype) -> np.dtype:
    """The type in which the kernels read values of `dtype`."""
    dtype = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")
    return dtype if dtype in _NATIVE else np.dtype(np.float64)


def _read_sparse(X: Any) -> Any:
    """Canonical CSR of floats: sorted columns, with no repeat and no stored zero."""
    from scipy.sparse import csr_array

    if not (X.format == "csr" and X.ndim == 2 and X.nnz and X.dtype.kind == "f"):
        from sklearn.utils import check_array

        X = check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")
    given = X
    X = csr_array(X)
    X.check_format()  # kernels trust the indices
    if X.dtype != float_type(X) or not given.has_canonical_format or not X.data.all():
        X = X.astype(float_type(X))
        X.sum_duplicates()
        X.eliminate_zeros()
    return X


def _copy_rows(X: Array, dtype: np.dtype, n_jobs: int | None) -> Array:
    out = np.empty(X.shape, dtype)
    length = max(_LEAST_COPIED_ROWS, _COPIED_VALUES // X.shape[1]) | _ODD_STRIDE
    columns_clash = X.strides[1] % _CLASHING_BYTES == 0

    def job(start: int, stop: int) -> None:
        for rows in runs(start, stop, length):
            out[rows] = X[rows].copy("F") if columns_clash else X[rows]

    spread(job, len(X), 3 * X.size, n_jobs, length)
    return out


def read_weights(weights: Any, n: int, name: str = "sample_weight") -> Array:
    """One finite weight for each row, none negative."""
    weights = np.array(to_host(weights), dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n, weights)
    if weights.shape != (n,):
        raise ValueError(f"{name} has shape {weights.shape}, but there are {n} rows. Give one weight a row.")
    return check_weights(weights, 0, name)


def check_weights(weights: Array, offset: int, name: str = "sample_weight") -> Array:
    weights = np.asarray(weights, np.float64)
    bad = ~((weights >= 0) & (weights < np.inf))
    if bad.any():
        row = int(bad.argmax())
        kind = "NaN" if np.isnan(weights[row]) else "infinite"
        if weights[row] < 0:
            kind = "negative"
        raise ValueError(f"{name} is {kind} at row {offset + row}. Weights must be finite and not negative.")
    return weights


def weight_unit(largest: float) -> float:
    """The power of two that weights are divided by, so that their size can overflow no sum."""
    if not largest:
        raise ValueError("sample_weight is zero for every row. At least one weight must be non-zero.")
    return float(2.0 ** (math.frexp(largest)[1] - 1))


def read_centers(centers: Any, name: str, shape: tuple[int, int] | None = None) -> Array:
    """A private copy of centers that the user gave."""
    centers = read_rows(centers.toarray() if is_sparse(centers) else centers)
    if shape is not None and centers.shape != shape:
        raise ValueError(
            f"The shape of {name} is {centers.shape}, "
            f"which does not match the number of clusters and of features, {shape}."
        )
    try:
        check_values(centers)
    except BadValueError as error:
        raise ValueError(f"{name} is not usable. {error}") from None
    return centers.astype(float_type(centers))


def like_input(result: Any, X: Any) -> Any:
    """A tensor in gives tensors out, on its device."""
    if not is_tensor(X) or not isinstance(result, np.ndarray) or result.dtype == object:
        return result
    import torch

    return torch.as_tensor(result, device=X.device)
