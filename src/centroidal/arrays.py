"""The array type that every layer shares."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]


def float_type(X: Any) -> type:
    """The type of results for rows `X`: float32 stays float32, and all else gives float64."""
    return np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
