"""Scratch for the kernels that take rows a tile at a time."""

import numpy as np

from ..arrays import Array, aligned
from ..kernels.cpu import SPAN, TILE_ROWS
from ..kernels.layout import Tile

_SPARE_LINES = 2  # in which kernels put their results


def make_tile(shift: Array, d: int, dtype: type, scale: float = 1.0) -> Tile:
    shape = d + _SPARE_LINES, TILE_ROWS
    values = aligned(shape, dtype) if d > SPAN else np.empty(shape, dtype)  # a small one gains too little
    return Tile(values, np.empty(TILE_ROWS, np.int32), shift, scale)
