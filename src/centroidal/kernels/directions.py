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
        start, stop = (starts[i], starts[i + 1]) if len(starts) > 1 else (i * starts[0], (i + 1) * starts[0])
        peaks = squares = fill(0.0, SPAN)
        for at in range(start, stop, SPAN):
            peaks = maximum(magnitude(cast(load_head(X, at, SPAN, stop - at), np.float64)), peaks)
        peak = greatest(peaks) or 1.0
        for at in range(start, stop, SPAN):
            x = cast(load_head(X, at, SPAN, stop - at), np.float64) / peak
            squares = fma(x, x, squares)
        factor = 1 / (root(total(squares)) or 1.0)
        whole = stop - (stop - start) % SPAN
        for at in range(start, whole, SPAN):
            store(out, at, cast(load(X, at, SPAN), np.float64) / peak * factor)
        for at in range(whole, stop):
            out[at] = item(X, at) / peak * factor
