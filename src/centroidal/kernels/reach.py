"""How far the rows reach from a shift. The same pass finds values that are not finite."""

import numpy as np

from ..arrays import Array
from .cpu import TILE_ROWS
from .jit import kernel
from .simd.memory import load, load_head
from .simd.vector import bits, cast, fill, greatest, least, magnitude, maximum, minimum, where

LIMIT = 1e307  # the largest magnitude whose differences cannot overflow


@kernel
def find_reach(X: Array, pattern: Array, start: int, stop: int) -> float:
    """The largest |x - shift| among the rows, or infinity if a value is not finite.

    `pattern` is the shift repeated TILE_ROWS times, so that vectors can run across the rows' ends.
    """
    reach = check = cast(fill(0.0, TILE_ROWS), pattern)
    at = start * X.shape[1]
    end = stop * X.shape[1]
    f = 0
    while at < end:
        valid = minimum(end - at, TILE_ROWS)
        if valid == TILE_ROWS:
            gap = cast(load(X, at, TILE_ROWS), pattern) - load(pattern, f, TILE_ROWS)
        else:
            x = cast(load_head(X, at, TILE_ROWS, valid), pattern)
            gap = x - load_head(pattern, f, TILE_ROWS, valid)
        reach = maximum(magnitude(gap), reach)
        check = check + (gap - gap)  # zero, until a gap that is not finite makes it NaN
        at += TILE_ROWS
        f += TILE_ROWS
        if f >= len(pattern):
            f = 0
    if bits(check != check):
        return np.inf
    return np.float64(greatest(reach))


@kernel
def find_magnitudes(points: Array) -> tuple[float, float]:
    """The least and the largest magnitude among float64 `points` and 1, leaving out zeros."""
    lows = highs = fill(1.0, TILE_ROWS)
    for at in range(0, points.size, TILE_ROWS):
        x = magnitude(load_head(points, at, TILE_ROWS, points.size - at))
        x = where(x == 0, 1, x)
        lows = minimum(x, lows)
        highs = maximum(x, highs)
    return least(lows), greatest(highs)
