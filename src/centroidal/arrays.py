"""The array type that every layer shares."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]


def float_type(X: Any) -> type:
    """The type of results for rows `X`: float32 stays float32, and all else gives float64."""
    if is_tensor(X):
        return np.float32 if str(X.dtype) in ("torch.float32", "torch.bfloat16") else np.float64
    return np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64


def plain(X: Array) -> Array:
    """The view that kernels take: always read-only, so that each compiles once for a type."""
    view = X.view(np.uint16) if X.dtype == np.float16 else X.view()
    view.flags.writeable = False
    return view


def is_dask(X: Any) -> bool:
    """Whether `X` is a Dask collection, without the cost of importing Dask."""
    return hasattr(X, "to_delayed")


def is_tensor(X: Any) -> bool:
    """Whether `X` is a PyTorch tensor, without the cost of importing PyTorch."""
    return hasattr(X, "is_cuda") and hasattr(X, "detach")


def to_host(X: Any) -> Any:
    """A tensor as an array, and anything else as it is."""
    if not is_tensor(X):
        return X
    return (X.float() if str(X.dtype) == "torch.bfloat16" else X).numpy(force=True)


def is_sparse(X: Any) -> bool:
    """Whether `X` is a SciPy sparse matrix, without the cost of importing SciPy."""
    return hasattr(X, "tocsr")
