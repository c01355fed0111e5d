"""Turning what users pass into arrays that kernels can read, or into a clear error."""

import dataclasses
import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from ..arrays import NATIVE_TYPES, Array, float_type, is_sparse, is_tensor, native_type
from ..blocks.values import BadValueError, check_values
from ..slabs import runs
from ..threads import spread
from .cells import read_array
from .dataframes import PANDAS, open_dataframe, read_dataframe, series_library
from .sparse_frames import read_sparse_frame

# Copying goes by slabs, which keeps the transposition of a frame's columns inside the cache.
_COPIED_VALUES = 2**15
_LEAST_COPIED_ROWS = 64
_ODD_STRIDE = 0b1001  # set in a slab's length, so that its columns start in different cache sets
_CLASHING_BYTES = 1024  # columns a multiple of this apart compete for the same sets


@dataclasses.dataclass(slots=True)
class Table:
    """What a user passed in memory, as numbers. It may be passed on in place of that."""

    values: Any  # an array of any shape, layout and real type, with NaN where one is missing; or sparse
    names: Array | None = None  # of a frame's columns; they need not be strings


def read_table(X: Any, owner: str = "X", keeps_sparse: bool = False) -> Table:
    """The one reader of lists, arrays, tensors, series and frames. `owner` names `X` in an error.

    A frame of sparse columns gives a sparse matrix, if it is large and the caller `keeps_sparse` rows.
    """
    if isinstance(X, (np.ndarray, list)):
        return Table(read_array(X, owner))
    if isinstance(X, Table):
        return X
    if opened := open_dataframe(X):
        library, frame = opened
        found = read_sparse_frame(frame) if keeps_sparse and library is PANDAS else None
        values, names = found or read_dataframe(library, frame)
        return Table(values, as_names(names))
    if reader := series_library(X):
        return Table(reader.read_series(X, owner))
    return Table(X if is_sparse(X) else read_array(X, owner))


def as_names(names: list[Hashable]) -> Array:
    """One object for each name, though it be a tuple."""
    return np.fromiter(names, object, len(names))


def is_clean(X: Any) -> bool:
    """Whether the kernels can read `X` as it is."""
    return type(X) is np.ndarray and X.dtype in NATIVE_TYPES and X.ndim == 2 and X.size > 0 and _is_packed(X)


def read_rows(X: Any, n_jobs: int | None = 1) -> Any:
    """A C-ordered 2-D array of a type that the kernels read, copied only if it must be."""
    if is_clean(X):
        return X  # the usual case, quickly
    return clean_rows(read_table(X).values, n_jobs)


def clean_rows(X: Any, n_jobs: int | None = 1) -> Any:
    """As `read_rows`, for the values of a `Table`."""
    if type(X) is not np.ndarray:
        return _read_sparse(X)
    if X.ndim != 2 or not X.size:
        from sklearn.utils import check_array

        check_array(X, ensure_all_finite=False, input_name="X")  # raises, as scikit-learn's users expect
    if X.dtype in NATIVE_TYPES and _is_packed(X):
        return X
    return _copy_rows(X, native_type(X.dtype), n_jobs)


def _is_packed(X: Array) -> bool:
    flags = X.flags
    return flags.c_contiguous and flags.aligned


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


def _read_dense(X: Any, owner: str) -> Any:
    if type(X) is np.ndarray:  # the usual case, quickly
        return read_array(X, owner)
    return X.toarray() if is_sparse(X) else read_table(X, owner).values


def read_weights(weights: Any, n: int, name: str = "sample_weight") -> Array:
    """One finite weight for each row, none negative."""
    weights = np.array(_read_dense(weights, name), dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n, weights)
    if weights.shape != (n,):
        raise ValueError(f"{name} has shape {weights.shape}, but there are {n} rows. Give one weight a row.")
    return check_weights(weights, 0, name)


def check_weights(weights: Array, offset: int, name: str = "sample_weight") -> Array:
    weights = np.asarray(_read_dense(weights, name), np.float64)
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


def read_centers(centers: Any, name: str) -> Table:
    """A private copy of centers that the user gave."""
    table = read_table(centers.toarray() if is_sparse(centers) else centers, name)
    values = table.values
    if values.ndim != 2 or not values.size:
        raise ValueError(f"{name} must have a row for each center, and not the shape {values.shape}.")
    values = clean_rows(values)
    try:
        check_values(values, 0, table.names)
    except BadValueError as error:
        raise ValueError(f"{name} is not usable. {error}") from None
    return Table(values.astype(float_type(values)), table.names)


def like_input(result: Any, X: Any) -> Any:
    """A tensor in gives tensors out, on its device."""
    if (
        type(X) is np.ndarray
        or not is_tensor(X)
        or not isinstance(result, np.ndarray)
        or result.dtype == object
    ):
        return result
    import torch

    return torch.as_tensor(result, device=X.device)
