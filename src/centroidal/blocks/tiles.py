"""Scratch for the kernels that take rows a tile at a time."""

import numpy as np

from ..arrays import Array, aligned
from ..kernels.cpu import TILE_ROWS
from ..kernels.layout import Tile

_SPARE_LINES = 2  # in which kernels put their results
_LEAST_ALIGNED_VALUES = 2**13  # that pass through a tile: fewer gain less by alignment than it costs


def make_tile(shift: Array, d: int, dtype: type, scale: float = 1.0, rows: float = np.inf) -> Tile:
    """`rows` is how many will pass through it."""
    shape = d + _SPARE_LINES, TILE_ROWS
    values = aligned(shape, dtype) if rows * d >= _LEAST_ALIGNED_VALUES else np.empty(shape, dtype)
    return Tile(values, np.empty(TILE_ROWS, np.int32), shift, scale)
