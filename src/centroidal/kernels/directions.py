"""Rows scaled to length one."""

import numpy as np

from ..arrays import Array
from .cpu import SPAN
from .jit import kernel
from .simd.memory import item, load, load_head, store
from .simd.vector import cast, fill, fma, greatest, magnitude, maximum, root, total


@kernel
def normalize_rows(X: Array, starts: Array, first: int, last: int, out: Array) -> None:
    """`X` is flat. Row i begins at `starts[i]`, or at `i * starts[0]` if there is one start.

    Dividing by the largest value first cannot overflow, and maps proportional rows to equal bits.
    """
    for i in range(first, last):
        if len(starts) > 1:
            start = starts[i]
            stop = starts[i + 1]
        else:
            start = i * starts[0]
            stop = start + starts[0]
        peaks = fill(0.0, SPAN)
        for at in range(start, stop, SPAN):
            x = cast(load_head(X, at, SPAN, stop - at), np.float64)
            peaks = maximum(magnitude(x), peaks)
        peak = greatest(peaks) or 1.0  # a row of zeros stays as it is
        squares = fill(0.0, SPAN)
        for at in range(start, stop, SPAN):
            x = cast(load_head(X, at, SPAN, stop - at), np.float64) / peak
            squares = fma(x, x, squares)
        factor = 1 / (root(total(squares)) or 1.0)
        whole = stop - (stop - start) % SPAN
        for at in range(start, whole, SPAN):
            store(out, at, cast(load(X, at, SPAN), np.float64) / peak * factor)
        for at in range(whole, stop):
            out[at] = item(X, at) / peak * factor
