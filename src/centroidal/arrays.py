"""The array type that every layer shares, and the kinds of array that users pass."""

import functools
import math
from typing import Any

import numpy as np

type Array = np.ndarray[Any, Any]

CACHE_LINE = 64  # bytes
LEAST_DIVISOR = 1e-300  # stands in for a total or a width of zero: its inverse is still finite

NATIVE_TYPES = {np.dtype(kind) for kind in (np.float64, np.float32, np.float16, np.uint8, np.int8)}


@functools.cache
def native_type(dtype: np.dtype) -> np.dtype:
    """The type in which the kernels read values of `dtype`."""
    dtype = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")
    return dtype if dtype in NATIVE_TYPES else np.dtype(np.float64)


def float_type(X: Any) -> type:
    """The type of results for rows `X`: float32 stays float32, and all else gives float64."""
    if type(X) is np.ndarray:  # the usual case, quickly
        return np.float32 if X.dtype.type is np.float32 else np.float64
    if is_tensor(X):
        return np.float32 if str(X.dtype) in ("torch.float32", "torch.bfloat16") else np.float64
    return np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64


def plain(X: Array) -> Array:
    """The view that kernels take: always read-only, so that each compiles once for a type."""
    view = X.view(np.uint16) if X.dtype.type is np.float16 else X.view()
    view.setflags(write=False)
    return view


def aligned(shape: tuple[int, ...], dtype: type) -> Array:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % CACHE_LINE
    return np.ndarray(shape, dtype, raw, start)


def shortened(values: Array) -> Array:
    """A copy in float32, if that loses nothing; and otherwise the values themselves."""
    with np.errstate(over="ignore"):
        short = values.astype(np.float32)
    return short if np.array_equal(short, values) else values


def is_dask(X: Any) -> bool:
    """Whether `X` is a Dask collection, without the cost of importing Dask."""
    return hasattr(X, "to_delayed")


def is_tensor(X: Any) -> bool:
    """Whether `X` is a PyTorch tensor, without the cost of importing PyTorch."""
    return hasattr(X, "is_cuda") and hasattr(X, "detach")


def is_sparse(X: Any) -> bool:
    """Whether `X` is a SciPy sparse matrix, without the cost of importing SciPy."""
    return hasattr(X, "tocsr")


def to_host(X: Any) -> Any:
    """A tensor as an array, and anything else as it is."""
    if not is_tensor(X):
        return X
    if str(X.dtype) == "torch.bfloat16":  # NumPy has no such type
        X = X.float()
    return X.numpy(force=True)


def to_device(array: Array, like: Any) -> Any:
    """A copy of an array, as a tensor on the device of the tensor `like`."""
    import torch

    return torch.tensor(np.ascontiguousarray(array), device=like.device)
